"""Confidence limits for the mean or the median of independent trials."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, stdtrit

Array = NDArray[np.float64]
Rows = Array | list[Array]  # the trials at each point; a list where their number varies

# The chance that a rule's limits miss. It is a fifth of the 1% promised, to leave room for skewed noise.
MISS_CHANCE = 0.002
MIN_TRIALS = 4


class Limits(NamedTuple):
    """An estimate with its lower and upper confidence limits, each of shape (points,)."""

    centre: Array
    low: Array
    high: Array


def mean_limits(rows: Iterable[Array], risk: float) -> Limits:
    """Return limits that each miss the mean with probability about `risk`.

    Skewed trials fool Student's limit on the side of their long tail, so each limit is the wider of
    Student's and the skewness-corrected one of Hall (1992).
    """
    return Limits(*np.array([_mean_limits(row, risk) for row in rows]).T)


def median_limits(rows: Iterable[Array], risk: float) -> Limits:
    """Return the order statistics that each miss the median with probability at most `risk`."""
    limits = []
    for row in rows:
        outside = int(np.sum(bdtr(np.arange(len(row)), len(row), 0.5) <= risk))
        ordered = np.concatenate([[-np.inf], np.sort(row), [np.inf]])
        limits.append((np.median(row), ordered[outside], ordered[-1 - outside]))
    return Limits(*np.array(limits).T)


def standard_errors(rows: Iterable[Array]) -> Array:
    """Return the standard error of each row's mean; infinite for a single trial."""
    return np.array([np.std(row, ddof=1) / np.sqrt(len(row)) if len(row) > 1 else np.inf for row in rows])


def leave_one_out(row: Array) -> Array:
    """Return the mean without each trial in turn, along the last axis."""
    return (row.sum(axis=-1, keepdims=True) - row) / (row.shape[-1] - 1)


def _mean_limits(row: Array, risk: float) -> tuple[float, float, float]:
    count, mean = len(row), float(np.mean(row))
    if count < MIN_TRIALS:
        return mean, -np.inf, np.inf
    spread = float(np.std(row, ddof=1))
    if spread <= 1e-14 * abs(mean):
        return mean, mean, mean
    student = stdtrit(count - 1, 1 - risk) / np.sqrt(count) * np.array([1.0, -1.0])
    skew = float(np.mean(((row - mean) / spread) ** 3))
    hall = (
        student if abs(skew) < 1e-6 else 3 / skew * (np.cbrt(1 + skew * (student - skew / (6 * count))) - 1)
    )
    return mean, mean - spread * max(student[0], hall[0]), mean - spread * min(student[1], hall[1])
