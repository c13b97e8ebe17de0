"""The strategy for a claim on a region: search it, repair it if it breaks, and conclude."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Coordinates, Sweep
from verify.claims.regions import first_probe, region_of
from verify.claims.series import requests_of, sampled
from verify.referee.budget import Budget, Proposal, Terms
from verify.referee.judge import IDENTICAL, UNMEASURED, judge
from verify.referee.loop import Strategy, sample
from verify.referee.scores import Score
from verify.referee.search.deciding import Decision, decide_region
from verify.referee.search.growth import TestedRay
from verify.referee.search.mapping import ratio_grid
from verify.referee.search.objective import Objective
from verify.referee.search.repair import Repair, find_repair
from verify.referee.sequential import Conclusion
from verify.results.verdict import Status, Verdict
from verify.running.samples import Samples
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.result import Reason, Result, because
from verify.verdicts.sequential import SURE_TRIALS

WORST_POINTS = 3  # that are measured again on fresh draws, since the worst of many is partly luck

PLAINLY_A_POWER = 0.3  # a slope above this is not called a log, though a high power of one would fit too


def search(claim: Claim, samples: Samples, budget: Budget) -> Strategy[Conclusion]:
    known = yield from _constants(claim, samples)
    objective = Objective(replace(claim, known=known, doubt=None, remarks=()), samples, budget)
    decision = yield from decide_region(objective, with_map=True)
    if decision.verdict == Verdict.HOLDS and claim.doubt:
        decision = replace(decision, verdict=Verdict.INCONCLUSIVE)
    is_violated = decision.verdict == Verdict.VIOLATED
    witness = decision.growth.witness if is_violated else None
    worst, score = yield from _worst(objective, decision)
    grid = ratio_grid(objective, witness.ray if witness else None, worst)
    details = _details(objective, decision, witness, worst, score)
    shown = yield from _shown(objective, decision, witness)
    reasons = [*_reasons(objective, decision, witness, details), *filter(None, [claim.doubt]), *claim.remarks]
    if IDENTICAL in shown.result.codes and because(IDENTICAL) not in reasons:
        reasons.append(because(IDENTICAL))
    remarks = list(_remarks(objective, decision))
    repair, why = (yield from _repair(objective, decision)) if is_violated else (Repair(), [])
    result = Result(
        decision.verdict,
        (*reasons, *why, *remarks),
        details={**(shown.result.details if witness or not claim.bound.is_rate else {}), **details},
        assumptions=shown.result.assumptions,
    ).with_details(repair=repair.bound, repair_when=repair.when, repair_region=repair.region)
    if shown.result.verdict == Verdict.OUT_OF_SCOPE and not is_violated:
        result = result.judged(Result(Verdict.OUT_OF_SCOPE, (shown.result.reasons[0], *result.reasons)))
    confirmed = True if is_violated and claim.sampling.can_draw and not claim.is_for_every_run else None
    counterexample = _counterexample(objective, witness, worst) if is_violated else None
    return Conclusion(shown.check, result, confirmed, grid=grid, counterexample=counterexample)


def _constants(claim: Claim, samples: Samples) -> Strategy[dict[str, float]]:
    """Measure the model's pooled constants once, along the region's diagonal."""
    probe = first_probe(claim)
    if not (names := sorted({*probe.bound.pooled, *(probe.condition.pooled if probe.condition else ())})):
        return {}
    design = design_of(replace(claim, domain=region_of(claim).diagonal()))
    sources = {name: claim.model.quantity(name).pooled for name in names}
    series = {name: sampled(design, source(design.points)) for name, source in sources.items() if source}
    yield from sample(requests_of(series.values()))
    return {name: float(each.table(samples).mean(axis=1).max()) for name, each in series.items()}


def _repair(objective: Objective, decision: Decision) -> Strategy[tuple[Repair, list[Reason]]]:
    """Return the repair of a violated bound, and what to say of it. The verdict stands either way."""
    try:
        repair = yield from find_repair(objective, decision)
    except Exception as error:
        is_users_code = hasattr(error, "__notes__")
        if not is_users_code and not isinstance(error, (InputError, *UNMEASURED)):
            raise
        return Repair(), [because("repair.failed", in_model=is_users_code)]
    if not repair:
        return Repair(), []
    return repair, [
        because(
            "repair.held",
            bound=repair.bound,
            when=repair.when,
            region=repair.region,
            is_fresh=objective.sampling.can_draw,
        )
    ]


def _worst(objective: Objective, decision: Decision) -> Strategy[tuple[Coordinates | None, Score | None]]:
    """Return the point with the worst ratio anywhere, and its score on fresh draws."""
    points, trials = objective.ranked()[:WORST_POINTS], objective.sampling.trials
    if objective.sampling.may_add_trials:
        trials = SURE_TRIALS if objective.can_afford(points, SURE_TRIALS) else 2 * objective.first_trials
    scores = yield from objective.sample(
        points, trials, 0 if objective.claim.is_for_every_run else objective.fresh
    )
    objective.known |= scores
    worst = max(scores, key=lambda point: round(scores[point].value, 9), default=None)
    return worst, scores[worst] if worst else None


def _shown(objective: Objective, decision: Decision, witness: TestedRay | None) -> Strategy[Conclusion]:
    """Return the test to draw. Unless a ray breaks the bound, the model's assumptions are assessed on the diagonal."""
    claim = objective.claim
    if witness and claim.bound.is_rate:
        return witness.conclusion
    rays = sorted(
        decision.growth.tested, key=lambda each: (not each.is_open, -objective.score(each.ray.points[-1]))
    )
    if shown := decision.tested or next((each.conclusion for each in rays), None):
        if not claim.assumptions:
            return shown
        assumed = replace(
            shown.check.claim, assumptions=claim.assumptions, assumed_on=objective.region.diagonal()
        )
        check = check_of(assumed, shown.check.design.size)
        yield [Proposal(check.requests, Terms.FREE)]
        return Conclusion(check, judge(check, objective.samples))
    point = next(iter(objective.known or objective.excluded), objective.region.start)
    alone = replace(
        claim,
        domain=objective.region.scatter([point]),
        statement=replace(claim.bound, key="at_most"),
        assumptions=(),
    )
    yield from sample((check := check_of(alone)).requests)
    return Conclusion(check, Result(Verdict.INCONCLUSIVE))


def _details(
    objective: Objective,
    decision: Decision,
    witness: TestedRay | None,
    worst: Coordinates | None,
    score: Score | None,
) -> dict[str, Any]:
    region, is_rate = objective.region, objective.claim.bound.is_rate
    details: dict[str, Any] = {
        "region": objective.ends,
        "path": witness.ray.exponents if witness else None,
        "worst": region.position(witness.ray.points[-1] if witness and is_rate else worst) if worst else None,
        "rising": [each.ray.exponents for each in _rising(decision)],
    }
    if worst and score and score.has_ratio:
        ratio = math.exp(objective.side * score.value)
        details |= {"ratio": ratio, "ratio_stderr": ratio * score.error, "ratio_at": region.position(worst)}
        if is_rate:
            details |= {"constant": None if witness else ratio, "constant_stderr": ratio * score.error}
    if witness:
        details["slope"] = witness.slope[0]
    elif decision.verdict == Verdict.HOLDS and is_rate:
        details["up_to_logs"] = bool(_open_logs(decision))
    return details


def _open_logs(decision: Decision) -> list[TestedRay]:
    return [each for each in decision.growth.tested if each.up_to_logs]


def _rising(decision: Decision) -> list[TestedRay]:
    """Return the rays that were not shown to be bounded, one for each direction and the steepest first."""
    unsettled = (each for each in decision.growth.tested if each.verdict != Verdict.HOLDS)
    rays = sorted(
        (each for each in unsettled if each.is_open or each.slope[0] > TOLERANCE), key=lambda each: each.slope
    )
    return list({each.ray.speeds: each for each in rays}.values())[::-1]


def _counterexample(
    objective: Objective, witness: TestedRay | None, worst: Coordinates | None
) -> Sweep | None:
    if witness and (objective.claim.bound.is_rate or objective.score(witness.ray.points[-1]) > 0):
        return witness.ray.sweep
    return (
        Sweep(variable=objective.region.axes[0].name, positions=(objective.region.position(worst),))
        if worst
        else None
    )


def _reasons(
    objective: Objective, decision: Decision, witness: TestedRay | None, details: dict[str, Any]
) -> Iterator[Reason]:
    claim, has_ratio = objective.claim, "ratio" in details
    size = {"stderr": details.get("ratio_stderr"), "at": details.get("ratio_at")}
    if witness:
        slope, half = witness.slope
        yield because("search.breaks", direction=witness.ray.direction, slope=slope, half=half)
        if slope - half <= PLAINLY_A_POWER:
            yield from (each for each in witness.conclusion.result.reasons if each.code == "log.found")
    if decision.tested and not claim.bound.is_rate:
        yield from (each for each in decision.tested.result.reasons if each.code != "inequality.ratio")
    if decision.doubt:
        yield decision.doubt
    if has_ratio and claim.bound.is_rate and not witness:
        if decision.growth.is_bounded and not decision.doubt:
            yield because(
                "search.constant",
                constant=details["ratio"],
                is_partial=decision.verdict != Verdict.HOLDS,
                **size,
            )
    elif has_ratio:
        yield because("search.size", ratio=details["ratio"], side=objective.side, **size)
    if details.get("up_to_logs"):
        yield because("search.up_to_logs", direction=_open_logs(decision)[0].ray.direction)
    if objective.known and not witness:
        yield because("search.covered", count=len(objective.known), region=details["region"], when=claim.when)


def _remarks(objective: Objective, decision: Decision) -> Iterator[Reason]:
    closed = [axis.name for axis in objective.region.axes if not axis.sign]
    if closed and objective.claim.bound.is_rate and objective.region.rows:
        yield because("search.few_values", names=closed)
    yield from map(_still_rising, [] if decision.verdict == Verdict.VIOLATED else _rising(decision)[:2])
    by_cause = defaultdict(list)
    for point, cause in sorted(objective.excluded.items()):
        by_cause[cause].append(point)
    for cause, points in by_cause.items():
        yield because(
            "search.excluded", cause=cause, count=len(points), at=objective.region.position(points[0])
        )


def _still_rising(tested: TestedRay) -> Reason:
    (slope, half), result = tested.slope, tested.conclusion.result
    if math.isinf(half):
        return because("search.rising_unjudged", direction=tested.ray.direction, reasons=result.reasons)
    facts = {"direction": tested.ray.direction, "slope": slope, "half": half}
    if result.verdict == Verdict.OUT_OF_SCOPE:
        broken = [row.name for row in result.assumptions if row.status == Status.NOT_MET]
        return because("search.rising_outside", broken=broken, **facts)
    if tested.levels_off:
        return because("search.rising_for_now", **facts)
    return because("search.rising" if slope - half > TOLERANCE else "search.rising_noisy", **facts)
