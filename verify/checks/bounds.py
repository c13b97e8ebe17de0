"""A bound evaluated along a sweep, with its measured constants."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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

    `rate`, if given, is the part of the expression that sets the slope. A `pooled` constant is measured on
    a sweep of its own and has one value for all points, its largest mean. An `averaged` one goes in as all
    its trials, because the expression takes its own mean of them.
    """

    expression: Expression
    constants: Mapping[str, Series] = field(default_factory=dict)
    rate: Expression | None = None
    averaged: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()

    def on_fresh_draws(self) -> "Limit":
        return replace(
            self, constants={name: series.on_fresh_draws() for name, series in self.constants.items()}
        )

    def values(self, sweep: Sweep, data: Measurements) -> Array:
        """The whole bound at each point, with each constant at its mean; NaN where it has no value."""
        measured = self._measured(sweep, data).items()
        means = {name: rows if name in self.averaged else rows.mean(axis=1) for name, rows in measured}
        return evaluate(self.expression, sweep, means, gaps=True)

    def by_trial(self, sweep: Sweep, data: Measurements) -> Array:
        """The bound with each trial's own constants, shape (points, trials), or (points, 1) with none."""
        return evaluate_trials(self.expression, sweep, self._measured(sweep, data))

    def shape(self, sweep: Sweep, data: Measurements) -> Array:
        """The bound with each measured constant held fixed, so that no estimate can tilt its slope."""
        constants = {} if self.rate is not None else self.constants
        fixed = {
            name: np.full(len(sweep.x), series.samples(data).mean()) for name, series in constants.items()
        }
        shape = evaluate(self.rate or self.expression, sweep, fixed)
        if shape.min() <= 0:
            raise ValueError(
                f"the bound is {shape.min():g} at {sweep.points[shape.argmin()]}, but must be above 0"
            )
        return shape

    def _measured(self, sweep: Sweep, data: Measurements) -> dict[str, Array]:
        samples = {name: series.samples(data) for name, series in self.constants.items()}
        return {
            name: np.full((len(sweep.x), 1), rows.mean(axis=1).max()) if name in self.pooled else rows
            for name, rows in samples.items()
        }


def evaluate(
    expression: Expression, sweep: Sweep, measured: Mapping[str, Any], *, gaps: bool = False
) -> Array:
    """Evaluate at each point. With `gaps`, a point without a value gives NaN and not an error."""
    values, used = [], {*expression.names, "e", "pi"}
    for i in range(len(sweep.x)):
        known = sweep.known(i) | {name: column[i] for name, column in measured.items()}
        try:
            values.append(expression.value(**{name: value for name, value in known.items() if name in used}))
        except ValueError:
            if not gaps:
                raise
            values.append(np.nan)
    return np.array(values)


def evaluate_trials(
    expression: Expression, sweep: Sweep, measured: Mapping[str, Array], *, gaps: bool = False
) -> Array:
    """Evaluate at each point and in each trial."""
    columns = dict(zip(measured, np.broadcast_arrays(*measured.values()), strict=True))
    trials = max((rows.shape[1] for rows in columns.values()), default=1)
    each = ({name: rows[:, trial] for name, rows in columns.items()} for trial in range(trials))
    return np.column_stack([evaluate(expression, sweep, trial, gaps=gaps) for trial in each])
