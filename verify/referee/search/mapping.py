"""The map of a search: its worst ratios over the two variables that matter most."""

import math
from itertools import product

import numpy as np

from verify.claims.domains import Coordinates
from verify.referee.loop import Strategy
from verify.referee.search.exploring import is_within_reach
from verify.referee.search.objective import Objective
from verify.referee.search.rays import Ray
from verify.referee.sequential import RatioGrid

MOST_CELLS = 9  # along an open axis
SHARE_FOR_MAP = 0.1  # of what is left of the budget


def fill_plane(objective: Objective, path: Ray | None) -> Strategy[None]:
    """Measure the map's cells through the path, or else the worst point, if that is cheap."""
    if not objective.sampling.can_draw or not (axes := _axes(objective, path)):
        return
    centre, region = path.points[-1] if path else objective.ranked()[0], objective.region
    depths = np.array(list(map(region.depths, objective.known)))
    plane = []
    for values in product(*(_ticks(objective, i) for i in axes)):
        point = tuple(dict(zip(axes, values, strict=True)).get(i, value) for i, value in enumerate(centre))
        # A cost is known only within what has been measured.
        is_covered = (depths >= np.array(region.depths(point)) - 1e-9).all(axis=1).any()
        if is_covered and objective.is_inside(point) and is_within_reach(objective, point):
            plane.append(point)
    if objective.can_afford(plane, objective.first_trials, SHARE_FOR_MAP):
        yield from objective.measure(plane)


def ratio_grid(objective: Objective, path: Ray | None, worst: Coordinates | None) -> RatioGrid | None:
    if not (axes := _axes(objective, path)):
        return None
    ticks = [_ticks(objective, i) for i in axes]

    def cell(point: Coordinates) -> tuple[int, int]:
        x, y = (_nearest(objective, i, values, point[i]) for i, values in zip(axes, ticks, strict=True))
        return x, y

    grid = np.full((len(ticks[1]), len(ticks[0])), np.nan)
    for point, score in objective.known.items():
        if score.has_ratio:
            x, y = cell(point)
            grid[y, x] = np.fmax(grid[y, x], score.value)
    across, up = (objective.region.axes[i].name for i in axes)
    marked = path.points if path else [worst] if worst else []
    ratios = np.exp(objective.side * grid)
    return RatioGrid((across, up), ticks[0], ticks[1], ratios, list(dict.fromkeys(map(cell, marked))))


def _axes(objective: Objective, path: Ray | None) -> list[int]:
    """Return those that move on the path, and then those along which the worst ratio changes most."""
    scores = {point: score.value for point, score in objective.known.items() if score.has_ratio}
    if len(objective.region.axes) < 2 or not scores:
        return []

    def effect(i: int) -> float:
        highest: dict[float, float] = {}
        for point, score in scores.items():
            highest[point[i]] = max(score, highest.get(point[i], -math.inf))
        return max(highest.values()) - min(highest.values())

    order = sorted(
        range(len(objective.region.axes)), key=lambda i: (not (path and path.speeds[i]), -effect(i))
    )
    return sorted(order[:2])


def _ticks(objective: Objective, i: int) -> list[float]:
    axis = objective.region.axes[i]
    if axis.levels:
        return list(axis.levels)
    depth = max(axis.depth(point[i]) for point in objective.known)
    stride = max(1, math.ceil(depth / (MOST_CELLS - 1)))
    return [axis.moved(axis.start, k * stride) for k in range(round(depth / stride) + 1)]


def _nearest(objective: Objective, i: int, ticks: list[float], value: float) -> int:
    axis = objective.region.axes[i]
    if axis.levels:
        return ticks.index(value)
    return min(range(len(ticks)), key=lambda k: round(abs(axis.depth(ticks[k]) - axis.depth(value)), 6))
