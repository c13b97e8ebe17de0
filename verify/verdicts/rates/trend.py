"""The growth of a noisy ratio, from the slopes of a line and of two quadratics."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array
from verify.verdicts.rates.blocks import Ratios
from verify.verdicts.rates.growth import MARGIN, TOLERANCE, Growth, Interval
from verify.verdicts.rates.slopes import Slope, contrasts, has_modelled_errors, line_weights
from verify.verdicts.result import Shortfall, Side


class Trend(NamedTuple):
    """The slopes of the ratio.

    `line` is fitted without the first third of the sizes. `end` is the slope of a quadratic at the largest
    size, and `ahead` its slope one full range further on. The `late` two use the last four sizes alone, and
    `drift` is by how much the slope changes across those four. `last` is the line through the last three, and
    `bend` is by how much it exceeds `line`.
    """

    line: Slope
    end: Slope
    ahead: Slope
    late_end: Slope
    late_ahead: Slope
    drift: Slope
    last: Slope
    bend: Slope

    def negated(self) -> "Trend":
        return Trend(*(slope.negated() for slope in self))


def trend_growth(ratios: Ratios, side: Side, chance: float | None) -> dict[Side, Growth]:
    """Return the growth on both sides. With a `chance` to be wrong, that on the claim's `side` has a wider limit."""
    trend = Trend(*contrasts(ratios, _weights(tuple(ratios.x.tolist()))))
    weights, has_few_runs = line_weights(ratios.x), has_modelled_errors(ratios.rows)
    return {
        each: _growth(turned, weights, has_few_runs, chance if each == side else None)
        for each, turned in ((Side.UPPER, trend), (Side.LOWER, trend.negated()))
    }


def _growth(trend: Trend, weights: Array, has_few_runs: bool, chance: float | None) -> Growth:
    line = trend.line
    limit = Interval(_lowest(trend, chance), _highest(trend, chance, has_few_runs))
    return Growth(
        line.value,
        Interval(line.low(0.975), line.high(0.975)),
        limit,
        weights,
        *_lack(trend, has_few_runs),
        is_drifting=max(trend.drift.low(0.99), -trend.drift.high(0.99)) > TOLERANCE,
        is_slowing=trend.drift.value < -TOLERANCE,
    )


def _highest(trend: Trend, chance: float | None, has_few_runs: bool) -> float:
    """Return the line's upper limit, or the slope at the end if that is higher."""
    further = trend.line.high(1 - chance) - MARGIN if chance else -np.inf
    return max(trend.line.high(0.975), further, _at_the_end(trend, has_few_runs))


def _at_the_end(trend: Trend, has_few_runs: bool) -> float:
    """Return the steepest slope that the last sizes show. A long transient can hide it from the line.

    The errors of a few runs come from the quadratic's misfit, which such a turn inflates, so they cannot excuse it.
    """
    shown = [trend.end.low(0.95), trend.late_end.low(0.99) - MARGIN]
    if trend.bend.low(0.99) > 0:
        shown.append(trend.last.value)
    if has_few_runs:
        shown += [trend.last.value - MARGIN, trend.late_end.value / 2 - MARGIN]
    return max(shown)


def _lowest(trend: Trend, chance: float | None) -> float:
    """Return the line's lower limit, or the slope that the quadratics head for if that is lower."""
    of_all_sizes = min(trend.end.low(0.95), trend.ahead.value)
    of_last_sizes = min(trend.late_end.low(0.99), trend.late_ahead.low(0.99))
    further = max(trend.ahead.low(0.8), trend.late_ahead.low(0.99)) if chance else np.inf
    return min(trend.line.low(0.99), max(of_all_sizes, of_last_sizes), further)


def _lack(trend: Trend, has_few_runs: bool) -> tuple[str, Shortfall]:
    """Return why it would be undecided, and what would help."""
    if trend.line.low(0.99) > TOLERANCE:
        factor = None if trend.ahead.high(0.95) <= TOLERANCE else trials_to_clear(trend.ahead)
        return "rate.may_level_off", Shortfall(factor, range=True)
    is_flat_so_far = trend.line.high(0.975) <= TOLERANCE
    if (_at_the_end(trend, has_few_runs) if is_flat_so_far else trend.end.low(0.95)) > TOLERANCE:
        return "rate.turns_upward", Shortfall(np.inf, range=True)
    return "rate.noisy", Shortfall(trials_to_clear(trend.line), range=True)


def trials_to_clear(slope: Slope) -> float:
    """Return how many times the trials would put this slope clear of the tolerance, if it stayed where it is."""
    reach = slope.high(0.99) - slope.value
    return max(2.0, (reach / max(abs(slope.value - TOLERANCE), 1e-6)) ** 2)


@lru_cache(maxsize=256)
def _weights(points: tuple[float, ...]) -> Array:
    x = np.array(points)
    late_end, late_ahead = _curve_weights(x, len(x) - 4)
    line, last = line_weights(x), line_weights(x, len(x) - 3)
    return np.array(
        [line, *_curve_weights(x, 0), late_end, late_ahead, late_ahead - late_end, last, last - line]
    )


def _curve_weights(x: Array, start: int) -> tuple[Array, Array]:
    _, linear, square = np.pad(np.linalg.pinv(np.vander(x[start:] - x[-1], 3, True)), ((0, 0), (start, 0)))
    return linear, linear + 2 * square * (x[-1] - x[start])
