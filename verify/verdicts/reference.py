"""What a model's reference curve says of a rate beyond the measured sizes."""

from dataclasses import replace

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array
from verify.verdicts.judgement import Shortfall
from verify.verdicts.rate import MIN_SPAN, TOLERANCE, Rate

AGREEMENT = 0.1  # how far the curve may be from the measurements, beyond their noise


def in_light_of(rate: Rate, sizes: Array, reference: Array, bound: Array) -> Rate:
    """Let a curve speak if it agrees with the measurements and goes well beyond them.

    Its last two points stand for the limit. They decide tight or loose, and make a verdict that they contradict
    inconclusive. They never make anything hold, or violate it.
    """
    if sizes[-1] < MIN_SPAN * rate.sizes.max() or reference.min() <= 0:
        return rate
    shared = reference[[sizes.tolist().index(size) for size in rate.sizes]]
    noise = 3 * np.nan_to_num(rate.stderr, posinf=0)
    if (np.abs(shared - rate.mean) > AGREEMENT * rate.mean + noise)[len(shared) // 3 :].any():
        return rate
    exponent = _last_slope(sizes, reference)
    excess = exponent - _last_slope(sizes, bound)
    rate = replace(rate, predicted_exponent=exponent)
    if rate.verdict == Verdict.HOLDS and excess <= TOLERANCE:
        return replace(rate, tightness="loose" if excess < -TOLERANCE else "tight", shortfall=Shortfall())
    if rate.verdict == Verdict.INCONCLUSIVE or (rate.verdict == Verdict.VIOLATED and excess > TOLERANCE):
        return rate
    does = f"grows with slope {excess:+.2f}" if excess > TOLERANCE else "has stopped rising"
    reason = f"{rate.reason} But by the prediction, which agrees with the measurements, it {does} at {sizes[-1]:g}."
    return replace(
        rate, verdict=Verdict.INCONCLUSIVE, reason=reason, tightness=None, shortfall=Shortfall(range=True)
    )


def _last_slope(sizes: Array, values: Array) -> float:
    return float(np.log(values[-1] / values[-2]) / np.log(sizes[-1] / sizes[-2]))
