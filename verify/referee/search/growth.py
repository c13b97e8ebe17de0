"""Whether the ratio grows along any ray: the few that rise most are judged as sweeps, on fresh draws."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.series import Ratio
from verify.referee.budget import Proposal, Terms
from verify.referee.judge import judge
from verify.referee.loop import Strategy
from verify.referee.search.directions import complexity
from verify.referee.search.objective import Exclusion, Objective
from verify.referee.search.rays import Ray
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.running.cells import ModelError
from verify.verdicts.floor import rows_before_noise
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.intervals import per_row, standard_errors
from verify.verdicts.measured_rate import Rate

STEADY_RISE = math.log(4)  # of the ratio along a ray that breaks the bound
CLEAR_RISE = math.log(2)  # of its end, over the worst ratio in the inner third of the region
LONG = 20  # doublings, over which no transient passes for a log factor
SURE_TESTS = 2  # rays that are tested whether they seem to rise or not, and whatever they cost
MOST_POINTS, FEWEST_POINTS = 13, 7  # of a tested ray, as the budget allows
TAIL = 6  # last points of a ray, which are judged alone if its start bends the whole


class Rise(NamedTuple):
    """By how much the log of the ratio rises over the last stretch of a ray, of so many doublings."""

    value: float
    error: float
    doublings: float


class TestedRay(NamedTuple):
    ray: Ray
    conclusion: Conclusion

    @property
    def verdict(self) -> Verdict:
        return self.conclusion.result.verdict

    @property
    def slope(self) -> tuple[float, float]:
        """That of the ratio towards the limit, positive if it gets worse, with half its 95% interval."""
        rate, check = self.conclusion.result, self.conclusion.check
        if not isinstance(rate, Rate) or rate.exponent is None or rate.interval is None:
            return 0.0, math.inf
        turn = check.claim.bound.sides[0] * (-1 if check.design.to_zero else 1)
        return turn * (rate.exponent - rate.bound_exponent), rate.interval[1] - rate.exponent

    @property
    def levels_off(self) -> bool:
        """Whether the model's reference curve says that any rise is a transient."""
        return isinstance(self.conclusion.result, Rate) and self.conclusion.result.levels_off

    @property
    def is_open(self) -> bool:
        """Whether it keeps the bound from holding."""
        is_settled = self.verdict in (Verdict.HOLDS, Verdict.OUT_OF_SCOPE) or self.levels_off
        return not is_settled and not self.ray.is_cut


@dataclass
class Growth:
    """The rays that were tested, and the one that breaks the bound. With `untested` ones it cannot hold."""

    tested: list[TestedRay] = field(default_factory=list)
    witness: TestedRay | None = None
    untested: bool = False

    @property
    def is_bounded(self) -> bool:
        return not (self.witness or self.untested or any(each.is_open for each in self.tested))


def rise_of(objective: Objective, ray: Ray, since: int = 1) -> Rise:
    """Return the rise to the ray's end, from its middle landmark or, with `since` = 0, from its first."""
    first, last = ray.landmarks[since], ray.landmarks[-1]
    before, after = objective.known.get(first), objective.known.get(last)
    if not (before and after and before.has_ratio and after.has_ratio):
        gain = objective.score(last) > objective.score(first) and after and after.value > 0
        return Rise(math.inf if gain else 0.0, 0.0, ray.doublings(first, last))
    return Rise(after.value - before.value, math.hypot(before.error, after.error), ray.doublings(first, last))


def find_growth(objective: Objective, rays: list[Ray], *, only_clear: bool = False) -> Strategy[Growth]:
    """Test the rays that clearly rise, the simplest first. Then, unless `only_clear`, test all that may."""
    rays = [ray for ray in rays if ray.lead is not None]
    inner = max(
        (objective.score(point) for ray in rays for point in (ray.points[0], ray.landmarks[0])), default=0
    )
    clear = sorted(
        (ray for ray in rays if _rises_clearly(objective, ray, inner)),
        key=lambda ray: (complexity(ray.speeds)[:2], -round(objective.score(ray.points[-1]), 1)),
    )
    growth = Growth()
    for count, ray in enumerate(clear if only_clear else [*clear, *_suspects(objective, rays, clear)]):
        if count >= SURE_TESTS and not objective.can_afford(
            ray.thinned(FEWEST_POINTS).points, objective.first_trials * 3, 1
        ):
            growth.untested = _may_rise(objective, ray)
            break
        if not (tested := (yield from _test(objective, ray))):
            continue
        if tested.verdict == Verdict.VIOLATED and _breaks(objective, ray, tested, inner):
            tested = yield from _within_assumptions(objective, tested)
            if tested.verdict == Verdict.VIOLATED:
                growth.witness = tested
                break
        growth.tested.append(tested)
    return growth


def _rises_clearly(objective: Objective, ray: Ray, inner: float) -> bool:
    return _is_far_above(objective, ray, inner) and _may_rise(objective, ray)


def _is_far_above(objective: Objective, ray: Ray, inner: float) -> bool:
    """Return whether the ray ends well above its own lowest ratio, and above all in the inner third of the region.

    Neither compares the ratio with 1, so units play no part.
    """
    *before, end = map(objective.score, (ray.points[0], *ray.landmarks))
    return end >= min(before) + STEADY_RISE and end >= inner + CLEAR_RISE


def _may_rise(objective: Objective, ray: Ray) -> bool:
    rise = rise_of(objective, ray)
    return rise.value > 2 * rise.error + TOLERANCE / 5 * rise.doublings * math.log(2)


def _suspects(objective: Objective, rays: list[Ray], taken: list[Ray]) -> list[Ray]:
    """Return the other rays whose end seems to rise, the steepest first, and then those that rose most in all."""
    rest = [ray for ray in rays if ray not in taken and not ray.is_cut]
    rises = {ray: rise_of(objective, ray) for ray in rest}
    rising = sorted(
        (ray for ray in rest if _may_rise(objective, ray)),
        key=lambda ray: -rises[ray].value / rises[ray].doublings,
    )
    overall = sorted(rest, key=lambda ray: -round(rise_of(objective, ray, 0).value, 9))
    return list(dict.fromkeys([*rising, *overall[:SURE_TESTS]]))


def _breaks(objective: Objective, ray: Ray, tested: TestedRay, inner: float) -> bool:
    """Return whether a violated ray is more than a transient. A log cannot rise as far as a power must."""
    end = tested.ray.points[-1]
    if end != ray.points[-1]:  # it was cut short at round-off
        return end in objective.known and _is_far_above(
            objective, ray.part(0, ray.points.index(end) + 1), inner
        )
    if "log.found" in tested.conclusion.result.codes:
        return ray.doublings(ray.points[0], end) >= LONG or objective.score(end) > inner
    return _is_far_above(objective, ray, inner)


def _test(objective: Objective, ray: Ray) -> Strategy[TestedRay | None]:
    """Judge a ray as a sweep, short of any round-off. Return None if too little of it is left."""
    ray = replace(ray, points=tuple(filter(objective.is_inside, ray.points)))
    is_cheap = objective.can_afford(ray.thinned(MOST_POINTS).points, objective.first_trials * 3)
    whole = yield from _judged(objective, ray.thinned(MOST_POINTS if is_cheap else FEWEST_POINTS))
    if not whole:
        return None
    if (count := _usable_points(objective, whole)) < len(whole.ray.points):
        kept = ray.points.index(whole.ray.points[count - 1]) + 1 if count else 0
        objective.exclude(
            [point for point in ray.points[kept:] if point in objective.known], Exclusion.ROUND_OFF
        )
        yield from objective.measure(ray.part(0, kept).landmarks if kept else ())
        return (yield from _judged(objective, whole.ray.part(0, count)))
    if whole.verdict == Verdict.INCONCLUSIVE and not whole.levels_off and len(whole.ray.points) > TAIL:
        tail = yield from _judged(objective, whole.ray.part(-TAIL))
        return tail if tail and tail.verdict != Verdict.INCONCLUSIVE else whole
    return whole


def _judged(objective: Objective, ray: Ray) -> Strategy[TestedRay | None]:
    if ray.lead is None:
        return None
    bound = objective.claim.bound
    as_rate = replace(bound, key="rate" if objective.side > 0 else "lower_rate")
    try:
        return TestedRay(ray, (yield from objective.test(ray.sweep, ray.points, statement=as_rate)))
    except InputError as error:
        if hasattr(error, "__notes__") or isinstance(error, ModelError):  # a user's own code is at fault
            raise
        return None


def _usable_points(objective: Objective, tested: TestedRay) -> int:
    """Return how many of its points come before round-off."""
    check, result = tested.conclusion.check, tested.conclusion.result
    if not isinstance(result, Rate):
        return len(tested.ray.points)
    rows = Ratio(check.design, check.measured, check.bound).rows(objective.samples)[
        :: -1 if check.design.to_zero else 1
    ]
    depths = np.array([max(objective.region.depths(point)) for point in tested.ray.points])
    steady = rows_before_noise(depths, per_row(np.mean, rows), standard_errors(rows))
    return min(steady, len(rows) - len(result.left_out))


def _within_assumptions(objective: Objective, tested: TestedRay) -> Strategy[TestedRay]:
    """Assess the model's assumptions along a violated ray, which is no counterexample if it breaks one."""
    if not objective.claim.assumptions:
        return tested
    first = tested.conclusion
    check = check_of(
        replace(first.check.claim, assumptions=objective.claim.assumptions), first.check.design.size
    )
    yield [Proposal(check.requests, Terms.REQUIRED)]
    return tested._replace(conclusion=replace(first, check=check, result=judge(check, objective.samples)))
