"""The rule for an inequality that single runs must meet with a given probability."""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array, binomial_limits, miss_chance
from verify.verdicts.judgement import Judgement, Shortfall


def judge_probability(
    failures: Array, runs: Array, allowed: Array, points: Sequence[str], sequential: bool = False
) -> Judgement:
    """Judge that at every point a run fails with probability at most `allowed`."""
    risk = miss_chance(int(runs.min()), sequential, "median")
    _, low, high = binomial_limits(failures, runs, risk)
    wide_low = binomial_limits(failures, runs, risk / len(runs)).low

    def at(excess: Array) -> str:
        i = int(np.argmax(excess))
        counted = f"{failures[i]:,.0f} of {runs[i]:,.0f} runs break the bound"
        return (
            f"at {points[i]}: {counted} (a share of {low[i]:.2g} to {high[i]:.2g}), and {allowed[i]:.3g} may"
        )

    if (wide_low > allowed).any():
        return Judgement(Verdict.VIOLATED, f"Runs fail too often {at(wide_low - allowed)}.")
    if (high <= allowed).all():
        return Judgement(Verdict.HOLDS, f"Runs fail seldom enough everywhere; closest {at(high - allowed)}.")
    reason = f"Runs may fail too often {at(high - allowed)}."
    if not allowed.all():
        return Judgement(Verdict.INCONCLUSIVE, f"{reason} No sample can show that something never happens.")
    return Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(factor_to_settle(failures, runs, allowed, risk)))


def factor_to_settle(failures: Array, runs: Array, allowed: Array, risk: float) -> float:
    """How many times the runs would decide it, if the shares stayed where they are. This is Chernoff's bound."""
    shares, allowed = failures / runs, np.clip(allowed, 0, 1)
    divergence = rel_entr(shares, allowed) + rel_entr(1 - shares, 1 - allowed)
    is_over = shares > allowed
    with np.errstate(divide="ignore"):
        factors = np.log(np.where(is_over, len(runs), 1) / risk) / np.maximum(divergence, 0) / runs
    return float(factors[is_over].min() if is_over.any() else factors.max())
