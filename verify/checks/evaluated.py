"""A formula along a path, with the series that measure those of its symbols that no setting gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from verify.checks.path import Path, Point
from verify.checks.series import Series
from verify.formulas.formula import Formula, UndefinedError
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, Rows

GIVEN = "bound"  # the symbol for a bound that is a function or a list
# A rate's bound may fall to 0 by underflow, once it has fallen by this factor.
UNDERFLOW, DEEP_FALL = 1e-250, 1e16


@dataclass(frozen=True)
class Evaluated(Series):
    """A `pooled` input is measured on a path of its own, and has one value for all points: its largest mean.

    `given` gives the symbol GIVEN its value at a point.
    """

    formula: Formula
    inputs: Mapping[str, Series]
    pooled: tuple[str, ...] = ()
    given: Callable[[Point], float] | None = None

    def rows(self, data: Measurements) -> Rows:
        """The value in each trial; a single one if nothing in the formula is measured."""
        if self.formula.expression.is_Symbol and self.inputs and not self.pooled:
            return self.inputs[self.formula.symbols[0]].rows(data)
        values = self._numbers(self.path) | self._measured(data)
        result = _each_point(self.formula.by_trial(values), self.path)
        # A gap in an input, or an infinite prediction, is no fault of the formula's.
        is_given = all(np.isfinite(values[name]).all() for name in self.inputs)
        return self._defined(result, values) if is_given and not data.has_gaps else result

    def at_means(self, data: Measurements) -> Array:
        """The value at each point with every input at its mean; NaN where it has none."""
        values = self.formula.at_means(self._numbers(self.path) | self._measured(data))
        return np.broadcast_to(values, self.path.x.shape)

    def as_rate(self, data: Measurements, path: Path) -> Array:
        """The value along a path with each input held fixed, so that no estimate can tilt its slope."""
        values = self._numbers(path) | {name: rows.mean() for name, rows in self._measured(data).items()}
        rate = self._defined(_each_point(self.formula.by_trial(values), path), values)[:, 0]
        known = rate[rate > UNDERFLOW]
        if len(known) and rate.min() >= 0 and known.max() > DEEP_FALL * known.min():
            ordered = rate[::-1] if path.to_zero else rate
            if (ordered[: len(known)] > UNDERFLOW).all():
                return np.where(rate > UNDERFLOW, rate, 0)
        if rate.min() <= 0:
            raise UndefinedError(
                f"the formula {self.formula.text!r} is {rate.min():g} at {path.places[rate.argmin()]}; "
                "a rate's bound must be above 0"
            )
        return rate

    def _numbers(self, path: Path) -> dict[str, Array]:
        if not self.given:
            return path.numbers
        return {GIVEN: np.array([[self.given(point)] for point in path.points])}

    def _measured(self, data: Measurements) -> dict[str, Array]:
        samples = {name: series.samples(data) for name, series in self.inputs.items()}
        return samples | {name: samples[name].mean(axis=1).max() for name in self.pooled}

    def _defined(self, result: Array, values: Mapping[str, Array]) -> Array:
        if np.isfinite(result).all():
            return result
        where = tuple(np.argwhere(~np.isfinite(result))[0])
        names = (name for name in self.formula.names if name not in self.formula.sequences)
        at = {name: np.broadcast_to(values[name], result.shape)[where] for name in names}
        raise self.formula.undefined(at)


def _each_point(values: Array, path: Path) -> Array:
    return np.broadcast_to(values, (len(path.points), values.shape[1]))
