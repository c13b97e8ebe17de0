"""From an explored region to a verdict: by its rays for a rate, and by its worst points for an inequality."""

from dataclasses import dataclass, field, replace

import numpy as np

from verify.claims.domains import Coordinates, Scatter
from verify.referee.loop import Strategy
from verify.referee.search.candidates import Candidate
from verify.referee.search.climbing import climb, try_first_values
from verify.referee.search.directions import SLOWEST
from verify.referee.search.exploring import MOST_POINTS, explore, finer_rays, follow
from verify.referee.search.growth import RayTests, find_growth
from verify.referee.search.heading import is_heading_over, is_rising
from verify.referee.search.mapping import fill_plane
from verify.referee.search.profile import Profile
from verify.referee.search.rays import Ray
from verify.referee.search.rises import CLEAR_RISE
from verify.referee.search.scores import NO_RATIO, Exclusion
from verify.referee.search.simplifying import simplified
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.result import Reason, because
from verify.verdicts.scale import spans_enough

FEWEST_SUSPECTS, MOST_SUSPECTS = 5, 32  # candidates at which an inequality is judged
KEPT_EXCESS = 0.5  # of an instance's excess over the bound, which simplifying must leave
ROUNDING = 1e-4  # in the log of the ratio, which it may cost any other witness
SHELLS = 5  # into which a table is divided, by how far out its rows lie


@dataclass(frozen=True)
class Decision:
    """What a search found. `doubt` says why the claim does not hold, though no test is against it.

    tested: for an inequality, its test at the worst candidates, of which `worst` is the first.
    """

    verdict: Verdict
    rays: list[Ray]
    growth: RayTests = field(default_factory=RayTests)
    tested: Conclusion | None = None
    worst: Candidate | None = None
    doubt: Reason | None = None

    def in_doubt(self, code: str, **facts: object) -> "Decision":
        return replace(self, verdict=Verdict.INCONCLUSIVE, doubt=because(code, **facts))


def decide_region(profile: Profile, *, with_map: bool = False) -> Strategy[Decision]:
    with profile.budget.reserving(0 if profile.claim.bound.is_rate else _reserve(profile)):
        rays = yield from explore(profile)
    causes = profile.left_out()
    if Exclusion.DIVERGED in causes and not (profile.known and profile.sampling.can_draw):
        return Decision(Verdict.DIVERGED, rays, doubt=because("diverged", at=causes[Exclusion.DIVERGED][1]))
    if not profile.known:
        verdict = Verdict.OUT_OF_SCOPE if set(causes) == {Exclusion.OUTSIDE} else Verdict.INCONCLUSIVE
        return Decision(verdict, rays, doubt=because("search.nothing"))
    decision = yield from (_of_a_rate if profile.claim.bound.is_rate else _of_an_inequality)(
        profile, rays, with_map
    )
    if decision.verdict != Verdict.HOLDS:
        return decision
    if name := _blocked_variable(profile, decision.rays):
        return decision.in_doubt("search.blocked", name=name)
    if name := next(filter(None, (each.open_end for each in profile.maximiser.progress.values())), None):
        return decision.in_doubt("search.open_end", name=name)
    return replace(decision, verdict=Verdict.INCONCLUSIVE) if _is_unknown_somewhere(profile) else decision


def _is_unknown_somewhere(profile: Profile) -> bool:
    """Return whether a trial failed, a stage was skipped, or the claim has no value at more than isolated settings."""
    stages = [stage for point in profile.known for stage in profile.stages[point]]
    unmeasured = {
        *profile.excluded.values(),
        *(cause for each in stages if not each.kept for cause in each.left_out),
    }
    at_start = (each for each in profile.stages[profile.region.start] if not each.kept)
    return bool(
        Exclusion.FAILED in profile.left_out()
        or unmeasured & {Exclusion.UNDEFINED, Exclusion.SKIPPED}
        or any(Exclusion.TOO_LARGE in each.left_out for each in at_start)
        or any(
            each.has_gaps
            for stage, each in profile.maximiser.progress.items()
            if stage.point in profile.known
        )
    )


def _of_a_rate(profile: Profile, rays: list[Ray], with_map: bool) -> Strategy[Decision]:
    growth = yield from find_growth(profile, rays)
    if growth.witness is None:
        rays = yield from _follow_up(profile, finer_rays(profile, rays), rays, growth, only_clear=True)
    if growth.witness is None and profile.known:
        before = profile.score(profile.ranked()[0])
        yield from climb(profile, profile.ranked()[0])
        yield from fill_plane(profile, None)
        if (
            profile.score(worst := profile.ranked()[0]) > before + CLEAR_RISE
        ):  # on a ridge that no ray follows
            rays = yield from _follow_up(profile, _rays_through(profile, worst), rays, growth)
    if growth.witness:
        if with_map:
            yield from fill_plane(profile, growth.witness.ray)
        return Decision(Verdict.VIOLATED, rays, growth)
    decision = Decision(Verdict.HOLDS if growth.is_bounded else Verdict.INCONCLUSIVE, rays, growth)
    if profile.region.rows and growth.is_bounded:
        return (yield from _with_every_row(profile, decision))
    if not growth.tested:
        is_bounded = Exclusion.OUTSIDE in profile.excluded.values()
        return decision.in_doubt("search.bounded" if is_bounded else "search.too_little")
    return decision.in_doubt("search.untested") if growth.untested else decision


def _follow_up(
    profile: Profile, more: list[Ray], rays: list[Ray], growth: RayTests, *, only_clear: bool = False
) -> Strategy[list[Ray]]:
    """Follow and test more rays. Add their tests to `growth`, and return all the rays."""
    more = yield from follow(profile, more)
    tests = yield from find_growth(profile, more, only_clear=only_clear, beside=rays)
    growth.tested += tests.tested
    growth.witness, growth.untested = tests.witness, growth.untested or tests.untested
    return rays + more


def _rays_through(profile: Profile, point: Coordinates) -> list[Ray]:
    region, depths = profile.region, np.array(profile.region.depths(point))
    if depths.max() <= 0:
        return []
    speeds = np.round(depths / depths.max() / SLOWEST) * SLOWEST
    return [Ray.from_point(region, region.start, tuple(speeds.round(9).tolist()))]


def _with_every_row(profile: Profile, decision: Decision) -> Strategy[Decision]:
    """Let a table hold only if its worst ratio does not grow outwards, since its rows may lie on no ray."""
    region = profile.region
    depths = {point: np.array(region.depths(point)) for point in profile.ranked()}
    extents = np.max(list(depths.values()), axis=0)
    shares = (
        np.linspace(1, max(0.25, 1 - (SHELLS - 1) / extents.mean()), SHELLS)[::-1] if extents.any() else ()
    )
    within = {
        share: [point for point, depth in depths.items() if (depth <= share * extents + 1e-9).all()]
        for share in shares
    }
    worst = {2 ** (share * max(4, extents.mean())): each[0] for share, each in within.items() if each}
    if not spans_enough(np.array(list(worst))):
        return decision.in_doubt("search.too_little")
    witnesses = list(map(profile.witness, worst.values()))
    claim = profile.alone_on(
        Scatter([each.position for each in witnesses], list(worst), "scale of the table")
    )
    tested = yield from profile.test(replace(claim, of_ratio=True), witnesses)
    decision = replace(decision, tested=tested)
    return decision if tested.result.verdict == Verdict.HOLDS else decision.in_doubt("search.no_path")


def _of_an_inequality(profile: Profile, rays: list[Ray], with_map: bool) -> Strategy[Decision]:
    """Test it at every candidate that may be over the bound, and at the worst few in any case."""
    growth = RayTests()
    with profile.budget.reserving(_reserve(profile)):
        skipped = yield from try_first_values(profile)
        yield from profile.deepen(list(profile.known), 0.9, most=2)
        if not profile.maximiser.counterexample:
            growth = yield from find_growth(profile, rays, only_clear=profile.score(profile.ranked()[0]) <= 0)
            for start in dict.fromkeys([*profile.ranked()[:1], profile.region.start]):
                yield from climb(profile, start)
        if with_map and profile.known:
            yield from fill_plane(profile, growth.witness.ray if growth.witness else None)
    suspects, count = yield from _suspects(profile)
    if not suspects:
        return Decision(Verdict.INCONCLUSIVE, rays, growth, doubt=because("search.nothing"))
    tested, worst = yield from _tested(profile, suspects)
    decision = Decision(tested.result.verdict, rays, growth, tested, worst)
    if decision.verdict != Verdict.HOLDS:
        return decision
    if skipped:
        return decision.in_doubt(
            "search.excluded",
            cause=Exclusion.SKIPPED,
            count=len(skipped),
            at=profile.witness(skipped[0]).position,
        )
    if count > MOST_SUSPECTS and not profile.claim.exact:
        return decision.in_doubt("search.many_suspects", count=count)
    if growth.witness:
        slope, half = growth.witness.slope
        return decision.in_doubt(
            "search.grows", direction=growth.witness.ray.direction, slope=slope, half=half
        )
    for ray in rays:
        if (yield from _is_heading_over(profile, ray)):
            return decision.in_doubt("search.heading_over", at=profile.witness(ray.points[-1]).position)
    return decision


def _reserve(profile: Profile) -> float:
    """Return the share of the budget that is kept for simplifying an inequality's witness, and for judging it."""
    return 0.1 if profile.claim.exact else 0.3


def _suspects(profile: Profile) -> Strategy[tuple[list[Candidate], int]]:
    """Return the candidates to test, the worst first, and how many are within their noise of the bound.

    If those are many, narrow that noise. None of those is round-off.
    """
    if found := profile.maximiser.counterexample:
        return [found.stage.kept[0]], 1
    trials = profile.first_trials
    while True:
        near = [
            each
            for each in profile.candidates(1 if profile.region.unknowns else None)
            if each.score and each.score.may_be_over
        ]
        is_broken = any(each.score and each.score.is_surely_over for each in near[:1])
        trials *= 4
        can_narrow = profile.sampling.may_add_trials and profile.can_score(near, trials)
        if len(near) <= MOST_SUSPECTS or is_broken or not can_narrow:
            break
        yield from profile.rescore(near, trials)
    ranked, suspects = profile.candidates(1), list[Candidate]()
    for each in dict.fromkeys([*near, *ranked]):
        if len(suspects) >= (
            MOST_SUSPECTS if each in near and not (is_broken or profile.claim.exact) else FEWEST_SUSPECTS
        ):
            break
        if each not in near or (yield from profile.vet(each)):
            suspects.append(each)
    # One with noise shows that trials which agree elsewhere are no fault of the model's.
    noisy = [each for each in ranked if each.score and each.score.has_spread][:1]
    return list(dict.fromkeys([*suspects, *noisy])), len(near)


def _tested(profile: Profile, suspects: list[Candidate]) -> Strategy[tuple[Conclusion, Candidate]]:
    """Simplify the first, and judge all. Where noise undoes the simple form, judge the first as it was."""
    first, is_instance = suspects[0], bool(profile.maximiser.counterexample)
    gap = first.rank - NO_RATIO * (first.rank > NO_RATIO / 2)
    loss = max((1 - KEPT_EXCESS) * gap, gap - 1, 0) if is_instance else min(ROUNDING, abs(gap) / 2)
    simple = yield from simplified(
        profile, first, lambda each: each.rank >= first.rank - loss and (each.rank > 0) == (first.rank > 0)
    )
    for worst in dict.fromkeys([simple, first]):
        chosen = [worst, *suspects[1:]]
        scatter = Scatter(
            [each.position for each in chosen], range(1, len(chosen) + 1), "setting, worst first"
        )
        tested = yield from profile.test(profile.alone_on(scatter), chosen, 1)
        if tested.result.verdict == Verdict.VIOLATED or profile.claim.exact or not is_instance:
            break
    # With noise, fresh draws may single out another.
    named = next((each.facts["at"] for each in tested.result.reasons if "at" in each.facts), None)
    is_named = tested.result.verdict == Verdict.VIOLATED and not profile.claim.exact
    return tested, next((each for each in chosen if is_named and each.position == named), worst)


def _is_heading_over(profile: Profile, ray: Ray) -> Strategy[bool]:
    """Return whether the ratio still rises at the ray's end, towards a limit over the bound.

    Where the search ran out of time, the profile may only seem to level off. So it is also judged without those points.
    """
    points = [each for each in dict.fromkeys((ray.points[0], *ray.landmarks)) if each in profile.known]
    if ray.is_cut or not profile.sampling.can_draw or len(points) < 2:
        return False
    if not profile.region.unknowns and not is_rising(*(profile.known[each] for each in points[-2:])):
        return False
    thinned = ray.thinned(MOST_POINTS).points
    if not profile.known[points[-1]].has_spread and profile.seconds(thinned[-5:]) <= profile.budget.left / 2:
        yield from profile.measure(thinned[-5:])
        points = [each for each in thinned if each in profile.known]
    depths, scores = (
        [ray.doublings(points[0], each) for each in points],
        [profile.known[each] for each in points],
    )
    states = (profile.maximiser.progress.get(profile.witness(each).stage) for each in points)
    sure = max((i + 1 for i, each in enumerate(states) if not each or each.is_settled), default=0)
    return any(is_heading_over(profile.claim, depths[:k], scores[:k]) for k in range(sure, len(points) + 1))


def _blocked_variable(profile: Profile, rays: list[Ray]) -> str | None:
    """Return a variable that runs into settings that blow up, on every ray where it moves."""
    if Exclusion.DIVERGED not in profile.excluded.values():
        return None
    for i, axis in enumerate(profile.region.axes):
        moving = [ray for ray in rays if ray.speeds[i]]
        if moving and all(ray.is_cut for ray in moving):
            return axis.name
    return None
