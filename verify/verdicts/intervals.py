"""Confidence limits for the mean or the median of independent trials."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv, stdtrit

Array = NDArray[np.float64]
Rows = Array | list[Array]  # the trials at each point; a list where their number varies

# The chance that a rule's limits miss. It is a fifth of the 1% promised, to leave room for skewed noise.
MISS_CHANCE = 0.002
MIN_TRIALS = 4
# One look of several gets less. With few trials it gets less still, since skew then fools an interval most.
LOOK_CHANCE, AMPLE_TRIALS = 0.001, 64
AGREEMENT = 1e-12  # relative; trials that differ by less are the same value, summed in another order
DOUBLE = float(np.finfo(float).eps)  # the precision of values, unless they come in a coarser one
QUANTILE_METHOD: Final = "median_unbiased"


class Limits(NamedTuple):
    """An estimate with its lower and upper confidence limits, each of shape (points,)."""

    centre: Array
    low: Array
    high: Array


def miss_chance(trials: int, sequential: bool, statistic: str = "mean") -> float:
    """Return the chance with which a limit may miss. It is less for a `sequential` look, which others may follow."""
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


def quantile_limits(rows: Iterable[Array], risk: float, shares: Iterable[float] = repeat(0.5)) -> Limits:
    """Return the order statistics that each miss the quantile with probability at most `risk`."""
    limits = []
    for row, share in zip(rows, shares, strict=False):
        under, over = _rank(len(row), share, risk), _rank(len(row), 1 - share, risk)
        ordered = np.concatenate([[-np.inf], np.sort(row), [np.inf]])
        limits.append((np.quantile(row, share, method=QUANTILE_METHOD), ordered[under], ordered[-1 - over]))
    return Limits(*np.array(limits).T)


@lru_cache(maxsize=256)
def _rank(trials: int, share: float, risk: float) -> int:
    """Return the rank of the last order statistic that exceeds the quantile with probability at most `risk`."""
    return int(np.sum(bdtr(np.arange(trials), trials, share) <= risk))


def binomial_limits(hits: Array, trials: Array, risk: float) -> Limits:
    """Return Clopper and Pearson's limits, which each miss the probability at most `risk` of the time."""
    misses = trials - hits
    low = np.where(hits > 0, betaincinv(hits, misses + 1, risk), 0)
    return Limits(hits / trials, low, np.where(misses > 0, betaincinv(hits + 1, misses, 1 - risk), 1))


def stacked(rows: Rows) -> Rows:
    """Return the rows as one array, if they are equally long."""
    return rows if isinstance(rows, np.ndarray) or len(set(map(len, rows))) > 1 else np.array(rows)


def per_row(statistic: Callable[..., Any], rows: Rows) -> Array:
    """Apply a NumPy reduction to each row."""
    rows = stacked(rows)
    return statistic(rows, axis=1) if isinstance(rows, np.ndarray) else np.array(list(map(statistic, rows)))


def tables_of(rows: Rows) -> list[Array]:
    """Return the rows as arrays of shape (points, trials): one in all, or one a row if their lengths differ."""
    rows = stacked(rows)
    return [rows] if isinstance(rows, np.ndarray) else [row[None] for row in rows]


def round_off(precision: float) -> float:
    """Return the relative difference that a computation in this precision may owe to round-off."""
    if precision > 1e-4:  # in half precision a hundred roundings would hide a false bound
        return 2 * precision
    return max(1e-9, 100 * precision)


def standard_errors(rows: Rows) -> Array:
    """Return the standard error of each row's mean; infinite for a single trial."""
    others = np.array([len(row) for row in rows]) - 1
    return np.where(others, per_row(np.std, rows) / np.sqrt(np.maximum(others, 1)), np.inf)


def leave_one_out(row: Array) -> Array:
    """Return the mean without each trial in turn, along the last axis."""
    return (row.sum(axis=-1, keepdims=True) - row) / (row.shape[-1] - 1)


def largest(*candidates: Array, rank: int = 0) -> Array:
    """Return, at each point, the trials of the candidate with the largest mean (or the next, by `rank`)."""
    stack = np.array(candidates)
    return stack[np.argsort(-stack.mean(axis=2), axis=0)[rank], np.arange(stack.shape[1])]
