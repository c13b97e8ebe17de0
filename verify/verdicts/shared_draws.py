"""Whether trials that were drawn in blocks share a draw within each, so that a block is worth one trial."""

import math

import numpy as np
from scipy.special import gammaln

from verify.verdicts.intervals import Array

CHANCE = 1e-6  # with which independent trials may seem to share


def share_draws(values: Array, starts: np.ndarray) -> bool:
    """Return whether the blocks that begin at `starts` differ from each other more than their trials do.

    They do if each is constant. Otherwise count each block's values above the median. Independent trials give
    multivariate hypergeometric counts, so the chance of any as unlikely is at most theirs times the number of all.
    """
    if len(starts) < 2 or not np.ptp(values) > 0:
        return False
    if (np.minimum.reduceat(values, starts) == np.maximum.reduceat(values, starts)).all():
        return True
    sizes = np.diff(starts, append=len(values))
    above = np.add.reduceat(values > np.median(values), starts, dtype=int)
    log_chance = _log_choose(sizes, above).sum() - _log_choose(sizes.sum(), above.sum())
    return log_chance + np.log(sizes[:-1] + 1).sum() < math.log(CHANCE)


def _log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
