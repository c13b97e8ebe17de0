"""Whether a ratio that still rises at the edge of a search is heading over the bound."""

import math
from collections.abc import Sequence

import numpy as np

from verify.claims.claim import Claim
from verify.referee.search.scores import Score
from verify.verdicts.extrapolation import limit

LEAST_GAIN = 1e-5  # in the log of the ratio; less may be round-off, or the maximiser's own error
SLACK = 0.01  # of the gap that is left, by which a limit may seem to pass the bound when it only meets it


def is_rising(before: Score, after: Score) -> bool:
    return after.value - before.value > LEAST_GAIN + 2 * math.hypot(before.error, after.error)


def is_heading_over(claim: Claim, depths: Sequence[float], scores: Sequence[Score]) -> bool:
    """Judge the last of the scores at these ascending depths. A rate has no constant, so any finite limit serves it."""
    kept = [i for i, each in enumerate(scores) if each.has_ratio == scores[-1].has_ratio][-5:]
    if len(kept) < 3:
        return False
    x, (*_, before, last) = np.take(depths, kept), [scores[i] for i in kept]
    if not is_rising(before, last):
        return False
    side, used = claim.bound.sides[0], [scores[i] for i in kept]
    # Without a ratio, the excess over the bound takes its place.
    bound = 1 if last.has_ratio else 0
    y = np.array(
        [math.exp(min(each.value, 700)) if bound else side * (each.measured - each.bound) for each in used]
    )
    if last.has_spread:  # the least rise that the noise allows, which shows nothing of how its gains change
        errors = np.array([each.error for each in used]) * np.abs(y)
        x, y = x[-3:], y[-3:] + errors[-3:] * [-1, 1, -1]
    end = limit(x, y)
    # Where the limit has just come down, it may well come down as much again.
    if len(x) > 3 and end < (earlier := limit(x[:-1], y[:-1])) < math.inf:
        end -= earlier - end
    return end == math.inf if claim.bound.is_rate else end - bound > SLACK * abs(y[-1] - bound)
