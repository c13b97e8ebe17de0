"""The axis along which a ratio must not grow: log size for a power, and the size itself for an exponential."""

from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.verdicts.intervals import Array
from verify.verdicts.result import Side

MIN_SIZES, MIN_SPAN = 4, 8
# An exponential's axis is stretched so that the tolerance on slopes is 2% of the bound's own rate, or less if
# the ratio could then grow by more than a third over the whole range.
SHARE_OF_RATE, LONGEST_AXIS = 0.2, 3.0
MOST_LEVELS = 12  # whole numbers in a row, at each of which the bound at least halves or doubles


class Scale(NamedTuple):
    """`x` ascends towards the limit. It is `unit` times the size for an exponential, and else times its log.

    of_levels: the sizes are levels, as in multilevel Monte Carlo, and each step counts as a doubling.
    """

    x: Array
    unit: float
    is_exponential: bool = False
    of_levels: bool = False

    def shown(self, side: Side, slope: float, low: float, high: float) -> "RatioSlope":
        unit = self.unit if self.is_exponential else 1
        return RatioSlope(slope * unit, low * unit, high * unit, side, self.is_exponential, self.unit < 0)


class RatioSlope(NamedTuple):
    """A ratio's slope with its interval, as a reason gives it: in logs, or else for one step."""

    value: float
    low: float
    high: float
    side: Side
    is_per_step: bool
    to_zero: bool


def scale_of(sizes: Array, bound: Array, to_zero: bool) -> Scale:
    """Return the axis for these sizes, which run towards the limit."""
    if to_zero:
        return Scale(-np.log(sizes), -1)
    if not (rate := exponential_rate(sizes, bound)):
        return Scale(np.log(sizes), 1)
    if len(sizes) <= MOST_LEVELS and (np.diff(sizes) == 1).all() and abs(rate) >= np.log(2) - 1e-9:
        return Scale(np.log(2) * sizes, np.log(2), is_exponential=True, of_levels=True)
    unit = min(SHARE_OF_RATE * abs(rate), LONGEST_AXIS / np.ptp(sizes))
    return Scale(unit * sizes, unit, is_exponential=True)


def exponential_rate(sizes: Array, bound: Array) -> float:
    """Return log ρ if the bound's later half goes like ρ^size, perhaps times a power, and otherwise 0."""
    known = np.flatnonzero((sizes > 0) & (bound > 0) & (bound < np.inf))
    late = known[min(len(known) // 2, len(known) - 3) :]
    if len(late) < 3:
        return 0.0
    t, y = sizes[late], np.log(bound[late])
    rate, misfit = _straight_line(t, y)
    is_pure = misfit <= 1e-6 * np.ptp(y) and np.ptp(y) > 1e-3
    is_mostly = np.ptp(y) >= np.log(MIN_SPAN)
    return rate if (is_pure or is_mostly) and 4 * misfit < _straight_line(np.log(t), y)[1] else 0.0


def _straight_line(x: Array, y: Array) -> tuple[float, float]:
    """Return the least-squares slope, and the largest residual."""
    x, y = x - x.mean(), y - y.mean()
    slope = float(x @ y / (x @ x))
    return slope, float(np.abs(y - slope * x).max())


def spans_enough(sizes: Array, is_exponential: bool = False) -> bool:
    if len(sizes) < MIN_SIZES:
        return False
    return is_exponential or 0 < MIN_SPAN * sizes.min() * (1 - 1e-9) <= sizes.max()


def check_distinct(sizes: Array) -> None:
    if len(set(sizes.tolist())) < len(sizes):
        raise InputError(f"sizes must be distinct, got {listed(sizes)}; put repeats among the trials")


def check_span(sizes: Array, bound: Array | None = None) -> None:
    """Refuse sizes that cannot show a rate. An exponential bound needs no wide span."""
    if len(sizes) and sizes.min() <= 0:
        raise InputError(f"sizes must be above 0, got {listed(sizes)}")
    check_distinct(sizes)
    if spans_enough(sizes):
        return
    order = np.argsort(sizes)
    if not spans_enough(sizes, bound is not None and bool(exponential_rate(sizes[order], bound[order]))):
        raise InputError(
            f"a rate needs at least {MIN_SIZES} sizes spanning a factor of {MIN_SPAN}, "
            f"got {listed(sizes) or 'none'}; add sizes"
        )


def tends_to_zero(sizes: Array, stated: bool | None) -> bool:
    """Return whether the sizes shrink. Unless it is stated, those up to 1 shrink and sizes from 1 on grow."""
    if stated is None and 0 < sizes.min() < 1 < sizes.max():
        raise InputError(
            f"the sizes run from {sizes.min():g} to {sizes.max():g}, so they could grow or tend to 0; "
            "say which with to_zero, or with --to-zero or --no-to-zero"
        )
    return bool(sizes.max() <= 1 if stated is None else stated)


def listed(sizes: Array) -> str:
    words = [f"{size:g}" for size in (sizes if len(sizes) <= 8 else sizes[[0, 1, 2, -1]])]
    return ", ".join(words if len(sizes) <= 8 else [*words[:3], "...", words[3]])
