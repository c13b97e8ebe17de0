"""A quantile of the trials, in a form that the rules for means can judge."""

import numpy as np
from scipy.special import stdtrit

from verify.verdicts.intervals import QUANTILE_METHOD, Array
from verify.verdicts.result import Side

BEYOND = 4  # trials on each side of a quantile, without which it has no error
MEDIAN = 0.5


def share_below(probability: Array, side: Side) -> Array:
    """Return the quantile that must meet a bound if single runs are to meet it with this probability."""
    return probability if side == Side.UPPER else 1 - probability


def trials_needed(share: float) -> float:
    rarer = min(share, 1 - share)
    return float(np.ceil(BEYOND / rarer - 1e-6)) if rarer > 0 else np.inf


def pseudo_values(row: Array, share: float) -> Array:
    """Return one value a trial. Their mean is the quantile, and their standard error is the quantile's.

    Each trial counts only by its side of the quantile (Bahadur, 1966), which keeps the pairing across sizes.
    The scale comes from the order statistics two standard errors to either side. With too few trials, the
    quantile is returned alone.
    """
    count, quantile = len(row), float(np.quantile(row, share, method=QUANTILE_METHOD))
    if count < trials_needed(share):
        return np.array([quantile])
    order, reach = np.argsort(row, kind="stable"), 2 * np.sqrt(count * share * (1 - share))
    first, last = np.clip(np.round((count - 1) * share + np.array([-reach, reach])), 0, count - 1).astype(int)
    low, high = row[order[[first, last]]]
    width = quantile * np.log(high / low) if low > 0 else high - low
    # The width is itself estimated, from that many spacings.
    sparsity = (
        width * (count + 1) / (last - first) * stdtrit(2 * (last - first), 0.99) / stdtrit(np.inf, 0.99)
    )
    is_above = np.isin(np.arange(count), order[round(count * share) :])
    return quantile + sparsity * (is_above - is_above.mean())
