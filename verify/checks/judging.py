"""From a check and its measurements to the record that is stored."""

from verify.checks.base import NOT_MET, Check, Drawn, Table
from verify.checks.curves import Record
from verify.running.measurements import Measurements, MissingError
from verify.typesetting import display_name
from verify.verdicts.verdict import Verdict


def judge(check: Check, data: Measurements) -> Record:
    """Return the verdict with its evidence. A case outside the assumptions is still measured and drawn."""
    sweep = check.measured.sweep
    record: Record = {
        "case": dict(check.case),
        "kind": check.kind,
        "expected": check.expected,
        "because": check.because,
        "panel": check.panel,
        "label": check.label,
        "statistic": check.statistic,
        "trials": sweep.trials,
        "along": sweep.along,
        "settings": [dict(setting) for setting in sweep.settings],
        "assumptions": assess(check, data),
    }
    try:
        finding = check.find(data)
        plot = check.plot(data, finding.curves)
    except MissingError as error:
        return record | _diverged(error)
    verdict, reason = finding.judgement.verdict, finding.judgement.reason
    if failed := [row for row in record["assumptions"] if row["status"] == NOT_MET]:
        named = "; ".join(f"{row['name']} ({row['value']})" for row in failed)
        verdict, reason = Verdict.OUT_OF_SCOPE, f"Not met: {named}. Measured anyway: {reason}"
    return record | {"verdict": verdict, "reason": reason, "details": finding.details, "plot": plot}


def confirm(record: Record, check: Check, data: Measurements) -> Record:
    """Keep a violation only if it shows again on draws that played no part in finding it."""
    again = judge(check.on_fresh_draws(), data)
    if again["verdict"] == Verdict.VIOLATED:
        return record | {"confirmed": True}
    reason = f"A violation was not confirmed. First: {record['reason']} On fresh draws: {again['reason']}"
    return record | {"verdict": Verdict.INCONCLUSIVE, "reason": reason, "confirmed": False}


def draw(figure: Drawn, data: Measurements) -> Record:
    """Return a figure that has no verdict."""
    record: Record = {"panel": figure.panel, "label": figure.label}
    try:
        return record | {"plot": figure.plot(data, [])}
    except MissingError as error:
        return record | _diverged(error)


def tabulate(table: Table, data: Measurements) -> Record:
    try:
        return {"title": table.title, "columns": table.columns, "rows": table.rows(data)}
    except MissingError as error:
        return {"title": table.title, "columns": [], "rows": [[_diverged(error)["reason"]]]}


def assess(check: Check, data: Measurements) -> list[Record]:
    return [
        {"name": assumption.name, **assumption.assessed(data)._asdict()} for assumption in check.assumptions
    ]


def _diverged(error: MissingError) -> Record:
    safe = error.cause.safe_gamma0
    where = ", ".join(f"{display_name(name)} = {error.setting[name]:g}" for name in ("n", "m", "gamma0"))
    reason = f"SGD blew up at {where}. On those samples γ₀ ≤ {safe:.3g} is safe."
    return {"verdict": Verdict.DIVERGED, "reason": reason, "details": {"safe_gamma0": safe}, "plot": None}
