"""The rate rule: does measurement / bound stay bounded as the size grows? For a lower bound, does its inverse?"""

from dataclasses import replace
from typing import Any

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import (
    DOUBLE,
    Array,
    Rows,
    miss_chance,
    per_row,
    stacked,
)
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.rates.blocks import Ratios, jumps_at_the_end, thinned
from verify.verdicts.rates.extrapolation import ENDLESS, lengthening
from verify.verdicts.rates.floor import NEAR_ROUND_OFF
from verify.verdicts.rates.growth import judge_growth
from verify.verdicts.rates.local_slopes import local_growth, local_slopes, look_exact
from verify.verdicts.rates.log_factor import HIGHEST, STEEPEST, WEAKEST, Presence, log_factor
from verify.verdicts.rates.measured_rate import Rate, before_judging, with_growth
from verify.verdicts.rates.preprocessing import (
    AT_ROUND_OFF,
    leaving_out,
    not_positive,
    outruns_bound,
    too_few_trials,
    usable,
    without_a_sign,
)
from verify.verdicts.rates.ragged import RunNumbers, as_table, do_worse_runs_leave, is_worse_beyond
from verify.verdicts.rates.scale import MIN_SPAN, Scale, scale_of, spans_enough
from verify.verdicts.rates.scatter import scatter_growth
from verify.verdicts.rates.slopes import (
    HEAVY_TAIL,
    Slope,
    has_modelled_errors,
    is_noiseless,
    line_weights,
    tail_index,
)
from verify.verdicts.rates.trend import trend_growth
from verify.verdicts.rates.unknown_floor import judge_above_floor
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

FEW_RUNS_CHANCE = 0.005  # their errors rest on a model, so they must pass the further test too
SHORT, SHORT_RUN_CHANCE = 5, 0.001  # one run at so few sizes is smooth by luck more often than the model says
WIDE_MARGIN = 0.5  # on the exponent, by which the largest of some heavy-tailed trials must beat a bound


def judge_rate(
    sizes: Array,
    rows: Rows,
    bound: Array,
    *,
    to_zero: bool = False,
    paired: bool = True,
    runs: RunNumbers | None = None,
    sequential: bool = False,
    side: Side = Side.UPPER,
    probability: Array | None = None,
    exact: bool = False,
    precision: float = DOUBLE,
    resolution: float = 0.0,
    logs: bool = True,
    fits_floor: bool = False,
) -> Rate:
    """Judge `mean(rows[i]) = O(bound[i])`, or Ω for the lower side, as the size grows or tends to zero.

    runs: which run each of the paired trials belongs to, if not every size has them all.
    probability: at each size, how often a single run must meet the bound. That quantile replaces the mean.
    exact: trials that are all 0 cannot be hiding rare values.
    resolution: values under it are round-off.
    logs: a log factor counts as growth.
    fits_floor: what is bounded is the distance from an unknown limit.
    A bound of 0 is one that underflowed.
    """
    order = np.argsort(-sizes if to_zero else sizes)
    sizes, trials, bound = sizes[order], stacked([rows[i] for i in order]), bound[order]
    rows, lack = trials, None
    if probability is not None:
        shares = share_below(probability[order], side)
        rows, lack = list(map(pseudo_values, trials, shares)), too_few_trials(trials, shares)
    whole = before_judging(sizes, rows, bound, side)
    scale = scale_of(sizes, bound, to_zero)
    if not spans_enough(sizes, scale.is_exponential):
        return whole.with_verdict_of(inconclusive("rate.short", sizes=np.sort(sizes)))
    runs = [runs[i] for i in order] if runs and paired else None
    if fits_floor:
        return _above_floor(whole, rows, paired, runs, to_zero, side)
    if refusal := lack or without_a_sign(trials, side, exact):
        return replace(whole, tightness="loose").with_verdict_of(refusal)
    count, cause = usable(whole, rows, scale, side, precision, resolution)
    rate = whole
    if count < len(sizes):
        scale = scale_of(sizes[:count], bound[:count], to_zero)
        rate = before_judging(sizes[:count], rows[:count], bound[:count], side)
    if spans_enough(sizes[:count], scale.is_exponential):
        each = stacked([row / value for row, value in zip(rows[:count], bound, strict=False)])
        ratios = Ratios(scale.x, each, np.log(bound[:count]), np.log(sizes[:count]), paired)
        ratios, kept = as_table(ratios, runs and runs[:count])
        ratios = thinned(ratios, side if is_noiseless(each) else None)
        chance = _allowed_error_rate(
            ratios, sequential, has_gaps=bool(runs) and len({len(each[i]) for i in np.flatnonzero(kept)}) > 1
        )
        rate = _judge_ratios(rate, ratios, scale, side, chance, has_tail=probability is None, logs=logs)
        if len(ratios.rows[0]) == 1 < len(rows[0]):
            rate = rate.adding(because("rate.one_run"))
        rate = _in_light_of_the_ends(rate, scale.x, each, runs and runs[:count], kept, side)
    elif side == Side.UPPER and (cause == AT_ROUND_OFF or exact) and outruns_bound(trials, bound, count):
        rate = replace(rate, tightness="loose").with_verdict_of(holds("rate.outruns"))
    else:
        rate = rate.with_verdict_of(inconclusive("rate.few_sizes"))
    with np.errstate(all="ignore"):
        slopes = _slopes(np.log(sizes), np.log(whole.mean)) if rate.interval else ()
    rate = replace(
        rate,
        local_slopes=slopes,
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
    return upper.with_verdict_of(
        Result(worse.verdict, (because("rate.side", side=side), *worse.reasons), worse.shortfall)
    )


def _allowed_error_rate(ratios: Ratios, sequential: bool, has_gaps: bool) -> float | None:
    """Return the chance to be wrong of the further test, for a rate that must pass one."""
    if len(ratios.x) <= SHORT and max(map(len, ratios.rows)) == 1:
        return SHORT_RUN_CHANCE
    if has_gaps or has_modelled_errors(ratios.rows):
        return FEW_RUNS_CHANCE
    return miss_chance(min(map(len, ratios.rows)), True) if sequential else None


def _judge_ratios(
    rate: Rate, ratios: Ratios, scale: Scale, side: Side, chance: float | None, *, has_tail: bool, logs: bool
) -> Rate:
    rows = ratios.rows
    if refusal := not_positive(rows):
        return rate.with_verdict_of(refusal)
    is_exact, is_single = is_noiseless(rows), max(map(len, rows)) == 1
    slopes = local_slopes(ratios, is_exact) if is_exact or is_single else None
    look_noiseless = slopes is not None and look_exact(slopes, is_exact, ratios.is_thinned)
    if slopes and look_noiseless:
        growths = local_growth(slopes)
    elif slopes and is_exact:
        growths = scatter_growth(ratios, slopes.points)
    else:
        growths = trend_growth(ratios, side, chance)
    growth = growths[side]
    rate = with_growth(rate, ratios, growths, side, scale).with_verdict_of(judge_growth(growth, side, scale))
    rate = replace(rate, read_slopes=_slopes(ratios.log_size, ratios.log_mean + ratios.log_bound))
    if rate.tightness_in_range == "unknown" and not growth.is_drifting:
        rate = replace(rate, shortfall=SOME_TRIALS)
    if logs and (scale.of_levels or not scale.is_exponential) and abs(growth.slope) <= STEEPEST:
        rate = _with_log_factor(rate, ratios, side, look_noiseless, chance)
    if is_exact or look_noiseless:
        rate = replace(rate, shortfall=rate.shortfall._replace(trials=None))
    if (
        rate.verdict == Verdict.VIOLATED
        and is_exact
        and not scale.is_exponential
        and _may_have_a_limit(ratios, side)
    ):
        rate = rate.in_doubt(because("rate.gains_shrink"), Shortfall(range=True))
    if (
        scale.is_exponential
        and growth.is_drifting
        and rate.verdict == Verdict.HOLDS
        and np.ptp(ratios.log_bound) < np.log(MIN_SPAN)
    ):
        rate = rate.with_verdict_of(inconclusive("rate.hardly_fallen", Shortfall(range=True)))
    if has_tail and (tail := tail_index(rows)) > HEAVY_TAIL:
        return _with_heavy_tail(rate, ratios, side, tail)
    if is_single and not is_exact and rate.verdict == Verdict.INCONCLUSIVE and not ratios.is_thinned:
        rate = rate.adding(because("if_exact"))
    elif look_noiseless and not is_exact:
        rate = rate.adding(because("rate.read_as_exact"))
    if rate.contraction_interval:
        factors = {"measured": rate.contraction, "bound": rate.bound_contraction}
        rate = rate.adding(because("rate.contraction", interval=rate.contraction_interval, **factors))
    return rate


def _may_have_a_limit(ratios: Ratios, side: Side) -> bool:
    """Return whether the last gains of an exact ratio shrink as they do near a limit, however steep it still is."""
    worse = side * ratios.log_mean[-4:]
    return bool(lengthening(ratios.x[-4:], np.exp(worse - worse.max()))[-1] < ENDLESS)


def _slopes(log_sizes: Array, log_means: Array) -> tuple[float, ...]:
    return tuple((np.diff(log_means) / np.diff(log_sizes)).tolist())


def _above_floor(
    whole: Rate, trials: Rows, paired: bool, runs: RunNumbers | None, to_zero: bool, side: Side
) -> Rate:
    """Judge the distance from a fitted floor, as far as the values still move and the bound has not underflowed."""
    is_moving = np.abs(whole.mean - whole.mean[-1]) > NEAR_ROUND_OFF * abs(whole.mean[-1])
    count = len(np.trim_zeros(is_moving, "b"))
    count = min(
        len(is_moving) if count in (0, len(is_moving) - 1) else count, int(np.count_nonzero(whole.bound))
    )
    sizes, rows, bound = whole.sizes[:count], trials[:count], whole.bound[:count]
    scale, runs = scale_of(sizes, bound, to_zero), runs and runs[:count]
    table, kept = as_table(Ratios(scale.x, rows, np.log(bound), np.log(sizes), paired), runs)
    rate = judge_above_floor(before_judging(sizes, rows, bound, side), rows, table, scale, side)
    if (tail := tail_index(rows)) > HEAVY_TAIL:
        return rate.with_verdict_of(inconclusive("rate.heavy_tail", SOME_TRIALS, tail=tail))
    excess = [(row - (rate.floor or 0)) / value for row, value in zip(rows, bound, strict=True)]
    rate = _in_light_of_the_ends(rate, scale.x, excess, runs, kept, side)
    if len(rest := whole.sizes[count:]):
        return replace(rate, left_out=tuple(rest.tolist())).adding(because(AT_ROUND_OFF, sizes=rest))
    return rate


def _in_light_of_the_ends(
    rate: Rate, x: Array, ratios: Rows, runs: RunNumbers | None, kept: np.ndarray, side: Side
) -> Rate:
    """Name the sizes that few runs reach, and take back a verdict of holds that the ends of the runs speak against."""
    if not kept.all():
        rate = rate.adding(because("left_out.few_runs", sizes=rate.sizes[: len(kept)][~kept]))
    if rate.verdict != Verdict.HOLDS:
        return rate
    if is_worse_beyond(ratios, kept, side):
        return rate.in_doubt(because("rate.worse_beyond"))
    if runs and do_worse_runs_leave(x, ratios, runs, kept, side):
        return rate.in_doubt(because("rate.worse_runs_leave"))
    if jumps_at_the_end(x[kept], per_row(np.mean, ratios)[kept], side):
        return rate.in_doubt(because("rate.jumps"), Shortfall(range=True))
    return rate


def _with_heavy_tail(rate: Rate, ratios: Ratios, side: Side, tail: float) -> Rate:
    """The mean is unreliable, so an upper bound holds only if even the largest trials fall well away from it."""
    x, largest = ratios.x, np.log(per_row(np.max, ratios.rows))
    (slope, _), covariance = np.polyfit(x, largest, 1, cov=True)
    line = Slope(slope, np.sqrt(covariance[0, 0]), len(x) - 2)
    at_the_end = line_weights(x, len(x) - 3) @ largest
    if side == Side.UPPER and line.high(0.99) <= -WIDE_MARGIN and at_the_end <= 0:
        found = holds("rate.largest_trials", tail=tail, slope=line.value, half=line.half)
        return replace(rate, tightness="loose", tightness_in_range="loose", up_to_logs=False).with_verdict_of(
            found
        )
    return rate.with_verdict_of(inconclusive("rate.heavy_tail", SOME_TRIALS, tail=tail))


def _with_log_factor(rate: Rate, ratios: Ratios, side: Side, is_exact: bool, chance: float | None) -> Rate:
    """Let a log factor violate the bound. One that is not ruled out qualifies a verdict of holds."""
    presence, power, shortfall = log_factor(ratios, side, is_exact, chance)
    rate = replace(rate, log_power=power.value, log_power_stderr=power.stderr)
    facts: dict[str, Any] = {"power": power.value, "half": power.half}
    if presence == Presence.FOUND:
        is_power = side * power.value > HIGHEST and rate.verdict == Verdict.VIOLATED
        found = violated("rate.steady") if is_power else violated("log.found", **facts)
        return (
            rate.adding(*found.reasons) if rate.verdict == Verdict.VIOLATED else rate.with_verdict_of(found)
        )
    if rate.verdict != Verdict.HOLDS:
        return rate
    if presence == Presence.OPEN:
        return replace(rate, up_to_logs=True, shortfall=shortfall).adding(because("log.open", **facts))
    if side * power.value < -WEAKEST and log_factor(ratios, Side(-side), is_exact).presence == Presence.FOUND:
        tightness = "unknown" if rate.tightness == "tight" else rate.tightness
        return replace(rate, tightness=tightness).adding(because("log.spare", **facts))
    return rate.adding(because("log.none")) if rate.tightness_in_range != "loose" else rate
