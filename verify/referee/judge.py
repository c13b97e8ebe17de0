"""From a check and its samples to a result, in the light of its assumptions. Every verdict is reached here."""

from dataclasses import replace

import numpy as np

from verify.claims.check import Check
from verify.claims.series import requests_of
from verify.formulas.formula import UndefinedError
from verify.models.model import Assessment
from verify.referee.rules import apply_rule
from verify.results.records import AssumptionRecord, plain
from verify.results.verdict import Status, Verdict
from verify.running.cells import block_starts
from verify.running.columns import Failed
from verify.running.samples import MissingError, Samples
from verify.verdicts.intervals import standard_errors
from verify.verdicts.rates.slopes import is_noiseless
from verify.verdicts.result import NOTHING, SOME_TRIALS, Reason, Result, Shortfall, because, inconclusive
from verify.verdicts.sequential import LEAST_TRIALS
from verify.verdicts.shared_draws import share_draws

# What a run can meet with no bug in it. Nothing else is caught, so that a bug can never become a verdict.
UNMEASURED = (MissingError, UndefinedError)
IDENTICAL = "identical"
SHARED_DRAWS = "shared_draws"
AGREEING_TRIALS = 192  # fewer can all miss a value that one draw in thirty gives


def judge(check: Check, samples: Samples) -> Result:
    """Judge the statement, its assumptions and its premise. A case outside the assumptions is still measured."""
    result, doubt, shortfall = judge_statement(check, samples), check.claim.doubt, NOTHING
    assumptions = []
    for assumption in check.assumptions:
        try:
            status, value = assumption.assess(samples)
        except UNMEASURED as error:
            status, value = Assessment(Status.UNKNOWN, "could not be measured")
            result = unmeasured(error)
        if assumption.essential and status == Status.UNKNOWN:
            doubt, shortfall = because("assumption.noisy", name=assumption.name, value=value), SOME_TRIALS
        assumptions.append(AssumptionRecord(name=assumption.name, status=status, value=value))
    if doubt and result.verdict == Verdict.HOLDS:
        reasons = (doubt, because("apart_from_that"), *result.reasons)
        result = result.with_verdict_of(Result(Verdict.INCONCLUSIVE, reasons, shortfall))
    elif check.claim.doubt:
        result = result.adding(check.claim.doubt)
    if check.premise and (premise := judge(check.premise, samples)).verdict != Verdict.HOLDS:
        result = result.with_verdict_of(
            inconclusive("premise", Shortfall(premise.shortfall.trials), reasons=premise.reasons)
        )
    broken = [row for row in assumptions if row.status == Status.NOT_MET]
    if broken and result.verdict != Verdict.DIVERGED:
        reasons = (because("assumption.broken", assumptions=broken), *result.reasons)
        result = result.with_verdict_of(Result(Verdict.OUT_OF_SCOPE, reasons))
    return replace(result, assumptions=tuple(assumptions))


def judge_statement(check: Check, samples: Samples) -> Result:
    """Judge the statement alone."""
    try:
        for i, row in enumerate(check.measured.rows(samples)):
            if not np.isfinite(row).all():
                raise UndefinedError(f"the quantity is not finite at {check.design.place(i)}")
        if _blocks_are_trials(check, samples):
            return _by_blocks(check, samples)
        if not _is_one_run(check, samples):
            return apply_rule(check, samples)
        if _may_agree_by_chance(check, samples):
            return inconclusive("agree", SOME_TRIALS, trials=check.design.size.trials)
        result = apply_rule(check, samples.first_trial_only())
    except UNMEASURED as error:
        return unmeasured(error)
    reasons = (*(each for each in result.reasons if each.code != "if_exact"), because(IDENTICAL))
    return replace(result, reasons=reasons, shortfall=result.shortfall._replace(trials=None))


def unmeasured(error: MissingError | UndefinedError) -> Result:
    """Return what can be said where a run diverged or failed, or a formula has no value."""
    if isinstance(error, UndefinedError):
        return inconclusive("undefined", message=str(error)).with_details(error=str(error))
    cause = error.cause
    if isinstance(cause, Failed):
        return inconclusive("failed", message=cause.message).with_details(error=cause.message)
    numbers = {name: value for name, value in error.setting.items() if isinstance(value, int | float)}
    result = Result(Verdict.DIVERGED, (because("diverged", at=numbers),))
    if not cause.setting:
        return result
    safe = because("diverged.safe", name=cause.setting, value=cause.safe)
    return result.adding(safe).with_details(**{f"safe_{cause.setting}": plain(cause.safe)})


def remarks_on(check: Check, samples: Samples) -> list[Reason]:
    """Return what a reader must be told beside the verdict, such as a larger error that the quantity leaves out."""
    remarks = list(check.claim.remarks)
    for names, *parts in check.omissions:
        table = [part.table(samples.with_gaps())[0] for part in parts]
        counted, left_out = zip(map(np.mean, table), standard_errors(table), strict=True)
        if left_out[0] > counted[0]:
            at = parts[0].design.places[0]
            remarks.append(because("omission", names=names, counted=counted, left_out=left_out, at=at))
    return remarks


def _blocks_are_trials(check: Check, samples: Samples) -> bool:
    """Return whether a batched model shares a draw among the trials of one call."""
    batched = (each for each in check.rule_requests if each.experiment.is_batched and len(each.trials) > 1)
    return not check.is_exact and any(
        share_draws(samples.values(each), block_starts(each.trials)) for each in batched
    )


def _by_blocks(check: Check, samples: Samples) -> Result:
    """Judge one trial of each block, if there are as many blocks as a claim needs trials to hold."""
    trials = check.design.size.trials
    count = len(block_starts(range(trials)))
    reason = because(SHARED_DRAWS, trials=trials, blocks=count)
    if count < LEAST_TRIALS:
        return Result(Verdict.INCONCLUSIVE, (reason,), SOME_TRIALS)
    return apply_rule(check, samples.one_trial_a_block()).adding(reason)


def _is_one_run(check: Check, samples: Samples) -> bool:
    """Return whether the other trials only repeat the first, at every point.

    An event that never happens gives identical trials too. So 0s and 1s all count, unless they ignored `rng`.
    """
    if check.is_exact or check.claim.shows_noise:
        return False
    requests = (each for each in requests_of([check.measured, check.other]) if not each.experiment.exact)
    columns = list(map(samples.column, requests))
    repeated = [column.values for column in columns if len(column.values) > 1]
    if not repeated or not is_noiseless(repeated):
        return False
    return not all(column.uses_rng and np.isin(column.values, (0, 1)).all() for column in columns)


def _may_agree_by_chance(check: Check, samples: Samples) -> bool:
    """Return whether identical trials were drawn, and are too few to show that the draws make no difference."""
    is_few = check.design.sampling.may_add_trials and check.design.size.trials < AGREEING_TRIALS
    return is_few and any(samples.column(request).uses_rng for request in check.measured.requests)
