"""What keeps a rate, or some of its sizes, from being judged: too few trials, signs, zeros and round-off."""

from dataclasses import replace

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import (
    MIN_TRIALS,
    Array,
    Rows,
    leave_one_out,
    per_row,
    standard_errors,
    tables_of,
)
from verify.verdicts.quantiles import MEDIAN, trials_needed
from verify.verdicts.rates.floor import (
    ALL_ROUND_OFF,
    FALL,
    SINGLE_PRECISION,
    may_be_real_floor,
    rows_above_floor,
    rows_before_cancellation,
)
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.scale import Scale
from verify.verdicts.rates.slopes import is_noiseless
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

AT_ROUND_OFF = "left_out.round_off"
AT_ZERO = "left_out.zero"
UNDERFLOW = "left_out.underflow"


def too_few_trials(rows: Rows, shares: Array) -> Result | None:
    """Refuse a quantile that too few trials lie beyond. The median of a few runs is judged as one curve."""
    factors = [trials_needed(share) / len(row) for row, share in zip(rows, shares, strict=True)]
    if max(factors) <= 1 or (shares == MEDIAN).all() or is_noiseless(rows):
        return None
    return inconclusive("rate.few_trials", Shortfall(max(factors)), share=shares[np.argmax(factors)])


def without_a_sign(rows: Rows, side: Side, exact: bool) -> Result | None:
    """Judge values that are all negative, or all zero."""
    if per_row(np.max, rows).max() < 0:
        return inconclusive("rate.all_negative")
    if any(row.any() for row in rows):
        return None
    if exact:
        return (holds if side == Side.UPPER else violated)("rate.all_zero")
    return inconclusive("rate.all_zero_so_far", SOME_TRIALS).adding(because("if_exact"))


def usable(
    whole: Rate, rows: Rows, scale: Scale, side: Side, precision: float, resolution: float
) -> tuple[int, str]:
    """Return how many of the first sizes can be judged, and the reason code for the rest."""
    count, cause = rows_above_floor(scale.x, whole.mean, precision, resolution), AT_ROUND_OFF
    if scale.unit < 0:
        count = min(count, rows_before_cancellation(whole.sizes, whole.mean, precision))
    has_no_spread = not per_row(np.ptp, rows).any()
    if count == len(rows) and has_no_spread and side == Side.UPPER and whole.mean.any():
        count, cause = len(np.trim_zeros(whole.mean, "b")), AT_ZERO
    known = np.count_nonzero(whole.bound)
    return (int(known), UNDERFLOW) if known < count else (count, cause)


def outruns_bound(rows: Rows, bound: Array, count: int) -> bool:
    """Return whether the ratio to the bound falls at each of the first `count` sizes, and stays lower after them.

    The later values are round-off, so they overstate the error, and the bound is met with room to spare.
    """
    if not bound.all() or not 2 <= count < len(bound):
        return False
    ratios = per_row(np.max, [np.abs(row) for row in rows]) / bound
    return bool((np.diff(ratios[:count]) < 0).all() and ratios[count:].max() < ratios[count - 1])


def leaving_out(rate: Rate, count: int, cause: str, side: Side, precision: float) -> Rate:
    """Name the sizes that were not judged, and take back a verdict that they speak against."""
    size = np.abs(rate.mean)
    if rate.verdict == Verdict.VIOLATED and size.max() <= ALL_ROUND_OFF * precision and side == Side.UPPER:
        rate = rate.in_doubt(because("rate.all_round_off"))
    rest = rate.sizes[count:]
    if not len(rest):
        has_stalled = size.min() <= min(SINGLE_PRECISION, size.max() / FALL) and size[-1] > size[-2] / 1.1
        if rate.verdict == Verdict.VIOLATED and side == Side.UPPER and has_stalled:
            return rate.adding(because("rate.stalls", level=size.min()))
        return rate
    if cause == AT_ROUND_OFF and rate.verdict == Verdict.HOLDS and may_be_real_floor(rate.mean, precision):
        rate = rate.in_doubt(because("coarse_floor"))
    contradicted = {AT_ZERO: Verdict.VIOLATED, UNDERFLOW: Verdict.HOLDS}.get(cause)
    if (
        side == Side.LOWER
        and count
        and rate.mean[count] * rate.bound[count - 1] < rate.mean[count - 1] * rate.bound[count] / 100
    ):
        contradicted = Verdict.HOLDS  # it dropped to the floor long before the bound did
    verdict = Verdict.INCONCLUSIVE if rate.verdict == contradicted else rate.verdict
    rate = rate.with_verdict_of(Result(verdict, rate.reasons, rate.shortfall._replace(range=False)))
    cause = AT_ZERO if not rate.mean[count:].any() else cause
    return replace(rate, left_out=tuple(rest.tolist())).adding(because(cause, sizes=rest))


def not_positive(rows: Rows) -> Result | None:
    """Refuse a mean that has no logarithm, or would have none without one of its trials."""
    mean = per_row(np.mean, rows)
    tables = (table for table in tables_of(rows) if table.shape[1] >= MIN_TRIALS)
    if mean.min() > 0 and all(leave_one_out(table).min() > 0 for table in tables):
        return None
    if (mean + 3 * np.nan_to_num(standard_errors(rows), posinf=0) < 0).any():
        return inconclusive("rate.negative_mean")
    return inconclusive("rate.zero_mean", NOTHING if is_noiseless(rows) else SOME_TRIALS)
