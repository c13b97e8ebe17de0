"""Where a falling error meets round-off, and stops saying anything of the method."""

import numpy as np

from verify.verdicts.intervals import DOUBLE, Array
from verify.verdicts.rates.scale import MIN_SIZES

NEAR_ROUND_OFF = 1e-11  # a floor in double precision lies under this, or under the next
OF_LARGEST = 45  # times the precision, times the largest value
FALL = 1e4  # values that never fell this far may just be in small units
MARGINS = (1000, 100)  # a value within this factor of the floor is bent by it; the second if sizes are scarce
REBOUND = 10  # round-off can build up again, but a rise beyond this factor above that level is real
ONE_ULP = (0.045, 9)  # times the precision; values that end here are at the floor, though no stall shows yet
ALL_ROUND_OFF = 450  # times the precision
SINGLE_PRECISION = 5e-7


def rows_above_floor(x: Array, values: Array, precision: float = DOUBLE, resolution: float = 0.0) -> int:
    """Return how many of the first values come before any stall near round-off. `x` ascends towards the limit.

    resolution: under this they are known to be round-off, being a difference of far larger numbers.
    """
    size = np.abs(values)
    if size[-1] <= resolution > 0:
        return max(1, len(np.trim_zeros(size > resolution, "b")))
    level = max(NEAR_ROUND_OFF, OF_LARGEST * precision * max(1.0, size.max()))
    low = np.flatnonzero((size > 0) & (size <= min(level, size.max() / FALL)))
    peak = int(np.argmax(size))
    if not len(low) or low[0] <= peak or size[low[0] :].max() > REBOUND * level:
        return len(values)
    usual = np.log(size[peak] / size[low[0]]) / (x[low[0]] - x[peak])
    later = low[0] + np.flatnonzero(size[low[0] :])
    floor = _floor(x[later], size[later], usual)
    if floor is None and ONE_ULP[0] <= size[later[-1]] / precision <= ONE_ULP[1] * max(1.0, size.max()):
        floor = size[later[-1]]
    if floor is None:
        return int(later[-1]) + 1
    reached = later[np.argmax(size[later] <= floor)]
    clear, usable = (int(np.flatnonzero(size[:reached] > margin * floor).max()) + 1 for margin in MARGINS)
    return max(clear, min(usable, MIN_SIZES))


def rows_before_cancellation(h: Array, values: Array, precision: float = DOUBLE) -> int:
    """Return the same for a descending step h, where a difference quotient's round-off grows like 1/h or 1/h²."""
    size = np.abs(values)
    lowest = int(np.argmin(np.where(size > 0, size, np.inf)))
    least, after = size[lowest], size[lowest:]
    is_v_shaped = 0 < least <= size[0] / FALL and after.max() >= REBOUND * least
    if (
        not is_v_shaped
        or (after * h[lowest:] ** 2).max() > OF_LARGEST * precision * max(1.0, size[0])
        or least > max(SINGLE_PRECISION, 30 * precision**0.5)
    ):
        return len(values)
    return int(np.flatnonzero(size[:lowest] > MARGINS[1] / 3 * least).max()) + 1


def may_be_real_floor(values: Array, precision: float) -> bool:
    """Return whether a floor in a coarse precision is round-off only if far larger numbers went into the values."""
    size = np.abs(values)
    return precision > DOUBLE and size.min() > max(NEAR_ROUND_OFF, ONE_ULP[1] * precision * size.max())


def _floor(x: Array, size: Array, usual: float) -> float | None:
    """Return the median of the values from which on they fall at under a quarter of their usual pace, if they do."""
    logs = np.log(size)
    ends = range(len(x) - 1, max(len(x) - 2 - max(2, len(x) // 20), 0), -1)  # the last may be small by luck
    for end in ends:
        stalled = np.flatnonzero(logs[:end] - logs[end] < usual / 4 * (x[end] - x[:end]))
        if len(stalled) and (end == len(x) - 1 or end - stalled[0] >= len(x) - end):
            return float(min(np.median(size[stalled[0] + 1 :]), size[0]))
    return None
