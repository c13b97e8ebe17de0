"""The rule for an inequality that single runs must meet with a given probability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import rel_entr

from verify.verdicts.intervals import Array, binomial_limits, miss_chance
from verify.verdicts.result import SOME_TRIALS, Position, Result, Shortfall, holds, inconclusive, violated


def judge_probability(
    failures: Array, runs: Array, allowed: Array, points: Sequence[Position], sequential: bool = False
) -> Result:
    """Judge that at every point a run fails with probability at most `allowed`."""
    risk = miss_chance(int(runs.min()), sequential, "median")
    _, low, high = binomial_limits(failures, runs, risk)
    wide_low = binomial_limits(failures, runs, risk / len(runs)).low

    def at(excess: Array) -> dict[str, Any]:
        i = int(np.argmax(excess))
        counts = {"failures": failures[i], "runs": runs[i], "limits": (low[i], high[i])}
        return {"at": points[i], "allowed": allowed[i], **counts}

    if (wide_low > allowed).any():
        return violated("probability.broken", **at(wide_low - allowed))
    if (high <= allowed).all():
        return holds("probability.met", **at(high - allowed))
    if not allowed.all():
        return inconclusive("probability.never", SOME_TRIALS, runs=runs.sum())
    shortfall = Shortfall(factor_to_settle(failures, runs, allowed, risk))
    return inconclusive("probability.noisy", shortfall, **at(high - allowed))


def factor_to_settle(failures: Array, runs: Array, allowed: Array, risk: float) -> float:
    """Return how many times the runs would decide it, by Chernoff's bound, if the shares stayed as they are."""
    shares, allowed = failures / runs, np.clip(allowed, 0, 1)
    divergence = rel_entr(shares, allowed) + rel_entr(1 - shares, 1 - allowed)
    is_over = shares > allowed
    with np.errstate(divide="ignore"):
        factors = np.log(np.where(is_over, len(runs), 1) / risk) / np.maximum(divergence, 0) / runs
    return float(factors[is_over].min() if is_over.any() else factors.max())
