"""From an explored region to a verdict: by its rays for a rate, and by its worst points for an inequality."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from verify.claims.domains import Coordinates
from verify.referee.loop import Strategy
from verify.referee.scores import Exclusion
from verify.referee.search.directions import SLOWEST
from verify.referee.search.exploring import climb, explore, finer_rays, follow, inner_rays
from verify.referee.search.growth import RayTests, find_growth
from verify.referee.search.mapping import fill_plane
from verify.referee.search.objective import Objective
from verify.referee.search.rays import Ray
from verify.referee.search.rises import CLEAR_RISE, rise_of
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.result import Reason, because
from verify.verdicts.scale import spans_enough

FEWEST_SUSPECTS, MOST_SUSPECTS = 5, 32  # points at which an inequality is judged
NEAR = 3  # doublings; an inequality does not hold while a ray would pass it so soon beyond its end
SHELLS = 5  # into which a table is divided, by how far out its rows lie


@dataclass(frozen=True)
class Decision:
    """What a search found. `doubt` says why the claim does not hold, though no test is against it.

    tested: for an inequality, its test at the worst `points`.
    """

    verdict: Verdict
    rays: list[Ray]
    growth: RayTests = field(default_factory=RayTests)
    tested: Conclusion | None = None
    points: list[Coordinates] = field(default_factory=list)
    doubt: Reason | None = None

    def in_doubt(self, code: str, **facts: object) -> "Decision":
        return replace(self, verdict=Verdict.INCONCLUSIVE, doubt=because(code, **facts))


def decide_region(objective: Objective, *, with_map: bool = False) -> Strategy[Decision]:
    rays = yield from explore(objective)
    causes = set(objective.excluded.values())
    if Exclusion.DIVERGED in causes and not (objective.known and objective.sampling.can_draw):
        blown = min(point for point, cause in objective.excluded.items() if cause == Exclusion.DIVERGED)
        return Decision(
            Verdict.DIVERGED, rays, doubt=because("diverged", at=objective.region.position(blown))
        )
    if not objective.known:
        verdict = Verdict.INCONCLUSIVE if causes - {Exclusion.OUTSIDE} else Verdict.OUT_OF_SCOPE
        return Decision(verdict, rays, doubt=because("search.nothing"))
    decision = yield from (_of_a_rate if objective.claim.bound.is_rate else _of_an_inequality)(
        objective, rays, with_map
    )
    if decision.verdict != Verdict.HOLDS:
        return decision
    if name := _blocked_variable(objective, decision.rays):
        return decision.in_doubt("search.blocked", name=name)
    is_unknown_somewhere = {Exclusion.FAILED, Exclusion.UNDEFINED} & set(objective.excluded.values())
    return replace(decision, verdict=Verdict.INCONCLUSIVE) if is_unknown_somewhere else decision


def _of_a_rate(objective: Objective, rays: list[Ray], with_map: bool) -> Strategy[Decision]:
    growth = yield from find_growth(objective, rays)
    if growth.witness is None:
        rays = yield from _follow_up(objective, inner_rays(objective, rays), rays, growth)
    if growth.witness is None:
        rays = yield from _follow_up(objective, finer_rays(objective, rays), rays, growth, only_clear=True)
    if growth.witness is None:
        before = objective.score(objective.ranked()[0])
        yield from climb(objective)
        yield from fill_plane(objective, None)
        worst = objective.ranked()[0]
        # The quantity may have a ridge that no ray follows, or be worst between the ends of a closed range.
        is_new = not any(_closed(objective, ray.points[0]) == _closed(objective, worst) for ray in rays)
        if is_new or objective.score(worst) > before + CLEAR_RISE:
            rays = yield from _follow_up(objective, _rays_through(objective, worst), rays, growth)
    if growth.witness:
        if with_map:
            yield from fill_plane(objective, growth.witness.ray)
        return Decision(Verdict.VIOLATED, rays, growth)
    decision = Decision(Verdict.HOLDS if growth.is_bounded else Verdict.INCONCLUSIVE, rays, growth)
    if objective.region.rows and growth.is_bounded:
        return (yield from _with_every_row(objective, decision))
    if not growth.tested:
        is_bounded = Exclusion.OUTSIDE in objective.excluded.values()
        return decision.in_doubt("search.bounded" if is_bounded else "search.too_little")
    return decision.in_doubt("search.untested") if growth.untested else decision


def _follow_up(
    objective: Objective, more: list[Ray], rays: list[Ray], growth: RayTests, *, only_clear: bool = False
) -> Strategy[list[Ray]]:
    """Follow and test more rays. Add their tests to `growth`, and return all the rays."""
    more = yield from follow(objective, more)
    tests = yield from find_growth(objective, more, only_clear=only_clear, beside=rays)
    growth.tested += tests.tested
    growth.witness, growth.untested = tests.witness, growth.untested or tests.untested
    return rays + more


def _closed(objective: Objective, point: Coordinates) -> list[float]:
    return [value for axis, value in zip(objective.region.axes, point, strict=True) if not axis.sign]


def _rays_through(objective: Objective, point: Coordinates) -> list[Ray]:
    region, depths = objective.region, np.array(objective.region.depths(point))
    start = tuple(axis.start if axis.sign else value for axis, value in zip(region.axes, point, strict=True))
    if depths.max() <= 0:
        return []
    speeds = np.round(depths / depths.max() / SLOWEST) * SLOWEST
    return [Ray.from_point(region, start, tuple(speeds.round(9).tolist()))]


def _with_every_row(objective: Objective, decision: Decision) -> Strategy[Decision]:
    """Let a table hold only if its worst ratio does not grow outwards, since its rows may lie on no ray."""
    region = objective.region
    depths = {point: np.array(region.depths(point))[region.open] for point in objective.ranked()}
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
    points = list(worst.values())
    claim = objective.alone_on(region.scatter(points, list(worst), "scale of the table"))
    tested = yield from objective.test(replace(claim, of_ratio=True), points)
    decision = replace(decision, tested=tested, points=points)
    return decision if tested.result.verdict == Verdict.HOLDS else decision.in_doubt("search.no_path")


def _of_an_inequality(objective: Objective, rays: list[Ray], with_map: bool) -> Strategy[Decision]:
    """Test it at every point that may be over the bound, and at the worst few in any case."""
    rays = rays + (yield from follow(objective, inner_rays(objective, rays)))
    yield from climb(objective)
    growth = yield from find_growth(objective, rays, only_clear=objective.score(objective.ranked()[0]) <= 0)
    if with_map:
        yield from fill_plane(objective, growth.witness.ray if growth.witness else None)
    suspects = yield from _suspects(objective)
    ranked = objective.ranked()
    chosen = {*suspects[:MOST_SUSPECTS], *ranked[:FEWEST_SUSPECTS]}
    points = [point for point in ranked if point in chosen]
    scatter = objective.region.scatter(points, range(1, len(points) + 1), "setting, worst first")
    tested = yield from objective.test(objective.alone_on(scatter), points)
    decision = Decision(tested.result.verdict, rays, growth, tested, points)
    if decision.verdict != Verdict.HOLDS:
        return decision
    if len(suspects) > MOST_SUSPECTS and not objective.claim.exact:
        return decision.in_doubt("search.many_suspects", count=len(suspects))
    if growth.witness:
        slope, half = growth.witness.slope
        return decision.in_doubt(
            "search.grows", direction=growth.witness.ray.direction, slope=slope, half=half
        )
    return (
        decision.in_doubt("search.about_to_pass")
        if any(_is_about_to_pass(objective, ray) for ray in rays)
        else decision
    )


def _suspects(objective: Objective) -> Strategy[list[Coordinates]]:
    """Return the points within their noise of the bound, the worst first. If they are many, narrow that noise."""
    trials = objective.first_trials
    while True:
        suspects = [point for point in objective.ranked() if objective.known[point].high > 0]
        is_broken = any(
            objective.known[point].value > 5 * objective.known[point].error for point in suspects[:1]
        )
        trials *= 4
        if len(suspects) <= MOST_SUSPECTS or is_broken or not objective.sampling.may_add_trials:
            return suspects
        if not objective.can_afford(suspects, trials):
            return suspects
        yield from objective.measure(suspects, trials)


def _is_about_to_pass(objective: Objective, ray: Ray) -> bool:
    rise = rise_of(objective, ray)
    if ray.is_cut or not rise.doublings or not objective.sampling.can_draw:
        return False
    gain = (rise.value - 2 * rise.error) / rise.doublings
    return gain > TOLERANCE * math.log(2) and objective.score(ray.points[-1]) + NEAR * gain > 0


def _blocked_variable(objective: Objective, rays: list[Ray]) -> str | None:
    """Return a variable that runs into settings that blow up, on every ray where it moves."""
    if Exclusion.DIVERGED not in objective.excluded.values():
        return None
    for i in objective.region.open:
        moving = [ray for ray in rays if ray.speeds[i]]
        if moving and all(ray.is_cut for ray in moving):
            return objective.region.axes[i].name
    return None
