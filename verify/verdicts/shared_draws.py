"""Whether trials that were drawn in blocks share a draw within each, so that a block is worth one trial."""

import numpy as np
from scipy.special import rel_entr

from verify.verdicts.intervals import AGREEMENT, Array

SHARES = (0.5, 0.9)
CHANCE = 1e-6  # with which independent trials may seem to share


def share_draws(values: Array, starts: np.ndarray) -> bool:
    """Return whether the blocks that begin at `starts` differ from each other more than their trials do.

    They do if each is constant. Otherwise count each block's values above the median, and those above the top decile.
    Among independent trials each count is hypergeometric, and none may lie further out than chance allows for all.
    """
    if len(starts) < 2 or not np.ptp(values) > AGREEMENT * np.abs(values).max():
        return False
    if (np.minimum.reduceat(values, starts) == np.maximum.reduceat(values, starts)).all():
        return True
    sizes = np.diff(starts, append=len(values))
    levels = np.sort(values)[[int(share * (len(values) - 1)) for share in SHARES]]
    counts = np.add.reduceat(values > levels[:, None], starts, axis=1, dtype=int)
    totals = counts.sum(axis=1, keepdims=True)
    # Hoeffding's bound on each tail holds without replacement too, as the divergence of the share from its mean.
    shares, means = counts / sizes, totals / len(values)
    surprise = sizes * (rel_entr(shares, means) + rel_entr(1 - shares, 1 - means))
    return bool(surprise.max() > np.log(2 * counts.size / CHANCE))
