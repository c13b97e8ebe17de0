"""The map of a search: its ratios over two of its variables."""

import math
from itertools import product

import numpy as np

from verify.claims.domains import Index
from verify.referee.loop import Strategy
from verify.referee.search.envelope import is_within, moved
from verify.referee.search.objective import NO_RATIO, Objective
from verify.referee.search.rounds import Round
from verify.referee.sequential import RatioGrid

SHARE_FOR_MAP = 0.1  # of what is left of the budget


def ratio_grid(objective: Objective, found: Round, worst: Index | None) -> Strategy[RatioGrid | None]:
    """Return the worst ratio found at each pair of values of the two variables that matter most."""
    region, reach = objective.region, found.envelope.reach
    known = {point: r.value for point, r in objective.known.items() if abs(r.value) < NO_RATIO / 2}
    if len(region.axes) < 2 or not known:
        return None

    def effect(i: int) -> float:
        highest: dict[int, float] = {}
        for point, score in known.items():
            highest[point[i]] = max(score, highest.get(point[i], -math.inf))
        return max(highest.values()) - min(highest.values())

    ray = found.points if found.witness else []
    i, j = sorted(
        sorted(range(len(reach)), key=lambda i: (len({point[i] for point in ray}) < 2, -effect(i)))[:2]
    )
    base = moved(centre := (ray or found.envelope.worst)[-1], {i: -centre[i], j: -centre[j]})
    plane = [moved(base, {i: a, j: b}) for a, b in product(range(reach[i] + 1), range(reach[j] + 1))]
    missing = [point for point in plane if point not in objective.known and objective.is_inside(point)]
    if sum(map(objective.price, missing)) <= SHARE_FOR_MAP * objective.budget.left:
        yield from objective.scores(missing)
    shown = [
        point
        for point, r in objective.known.items()
        if abs(r.value) < NO_RATIO / 2 and (is_within(point, reach) or point in ray)
    ]
    grid = np.full([max(point[k] for point in shown) + 1 for k in (j, i)], np.nan)
    for point in shown:
        grid[point[j], point[i]] = np.fmax(grid[point[j], point[i]], objective.score(point))
    across, up = region.axes[i], region.axes[j]
    marked = ray or ([worst] if worst else [])
    return RatioGrid(
        (across.name, up.name),
        [across.value(k) for k in range(grid.shape[1])],
        [up.value(k) for k in range(grid.shape[0])],
        np.exp(objective.side * grid),
        [(point[i], point[j]) for point in marked],
    )
