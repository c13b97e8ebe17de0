"""Rays: points on a straight line in logs, towards the limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Coordinates, Region, Sweep
from verify.referee.search.outwards.directions import Speeds
from verify.verdicts.rates.scale import spans_enough
from verify.verdicts.result import Position

MOST_DOUBLINGS = 30  # of the fastest variable; further out, many formulas are all round-off
MIDDLE = 0.6  # of a ray's length, from where on its rise is read


class Direction(NamedTuple):
    """A ray as a reason gives it: the variable that is swept, those `tied` to it by powers, and those `fixed`."""

    variable: str
    to_zero: bool
    tied: Mapping[str, float]
    fixed: Position
    on_edge: str = ""  # the variable that keeps to the edge of the condition
    at_worst: tuple[str, ...] = ()  # what is bounded, and takes its worst value at each point


@dataclass(frozen=True)
class Ray:
    """`is_cut` says that it leads to no limit, since the condition, or runs that blow up, end it.

    edge: the axis that leads, and one that keeps to the condition's edge. The speeds are then only those at its end.
    positions: once it has been traced, its points with their witnesses.
    """

    region: Region
    speeds: Speeds
    points: tuple[Coordinates, ...]  # towards the limit
    is_cut: bool = False
    edge: tuple[int, int] | None = None
    positions: tuple[Position, ...] = field(default=(), compare=False)

    @classmethod
    def from_point(cls, region: Region, origin: Coordinates, speeds: Speeds) -> "Ray":
        """Return the ray with one point a doubling, as far as any search goes, or as a table does."""
        ends = (
            (axis.depth(axis.levels[-1]) if axis.levels else MOST_DOUBLINGS) - axis.depth(value)
            for axis, value in zip(region.axes, origin, strict=True)
        )
        length = min(end / speed for end, speed in zip(ends, speeds, strict=True) if speed)
        steps = [*range(int(length + 1e-9) + 1), *([length] if region.rows else [])]
        points = (region.moved(origin, [step * speed for speed in speeds]) for step in steps)
        return cls(region, speeds, tuple(dict.fromkeys(points)))

    def part(self, start: int = 0, stop: int | None = None) -> "Ray":
        return replace(self, points=self.points[start:stop], positions=self.positions[start:stop])

    def thinned(self, count: int) -> "Ray":
        """Return it with at most so many evenly spaced points, the last among them."""
        stride = -(-len(self.points) // count)
        return replace(self, points=self.points[::-1][::stride][::-1])

    @property
    def landmarks(self) -> tuple[Coordinates, Coordinates, Coordinates]:
        """The points at a third of its length, at 0.6 of it, and at its end."""
        last = len(self.points) - 1
        return self.points[last // 3], self.points[int(MIDDLE * last)], self.points[last]

    def doublings(self, first: Coordinates, last: Coordinates) -> float:
        """Return how far its fastest variable goes between two of its points."""
        i = self.speeds.index(1)
        return self.region.axes[i].depth(last[i]) - self.region.axes[i].depth(first[i])

    @cached_property
    def lead(self) -> int | None:
        """The axis that is swept: the slowest that can show a rate; a size if any moves, as reference curves need."""
        columns = {
            i: np.array([point[i] for point in self.points], float)
            for i, speed in enumerate(self.speeds)
            if speed
        }
        if self.edge:
            columns = {self.edge[0]: columns[self.edge[0]]}
        usable = [
            i for i, values in columns.items() if spans_enough(values) and len(set(values)) == len(values)
        ]
        return min(usable, key=lambda i: (-self.region.axes[i].sign, self.speeds[i]), default=None)

    @property
    def exponents(self) -> dict[str, float]:
        """Each moving variable goes like t to this power, as t grows. The slowest goes like t or 1/t."""
        slowest = min(filter(None, self.speeds))
        powers = {
            axis.name: round(axis.sign * speed / slowest, 6)
            for axis, speed in zip(self.region.axes, self.speeds, strict=True)
        }
        return {name: int(power) if power % 1 == 0 else power for name, power in powers.items() if power}

    @property
    def direction(self) -> Direction:
        assert self.lead is not None
        lead, exponents = self.region.axes[self.lead], self.exponents
        tied = {name: power / exponents[lead.name] for name, power in exponents.items() if name != lead.name}
        on_edge = self.region.axes[self.edge[1]].name if self.edge else ""
        first, *others = self.positions
        rest = [name for name in first if name not in (*exponents, on_edge)]
        at_worst = tuple(name for name in rest if any(each[name] != first[name] for each in others))
        fixed = {name: first[name] for name in rest if name not in at_worst and isinstance(first[name], Real)}
        return Direction(lead.name, lead.sign < 0, tied, fixed, on_edge, at_worst)

    @property
    def sweep(self) -> Sweep:
        variable, to_zero, tied, _, on_edge, at_worst = self.direction
        positions = tuple(sorted(self.positions, key=lambda each: each[variable]))
        listed = tuple(filter(None, (on_edge, *at_worst)))
        return Sweep(variable=variable, positions=positions, to_zero=to_zero, tied=tied, listed=listed)
