"""The rate rule: does measurement / bound stay bounded as the size grows?"""

from dataclasses import dataclass, replace

import numpy as np

from rfbounds.errors import InputError
from verify.results.verdict import Verdict
from verify.verdicts.intervals import MIN_TRIALS, Array, Rows, leave_one_out, standard_errors
from verify.verdicts.judgement import Judgement
from verify.verdicts.slopes import Trend, fit_trend, line_weights, tail_index

TOLERANCE = 0.1  # on the exponent
HEAVY_TAIL = 0.7
MIN_SIZES, MIN_SPAN = 4, 8
AGREEMENT = 0.1  # how far a reference curve may be from the measurements, beyond their noise


@dataclass(frozen=True, eq=False)
class Rate:
    """The verdict on a rate, with what was measured. Arrays follow `sizes`, which run towards the limit.

    tightness: for a bound that holds, "tight", "loose" or "unknown".
    exponent, interval: the measured power of the size, and its 95% interval; None if a mean is zero.
    bound_exponent: the same fit applied to the bound.
    constant: the largest ratio of the mean to the bound, with `constant_stderr`.
    local_slopes: the power between each size and the next.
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


def judge_rate(sizes: Array, rows: Rows, bound: Array, *, to_zero: bool = False, paired: bool = True) -> Rate:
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
        "The mean is zero or less at some size, or rests on one trial, so it has no exponent. Add trials.",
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
        return result
    trend = fit_trend(x, rows, bound, paired)
    judgement = _decide(trend, tail_index(rows), "smallest value" if to_zero else "largest size")
    exponent, half = (
        sign * trend.line.value + result.bound_exponent,
        trend.line.high(0.975) - trend.line.value,
    )
    tightness = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(_verdict(trend.negated()), "unknown")
    return replace(
        result,
        verdict=judgement.verdict,
        reason=judgement.reason,
        tightness=tightness if judgement.verdict == Verdict.HOLDS else None,
        exponent=exponent,
        interval=(exponent - half, exponent + half),
        local_slopes=tuple((np.diff(np.log(mean)) / np.diff(np.log(sizes))).tolist()),
    )


def in_light_of(rate: Rate, sizes: Array, reference: Array, bound: Array) -> Judgement:
    """Soften a violation to inconclusive if a reference curve that agrees and goes further stops rising.

    The reference covers the measured sizes and more. It can change no other verdict.
    """
    judgement = Judgement(rate.verdict, rate.reason)
    if rate.verdict != Verdict.VIOLATED or sizes.max() <= rate.sizes.max() or reference.min() <= 0:
        return judgement
    shared = reference[[sizes.tolist().index(size) for size in rate.sizes]]
    noise = 3 * np.nan_to_num(rate.stderr, posinf=0)
    agrees = (np.abs(shared - rate.mean) <= AGREEMENT * rate.mean + noise)[len(shared) // 3 :].all()
    if not agrees or judge_rate(sizes, reference[:, None], bound).verdict == Verdict.VIOLATED:
        return judgement
    return Judgement(
        Verdict.INCONCLUSIVE,
        f"{rate.reason} But the prediction, which agrees with the measurements, does not go on rising "
        f"up to {sizes.max():g}. Extend the sweep.",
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


def _decide(trend: Trend, tail: float, end: str) -> Judgement:
    if tail > HEAVY_TAIL:
        return Judgement(
            Verdict.INCONCLUSIVE,
            f"The trials are heavy-tailed (Hill estimate {tail:.2f}), so their mean is unreliable. Add trials.",
        )
    verdict, line = _verdict(trend), trend.line
    slope = f"log-log slope {line.value:+.2f} ± {line.high(0.975) - line.value:.2f}"
    if verdict == Verdict.HOLDS:
        return Judgement(verdict, f"The ratio to the bound does not grow ({slope}).")
    if verdict == Verdict.VIOLATED:
        return Judgement(verdict, f"The ratio to the bound is still rising at the {end} ({slope}).")
    if line.low(0.99) > TOLERANCE:
        return Judgement(
            verdict, f"The ratio to the bound rises ({slope}) but may level off. Extend the sweep."
        )
    if _rising(trend):
        return Judgement(
            verdict, f"The ratio to the bound turns upward at the end ({slope}). Extend the sweep."
        )
    return Judgement(verdict, f"The ratio to the bound may or may not grow ({slope}). Add trials or sizes.")
