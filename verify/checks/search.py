"""A bound that is claimed throughout a region of several variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from verify.checks.assumption import Assumption
from verify.checks.evaluated import Evaluated
from verify.checks.path import Path, Point
from verify.checks.series import Series
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.running.cells import MAX_SIZE
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Rows
from verify.verdicts.judgement import Side

if TYPE_CHECKING:
    from verify.checks.check import Check

Spot = tuple[int, ...]  # a position on each axis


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

    def has(self, position: int) -> bool:
        return position >= 0 and (not self.levels or position < len(self.levels))

    def value(self, position: int) -> float:
        if self.levels:
            return self.levels[position]
        if self.second and position:
            value = self.second * 2.0 ** (self.sign * (position - 1))
        else:
            value = self.start * 2.0 ** (self.sign * position)
        is_size = isinstance(self.start, int) or value <= MAX_SIZE
        return int(value) if value % 1 == 0 and is_size else value

    def distance(self, position: int) -> float:
        """From the start towards the limit, in logs."""
        return float(self.sign * np.log(self.value(position) / self.start)) if self.sign else 0.0


class Probe(NamedTuple):
    """What is measured along a path: the two sides, the claim's condition, and how often it must hold."""

    measured: Series
    bound: Evaluated
    condition: Evaluated | None
    probability: Evaluated | None


@dataclass(frozen=True)
class Ratio(Series):
    """The trials of the measurement, over the bound at its mean."""

    measured: Series
    bound: Evaluated

    def rows(self, data: Measurements) -> Rows:
        bounds = self.bound.at_means(data)
        return [row / (bound or np.nan) for row, bound in zip(self.measured.rows(data), bounds, strict=True)]


@dataclass(frozen=True, kw_only=True)
class Search:
    """One side of one claim on one case, to be tried wherever it is weakest.

    bound: None if it is a function, which no formula can repair.
    start: the path of the one point where every axis starts. Any other path takes its trials.
    probe, check_on: build what is measured on a path, and the claim's own check on it.
    amended: the same search with another bound or another condition.
    assumptions: the model's, along the diagonal. A path that breaks the bound has them assessed on itself.
    as_sweep: a study file for the fixed values, the swept variable with its values, and the ties to it.
    pooled: constants of the model that are measured once; `constants` holds them once they are.
    spots: all that there are, for a table. doubt: why it cannot hold, however its measurements look.
    note: what a reader must be told of them in any case.
    """

    axes: tuple[Axis, ...]
    side: Side
    is_rate: bool
    is_exact: bool
    bound: Formula | None
    when: str | None
    start: Path
    shown: Mapping[str, Any]  # its case, and how it is named and what is expected of it
    probe: Callable[[Path], Probe]
    check_on: "Callable[[Path], Check]"
    amended: "Callable[[str | None, str | None], Search]"
    assumptions: tuple[Assumption, ...] = ()
    as_sweep: Callable[[Mapping[str, Any], str, list[float]], str] = lambda fixed, variable, values: ""
    pooled: Mapping[str, Series] = field(default_factory=dict)
    constants: Mapping[str, float] = field(default_factory=dict)
    spots: tuple[Spot, ...] = ()
    doubt: str = ""
    note: str = ""

    @property
    def open(self) -> list[int]:
        return [i for i, axis in enumerate(self.axes) if axis.sign]

    def values(self, spot: Spot) -> dict[str, float]:
        return {axis.name: axis.value(position) for axis, position in zip(self.axes, spot, strict=True)}

    def place(self, spot: Spot, among: Sequence[int] | None = None) -> str:
        shown = range(len(spot)) if among is None else among
        return ", ".join(
            f"{display_name(self.axes[i].name)} = {self.axes[i].value(spot[i]):.6g}" for i in shown
        )

    def point(self, values: Mapping[str, float], x: float = 1) -> Point:
        """Raises InputError where the model has no such setting."""
        assert self.start.locate
        point = self.start.locate(values)
        return replace(point, x=x, values={**point.values, **self.constants})

    def diagonal(self, trials: int) -> Path:
        """The first doublings of the variables that grow, along which the model's own constants are measured."""
        spots = [tuple(k * (axis.sign > 0) for axis in self.axes) for k in range(4)]
        return self.through(spots, [1, 2, 4, 8], "scale", trials)

    def through(self, spots: Sequence[Spot], x: Sequence[float], along: str, trials: int) -> Path:
        """A path that visits any spots, and names each by its setting."""
        points = tuple(self.point(self.values(spot), each) for spot, each in zip(spots, x, strict=True))
        return replace(
            self.start, along=along, points=points, trials=trials, names=tuple(map(self.place, spots))
        )
