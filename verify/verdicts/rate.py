"""The rate rule: does measurement / bound stay bounded as the size grows? For a lower bound, does its inverse?"""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.blocks import Ratios, thinned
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
from verify.verdicts.obstacles import leaving_out, not_positive, too_few_trials, usable, without_a_sign
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.scale import Scale, check_span, scale_of, spans_enough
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
        ratios = thinned(Ratios(scale.x, each, np.log(bound[:count]), np.log(sizes[:count]), paired))
        rate = _judged(rate, ratios, scale, side, sequential, has_tail=probability is None)
    else:
        rate = rate.judged(Judgement(Verdict.INCONCLUSIVE, "Too few sizes are left; add earlier ones."))
    rate = replace(rate, sizes=sizes, mean=whole.mean, stderr=whole.stderr, bound=bound)
    return leaving_out(rate, count, cause, side)


def both_sides(upper: Rate, lower: Rate) -> Rate:
    """The verdict on Θ: that of its worse side, with the numbers of its upper one."""
    if {upper.verdict, lower.verdict} == {Verdict.HOLDS}:
        reason = upper.reason.replace("does not grow", "neither grows nor falls", 1)
        return replace(upper, reason=reason, tightness="tight", shortfall=Shortfall())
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
    claimed = scale.unit * float(growth.weights @ ratios.log_bound)
    measured, half = scale.unit * growth.slope.value + claimed, abs(scale.unit) * growth.slope.half
    if scale.is_exponential:
        centre, low, high, bound = np.exp([measured, measured - half, measured + half, claimed]).tolist()
        return {"contraction": centre, "contraction_interval": (low, high), "bound_contraction": bound}
    numbers: dict[str, Any] = {
        "exponent": measured,
        "interval": (measured - half, measured + half),
        "bound_exponent": rounded(claimed),
        "local_slopes": tuple(
            (np.diff(ratios.log_mean + ratios.log_bound) / np.diff(ratios.log_size)).tolist()
        ),
    }
    if factor.power:
        numbers |= {"log_power": factor.power.value, "log_power_stderr": factor.power.stderr}
    return numbers


def _with_tightness(rate: Rate, growth: Growth, factor: LogFactor) -> Rate:
    in_range = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(growth.other_side, "unknown")
    is_unsure = growth.is_drifting or (factor.is_found and in_range == "tight")
    rate = replace(rate, tightness="unknown" if is_unsure else in_range, tightness_in_range=in_range)
    rate = rate.judged(growth.judgement)
    could_tell = rate.verdict == Verdict.HOLDS and in_range == "unknown" and not growth.is_drifting
    return replace(rate, shortfall=SOME_TRIALS) if could_tell else rate


def _contraction(rate: Rate) -> str:
    if not rate.contraction_interval:
        return ""
    low, high = rate.contraction_interval
    return (
        f"The measured contraction factor is {rate.contraction:.6g} ± {(high - low) / 2:.1g} a step; "
        f"the bound's is {rate.bound_contraction:.6g}."
    )
