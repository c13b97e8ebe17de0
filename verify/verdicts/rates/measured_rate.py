"""What was measured of a rate, and the verdict on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import (
    Array,
    Rows,
    per_row,
    standard_errors,
)
from verify.verdicts.rates.blocks import Ratios
from verify.verdicts.rates.growth import Growth
from verify.verdicts.rates.scale import Scale
from verify.verdicts.rates.slopes import line_weights
from verify.verdicts.result import Result, Side


@dataclass(frozen=True, eq=False, kw_only=True)
class Rate(Result):
    """The verdict on a rate, with what was measured. Arrays follow `sizes`, which run towards the limit.

    mean: or the quantile, for a claim about single runs.
    tightness: for a bound that holds, "tight", "loose" or "unknown" in the limit. `tightness_in_range` says
        the same of the measured sizes alone.
    exponent, interval: the measured power of the size, and its 95% interval; None if a mean is zero.
    bound_exponent: the same fit applied to the bound.
    contraction, contraction_interval, bound_contraction: for an exponential bound, the factor a step.
    constant: the largest ratio of the mean to the bound, with `constant_stderr`; for a lower bound the smallest.
    local_slopes: the power between each size and the next. `read_slopes` are those that the rule saw: without
        the sizes left out, and between the blocks of a dense log. `is_drifting` says that they still change.
    log_power: of the logarithm that the mean has beyond the bound, with `log_power_stderr`.
    up_to_logs: it holds, but a log factor is not ruled out.
    predicted_exponent: the power in the limit, of a reference curve that agrees with the measurements.
    left_out: the sizes at round-off or at 0.
    floor: a fitted floor, which `mean` is measured from, with `floor_half` as half its 95% interval.
    """

    sizes: Array
    mean: Array
    stderr: Array
    bound: Array
    bound_exponent: float
    constant: float
    constant_stderr: float
    tightness: str | None = None
    exponent: float | None = None
    interval: tuple[float, float] | None = None
    local_slopes: tuple[float, ...] = ()
    tightness_in_range: str | None = None
    predicted_exponent: float | None = None
    contraction: float | None = None
    contraction_interval: tuple[float, float] | None = None
    bound_contraction: float | None = None
    log_power: float | None = None
    log_power_stderr: float | None = None
    read_slopes: tuple[float, ...] = ()
    is_drifting: bool = False
    up_to_logs: bool = False
    predicted_slope: float | None = None  # of the ratio in the limit, positive if it gets worse
    left_out: tuple[float, ...] = ()
    floor: float | None = None
    floor_half: float | None = None

    def with_verdict_of(self, other: Result) -> Self:
        """Return the same numbers with another verdict, which has no tightness unless it holds."""
        rate = super().with_verdict_of(other)
        return (
            rate
            if other.verdict == Verdict.HOLDS
            else replace(rate, tightness=None, tightness_in_range=None, up_to_logs=False)
        )


def before_judging(sizes: Array, rows: Rows, bound: Array, side: Side = Side.UPPER) -> Rate:
    """Return what was measured, with no verdict yet. The sizes run towards the limit."""
    mean, stderr = per_row(np.mean, rows), standard_errors(rows)
    known = (bound > 0) & (sizes > 0)
    power = line_weights(np.log(sizes[known])) @ np.log(bound[known]) if known.sum() > 2 else np.nan
    constant, error = extreme_ratio(mean, stderr, bound, side)
    return Rate(
        Verdict.INCONCLUSIVE,
        sizes=sizes,
        mean=mean,
        stderr=stderr,
        bound=bound,
        bound_exponent=rounded(float(power)),
        constant=constant,
        constant_stderr=error,
    )


def with_growth(rate: Rate, ratios: Ratios, growths: Mapping[Side, Growth], side: Side, scale: Scale) -> Rate:
    """Return the rate with its exponent, and with the tightness that the other side's growth gives it."""
    growth = growths[side]
    claimed = float(growth.weights @ ratios.log_bound)
    slopes = claimed + side * np.array([growth.slope, *growth.interval])
    per_log_size = 1 / float(growth.weights @ ratios.log_size)
    exponent, *ends = (per_log_size * slopes).tolist()
    in_range = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(
        growths[Side(-side)].verdict, "unknown"
    )
    rate = replace(
        rate,
        exponent=exponent,
        interval=(min(ends), max(ends)),
        bound_exponent=rounded(per_log_size * claimed),
        is_drifting=growth.is_drifting,
        tightness="unknown" if growth.is_drifting else in_range,
        tightness_in_range=in_range,
    )
    if not scale.is_exponential:
        return rate
    with np.errstate(over="ignore"):
        centre, *ends, bound = np.exp(scale.unit * np.append(slopes, claimed)).tolist()
    return replace(
        rate, contraction=centre, contraction_interval=(min(ends), max(ends)), bound_contraction=bound
    )


def extreme_ratio(mean: Array, stderr: Array, bound: Array, side: Side) -> tuple[float, float]:
    """Return the largest ratio to a bound above 0, or the smallest for a lower bound, and its error."""
    if not len(known := np.flatnonzero(bound > 0)):
        return np.nan, np.nan
    worst = known[np.argmax(side * mean[known] / bound[known])]
    return float(mean[worst] / bound[worst]), float(stderr[worst] / bound[worst])


def rounded(exponent: float) -> float:
    return round(exponent, 10) + 0.0
