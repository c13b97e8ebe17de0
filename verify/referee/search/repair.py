"""A repair: the edit of a broken bound with the least slack, among those that then hold in a search of their own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.referee.loop import Strategy
from verify.referee.search.deciding import Decision, decide_region
from verify.referee.search.edits import FACTOR, edited, factors, slots, values_of
from verify.referee.search.growth import rise_of
from verify.referee.search.objective import Objective
from verify.referee.search.rays import Ray
from verify.results.verdict import Verdict
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.intervals import Array

ATTEMPTS = 4
SURE_ATTEMPTS = 2  # that are made whatever is left of the budget
SHARP_TRIALS = 96  # at the landmarks, if they are cheap, since a slope there tells a log from its root
STILL_RISING = 4  # times as bad as slack: a slope that an edit leaves above 0
LOOSENED = 2  # and slack that it adds on a ray where the bound held
SIMPLICITY = 0.002  # of the mean slope, for each variable in an edit
ROOM = 1.25  # that an inequality's new constant leaves for noise
FRESH = 3  # the stream of draws on which repairs are tested


class Repair(NamedTuple):
    """Another bound, or else a condition to add."""

    bound: str | None = None
    when: str | None = None


def find_repair(objective: Objective, decision: Decision) -> Strategy[Repair | None]:
    """Try the best few edits, and then a condition. What each failed attempt has measured informs the next."""
    if objective.claim.bound.function or not objective.known[objective.ranked()[0]].has_ratio:
        return None
    if not decision.growth.witness:  # a larger constant mends an inequality only if its ratio does not grow
        is_bounded = decision.growth.is_bounded
        return (yield from _with_constant(objective, objective.claim.bound.formula)) if is_bounded else None
    rays = [ray for ray in decision.rays if not ray.is_cut and ray.lead is not None]
    tried: list[str] = []
    for attempt in range(ATTEMPTS):
        if attempt >= SURE_ATTEMPTS and not objective.budget.left:
            return None
        yield from _sharpen(objective, rays)
        if not (
            text := next((each for each in islice(_edits(objective, rays), 20) if each not in tried), None)
        ):
            break
        tried.append(text)
        again = _changed(objective, bound=text, as_rate=True)
        outcome = yield from decide_region(again)
        if outcome.verdict == Verdict.HOLDS:
            return (
                Repair(text)
                if objective.claim.bound.is_rate
                else (yield from _with_constant(objective, Formula(text)))
            )
        rays += [ray for ray in outcome.rays if not ray.is_cut and ray.lead is not None and ray not in rays]
    for when in islice(_conditions(objective, rays), 1):
        if (yield from decide_region(_changed(objective, when=when))).verdict == Verdict.HOLDS:
            return Repair(when=when)
    return None


def _changed(
    objective: Objective, bound: str | None = None, when: str | None = None, as_rate: bool = False
) -> Objective:
    """Return the objective of an amended claim. It explores on the same draws, and is tested on fresh ones."""
    claim = objective.claim
    statement = replace(claim.bound, formula=Formula(bound)) if bound else claim.bound
    if as_rate:
        statement = replace(statement, key="rate" if objective.side > 0 else "lower_rate")
    if when:
        claim = replace(
            claim, when=Formula(f"({claim.when.text}) and {when}" if claim.when else when, is_test=True)
        )
    return Objective(
        replace(claim, statement=statement), objective.samples, objective.budget, FRESH, objective.limit
    )


def _sharpen(objective: Objective, rays: list[Ray]) -> Strategy[None]:
    points = [point for ray in rays for point in ray.landmarks[1:]]
    is_cheap = objective.sampling.may_add_trials and objective.can_afford(points, SHARP_TRIALS)
    yield from objective.measure(points, SHARP_TRIALS if is_cheap else None)


def _edits(objective: Objective, rays: list[Ray]) -> Iterator[str]:
    """Yield the edits under which no ray seems to rise, the one with the least slack first.

    Slack is counted in slopes, so that a ray that could be followed far weighs no more than one that could not.
    """
    rays = [
        ray
        for ray in rays
        if all(each in objective.known and objective.known[each].has_ratio for each in ray.landmarks[1:])
    ]
    if not rays:
        return
    region, side = objective.region, objective.side
    axes = [region.axes[i] for i in region.open]
    rises = np.array([rise_of(objective, ray) for ray in rays])
    lengths = math.log(2) * rises[:, 2:]
    before, noise = rises[:, :1] / lengths, 2.5 * rises[:, 1:2] / lengths
    points = [point for ray in rays for point in ray.landmarks[1:]]
    chosen = factors(len(axes))
    multipliers = values_of(chosen, axes, [tuple(point[i] for i in region.open) for point in points])
    symbols = [objective.probe(point).bound.symbols_at_means(objective.samples) for point in points]
    printed = np.array([objective.claim.bound.formula.by_trial(each)[0] for each in symbols])
    ranked = []
    for slot in slots(objective.claim.bound.formula):
        formula = slot.formula
        bounds = np.array(
            [
                formula.by_trial(each | {FACTOR.name: row})[0]
                for each, row in zip(symbols, multipliers, strict=True)
            ]
        )
        with np.errstate(all="ignore"):
            gains = side * np.log(bounds / printed)
            slopes = before - (gains[1::2] - gains[::2]) / lengths
        is_possible = (slopes <= noise + TOLERANCE).all(axis=0)  # which a slope that is NaN is not
        slack = _slack(slopes, before, noise) + SIMPLICITY * (
            np.array([each.complexity for each in chosen]) + slot.is_new_term
        )
        ranked += [
            (slack[i], slot, chosen[i]) for i in np.flatnonzero(is_possible).tolist() if i or slot.is_new_term
        ]
    yield from (edited(slot, factor, axes) for _, slot, factor in sorted(ranked, key=lambda each: each[0]))


def _slack(slopes: Array, before: Array, noise: Array) -> Array:
    """Return each edit's mean distance from a flat ratio on the rays. One that spoils what was right counts more."""
    loosened = np.where(before <= noise, np.maximum(np.minimum(before, 0) - slopes, 0), 0)
    return np.mean(
        np.abs(slopes) + (STILL_RISING - 1) * np.maximum(slopes - noise / 2, 0) + LOOSENED * loosened, axis=0
    )


def _with_constant(objective: Objective, bound: Formula) -> Strategy[Repair | None]:
    """Return an inequality's bound with the constant that its worst point needs, if it then holds."""
    first = _changed(objective, bound=bound.text)
    yield from first.measure(objective.known)
    for _ in range(2):  # the new search may find a worse point
        needed = max(score.high for score in first.known.values())
        if abs(needed) > 700:
            return None
        constant = float(f"{(ROOM * math.exp(needed)) ** objective.side:.2g}")
        text = as_text(Formula(f"{constant!r} * ({bound.text})").expression)
        again = _changed(objective, bound=text)
        if (yield from decide_region(again)).verdict == Verdict.HOLDS:
            return Repair(text)
        yield from first.measure(again.known)
    return None


def _conditions(objective: Objective, rays: list[Ray]) -> Iterator[str]:
    """Yield conditions that cut off every rising ray, by letting one variable go no further than another."""
    rises = {ray: rise_of(objective, ray) for ray in rays}
    rising = [ray for ray, rise in rises.items() if rise.value > 3 * rise.error + TOLERANCE * rise.doublings]
    for i, j in permutations(objective.region.open, 2):
        if rising and all(ray.speeds[i] > ray.speeds[j] for ray in rising):
            a, b = objective.region.axes[i], objective.region.axes[j]
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
