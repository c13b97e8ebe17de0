"""A bound evaluated along a sweep, with its measured constants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from verify.checks.series import Series, Sweep
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array


class Expression(Protocol):
    """A theory.Bound or a typed Formula."""

    @property
    def names(self) -> list[str]: ...

    def value(self, /, **values: Any) -> float: ...

    def latex(self) -> str: ...


@dataclass(frozen=True)
class Limit:
    """An expression, and the series that measure those of its symbols that no setting gives.

    A series on another sweep gives one value for all points, its largest mean. `rate`, if given, is the
    part of the expression that sets the slope. `averaged` names the constants that go in trial by trial,
    because the expression takes its own mean of them.
    """

    expression: Expression
    constants: Mapping[str, Series] = field(default_factory=dict)
    rate: Expression | None = None
    averaged: tuple[str, ...] = ()

    def values(self, sweep: Sweep, data: Measurements, *, gaps: bool = False) -> Array:
        """The whole bound at each point. With `gaps`, it is NaN where it has no value, and not an error."""
        measured: dict[str, Any] = {}
        for name, series in self.constants.items():
            samples = series.samples(data)
            if series.sweep.settings != sweep.settings:
                measured[name] = np.full(len(sweep.x), samples.mean(axis=1).max())
            else:
                measured[name] = samples if name in self.averaged else samples.mean(axis=1)
        return _along(self.expression, sweep, measured, gaps)

    def shape(self, sweep: Sweep, data: Measurements) -> Array:
        """The bound with each measured constant held fixed, so that no estimate can tilt its slope."""
        if self.rate is not None:
            return _along(self.rate, sweep, {})
        fixed = {name: np.full(len(sweep.x), s.samples(data).mean()) for name, s in self.constants.items()}
        return _along(self.expression, sweep, fixed)


def _along(expression: Expression, sweep: Sweep, measured: Mapping[str, Any], gaps: bool = False) -> Array:
    values = []
    for i, setting in enumerate(sweep.settings):
        known = {**setting, **{name: column[i] for name, column in measured.items()}}
        try:
            values.append(expression.value(**{name: known[name] for name in expression.names}))
        except ValueError:
            if not gaps:
                raise
            values.append(np.nan)
    return np.array(values)
