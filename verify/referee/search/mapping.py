"""The map of a search: its ratios over two of its variables."""

import math
from itertools import product

import numpy as np

from verify.checks.search import Spot
from verify.formulas.names import display_name
from verify.referee.search.envelope import is_within, moved
from verify.referee.search.rounds import Finding
from verify.referee.search.terrain import NO_RATIO, Terrain
from verify.results.records import RatioMap
from verify.verdicts.judgement import Side

SHARE_FOR_MAP = 0.1  # of what is left of the budget


def ratio_map(terrain: Terrain, finding: Finding, worst: Spot | None) -> RatioMap | None:
    """The worst ratio found at each pair of values of the two variables that matter most."""
    search, reach = terrain.search, finding.envelope.reach
    known = {spot: r.score for spot, r in terrain.readings.items() if abs(r.score) < NO_RATIO / 2}
    if len(search.axes) < 2 or not known:
        return None

    def effect(i: int) -> float:
        highest: dict[int, float] = {}
        for spot, score in known.items():
            highest[spot[i]] = max(score, highest.get(spot[i], -math.inf))
        return max(highest.values()) - min(highest.values())

    trail = finding.spots if finding.witness else []
    i, j = sorted(
        sorted(range(len(reach)), key=lambda i: (len({spot[i] for spot in trail}) < 2, -effect(i)))[:2]
    )
    base = moved(centre := (trail or finding.envelope.worst)[-1], {i: -centre[i], j: -centre[j]})
    plane = [moved(base, {i: a, j: b}) for a, b in product(range(reach[i] + 1), range(reach[j] + 1))]
    missing = [spot for spot in plane if spot not in terrain.readings and terrain.is_inside(spot)]
    if sum(map(terrain.price, missing)) <= SHARE_FOR_MAP * terrain.purse.left:
        terrain.scores(missing)
    shown = [
        spot
        for spot, r in terrain.readings.items()
        if abs(r.score) < NO_RATIO / 2 and (is_within(spot, reach) or spot in trail)
    ]
    grid = np.full([max(spot[k] for spot in shown) + 1 for k in (j, i)], np.nan)
    for spot in shown:
        grid[spot[j], spot[i]] = np.fmax(grid[spot[j], spot[i]], terrain.readings[spot].score)
    across, up = search.axes[i], search.axes[j]
    marked = trail or ([worst] if worst else [])
    return RatioMap(
        x_label=display_name(across.name),
        y_label=display_name(up.name),
        label=f"{'Largest' if search.side == Side.UPPER else 'Smallest'} ratio found",
        x=[across.value(k) for k in range(grid.shape[1])],
        y=[up.value(k) for k in range(grid.shape[0])],
        ratios=np.exp(search.side * grid),
        path=[(spot[i], spot[j]) for spot in marked],
    )
