"""From a check and its measurements to the record that is stored. Every verdict is written here."""

from dataclasses import replace

import numpy as np

from verify.checks.assumption import Assessment
from verify.checks.check import Check, Evidence
from verify.formulas.formula import UndefinedError
from verify.formulas.names import display_name
from verify.results.records import AssumptionRecord, CheckRecord, Details
from verify.results.verdict import Status, Verdict
from verify.running.cells import Failed
from verify.running.measurements import Measurements, MissingError
from verify.verdicts.judgement import Judgement

# What a run can meet with no bug in it. Nothing else is caught, so that a bug can never become a verdict.
UNMEASURED = (MissingError, UndefinedError)


def judge(claim: str, check: Check, data: Measurements) -> CheckRecord:
    """Return the verdict with its evidence. A case outside the assumptions is still measured and drawn."""
    evidence = _examine(check, data)
    assumptions = []
    for assumption in check.assumptions:
        try:
            status, value = assumption.assess(data)
        except UNMEASURED as error:
            status, value = Assessment(Status.UNKNOWN, "could not be measured")
            evidence = unmeasured(error)
        if assumption.essential and status == Status.UNKNOWN:
            check = replace(check, doubt=f"Noise hides whether {assumption.name} ({value}). Add trials.")
        assumptions.append(AssumptionRecord(name=assumption.name, status=status, value=value))
    judgement = _within_scope(_supported(evidence.judgement, check, claim, data), assumptions)
    drawing, path = check.drawing, check.drawing.measured.path
    counts = sorted({len(row) for row in drawing.measured.rows(data.with_gaps())})
    return CheckRecord(
        claim=claim,
        case=dict(check.case),
        verdict=judgement.verdict,
        expected=check.expected,
        reason=judgement.reason,
        kind=check.statement.kind,
        because=check.because,
        panel=drawing.panel,
        label=drawing.label,
        statistic=drawing.statistic,
        trials=counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}",
        along=path.along,
        settings=[dict(setting) for setting in path.settings],
        assumptions=assumptions,
        details=evidence.details,
        plot=drawing.plot(data, evidence.curves),
    )


def confirm(record: CheckRecord, check: Check, fresh: Measurements) -> CheckRecord:
    """Keep a violation only if it shows again on draws that played no part in finding it."""
    again = _examine(check, fresh).judgement
    if again.verdict == Verdict.VIOLATED:
        return record.model_copy(update={"confirmed": True})
    reason = f"A violation was not confirmed. First: {record.reason} On fresh draws: {again.reason}"
    return record.model_copy(update={"verdict": Verdict.INCONCLUSIVE, "reason": reason, "confirmed": False})


def unmeasured(error: MissingError | UndefinedError) -> Evidence:
    """What can be said where a run diverged or failed, or a formula has no value."""
    if isinstance(error, UndefinedError):
        reason = f"It could not be judged: {error}."
        return Evidence(Judgement(Verdict.INCONCLUSIVE, reason), Details(error=str(error)))
    cause = error.cause
    if isinstance(cause, Failed):
        reason = f"The measurement failed: {cause.message}."
        return Evidence(Judgement(Verdict.INCONCLUSIVE, reason), Details(error=cause.message))
    numbers = {name: value for name, value in error.setting.items() if isinstance(value, int | float)}
    reason = f"It blew up at {', '.join(f'{display_name(name)} = {x:g}' for name, x in numbers.items())}."
    if not cause.setting:
        return Evidence(Judgement(Verdict.DIVERGED, reason))
    reason += f" On those samples {display_name(cause.setting)} ≤ {cause.safe:.3g} is safe."
    details = Details.model_validate({f"safe_{cause.setting}": cause.safe})
    return Evidence(Judgement(Verdict.DIVERGED, reason), details)


def _examine(check: Check, data: Measurements) -> Evidence:
    measured = check.drawing.measured
    try:
        for place, row in zip(measured.path.places, measured.rows(data), strict=True):
            if not np.isfinite(row).all():
                raise UndefinedError(f"the quantity is not finite at {place}")
        return check.statement.examine(measured, data)
    except UNMEASURED as error:
        return unmeasured(error)


def _supported(judgement: Judgement, check: Check, claim: str, data: Measurements) -> Judgement:
    if check.doubt and judgement.verdict == Verdict.HOLDS:
        return Judgement(Verdict.INCONCLUSIVE, f"{check.doubt} Elsewhere: {judgement.reason}")
    if check.premise and (premise := judge(claim, check.premise, data)).verdict != Verdict.HOLDS:
        return Judgement(
            Verdict.INCONCLUSIVE, f"It rests on a premise that was not confirmed. {premise.reason}"
        )
    return judgement


def _within_scope(judgement: Judgement, assumptions: list[AssumptionRecord]) -> Judgement:
    broken = "; ".join(f"{row.name} ({row.value})" for row in assumptions if row.status == Status.NOT_MET)
    if not broken or judgement.verdict == Verdict.DIVERGED:
        return judgement
    return Judgement(Verdict.OUT_OF_SCOPE, f"Not met: {broken}. Measured anyway: {judgement.reason}")
