"""Curves as they are stored in the results, ready to be drawn."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from verify.checks.series import Series
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, Rows, standard_errors

Record = dict[str, Any]


def curve(role: str, label: str, x: Array, y: Array, **band: Array) -> Record:
    """`role` sets the line style: measured, rival, mean, bound, predicted, reference or part."""
    return {"role": role, "label": label, "x": x, "y": y, **band}


def mean_curve(role: str, label: str, x: Array, rows: Rows) -> Record:
    """The mean, in its 95% Student interval."""
    mean, counts = np.array([np.mean(row) for row in rows]), np.array([len(row) for row in rows])
    if counts.min() < 2:
        return curve(role, label, x, mean)
    with np.errstate(invalid="ignore"):  # an infinite mean has no band
        half = stdtrit(counts - 1, 0.975) * standard_errors(rows)
        return curve(role, label, x, mean, low=mean - half, high=mean + half)


def series_curve(role: str, series: Series, data: Measurements) -> Record:
    return mean_curve(role, series.label, series.sweep.x, series.samples(data))


def measured_curves(label: str, x: Array, samples: Array, statistic: str) -> list[Record]:
    """The mean with its interval; or the median within the 10% and 90% quantiles, beside mean ± std."""
    if statistic == "mean":
        return [mean_curve("measured", label, x, samples)]
    low, median, high = np.quantile(samples, [0.1, 0.5, 0.9], axis=1)
    mean, spread = samples.mean(axis=1), samples.std(axis=1, ddof=1)
    return [
        curve("measured", "median, 10–90%", x, median, low=low, high=high),
        curve("mean", "mean ± std", x, mean, low=mean - spread, high=mean + spread),
    ]
