"""Rays: straight lines of points towards the limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Index, Region, Sweep
from verify.verdicts.result import Position


class Direction(NamedTuple):
    """A ray as a reason gives it: the variable that is swept, those `tied` to it by powers, and those `fixed`."""

    variable: str
    to_zero: bool
    tied: Mapping[str, float]
    fixed: Position


@dataclass(frozen=True)
class Ray:
    region: Region
    points: Sequence[Index]  # towards the limit

    @property
    def straight(self) -> "Ray":
        """Its points that lie on one line in logs, which a shortened first step does not."""
        steps = zip(self.region.axes, *self.points[:2], strict=True)
        is_bent = any(axis.second and first == 0 < second for axis, first, second in steps)
        return Ray(self.region, self.points[1:]) if is_bent else self

    @cached_property
    def _speeds(self) -> dict[int, float]:
        """How far each moving axis goes, in logs."""
        first, last, axes = self.straight.points[0], self.points[-1], self.region.axes
        moves = {i: axes[i].distance(last[i]) - axes[i].distance(first[i]) for i in self.region.open}
        return {i: move for i, move in moves.items() if move}

    @cached_property
    def lead(self) -> int:
        """The axis that is swept: the slowest, and of those the first that grows."""
        return min(self._speeds, key=lambda i: (round(abs(self._speeds[i]), 6), -self.region.axes[i].sign))

    @property
    def x(self) -> list[float]:
        return [self.region.axes[self.lead].value(point[self.lead]) for point in self.points]

    @property
    def exponents(self) -> dict[str, float]:
        """Each moving variable goes like t to this power, as t grows."""
        axes = self.region.axes
        powers = {
            i: round(axes[i].sign * move / self._speeds[self.lead], 2) for i, move in self._speeds.items()
        }
        return {axes[i].name: int(power) if power % 1 == 0 else power for i, power in powers.items()}

    @property
    def direction(self) -> Direction:
        lead, exponents = self.region.axes[self.lead], self.exponents
        tied = {name: lead.sign * power for name, power in exponents.items() if name != lead.name}
        first, *rest = map(self.region.position, self.points)
        fixed = {name: value for name, value in first.items() if all(each[name] == value for each in rest)}
        return Direction(lead.name, lead.sign < 0, tied, fixed)

    @property
    def sweep(self) -> Sweep:
        variable, to_zero, tied, _ = self.direction
        positions = sorted(map(self.region.position, self.points), key=lambda each: each[variable])
        return Sweep(variable=variable, positions=tuple(positions), to_zero=to_zero, tied=tied)


def line(anchor: Index, direction: Index, steps: range) -> list[Index]:
    return [tuple((np.array(anchor) + k * np.array(direction)).tolist()) for k in steps]
