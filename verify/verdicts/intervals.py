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
# One look of several gets less. With few trials it gets less still, since skew then fools an interval most.
LOOK_CHANCE, AMPLE_TRIALS = 0.001, 64


class Limits(NamedTuple):
    """An estimate with its lower and upper confidence limits, each of shape (points,)."""

    centre: Array
    low: Array
    high: Array


def miss_chance(trials: int, sequential: bool, statistic: str = "mean") -> float:
    """A `sequential` look may be followed by others. A median's limits are exact, whatever the skew."""
    if not sequential:
        return MISS_CHANCE
    return LOOK_CHANCE * (1 if statistic == "median" else min(1, trials / AMPLE_TRIALS) ** 2)


def mean_limits(rows: Rows, risk: float) -> Limits:
    """Return limits that each miss the mean with probability about `risk`.

    Skewed trials fool Student's limit on the side of their long tail, so each limit is the wider of
    Student's and the skewness-corrected one of Hall (1992).
    """
    if len({len(row) for row in rows}) > 1:
        return Limits(*np.hstack([mean_limits([row], risk) for row in rows]))
    samples = np.asarray(rows)
    count, mean = samples.shape[1], samples.mean(axis=1)
    if count < MIN_TRIALS:
        return Limits(mean, np.full_like(mean, -np.inf), np.full_like(mean, np.inf))
    spread = samples.std(axis=1, ddof=1)
    spread[spread <= 1e-14 * np.abs(mean)] = 0
    scores = (samples - mean[:, None]) / np.where(spread, spread, np.inf)[:, None]
    skew = np.mean(scores * scores * scores, axis=1)
    skew[np.abs(skew) < 1e-6] = 1e-6  # Hall's limit then tends to Student's
    student = stdtrit(count - 1, 1 - risk) / np.sqrt(count) * np.array([[1.0], [-1.0]])
    hall = 3 / skew * (np.cbrt(1 + skew * (student - skew / (6 * count))) - 1)
    return Limits(
        mean, mean - spread * np.maximum(student[0], hall[0]), mean - spread * np.minimum(student[1], hall[1])
    )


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
