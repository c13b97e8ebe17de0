"""The rate rule: does measurement / bound stay bounded as the size grows? For a lower bound, does its inverse?"""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.blocks import Ratios, thinned
from verify.verdicts.growth import Growth, judge_trend
from verify.verdicts.intervals import (
    DOUBLE,
    MIN_TRIALS,
    Array,
    Rows,
    miss_chance,
    stacked,
)
from verify.verdicts.local_slopes import are_regular, judge_local_slopes, local_slopes
from verify.verdicts.log_factor import HIGHEST, STEEPEST, WEAKEST, Presence, log_factor
from verify.verdicts.measured_rate import Rate, rounded, unjudged
from verify.verdicts.preprocessing import (
    AT_ROUND_OFF,
    leaving_out,
    not_positive,
    outruns_bound,
    too_few_trials,
    usable,
    without_a_sign,
)
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.result import (
    NOTHING,
    SOME_TRIALS,
    Result,
    Shortfall,
    Side,
    because,
    holds,
    inconclusive,
    violated,
)
from verify.verdicts.scale import MIN_SPAN, Scale, check_span, scale_of, spans_enough
from verify.verdicts.slopes import HEAVY_TAIL, is_noiseless, tail_index

FEW_RUNS_CHANCE = 0.005  # their errors rest on a model, so they must pass the further test too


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
    precision: float = DOUBLE,
    logs: bool = True,
) -> Rate:
    """Judge `mean(rows[i]) = O(bound[i])`, or Ω for the lower side, as the size grows or tends to zero.

    probability: at each size, how often a single run must meet the bound. That quantile replaces the mean.
    exact: trials that are all 0 cannot be hiding rare values.
    logs: a log factor counts as growth.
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
    scale = scale_of(sizes, bound, to_zero)
    count, cause = usable(whole, rows, scale, side, precision)
    rate = whole
    if count < len(sizes):
        scale = scale_of(sizes[:count], bound[:count], to_zero)
        rate = unjudged(sizes[:count], rows[:count], bound[:count], side)
    if spans_enough(sizes[:count], scale.is_exponential):
        each = stacked([row / value for row, value in zip(rows[:count], bound, strict=False)])
        ratios = Ratios(scale.x, each, np.log(bound[:count]), np.log(sizes[:count]), paired)
        ratios = thinned(ratios, side if is_noiseless(each) else None)
        rate = _judged(rate, ratios, scale, side, sequential, has_tail=probability is None, logs=logs)
        if len(ratios.rows[0]) == 1 < len(rows[0]):
            rate = rate.adding(because("rate.one_run"))
    elif side == Side.UPPER and (cause == AT_ROUND_OFF or exact) and outruns_bound(trials, bound, count):
        rate = replace(rate, tightness="loose").judged(holds("rate.outruns"))
    else:
        rate = rate.judged(inconclusive("rate.few_sizes"))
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
    return leaving_out(rate, count, cause, side, precision)


def both_sides(upper: Rate, lower: Rate) -> Rate:
    """Return the verdict on Θ: that of its worse side, with the numbers of its upper one."""
    if {upper.verdict, lower.verdict} == {Verdict.HOLDS}:
        reasons = [
            each._replace(code="rate.level") if each.code == "rate.flat" else each for each in upper.reasons
        ]
        if lower.up_to_logs and not upper.up_to_logs:
            reasons = [each for each in reasons if each.code != "log.none"]
            reasons += [each for each in lower.reasons if each.code == "log.open"]
        shortfall = next((each.shortfall for each in (upper, lower) if each.up_to_logs), NOTHING)
        return replace(
            upper,
            reasons=tuple(reasons),
            shortfall=shortfall,
            up_to_logs=upper.up_to_logs or lower.up_to_logs,
        )
    ranks = [Verdict.VIOLATED, Verdict.INCONCLUSIVE, Verdict.HOLDS]
    side, worse = min((Side.UPPER, upper), (Side.LOWER, lower), key=lambda each: ranks.index(each[1].verdict))
    return upper.judged(
        Result(worse.verdict, (because("rate.side", side=side), *worse.reasons), worse.shortfall)
    )


def _judged(
    rate: Rate, ratios: Ratios, scale: Scale, side: Side, sequential: bool, *, has_tail: bool, logs: bool
) -> Rate:
    rows = ratios.rows
    if refusal := not_positive(rows):
        return rate.judged(refusal)
    is_exact, runs = is_noiseless(rows), min(map(len, rows))
    slopes = local_slopes(ratios, is_exact) if is_exact or max(map(len, rows)) == 1 else None
    is_regular = slopes is not None and are_regular(slopes, is_exact, ratios.is_thinned)
    chance = (
        FEW_RUNS_CHANCE if is_exact or runs < MIN_TRIALS else miss_chance(runs, True) if sequential else None
    )
    growth = (
        judge_local_slopes(slopes, side, scale)
        if slopes and is_regular
        else judge_trend(ratios, side, scale, chance)
    )
    rate = _with_tightness(replace(rate, **_numbers(ratios, growth, scale)), growth)
    if logs and not scale.is_exponential and abs(growth.slope.value) <= STEEPEST:
        rate = _with_log_factor(rate, ratios, side, is_regular, chance)
    if is_exact or is_regular:
        rate = replace(rate, shortfall=rate.shortfall._replace(trials=None))
    if (
        scale.is_exponential
        and growth.is_drifting
        and rate.verdict == Verdict.HOLDS
        and np.ptp(ratios.log_bound) < np.log(MIN_SPAN)
    ):
        rate = rate.judged(inconclusive("rate.hardly_fallen", Shortfall(range=True)))
    if has_tail and (tail := tail_index(rows)) > HEAVY_TAIL:
        return rate.judged(inconclusive("rate.heavy_tail", SOME_TRIALS, tail=tail))
    notes = [because("rate.read_as_exact")] if is_regular and not is_exact else []
    if rate.contraction_interval:
        factors = {"measured": rate.contraction, "bound": rate.bound_contraction}
        notes.append(because("rate.contraction", interval=rate.contraction_interval, **factors))
    return rate.adding(*notes)


def _numbers(ratios: Ratios, growth: Growth, scale: Scale) -> dict[str, Any]:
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
    return numbers


def _with_tightness(rate: Rate, growth: Growth) -> Rate:
    in_range = {Verdict.HOLDS: "tight", Verdict.VIOLATED: "loose"}.get(growth.other_side, "unknown")
    tightness = "unknown" if growth.is_drifting else in_range
    rate = replace(rate, is_drifting=growth.is_drifting, tightness=tightness, tightness_in_range=in_range)
    rate = rate.judged(growth.result)
    could_tell = rate.verdict == Verdict.HOLDS and in_range == "unknown" and not growth.is_drifting
    return replace(rate, shortfall=SOME_TRIALS) if could_tell else rate


def _with_log_factor(rate: Rate, ratios: Ratios, side: Side, is_exact: bool, chance: float | None) -> Rate:
    """Let a log factor violate the bound. One that is not ruled out qualifies a verdict of holds."""
    presence, power, shortfall = log_factor(ratios, side, is_exact, chance)
    rate = replace(rate, log_power=power.value, log_power_stderr=power.stderr)
    facts: dict[str, Any] = {"power": power.value, "half": power.half}
    if presence == Presence.FOUND:
        is_power = side * power.value > HIGHEST and rate.verdict == Verdict.VIOLATED
        found = violated("rate.steady") if is_power else violated("log.found", **facts)
        return rate.adding(*found.reasons) if rate.verdict == Verdict.VIOLATED else rate.judged(found)
    if rate.verdict != Verdict.HOLDS:
        return rate
    if presence == Presence.OPEN:
        return replace(rate, up_to_logs=True, shortfall=shortfall).adding(because("log.open", **facts))
    if side * power.value < -WEAKEST and log_factor(ratios, Side(-side), is_exact).presence == Presence.FOUND:
        tightness = "unknown" if rate.tightness == "tight" else rate.tightness
        return replace(rate, tightness=tightness).adding(because("log.spare", **facts))
    return rate.adding(because("log.none")) if rate.tightness_in_range != "loose" else rate
