"""How the ratio rises along a ray, read from the few trials at its landmarks."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import Check, check_of
from verify.claims.domains import Coordinates
from verify.referee.budget import Proposal, Terms
from verify.referee.judge import judge_statement
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import Candidate
from verify.referee.search.bounded.profile import Profile
from verify.referee.search.outwards.judging import as_rate_on
from verify.referee.search.outwards.rays import Ray
from verify.referee.search.repairs.edits import FACTOR, summands
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.sequential import SampleSize

STEADY_RISE = math.log(4)  # of the ratio along a ray that breaks the bound
CLEAR_RISE = math.log(2)  # of its end, over the worst ratio in the inner third of the region
LONG = 20  # doublings, over which no transient passes for a log factor
COMPARED_POINTS = 7  # at which a reference curve must agree with a ray
HIDDEN_CONSTANT = 1e3  # by which those of two terms may differ


class Rise(NamedTuple):
    """By how much the log of the ratio rises over the last stretch of a ray, of so many doublings."""

    value: float
    error: float
    doublings: float


def rise_of(profile: Profile, ray: Ray, since: int = 1) -> Rise:
    """Return the rise to the ray's end, from its middle landmark or, with `since` = 0, from its first."""
    first, last = ray.landmarks[since], ray.landmarks[-1]
    before, after = profile.known.get(first), profile.known.get(last)
    if not (before and after and before.has_ratio and after.has_ratio):
        gain = profile.score(last) > profile.score(first) and after and after.value > 0
        return Rise(math.inf if gain else 0.0, 0.0, ray.doublings(first, last))
    return Rise(after.value - before.value, math.hypot(before.error, after.error), ray.doublings(first, last))


def is_far_above(profile: Profile, ray: Ray, inner: float) -> bool:
    """Return whether the ray ends well above its own lowest ratio, and above all in the inner third of the region.

    Neither compares the ratio with 1, so units play no part.
    """
    *before, end = map(profile.score, (ray.points[0], *ray.landmarks))
    return end >= min(before) + STEADY_RISE and end >= inner + CLEAR_RISE


def may_rise(profile: Profile, ray: Ray) -> bool:
    rise = rise_of(profile, ray)
    return rise.value > 2 * rise.error + TOLERANCE / 10 * rise.doublings * math.log(2)


def is_new_term_leading(profile: Profile, first: Coordinates, last: Coordinates) -> bool:
    """Return whether one of the bound's terms, taking over with a larger hidden constant, could be all of a rise."""
    if not {first, last} <= profile.known.keys():
        return False
    before, after = profile.known[first], profile.known[last]
    rise, error = after.value - before.value, math.hypot(before.error, after.error)
    explained = rise_by_new_term(profile, first, last)
    return explained > 0 and rise < explained + min(3 * error, explained + error)


def rise_by_new_term(profile: Profile, first: Coordinates, last: Coordinates) -> float:
    """Return the most by which the log of the ratio could rise between two points, were the bound sharp."""
    bound = profile.claim.bound
    if bound.function or not bound.formula.is_scalar or profile.stages.ruled_out(first):
        return 0.0
    constants = np.array([1, HIDDEN_CONSTANT, 1 / HIDDEN_CONSTANT])
    symbols = [profile.scorer.symbols(profile.witness(point)) for point in (first, last)]
    most = 0.0
    for slot in summands(bound.formula):
        before, after = (slot.formula.by_trial(each | {FACTOR.name: constants})[0] for each in symbols)
        with np.errstate(all="ignore"):
            changes = profile.side * np.log(after / before)
            most = max(most, *(changes - changes[0]).round(9))
    return most


def predicted_slopes(
    profile: Profile, ends: Sequence[tuple[Ray | None, Candidate, Candidate]]
) -> Strategy[list[float]]:
    """Return the ratio's slope in the limit of each short ray, where a reference curve agrees with it; else NaN.

    Each ray comes with its witnesses at its last two landmarks. No curve can follow one that moves.
    """
    checks: dict[int, tuple[Check, float]] = {}
    for i, (ray, middle, last) in enumerate(ends):
        stays = all(middle.position[name] == last.position[name] for name in profile.stages.searched)
        if (
            ray
            and stays
            and len(ray.points) < LONG
            and (short := ray.thinned(COMPARED_POINTS)).lead is not None
        ):
            short = replace(
                short, positions=tuple(profile.region.position(each, last.position) for each in short.points)
            )
            with suppress(InputError):
                check = check_of(as_rate_on(profile, short.sweep), SampleSize(profile.first_trials))
                checks |= {i: (check, ray.speeds[short.lead or 0])} if check.reference else {}
    if checks:
        yield [
            Proposal([each for check, _ in checks.values() for each in check.rule_requests], Terms.REQUIRED)
        ]
    slopes = [math.nan] * len(ends)
    for i, (check, speed) in checks.items():
        if (
            isinstance(rate := judge_statement(check, profile.samples), Rate)
            and rate.predicted_slope is not None
        ):
            slopes[i] = rate.predicted_slope * speed
    return slopes
