"""Whole numbers that floating point just misses: 64^(1/3) comes out as 3.9999999999999996."""

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.model.validation import Array

ROUND_OFF = 1e-14  # relative. A root of 10^18 is off by 2e-15, since its exponent is rounded too.


def snapped(values: ArrayLike) -> Array:
    """Return the values, with the whole number in place of each that is within round-off of one."""
    nearest = np.rint(values)
    with np.errstate(invalid="ignore"):  # inf - inf
        return np.where(np.abs(values - nearest) <= ROUND_OFF * np.abs(nearest), nearest, values)
