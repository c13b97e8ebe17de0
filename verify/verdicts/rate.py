"""The rate rule: does measurement / bound stay bounded as the size grows?"""

from dataclasses import dataclass, replace

import numpy as np

from rfbounds.errors import InputError
from verify.results.verdict import Verdict
from verify.verdicts.intervals import MIN_TRIALS, Array, Rows, leave_one_out, miss_chance, standard_errors
from verify.verdicts.judgement import SOME_TRIALS, Judgement, Shortfall
from verify.verdicts.slopes import Slope, Trend, fit_trend, is_noiseless, line_weights, tail_index

TOLERANCE = 0.1  # on the exponent
RESOLUTION = 0.15  # growth this fast must not pass, however many looks it gets
HEAVY_TAIL = 0.7
MIN_SIZES, MIN_SPAN = 4, 8


@dataclass(frozen=True, eq=False)
class Rate:
    """The verdict on a rate, with what was measured. Arrays follow `sizes`, which run towards the limit.

    tightness: for a bound that holds, "tight", "loose" or "unknown" in the limit. `tightness_in_range` says
        the same of the measured sizes alone.
    exponent, interval: the measured power of the size, and its 95% interval; None if a mean is zero.
    bound_exponent: the same fit applied to the bound.
    constant: the largest ratio of the mean to the bound, with `constant_stderr`.
    local_slopes: the power between each size and the next.
    predicted_exponent: the power in the limit, of a reference curve that agrees with the measurements.
    """

    verdict: Verdict
    reason: str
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
    shortfall: Shortfall = Shortfall()  # noqa: RUF009  (a tuple cannot change)


def spans_enough(sizes: Array) -> bool:
    return len(sizes) >= MIN_SIZES and 0 < MIN_SPAN * sizes.min() * (1 - 1e-9) <= sizes.max()


def check_span(sizes: Array) -> None:
    """Refuse sizes that cannot show a rate."""
    listed = ", ".join(f"{size:g}" for size in sizes[:8]) + (", ..." if len(sizes) > 8 else "")
    if len(sizes) and sizes.min() <= 0:
        raise InputError(f"sizes must be above 0, got {listed}")
    if len(set(sizes.tolist())) < len(sizes):
        raise InputError(f"sizes must be distinct, got {listed}; put repeats among the trials")
    if not spans_enough(sizes):
        raise InputError(
            f"a rate needs at least {MIN_SIZES} sizes spanning a factor of {MIN_SPAN}, got {listed or 'none'}; "
            "add sizes"
        )


def tends_to_zero(sizes: Array, stated: bool | None) -> bool:
    """Unless it is stated, sizes up to 1 shrink and sizes from 1 on grow."""
    if stated is None and sizes.min() < 1 < sizes.max():
        raise InputError(
            f"the sizes run from {sizes.min():g} to {sizes.max():g}, so they could grow or tend to 0; "
            "say which with to_zero, or with --to-zero or --no-to-zero"
        )
    return bool(sizes.max() <= 1 if stated is None else stated)


def judge_rate(
    sizes: Array,
    rows: Rows,
    bound: Array,
    *,
    to_zero: bool = False,
    paired: bool = True,
    sequential: bool = False,
) -> Rate:
    """Judge `mean(rows[i]) = O(bound[i])` as the size grows, or tends to zero."""
    check_span(sizes)
    sign = -1 if to_zero else 1
    order = np.argsort(sign * sizes)
    sizes, rows, bound = sizes[order], [rows[i] for i in order], bound[order]
    x = sign * np.log(sizes)
    mean, stderr = np.array([np.mean(row) for row in rows]), standard_errors(rows)
    worst = int(np.argmax(mean / bound))
    result = Rate(
        Verdict.INCONCLUSIVE,
        "The mean is zero or less at some size, or rests on one trial, so it has no exponent.",
        sizes,
        mean,
        stderr,
        bound,
        bound_exponent=round(sign * float(line_weights(x) @ np.log(bound)), 10) + 0.0,
        constant=float(mean[worst] / bound[worst]),
        constant_stderr=float(stderr[worst] / bound[worst]),
    )
    if not any(row.any() for row in rows):
        return replace(result, verdict=Verdict.HOLDS, reason="Every measurement is zero.", tightness="loose")
    if mean.min() <= 0 or any(len(row) >= MIN_TRIALS and leave_one_out(row).min() <= 0 for row in rows):
        return replace(result, shortfall=SOME_TRIALS)
    trend = fit_trend(x, rows, bound, paired)
    chance = miss_chance(len(rows[0]), sequential) if sequential and not is_noiseless(rows) else None
    judgement = _decide(trend, tail_index(rows), "smallest value" if to_zero else "largest size", chance)
    exponent, half = (
        sign * trend.line.value + result.bound_exponent,
        trend.line.high(0.975) - trend.line.value,
    )
    in_range = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(_verdict(trend.negated()), "unknown")
    is_drifting = max(trend.drift.low(0.99), -trend.drift.high(0.99)) > TOLERANCE
    holds = judgement.verdict == Verdict.HOLDS
    shortfall = SOME_TRIALS if holds and in_range == "unknown" and not is_drifting else judgement.shortfall
    return replace(
        result,
        verdict=judgement.verdict,
        reason=judgement.reason,
        shortfall=shortfall._replace(trials=None) if is_noiseless(rows) else shortfall,
        tightness=("unknown" if is_drifting else in_range) if holds else None,
        tightness_in_range=in_range if holds else None,
        exponent=exponent,
        interval=(exponent - half, exponent + half),
        local_slopes=tuple((np.diff(np.log(mean)) / np.diff(np.log(sizes))).tolist()),
    )


def _rising(trend: Trend) -> bool:
    return trend.end.low(0.95) > TOLERANCE


def _verdict(trend: Trend) -> Verdict:
    if trend.line.high(0.95) <= TOLERANCE and not _rising(trend):
        return Verdict.HOLDS
    keeps_rising = _rising(trend) and trend.ahead.value > TOLERANCE
    settles_into_a_power = min(trend.late_end.low(0.99), trend.late_ahead.low(0.99)) > TOLERANCE
    if trend.line.low(0.99) > TOLERANCE and (keeps_rising or settles_into_a_power):
        return Verdict.VIOLATED
    return Verdict.INCONCLUSIVE


def _decide(trend: Trend, tail: float, end: str, chance: float | None) -> Judgement:
    """One look of several has a `chance` to be wrong, and must pass a further test either way."""
    if tail > HEAVY_TAIL:
        reason = f"The trials are heavy-tailed (Hill estimate {tail:.2f}), so their mean is unreliable."
        return Judgement(Verdict.INCONCLUSIVE, reason, SOME_TRIALS)
    verdict, line = _verdict(trend), trend.line
    slope = f"log-log slope {line.value:+.2f} ± {line.high(0.975) - line.value:.2f}"
    if verdict == Verdict.HOLDS and not (chance and line.high(1 - chance) > RESOLUTION):
        return Judgement(verdict, f"The ratio to the bound does not grow ({slope}).")
    may_level_off = max(trend.ahead.low(0.8), trend.late_ahead.low(0.99)) <= TOLERANCE
    if verdict == Verdict.VIOLATED and not (chance and may_level_off):
        reason = f"The ratio to the bound is still rising at the {end} ({slope})."
        return Judgement(verdict, reason, Shortfall(range=trend.drift.value < -TOLERANCE))
    if line.low(0.99) > TOLERANCE:
        does = f"rises ({slope}) but may level off"
        factor = None if trend.ahead.high(0.95) <= TOLERANCE else _factor(trend.ahead)
    elif _rising(trend):
        does = f"turns upward at the end ({slope})"
        factor = np.inf
    else:
        does = f"may or may not grow ({slope})"
        factor = _factor(line)
    return Judgement(Verdict.INCONCLUSIVE, f"The ratio to the bound {does}.", Shortfall(factor, range=True))


def _factor(slope: Slope) -> float:
    """How many times the trials would put this slope clear of the tolerance, if it stayed where it is."""
    reach = slope.high(0.99) - slope.value
    return max(2.0, (reach / max(abs(slope.value - TOLERANCE), 1e-6)) ** 2)
