"""The rule for how many of several measured levels are distinct."""

from itertools import combinations

import numpy as np

from verify.verdicts.intervals import Array, mean_limits, miss_chance
from verify.verdicts.result import Result, holds, inconclusive, trials_to_settle, violated


def judge_count(levels: Array, claimed: int, allowance: float, sequential: bool = False) -> Result:
    """Judge that the rows have exactly `claimed` distinct means.

    Two rows are equal if their paired difference lies within `allowance` of the larger one.
    """
    pairs = list(combinations(range(len(levels)), 2))
    means = levels.mean(axis=1)
    gaps = [(levels[i] - levels[j]) / max(means[i], means[j]) for i, j in pairs]
    gap, low, high = mean_limits(gaps, miss_chance(levels.shape[1], sequential) / len(pairs))
    equal, apart = np.maximum(high, -low) <= allowance, np.maximum(low, -high) > allowance
    if not (equal | apart).all():
        shortfall = trials_to_settle(np.abs(np.abs(gap) - allowance), (high - low) / 2)
        return inconclusive("count.noisy", shortfall, allowance=allowance).with_details(count=None)
    repeats = {j for (_, j), same in zip(pairs, equal, strict=True) if same}
    distinct = sorted((mean for i, mean in enumerate(means) if i not in repeats), reverse=True)
    decide = holds if len(distinct) == claimed else violated
    return decide("count.found", values=distinct).with_details(count=len(distinct))
