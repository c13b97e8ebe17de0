"""Where a claim is made: along a sweep, throughout a region, or on the rows of a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from verify.claims.ranges import Number
from verify.claims.unknowns import Unknown
from verify.formulas.formula import Formula
from verify.verdicts.result import Position

Coordinates = tuple[float, ...]  # a value on each open axis of a region


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Positions that ascend in one variable. Others may stay fixed, or be `tied` to it by these powers.

    to_zero: whether the variable tends to 0 or grows; None if the study leaves that open.
    is_open: it has no stated end. axis: a formula that is shown in place of the variable.
    """

    variable: str
    positions: tuple[Position, ...]
    to_zero: bool | None = False
    is_open: bool = False
    axis: Formula | None = None
    tied: Mapping[str, float] = field(default_factory=dict)
    listed: tuple[str, ...] = ()  # variables that follow no tie, or theirs only roughly

    @property
    def values(self) -> list[float]:
        return [position[self.variable] for position in self.positions]

    @property
    def end(self) -> Position:
        """The position nearest the limit."""
        return self.positions[0 if self.to_zero else -1]

    def extended(self, count: int) -> "Sweep":
        """Return it with so many more points, each twice as near the limit as the last."""
        factor = 0.5 if self.to_zero else 2
        return (
            self.through(self.end[self.variable] * factor**k for k in range(1, count + 1)) if count else self
        )

    def through(self, values: Iterable[float]) -> "Sweep":
        """Return it with further values of the variable."""
        positions = (*self.positions, *map(self._position, values))
        return replace(self, positions=tuple(sorted(positions, key=lambda each: each[self.variable])))

    def _position(self, value: float) -> Position:
        position = {**self.end, self.variable: value}
        for name, power in self.tied.items():
            moved = self.end[name] * (value / self.end[self.variable]) ** power
            position[name] = round(moved) if power > 0 and isinstance(self.end[name], int) else moved
        return position


@dataclass(frozen=True)
class Scatter:
    """Any positions, as a search chooses them. They are drawn at `x`, on an axis called `along`."""

    positions: Sequence[Position]
    x: Sequence[float] = (1,)
    along: str = "setting"


@dataclass(frozen=True)
class Axis:
    """An open variable. It grows from its start, or with `sign` -1 shrinks. That of a table has only its `levels`."""

    name: str
    sign: int
    start: float
    levels: tuple[float, ...] = ()

    @property
    def is_whole(self) -> bool:
        return isinstance(self.start, int) and self.sign > 0

    def moved(self, value: float, doublings: float) -> float:
        """Return the value so many doublings nearer the limit. A size stays whole, and a table's snaps to a level."""
        exact = value * 2.0 ** (self.sign * doublings)
        if self.levels:
            return min(self.levels, key=lambda level: abs(math.log(level / exact)))
        return max(1, round(exact)) if self.is_whole else float(f"{exact:.12g}")

    def depth(self, value: float) -> float:
        """Return how many doublings the value is from the start towards the limit."""
        return self.sign * math.log2(value / self.start)


@dataclass(frozen=True)
class Closed:
    """A variable that takes just these ascending `values`, or if it `is_range` everything between the two."""

    name: str
    values: tuple[float, ...]
    is_range: bool = False

    @property
    def is_whole(self) -> bool:
        return all(isinstance(value, int) for value in self.values)

    @property
    def family(self) -> Number:
        return Number((self.values[0], self.values[-1]), self.is_whole)


@dataclass(frozen=True)
class Region:
    """All combinations of its `variables` and `unknowns`. That of a table has only its `rows`.

    The open variables are its `axes`, and all else is bounded.
    example: one choice of all that is bounded, which stands in wherever a search has made none.
    """

    variables: tuple[Axis | Closed, ...]
    rows: tuple[tuple[float, ...], ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    example: Position = field(default_factory=dict, compare=False)

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(each for each in self.variables if isinstance(each, Axis))

    @cached_property
    def closed(self) -> tuple[Closed, ...]:
        return tuple(each for each in self.variables if isinstance(each, Closed))

    @cached_property
    def rows_at(self) -> dict[Coordinates, list[Position]]:
        """A table's rows, by their open variables."""
        found: dict[Coordinates, list[Position]] = {}
        for row in self.rows:
            position = {each.name: value for each, value in zip(self.variables, row, strict=True)}
            found.setdefault(tuple(position[axis.name] for axis in self.axes), []).append(position)
        return found

    @property
    def start(self) -> Coordinates:
        return tuple(axis.start for axis in self.axes)

    @property
    def first(self) -> Position:
        """The position at which a study is checked before it runs."""
        return next(iter(self.rows_at.values()))[0] if self.rows else self.position(self.start)

    def position(self, point: Coordinates, bounded: Position | None = None) -> dict[str, Any]:
        """Return every variable and unknown in its stated order. What is `bounded` is by default the example."""
        lowest = {each.name: each.values[0] for each in self.closed}
        values = {**lowest, **(self.example if bounded is None else bounded)}
        values |= {axis.name: value for axis, value in zip(self.axes, point, strict=True)}
        names = (each.name for each in (*self.variables, *self.unknowns))
        return {name: values[name] for name in names if name in values}

    def moved(self, point: Coordinates, doublings: Iterable[float]) -> Coordinates:
        steps = zip(self.axes, point, doublings, strict=True)
        return tuple(axis.moved(value, step) if step else value for axis, value, step in steps)

    def depths(self, point: Coordinates) -> list[float]:
        return [axis.depth(value) for axis, value in zip(self.axes, point, strict=True)]

    def diagonal(self) -> Scatter:
        """Return the first doublings of the variables that grow, where the model's own constants are measured."""
        points = [self.moved(self.start, (k * (axis.sign > 0) for axis in self.axes)) for k in range(4)]
        return Scatter(list(map(self.position, points)), [1, 2, 4, 8], "scale")


Domain = Sweep | Scatter | Region
