"""The map of a search: its worst ratios over the two variables that matter most."""

import math
from itertools import product

import numpy as np

from verify.claims.domains import Axis, Closed
from verify.formulas.names import display_name
from verify.referee.loop import Strategy
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.outwards.exploring import is_covered, is_within_reach
from verify.referee.search.outwards.rays import Ray
from verify.results.records import RatioMap
from verify.verdicts.result import Position

MOST_CELLS = 9  # along an open axis
SHARE_FOR_MAP = 0.1  # of what is left of the budget


def fill_plane(profile: Profile, path: Ray | None) -> Strategy[None]:
    """Measure the map's cells through the path, or else the worst point, if that is cheap."""
    if (
        not profile.sampling.can_draw
        or not profile.known
        or len(profile.region.axes) < 2
        or not (shown := _shown(profile, path))
    ):
        return
    centre, plane = path.points[-1] if path else profile.ranked()[0], []
    for values in product(*(_ticks(profile, each) for each in shown)):
        chosen = dict(zip(shown, values, strict=True))
        point = tuple(
            chosen.get(axis, value) for axis, value in zip(profile.region.axes, centre, strict=True)
        )
        if is_covered(profile, point) and profile.is_inside(point) and is_within_reach(profile, point):
            plane.append(point)
    if profile.seconds(plane) <= SHARE_FOR_MAP * profile.budget.left:
        yield from profile.measure(plane, share=SHARE_FOR_MAP)


def ratio_map(profile: Profile, path: Ray | None, worst: Position | None) -> RatioMap | None:
    if not (shown := _shown(profile, path)):
        return None
    ticks = [_ticks(profile, each) for each in shown]

    def cell(position: Position) -> tuple[int, int]:
        x, y = (
            _nearest(each, values, position[each.name]) for each, values in zip(shown, ticks, strict=True)
        )
        return x, y

    grid = np.full((len(ticks[1]), len(ticks[0])), np.nan)
    settings = {each.name: grid.copy() for each in profile.region.variables}
    for position, value in sorted(_ratios(profile), key=lambda each: each[1]):
        x, y = cell(position)
        grid[y, x] = value
        for name, table in settings.items():
            table[y, x] = position[name]
    across, up = (each.name for each in shown)
    return RatioMap(
        x_label=display_name(across),
        y_label=display_name(up),
        label=f"{'Largest' if profile.side > 0 else 'Smallest'} ratio to the bound",
        x=ticks[0],
        y=ticks[1],
        ratios=np.exp(profile.side * grid),
        settings={display_name(name): table for name, table in settings.items()},
        path=list(dict.fromkeys(map(cell, path.positions if path else [worst] if worst else []))),
        line=[(each[across], each[up]) for each in path.positions] if path else [],
        worst=(worst[across], worst[up]) if worst else None,
        has_constant=not profile.claim.bound.is_rate,
    )


def _ratios(profile: Profile) -> list[tuple[Position, float]]:
    return [
        (each.position, each.score.value)
        for each in profile.candidates()
        if each.score and each.score.has_ratio
    ]


def _shown(profile: Profile, path: Ray | None) -> list[Axis | Closed]:
    """Return two variables: those that move on the path, then those along which the worst ratio changes most.

    A range is no side of the map, since only its worst value at each point is kept.
    """
    variables = [each for each in profile.region.variables if each.name not in profile.stages.searched]
    if len(variables) < 2 or profile.region.unknowns or not (ratios := _ratios(profile)):
        return []

    def effect(name: str) -> float:
        highest: dict[float, float] = {}
        for position, value in ratios:
            highest[position[name]] = max(value, highest.get(position[name], -math.inf))
        return max(highest.values()) - min(highest.values())

    order = sorted(
        variables, key=lambda each: (not (path and each.name in path.exponents), -effect(each.name))
    )
    return [each for each in variables if each in order[:2]]


def _ticks(profile: Profile, variable: Axis | Closed) -> list[float]:
    if isinstance(variable, Closed):
        return sorted({each.position[variable.name] for each in profile.candidates()})
    if variable.levels:
        return list(variable.levels)
    depth = variable.depth(profile.ends[variable.name][1])
    stride = max(1, math.ceil(depth / (MOST_CELLS - 1)))
    return [variable.moved(variable.start, k * stride) for k in range(round(depth / stride) + 1)]


def _nearest(variable: Axis | Closed, ticks: list[float], value: float) -> int:
    if isinstance(variable, Closed) or variable.levels:
        return int(np.abs(np.subtract(ticks, value)).argmin())
    return min(
        range(len(ticks)), key=lambda k: round(abs(variable.depth(ticks[k]) - variable.depth(value)), 6)
    )
