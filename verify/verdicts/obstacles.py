"""What keeps a rate, or some of its sizes, from being judged: too few trials, signs, zeros and round-off."""

from dataclasses import replace

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.floor import (
    ALL_ROUND_OFF,
    AT_ROUND_OFF,
    AT_ZERO,
    FALL,
    SINGLE_PRECISION,
    UNDERFLOW,
    left_out_words,
    rows_above_floor,
    rows_before_cancellation,
)
from verify.verdicts.intervals import (
    MIN_TRIALS,
    Array,
    Rows,
    leave_one_out,
    per_row,
    standard_errors,
)
from verify.verdicts.judgement import IF_EXACT, SOME_TRIALS, Judgement, Shortfall, Side
from verify.verdicts.measured_rate import Rate
from verify.verdicts.quantiles import MEDIAN, trials_needed
from verify.verdicts.scale import scale_of
from verify.verdicts.slopes import is_noiseless


def too_few_trials(rows: Rows, shares: Array) -> Judgement | None:
    """The median of a few runs is judged as one curve. A rarer quantile cannot be."""
    factors = [trials_needed(share) / len(row) for row, share in zip(rows, shares, strict=True)]
    if max(factors) <= 1 or (shares == MEDIAN).all() or is_noiseless(rows):
        return None
    reason = f"There are too few trials to place the {100 * shares[np.argmax(factors)]:.6g}% quantile."
    return Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(max(factors)))


def without_a_sign(rows: Rows, side: Side, exact: bool) -> Judgement | None:
    if all(row.max() < 0 for row in rows):
        reason = "All values are negative, so they have no rate. Judge their negative, as in --value=-score."
        return Judgement(Verdict.INCONCLUSIVE, reason)
    if any(row.any() for row in rows):
        return None
    if exact:
        return Judgement(
            Verdict.HOLDS if side == Side.UPPER else Verdict.VIOLATED, "Every measurement is zero."
        )
    reason = f"Every measurement is zero, which does not rule out rare values. {IF_EXACT}"
    return Judgement(Verdict.INCONCLUSIVE, reason, SOME_TRIALS)


def usable(whole: Rate, rows: Rows, to_zero: bool, side: Side) -> tuple[int, str]:
    """Return how many of the first sizes can be judged, and why the rest cannot."""
    count, cause = rows_above_floor(scale_of(whole.sizes, whole.bound, to_zero).x, whole.mean), AT_ROUND_OFF
    if to_zero:
        count = min(count, rows_before_cancellation(whole.sizes, whole.mean))
    has_no_spread = not per_row(np.ptp, rows).any()
    if count == len(rows) and has_no_spread and side == Side.UPPER and whole.mean.any():
        count, cause = len(np.trim_zeros(whole.mean, "b")), AT_ZERO
    known = np.count_nonzero(whole.bound)
    return (int(known), UNDERFLOW) if known < count else (count, cause)


def outruns_bound(rows: Rows, bound: Array, count: int) -> bool:
    """Say whether the ratio to the bound falls at each of the first `count` sizes, and stays lower after them.

    The later values are round-off, so they overstate the error, and the bound is met with room to spare.
    """
    if not bound.all() or count < 2:
        return False
    ratios = per_row(np.max, [np.abs(row) for row in rows]) / bound
    return bool((np.diff(ratios[:count]) < 0).all() and ratios[count:].max() < ratios[count - 1])


def leaving_out(rate: Rate, count: int, cause: str, side: Side) -> Rate:
    """Name the sizes that were not judged, and take back a verdict that they speak against."""
    if rate.verdict == Verdict.VIOLATED and np.abs(rate.mean).max() <= ALL_ROUND_OFF and side == Side.UPPER:
        reason = f"{rate.reason} But every value is small enough to be round-off; if it is not, rescale them."
        rate = rate.judged(Judgement(Verdict.INCONCLUSIVE, reason))
    rest = rate.sizes[count:]
    if not len(rest):
        size = np.abs(rate.mean)
        has_stalled = size.min() <= min(SINGLE_PRECISION, size.max() / FALL) and size[-1] > size[-2] / 1.1
        if rate.verdict == Verdict.VIOLATED and side == Side.UPPER and has_stalled:
            return rate.remarking(
                f"It stalls near {size.min():.1g}; if that is round-off, leave those rows out."
            )
        return rate
    contradicted = {AT_ZERO: Verdict.VIOLATED, UNDERFLOW: Verdict.HOLDS}.get(cause)
    if (
        side == Side.LOWER
        and count
        and rate.mean[count] * rate.bound[count - 1] < rate.mean[count - 1] * rate.bound[count] / 100
    ):
        contradicted = Verdict.HOLDS  # it dropped to the floor long before the bound did
    verdict = Verdict.INCONCLUSIVE if rate.verdict == contradicted else rate.verdict
    rate = rate.judged(Judgement(verdict, rate.reason, rate.shortfall._replace(range=False)))
    cause = AT_ZERO if not rate.mean[count:].any() else cause
    return replace(rate, left_out=tuple(rest.tolist())).remarking(left_out_words(rest, cause))


def not_positive(rows: Rows) -> Judgement | None:
    mean, stderr = per_row(np.mean, rows), standard_errors(rows)
    if mean.min() > 0 and all(len(row) < MIN_TRIALS or leave_one_out(row).min() > 0 for row in rows):
        return None
    if (mean + 3 * np.nan_to_num(stderr, posinf=0) < 0).any():
        reason = (
            "The mean is negative at some size, so it has no exponent. Judge its distance from its limit."
        )
        return Judgement(Verdict.INCONCLUSIVE, reason)
    reason = "The mean is zero or less at some size, or rests on one trial, so it has no exponent."
    return Judgement(Verdict.INCONCLUSIVE, reason, Shortfall() if is_noiseless(rows) else SOME_TRIALS)
