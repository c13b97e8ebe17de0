"""Whether a noisy ratio grows, from the slopes of its trend."""

from typing import NamedTuple

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.blocks import Ratios
from verify.verdicts.intervals import Array
from verify.verdicts.result import Result, Shortfall, Side, holds, inconclusive, violated
from verify.verdicts.scale import Scale
from verify.verdicts.slopes import Slope, Trend, fit_trend, has_modelled_errors, line_weights

TOLERANCE = 0.1  # on the exponent
RESOLUTION = 0.15  # growth this fast must not pass, however many looks it gets


class Growth(NamedTuple):
    """The result of one side, and the verdict that the other side would get.

    `slope` is that of measurement / bound. It is `weights` times the log of that ratio.
    """

    result: Result
    other_side: Verdict
    slope: Slope
    weights: Array
    is_drifting: bool


def judge_trend(ratios: Ratios, side: Side, scale: Scale, chance: float | None) -> Growth:
    """Judge whether the ratio grows. With a `chance` to be wrong, it must pass a further test either way."""
    fitted = fit_trend(ratios)
    trend = fitted if side == Side.UPPER else fitted.negated()
    is_drifting = max(trend.drift.low(0.99), -trend.drift.high(0.99)) > TOLERANCE
    has_few_runs = has_modelled_errors(ratios.rows)
    result = _decide(trend, side, scale, chance, has_few_runs)
    return Growth(
        result, _verdict(trend.negated(), has_few_runs), fitted.line, line_weights(ratios.x), is_drifting
    )


def _rising(trend: Trend) -> bool:
    return trend.end.low(0.95) > TOLERANCE


def _turns_upward(trend: Trend, has_few_runs: bool) -> bool:
    """Return whether the last sizes rise, which a long transient can hide from the line and the quadratic.

    The errors of a few runs come from the quadratic's misfit, which such a turn inflates, so they cannot excuse it.
    """
    if has_few_runs and max(trend.last.value, trend.late_end.value / 2) > RESOLUTION:
        return True
    bends = trend.last.value > TOLERANCE and trend.bend.low(0.99) > 0
    return _rising(trend) or bends or trend.late_end.low(0.99) > RESOLUTION


def _verdict(trend: Trend, has_few_runs: bool) -> Verdict:
    if trend.line.high(0.95) <= TOLERANCE and not _turns_upward(trend, has_few_runs):
        return Verdict.HOLDS
    keeps_rising = _rising(trend) and trend.ahead.value > TOLERANCE
    settles_into_a_power = min(trend.late_end.low(0.99), trend.late_ahead.low(0.99)) > TOLERANCE
    if trend.line.low(0.99) > TOLERANCE and (keeps_rising or settles_into_a_power):
        return Verdict.VIOLATED
    return Verdict.INCONCLUSIVE


def _decide(trend: Trend, side: Side, scale: Scale, chance: float | None, has_few_runs: bool) -> Result:
    verdict, line = _verdict(trend, has_few_runs), trend.line
    slope = scale.shown(side, line.value, line.half)
    if verdict == Verdict.HOLDS and not (chance and line.high(1 - chance) > RESOLUTION):
        return holds("rate.flat", slope=slope)
    may_level_off = max(trend.ahead.low(0.8), trend.late_ahead.low(0.99)) <= TOLERANCE
    if verdict == Verdict.VIOLATED and not (chance and may_level_off):
        return violated("rate.rising", Shortfall(range=trend.drift.value < -TOLERANCE), slope=slope)
    if line.low(0.99) > TOLERANCE:
        factor = None if trend.ahead.high(0.95) <= TOLERANCE else _factor(trend.ahead)
        return inconclusive("rate.may_level_off", Shortfall(factor, range=True), slope=slope)
    if _rising(trend) or (line.high(0.95) <= TOLERANCE and verdict != Verdict.HOLDS):
        return inconclusive("rate.turns_upward", Shortfall(np.inf, range=True), slope=slope)
    return inconclusive("rate.noisy", Shortfall(_factor(line), range=True), slope=slope)


def _factor(slope: Slope) -> float:
    """Return how many times the trials would put this slope clear of the tolerance, if it stayed where it is."""
    reach = slope.high(0.99) - slope.value
    return max(2.0, (reach / max(abs(slope.value - TOLERANCE), 1e-6)) ** 2)
