"""Apply the rule of a check's statement to its samples."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from verify.claims.check import Check, in_window, peak_of
from verify.claims.claim import Bound, Comparison, Count, Equality, Shape
from verify.claims.series import Series
from verify.referee.tightness import with_tightness_explained
from verify.results.records import Details
from verify.results.verdict import Verdict
from verify.running.cells import STREAM, Setting
from verify.running.samples import Samples
from verify.verdicts.count import judge_count
from verify.verdicts.intervals import Array, Rows, per_row, round_off, standard_errors
from verify.verdicts.limits import judge_equality, judge_inequality
from verify.verdicts.probability import judge_probability
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.rates.floor import may_be_real_floor, rows_above_floor
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.measured_rate import Rate, extreme_ratio
from verify.verdicts.rates.preprocessing import AT_ROUND_OFF
from verify.verdicts.rates.ragged import RunNumbers
from verify.verdicts.rates.rate import both_sides, judge_rate
from verify.verdicts.rates.reference import in_light_of
from verify.verdicts.result import Result, Side, because, inconclusive, violated
from verify.verdicts.sequential import ONE_RUN
from verify.verdicts.shape import (
    Comparer,
    judge_lower,
    judge_monotone,
    judge_peak,
    judge_unimodal,
    peak_range,
)


def apply_rule(check: Check, samples: Samples) -> Result:
    design, sequential = check.design, check.design.sampling.is_sequential
    match check.claim.statement:
        case Bound():
            return _rate(check, samples) if check.is_rate else _inequality(check, samples)
        case Equality(_, allowance):
            return _equality(check, samples, allowance)
        case Shape() as shape:
            return _shape(check, samples, shape)
        case Comparison(_, statistic):
            assert check.other
            ours, theirs = np.broadcast_arrays(check.measured.table(samples), check.other.table(samples))
            return judge_lower(ours, theirs, design.places, _comparer(check, samples, statistic, ours))
        case Count(distinct, allowance):
            result = judge_count(check.measured.table(samples), distinct, allowance, sequential)
            return result.with_details(allowance=allowance)


def predicted_curve(check: Check, samples: Samples) -> Array | None:
    """Return the reference curve, if the check has one that is finite throughout."""
    if not check.reference:
        return None
    predicted = check.reference.table(samples.with_gaps())
    return predicted.mean(axis=1) if np.isfinite(predicted).all() else None


def _rate(check: Check, samples: Samples) -> Rate:
    sides = check.claim.bound.sides
    rates = [_rate_of(check.measured, check, samples, side) for side in sides]
    if check.reference and (predicted := predicted_curve(check, samples)) is not None:
        far = check.reference.design
        bound = check.bound.as_rate(samples, far)
        rates = [
            in_light_of(rate, far.x, predicted, bound, side) for rate, side in zip(rates, sides, strict=True)
        ]
    rate = both_sides(*rates) if len(rates) > 1 else rates[0]
    rate = _with_floor_named(rate, check)
    if rate.verdict == Verdict.HOLDS:
        rate = with_tightness_explained(rate, check)
    details = _rate_details(rate) | _constant(rate, check, samples)
    details |= {"to_zero": bool(check.design.to_zero), "vacuous": False, "of_ratio": check.claim.of_ratio}
    if rate.verdict == Verdict.VIOLATED:
        details["rise"] = _rise(rate)
    if check.untrained and rate.verdict == Verdict.HOLDS:
        details["vacuous"] = _rate_of(check.untrained, check, samples, Side.UPPER).verdict == Verdict.HOLDS
    if check.starts_at_zero:
        details["bound_falls"] = rate.bound_exponent < -TOLERANCE
    return replace(rate, details=details)


def _rate_of(series: Series, check: Check, samples: Samples, side: Side) -> Rate:
    """Judge the claim's own quantity, or else one that gets no looks of its own and is judged by its power alone."""
    design, is_own = check.design, series is check.measured
    return judge_rate(
        design.x,
        series.rows(samples),
        check.bound.as_rate(samples, design),
        to_zero=bool(design.to_zero),
        paired=design.sampling.paired,
        runs=_runs(check, samples),
        sequential=is_own and design.sampling.is_sequential,
        logs=is_own,
        side=side,
        probability=check.probability,
        exact=check.is_exact,
        precision=series.precision(samples),
        resolution=check.claim.resolution,
        fits_floor=bool(check.claim.floor),
    )


def _runs(check: Check, samples: Samples) -> RunNumbers | None:
    """Return the runs at each point of a table. A model has the same ones throughout."""
    if check.claim.sampling.can_draw or check.claim.exact or not check.claim.sampling.paired:
        return None
    return [samples.column(request).trials for request in check.measured.requests]


def _with_floor_named(rate: Rate, check: Check) -> Rate:
    if not (floor := check.claim.floor) or rate.floor is None:
        return rate
    rate = replace(rate, floor=floor.sign * rate.floor)
    facts = {
        "name": floor.name,
        "value": rate.floor,
        "half": rate.floor_half,
        "may_hide_a_log": rate.up_to_logs,
    }
    return rate if rate.floor_half is None else rate.adding(because("floor.fitted", **facts))


def _rise(rate: Rate) -> float | None:
    """Return the factor between the largest and the smallest ratio to the bound, of the sizes that were judged."""
    kept = ~np.isin(rate.sizes, rate.left_out) & (rate.bound > 0) & (rate.mean > 0)
    ratios = rate.mean[kept] / rate.bound[kept]
    return float(ratios.max() / ratios.min()) if len(ratios) else None


def _rate_details(rate: Rate) -> dict[str, Any]:
    details = {name: getattr(rate, name) for name in vars(rate).keys() & Details.model_fields.keys()}
    if rate.contraction is None:
        return details | {"local_slopes": rate.read_slopes}
    return details | {"exponent": None, "interval": None, "bound_exponent": None, "local_slopes": ()}


def _constant(rate: Rate, check: Check, samples: Samples) -> dict[str, Any]:
    """Return the hidden constant: what is left once the bound's own measured constants are put in."""
    if not check.bound.inputs:
        return {}  # the rule's own
    bound = check.bound.at_means(samples)[np.searchsorted(check.design.x, rate.sizes)]
    bound[np.isin(rate.sizes, rate.left_out)] = np.nan
    constant, error = extreme_ratio(rate.mean, rate.stderr, bound, check.claim.bound.sides[0])
    return {"constant": constant, "constant_stderr": error}


def sides_of(measured: Series, bound: Series, samples: Samples) -> tuple[Rows, Array]:
    """Return an inequality's trials and its bound at each point.

    A bound with measured parts is noisy too. Its noise moves to the trials, so that each shows its own run's excess.
    """
    trials = bound.table(samples)
    means = trials.mean(axis=1)
    is_noisy = np.isfinite(means).all() and np.ptp(trials, axis=1).any()
    noise = trials - means[:, None] if is_noisy else np.zeros(len(means))
    return [row - moved for row, moved in zip(measured.rows(samples), noise, strict=True)], means


def _draws(check: Check, samples: Samples) -> list[bool]:
    """Return whether the model drew from its random stream at each point."""
    drew: dict[Setting, bool] = defaultdict(bool)
    for request in check.rule_requests:
        drew[request.setting] |= samples.column(request).uses_rng
    return [drew.get(point.setting, True) for point in check.design.points]


def _inequality(check: Check, samples: Samples) -> Result:
    design, (rows, bound) = check.design, sides_of(check.measured, check.bound, samples)
    if not np.isfinite(bound).all():
        return inconclusive("unusable", at=design.places[int(np.isfinite(bound).argmin())])
    precision = max(check.measured.precision(samples), check.bound.precision(samples))
    kept = _above_round_off(rows, bound, check.claim.bound.sides[0], precision, check.claim.resolution)
    result = _inequality_at(kept, check, rows, bound, precision, _draws(check, samples))
    if len(left_out := np.delete(design.x, kept)):
        result = result.adding(because(AT_ROUND_OFF, sizes=left_out)).with_details(left_out=left_out.tolist())
        if result.verdict == Verdict.HOLDS and may_be_real_floor(per_row(np.mean, rows), precision):
            result = result.in_doubt(because("coarse_floor"))
    if check.untrained:
        is_met = check.untrained.table(samples).mean(axis=1) <= bound
        result = result.with_details(vacuous=result.verdict == Verdict.HOLDS and bool(is_met.all()))
        if result.verdict == Verdict.HOLDS and is_met.any():
            result = result.adding(because("inequality.untrained", count=is_met.sum(), points=len(bound)))
    return result


def _above_round_off(rows: Rows, bound: Array, side: Side, precision: float, resolution: float) -> np.ndarray:
    """Return the points to judge. Only an upper bound that keeps falling can run into round-off."""
    points = np.arange(len(bound))
    order = points if bound[0] >= bound[-1] else points[::-1]
    if side == Side.LOWER or bound[0] == bound[-1] or (np.diff(bound[order]) > 0).any():
        return points
    means = per_row(np.mean, rows)[order]
    count = rows_above_floor(points.astype(float), means, precision, resolution)
    return points if (means <= bound[order])[count:].all() else np.sort(order[:count])


def _inequality_at(
    kept: np.ndarray,
    check: Check,
    every_row: Rows,
    every_bound: Array,
    precision: float,
    every_draw: list[bool],
) -> Result:
    (side,), sequential = check.claim.bound.sides, check.design.sampling.is_sequential
    rows, bound = [every_row[i] for i in kept], every_bound[kept]
    places = [check.design.places[i] for i in kept]
    if check.probability is None:
        draws = [every_draw[i] for i in kept]
        result = judge_inequality(
            rows, bound, places, sequential, side=side, exact=check.is_exact, precision=precision, draws=draws
        )
    else:
        often, allowed = check.probability[kept], round_off(precision)
        fails = [side * (row - b) > allowed * abs(b) for row, b in zip(rows, bound, strict=True)]
        for i in (i for i in range(len(rows)) if often[i] == 1 and fails[i].any()):
            first = int(fails[i].argmax())
            trial = first + check.design.size.stream * STREAM
            return violated(ONE_RUN, trial=trial, at=places[i], value=rows[i][first], bound=bound[i])
        runs = np.array([len(row) for row in rows])
        result = judge_probability(np.array(list(map(np.sum, fails))), runs, 1 - often, places, sequential)
        rows = list(map(pseudo_values, rows, share_below(often, side)))
    if bound.min() <= 0:
        return result
    means = per_row(np.mean, rows)
    ratio, error = extreme_ratio(means, standard_errors(rows), bound, side)
    facts = {"side": side, "at": places[int(np.argmax(side * means / bound))]}
    reason = because(
        "inequality.ratio", ratio=ratio, stderr=error, of_quantile=check.probability is not None, **facts
    )
    return result.adding(reason).with_details(ratio=ratio, ratio_stderr=error)


def _equality(check: Check, samples: Samples, allowance: float) -> Result:
    assert check.other
    design, gaps, other = check.design, check.measured.table(samples), check.other.table(samples)
    if other.any():
        usable = np.isfinite(other).all(axis=1) & (other.mean(axis=1) != 0)
        if not usable.all():
            return inconclusive("unusable", at=design.places[int(usable.argmin())])
        gaps = _relative_gaps(gaps, other)
    result = judge_equality(
        gaps, allowance, design.places, design.sampling.is_sequential, exact=check.is_exact
    )
    return result.with_details(allowance=allowance, gaps=gaps.mean(axis=1), gap_stderrs=standard_errors(gaps))


def _relative_gaps(ours: Array, other: Array) -> Array:
    """Return samples with the mean and, to first order, the standard error of mean(ours) / mean(other) - 1."""
    scale = other.mean(axis=1, keepdims=True)
    ratio = ours.mean(axis=1, keepdims=True) / scale
    return ratio - 1 + (ours - ratio * other) / scale


def _comparer(check: Check, samples: Samples, statistic: str, table: Array) -> Comparer:
    ulps = 2 * check.measured.precision(samples) * float(np.abs(table).mean(axis=1).min())
    return Comparer(statistic, check.design.sampling.is_sequential, ulps)


def _shape(check: Check, samples: Samples, shape: Shape) -> Result:
    design, inside = check.design, in_window(shape, check.design)
    x, table = design.x[inside], check.measured.table(samples)[inside]
    places = [design.places[i] for i in np.flatnonzero(inside).tolist()]
    by = _comparer(check, samples, shape.statistic, table)
    if shape.name in ("increasing", "decreasing"):
        result = judge_monotone(table, 1 if shape.name == "increasing" else -1, places, by, shape.allowance)
    else:
        if shape.name == "unimodal":
            result = judge_unimodal(table, places, by, shape.allowance)
        else:
            result = judge_peak(table, x.tolist().index(peak_of(shape, design)), places, by, shape.allowance)
        result = result.with_details(peak=x[list(peak_range(table, by))])
    return result.with_details(allowance=shape.allowance) if shape.allowance else result
