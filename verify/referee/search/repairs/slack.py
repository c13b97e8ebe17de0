"""Rank the edits of a bound by their slack: how far from flat they leave the ratio, over all that was measured.

Slack is counted in slopes, so that a ray that could be followed far weighs no more than one that could not.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verify.claims.domains import Coordinates
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate, Stage
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.outwards.exploring import is_within_reach
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.outwards.rises import LONG, predicted_slopes
from verify.referee.search.repairs.edits import FACTOR, edited, factors, slots, values_of
from verify.verdicts.intervals import Array
from verify.verdicts.rates.growth import TOLERANCE

HIDDEN_CONSTANTS = 4.0 ** np.arange(-3, 4)  # that the edited term may have, beside the others
SIDESTEP = 3  # doublings
STILL_RISING = 4  # times as bad as slack: a slope that an edit leaves above 0
LOOSENED = 2  # and slack that it adds on a ray where the bound held
HEADLINE = 8  # the same for the first variable alone, whose rate is what a theorem is quoted for
OVER_THE_CEILING = 0.1  # and slack where the quantity saturates, which no sum of powers can follow
SIMPLICITY = 0.002  # of the mean slope, for each variable in an edit


class Stretch(NamedTuple):
    """Two candidates, between which a slope is read.

    ray: the one that it ends, if any. A ratio may rise on a stretch that leads to no limit.
    predicted: the ratio's slope far beyond it, by the model's reference curve.
    """

    first: Candidate
    last: Candidate
    doublings: float
    ray: Ray | None = None
    predicted: float = math.nan
    is_broken: bool = False


def measure_stretches(profile: Profile, rays: list[Ray], broken: list[Ray]) -> Strategy[list[Stretch]]:
    """Return the last stretch of each ray, and short ones in every direction from the ends of the `broken` rays.

    What the bound lacks leads at those ends, so the short stretches show its powers.
    """
    spans: list[tuple[Coordinates, Coordinates, float, Ray | None]] = [
        (*ray.landmarks[1:], ray.doublings(*ray.landmarks[1:]), ray) for ray in rays
    ]
    simple = dict.fromkeys(ray.speeds for ray in rays if np.count_nonzero(ray.speeds) <= 2)
    for ray in broken if profile.sampling.can_draw else ():
        first = ray.points[max(0, len(ray.points) - 1 - SIDESTEP)]
        ends = (profile.region.moved(first, np.multiply(SIDESTEP, speeds)) for speeds in simple)
        spans += [
            (first, end, SIDESTEP, None)
            for end in ends
            if profile.is_inside(end) and is_within_reach(profile, end)
        ]
    yield from profile.measure(point for each in spans for point in each[:2])
    worst = [profile.witness(ray.points[-1]).stage for ray in broken]
    pairs = [
        (stages, doublings, ray)
        for first, last, doublings, ray in spans
        for stages in _alike(profile, first, last, worst)
    ]
    yield from profile.sharpen([stage.kept[0] for stages, *_ in pairs for stage in stages])
    stretches = [
        Stretch(first.kept[0], last.kept[0], doublings, ray, is_broken=bool(ray) and last in worst)
        for (first, last), doublings, ray in pairs
        if all(
            stage.kept and stage.kept[0].score and stage.kept[0].score.has_ratio for stage in (first, last)
        )
    ]
    slopes = yield from predicted_slopes(profile, [(each.ray, each.first, each.last) for each in stretches])
    return [each._replace(predicted=slope) for each, slope in zip(stretches, slopes, strict=True)]


def _alike(
    profile: Profile, first: Coordinates, last: Coordinates, worst: list[Stage]
) -> Iterator[tuple[Stage, Stage]]:
    """Yield the stages of two points that share their listed values: the lowest, the highest, and those that broke.

    An edit may change which of them is the worst, so the profile alone cannot rank it.
    """
    if first in profile.known and last in profile.known:
        both = [
            (a, b)
            for b in profile.stages.at(last)
            for a in profile.stages.at(first)
            if a.listed == b.listed and a.kept and b.kept
        ]
        yield from (
            pair
            for pair in both
            if pair in (both[0], both[-1]) or any(pair[1].listed == each.listed for each in worst)
        )


def ranked_edits(profile: Profile, stretches: list[Stretch]) -> Iterator[str]:
    """Yield the edits under which no ray seems to rise, the one with the least slack first."""
    if not stretches:
        return
    axes, formula = profile.region.axes, profile.claim.bound.formula
    chosen = factors(len(axes))
    ends = [end for each in stretches for end in each[:2]]
    multipliers = values_of(chosen, axes, [each.stage.point for each in ends])
    multipliers = np.hstack([constant * multipliers for constant in HIDDEN_CONSTANTS])
    symbols = list(map(profile.scorer.symbols, ends))
    slopes = _Slopes(profile, stretches, np.array([formula.by_trial(each)[0] for each in symbols]))
    complexities = np.array([each.complexity for each in chosen])
    ranked = []
    names = {axis.name for axis in axes}
    for slot in (each for each in slots(formula) if not each.scales_an_exponential(names)):
        with_factors = (each | {FACTOR.name: row} for each, row in zip(symbols, multipliers, strict=True))
        slack = slopes.slack(np.array([slot.formula.by_trial(each)[0] for each in with_factors]))
        slack = (slack + SIMPLICITY * complexities).round(4)
        possible = np.flatnonzero(np.isfinite(slack)).tolist()
        ranked += [(slack[i], slot, chosen[i]) for i in possible if i or slot.is_new_term]
    yield from (edited(slot, factor, axes) for _, slot, factor in sorted(ranked, key=lambda each: each[0]))


def _bend(profile: Profile, stretch: Stretch) -> float:
    """Return by how much a short ray's slope has just fallen. It may well fall as much again."""
    ray = stretch.ray
    if not ray or len(ray.points) >= LONG or not math.isnan(stretch.predicted):
        return 0.0
    third, middle, end = map(profile.score, ray.landmarks)
    before = (middle - third) / max(1, ray.doublings(*ray.landmarks[:2]))
    return max(0, before - (end - middle) / stretch.doublings) / math.log(2) if math.isfinite(third) else 0.0


class _Slopes:
    """Log-log slopes on each stretch, in a column, turned so that higher is worse."""

    def __init__(self, profile: Profile, stretches: list[Stretch], printed: Array) -> None:
        scores = np.array([end.score[:2] for each in stretches for end in each[:2] if end.score])
        self._side = profile.side
        self._lengths = math.log(2) * np.array([[each.doublings] for each in stretches])
        self._to_limit = np.array([[each.ray is not None] for each in stretches])
        self._is_broken = np.array([[each.is_broken] for each in stretches])
        self._noise = 2.5 * np.hypot(scores[::2, 1:], scores[1::2, 1:]) / self._lengths
        self._doubt = self._noise / 2 + np.array([[_bend(profile, each)] for each in stretches])
        self._printed = self._of(printed)
        measured = (scores[1::2, :1] - scores[::2, :1]) / self._lengths
        predicted = np.array([[each.predicted] for each in stretches])
        self._is_predicted = ~np.isnan(predicted)
        self._quantity = np.where(self._is_predicted, predicted, measured) + self._printed
        first = profile.region.axes[0].name
        self._is_headline = np.array(
            [[bool(each.ray and [*each.ray.exponents] == [first])] for each in stretches]
        )
        self._saturates = (self._quantity <= self._noise + TOLERANCE / 5)[
            self._to_limit
        ].all() & ~self._is_headline

    def slack(self, bounds: Array) -> Array:
        """Return that of each edit, with the constant that suits it; infinite if a ray still rises under it.

        bounds: at each point, its values with the first hidden constant, then with the next, and so on.
        """
        own = self._of(bounds)
        # In the limit the steeper term leads, whatever its constant.
        steepest = own.reshape(len(own), len(HIDDEN_CONSTANTS), -1).max(axis=1)
        own = np.where(self._is_predicted, np.tile(steepest, len(HIDDEN_CONSTANTS)), own)
        own = np.where(np.isinf(own), np.nan, own)  # an edit that is 0 or infinite somewhere mends nothing
        over = np.maximum(own - np.maximum(self._quantity, 0), 0)
        own = own - (1 - OVER_THE_CEILING) * over * self._saturates
        before, ratio, noise = self._quantity - self._printed, self._quantity - own, self._noise
        rising = np.maximum(ratio - self._doubt, 0) * self._to_limit
        loosened = np.maximum(np.minimum(before, 0) - ratio, 0) * (before <= noise + TOLERANCE)
        weights = np.where(self._is_headline, HEADLINE, LOOSENED)
        slack = np.mean(np.abs(ratio) + (STILL_RISING - 1) * rising + weights * loosened, axis=0)
        # A log rises by less than the tolerance, so where the bound broke an edit must take most of the slope away.
        is_mended = ~self._is_broken | (ratio <= np.maximum(before, 0) / 2 + self._doubt)
        slack = np.where((is_mended & (rising <= noise / 2 + TOLERANCE)).all(axis=0), slack, np.inf)
        return slack.reshape(len(HIDDEN_CONSTANTS), -1).min(axis=0)

    def _of(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._side * np.log(values[1::2] / values[::2]) / self._lengths
