"""Trails: straight lines of spots towards the limits, in words and as a plain sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verify.checks.path import Path, Point
from verify.checks.search import Search, Spot
from verify.formulas.names import display_name

SUPERSCRIPTS: dict[float, str] = {1: "", 2: "²", 3: "³"}


@dataclass(frozen=True)
class Trail:
    search: Search
    spots: Sequence[Spot]  # towards the limit

    @property
    def _straight(self) -> Sequence[Spot]:
        """The spots that lie on one line in logs, which a shortened first step does not."""
        steps = zip(self.search.axes, *self.spots[:2], strict=True)
        is_bent = any(axis.second and first == 0 < second for axis, first, second in steps)
        return self.spots[1:] if is_bent else self.spots

    @cached_property
    def _speeds(self) -> dict[int, float]:
        """How far each moving axis goes, in logs."""
        first, last, axes = self._straight[0], self.spots[-1], self.search.axes
        moves = {i: axes[i].distance(last[i]) - axes[i].distance(first[i]) for i in self.search.open}
        return {i: move for i, move in moves.items() if move}

    @cached_property
    def lead(self) -> int:
        """The axis that is swept: the slowest, and of those the first that grows."""
        return min(self._speeds, key=lambda i: (round(abs(self._speeds[i]), 6), -self.search.axes[i].sign))

    @property
    def x(self) -> list[float]:
        return [self.search.axes[self.lead].value(spot[self.lead]) for spot in self.spots]

    @property
    def exponents(self) -> dict[str, float]:
        """Each moving variable goes like t to this power, as t grows."""
        powers = {
            i: round(self.search.axes[i].sign * move / self._speeds[self.lead], 2)
            for i, move in self._speeds.items()
        }
        return {
            self.search.axes[i].name: int(power) if power % 1 == 0 else power for i, power in powers.items()
        }

    def words(self) -> str:
        """As in "as n grows with γ₀ ∝ 1/n, at d = 16"."""
        lead = self.search.axes[self.lead]
        name = display_name(lead.name)
        ties = " and ".join(f"{display_name(other)} ∝ {_power(name, p)}" for other, p in self._ties.items())
        still = [i for i in range(len(self.search.axes)) if len({spot[i] for spot in self.spots}) == 1]
        words = f"as {name} {'grows' if lead.sign > 0 else 'shrinks'}{f' with {ties}' if ties else ''}"
        return f"{words}, at {self.search.place(self.spots[0], still)}" if still else words

    def path(self, trials: int) -> Path:
        search, lead = self.search, self.search.axes[self.lead]
        points = [search.point(search.values(spot), x) for spot, x in zip(self.spots, self.x, strict=True)]
        return replace(
            search.start,
            variable=lead.name,
            along=lead.name,
            points=tuple(sorted(points, key=lambda point: point.x)),
            trials=trials,
            to_zero=lead.sign < 0,
            rule=None if search.spots else self._point_at,
        )

    def as_study(self) -> str:
        name, first = self.search.axes[self.lead].name, self.search.values(self._straight[0])
        ties: dict[str, Any] = {
            other: f"{first[other]!r} * ({name} / {first[name]!r})^{power:g}"
            for other, power in self._ties.items()
        }
        return self.search.as_sweep(first | ties, name, self.x[-len(self._straight) :])

    @property
    def _ties(self) -> dict[str, float]:
        """Every other moving variable, as a power of the lead."""
        lead = self.search.axes[self.lead]
        return {name: lead.sign * power for name, power in self.exponents.items() if name != lead.name}

    def _point_at(self, x: float) -> Point:
        name, values = self.search.axes[self.lead].name, self.search.values(self.spots[-1])
        for other, power in self._ties.items():
            value = values[other] * (x / values[name]) ** power
            values[other] = round(value) if power > 0 and isinstance(values[other], int) else value
        return self.search.point(values | {name: x}, x)


def _power(name: str, power: float) -> str:
    size = abs(power)
    raised = name + SUPERSCRIPTS.get(size, f"^{size:g}")
    return raised if power > 0 else f"1/{raised}"


def line(anchor: Spot, direction: Spot, steps: range) -> list[Spot]:
    return [tuple((np.array(anchor) + k * np.array(direction)).tolist()) for k in steps]
