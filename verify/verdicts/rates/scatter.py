"""The growth of exact values whose local slopes go up and down, as uneven meshes make them."""

import numpy as np

from verify.verdicts.rates.blocks import Ratios
from verify.verdicts.rates.growth import Growth, Interval
from verify.verdicts.result import Shortfall, Side

POINTS = 6  # the last ones, which are read
BEYOND = 0.3  # how far the limit may lie outside the slopes over two steps
SHARE = 0.45  # of the single slopes' standard deviation, if that is more


def scatter_growth(ratios: Ratios, points: list[int]) -> dict[Side, Growth]:
    """Return the slope across these points, within the span of the slopes over two steps, which are steadier."""
    points = points[-POINTS:]
    x, y = ratios.x[points], ratios.log_mean[points]
    over_two = (y[2:] - y[:-2]) / (x[2:] - x[:-2])
    scatter = np.std(np.diff(y) / np.diff(x), ddof=1)
    beyond = max(BEYOND, SHARE * scatter) * (1 if len(points) == POINTS else 2)
    weights = np.zeros(len(ratios.x))
    weights[[points[0], points[-1]]] = np.array([-1, 1]) / (x[-1] - x[0])

    def growth(side: Side) -> Growth:
        limit = Interval(float(min(side * over_two) - beyond), float(max(side * over_two) + beyond))
        slope = float(side * weights @ ratios.log_mean)
        return Growth(slope, limit, limit, weights, "rate.scattered", Shortfall(range=True))

    return {side: growth(side) for side in Side}
