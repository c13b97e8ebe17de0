"""From a check and its measurements to the record that is stored."""

from verify.checks.base import NOT_MET, Check, Drawn, Finding, Table
from verify.checks.curves import Record
from verify.running.cells import Failed
from verify.running.measurements import Measurements, MissingError
from verify.typesetting import display_name
from verify.verdicts.verdict import Judgement, Verdict


def judge(check: Check, data: Measurements) -> Record:
    """Return the verdict with its evidence. A case outside the assumptions is still measured and drawn."""
    sweep, finding = check.measured.sweep, _find(check, data)
    assumptions = [{"name": each.name, **each.assessed(data)._asdict()} for each in check.assumptions]
    verdict, reason = finding.judgement.verdict, finding.judgement.reason
    failed = [row for row in assumptions if row["status"] == NOT_MET]
    if failed and verdict != Verdict.DIVERGED:
        named = "; ".join(f"{row['name']} ({row['value']})" for row in failed)
        verdict, reason = Verdict.OUT_OF_SCOPE, f"Not met: {named}. Measured anyway: {reason}"
    return {
        "case": dict(check.case),
        "verdict": verdict,
        "expected": check.expected,
        "reason": reason,
        "kind": check.kind,
        "because": check.because,
        "panel": check.panel,
        "label": check.label,
        "statistic": check.statistic,
        "trials": sweep.trials,
        "along": sweep.along,
        "settings": [dict(setting) for setting in sweep.settings],
        "assumptions": assumptions,
        "details": finding.details,
        "plot": check.plot(data, finding.curves),
    }


def confirm(record: Record, check: Check, data: Measurements) -> Record:
    """Keep a violation only if it shows again on draws that played no part in finding it."""
    return confirmed(record, _find(check.on_fresh_draws(), data).judgement)


def confirmed(record: Record, again: Judgement) -> Record:
    if again.verdict == Verdict.VIOLATED:
        return record | {"confirmed": True}
    reason = f"A violation was not confirmed. First: {record['reason']} On fresh draws: {again.reason}"
    return record | {"verdict": Verdict.INCONCLUSIVE, "reason": reason, "confirmed": False}


def draw(figure: Drawn, data: Measurements) -> Record:
    """Return a figure that has no verdict."""
    return {"panel": figure.panel, "label": figure.label, "plot": figure.plot(data, [])}


def tabulate(table: Table, data: Measurements) -> Record:
    try:
        return {"title": table.title, "columns": table.columns, "rows": table.rows(data)}
    except MissingError as error:
        return {"title": table.title, "columns": [], "rows": [[_missing(error).judgement.reason]]}


def _find(check: Check, data: Measurements) -> Finding:
    try:
        return check.find(data)
    except MissingError as error:
        return _missing(error)
    except ValueError as error:  # a formula with no value at what was measured
        return Finding(
            Judgement(Verdict.INCONCLUSIVE, f"It could not be judged: {error}."), {"error": str(error)}
        )


def _missing(error: MissingError) -> Finding:
    if isinstance(error.cause, Failed):
        reason = f"The measurement failed: {error.cause.message}."
        return Finding(Judgement(Verdict.INCONCLUSIVE, reason), {"error": error.cause.message})
    safe, names = error.cause.safe_gamma0, error.setting.only("n", "m", "gamma0")
    where = ", ".join(f"{display_name(name)} = {value:g}" for name, value in names.items())
    reason = f"SGD blew up at {where}. On those samples γ₀ ≤ {safe:.3g} is safe."
    return Finding(Judgement(Verdict.DIVERGED, reason), {"safe_gamma0": safe})
