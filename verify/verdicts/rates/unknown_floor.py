"""The rate at which values approach a floor that is fitted along with it, as in a scaling law."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtri, exprel

from verify.results.verdict import Verdict
from verify.verdicts.intervals import MIN_TRIALS, Array, Rows, per_row
from verify.verdicts.rates.blocks import Ratios, thinned
from verify.verdicts.rates.growth import MARGIN, TOLERANCE, Growth, Interval, judge_growth
from verify.verdicts.rates.log_factor import WEAKEST
from verify.verdicts.rates.measured_rate import Rate, before_judging, with_growth
from verify.verdicts.rates.scale import Scale
from verify.verdicts.rates.slopes import Slope, contrasts, is_noiseless, line_weights
from verify.verdicts.rates.trend import trials_to_clear
from verify.verdicts.result import Shortfall, Side, because, inconclusive

FEWEST_SIZES = 5  # three for the curve, and two to show its error
LEVEL = 0.995  # one-sided
FALLS = np.linspace(-40, 5, 181)  # by which the log of the excess may change over the range; tried in turn
SMALL = 1e-6  # a residual scaled to this size is its own logarithm of 1 plus it
MISFIT = 2  # times the χ² limit, since the noise is only estimated
REWEIGHTINGS = 3
AHEAD = 3  # times its drift, by which the power may go on changing. The floor absorbs most of a second term.


class Fit(NamedTuple):
    """The curve floor + A exp(power x), by weighted least squares. `late` is the power without the first third.

    drift: the late power less the whole one. misfit: the weighted sum of squares.
    """

    floor: Slope
    power: Slope
    late: Slope
    drift: Slope
    is_falling: bool
    misfit: float


def judge_above_floor(rate: Rate, rows: Rows, values: Ratios, scale: Scale, side: Side) -> Rate:
    """Judge `mean(rows[i]) - c = O(bound[i])` for the unknown limit c. The `values` are the rows that are fitted."""
    if len(values.x) < FEWEST_SIZES:
        return rate.with_verdict_of(
            inconclusive("floor.few_sizes", Shortfall(range=True), least=FEWEST_SIZES)
        )
    values = thinned(values)
    if not np.ptp(per_row(np.mean, values.rows)):
        return rate.with_verdict_of(inconclusive("floor.not_falling"))
    fits = _fits(values)
    best = fits[0]
    if not best.is_falling:
        return rate.with_verdict_of(inconclusive("floor.not_falling"))
    growths = {each: _growth(fits, values, each) for each in Side}
    is_found = max(fit.power.high(0.975) for fit in fits) < 0
    if best.power.value < 0:
        rate = before_judging(rate.sizes, [row - best.floor.value for row in rows], rate.bound, side)
        rate = replace(rate, floor=best.floor.value)
    rate = with_growth(rate, values, growths, side, scale).with_verdict_of(
        judge_growth(growths[side], side, scale)
    )
    if is_noiseless(values.rows):
        rate = replace(rate, shortfall=rate.shortfall._replace(trials=None))
    if not is_found:
        reason, lack = (
            because("floor.confounded"),
            Shortfall(None if is_noiseless(values.rows) else np.inf, range=True),
        )
        return rate.adding(reason) if rate.verdict == Verdict.VIOLATED else rate.in_doubt(reason, lack)
    half = max(abs(fit.floor.value - best.floor.value) + fit.floor.half for fit in fits)
    may_hide_a_log = growths[side].limit.high > WEAKEST / max(1.0, scale.x[-1]) and not scale.is_exponential
    return replace(rate, floor_half=half, up_to_logs=rate.verdict == Verdict.HOLDS and may_hide_a_log)


def _fits(values: Ratios) -> list[Fit]:
    """Return one fit for each way in which the noise may depend on the size, the likeliest first.

    Enough trials show it. A few runs do not, so their noise may be constant or in proportion to the excess.
    Where the curve misses the means by more than their noise, that misfit is the error, as it is for one run.
    """
    x, rows = values.x, values.rows
    spreads = per_row(np.std, rows)
    if min(map(len, rows)) >= MIN_TRIALS and not is_noiseless(rows) and spreads.all():
        noise = np.exp(np.polyval(np.polyfit(x, np.log(spreads), 1), x))
        fit = _fit(values, noise / np.sqrt(list(map(len, rows))))
        if fit.misfit <= MISFIT * chdtri(len(x) - 3, 1 - LEVEL):
            return [fit]
        return [*_fits(values._replace(rows=per_row(np.mean, rows)[:, None])), fit]
    constant = relative = _fit(values, np.ones(len(x)))
    for _ in range(REWEIGHTINGS):
        relative = _fit(values, np.exp(min(0.0, relative.power.value) * (x - x[0])))
    return sorted([constant, relative], key=lambda fit: fit.power.stderr)


def _fit(values: Ratios, noise: Array) -> Fit:
    """Fit level + rise (exp(power t) - 1) / power, a form that stays smooth where the floor goes to infinity."""
    t, mean = values.x - values.x[0], per_row(np.mean, values.rows)

    def solved(power: float) -> tuple[Array, Array]:
        basis = np.column_stack([np.ones(len(t)), t * exprel(power * t)])
        coefficients = np.linalg.lstsq(basis / noise[:, None], (mean - mean[-1]) / noise, rcond=None)[0]
        return coefficients, mean[-1] + basis @ coefficients

    def misfit(power: float) -> float:
        return float(np.sum(((mean - solved(power)[1]) / noise) ** 2))

    start, step = min(FALLS / t[-1], key=misfit), (FALLS[1] - FALLS[0]) / t[-1]
    power = float(minimize_scalar(misfit, bounds=(start - step, start + step), options={"xatol": 1e-10}).x)
    (_, rise), curve = solved(power)
    excess = rise / power * np.exp(power * t)

    # To first order, the floor and the power move with the means by the rows of the Jacobian's inverse.
    jacobian = np.column_stack([np.ones(len(t)), excess, excess * t]) / noise[:, None]
    first = min(len(t) // 3, len(t) - 4)
    floor, _, whole = _inverse(jacobian)
    late = np.pad(_inverse(jacobian[first:])[2], (first, 0))
    residuals = [(row - centre) / scale for row, centre, scale in zip(values.rows, curve, noise, strict=True)]
    unit = (max(np.abs(row).max() for row in residuals) or 1) / SMALL
    weights = unit * np.array([floor, whole, late, late - whole])
    moves = contrasts(values._replace(rows=[1 + row / unit for row in residuals]), weights, jacobian)
    fitted_floor, fitted_power, late_power, drift = (
        move._replace(value=float(centre + move.value))
        for move, centre in zip(moves, (curve[-1] - excess[-1], power, power, 0.0), strict=True)
    )
    return Fit(fitted_floor, fitted_power, late_power, drift, is_falling=bool(rise < 0), misfit=misfit(power))


def _inverse(jacobian: Array) -> Array:
    lengths = np.linalg.norm(jacobian, axis=0) + 1e-300
    return np.linalg.pinv(jacobian / lengths) / lengths[:, None]


def _growth(fits: list[Fit], values: Ratios, side: Side) -> Growth:
    """Return the growth of excess / bound, with a limit that covers every fit and where its power is heading."""
    weights = line_weights(values.x)
    claimed = float(weights @ values.log_bound)

    def turned(power: Slope) -> Slope:
        return power._replace(value=side * (power.value - claimed))

    powers = [turned(fit.power) for fit in fits]
    interval = Interval(min(each.low(0.975) for each in powers), max(each.high(0.975) for each in powers))
    ends = [(turned(fit.late).value, side * fit.drift.value) for fit in fits]
    limit = Interval(
        min(*(each.low(LEVEL) for each in powers), *(late + 2 * AHEAD * drift for late, drift in ends)),
        max(
            interval.high,
            *(each.high(LEVEL) - MARGIN for each in powers),
            *(late + AHEAD * drift for late, drift in ends),
        ),
    )
    cause = "rate.noisy" if interval.low < 0 < interval.high else "rate.unsettled"
    is_undecided = limit.low <= TOLERANCE < limit.high
    return Growth(
        powers[0].value,
        limit if is_undecided else interval,
        limit,
        weights,
        cause,
        Shortfall(trials_to_clear(powers[0]), range=True),
    )
