"""Whether the ratio grows along any ray: the few that rise most are judged as sweeps, on fresh draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.referee.budget import Proposal, Terms
from verify.referee.judge import judge
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.bounded.scores import Exclusion
from verify.referee.search.outwards.directions import complexity
from verify.referee.search.outwards.exploring import MOST_POINTS
from verify.referee.search.outwards.judging import as_rate_on, judge_at
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import (
    CLEAR_RISE,
    LONG,
    is_far_above,
    is_new_term_leading,
    may_rise,
    predicted_slopes,
    rise_by_new_term,
    rise_of,
)
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.running.cells import ModelError
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.reference import FLAT

SURE_TESTS = 2  # rays that are tested whether they seem to rise or not, and whatever they cost
FEWEST_POINTS = 7  # of a tested ray, where more are not cheap
TAIL = 6  # last points of a ray, which are judged alone if its start bends the whole


class Transient(Enum):
    """A rise that may come only from another of the bound's terms taking over, with a larger hidden constant."""

    BENEATH = auto()  # it leads to no higher ratio than the bound has elsewhere
    NEARLY_OVER = auto()  # it could hide a log factor, but no power
    UNDER_WAY = auto()


class TestedRay(NamedTuple):
    ray: Ray
    conclusion: Conclusion
    transient: Transient | None = None

    @property
    def verdict(self) -> Verdict:
        return self.conclusion.result.verdict

    @property
    def slope(self) -> tuple[float, float]:
        """That of the ratio towards the limit, positive if it gets worse, and by how much it may be lower."""
        rate, check = self.conclusion.result, self.conclusion.check
        if not isinstance(rate, Rate) or rate.exponent is None or rate.interval is None:
            return 0.0, math.inf
        turn = check.claim.bound.sides[0] * (-1 if check.design.to_zero else 1)
        half = max(0.0, *(turn * (rate.exponent - end) for end in rate.interval))
        return turn * (rate.exponent - rate.bound_exponent), half

    @property
    def facts(self) -> dict[str, Any]:
        """What a reason says of it."""
        slope, half = self.slope
        side = self.conclusion.check.claim.bound.sides[0]
        return {"direction": self.ray.direction, "slope": slope, "half": half, "side": side}

    @property
    def levels_off(self) -> bool:
        """Whether any rise is a transient, by the bound's formula or the model's reference curve."""
        result = self.conclusion.result
        is_predicted = (
            isinstance(result, Rate) and result.predicted_slope is not None and result.predicted_slope <= FLAT
        )
        return is_predicted or self.transient in (Transient.BENEATH, Transient.NEARLY_OVER)

    @property
    def is_open(self) -> bool:
        """Whether it keeps the bound from holding."""
        is_settled = self.verdict in (Verdict.HOLDS, Verdict.OUT_OF_SCOPE)
        return not (is_settled or self.levels_off or self.is_unresolved)

    @property
    def is_unresolved(self) -> bool:
        """Whether its slope is too near the tolerance to call, but surely that of no power that the rule resolves."""
        slope, half = self.slope
        return "rate.noisy" in self.conclusion.result.codes and slope + 2 * half < 1.5 * TOLERANCE

    @property
    def up_to_logs(self) -> bool:
        """Whether it leaves a log factor open."""
        is_open = "log.open" in self.conclusion.result.codes or self.is_unresolved
        may_hide_one = self.transient == Transient.NEARLY_OVER or (self.transient and self.shows_a_log)
        return bool(may_hide_one) or (is_open and not self.levels_off)

    @property
    def shows_a_log(self) -> bool:
        """Whether its gains do not die away, as those of a log or a small power do not."""
        return not {"log.found", "rate.steady"}.isdisjoint(self.conclusion.result.codes)

    @property
    def is_undecided(self) -> bool:
        return self.up_to_logs or (self.verdict == Verdict.INCONCLUSIVE and not self.levels_off)


@dataclass
class RayTests:
    """The rays that were tested, and the one that breaks the bound. With `untested` ones it cannot hold."""

    tested: list[TestedRay] = field(default_factory=list)
    witness: TestedRay | None = None
    untested: bool = False

    @property
    def is_bounded(self) -> bool:
        return not (self.witness or self.untested or any(each.is_open for each in self.tested))


def find_growth(
    profile: Profile, rays: list[Ray], *, only_clear: bool = False, beside: Sequence[Ray] = ()
) -> Strategy[RayTests]:
    """Test the rays that clearly rise, the simplest first. Then, unless `only_clear`, test all that may.

    beside: rays that have had their tests, and only say how high the ratio is elsewhere.
    """
    every = [*rays, *beside]
    inner_points = (point for ray in every for point in (ray.points[0], ray.landmarks[0]))
    inner = max(map(profile.score, inner_points), default=0)
    rays = [ray for ray in rays if ray.lead is not None and not ray.is_cut]
    clear = sorted(
        (ray for ray in rays if is_far_above(profile, ray, inner) and may_rise(profile, ray)),
        key=lambda ray: (complexity(ray.speeds)[:2], -round(profile.score(ray.points[-1]), 1)),
    )
    growth = RayTests()
    yield from _test_in_turn(profile, clear, growth, inner, every)
    if not (growth.witness or growth.untested or only_clear):
        rest = [ray for ray in rays if ray not in clear]
        yield from profile.sharpen(profile.contenders(point for ray in rest for point in ray.landmarks[1:]))
        needed, others = yield from _suspects(profile, rest)
        spare = 0 if beside else max(0, SURE_TESTS - len(needed) - len(growth.tested))
        yield from _test_in_turn(profile, needed + others[:spare], growth, inner, every)
    return growth


def _test_in_turn(
    profile: Profile, rays: list[Ray], growth: RayTests, inner: float, every: list[Ray]
) -> Strategy[None]:
    """Add the rays' tests to `growth`, until one breaks the bound or the budget is spent."""
    level = max([inner, *(profile.score(ray.points[-1]) for ray in every if not may_rise(profile, ray))])
    for ray in rays:
        is_affordable = profile.can_afford(ray.thinned(FEWEST_POINTS).points, 3 * profile.first_trials, 1)
        if len(growth.tested) >= SURE_TESTS and not is_affordable:
            growth.untested = True
            return
        if not (tested := (yield from _test(profile, ray))):
            continue
        if tested.is_open or tested.up_to_logs:
            tested = tested._replace(transient=(yield from _transient(profile, tested, ray, level)))
        if (
            tested.verdict == Verdict.VIOLATED
            and not tested.transient
            and _breaks(profile, ray, tested, inner)
        ):
            tested = yield from _within_assumptions(profile, tested)
            if tested.verdict == Verdict.VIOLATED:
                growth.witness = tested
                return
        growth.tested.append(tested)


def _transient(profile: Profile, tested: TestedRay, ray: Ray, level: float) -> Strategy[Transient | None]:
    """Return how far a change of the bound's leading term accounts for the ray's rise; None if it does not."""
    middle, end = ray.landmarks[1:]
    if not rise_by_new_term(profile, middle, end):
        return None
    late = ray.points[-1 - max(1, len(ray.points) // 6)]
    yield from profile.measure([late])
    yield from profile.sharpen(profile.contenders([middle, late, end]))
    if not is_new_term_leading(profile, middle, end):
        return None
    if profile.score(end) < level + CLEAR_RISE:
        return Transient.BENEATH
    is_nearly_over = rise_by_new_term(profile, late, end) < CLEAR_RISE and is_new_term_leading(
        profile, late, end
    )
    return Transient.NEARLY_OVER if is_nearly_over else Transient.UNDER_WAY


def _suspects(profile: Profile, rays: list[Ray]) -> Strategy[tuple[list[Ray], list[Ray]]]:
    """Return the rays that must be tested, the easiest to read first, and those that would be worth it.

    The latter rose most in all, or rise only where the model's reference curve says that they level off.
    """

    def difficulty(ray: Ray) -> tuple[bool, int, int, float]:
        moving, unequal, _ = complexity(ray.speeds)
        return is_new_term_leading(profile, *ray.landmarks[1:]), unequal, moving, -rise_of(profile, ray).value

    rising = sorted((ray for ray in rays if may_rise(profile, ray)), key=difficulty)
    slopes = yield from predicted_slopes(
        profile, [(ray, profile.witness(ray.landmarks[1]), profile.witness(ray.points[-1])) for ray in rising]
    )
    needed = [ray for ray, slope in zip(rising, slopes, strict=True) if not slope <= FLAT]
    overall = sorted(rays, key=lambda ray: -round(rise_of(profile, ray, 0).value, 9))
    return needed, [ray for ray in dict.fromkeys([*rising, *overall]) if ray not in needed]


def _breaks(profile: Profile, ray: Ray, tested: TestedRay, inner: float) -> bool:
    """Return whether a violated ray is more than a transient. A log cannot rise as far as a power must."""
    end = tested.ray.points[-1]
    if end != ray.points[-1]:  # it was cut short at round-off
        return end in profile.known and is_far_above(profile, ray.part(0, ray.points.index(end) + 1), inner)
    if tested.shows_a_log:
        return ray.doublings(ray.points[0], end) >= LONG or profile.score(end) > inner
    return is_far_above(profile, ray, inner)


def _test(profile: Profile, ray: Ray) -> Strategy[TestedRay | None]:
    """Judge a ray as a sweep, short of any round-off. Return None if too little of it is left."""
    if not (ray := replace(ray, points=tuple(filter(profile.is_inside, ray.points)))).points:
        return None
    is_cheap = profile.can_afford(ray.thinned(MOST_POINTS).points, profile.first_trials * 3)
    followed = yield from traced(profile, ray, MOST_POINTS if is_cheap else FEWEST_POINTS)
    whole = yield from _judge_as_sweep(profile, followed)
    if not whole:
        return None
    if (count := (yield from _usable_points(profile, whole))) < len(whole.ray.points):
        kept = ray.points.index(whole.ray.points[count - 1]) + 1 if count else 0
        profile.exclude(ray.points[kept:], Exclusion.ROUND_OFF)
        yield from profile.measure(ray.part(0, kept).landmarks if kept else ())
        return (yield from _judge_as_sweep(profile, whole.ray.part(0, count)))
    if whole.is_undecided and len(whole.ray.points) > TAIL:
        tail = yield from _judge_as_sweep(profile, whole.ray.part(-TAIL))
        if tail and tail.verdict != Verdict.INCONCLUSIVE and not (tail.up_to_logs and whole.up_to_logs):
            return tail
    return whole


def _judge_as_sweep(profile: Profile, ray: Ray) -> Strategy[TestedRay | None]:
    if ray.lead is None:
        return None
    try:
        witnesses = list(map(profile.witness, ray.points))
        return TestedRay(ray, (yield from judge_at(profile, as_rate_on(profile, ray.sweep), witnesses)))
    except ModelError:
        raise
    except InputError:
        return None


def _usable_points(profile: Profile, tested: TestedRay) -> Strategy[int]:
    """Return how many of its points come before round-off. One that holds is not suspected of any."""
    result, points = tested.conclusion.result, tested.ray.points
    count = len(points) - len(getattr(result, "left_out", ()))
    while count and (tested.verdict != Verdict.HOLDS or tested.up_to_logs):
        last = points[count - 1]
        yield from profile.measure([last])
        if last in profile.known and (yield from profile.round_off.is_clear(profile.witness(last))):
            break
        count -= 1
    return count


def traced(profile: Profile, ray: Ray, count: int) -> Strategy[Ray]:
    """Return so many of its points, each with a witness. Listed values that are the worst at its landmarks stay."""
    thinned, end = ray.thinned(count), profile.witness(ray.points[-1])

    def with_listed(candidates: list[Candidate]) -> list[Candidate]:
        return [each for each in candidates if each.stage.listed == end.stage.listed]

    if not end.members and all(with_listed(profile.contenders([each])) for each in ray.landmarks):
        staying = with_listed([each for point in thinned.points for each in profile.stages.examples(point)])
        if len(staying) == len(thinned.points):
            return replace(thinned, positions=tuple(each.position for each in staying))
    yield from profile.measure(thinned.points, share=2 * SHARE)
    yield from profile.deepen(thinned.points, 0.5)
    points = tuple(each for each in thinned.points if each in profile.known)
    return replace(ray, points=points, positions=tuple(profile.witness(each).position for each in points))


def _within_assumptions(profile: Profile, tested: TestedRay) -> Strategy[TestedRay]:
    """Assess the model's assumptions along a violated ray, which is no counterexample if it breaks one."""
    if not profile.claim.assumptions:
        return tested
    first = tested.conclusion
    check = check_of(
        replace(first.check.claim, assumptions=profile.claim.assumptions), first.check.design.size
    )
    yield [Proposal(check.requests, Terms.REQUIRED)]
    return tested._replace(conclusion=replace(first, check=check, result=judge(check, profile.samples)))
