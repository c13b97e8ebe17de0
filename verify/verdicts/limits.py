"""Rules for claims that come with their constant: inequalities and equalities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verify.verdicts.intervals import (
    AGREEMENT,
    DOUBLE,
    MIN_TRIALS,
    Array,
    Limits,
    Rows,
    binomial_limits,
    mean_limits,
    miss_chance,
    per_row,
    round_off,
    stacked,
)
from verify.verdicts.probability import factor_to_settle
from verify.verdicts.rates.slopes import HEAVY_TAIL, tail_index
from verify.verdicts.result import (
    SOME_TRIALS,
    Position,
    Reason,
    Result,
    Shortfall,
    Side,
    because,
    holds,
    inconclusive,
    trials_to_settle,
    violated,
)

ZERO_TRIALS = 3072  # that must all draw 0 to break a bound, since zeros give no scale for a rare other value


def judge_inequality(
    rows: Rows,
    bound: Array,
    points: Sequence[Position],
    sequential: bool = False,
    *,
    side: Side = Side.UPPER,
    exact: bool = False,
    precision: float = DOUBLE,
    draws: Sequence[bool] = (),
) -> Result:
    """Judge `mean(rows[i]) <= bound[i]` at every point, or >= for the lower side.

    exact: trials that agree cannot be hiding rare values.
    draws: whether the model drew anything at each point.
    """
    rows = stacked(rows)
    ceiling = side * bound + round_off(precision) * np.abs(bound)
    are_counts = not exact and all(len(row) > 1 and ((row == 0) | (row == 1)).all() for row in rows)
    hits, counts = per_row(np.sum, rows), np.array([len(row) for row in rows], float)
    risk = miss_chance(len(rows[0]), sequential, "median" if are_counts else "mean")
    if are_counts:
        narrow, wide = binomial_limits(hits, counts, risk), binomial_limits(hits, counts, risk / len(bound))
    else:
        narrow, wide = _limits(rows, risk, exact), _limits(rows, risk / len(bound), exact)
    mean = narrow.centre
    ends = (wide.low, narrow.high) if side == Side.UPPER else (narrow.low, wide.high)
    low, high = np.where(_are_noise_free(rows, bound, draws), mean, ends)
    least, most = (low, high) if side == Side.UPPER else (-high, -low)
    scale = np.where(bound == 0, 1, np.abs(bound))

    def at(excess: Array) -> dict[str, Any]:
        i = int(np.argmax((excess - side * bound) / scale))
        return {
            "at": points[i],
            "mean": (mean[i], low[i], high[i]),
            "bound": bound[i],
            "side": side,
            "is_exact": exact,
        }

    has_drawn = np.array(draws, bool) if len(draws) and not exact else False
    only_zeros = sequential & has_drawn & (per_row(np.count_nonzero, rows) == 0) & (counts < ZERO_TRIALS)
    if (sure := np.where(only_zeros, -np.inf, least) > ceiling).any():
        return violated("inequality.broken", **at(np.where(sure, least, -np.inf)))
    if (least > ceiling).any():
        return inconclusive("inequality.zeros", Shortfall(ZERO_TRIALS / len(rows[0])), at=at(least)["at"])
    if (most > ceiling).any():
        if are_counts:
            failures, allowed = (hits, bound) if side == Side.UPPER else (counts - hits, 1 - bound)
            shortfall = Shortfall(
                factor_to_settle(failures, counts, allowed, risk) if allowed.min() > 0 else None
            )
        else:
            reach = np.where(side * mean > ceiling, side * mean - least, most - side * mean)
            shortfall = trials_to_settle(ceiling - side * mean, reach, _pace(rows))
        return inconclusive("inequality.noisy", shortfall, **at(most)).adding(*_hint(rows, exact))
    is_positive = side == Side.UPPER and per_row(np.min, rows).min() >= 0
    if is_positive and (tail := tail_index(rows)) > 2 * HEAVY_TAIL:
        return inconclusive("inequality.heavy_tail", SOME_TRIALS, tail=tail)
    # Rare large values could lift the mean over the bound unseen, so more trials make it surer.
    return holds("inequality.met", SOME_TRIALS, **at(most))


def judge_equality(
    gaps: Rows, allowance: float, points: Sequence[Position], sequential: bool = False, *, exact: bool = False
) -> Result:
    """Judge `|mean(gaps[i])| <= allowance` at every point. Unless `exact`, a gap of 1 may be rare enough to hide."""
    risk = miss_chance(len(gaps[0]), sequential)
    mean, low, high = _limits(gaps, risk, exact, unseen=1.0)
    _, wide_low, wide_high = _limits(gaps, risk / len(mean), exact, unseen=1.0)
    nearest, furthest = np.maximum(wide_low, -wide_high), np.maximum(high, -low)

    def at(distance: Array) -> dict[str, Any]:
        i = int(np.argmax(distance))
        return {"at": points[i], "gap": (mean[i], low[i], high[i]), "allowance": allowance}

    if nearest.max() > allowance:
        return violated("equality.broken", **at(nearest))
    if furthest.max() > allowance:
        size = np.abs(mean)
        reach = np.where(size > allowance, size - nearest, furthest - size)
        shortfall = trials_to_settle(allowance - size, reach, _pace(gaps))
        return inconclusive("equality.noisy", shortfall, **at(furthest)).adding(*_hint(gaps, exact))
    return holds("equality.met", **at(furthest))


def _limits(rows: Rows, risk: float, exact: bool, unseen: float | None = None) -> Limits:
    """Return limits for the mean, widened where all trials agree, since a rare other value may have been missed.

    That value is `unseen` away from theirs: by default their own size, and for zeros the largest at any point.
    """
    mean, low, high = mean_limits(rows, risk)
    agree = _have_no_spread(rows)
    if exact or not agree.any():
        return Limits(mean, low, high)
    counts = np.array([len(row) for row in rows], float)
    step = unseen or np.where(mean == 0, max(np.abs(row).max() for row in rows) or 1, np.abs(mean))
    reach = np.where(agree, step * binomial_limits(0 * counts, counts, risk).high, 0)
    return Limits(mean, low - reach, high + reach)


def _are_noise_free(rows: Rows, bound: Array, draws: Sequence[bool]) -> np.ndarray:
    """Return the points at which a noisy model has no noise, as at p = 0 or in a first step.

    Their trials agree, and either drew nothing or give the bound itself, which is no coincidence.
    """
    agree = _have_no_spread(rows)
    is_drawless = np.logical_not(draws) if any(draws) else False
    is_bound = np.abs(per_row(np.mean, rows) - bound) <= AGREEMENT * np.abs(bound)
    return agree & (is_drawless | is_bound) & (not agree.all())


def _have_no_spread(rows: Rows) -> np.ndarray:
    return per_row(np.ptp, rows) <= AGREEMENT * np.abs(per_row(np.mean, rows))


def _pace(rows: Rows) -> Array:
    """Return the root of the trials as which the limits close in."""
    return np.where(_have_no_spread(rows), 1, 2)


def _hint(rows: Rows, exact: bool) -> list[Reason]:
    has_too_few = min(map(len, rows)) < MIN_TRIALS
    return [because("if_exact")] if _have_no_spread(rows).all() and (has_too_few or not exact) else []
