"""Paths: the settings along which a claim is measured."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verify.formulas.formula import usable
from verify.formulas.indexed import SEQUENCE, padded
from verify.formulas.names import display_name
from verify.running.cells import Setting
from verify.verdicts.inquiry import Look
from verify.verdicts.intervals import Array


@dataclass(frozen=True)
class Point:
    """`x` is its place on the axis. `values` has every setting and constant by name, for formulas."""

    x: float
    setting: Setting
    values: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Path:
    """Points that differ in one variable, each measured in the same trials.

    along: the axis, which is `variable` or a formula in it.
    side_trials: for what is measured on the side, such as a constant in an assumption.
    to_zero: whether x tends to 0 or grows; None if the study leaves that open.
    paired: a trial shares its draws across the points.
    rule: gives the point for any value of the variable. A table has none.
    locate: for a search, gives the point for any values of its variables. `names` are then its points in words.
    may_add_trials, may_extend, chooses_trials, is_open: what the referee's `Inquiry` may do.
    """

    variable: str
    along: str
    points: tuple[Point, ...]
    trials: int
    side_trials: int = 8
    to_zero: bool | None = False
    paired: bool = True
    rule: Callable[[float], Point] | None = None
    locate: Callable[[Mapping[str, float]], Point] | None = None
    names: tuple[str, ...] = ()
    may_add_trials: bool = False
    may_extend: bool = False
    chooses_trials: bool = False
    is_open: bool = False

    @property
    def is_sequential(self) -> bool:
        return self.may_add_trials or self.may_extend

    @cached_property
    def x(self) -> Array:
        return np.array([point.x for point in self.points], dtype=float)

    @property
    def settings(self) -> list[Setting]:
        return [point.setting for point in self.points]

    @property
    def places(self) -> list[str]:
        """Each point in words, as in "n = 64"."""
        return list(self.names) or [f"{display_name(self.along)} = {x:.6g}" for x in self.x]

    @cached_property
    def numbers(self) -> dict[str, Array]:
        """Every value that is a number, as a column of shape (points, 1), and every sequence, with one row a point."""
        each = [usable(point.values) for point in self.points]
        columns = {name: [values[name] for values in each] for name in each[0]}
        return {
            name: padded(column) if name.endswith(SEQUENCE) else np.array(column, float)[:, None]
            for name, column in columns.items()
        }

    def first(self, count: int) -> "Path":
        return replace(self, points=self.points[:count])

    def on_the_side(self) -> "Path":
        return replace(self, trials=self.side_trials)

    def at_look(self, look: Look) -> "Path":
        """With that look's trials, and each further point twice as near the limit as the last."""
        end = self.points[0 if self.to_zero else -1].values[self.variable] if look.extensions else 0
        factor = 0.5 if self.to_zero else 2
        longer = self.extended(end * factor**k for k in range(1, look.extensions + 1))
        return replace(self, trials=look.trials, points=tuple(sorted(longer.points, key=lambda p: p.x)))

    def extended(self, values: Iterable[float]) -> "Path":
        """Go on through further values of the variable, if there is a rule."""
        return replace(self, points=(*self.points, *map(self.rule, values))) if self.rule else self
