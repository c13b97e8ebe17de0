"""A repair: the simplest change to a broken bound that then holds in a search of its own, on fresh draws."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from verify.checks.search import Search, Spot
from verify.formulas.formula import Formula
from verify.referee.mending import POWERS, SHORT_BY, mended
from verify.referee.search.envelope import find_boxes, is_within
from verify.referee.search.rounds import Finding, run_rounds
from verify.referee.search.terrain import NO_RATIO, OverBudgetError, Terrain
from verify.referee.search.witness import Witness, sharpened
from verify.results.verdict import Verdict

ATTEMPTS, MOST_VARIABLES = 4, 3
FLAT = 0.45  # by how much, in logs, the worst ratio may still rise from the innermost box to the outermost
ROOM = 1.25  # that an inequality's new constant leaves for noise
STREAMS = 3  # that one search uses

Powers = dict[int, float]  # by axis


class Repair(NamedTuple):
    """Another bound, or else a condition to add."""

    bound: str | None
    when: str | None


def find_repair(terrain: Terrain, finding: Finding) -> Repair | None:
    """Each attempt that fails adds its own path, and its own spots, to what the next must flatten."""
    search, reach = terrain.search, finding.envelope.reach
    known = {spot: each.score if search.is_rate else each.high for spot, each in terrain.readings.items()}
    if not search.bound or max(known.values()) > NO_RATIO / 2:
        return None
    slopes = [_demand(sharpened(terrain, finding.witness), {})] if finding.witness else []
    tried: list[Powers] = []
    try:
        for attempt in range(1, ATTEMPTS + 1):
            powers = next(
                (each for each in _flattening(search, known, reach, slopes) if each not in tried), None
            )
            if powers is None or (powers and not slopes):  # no path calls for a power
                break
            tried.append(powers)
            repair = Repair(_text(search, powers, known), None)
            again, outcome = _attempt(terrain, repair, reach, attempt)
            # A power that is too small leaves such a path, beneath the constant that other settings need.
            from_start = [each for each in outcome.rising if each.is_from_the_start]
            if outcome.verdict == Verdict.HOLDS and not from_start:
                return repair
            slopes += [
                _demand(each, powers) for each in ([outcome.witness] if outcome.witness else from_start)
            ]
            known |= _unrepaired(terrain, again, powers)
        for when in list(_conditions(search, known, reach, finding.witness))[:1]:
            if _attempt(terrain, Repair(None, when), reach, ATTEMPTS + 1)[1].verdict == Verdict.HOLDS:
                return Repair(None, when)
    except OverBudgetError:
        pass
    return None


def _attempt(terrain: Terrain, repair: Repair, reach: Spot, number: int) -> tuple[Terrain, Finding]:
    search = terrain.search
    when = f"({search.when}) and {repair.when}" if search.when and repair.when else repair.when
    amended = replace(search.amended(repair.bound, when), constants=search.constants)
    again = Terrain(amended, terrain.runner, terrain.data, terrain.purse, STREAMS * number)
    return again, run_rounds(again, reach)


def _demand(witness: Witness, powers: Powers) -> tuple[np.ndarray, float]:
    """The speed of each axis along a path, and the slope that the factor must have there."""
    exponents = witness.trail.exponents
    speeds = np.array([axis.sign * exponents.get(axis.name, 0) for axis in witness.trail.search.axes])
    return speeds, witness.heading - SHORT_BY + sum(power * speeds[i] for i, power in powers.items())


def _distances(search: Search, spots: list[Spot]) -> np.ndarray:
    return np.array([[axis.distance(k) for axis, k in zip(search.axes, spot, strict=True)] for spot in spots])


def _unrepaired(terrain: Terrain, again: Terrain, powers: Powers) -> dict[Spot, float]:
    """A rate's new spots, as scores of the first bound."""
    search, spots = terrain.search, [spot for spot in again.readings if spot not in terrain.readings]
    if not search.is_rate:
        return {}
    logs = (
        {i: axis.sign * math.log(axis.value(spot[i])) for i, axis in enumerate(search.axes) if i in powers}
        for spot in spots
    )
    return {
        spot: again.readings[spot].score + sum(power * each[i] for i, power in powers.items())
        for spot, each in zip(spots, logs, strict=True)
    }


def _flattening(
    search: Search, known: dict[Spot, float], reach: Spot, slopes: list[tuple[np.ndarray, float]]
) -> Iterator[Powers]:
    """By the fewest variables, the smallest powers, and then the last variables, which spares the main rate."""
    spots = [spot for spot in known if is_within(spot, reach)]
    scores, distances = np.array([known[spot] for spot in spots]), _distances(search, spots)
    boxes, scales = find_boxes(search.axes, reach)
    is_inner = np.array([is_within(spot, boxes[0]) for spot in spots])
    # FLAT lets a slightly short power pass, and an inequality then outgrows its new constant beyond the region.
    # Only values without noise can show so slow a rise.
    is_strict = search.is_exact and not search.is_rate
    for count in range(0 if not search.is_rate else 1, min(MOST_VARIABLES, len(search.open)) + 1):
        flat = SHORT_BY * math.log(scales[-1]) if count and is_strict else FLAT
        choices = product(combinations(reversed(search.open), count), product(POWERS, repeat=count))
        for axes, powers in sorted(choices, key=lambda choice: sum(map(_weight, choice[1]))):
            columns = list(axes)
            if all(speeds[columns] @ powers >= slope for speeds, slope in slopes):
                left = scores - distances[:, columns] @ powers
                if left.max() <= left[is_inner].max(initial=-np.inf) + flat:
                    yield dict(zip(axes, powers, strict=True))


def _weight(power: float) -> float:
    """Halves are simpler than thirds or quarters, and so go first among powers of about the same size."""
    return power if (2 * power).is_integer() else power + 0.2


def _text(search: Search, powers: Powers, known: dict[Spot, float]) -> str:
    assert search.bound
    exponents = {
        search.axes[i].name: search.side * search.axes[i].sign * power for i, power in powers.items()
    }
    if search.is_rate:
        return mended(search.bound, exponents)
    needed = max(
        score
        - search.side * sum(power * math.log(search.values(spot)[name]) for name, power in exponents.items())
        for spot, score in known.items()
    )
    return mended(search.bound, exponents, float(f"{(ROOM * math.exp(needed)) ** search.side:.2g}"))


def _conditions(
    search: Search, known: dict[Spot, float], reach: Spot, witness: Witness | None
) -> Iterator[str]:
    """Cut the path off: one of its variables may go no further than one that stands still on it."""
    moving = witness.trail.exponents if witness else {}
    inner = find_boxes(search.axes, reach)[0][0]
    for i, j in product(search.open, repeat=2):
        a, b = search.axes[i], search.axes[j]
        if a.name not in moving or b.name in moving:
            continue
        kept = {
            spot: score for spot, score in known.items() if a.distance(spot[i]) <= b.distance(spot[j]) + 1e-9
        }
        worst_inside = max(
            (score for spot, score in kept.items() if is_within(spot, inner)), default=-math.inf
        )
        if kept and max(kept.values()) <= worst_inside + FLAT:
            limit = Formula(f"{a.start!r} * ({b.name} / {b.start!r})^{a.sign * b.sign}")
            yield f"{a.name} {'<=' if a.sign > 0 else '>='} {limit}"
