"""What a model's reference curve says of a rate beyond the measured sizes."""

from dataclasses import replace

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.scale import MIN_SPAN
from verify.verdicts.result import Shortfall, Side, because

AGREEMENT = 0.1  # how far the curve may be from the measurements, beyond their noise
FLAT = 0.025  # a curve has no noise, so it can tell this slope from that of a log factor, 0.06 at 10^8


def in_light_of(rate: Rate, sizes: Array, reference: Array, bound: Array, side: Side = Side.UPPER) -> Rate:
    """Let a curve speak if it agrees with the measurements and goes well beyond them.

    Its last two points stand for the limit. They decide tight or loose, and make a verdict that they contradict
    inconclusive. They never make anything hold, or violate it.
    """
    if sizes[-1] < MIN_SPAN * rate.sizes.max() or min(reference.min(), bound.min()) <= 0 or rate.contraction:
        return rate
    shared = reference[[sizes.tolist().index(size) for size in rate.sizes]]
    noise = 3 * np.nan_to_num(rate.stderr, posinf=0)
    if (np.abs(shared - rate.mean) > AGREEMENT * rate.mean + noise)[len(shared) // 3 :].any():
        return rate
    exponent = float(_slopes(sizes, reference)[-1])
    before, excess = side * _slopes(sizes, reference / bound)[-2:]
    rate = replace(rate, predicted_exponent=exponent, predicted_slope=float(excess))
    if rate.verdict == Verdict.HOLDS and excess <= TOLERANCE:
        rate = replace(rate, tightness=_tightness(excess))
        if excess > FLAT and rate.up_to_logs:
            return rate
        reasons = tuple(each for each in rate.reasons if each.code != "log.open")
        if rate.tightness == "tight":
            reasons = tuple(each for each in reasons if each.code != "log.spare")
            reasons += (
                (because("reference.tight", size=sizes[-1]),) if rate.tightness_in_range == "loose" else ()
            )
        return replace(rate, reasons=reasons, shortfall=Shortfall(), up_to_logs=False)
    least = FLAT if "log.found" in rate.codes else TOLERANCE
    keeps_rising = min(excess, 2 * excess - before) > least  # even if its slope falls as much again
    if rate.verdict == Verdict.INCONCLUSIVE or (rate.verdict == Verdict.VIOLATED and keeps_rising):
        return rate
    code = "reference.grows" if rate.verdict == Verdict.HOLDS else "reference.levels_off"
    return rate.in_doubt(because(code, slope=excess, size=sizes[-1]), Shortfall(range=True))


def _tightness(excess: float) -> str:
    if abs(excess) <= FLAT:
        return "tight"
    return "loose" if excess < -TOLERANCE else "unknown"


def _slopes(sizes: Array, values: Array) -> Array:
    return np.diff(np.log(values)) / np.diff(np.log(sizes))
