"""From a profile to a verdict. That on a rate comes from its rays."""

from dataclasses import replace

import numpy as np

from verify.claims.domains import Coordinates, Scatter
from verify.referee.loop import Strategy
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import NO_VALUE, Exclusion
from verify.referee.search.decision import Decision
from verify.referee.search.inequalities import decide_inequality
from verify.referee.search.outwards.climbing import climb
from verify.referee.search.outwards.directions import SLOWEST
from verify.referee.search.outwards.exploring import explore, finer_rays, follow
from verify.referee.search.outwards.growth import RayTests, find_growth
from verify.referee.search.outwards.judging import alone_on, judge_at
from verify.referee.search.outwards.mapping import fill_plane
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import CLEAR_RISE
from verify.results.verdict import Verdict
from verify.verdicts.rates.scale import spans_enough
from verify.verdicts.result import because

SHELLS = 5  # into which a table is divided, by how far out its rows lie


def decide_region(profile: Profile, *, with_map: bool = False) -> Strategy[Decision]:
    decision = yield from (_decide_rate if profile.claim.bound.is_rate else decide_inequality)(
        profile, with_map
    )
    causes = profile.left_out()
    if Exclusion.DIVERGED in causes and not (profile.known and profile.sampling.can_draw):
        return Decision(Verdict.DIVERGED, [], doubt=because("diverged", at=causes[Exclusion.DIVERGED][1]))
    if not profile.known:
        verdict = Verdict.OUT_OF_SCOPE if set(causes) == {Exclusion.OUTSIDE} else Verdict.INCONCLUSIVE
        return Decision(verdict, [], doubt=because("search.nothing"))
    if decision.verdict != Verdict.HOLDS:
        return decision
    if name := _blocked_variable(profile, decision.rays):
        return decision.in_doubt("search.blocked", name=name)
    stages = [stage for point in profile.known for stage in profile.stages.at(point)]
    if name := next((each.open_end for each in stages if each.open_end), None):
        return decision.in_doubt("search.open_end", name=name)
    # A numerical failure at an isolated setting is only left out. One at a whole point or stage leaves the claim open.
    unmeasured = {cause for each in stages if not each.kept for cause in each.left_out}
    if (
        unmeasured & {*NO_VALUE, Exclusion.TOO_LARGE}
        or causes.keys() & {Exclusion.FAILED, Exclusion.SKIPPED}
        or Exclusion.UNDEFINED in profile.excluded.values()
        or any(each.has_gaps for each in stages)
    ):
        return decision.in_doubt("search.incomplete")
    return decision


def _decide_rate(profile: Profile, with_map: bool) -> Strategy[Decision]:
    rays = yield from explore(profile)
    growth = yield from find_growth(profile, rays)
    if growth.witness is None:
        rays = yield from _follow_up(profile, finer_rays(profile, rays), rays, growth, only_clear=True)
    if growth.witness is None and profile.known:
        before = profile.score(profile.ranked()[0])
        yield from climb(profile, profile.ranked()[0])
        yield from fill_plane(profile, None)
        worst = profile.ranked()[0]
        if profile.score(worst) > before + CLEAR_RISE:  # it lies on a ridge that no ray follows
            rays = yield from _follow_up(profile, _rays_through(profile, worst), rays, growth)
    if growth.witness:
        if with_map:
            yield from fill_plane(profile, growth.witness.ray)
        return Decision(Verdict.VIOLATED, rays, growth)
    decision = Decision(Verdict.HOLDS if growth.is_bounded else Verdict.INCONCLUSIVE, rays, growth)
    if profile.region.rows and profile.known and growth.is_bounded:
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
    """Return the ray from the start towards a point. It keeps to odd numbers where the point has one."""
    region, depths = profile.region, np.array(profile.region.depths(point))
    if depths.max() <= 0:
        return []
    speeds = np.round(depths / depths.max() / SLOWEST) * SLOWEST
    ray = Ray.from_point(region, region.start, tuple(speeds.round(9).tolist()))
    are_odd = [
        axis.is_whole and x % 2 and speed for axis, x, speed in zip(region.axes, point, speeds, strict=True)
    ]
    alike = (
        tuple(int(x) | 1 if is_odd else x for x, is_odd in zip(each, are_odd, strict=True))
        for each in ray.points
    )
    return [replace(ray, points=tuple(dict.fromkeys(alike)))]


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
    scatter = Scatter([each.position for each in witnesses], list(worst), "scale of the table")
    tested = yield from judge_at(profile, replace(alone_on(profile, scatter), of_ratio=True), witnesses)
    decision = replace(decision, tested=tested)
    return decision if tested.result.verdict == Verdict.HOLDS else decision.in_doubt("search.no_path")


def _blocked_variable(profile: Profile, rays: list[Ray]) -> str | None:
    """Return a variable that runs into settings that blow up, on every ray where it moves."""
    if Exclusion.DIVERGED not in profile.excluded.values():
        return None
    for i, axis in enumerate(profile.region.axes):
        moving = [ray for ray in rays if ray.speeds[i]]
        if moving and all(ray.is_cut for ray in moving):
            return axis.name
    return None
