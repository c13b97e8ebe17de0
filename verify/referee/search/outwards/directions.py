"""The directions in which a ratio to a bound can grow fastest, read off the bound's formula.

In logs, a sum of powers is convex, and wherever one of the bound's terms leads, the bound is linear. So a ratio
of such sums grows fastest along an edge of those cells: where enough walls meet. On a wall a variable stays at
its start, or two terms balance, or a comparison holds with equality.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates, Region
from verify.claims.regions import region_of
from verify.formulas.symbolic import OPAQUE

COARSE, FINE = (0, 0.5, 1), (0, 0.25, 0.5, 1)  # speeds that are tried whatever the formula
MOST_WALLS = 14
MOST_TERMS = 32
MOST_DIRECTIONS = 100
SLOWEST = 1 / 12  # share of the fastest variable's speed, under which another would hardly move
PROBE = 6  # doublings, over which a tied value shows its powers

Speeds = tuple[float, ...]  # in doublings a step, for each axis; the fastest is 1
Powers = tuple[float, ...]  # of a monomial, for each axis, turned so that it grows with a positive one


def directions(claim: Claim, origin: Coordinates) -> list[Speeds]:
    """Return the directions to follow from a point, the simplest first."""
    region = region_of(claim)
    formulas = filter(None, (claim.bound.formula, claim.when))
    walls = _Walls(claim, origin).of(*(formula.expression for formula in formulas))
    return sorted({*lattice(region, COARSE), *_edges(walls, len(region.axes))}, key=complexity)[
        :MOST_DIRECTIONS
    ]


def lattice(region: Region, speeds: Speeds) -> list[Speeds]:
    """Return the directions with these speeds, for kinks of the quantity that no formula shows, as in 1/(1 + g n).

    Of more than three variables, only two at a time move at unequal speeds.
    """
    count = len(region.axes)
    found = (each for each in product(map(float, speeds), repeat=count) if 1 in each)
    return [each for each in found if count <= 3 or set(each) <= {0, 1} or np.count_nonzero(each) == 2]


def complexity(speeds: Speeds) -> tuple[int, int, Speeds]:
    """Order directions by how many variables move, then by how unequal they are, and then the first variables first."""
    denominators = max(Fraction(speed).limit_denominator(36).denominator for speed in speeds)
    return int(np.count_nonzero(speeds)), denominators, tuple(-speed for speed in speeds)


def directions_beside(claim: Claim, origin: Coordinates, comparison: sympy.Rel) -> list[Speeds]:
    """Return those directions from a point that keep their distance from the edge of a comparison."""
    walls = np.array(_Walls(claim, origin).of(comparison))
    return [each for each in directions(claim, origin) if not len(walls) or np.abs(walls @ each).min() < 1e-6]


def _edges(walls: list[Powers], count: int) -> list[Powers]:
    """Return the directions towards the limits that lie on count - 1 independent walls."""
    if count < 2:
        return []
    normals = np.array([*np.eye(count), *sorted(walls, key=np.count_nonzero)[:MOST_WALLS]])
    _, sizes, bases = np.linalg.svd(normals[list(combinations(range(len(normals)), count - 1))])
    lines = bases[sizes[:, -1] > 1e-6, -1]
    lines = lines / lines[np.arange(len(lines)), np.abs(lines).argmax(axis=1), None]
    is_usable = ((np.abs(lines) < 1e-6) | (lines > SLOWEST - 1e-6)).all(axis=1)
    return [
        tuple(_simple(speed, 36) for speed in line) for line in np.unique(lines[is_usable].round(9), axis=0)
    ]


def _simple(number: float, denominator: int) -> float:
    return float(Fraction(float(number)).limit_denominator(denominator))


class _Walls:
    """Finds the walls of some formulas, with all that is bounded as in the region's example."""

    def __init__(self, claim: Claim, origin: Coordinates) -> None:
        region = region_of(claim)
        self._constant: Powers = (0.0,) * len(region.axes)
        self._walls: dict[Powers, None] = {}

        def values(axis: int | None) -> Mapping[str, Any]:
            point = region.moved(origin, (PROBE * (i == axis) for i in range(len(origin))))
            position = region.position(point)
            with suppress(InputError):
                return {**position, **claim.settings.at(position)[1]}
            return position

        self._here, moved = values(None), list(map(values, range(len(origin))))
        self._numbers = {
            sympy.Symbol(name): sympy.Float(value)
            for name, value in self._here.items()
            if isinstance(value, int | float)
        }
        self._symbols = {
            name: tuple(_power(value, each.get(name, value)) for each in moved)
            for name, value in self._here.items()
            if isinstance(value, int | float) and value > 0
        }

    def of(self, *expressions: sympy.Basic) -> list[Powers]:
        for expression in expressions:
            self._terms(expression)
        return list(self._walls)

    def _terms(self, part: sympy.Basic) -> list[Powers]:
        """Return the monomials that can lead in a part of a formula, and note the walls between them."""
        if part.is_Symbol:
            return [self._symbols.get(str(part), self._constant)]
        if part.is_Pow:
            power = part.args[1].xreplace(self._numbers)
            terms = self._terms(part.args[0])
            return (
                [tuple(float(power) * p for p in term) for term in terms]
                if power.is_number
                else [self._constant]
            )
        inner = [self._terms(each) for each in part.args]
        if part.is_Mul:
            return [tuple(map(math.fsum, zip(*each, strict=True))) for each in product(*inner)][:MOST_TERMS]
        if part.func == OPAQUE["cases"]:
            return inner[1] + inner[2]
        terms = list(dict.fromkeys(term for each in inner for term in each))[:MOST_TERMS] or [self._constant]
        keeps_powers = part.is_Add or part.func in [
            OPAQUE[name] for name in ("min", "max", "abs", "mean", "floor", "ceil", "round")
        ]
        is_test = part.is_Relational or part.is_Boolean
        if not part.is_Boolean or part.is_Relational:
            # Any other function, such as log or exp, changes its ways where its argument is about 1.
            for one, other in combinations(terms if keeps_powers or is_test else [*terms, self._constant], 2):
                normal = np.subtract(one, other)
                if np.count_nonzero(normal) > 0:
                    self._walls[tuple(normal / normal[np.abs(normal).argmax()])] = None
        return terms if keeps_powers else [self._constant]


def _power(before: float, after: Any) -> float:
    return _simple(math.log2(after / before) / PROBE, 6) if after > 0 else 0.0
