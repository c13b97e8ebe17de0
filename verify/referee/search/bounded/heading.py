"""Whether a ratio that still rises at the edge of a search is heading over the bound."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from verify.claims.claim import Claim
from verify.referee.search.bounded.scores import Score
from verify.verdicts.rates.extrapolation import limit

LAST_FEW = 5  # scores from which a heading is read
LEAST_GAIN = 1e-5  # in the log of the ratio; less may be round-off, or the maximiser's own error
ARRIVED = (
    1e-6  # a gap from which a formula's ratio is taken to end at its bound, since no step has crossed that
)
SLACK = 0.01  # of the gap that is left, by which a limit may seem to pass the bound when it only meets it


def is_rising(before: Score, after: Score) -> bool:
    return after.value - before.value > LEAST_GAIN + 3 * math.hypot(before.error, after.error)


def rises_steadily(scores: Sequence[tuple[float, Score]]) -> bool:
    """Return whether each of the last few is above the one before, as those of a wave seldom are."""
    return all(is_rising(before, after) for (_, before), (_, after) in pairwise(scores[-LAST_FEW:]))


def is_heading_over(claim: Claim, scores: Sequence[tuple[float, Score]]) -> bool:
    """Judge the last of these scores, at ascending depths. A rate has no constant, so any finite limit serves it."""
    alike = [(depth, each) for depth, each in scores if each.has_ratio == scores[-1][1].has_ratio][-LAST_FEW:]
    x, used = np.array([depth for depth, _ in alike]), [each for _, each in alike]
    if len(used) < 3 or not is_rising(*used[-2:]):
        return False
    side, last = claim.bound.sides[0], used[-1]
    # The sides are taken as they are, since a score's allowance for round-off would pass for gains that die away.
    # Without a ratio, the excess over the bound takes its place.
    bound = 1 if last.has_ratio else 0
    with np.errstate(all="ignore"):
        measured, claimed = np.array([(each.measured, each.bound) for each in used]).T
        y = (measured / claimed) ** side if bound else side * (measured - claimed)
    if bound and not np.isfinite(y).all():  # a side is 0, or so large that only balls could hold it
        y = np.exp([min(each.value, 700) for each in used])
    if claim.formal and not claim.bound.is_rate and abs(y[-1] - bound) < ARRIVED:
        return False
    if last.has_spread:  # the least rise that the noise allows, which shows nothing of how its gains change
        errors = np.array([each.error for each in used]) * np.abs(y)
        x, y = x[-3:], y[-3:] + errors[-3:] * [-1, 1, -1]
    end = limit(x, y)
    # Where the limit has just come down, it may well come down as much again.
    if len(x) > 3 and end < (earlier := limit(x[:-1], y[:-1])) < math.inf:
        end -= earlier - end
    return end == math.inf if claim.bound.is_rate else end - bound > SLACK * abs(y[-1] - bound)
