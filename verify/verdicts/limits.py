"""Rules for claims that come with their constant: inequalities and equalities."""

from collections.abc import Sequence

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array, Rows, mean_limits, miss_chance
from verify.verdicts.judgement import SOME_TRIALS, Judgement, undecided
from verify.verdicts.rate import HEAVY_TAIL
from verify.verdicts.slopes import tail_index

ROUNDING = 1e-9


def judge_inequality(rows: Rows, bound: Array, points: Sequence[str], sequential: bool = False) -> Judgement:
    """Judge `mean(rows[i]) <= bound[i]` at every point. `points` names them, as in "n = 64"."""
    ceiling = bound + ROUNDING * np.abs(bound)
    risk = miss_chance(len(rows[0]), sequential)
    mean, _, high = mean_limits(rows, risk)
    low = mean_limits(rows, risk / len(bound)).low
    scale = np.where(bound == 0, 1, np.abs(bound))

    def at(excess: Array) -> str:
        i = int(np.argmax((excess - bound) / scale))
        return f"at {points[i]}: {_with_limits(mean[i], low[i], high[i])} against {bound[i]:.3g}"

    if (low > ceiling).any():
        return Judgement(Verdict.VIOLATED, f"The mean is above the bound {at(low)}.")
    if (high > ceiling).any():
        reach = np.where(mean > ceiling, mean - low, high - mean)
        return undecided(f"The interval reaches past the bound {at(high)}.", ceiling - mean, reach)
    if all(row.min() >= 0 for row in rows) and (tail := tail_index(rows)) > 2 * HEAVY_TAIL:
        return Judgement(
            Verdict.INCONCLUSIVE,
            f"The trials are so heavy-tailed (Hill estimate {tail:.2f}) that their mean may not exist.",
            SOME_TRIALS,
        )
    # Rare large values could lift the mean over the bound unseen, so more trials make it surer.
    return Judgement(
        Verdict.HOLDS, f"The mean is under the bound everywhere; closest {at(high)}.", SOME_TRIALS
    )


def judge_equality(
    gaps: Rows, allowance: float, points: Sequence[str], sequential: bool = False
) -> Judgement:
    """Judge `|mean(gaps[i])| <= allowance` at every point."""
    risk = miss_chance(len(gaps[0]), sequential)
    mean, low, high = mean_limits(gaps, risk)
    _, wide_low, wide_high = mean_limits(gaps, risk / len(mean))
    nearest, furthest = np.maximum(wide_low, -wide_high), np.maximum(high, -low)

    def at(distance: Array) -> str:
        i = int(np.argmax(distance))
        return f"{_with_limits(mean[i], low[i], high[i])} at {points[i]}; the allowance is ±{allowance:g}"

    if nearest.max() > allowance:
        return Judgement(Verdict.VIOLATED, f"The gap is {at(nearest)}.")
    if furthest.max() > allowance:
        size = np.abs(mean)
        reach = np.where(size > allowance, size - nearest, furthest - size)
        return undecided(f"The gap is {at(furthest)}.", allowance - size, reach)
    return Judgement(Verdict.HOLDS, f"The widest gap is {at(furthest)}.")


def _with_limits(mean: float, low: float, high: float) -> str:
    if not np.isfinite(high):
        return f"{mean:.3g} (too few trials for an interval)"
    return (
        f"{mean:.3g}"
        if high - low < ROUNDING * max(abs(mean), 1e-3)
        else f"{mean:.3g} ({low:.3g} to {high:.3g})"
    )
