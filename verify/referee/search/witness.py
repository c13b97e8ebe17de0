"""Paths along which the ratio keeps rising: the one that breaks the bound, and any beneath its constant."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product, takewhile
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import Check
from verify.claims.domains import Index
from verify.claims.series import Exact, Ratio
from verify.referee.judge import UNMEASURED
from verify.referee.loop import Strategy
from verify.referee.search.envelope import Envelope, is_within, moved
from verify.referee.search.objective import Objective, OverBudgetError
from verify.referee.search.rays import Ray, line
from verify.referee.sequential import Conclusion
from verify.results.verdict import Verdict
from verify.running.cells import ModelError
from verify.running.samples import Samples
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.measured_rate import Rate
from verify.verdicts.rate import judge_rate
from verify.verdicts.scale import spans_enough
from verify.verdicts.sequential import LEAST_TRIALS

KEPT_SHARE = 0.7  # of the worst ratio, while its point is moved back towards the start
RISE = math.log(1.3)  # over the innermost worst ratio, for a path to be followed
CLEAR_RISE = math.log(2)  # and to break the bound
STEPS_BEHIND = 3  # before the anchor
STEPS_PAST_EDGE = 6
STEPS_INSIDE = 8  # past the edge, that must stay in the region
SHARE_OF_BUDGET = 0.2  # of what is left, that a step past the edge may cost
TRIED = 3  # paths of one kind
TAIL = 6  # the last points of a path, which are judged alone if its start bends the whole
SHARP_TRIALS = 192
STILL_RISING = 0.15  # in the log of the ratio, over a path's last three steps or so


class Witness(NamedTuple):
    """A ray that was tested. The slope is the ratio's, turned so that it is positive, with half its 95% interval.

    `heading` is where it seems to be going, if it still rises.
    """

    ray: Ray
    tested: Conclusion
    slope: float
    half: float
    heading: float

    @property
    def verdict(self) -> Verdict:
        return self.tested.result.verdict

    @property
    def is_from_the_start(self) -> bool:
        """Whether it starts where the region does. Any other may rise only because some variable is far out."""
        return not any(self.ray.points[0][i] for i in self.ray.region.open)

    @property
    def is_rising(self) -> bool:
        return self.slope - self.half > TOLERANCE


def find_witness(objective: Objective, envelope: Envelope) -> Strategy[tuple[Witness | None, list[Witness]]]:
    """Return the simplest path that breaks the bound, and those that were tried in vain.

    A true bound has rising paths too. So a path must end well above the innermost worst ratio, and above 1.
    The second guards against a transient, as a reference curve does where there is one.
    """
    inner = objective.score(envelope.worst[0])
    in_vain: list[Witness] = []
    if objective.score(envelope.worst[-1]) < inner + RISE:
        return None, []
    least_end = max(inner + CLEAR_RISE, 0) if objective.claim.bound.is_rate else 0
    for worst, behind in ((envelope.worst[0], STEPS_BEHIND), (envelope.worst[-1], max(envelope.reach))):
        anchor = yield from _shrunk(objective, worst)
        for rays in _candidates(objective, envelope, anchor, behind):
            ends = yield from objective.scores([points[-1] for points in rays])
            rising = sorted(
                (-end, points) for end, points in zip(ends, rays, strict=True) if end > inner + RISE
            )
            for _, points in rising[:TRIED]:
                if not (tried := (yield from _follow(objective, points))):
                    continue
                if tried.verdict == Verdict.INCONCLUSIVE and len(tried.ray.points) > TAIL:
                    tail = yield from _follow(objective, list(tried.ray.points[-TAIL:]), steps_beyond=0)
                    tried = tail if tail and tail.verdict == Verdict.VIOLATED else tried
                is_predicted = tried.tested.result.details.get("predicted_exponent") is not None
                least = inner + CLEAR_RISE if is_predicted else least_end
                if tried.verdict == Verdict.VIOLATED and objective.score(tried.ray.points[-1]) > least:
                    return tried, in_vain
                in_vain.append(tried)
    return None, in_vain


def rising_beneath(objective: Objective, envelope: Envelope) -> Strategy[list[Witness]]:
    """Return paths from the start, or to the far corner, whose ratio still rises at the edge of a region that holds.

    Closed ranges are tried at both ends, and where the worst point has them.
    """
    reach, axes, found = envelope.reach, objective.region.open, []
    if not axes:
        return []
    bases = ((0,) * len(reach), reach, envelope.worst[-1])
    origins = dict.fromkeys(moved(base, {i: -base[i] for i in axes}) for base in bases)
    groups = [group for group in _directions(objective) if max(group[0]) == 1 and sum(group[0]) <= 2]
    pairs = [(origin, each) for origin in origins for group in groups for each in group]
    pairs += [(moved(origin, {i: reach[i] for i in axes}), each) for origin, each in pairs if sum(each) == 1]
    pairs = list(dict.fromkeys(pairs))
    rays = [points for anchor, each in pairs if (points := _ray(objective, anchor, each, reach, max(reach)))]
    probed = [points[i] for points in rays for i in (max(-5, -len(points)), -3, -1)]
    scores = np.reshape((yield from objective.scores(probed)), (-1, 3))
    with np.errstate(invalid="ignore"):
        rises = np.nan_to_num(scores[:, 2] - scores[:, :2].mean(axis=1), posinf=0)
    order = np.argsort(-rises, kind="stable").tolist()
    from_the_start = [i for i in order if rays[i][0] in origins]
    for i in dict.fromkeys([*order[:TRIED], *from_the_start[:TRIED]]):
        with suppress(OverBudgetError):
            tried = (
                (yield from _follow(objective, rays[i], steps_beyond=0)) if rises[i] > STILL_RISING else None
            )
            if (
                tried
                and tried.is_rising
                and not (objective.claim.bound.is_rate and tried.verdict == Verdict.HOLDS)
            ):
                found.append(tried)
    return found


def _candidates(
    objective: Objective, envelope: Envelope, anchor: Index, behind: int
) -> Iterator[list[list[Index]]]:
    """Yield the rays through a point by kind, the simplest first."""
    for directions in _directions(objective):
        rays = (_ray(objective, anchor, each, envelope.reach, behind) for each in directions)
        yield [points for points in rays if points]
    points = list(dict.fromkeys(envelope.worst))
    is_last = not objective.can_draw and behind == max(envelope.reach) and len(points) > 1
    if is_last and (np.diff(points, axis=0)[:, objective.region.open] >= 0).all():
        yield [points]  # a table's points may lie on no straight line


def _shrunk(objective: Objective, point: Index) -> Strategy[Index]:
    """Move the point towards the start while 70% of its ratio remains."""
    least = objective.score(point) + math.log(KEPT_SHARE)
    for i in reversed(range(len(point))):
        while (yield from objective.scores([back := moved(point, {i: -1})]))[0] > least:
            point = back
    return point


def _directions(objective: Objective) -> Iterator[list[Index]]:
    """With the fewest variables first, and equal speeds before unequal ones."""
    axes, count = objective.region.open, len(objective.region.axes)
    for moving in range(1, len(axes) + 1):
        unequal = [
            speeds for speeds in product((1, 2), repeat=moving) if len(set(speeds)) > 1 and moving <= 3
        ]
        for kind in filter(None, ([(1,) * moving], unequal)):
            yield [
                moved((0,) * count, dict(zip(chosen, speeds, strict=True)))
                for chosen in combinations(axes, moving)
                for speeds in kind
            ]


def _ray(objective: Objective, anchor: Index, direction: Index, reach: Index, behind: int) -> list[Index]:
    """Up to the edge; empty if the region ends along it, since then it leads to no limit."""
    ahead = list(
        takewhile(lambda point: is_within(point, reach), line(anchor, direction, range(max(reach) + 1)))
    )
    beyond = line(ahead[-1], direction, range(1, STEPS_INSIDE + 1))
    if not all(map(objective.is_inside, ahead)) or any(map(objective.breaks_condition, beyond)):
        return []
    back = takewhile(objective.is_inside, line(anchor, direction, range(-1, -behind - 1, -1)))
    points = [*reversed(list(back)), *ahead]
    return (
        points
        if len(points) > (1 if objective.can_draw and behind == STEPS_BEHIND and len(ahead) > 1 else 3)
        else []
    )


def _follow(
    objective: Objective, points: list[Index], steps_beyond: int = STEPS_PAST_EDGE
) -> Strategy[Witness | None]:
    """Take a ray past the edge while that is cheap, and test it. Return None if a setting on it has no ratio."""
    direction = tuple(np.subtract(points[-1], points[-2]).tolist())
    for point in line(points[-1], direction, range(1, steps_beyond + 1)) if objective.can_draw else ():
        looks = 2 * LEAST_TRIALS / objective.first_trials(points[-1])
        if not objective.is_inside(point):
            break
        if looks * objective.price(point, Samples()) > SHARE_OF_BUDGET * objective.budget.left:
            break
        points = [*points, point]
    ray = Ray(objective.region, points)
    scores = yield from objective.scores(points)
    if min(scores) == -math.inf or len(set(ray.x)) < len(points) or not spans_enough(np.array(ray.x)):
        return None
    try:
        tested = yield from objective.test(replace(objective.claim, domain=ray.sweep), points)
        return _witness(ray, tested, _growth(objective, tested.check))
    except (InputError, *UNMEASURED) as error:
        if hasattr(error, "__notes__") or isinstance(error, ModelError):  # a user's own code is at fault
            raise
        return None


def sharpened(objective: Objective, witness: Witness) -> Strategy[Witness]:
    """Return it with many more trials on the end of its ray, if they are cheap. A repair rests on that slope."""
    ray = Ray(objective.region, witness.ray.points[-TAIL:])
    if not objective.claim.sampling.may_add_trials:
        return witness
    seconds = sum(
        2 * SHARP_TRIALS / objective.first_trials(each) * objective.price(each, Samples())
        for each in ray.points
    )
    if seconds > objective.budget.left / 2:
        return witness
    tested = yield from objective.test(replace(objective.claim, domain=ray.sweep), ray.points, SHARP_TRIALS)
    if tested.result.verdict == Verdict.DIVERGED:
        return witness
    return _witness(witness.ray, witness.tested, _growth(objective, tested.check)) or witness


def _witness(ray: Ray, tested: Conclusion, growth: Rate) -> Witness | None:
    if growth.exponent is None or growth.interval is None:
        return None
    claim = tested.check.claim
    turn = claim.bound.sides[0] * ray.region.axes[ray.lead].sign
    slope = turn * growth.exponent
    half = 0.0 if isinstance(tested.check.measured, Exact) else growth.interval[1] - growth.exponent
    gain = turn * float(np.mean(growth.read_slopes[-2:])) - slope
    return Witness(ray, tested, slope, half, slope + 3 * gain if gain > TOLERANCE / 2 + half else slope)


def _growth(objective: Objective, check: Check) -> Rate:
    design = check.design
    return judge_rate(
        design.x,
        Ratio(design, check.measured, check.bound).rows(objective.samples),
        np.ones(len(design.x)),
        to_zero=bool(design.to_zero),
        paired=design.sampling.paired,
        side=objective.side,
        probability=check.probability,
    )
