"""A repair: the simplest change to a broken bound that then holds in a search of its own, on fresh draws."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import sympy

from verify.claims.domains import Index
from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.referee.loop import Strategy
from verify.referee.search.envelope import find_boxes, is_within
from verify.referee.search.objective import NO_RATIO, Objective, OverBudgetError
from verify.referee.search.rounds import Round, run_rounds
from verify.referee.search.witness import Witness, sharpened
from verify.results.verdict import Verdict

POWERS = (1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1.0, 5 / 4, 3 / 2, 2.0, 5 / 2, 3.0, 4.0)
SHORT_BY = 0.03  # a power may fall so far short of a measured slope, which has its noise
ATTEMPTS, MOST_VARIABLES = 4, 3
FLAT = 0.45  # by how much, in logs, the worst ratio may still rise from the innermost box to the outermost
ROOM = 1.25  # that an inequality's new constant leaves for noise
STREAMS = 3  # that one search uses

Powers = dict[int, float]  # by axis


class Repair(NamedTuple):
    """Another bound, or else a condition to add."""

    bound: str | None
    when: str | None


def find_repair(objective: Objective, found: Round) -> Strategy[Repair | None]:
    """Try powers, and then a condition. Each failed attempt adds its path and points to what the next must flatten."""
    bound, reach = objective.claim.bound, found.envelope.reach
    known = {point: each.value if bound.is_rate else each.high for point, each in objective.known.items()}
    if bound.function or max(known.values()) > NO_RATIO / 2:
        return None
    tried: list[Powers] = []
    try:
        slopes = [_demand((yield from sharpened(objective, found.witness)), {})] if found.witness else []
        for attempt in range(1, ATTEMPTS + 1):
            powers = next(
                (each for each in _flattening(objective, known, reach, slopes) if each not in tried), None
            )
            if powers is None or (powers and not slopes):  # no path calls for a power
                break
            tried.append(powers)
            repair = Repair(_text(objective, powers, known), None)
            again, outcome = yield from _attempt(objective, repair, reach, attempt)
            # A power that is too small leaves such a path, beneath the constant that other settings need.
            from_start = [each for each in outcome.rising if each.is_from_the_start]
            if outcome.verdict == Verdict.HOLDS and not from_start:
                return repair
            slopes += [
                _demand(each, powers) for each in ([outcome.witness] if outcome.witness else from_start)
            ]
            known |= _unrepaired(objective, again, powers)
        for when in list(_conditions(objective, known, reach, found.witness))[:1]:
            if (yield from _attempt(objective, Repair(None, when), reach, ATTEMPTS + 1))[
                1
            ].verdict == Verdict.HOLDS:
                return Repair(None, when)
    except OverBudgetError:
        pass
    return None


def _attempt(
    objective: Objective, repair: Repair, reach: Index, number: int
) -> Strategy[tuple[Objective, Round]]:
    claim = objective.claim
    if repair.bound:
        claim = replace(claim, statement=replace(claim.bound, formula=Formula(repair.bound)))
    else:
        when = f"({claim.when.text}) and {repair.when}" if claim.when else repair.when
        claim = replace(claim, when=Formula(when, is_test=True))
    again = Objective(
        claim, objective.samples, objective.budget, objective.seed, STREAMS * number, objective.terms
    )
    return again, (yield from run_rounds(again, reach))


def _demand(witness: Witness, powers: Powers) -> tuple[np.ndarray, float]:
    """Return the speed of each axis along a path, and the slope that the factor must have there."""
    exponents = witness.ray.exponents
    speeds = np.array([axis.sign * exponents.get(axis.name, 0) for axis in witness.ray.region.axes])
    return speeds, witness.heading - SHORT_BY + sum(power * speeds[i] for i, power in powers.items())


def _distances(objective: Objective, points: list[Index]) -> np.ndarray:
    axes = objective.region.axes
    return np.array([[axis.distance(k) for axis, k in zip(axes, point, strict=True)] for point in points])


def _unrepaired(objective: Objective, again: Objective, powers: Powers) -> dict[Index, float]:
    """Return a rate's new points, as scores of the first bound."""
    axes = objective.region.axes
    return {
        point: again.score(point)
        + sum(power * axes[i].sign * math.log(axes[i].value(point[i])) for i, power in powers.items())
        for point in again.known
        if point not in objective.known and objective.claim.bound.is_rate
    }


def _multiplied(bound: Formula, exponents: Mapping[str, float], constant: float = 1) -> str:
    factors = (f" * {name}^({Fraction(power).limit_denominator(12)})" for name, power in exponents.items())
    whole = Formula(f"{constant!r} * ({bound.text}){''.join(factors)}").expression
    return as_text(sympy.powsimp(whole.replace(_is_power_of_variables, _split), combine="exp"))


def _split(power: sympy.Expr) -> sympy.Expr:
    return sympy.powdenest(sympy.expand_power_base(power, force=True), force=True)


def _is_power_of_variables(part: sympy.Basic) -> bool:
    """Return whether it is like sqrt(d/n). The variables of a bound are positive, so such a root can be split."""
    return bool(
        part.is_Pow and all(each.as_base_exp()[0].is_Atom for each in sympy.Mul.make_args(part.args[0]))
    )


def _flattening(
    objective: Objective, known: dict[Index, float], reach: Index, slopes: list[tuple[np.ndarray, float]]
) -> Iterator[Powers]:
    """By the fewest variables, the smallest powers, and then the last variables, which spares the main rate."""
    points = [point for point in known if is_within(point, reach)]
    scores, distances = np.array([known[point] for point in points]), _distances(objective, points)
    boxes, scales = find_boxes(objective.region.axes, reach)
    is_inner = np.array([is_within(point, boxes[0]) for point in points])
    # FLAT lets a slightly short power pass, and an inequality then outgrows its new constant beyond the region.
    # Only values without noise can show so slow a rise.
    is_strict = objective.claim.exact and not objective.claim.bound.is_rate
    for count in range(
        0 if not objective.claim.bound.is_rate else 1, min(MOST_VARIABLES, len(objective.region.open)) + 1
    ):
        flat = SHORT_BY * math.log(scales[-1]) if count and is_strict else FLAT
        choices = product(combinations(reversed(objective.region.open), count), product(POWERS, repeat=count))
        for axes, powers in sorted(choices, key=lambda choice: sum(map(_weight, choice[1]))):
            columns = list(axes)
            if all(speeds[columns] @ powers >= slope for speeds, slope in slopes):
                left = scores - distances[:, columns] @ powers
                if left.max() <= left[is_inner].max(initial=-np.inf) + flat:
                    yield dict(zip(axes, powers, strict=True))


def _weight(power: float) -> float:
    """Halves are simpler than thirds or quarters, and so go first among powers of about the same size."""
    return power if (2 * power).is_integer() else power + 0.2


def _text(objective: Objective, powers: Powers, known: dict[Index, float]) -> str:
    exponents = {
        objective.region.axes[i].name: objective.side * objective.region.axes[i].sign * power
        for i, power in powers.items()
    }
    if objective.claim.bound.is_rate:
        return _multiplied(objective.claim.bound.formula, exponents)
    needed = max(
        score
        - objective.side
        * sum(power * math.log(objective.region.position(point)[name]) for name, power in exponents.items())
        for point, score in known.items()
    )
    return _multiplied(
        objective.claim.bound.formula, exponents, float(f"{(ROOM * math.exp(needed)) ** objective.side:.2g}")
    )


def _conditions(
    objective: Objective, known: dict[Index, float], reach: Index, witness: Witness | None
) -> Iterator[str]:
    """Cut the path off: one of its variables may go no further than one that stands still on it."""
    moving = witness.ray.exponents if witness else {}
    inner = find_boxes(objective.region.axes, reach)[0][0]
    for i, j in product(objective.region.open, repeat=2):
        a, b = objective.region.axes[i], objective.region.axes[j]
        if a.name not in moving or b.name in moving:
            continue
        kept = {
            point: score
            for point, score in known.items()
            if a.distance(point[i]) <= b.distance(point[j]) + 1e-9
        }
        worst_inside = max(
            (score for point, score in kept.items() if is_within(point, inner)), default=-math.inf
        )
        if kept and max(kept.values()) <= worst_inside + FLAT:
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
