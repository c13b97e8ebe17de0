"""The envelope: in each of a few nested boxes, the spot where the bound is weakest."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rfbounds.model.streams import stream
from verify.checks.search import Axis, Spot
from verify.referee.search.terrain import Terrain
from verify.running.measurements import Measurements

BOXES = 5
LEAST_REACH, MOST_REACH, FURTHEST = 5, 12, 24  # in doublings; the last for a region that begins far out
CORNER_SPOTS = 120  # a whole round is taken to cost as much as so many spots at the far corner
RANDOM_SPOTS, TRIES, MOST_CORNERS = 6, 200, 16
BLOCKED_RISE = 0.3  # in the log of the ratio, over the last three steps
GAIN = 0.03  # in the log of the ratio; a climb takes no step for less


class Envelope(NamedTuple):
    """The worst spot of each box from the innermost on, and by what factor each box reaches further than that."""

    worst: list[Spot]
    scales: list[float]
    reach: Spot


def first_reach(terrain: Terrain) -> Spot:
    """Let each open variable go one doubling further in turn, for as long as the budget pays for it."""
    axes = terrain.search.axes
    reach = tuple(len(axis.levels) - 1 if axis.levels else LEAST_REACH for axis in axes)
    growing = [i for i, axis in enumerate(axes) if not axis.levels]
    while growing:
        for i in list(growing):
            further = moved(reach, {i: 1})
            before, after = (terrain.price(corner, Measurements()) for corner in (reach, further))
            is_paid = after <= before < math.inf or CORNER_SPOTS * after <= terrain.purse.left
            if is_paid and further[i] <= MOST_REACH:
                reach = further
            else:
                growing.remove(i)
    while (
        terrain.can_draw and max(reach) < FURTHEST and not _inside(terrain, find_boxes(axes, reach)[0][0], 1)
    ):
        if widened(axes, reach) == reach:
            break
        reach = widened(axes, reach)
    return reach


def widened(axes: Sequence[Axis], reach: Spot) -> Spot:
    return moved(reach, {i: 1 for i, axis in enumerate(axes) if not axis.levels})


def moved(spot: Spot, steps: dict[int, int]) -> Spot:
    return tuple(position + steps.get(i, 0) for i, position in enumerate(spot))


def find_envelope(terrain: Terrain, reach: Spot) -> Envelope:
    """Boxes with no spot that can be measured are left out."""
    boxes, scales = find_boxes(terrain.search.axes, reach)
    terrain.scores(terrain.search.spots)
    for box in boxes if terrain.can_draw else ():
        terrain.scores(_inside(terrain, box, RANDOM_SPOTS))
        known = ranked(terrain, box)
        # The worst of the last box may sit on a hill of its own, so the best new spot is climbed too.
        at_edge = [spot for spot in known if any(spot[i] == box[i] for i in terrain.search.open)]
        for start in dict.fromkeys([*known[:1], *at_edge[:2]]):
            _climb(terrain, start, box)
    found = [
        (known[0], scale) for box, scale in zip(boxes, scales, strict=True) if (known := ranked(terrain, box))
    ]
    return Envelope([spot for spot, _ in found], [scale for _, scale in found], reach)


def blocked_axes(terrain: Terrain, envelope: Envelope) -> list[int]:
    """Those along which the ratio rises until it can no longer be measured. The envelope is then flat for no reason."""
    worst, axes = envelope.worst[-1], terrain.search.open

    def is_blocked(i: int) -> bool:
        if worst[i] == envelope.reach[i] or not terrain.is_missing(moved(worst, {i: 1})):
            return False
        ways_on = [moved(worst, {i: 1, j: size}) for j in axes if j != i for size in (1, 2)]
        if max(terrain.scores([*ways_on, moved(worst, dict.fromkeys(axes, 1))])) > -math.inf:
            return False
        before = terrain.score(moved(worst, {i: -min(3, worst[i])}))
        return worst[i] < 2 or terrain.score(worst) - before > BLOCKED_RISE

    return list(filter(is_blocked, axes))


def ranked(terrain: Terrain, box: Spot) -> list[Spot]:
    """The measured spots in a box, the worst first."""
    within = (spot for spot in terrain.readings if is_within(spot, box))
    return sorted(within, key=lambda spot: (-round(terrain.readings[spot].score, 9), sum(spot), spot))


def is_within(spot: Spot, box: Spot) -> bool:
    return all(0 <= position <= end for position, end in zip(spot, box, strict=True))


def find_boxes(axes: Sequence[Axis], reach: Spot) -> tuple[list[Spot], list[float]]:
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


def _inside(terrain: Terrain, box: Spot, count: int) -> list[Spot]:
    """The corners and the diagonal's end, and so many random spots, as far as they lie in the region."""
    rng = np.random.default_rng(
        [*stream(terrain.runner.seed, "search", terrain.stream).integers(2**32, size=2), *box]
    )
    corners = list(product(*((0, end) for end in box)))
    if len(corners) > MOST_CORNERS:
        corners = [
            corners[0],
            corners[-1],
            *(corners[i] for i in rng.choice(len(corners), MOST_CORNERS, False)),
        ]
    diagonal = tuple(min(min(box), end) for end in box)
    found = list(filter(terrain.is_inside, [*corners, diagonal]))
    tried = map(tuple, rng.integers(np.add(box, 1), size=(TRIES, len(box))).tolist())
    return found + [spot for _, spot in zip(range(count), filter(terrain.is_inside, tried), strict=False)]


def _climb(terrain: Terrain, spot: Spot, box: Spot) -> None:
    """Take the best step of the simplest kind that gains anything, until none does."""
    while True:
        for steps in _kinds_of_step(len(spot), terrain.search.open):
            near = [each for step in steps if is_within(each := moved(spot, step), box)]
            scores = terrain.scores(near)
            if near and max(scores) > terrain.score(spot) + GAIN:
                spot = near[int(np.argmax(scores))]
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
