"""Slopes of log(mean / bound) against log size, with their standard errors."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from verify.verdicts.intervals import AGREEMENT, MIN_TRIALS, Array, Rows, leave_one_out, tables_of
from verify.verdicts.rates import few_runs
from verify.verdicts.rates.blocks import Ratios

HEAVY_TAIL = 0.7  # of the tail index


class Slope(NamedTuple):
    value: float
    stderr: float
    freedom: float

    def low(self, level: float) -> float:
        """The one-sided lower confidence limit."""
        return self.value - float(stdtrit(self.freedom, level)) * self.stderr

    def high(self, level: float) -> float:
        return self.value + float(stdtrit(self.freedom, level)) * self.stderr

    @property
    def half(self) -> float:
        """Half the width of the 95% interval."""
        return self.high(0.975) - self.value

    def negated(self) -> "Slope":
        return self._replace(value=-self.value)


def contrasts(ratios: Ratios, weights: Array, curves: Array | None = None) -> list[Slope]:
    """Return each row of weights times the log means. The errors leave out one trial at a time, if there are enough.

    Otherwise they come from what a sum of the `curves`, one a column, leaves unexplained; by default a quadratic.
    """
    rows, y = ratios.rows, ratios.log_mean
    counts = np.array([len(row) for row in rows])
    if has_modelled_errors(rows):
        variances, freedom = few_runs.variances(
            ratios, weights, polynomial(ratios.x, 2) if curves is None else curves
        )
    elif ratios.paired and np.ptp(counts) == 0:
        variances = (counts[0] - 1) * np.var(weights @ np.log(leave_one_out(np.array(rows))), axis=1)
        freedom = np.full(len(weights), counts[0] - 1.0)
    else:
        shares = weights**2 * [(len(row) - 1) * np.var(np.log(leave_one_out(row))) for row in rows] + 1e-100
        variances = shares.sum(axis=1)
        freedom = variances**2 / np.sum(shares**2 / (counts - 1), axis=1)  # Welch and Satterthwaite
    return [Slope(*each) for each in np.column_stack([weights @ y, variances**0.5, freedom]).tolist()]


def has_modelled_errors(rows: Rows) -> bool:
    return min(map(len, rows)) < MIN_TRIALS or is_noiseless(rows)


def is_noiseless(rows: Rows) -> bool:
    """Return whether the trials at each point agree. One trial cannot show that."""
    return all(
        table.shape[1] > 1 and (np.ptp(table, axis=1) <= AGREEMENT * np.abs(table[:, 0])).all()
        for table in tables_of(rows)
    )


def line_weights(x: Array, start: int | None = None) -> Array:
    """Return w such that w.y is the least-squares slope from `start` on; by default, without the first third."""
    start = len(x) // 3 if start is None else start
    centred = x[start:] - x[start:].mean()
    return np.concatenate([np.zeros(start), centred / (centred @ centred)])


def polynomial(x: Array, degree: int) -> Array:
    """Return the powers of x up to the degree, one a column."""
    return np.vander(x - x.mean(), degree + 1)


def tail_index(rows: Rows) -> float:
    """Return Hill's estimate from the top sqrt(T)/2 of each size's T trials, pooled. Above 1, no mean exists."""
    excesses: list[float] = []
    for table in tables_of(rows):
        if table.shape[1] >= MIN_TRIALS:
            top = round(np.sqrt(table.shape[1]) / 2)
            largest = np.partition(table, -top - 1, axis=1)[:, -top - 1 :]
            largest = largest[largest[:, 0] > 0]
            excesses.extend(np.log(largest[:, 1:] / largest[:, :1]).ravel())
    return float(np.mean(excesses)) if excesses else 0.0
