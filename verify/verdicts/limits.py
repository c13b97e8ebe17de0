"""Rules for claims that come with their constant: inequalities and equalities."""

from collections.abc import Sequence

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import (
    AGREEMENT,
    MIN_TRIALS,
    Array,
    Limits,
    Rows,
    binomial_limits,
    mean_limits,
    miss_chance,
    per_row,
)
from verify.verdicts.judgement import IF_EXACT, SOME_TRIALS, Judgement, Shortfall, Side, undecided
from verify.verdicts.probability import factor_to_settle
from verify.verdicts.slopes import HEAVY_TAIL, tail_index

ROUNDING = 1e-9
WRONG_SIDE, RIGHT_SIDE = (
    {Side.UPPER: "above", Side.LOWER: "under"},
    {Side.UPPER: "under", Side.LOWER: "above"},
)


def judge_inequality(
    rows: Rows,
    bound: Array,
    points: Sequence[str],
    sequential: bool = False,
    *,
    side: Side = Side.UPPER,
    exact: bool = False,
) -> Judgement:
    """Judge `mean(rows[i]) <= bound[i]` at every point, or >= for the lower side.

    points: their names, as in "n = 64". exact: trials that agree cannot be hiding rare values.
    """
    ceiling = side * bound + ROUNDING * np.abs(bound)
    are_counts = not exact and all(len(row) > 1 and np.isin(row, (0, 1)).all() for row in rows)
    hits, counts = np.array([(row.sum(), len(row)) for row in rows]).T
    risk = miss_chance(len(rows[0]), sequential, "median" if are_counts else "mean")
    if are_counts:
        narrow, wide = binomial_limits(hits, counts, risk), binomial_limits(hits, counts, risk / len(bound))
    else:
        narrow, wide = _limits(rows, risk, exact), _limits(rows, risk / len(bound), exact)
    mean = narrow.centre
    low, high = (wide.low, narrow.high) if side == Side.UPPER else (narrow.low, wide.high)
    least, most = (low, high) if side == Side.UPPER else (-high, -low)
    scale = np.where(bound == 0, 1, np.abs(bound))

    def at(excess: Array) -> str:
        i = int(np.argmax((excess - side * bound) / scale))
        return f"at {points[i]}: {_with_limits(mean[i], low[i], high[i])} against {bound[i]:.3g}"

    if (least > ceiling).any():
        return Judgement(Verdict.VIOLATED, f"The mean is {WRONG_SIDE[side]} the bound {at(least)}.")
    if (most > ceiling).any():
        reason = f"The interval reaches past the bound {at(most)}.{_hint(rows, exact)}"
        if are_counts:
            failures, allowed = (hits, bound) if side == Side.UPPER else (counts - hits, 1 - bound)
            factor = factor_to_settle(failures, counts, allowed, risk)
            return Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(factor if allowed.min() > 0 else None))
        reach = np.where(side * mean > ceiling, side * mean - least, most - side * mean)
        return undecided(reason, ceiling - side * mean, reach, _pace(rows))
    is_positive = side == Side.UPPER and all(row.min() >= 0 for row in rows)
    if is_positive and (tail := tail_index(rows)) > 2 * HEAVY_TAIL:
        return Judgement(
            Verdict.INCONCLUSIVE,
            f"The trials are so heavy-tailed (Hill estimate {tail:.2f}) that their mean may not exist.",
            SOME_TRIALS,
        )
    # Rare large values could lift the mean over the bound unseen, so more trials make it surer.
    reason = f"The mean is {RIGHT_SIDE[side]} the bound everywhere; closest {at(most)}."
    return Judgement(Verdict.HOLDS, reason, SOME_TRIALS)


def judge_equality(
    gaps: Rows, allowance: float, points: Sequence[str], sequential: bool = False, *, exact: bool = False
) -> Judgement:
    """Judge `|mean(gaps[i])| <= allowance` at every point. Unless `exact`, a gap of 1 may be rare enough to hide."""
    risk = miss_chance(len(gaps[0]), sequential)
    mean, low, high = _limits(gaps, risk, exact, unseen=1.0)
    _, wide_low, wide_high = _limits(gaps, risk / len(mean), exact, unseen=1.0)
    nearest, furthest = np.maximum(wide_low, -wide_high), np.maximum(high, -low)

    def at(distance: Array) -> str:
        i = int(np.argmax(distance))
        return f"{_with_limits(mean[i], low[i], high[i])} at {points[i]}; the allowance is ±{allowance:g}"

    if nearest.max() > allowance:
        return Judgement(Verdict.VIOLATED, f"The gap is {at(nearest)}.")
    if furthest.max() > allowance:
        size = np.abs(mean)
        reach = np.where(size > allowance, size - nearest, furthest - size)
        return undecided(
            f"The gap is {at(furthest)}.{_hint(gaps, exact)}", allowance - size, reach, _pace(gaps)
        )
    return Judgement(Verdict.HOLDS, f"The widest gap is {at(furthest)}.")


def _limits(rows: Rows, risk: float, exact: bool, unseen: float | None = None) -> Limits:
    """Trials that all agree may still hide a value that is `unseen` away from theirs.

    By default that is their own size; for zeros, the size of the largest value at any point.
    """
    mean, low, high = mean_limits(rows, risk)
    if exact:
        return Limits(mean, low, high)
    counts = np.array([len(row) for row in rows], float)
    step = unseen or np.where(mean == 0, max(np.abs(row).max() for row in rows) or 1, np.abs(mean))
    reach = np.where(_have_no_spread(rows), step * binomial_limits(0 * counts, counts, risk).high, 0)
    return Limits(mean, low - reach, high + reach)


def _have_no_spread(rows: Rows) -> np.ndarray:
    return per_row(np.ptp, rows) <= AGREEMENT * np.abs(per_row(np.mean, rows))


def _pace(rows: Rows) -> Array:
    """Limits close in as this root of the trials."""
    return np.where(_have_no_spread(rows), 1, 2)


def _hint(rows: Rows, exact: bool) -> str:
    has_too_few = min(map(len, rows)) < MIN_TRIALS
    return f" {IF_EXACT}" if _have_no_spread(rows).all() and (has_too_few or not exact) else ""


def _with_limits(mean: float, low: float, high: float) -> str:
    if not np.isfinite(high):
        return f"{mean:.3g} (too few trials for an interval)"
    return (
        f"{mean:.3g}"
        if high - low < ROUNDING * max(abs(mean), 1e-3)
        else f"{mean:.3g} ({low:.3g} to {high:.3g})"
    )
