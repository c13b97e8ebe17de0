"""The strategy for a claim on a region: search it, repair it if it breaks, and conclude."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Scatter
from verify.claims.regions import first_probe, region_of
from verify.claims.series import requests_of, sampled
from verify.referee.budget import Budget, Proposal, Terms
from verify.referee.judge import IDENTICAL, UNMEASURED, judge
from verify.referee.loop import Strategy, sample
from verify.referee.search.candidates import Candidate
from verify.referee.search.deciding import ROUNDING, Decision, decide_region
from verify.referee.search.growth import TestedRay
from verify.referee.search.mapping import ratio_grid
from verify.referee.search.profile import Profile
from verify.referee.search.repair import Repair, find_repair
from verify.referee.search.simplifying import simplified
from verify.referee.sequential import Conclusion, Counterexample
from verify.results.verdict import Status, Verdict
from verify.running.cells import ModelError
from verify.running.instances import as_stated
from verify.running.samples import Samples
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.intervals import AGREEMENT
from verify.verdicts.measured_rate import Rate
from verify.verdicts.result import Position, Reason, Result, because
from verify.verdicts.sequential import SURE_TRIALS
from verify.verdicts.slopes import is_noiseless

WORST_POINTS = 3  # that are measured again on fresh draws, since the worst of many is partly luck
SHARP = 1e-3  # a worst ratio this near to 1 leaves a true bound no room
PLAINLY_A_POWER = 0.3  # a slope above this is not called a log, though a high power of one would fit too


def search(claim: Claim, samples: Samples, budget: Budget, seed: int) -> Strategy[Conclusion]:
    known = yield from _constants(claim, samples)
    plain = replace(claim, known=known, doubt=None, remarks=())
    profile = Profile(plain, samples, budget, np.random.default_rng(seed))
    decision = yield from decide_region(profile, with_map=True)
    if decision.verdict == Verdict.HOLDS and claim.doubt:
        decision = replace(decision, verdict=Verdict.INCONCLUSIVE)
    is_violated = decision.verdict == Verdict.VIOLATED
    witness = decision.growth.witness if is_violated else None
    worst = yield from _worst(profile, decision)
    grid = ratio_grid(profile, witness.ray if witness else None, worst.position if worst else None)
    details = _details(profile, decision, witness, worst)
    shown = yield from _shown(profile, decision, witness)
    reasons = [
        *_reasons(profile, decision, witness, worst, details),
        *filter(None, [claim.doubt]),
        *claim.remarks,
    ]
    if IDENTICAL in shown.result.codes and because(IDENTICAL) not in reasons:
        reasons.append(because(IDENTICAL))
    remarks = list(_remarks(profile, decision))
    repair, why = (yield from _repair(profile, decision)) if is_violated else (Repair(), [])
    result = Result(
        decision.verdict,
        (*reasons, *why, *remarks),
        details={**(shown.result.details if witness or not claim.bound.is_rate else {}), **details},
        assumptions=shown.result.assumptions,
    ).with_details(repair=repair.bound, repair_when=repair.when, repair_region=repair.region)
    # The assumptions are assessed on the diagonal, which says nothing of a counterexample, or else on the instances.
    if shown.result.verdict == Verdict.OUT_OF_SCOPE and (not is_violated or profile.region.unknowns):
        result = result.judged(Result(Verdict.OUT_OF_SCOPE, (shown.result.reasons[0], *result.reasons)))
    confirmed = True if is_violated and claim.sampling.can_draw and not claim.is_for_every_run else None
    counterexample = _counterexample(profile, decision) if result.verdict == Verdict.VIOLATED else None
    return Conclusion(shown.check, result, confirmed, grid=grid, counterexample=counterexample)


def _constants(claim: Claim, samples: Samples) -> Strategy[dict[str, float]]:
    """Measure the model's pooled constants once, along the region's diagonal, unless they may depend on an instance."""
    probe = first_probe(claim)
    names = sorted({*probe.bound.pooled, *(probe.condition.pooled if probe.condition else ())})
    if not names or region_of(claim).unknowns:
        return {}
    design = design_of(replace(claim, domain=region_of(claim).diagonal()))
    sources = {name: claim.model.quantity(name).pooled for name in names}
    series = {name: sampled(design, source(design.points)) for name, source in sources.items() if source}
    yield from sample(requests_of(series.values()))
    return {name: float(each.table(samples).mean(axis=1).max()) for name, each in series.items()}


def _repair(profile: Profile, decision: Decision) -> Strategy[tuple[Repair, list[Reason]]]:
    """Return the repair of a violated bound, and what to say of it. The verdict stands either way."""
    try:
        repair = yield from find_repair(profile, decision)
    except Exception as error:
        is_users_code = hasattr(error, "__notes__") or isinstance(error, ModelError)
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
            is_fresh=profile.sampling.can_draw,
        )
    ]


def _worst(profile: Profile, decision: Decision) -> Strategy[Candidate | None]:
    """Return the candidate with the worst ratio anywhere, scored on fresh draws."""
    chosen = [decision.worst] if decision.worst else []
    for each in (
        () if decision.worst and (profile.claim.exact or profile.region.unknowns) else profile.candidates()
    ):
        if len(chosen) < WORST_POINTS and (yield from profile.vet(each)):
            chosen.append(each)
    if chosen and not decision.worst:
        least = chosen[0].rank - ROUNDING
        chosen[0] = yield from simplified(profile, chosen[0], lambda each: each.rank >= least)
    trials = profile.sampling.trials
    if profile.sampling.may_add_trials:
        trials = SURE_TRIALS if profile.can_score(chosen, SURE_TRIALS) else 2 * profile.first_trials
    scored = yield from profile.scorer.score(
        chosen, trials, 0 if profile.claim.is_for_every_run else profile.fresh
    )
    values = {each: each.score.value for each in scored if each.score}
    worst = max(values, key=lambda each: values[each] + ROUNDING * (each is scored[0]), default=None)
    return worst


def _shown(profile: Profile, decision: Decision, witness: TestedRay | None) -> Strategy[Conclusion]:
    """Return the test to draw. Unless a ray breaks the bound, the model's assumptions are assessed on the diagonal."""
    claim = profile.claim
    if witness and claim.bound.is_rate:
        return witness.conclusion
    rays = sorted(
        decision.growth.tested, key=lambda each: (not each.is_open, -profile.score(each.ray.points[-1]))
    )
    if shown := decision.tested or next((each.conclusion for each in rays), None):
        if not claim.assumptions:
            return shown
        assumed_on = None if profile.region.unknowns else profile.region.diagonal()
        assumed = replace(shown.check.claim, assumptions=claim.assumptions, assumed_on=assumed_on)
        check = check_of(assumed, shown.check.design.size)
        yield [Proposal(check.requests, Terms.FREE)]
        return Conclusion(check, judge(check, profile.samples))
    position = next((each.position for each in profile.witnesses.values()), profile.region.first)
    alone = replace(
        claim, domain=Scatter([position]), statement=replace(claim.bound, key="at_most"), assumptions=()
    )
    yield from sample((check := check_of(alone)).requests)
    return Conclusion(check, Result(Verdict.INCONCLUSIVE))


def _details(
    profile: Profile, decision: Decision, witness: TestedRay | None, worst: Candidate | None
) -> dict[str, Any]:
    is_rate = profile.claim.bound.is_rate
    position = witness.ray.positions[-1] if witness and is_rate else worst.position if worst else None
    details: dict[str, Any] = {
        "region": profile.ends,
        "path": witness.ray.exponents if witness else None,
        "worst": position and _numbers(position),
        "rising": [each.ray.exponents for each in _rising(decision)],
    }
    if position and profile.region.unknowns:
        details["witness"] = {name: as_stated(value) for name, value in position.items()}
    if worst and (score := worst.score) and score.has_ratio:
        ratio = math.exp(profile.side * score.value)
        details |= {"ratio": ratio, "ratio_stderr": ratio * score.error}
        details["ratio_at"] = None if profile.region.unknowns else worst.position
        if is_rate:
            details |= {"constant": None if witness else ratio, "constant_stderr": ratio * score.error}
    if witness:
        details["slope"] = witness.slope[0]
    elif decision.verdict == Verdict.HOLDS and is_rate:
        details["up_to_logs"] = bool(_open_logs(decision))
    return details


def _numbers(position: Position) -> Position:
    return {name: value for name, value in position.items() if isinstance(value, Real)}


def _open_logs(decision: Decision) -> list[TestedRay]:
    return [each for each in decision.growth.tested if each.up_to_logs]


def _rising(decision: Decision) -> list[TestedRay]:
    """Return the rays that were not shown to be bounded, one for each direction and the steepest first."""
    unsettled = (each for each in decision.growth.tested if each.verdict != Verdict.HOLDS)
    rays = sorted(
        (each for each in unsettled if each.is_open or each.slope[0] > TOLERANCE), key=lambda each: each.slope
    )
    return list({each.ray.speeds: each for each in rays}.values())[::-1]


def _counterexample(profile: Profile, decision: Decision) -> Counterexample:
    """Return the path that breaks the bound, or else the setting. A sweep cannot hold an instance that changes."""
    path, is_rate = decision.growth.witness, profile.claim.bound.is_rate
    if path and (is_rate or (profile.claim.exact and profile.score(path.ray.points[-1]) > 0)):
        ray, rate = path.ray, path.conclusion.result
        assert isinstance(rate, Rate)
        is_noise_free = rate.stderr.max() <= AGREEMENT * rate.mean.min()
        if all(isinstance(ray.positions[-1][name], Real) for name in ray.sweep.listed):
            return Counterexample(ray.sweep, is_noise_free)
        if is_rate:
            first_half = (rate.mean / rate.bound)[: len(rate.sizes) // 2]
            return Counterexample(Scatter(ray.positions[-1:]), constant=float(np.median(first_half)))
    assert decision.worst
    assert decision.tested
    check = decision.tested.check
    row = check.measured.rows(profile.samples)[list(check.design.places).index(decision.worst.position)]
    return Counterexample(Scatter([decision.worst.position]), is_noiseless([row]))


def _reasons(
    profile: Profile,
    decision: Decision,
    witness: TestedRay | None,
    worst: Candidate | None,
    details: dict[str, Any],
) -> Iterator[Reason]:
    claim, region, has_ratio = profile.claim, profile.region, "ratio" in details
    size = {"stderr": details.get("ratio_stderr"), "at": worst and worst.position}
    is_violated = decision.verdict == Verdict.VIOLATED
    if profile.known and not is_violated:
        yield because(
            "search.covered",
            count=profile.scorer.count,
            region=details["region"],
            unknowns=region.unknowns,
            when=claim.when,
        )
    if "witness" in details:
        yield because("search.witness", stated=details["witness"], is_violated=is_violated)
    if witness:
        slope, half = witness.slope
        yield because("search.breaks", direction=witness.ray.direction, slope=slope, half=half)
        if slope - half <= PLAINLY_A_POWER:
            yield from (each for each in witness.conclusion.result.reasons if each.code == "log.found")
    if decision.tested and not claim.bound.is_rate:
        yield from (
            each
            for each in decision.tested.result.reasons
            if each.code not in ("inequality.ratio", "inequality.met")
        )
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
        yield because("search.size", ratio=details["ratio"], side=profile.side, **size)
        if decision.verdict == Verdict.HOLDS and abs(details["ratio"] - 1) < SHARP:
            yield because("search.sharp")
    if details.get("up_to_logs"):
        yield because("search.up_to_logs", direction=_open_logs(decision)[0].ray.direction)


def _remarks(profile: Profile, decision: Decision) -> Iterator[Reason]:
    if profile.region.closed and profile.claim.bound.is_rate and profile.region.rows:
        yield because("search.few_values", names=[each.name for each in profile.region.closed])
    yield from map(_still_rising, [] if decision.verdict == Verdict.VIOLATED else _rising(decision)[:2])
    for cause, (count, position) in profile.left_out().items():
        yield because("search.excluded", cause=cause, count=count, at=_numbers(position))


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
