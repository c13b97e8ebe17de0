"""From a check and its measurements to the record that is stored. Every verdict is written here."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from verify.checks.assumption import Assessment
from verify.checks.check import Check, Evidence
from verify.checks.series import Exact
from verify.formulas.formula import UndefinedError
from verify.formulas.names import display_name
from verify.referee.identical import IDENTICAL, distinct_runs
from verify.results.records import AssumptionRecord, CheckRecord, Details, NextRecord, plain
from verify.results.verdict import Status, Verdict
from verify.running.cells import Failed
from verify.running.measurements import Measurements, MissingError
from verify.verdicts.judgement import IF_EXACT, SOME_TRIALS, Judgement, Shortfall

# What a run can meet with no bug in it. Nothing else is caught, so that a bug can never become a verdict.
UNMEASURED = (MissingError, UndefinedError)
MOST_ADVISED = 10**9


class Ruling(NamedTuple):
    """A judgement in the light of the assumptions, with the evidence for both."""

    judgement: Judgement
    evidence: Evidence
    assumptions: list[AssumptionRecord]


def rule(check: Check, data: Measurements, assumed_on: Measurements | None = None) -> Ruling:
    """A case outside the assumptions is still measured and drawn."""
    evidence = examine(check, data)
    doubt = Judgement(Verdict.INCONCLUSIVE, check.doubt)
    assumptions = []
    for assumption in check.assumptions:
        try:
            status, value = assumption.assess(assumed_on or data)
        except UNMEASURED as error:
            status, value = Assessment(Status.UNKNOWN, "could not be measured")
            evidence = unmeasured(error)
        if assumption.essential and status == Status.UNKNOWN:
            doubt = Judgement(doubt.verdict, f"Noise hides whether {assumption.name} ({value}).", SOME_TRIALS)
        assumptions.append(AssumptionRecord(name=assumption.name, status=status, value=value))
    judgement = evidence.judgement
    if doubt.reason and judgement.verdict == Verdict.HOLDS:
        judgement = replace(doubt, reason=f"{doubt.reason} Apart from that: {judgement.reason}")
    elif check.doubt:
        judgement = replace(judgement, reason=f"{judgement.reason} {check.doubt}")
    if check.premise and (premise := rule(check.premise, data).judgement).verdict != Verdict.HOLDS:
        reason = f"It rests on a premise that was not confirmed. {premise.reason}"
        judgement = Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(premise.shortfall.trials))
    return Ruling(_within_scope(judgement, assumptions), evidence, assumptions)


def record(
    claim: str,
    check: Check,
    data: Measurements,
    ruling: Ruling,
    confirmed: bool | None,
    step: NextRecord | None,
) -> CheckRecord:
    judgement, evidence, assumptions = ruling
    drawing, path = check.drawing, check.drawing.measured.path
    measured = drawing.measured.source if isinstance(drawing.measured, Exact) else drawing.measured
    counts = sorted({len(row) for row in measured.rows(data.with_gaps())})
    details = evidence.details
    if remarks := [words for remark in check.remarks if (words := remark.words(data.with_gaps()))]:
        details = details.model_copy(update={"remarks": (*details.remarks, *remarks)})
    advice = [_advice(step, path.along)] if step else []
    optional: dict[str, Any] = {"confirmed": confirmed, "next": step}
    return CheckRecord(
        claim=claim,
        case=dict(check.case),
        verdict=judgement.verdict,
        expected=check.expected,
        reason=" ".join([judgement.reason, *advice, *remarks]),
        kind=check.statement.kind,
        because=check.because,
        panel=drawing.panel,
        label=drawing.label,
        statistic=drawing.statistic,
        trials=counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}",
        along=path.along,
        settings=[dict(setting) for setting in path.settings],
        assumptions=assumptions,
        details=details,
        plot=drawing.plot(data, evidence.curves, details.left_out),
        **{key: value for key, value in optional.items() if value is not None},
    )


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
    details = Details.model_validate({f"safe_{cause.setting}": plain(cause.safe)})
    return Evidence(Judgement(Verdict.DIVERGED, reason), details)


def examine(check: Check, data: Measurements) -> Evidence:
    measured = check.drawing.measured
    try:
        for place, row in zip(measured.path.places, measured.rows(data), strict=True):
            if not np.isfinite(row).all():
                raise UndefinedError(f"the quantity is not finite at {place}")
        runs = distinct_runs(check, data)
        evidence = check.statement.examine(measured, runs)
    except UNMEASURED as error:
        return unmeasured(error)
    return evidence if runs is data else _of_one_run(evidence)


def _of_one_run(evidence: Evidence) -> Evidence:
    """Say that the trials were identical. More of them cannot help."""
    judgement, details = evidence.judgement, evidence.details
    reason = f"{judgement.reason.replace(f' {IF_EXACT}', '')} {IDENTICAL}"
    return replace(
        evidence,
        judgement=Judgement(judgement.verdict, reason, judgement.shortfall._replace(trials=None)),
        details=details.model_copy(update={"remarks": (*details.remarks, IDENTICAL)}),
    )


def _advice(step: NextRecord, along: str) -> str:
    lacks = []
    if step.trials:
        lacks.append(
            f"about {step.trials:,} trials" if step.trials <= MOST_ADVISED else "over a billion trials"
        )
    elif step.more_trials:
        lacks.append("more trials")
    if step.beyond is not None:
        lacks.append(f"a sweep beyond {display_name(along)} = {step.beyond:g}")
    return f"It needs {' or '.join(lacks)}."


def _within_scope(judgement: Judgement, assumptions: list[AssumptionRecord]) -> Judgement:
    broken = "; ".join(f"{row.name} ({row.value})" for row in assumptions if row.status == Status.NOT_MET)
    if not broken or judgement.verdict == Verdict.DIVERGED:
        return judgement
    return Judgement(Verdict.OUT_OF_SCOPE, f"Not met: {broken}. Measured anyway: {judgement.reason}")
