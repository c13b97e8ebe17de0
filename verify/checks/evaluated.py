"""A formula along a path, with the series that measure those of its symbols that no setting gives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from verify.checks.path import Path
from verify.checks.series import Series
from verify.formulas.formula import Formula, UndefinedError
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, Rows


@dataclass(frozen=True)
class Evaluated(Series):
    """A `pooled` input is measured on a path of its own, and has one value for all points: its largest mean."""

    formula: Formula
    inputs: Mapping[str, Series]
    pooled: tuple[str, ...] = ()

    def rows(self, data: Measurements) -> Rows:
        """The value in each trial; a single one if nothing in the formula is measured."""
        if self.formula.expression.is_Symbol and self.inputs and not self.pooled:
            return self.inputs[self.formula.symbols[0]].rows(data)
        values = self.path.numbers | self._measured(data)
        result = _each_point(self.formula.by_trial(values), self.path)
        # A gap in an input, or an infinite prediction, is no fault of the formula's.
        is_given = all(np.isfinite(values[name]).all() for name in self.inputs)
        return self._defined(result, values) if is_given and not data.has_gaps else result

    def at_means(self, data: Measurements) -> Array:
        """The value at each point with every input at its mean; NaN where it has none."""
        values = self.formula.at_means(self.path.numbers | self._measured(data))
        return np.broadcast_to(values, self.path.x.shape)

    def as_rate(self, data: Measurements, path: Path) -> Array:
        """The value along a path with each input held fixed, so that no estimate can tilt its slope."""
        values = path.numbers | {name: rows.mean() for name, rows in self._measured(data).items()}
        rate = self._defined(_each_point(self.formula.by_trial(values), path), values)[:, 0]
        if rate.min() <= 0:
            raise UndefinedError(
                f"the formula {self.formula.text!r} is {rate.min():g} at {path.places[rate.argmin()]}; "
                "a rate's bound must be above 0"
            )
        return rate

    def _measured(self, data: Measurements) -> dict[str, Array]:
        samples = {name: series.samples(data) for name, series in self.inputs.items()}
        return samples | {name: samples[name].mean(axis=1).max() for name in self.pooled}

    def _defined(self, result: Array, values: Mapping[str, Array]) -> Array:
        if np.isfinite(result).all():
            return result
        where = tuple(np.argwhere(~np.isfinite(result))[0])
        at = {name: np.broadcast_to(values[name], result.shape)[where] for name in self.formula.names}
        raise self.formula.undefined(at)


def _each_point(values: Array, path: Path) -> Array:
    return np.broadcast_to(values, (len(path.points), values.shape[1]))
