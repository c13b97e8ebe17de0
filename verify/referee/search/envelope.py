"""The envelope: in each of a few nested boxes, the point where the bound is weakest."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rfbounds.model.streams import stream
from verify.claims.domains import Axis, Index
from verify.referee.loop import Strategy
from verify.referee.search.objective import Objective
from verify.running.samples import Samples

BOXES = 5
LEAST_REACH, MOST_REACH, FURTHEST = 5, 12, 24  # in doublings; the last for a region that begins far out
CORNER_POINTS = 120  # a whole round is taken to cost as much as so many points at the far corner
RANDOM_POINTS, TRIES, MOST_CORNERS = 6, 200, 16
BLOCKED_RISE = 0.3  # in the log of the ratio, over the last three steps
GAIN = 0.03  # in the log of the ratio; a climb takes no step for less


class Envelope(NamedTuple):
    """The worst point of each box from the innermost on, and by what factor each box reaches further than that."""

    worst: list[Index]
    scales: list[float]
    reach: Index


def first_reach(objective: Objective) -> Index:
    """Let each open variable go one doubling further in turn, for as long as the budget pays for it."""
    axes = objective.region.axes
    reach = tuple(len(axis.levels) - 1 if axis.levels else LEAST_REACH for axis in axes)
    growing = [i for i, axis in enumerate(axes) if not axis.levels]
    while growing:
        for i in list(growing):
            further = moved(reach, {i: 1})
            before, after = (objective.price(corner, Samples()) for corner in (reach, further))
            is_paid = after <= before < math.inf or CORNER_POINTS * after <= objective.budget.left
            if is_paid and further[i] <= MOST_REACH:
                reach = further
            else:
                growing.remove(i)
    while (
        objective.can_draw
        and max(reach) < FURTHEST
        and not _inside(objective, find_boxes(axes, reach)[0][0], 1)
    ):
        if widened(axes, reach) == reach:
            break
        reach = widened(axes, reach)
    return reach


def widened(axes: Sequence[Axis], reach: Index) -> Index:
    return moved(reach, {i: 1 for i, axis in enumerate(axes) if not axis.levels})


def moved(point: Index, steps: dict[int, int]) -> Index:
    return tuple(position + steps.get(i, 0) for i, position in enumerate(point))


def find_envelope(objective: Objective, reach: Index) -> Strategy[Envelope]:
    """Climb to the worst point of each box. One with no point that can be measured is left out."""
    boxes, scales = find_boxes(objective.region.axes, reach)
    yield from objective.scores(objective.region.rows)
    for box in boxes if objective.can_draw else ():
        yield from objective.scores(_inside(objective, box, RANDOM_POINTS))
        known = ranked(objective, box)
        # The worst of the last box may sit on a hill of its own, so the best new point is climbed too.
        at_edge = [point for point in known if any(point[i] == box[i] for i in objective.region.open)]
        for start in dict.fromkeys([*known[:1], *at_edge[:2]]):
            yield from _climb(objective, start, box)
    found = [
        (known[0], scale)
        for box, scale in zip(boxes, scales, strict=True)
        if (known := ranked(objective, box))
    ]
    return Envelope([point for point, _ in found], [scale for _, scale in found], reach)


def blocked_axes(objective: Objective, envelope: Envelope) -> Strategy[list[int]]:
    """Return the axes along which the ratio rises until it can no longer be measured."""
    worst, axes, blocked = envelope.worst[-1], objective.region.open, []
    for i in axes:
        if worst[i] == envelope.reach[i] or not (yield from objective.is_missing(moved(worst, {i: 1}))):
            continue
        ways_on = [moved(worst, {i: 1, j: size}) for j in axes if j != i for size in (1, 2)]
        if max((yield from objective.scores([*ways_on, moved(worst, dict.fromkeys(axes, 1))]))) > -math.inf:
            continue
        (before,) = yield from objective.scores([moved(worst, {i: -min(3, worst[i])})])
        if worst[i] < 2 or objective.score(worst) - before > BLOCKED_RISE:
            blocked.append(i)
    return blocked


def ranked(objective: Objective, box: Index) -> list[Index]:
    """The measured points in a box, the worst first."""
    within = (point for point in objective.known if is_within(point, box))
    return sorted(within, key=lambda point: (-round(objective.score(point), 9), sum(point), point))


def is_within(point: Index, box: Index) -> bool:
    return all(0 <= position <= end for position, end in zip(point, box, strict=True))


def find_boxes(axes: Sequence[Axis], reach: Index) -> tuple[list[Index], list[float]]:
    """Each is one doubling shorter than the next, or in a table as near to that as its values allow."""
    distances = {
        i: [axis.distance(k) for k in range(reach[i] + 1)] for i, axis in enumerate(axes) if axis.sign
    }
    if not distances:
        return [reach], [1.0]
    count = min(BOXES, *map(len, distances.values()))
    steps = {
        i: min(each[-1] / (count - 1), max(math.log(2), np.median(np.diff(each))))
        for i, each in distances.items()
    }
    boxes = []
    for back in reversed(range(count)):
        ends = {
            i: np.searchsorted(each, each[-1] - (back - 0.25) * steps[i]) - 1 for i, each in distances.items()
        }
        boxes.append(tuple(int(ends.get(i, end)) for i, end in enumerate(reach)))
    step = float(np.mean(list(steps.values())))
    return boxes, [round(math.exp(k * step), 9) for k in range(count)]


def _inside(objective: Objective, box: Index, count: int) -> list[Index]:
    """The corners and the diagonal's end, and so many random points, as far as they lie in the region."""
    rng = np.random.default_rng(
        [*stream(objective.seed, "search", objective.stream).integers(2**32, size=2), *box]
    )
    corners = list(product(*((0, end) for end in box)))
    if len(corners) > MOST_CORNERS:
        corners = [
            corners[0],
            corners[-1],
            *(corners[i] for i in rng.choice(len(corners), MOST_CORNERS, False)),
        ]
    diagonal = tuple(min(min(box), end) for end in box)
    found = list(filter(objective.is_inside, [*corners, diagonal]))
    tried = map(tuple, rng.integers(np.add(box, 1), size=(TRIES, len(box))).tolist())
    return found + [point for _, point in zip(range(count), filter(objective.is_inside, tried), strict=False)]


def _climb(objective: Objective, point: Index, box: Index) -> Strategy[None]:
    """Take the best step of the simplest kind that gains anything, until none does."""
    while True:
        for steps in _kinds_of_step(len(point), objective.region.open):
            near = [each for step in steps if is_within(each := moved(point, step), box)]
            scores = yield from objective.scores(near)
            if near and max(scores) > objective.score(point) + GAIN:
                point = near[int(np.argmax(scores))]
                break
        else:
            return


def _kinds_of_step(count: int, open_axes: list[int]) -> Iterator[list[dict[int, int]]]:
    """In one variable; in all the open ones; and along the ridges that two can form."""
    yield [{i: size} for i in range(count) for size in (1, -1, 2, -2)]
    yield [dict.fromkeys(open_axes, size) for size in (1, -1)]
    pairs = list(combinations(open_axes, 2))
    yield [{i: a, j: b} for i, j in pairs for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1))]
    yield [{i: a, j: b} for i, j in pairs for a, b in ((1, 2), (2, 1))]
