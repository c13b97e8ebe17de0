"""The rule for how many of several measured levels are distinct."""

from itertools import combinations

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array, mean_limits, miss_chance
from verify.verdicts.judgement import Judgement, undecided


def judge_count(
    levels: Array, claimed: int, allowance: float, sequential: bool = False
) -> tuple[Judgement, int | None]:
    """Judge that the rows have exactly `claimed` distinct means, and return their number if it is settled.

    Two rows are equal if their paired difference lies within `allowance` of the larger one.
    """
    pairs = list(combinations(range(len(levels)), 2))
    means = levels.mean(axis=1)
    gaps = [(levels[i] - levels[j]) / max(means[i], means[j]) for i, j in pairs]
    gap, low, high = mean_limits(gaps, miss_chance(levels.shape[1], sequential) / len(pairs))
    equal, apart = np.maximum(high, -low) <= allowance, np.maximum(low, -high) > allowance
    if not (equal | apart).all():
        reason = f"Noise hides whether two of the values agree to within {allowance:.0%}."
        return undecided(reason, np.abs(np.abs(gap) - allowance), (high - low) / 2), None
    repeats = {j for (_, j), same in zip(pairs, equal, strict=True) if same}
    distinct = sorted((mean for i, mean in enumerate(means) if i not in repeats), reverse=True)
    listed = ", ".join(f"{mean:.3g}" for mean in distinct)
    reason = (
        f"There {'is 1 distinct value' if len(distinct) == 1 else f'are {len(distinct)} distinct values'}"
    )
    verdict = Verdict.HOLDS if len(distinct) == claimed else Verdict.VIOLATED
    return Judgement(verdict, f"{reason}: {listed}."), len(distinct)
