"""The rate that a region's worst case really has, and whether a bound that holds is that rate."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Coordinates
from verify.claims.regions import first_probe
from verify.formulas.formula import Formula
from verify.referee.loop import Strategy
from verify.referee.proposals import RateProposal, growing
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.deciding import decide_region
from verify.referee.search.decision import Decision
from verify.referee.search.outwards.exploring import is_covered, is_within_reach
from verify.referee.search.outwards.growth import FEWEST_POINTS, SURE_TESTS, traced
from verify.referee.search.outwards.judging import as_rate_on, judge_at
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import CLEAR_RISE, LONG, rise_by_new_term, rise_of
from verify.results.verdict import Verdict
from verify.verdicts.fitting import MOST_VARIABLES
from verify.verdicts.rates.growth import TOLERANCE

POINTS = 50  # for each open variable, beside those of the rays
MOST_FITTED = 600
FALLEN = (
    0.15  # in the log of the ratio, over the last stretch of a long ray. The root of a log falls by 0.25.
)


class Tightness(NamedTuple):
    """Its `word` is tight, loose or unknown. A loose bound's ratio falls along the `ray`."""

    word: str
    ray: Ray | None = None


def tightness_of(profile: Profile, decision: Decision) -> Tightness:
    """Return whether the ratio falls along some ray by more than a change of the bound's leading term explains."""
    rays = _falling_first(profile, decision)
    is_level = bool(rays)
    for ray in rays:
        rise, explained = rise_of(profile, ray), rise_by_new_term(profile, *ray.landmarks[:0:-1])
        by_a_power = TOLERANCE * rise.doublings * math.log(2)
        is_long = ray.doublings(ray.points[0], ray.points[-1]) >= LONG
        least = min(FALLEN, by_a_power) if is_long else by_a_power
        if -rise.value - 3 * rise.error > least + explained:
            return Tightness("loose", ray)
        is_level &= (
            -rise.value - 2 * rise.error < least + min(explained, CLEAR_RISE) and rise.error < by_a_power
        )
    return Tightness("tight" if is_level else "unknown")


def _falling_first(profile: Profile, decision: Decision) -> list[Ray]:
    """Return the rays to a limit whose ratios are known. Among those that fall alike, the simplest is first."""
    rays = [
        ray
        for ray in decision.to_limits
        if all(each in profile.known and profile.known[each].has_ratio for each in ray.landmarks)
    ]
    slopes = {ray: (rise := rise_of(profile, ray)).value / max(1, rise.doublings) for ray in rays}
    return sorted(
        rays,
        key=lambda ray: (slopes[ray] > min(slopes.values()) / 2, np.count_nonzero(ray.speeds), slopes[ray]),
    )


def is_in_open_variables(profile: Profile) -> bool:
    """Return whether the bound has nothing that is bounded or measured, so that the worst ratio is the worst value."""
    bound, region = profile.claim.bound, profile.region
    bounded = {each.name for each in region.closed} | {each.name for each in region.unknowns}
    is_measured = bound.function or first_probe(profile.claim).bound.inputs
    return not (is_measured or bounded & bound.formula.tree.symbols)


def proposal_for(profile: Profile, rays: list[Ray], share: float) -> Strategy[RateProposal | None]:
    """Measure the worst case throughout the region, within a share of what is left, and fit a rate to it."""
    if len(profile.region.axes) > MOST_VARIABLES or not profile.known:
        return None
    if not profile.sampling.can_draw:
        return _proposal(profile)
    lone = [ray.thinned(POINTS // 4).points for ray in rays if np.count_nonzero(ray.speeds) == 1]
    count = POINTS * len(profile.region.axes)
    yield from _measure(
        profile, [*(each for points in lone for each in points), *_scattered(profile, count)], share / 2
    )
    proposal = _proposal(profile)
    if proposal and len(proposal.fit.terms) > 1:
        points = _where_each_term_leads(proposal, _scattered(profile, 20 * count), count)
        yield from _measure(profile, points, share / 2)
        proposal = _proposal(profile)
    is_open = proposal and proposal.fit.is_good and proposal.fit.unsure and profile.sampling.may_add_trials
    if is_open and profile.can_afford(profile.known, 12 * profile.first_trials, share):
        yield from profile.measure(list(profile.known), 12 * profile.first_trials)
        return _proposal(profile)
    return proposal


def is_exact_rate(profile: Profile, text: str) -> Strategy[tuple[bool, Profile, Decision]]:
    """Return whether the rate holds from both sides in a new search on fresh draws, and that search."""
    again = profile.amended(replace(profile.claim.bound.as_rate(), formula=Formula(text), is_sought=False))
    decision = yield from decide_region(again)
    if decision.verdict != Verdict.HOLDS or tightness_of(again, decision).word == "loose":
        return False, again, decision
    for ray in _falling_first(again, decision)[:SURE_TESTS]:
        if (ray := (yield from traced(again, ray, FEWEST_POINTS))).lead is not None:
            claim = as_rate_on(again, ray.sweep)
            other_side = replace(claim.bound, key="lower_rate" if claim.bound.key == "rate" else "rate")
            tested = yield from judge_at(
                again, replace(claim, statement=other_side), list(map(again.witness, ray.points)), share=0.5
            )
            is_explained = abs(rise_of(again, ray).value) < min(
                rise_by_new_term(again, *ray.landmarks[:0:-1]), CLEAR_RISE
            )
            if tested.result.verdict != Verdict.HOLDS and not is_explained:
                return False, again, decision
    return True, again, decision


def _proposal(profile: Profile) -> RateProposal | None:
    known = sorted(profile.known.items())
    known = known[:: math.ceil(len(known) / MOST_FITTED)]
    is_unknown = not (profile.sampling.can_draw or profile.claim.exact)  # a table may have one run a point
    errors = [math.inf if is_unknown and not score.error else score.error for _, score in known]
    points, values = [point for point, _ in known], [score.measured for _, score in known]
    return RateProposal.of(profile.region.axes, points, values, errors, is_cut=bool(profile.claim.when))


def _scattered(profile: Profile, count: int) -> list[Coordinates]:
    """Return points within what has been measured, at all distances. Many keep some variables near their starts."""
    region, rng = profile.region, profile.rng
    furthest = np.max(list(map(region.depths, profile.known)), axis=0)
    shares = rng.uniform(-0.3, 1.05, (count, len(furthest))).clip(0, 1) * rng.uniform(
        0, 1.3, (count, 1)
    ).clip(0, 1)
    return list(
        dict.fromkeys(region.moved(region.start, each) for each in (2 * shares * furthest).round() / 2)
    )


def _where_each_term_leads(
    proposal: RateProposal, points: list[Coordinates], count: int
) -> list[Coordinates]:
    """Return as many of the points for each term, where it has its largest shares of the sum."""
    features = np.log(np.hstack(growing(proposal.axes, np.array(points, float))))
    logs = proposal.fit.terms[:, 0] + features @ proposal.fit.terms[:, 1:].T
    shares = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)).round(1)
    ranked = np.argsort(-shares, axis=0, kind="stable")[: count // shares.shape[1]]
    return [points[each] for each in ranked.flat]


def _measure(profile: Profile, points: list[Coordinates], share: float) -> Strategy[None]:
    """Measure as many of the points as a third of the share pays for, and sharpen them with the rest."""
    chosen, seconds = [], share * profile.budget.left / 3
    for point in dict.fromkeys(points):
        is_usable = (
            is_covered(profile, point) and profile.is_inside(point) and is_within_reach(profile, point)
        )
        if is_usable and (price := profile.seconds([point])) <= seconds / 10:
            chosen.append(point)
            seconds -= price
    yield from profile.measure(chosen, share=share)
    if profile.sampling.may_add_trials and profile.can_afford(
        chosen, 3 * profile.first_trials, share * 2 / 3
    ):
        yield from profile.measure(chosen, 3 * profile.first_trials)
