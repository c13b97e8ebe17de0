"""Where a claim is made: along a sweep, throughout a region, or on the rows of a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from verify.claims.unknowns import Unknown
from verify.formulas.formula import Formula
from verify.verdicts.result import Position

Coordinates = tuple[float, ...]  # a value on each axis of a region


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
    listed: str = ""  # a variable that follows its tie only roughly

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
    x: Sequence[float]
    along: str


@dataclass(frozen=True)
class Axis:
    """An open axis grows from its start, or with `sign` -1 shrinks. A closed one, with sign 0, lists its `levels`.

    So does an open one of a table. A closed one that `is_continuous` has every value between them too.
    """

    name: str
    sign: int
    start: float
    levels: tuple[float, ...] = ()
    is_continuous: bool = False

    def moved(self, value: float, doublings: float) -> float:
        """Return the value so many doublings nearer the limit. A size stays whole, and a table's snaps to a level."""
        exact = value * 2.0 ** (self.sign * doublings)
        if self.levels:
            return min(self.levels, key=lambda level: abs(math.log(level / exact)))
        is_size = isinstance(self.start, int) and self.sign > 0
        return max(1, round(exact)) if is_size else float(f"{exact:.12g}")

    def depth(self, value: float) -> float:
        """Return how many doublings the value is from the start towards the limit."""
        return self.sign * math.log2(value / self.start) if self.sign else 0.0


@dataclass(frozen=True)
class Region:
    """All combinations of some variables' values. That of a table has only its `rows`.

    example: one instance of the `unknowns` at the start, on which a study is checked before it runs.
    """

    axes: tuple[Axis, ...]
    rows: tuple[Coordinates, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    example: Position = field(default_factory=dict, compare=False)

    @property
    def open(self) -> list[int]:
        """The axes that tend to a limit."""
        return [i for i, axis in enumerate(self.axes) if axis.sign]

    @property
    def start(self) -> Coordinates:
        return self.rows[0] if self.rows else tuple(axis.start for axis in self.axes)

    def position(self, point: Coordinates) -> dict[str, float]:
        return {axis.name: value for axis, value in zip(self.axes, point, strict=True)} | dict(self.example)

    def moved(self, point: Coordinates, doublings: Iterable[float]) -> Coordinates:
        steps = zip(self.axes, point, doublings, strict=True)
        return tuple(axis.moved(value, step) if axis.sign and step else value for axis, value, step in steps)

    def depths(self, point: Coordinates) -> list[float]:
        return [axis.depth(value) for axis, value in zip(self.axes, point, strict=True)]

    def scatter(
        self, points: Sequence[Coordinates], x: Sequence[float] = (1,), along: str = "setting"
    ) -> Scatter:
        return Scatter(list(map(self.position, points)), x, along)

    def diagonal(self) -> Scatter:
        """Return the first doublings of the variables that grow, where the model's own constants are measured."""
        points = [self.moved(self.start, (k * (axis.sign > 0) for axis in self.axes)) for k in range(4)]
        return self.scatter(points, [1, 2, 4, 8], "scale")


Domain = Sweep | Scatter | Region
