"""Where a claim is made: along a sweep, throughout a region, or on the rows of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from verify.formulas.formula import Formula
from verify.running.cells import MAX_SIZE
from verify.verdicts.result import Position

Index = tuple[int, ...]  # a step on each axis of a region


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
    """An open axis doubles from its start, or with `sign` -1 halves. A closed one, with sign 0, lists its `levels`.

    So does an open one of a table. With a `second` value, the doublings start from there.
    """

    name: str
    sign: int
    start: float
    levels: tuple[float, ...] = ()
    second: float | None = None

    def has(self, step: int) -> bool:
        return step >= 0 and (not self.levels or step < len(self.levels))

    def value(self, step: int) -> float:
        if self.levels:
            return self.levels[step]
        if self.second and step:
            value = self.second * 2.0 ** (self.sign * (step - 1))
        else:
            value = self.start * 2.0 ** (self.sign * step)
        is_size = isinstance(self.start, int) or value <= MAX_SIZE
        return int(value) if value % 1 == 0 and is_size else value

    def distance(self, step: int) -> float:
        """Return how far the step is from the start towards the limit, in logs."""
        return float(self.sign * np.log(self.value(step) / self.start)) if self.sign else 0.0


@dataclass(frozen=True)
class Region:
    """All combinations of some variables' values. That of a table has only its `rows`."""

    axes: tuple[Axis, ...]
    rows: tuple[Index, ...] = ()

    @property
    def open(self) -> list[int]:
        """The axes that tend to a limit."""
        return [i for i, axis in enumerate(self.axes) if axis.sign]

    @property
    def start(self) -> Index:
        return self.rows[0] if self.rows else (0,) * len(self.axes)

    def position(self, index: Index) -> dict[str, float]:
        return {axis.name: axis.value(step) for axis, step in zip(self.axes, index, strict=True)}

    def scatter(self, indices: Sequence[Index], x: Sequence[float] = (1,), along: str = "setting") -> Scatter:
        return Scatter(list(map(self.position, indices)), x, along)

    def diagonal(self) -> Scatter:
        """Return the first doublings of the variables that grow, where the model's own constants are measured."""
        indices = [tuple(k * (axis.sign > 0) for axis in self.axes) for k in range(4)]
        return self.scatter(indices, [1, 2, 4, 8], "scale")


Domain = Sweep | Scatter | Region
