"""Look between the rays for a worse point: at every small whole number, and along each open variable."""

import math
from collections.abc import Sequence
from itertools import accumulate, product

from verify.claims.domains import Axis, Coordinates
from verify.claims.ranges import SMALL
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate
from verify.referee.search.bounded.lines import Line
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.outwards.exploring import is_covered, is_within_reach
from verify.referee.search.outwards.rays import MOST_DOUBLINGS

FIRST_VALUES, FIRST_POINTS = 32, 256  # of one open variable, and of all together
FORMULAS_POINTS = 1024  # the same, for a formula in those variables alone
MOST_ROUNDS = 4
GAIN = 1e-4  # in the log of the ratio; a climb makes no further round for less


def try_first_values(profile: Profile) -> Strategy[list[Coordinates]]:
    """Measure the points next to the start, if they can be afforded. Return the small whole ones that cannot."""
    axes = profile.region.axes
    if not (profile.sampling.can_draw and any(axis.is_whole for axis in axes)):
        return []
    is_cheap = profile.claim.formal and not profile.stages.searched
    count = int((FORMULAS_POINTS if is_cheap else FIRST_POINTS) ** (1 / len(axes)) + 1e-9)
    count = count if is_cheap else min(FIRST_VALUES, count)

    def is_small(point: Coordinates) -> bool:
        return all(
            x <= SMALL if axis.is_whole else x == axis.start for axis, x in zip(axes, point, strict=True)
        )

    values = [
        [axis.start + k if axis.is_whole else axis.moved(axis.start, k) for k in range(count)]
        for axis in axes
    ]
    points = profile.outwards(filter(profile.is_inside, product(*values)))
    small = list(filter(is_small, points))
    sure = (
        small if profile.claim.formal else _affordable(profile, small, 2 * SHARE)
    )  # a formula can be sampled briefly
    yield from profile.measure(sure, share=SHARE if profile.claim.formal else SHARE / 2)
    yield from profile.measure(_affordable(profile, points, SHARE / 2), share=SHARE / 2)
    return [each for each in small if each not in profile.known and each not in profile.excluded]


def climb(profile: Profile, point: Coordinates) -> Strategy[None]:
    """Search along each open variable in turn from a point, and on from the worst for as long as that gains."""
    for _ in range(MOST_ROUNDS if profile.sampling.can_draw else 0):
        before = profile.score(point)
        for i, axis in enumerate(profile.region.axes):
            if not profile.maximiser.has_stopped and (peaks := (yield from _along(profile, point, i, axis))):
                point = peaks[0].stage.point
        if (
            point not in profile.known
            or len(point) < 2
            or profile.score(point) <= before + GAIN + profile.known[point].error
        ):
            return


def _along(profile: Profile, point: Coordinates, i: int, axis: Axis) -> Strategy[list[Candidate]]:
    is_rate, budget = profile.claim.bound.is_rate, profile.budget
    share = SHARE / 3 / len(point) if is_rate else SHARE  # a rate needs its constant only roughly
    stop = budget.spent + 1.5 * share * budget.left

    def at(value: float) -> Coordinates:
        return *point[:i], value, *point[i + 1 :]

    def evaluate(values: Sequence[float]) -> Strategy[list[Candidate]]:
        if budget.spent + profile.seconds(map(at, values)) <= stop:
            yield from profile.measure(map(at, values), share=share * len(values) / calls)
        return [profile.witnesses.get(at(each)) or Candidate(stage, {}) for each in values]

    depths = sorted(range(MOST_DOUBLINGS + 1), key=lambda k: -math.gcd(k, 8))
    # Doubling gives only even numbers, at which a quantity may well be smaller.
    odd = (axis.moved(axis.start, k) - 1 for k in depths if axis.is_whole and k % 4 == 2)
    values = dict.fromkeys([point[i], *(axis.moved(axis.start, k) for k in depths), *odd])
    ladder = [
        x
        for x in values
        if is_covered(profile, at(x)) and profile.is_inside(at(x)) and is_within_reach(profile, at(x))
    ]
    ladder = ladder[: len(_affordable(profile, list(map(at, ladder)), share / 2))]
    if len(ladder) < 3:
        return []
    calls = len(ladder) * (
        2 if is_rate or profile.stages.searched else 6
    )  # a maximum within a maximum is dear
    stage = profile.witness(at(ladder[0])).stage
    line = Line(ladder, evaluate, profile.vet, lambda x: (axis.sign, axis.depth(x)), axis.is_whole)
    return (yield from line.search(calls))


def _affordable(profile: Profile, points: list[Coordinates], share: float) -> list[Coordinates]:
    """Return as many of the first points as a share of what is left pays for."""
    totals = accumulate(profile.seconds([each]) for each in points)
    return [each for each, total in zip(points, totals, strict=True) if total <= share * profile.budget.left]
