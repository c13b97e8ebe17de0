"""The strategy for a claim on all instances: find the worst, simplify it, and judge it on fresh draws."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Axis, Scatter, Sweep
from verify.claims.regions import first_probe, region_of
from verify.referee.budget import Budget
from verify.referee.instances.candidates import Candidate, Scorer
from verify.referee.instances.exploring import GAIN, Exploration
from verify.referee.instances.simplifying import simplified
from verify.referee.instances.stages import stages_of
from verify.referee.judge import IDENTICAL
from verify.referee.loop import Strategy, sample
from verify.referee.scores import NO_RATIO, Exclusion
from verify.referee.sequential import Conclusion, sequential_test
from verify.results.verdict import Verdict
from verify.running.instances import as_stated
from verify.running.samples import Samples
from verify.verdicts.result import Reason, Result, because, inconclusive
from verify.verdicts.sequential import SampleSize

KEPT = 0.5  # of a witness's excess over the bound, which simplifying must leave
MOST_TRIALS = (
    256  # of a candidate. They double whenever fresh draws show that a witness had only fitted its own.
)
NEAR = 1e-3  # a worst ratio this near to 1 is sharp


def search_instances(claim: Claim, samples: Samples, budget: Budget, seed: int) -> Strategy[Conclusion]:
    exploration = Exploration(Scorer(claim, samples, budget, np.random.default_rng(seed)), stages_of(claim))
    was_violated = False
    while stages := exploration.to_search():
        for done, stage in enumerate(stages):
            if stage in exploration.stages and (
                over := (yield from exploration.search(stage, len(stages) - done))
            ):
                witness, tested = yield from _witness(exploration.scorer, over)
                if tested.result.verdict == Verdict.VIOLATED or not _try_harder(exploration, tested):
                    return _concluded(exploration, tested, witness)
        if claim.bound.is_rate and claim.exact and exploration.worst:
            # A rate is broken once a second pass, which gave the small sizes another chance, says so too.
            is_violated = yield from _grows(exploration)
            if is_violated and was_violated:
                break
            was_violated = is_violated
    if not exploration.worst:
        return (yield from _nothing(exploration))
    return (yield from (_of_a_rate if claim.bound.is_rate else _of_an_inequality)(exploration))


def _witness(scorer: Scorer, over: Candidate) -> Strategy[tuple[Candidate, Conclusion]]:
    """Simplify a candidate that breaks the bound, and judge it. Where noise undoes the simple form, judge the first."""
    offset = NO_RATIO if over.value > NO_RATIO / 2 else 0
    simple = yield from simplified(
        scorer, over, lambda each: each.value > min(offset + KEPT * (over.value - offset), 1)
    )
    tested = yield from _test(scorer, Scatter([simple.position], [1], "instance"))
    if tested.result.verdict == Verdict.VIOLATED or scorer.claim.exact:
        return simple, tested
    return over, (yield from _test(scorer, Scatter([over.position], [1], "instance")))


def _try_harder(exploration: Exploration, tested: Conclusion) -> bool:
    """Go on with more trials a candidate, if noise is what kept a witness from being confirmed."""
    scorer = exploration.scorer
    can_grow = scorer.claim.sampling.may_add_trials and scorer.trials < MOST_TRIALS and scorer.budget.left > 0
    if not can_grow or IDENTICAL in tested.result.codes or tested.result.verdict == Verdict.OUT_OF_SCOPE:
        return False
    scorer.trials *= 4
    exploration.start_over()
    return True


def _of_an_inequality(exploration: Exploration) -> Strategy[Conclusion]:
    worst = yield from _rounded(exploration.scorer, exploration.ranked()[0])
    positions = [
        (worst if stage is worst.stage else run.best).position for stage, run in exploration.worst.items()
    ]
    axes = list(worst.stage.fixed)
    x = [each[axes[0]] for each in positions] if len(axes) == 1 else list(range(1, len(positions) + 1))
    tested = yield from _test(
        exploration.scorer, Scatter(positions, x, axes[0] if len(axes) == 1 else "instance")
    )
    # With noise, fresh draws may single out another stage.
    worst = next((each for each in exploration.ranked() if each.position == _named(tested.result)), worst)
    return _concluded(exploration, tested, worst)


def _of_a_rate(exploration: Exploration) -> Strategy[Conclusion]:
    """Judge the worst ratio at each size as a rate."""
    *others, last = _worst_by_size(exploration)
    worst = [*others, (yield from _rounded(exploration.scorer, last))]
    tested = yield from _as_a_sweep(exploration.scorer, worst)
    if not tested:
        return (yield from _nothing(exploration))
    if tested.result.verdict == Verdict.VIOLATED:
        return _concluded(exploration, tested, worst[-1])
    return _concluded(exploration, tested, max(worst, key=lambda each: each.value))


def _grows(exploration: Exploration) -> Strategy[bool]:
    tested = yield from _as_a_sweep(exploration.scorer, _worst_by_size(exploration))
    return tested is not None and tested.result.verdict == Verdict.VIOLATED


def _open_axis(claim: Claim) -> Axis:
    region = region_of(claim)
    return region.axes[region.open[0]]


def _worst_by_size(exploration: Exploration) -> list[Candidate]:
    """Return the worst candidate at each value of the open variable, towards its limit."""
    axis = _open_axis(exploration.scorer.claim)
    by_size = {each.position[axis.name]: each for each in reversed(exploration.ranked())}
    return [by_size[size] for size in sorted(by_size, key=axis.depth)]


def _as_a_sweep(scorer: Scorer, worst: list[Candidate]) -> Strategy[Conclusion | None]:
    """Judge the rate along these candidates; None if they are too few."""
    axis = _open_axis(scorer.claim)
    positions = tuple(each.position for each in worst[:: axis.sign])
    try:
        return (
            yield from _test(scorer, Sweep(variable=axis.name, positions=positions, to_zero=axis.sign < 0))
        )
    except InputError as error:
        if hasattr(error, "__notes__"):  # a user's own code raised it
            raise
        return None


def _rounded(scorer: Scorer, worst: Candidate) -> Strategy[Candidate]:
    """Simplify the worst candidate, without losing its ratio or taking it over the bound."""
    ceiling = math.inf if scorer.claim.bound.is_rate else 0
    return (
        yield from simplified(scorer, worst, lambda each: worst.value - GAIN / 5 <= each.value <= ceiling)
    )


def _test(scorer: Scorer, domain: Sweep | Scatter) -> Strategy[Conclusion]:
    claim = scorer.claim
    trials = claim.sampling.trials
    if claim.sampling.may_add_trials:
        trials = max(trials, scorer.trials, first_probe(claim).measured.design.size.trials)
    alone = replace(claim, domain=domain, when=None, statement=replace(claim.bound, predict_to=0))
    first = SampleSize(trials, stream=0 if claim.exact or claim.is_for_every_run else 1)
    check_of(alone, first)  # which refuses a sweep that cannot be judged, before anything is sampled
    return (
        yield from sequential_test(
            alone, scorer.samples, first, max(scorer.budget.left, scorer.budget.seconds / 10)
        )
    )


def _nothing(exploration: Exploration) -> Strategy[Conclusion]:
    """Conclude where no instance, or too few sizes, could be measured."""
    scorer = exploration.scorer
    region, claim = region_of(scorer.claim), scorer.claim
    start = replace(
        claim, domain=region.scatter([region.start]), statement=replace(claim.bound, key="at_most")
    )
    check = check_of(replace(start, assumptions=()))
    yield from sample(check.requests)
    result = inconclusive("search.too_little" if exploration.worst else "search.nothing").adding(
        *_remarks(exploration)
    )
    if not exploration.worst and (failure := next((each for *_, each in scorer.samples.failures()), None)):
        result = result.adding(because("failed", message=failure.message)).with_details(error=failure.message)
    return Conclusion(check, result.with_details(region={}))


def _named(result: Result) -> Any:
    return next((each.facts["at"] for each in reversed(result.reasons) if "at" in each.facts), None)


def _concluded(exploration: Exploration, tested: Conclusion, worst: Candidate) -> Conclusion:
    scorer, result = exploration.scorer, tested.result
    claim, is_violated = scorer.claim, result.verdict == Verdict.VIOLATED
    numbers = {name: value for name, value in worst.position.items() if isinstance(value, int | float)}
    details: dict[str, Any] = {
        "witness": {name: as_stated(value) for name, value in worst.position.items()},
        "worst": numbers,
        "region": _covered(exploration),
    }
    if claim.bound.is_rate and worst.score and worst.score.has_ratio:
        details |= {"ratio": worst.score.measured / worst.score.bound, "tightness": None}
    reasons = [because("instances.witness", position=worst.position, is_violated=is_violated)]
    reasons += [each for each in result.reasons if not each.code.startswith(("inequality.met", "tightness."))]
    if result.verdict == Verdict.HOLDS and (ratio := result.details.get("ratio")):
        reasons.append(because("instances.sharp" if abs(ratio - 1) < NEAR else "instances.room", ratio=ratio))
    if not is_violated:
        effort = {"count": scorer.count, "restarts": exploration.restarts, "region": details["region"]}
        reasons.append(
            because("instances.covered", unknowns=region_of(claim).unknowns, when=claim.when, **effort)
        )
    reasons += _remarks(exploration)
    verdict = result.verdict
    unknown = sum(scorer.excluded[cause] for cause in (Exclusion.UNDEFINED, Exclusion.DIVERGED))
    if verdict == Verdict.HOLDS and (scorer.excluded[Exclusion.FAILED] or unknown > scorer.count / 2):
        verdict = Verdict.INCONCLUSIVE
    result = result.judged(Result(verdict, tuple(reasons))).with_details(**details)
    shown = Scatter([worst.position], [1], "instance") if is_violated else None
    return Conclusion(tested.check, result, None if claim.exact else tested.confirmed, counterexample=shown)


def _covered(exploration: Exploration) -> dict[str, tuple[float, float]]:
    covered = {}
    for axis in region_of(exploration.scorer.claim).axes:
        values = [
            stage.fixed[axis.name] for stage in exploration.worst if axis.name in stage.fixed
        ] or axis.levels
        ends = min(values or [axis.start]), max(values or [axis.start])
        covered[axis.name] = ends if axis.sign >= 0 else (ends[1], ends[0])
    return covered


def _remarks(exploration: Exploration) -> Iterator[Reason]:
    for cause, count in sorted(exploration.scorer.excluded.items()):
        if cause != Exclusion.OUTSIDE and count:
            yield because("instances.excluded", cause=cause, count=count)
