"""The rate rule: does measurement / bound stay bounded as the size grows? For a lower bound, does its inverse?"""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.blocks import Ratios, thinned
from verify.verdicts.floor import AT_ROUND_OFF
from verify.verdicts.growth import Growth, Words, judge_trend
from verify.verdicts.intervals import (
    MIN_TRIALS,
    Array,
    Rows,
    miss_chance,
    stacked,
)
from verify.verdicts.judgement import SOME_TRIALS, Judgement, Shortfall, Side
from verify.verdicts.local_slopes import are_regular, judge_local_slopes, local_slopes
from verify.verdicts.log_factor import LogFactor, log_factor
from verify.verdicts.measured_rate import Rate, rounded, unjudged
from verify.verdicts.obstacles import (
    leaving_out,
    not_positive,
    outruns_bound,
    too_few_trials,
    usable,
    without_a_sign,
)
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.scale import MIN_SPAN, Scale, check_span, scale_of, spans_enough
from verify.verdicts.slopes import HEAVY_TAIL, is_noiseless, tail_index

FEW_RUNS_CHANCE = 0.005  # their errors rest on a model, so they must pass the further test too
RATIOS = {Side.UPPER: "The ratio to the bound", Side.LOWER: "The bound's ratio to the measurements"}


def judge_rate(
    sizes: Array,
    rows: Rows,
    bound: Array,
    *,
    to_zero: bool = False,
    paired: bool = True,
    sequential: bool = False,
    side: Side = Side.UPPER,
    probability: Array | None = None,
    exact: bool = False,
) -> Rate:
    """Judge `mean(rows[i]) = O(bound[i])`, or Ω for the lower side, as the size grows or tends to zero.

    probability: at each size, how often a single run must meet the bound. That quantile replaces the mean.
    exact: trials that are all 0 cannot be hiding rare values.
    A bound of 0 is one that underflowed.
    """
    check_span(sizes, None if to_zero else bound)
    order = np.argsort(-sizes if to_zero else sizes)
    sizes, trials, bound = sizes[order], stacked([rows[i] for i in order]), bound[order]
    rows, lack = trials, None
    if probability is not None:
        shares = share_below(probability[order], side)
        rows, lack = list(map(pseudo_values, trials, shares)), too_few_trials(trials, shares)
    whole = unjudged(sizes, rows, bound, side)
    if refusal := lack or without_a_sign(trials, side, exact):
        return replace(whole, tightness="loose").judged(refusal)
    count, cause = usable(whole, rows, to_zero, side)
    scale = scale_of(sizes[:count], bound[:count], to_zero)
    rate = unjudged(sizes[:count], rows[:count], bound[:count], side)
    if spans_enough(sizes[:count], scale.is_exponential):
        each = [row / value for row, value in zip(rows[:count], bound, strict=False)]
        ratios = Ratios(scale.x, each, np.log(bound[:count]), np.log(sizes[:count]), paired)
        ratios = thinned(ratios, side if is_noiseless(each) else None)
        rate = _judged(rate, ratios, scale, side, sequential, has_tail=probability is None)
        if len(ratios.rows[0]) == 1 < len(rows[0]):
            rate = rate.remarking(
                "The sizes do not all have the same named runs, so the log counts as one run."
            )
    elif side == Side.UPPER and (cause == AT_ROUND_OFF or exact) and outruns_bound(trials, bound, count):
        reason = "The values fall faster than the bound, and reach round-off before they show a rate."
        rate = replace(rate, tightness="loose").judged(Judgement(Verdict.HOLDS, reason))
    else:
        rate = rate.judged(Judgement(Verdict.INCONCLUSIVE, "Too few sizes are left to show a rate."))
    with np.errstate(all="ignore"):
        slopes = np.diff(np.log(whole.mean)) / np.diff(np.log(sizes)) if rate.interval else np.empty(0)
    rate = replace(
        rate,
        local_slopes=tuple(slopes.tolist()),
        sizes=sizes,
        mean=whole.mean,
        stderr=whole.stderr,
        bound=bound,
    )
    return leaving_out(rate, count, cause, side)


def both_sides(upper: Rate, lower: Rate) -> Rate:
    """The verdict on Θ: that of its worse side, with the numbers of its upper one."""
    if {upper.verdict, lower.verdict} == {Verdict.HOLDS}:
        reason = upper.reason.replace("does not grow", "neither grows nor falls", 1)
        return replace(upper, reason=reason, shortfall=Shortfall())
    ranks = [Verdict.VIOLATED, Verdict.INCONCLUSIVE, Verdict.HOLDS]
    name, worse = min(("upper", upper), ("lower", lower), key=lambda each: ranks.index(each[1].verdict))
    return upper.judged(
        Judgement(worse.verdict, f"As a bound on the {name} side: {worse.reason}", worse.shortfall)
    )


def _judged(
    rate: Rate, ratios: Ratios, scale: Scale, side: Side, sequential: bool, *, has_tail: bool
) -> Rate:
    rows = ratios.rows
    if refusal := not_positive(rows):
        return rate.judged(refusal)
    words = Words(RATIOS[side], "smallest value" if scale.unit < 0 else "largest size", scale.words)
    is_exact, runs = is_noiseless(rows), min(map(len, rows))
    slopes = local_slopes(ratios, is_exact) if is_exact or max(map(len, rows)) == 1 else None
    is_regular = slopes is not None and are_regular(slopes, is_exact, ratios.is_thinned)
    if slopes and is_regular:
        growth = judge_local_slopes(slopes, side, words)
    elif is_exact or runs < MIN_TRIALS:
        growth = judge_trend(ratios, side, words, FEW_RUNS_CHANCE)
    else:
        growth = judge_trend(ratios, side, words, miss_chance(runs, sequential) if sequential else None)
    factor = LogFactor() if scale.is_exponential else log_factor(ratios, growth.slope, is_regular)
    rate = _with_tightness(replace(rate, **_numbers(ratios, growth, scale, factor)), growth, factor)
    if is_exact or is_regular:
        rate = replace(rate, shortfall=rate.shortfall._replace(trials=None))
    if (
        scale.is_exponential
        and growth.is_drifting
        and rate.verdict == Verdict.HOLDS
        and np.ptp(ratios.log_bound) < np.log(MIN_SPAN)
    ):
        reason = "The bound has hardly fallen yet, and the measured contraction still changes."
        rate = rate.judged(Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(range=True)))
    if has_tail and (tail := tail_index(rows)) > HEAVY_TAIL:
        reason = f"The trials are heavy-tailed (Hill estimate {tail:.2f}), so their mean is unreliable."
        return rate.judged(Judgement(Verdict.INCONCLUSIVE, reason, SOME_TRIALS))
    assumed = (
        "These single values are regular, so they are read as exact." if is_regular and not is_exact else ""
    )
    plain = (rate.reason, assumed, _contraction(rate), "" if factor.is_found else factor.words)
    rate = replace(rate, reason=" ".join(filter(None, plain)))
    return rate.remarking(factor.words) if factor.is_found else rate


def _numbers(ratios: Ratios, growth: Growth, scale: Scale, factor: LogFactor) -> dict[str, Any]:
    claimed = float(growth.weights @ ratios.log_bound)
    slopes = growth.slope.value + claimed + np.array([0, -1, 1]) * growth.slope.half
    per_log_size = 1 / float(growth.weights @ ratios.log_size)
    exponent, *ends = (per_log_size * slopes).tolist()
    numbers: dict[str, Any] = {
        "exponent": exponent,
        "interval": tuple(sorted(ends)),
        "bound_exponent": rounded(per_log_size * claimed),
        "read_slopes": tuple(
            (np.diff(ratios.log_mean + ratios.log_bound) / np.diff(ratios.log_size)).tolist()
        ),
    }
    if scale.is_exponential:
        centre, low, high, bound = np.exp(scale.unit * np.append(slopes, claimed)).tolist()
        numbers |= {"contraction": centre, "contraction_interval": (low, high), "bound_contraction": bound}
    if factor.power:
        numbers |= {"log_power": factor.power.value, "log_power_stderr": factor.power.stderr}
    return numbers


def _with_tightness(rate: Rate, growth: Growth, factor: LogFactor) -> Rate:
    in_range = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(growth.other_side, "unknown")
    is_unsure = growth.is_drifting or (factor.is_found and in_range == "tight")
    rate = replace(
        rate,
        is_drifting=growth.is_drifting,
        tightness="unknown" if is_unsure else in_range,
        tightness_in_range=in_range,
    )
    rate = rate.judged(growth.judgement)
    could_tell = rate.verdict == Verdict.HOLDS and in_range == "unknown" and not growth.is_drifting
    return replace(rate, shortfall=SOME_TRIALS) if could_tell else rate


def _contraction(rate: Rate) -> str:
    if not rate.contraction_interval:
        return ""
    low, high = (f"{end:.6g}" for end in rate.contraction_interval)
    within = "" if low == high else f" ({low} to {high})"
    return (
        f"The measured contraction factor is {rate.contraction:.6g} a step{within}; "
        f"the bound's is {rate.bound_contraction:.6g}."
    )
