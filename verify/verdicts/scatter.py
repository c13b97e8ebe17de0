"""The growth of exact values whose local slopes go up and down, as uneven meshes make them."""

from verify.verdicts.blocks import Ratios
from verify.verdicts.growth import MARGIN, Growth, Interval
from verify.verdicts.intervals import Array
from verify.verdicts.result import Shortfall, Side
from verify.verdicts.slopes import Slope, contrasts, line_weights, polynomial

LEVEL = 0.995  # one-sided
FITTED = 6  # sizes that the line keeps, before any of the first third is left out
BEYOND = 0.55  # the limit is taken to lie no further than this outside the last three slopes


def scatter_growth(ratios: Ratios, local_slopes: Array) -> dict[Side, Growth]:
    """Return the slope of a line, with the scatter about it as its error."""
    start = min(len(ratios.x) // 3, max(0, len(ratios.x) - FITTED))
    late = ratios.from_point(start)
    (line,) = contrasts(late, line_weights(late.x, 0)[None], polynomial(late.x, 1))
    weights = line_weights(ratios.x, start)
    return {
        Side.UPPER: _growth(line, local_slopes[-3:], weights),
        Side.LOWER: _growth(line.negated(), -local_slopes[-3:], weights),
    }


def _growth(line: Slope, last: Array, weights: Array) -> Growth:
    at_the_end = float(last[-2:].mean())  # a stall there must not be averaged away
    low = min(max(line.low(LEVEL), last.min() - BEYOND), at_the_end, line.value)
    high = max(min(line.high(LEVEL) - MARGIN, last.max() + BEYOND), at_the_end, line.value)
    limit = Interval(low, high)
    return Growth(line.value, limit, limit, weights, "rate.scattered", Shortfall(range=True))
