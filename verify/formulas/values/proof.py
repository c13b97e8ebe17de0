"""Prove that a point meets some hypotheses and breaks a conclusion, in exact fractions and Arb's balls."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat
from scipy import linalg

from verify.formulas.building import every, minus, whole_number
from verify.formulas.tree import Node, conjuncts, substituted
from verify.formulas.values import balls
from verify.formulas.values.arithmetics import Balls
from verify.formulas.values.balls import Ball
from verify.formulas.values.interpreter import evaluated
from verify.formulas.values.unrolling import indices_of, innermost

PRECISIONS = (192, 768, 3072)  # bits
SOLVED_DIGITS = 40  # to which an unknown is enclosed that no fraction can be
MOST_EQUATIONS = 24
NEWTON_STEPS = 16
PIECES = 200  # into which a face of the box around a solution is cut

Point = Mapping[str, np.ndarray]  # fractions or balls, as arrays of objects
Place = tuple[str, tuple[int, ...]]  # of one number in it


class Failure(Enum):
    OUTSIDE = auto()  # the point was not shown to meet the hypotheses
    NOT_BROKEN = auto()


class Proof(NamedTuple):
    """A counterexample. A ball in it holds a solution of the equations, and the conclusion fails on all of it."""

    point: Point
    precision: int

    def value(self, tree: Node) -> np.ndarray:
        with ctx.workprec(max(self.precision, PRECISIONS[1])):
            return in_balls(tree, self.point)


def exact_point(values: Mapping[str, np.ndarray | float]) -> dict[str, np.ndarray]:
    """Return floating-point numbers as the decimals that they print as."""
    return {
        name: np.array(np.frompyfunc(balls.exactly, 1, 1)(each), dtype=object)
        for name, each in values.items()
    }


def in_balls(tree: Node, point: Point) -> np.ndarray:
    return evaluated(tree, {name: each[None] for name, each in point.items()}, Balls())[0, ...]


def sides_in_balls(left: Node, right: Node, point: Point) -> tuple[Ball, Ball, float]:
    """Return both, and the sign of their difference at the first precision that shows it."""
    for precision in PRECISIONS[:2]:
        with ctx.workprec(precision):
            first, second = (in_balls(each, point).item() for each in (left, right))
            if not math.isnan(sign := balls.sign(first - second)):
                break
    return first, second, sign


def disprove(
    hypotheses: Node, conclusion: Node, point: Point, movable: Collection[Place] = ()
) -> Proof | Failure:
    """Return the proof that the point is a counterexample, once some `movable` numbers have met the equations."""
    equations = [each for each in conjuncts(hypotheses) if innermost(each).op == "=="]
    others = every(*(each for each in conjuncts(hypotheses) if each not in equations))
    with ctx.workprec(PRECISIONS[0]):
        gaps = [gap for each in equations for gap in _gaps(each, point)]
        solved = _solved(gaps, point, movable) if len(gaps) <= MOST_EQUATIONS else None
    if solved is None:
        return Failure.OUTSIDE
    for precision in PRECISIONS:
        with ctx.workprec(precision):
            is_inside = in_balls(others, solved).item()
            is_met = in_balls(conclusion, solved).item() if is_inside == 1 else math.nan
        if is_inside == 0 or not math.isnan(is_met):
            break
    if is_inside != 1:
        return Failure.OUTSIDE
    return Proof(solved, precision) if is_met == 0 else Failure.NOT_BROKEN


def _gaps(equation: Node, point: Point) -> list[Node]:
    numbers = {name: balls.as_float(each.item()) for name, each in point.items() if not each.ndim}
    indices, gap = indices_of(equation, numbers), minus(*innermost(equation).args)
    choices = zip(*(each[:, 0] for each in indices.values()), strict=True) if indices else [()]
    return [
        substituted(gap, dict(zip(indices, map(whole_number, map(int, each)), strict=True)))
        for each in choices
    ]


def _solved(gaps: Sequence[Node], point: Point, movable: Collection[Place]) -> Point | None:
    """Return the point with one number moved for each equation: to a fraction if one solves it, or else to a ball."""

    def residuals(at: Point) -> np.ndarray:
        return np.array([in_balls(each, at).item() for each in gaps], dtype=object)

    def is_solution(at: Point) -> bool:
        return all(balls.sign(each) == 0 for each in residuals(at))

    if is_solution(point):
        return point
    gaps = [
        each
        for each in gaps
        if each.symbols & {name for name, _ in movable} or balls.sign(in_balls(each, point).item()) != 0
    ]
    if not (places := _steepest(gaps, point, movable)):
        return None

    def moved(numbers: np.ndarray) -> Point:
        return {name: each[0, ...] for name, each in _batch(point, places, numbers[None]).items()}

    start = np.array([point[name][index] for name, index in places], dtype=object)
    try:
        # One step with a long secant solves exactly what is linear in these numbers.
        direct = start - _inverse_slopes(lambda x: residuals(moved(x)), start, fmpq(1, 8)) @ _centres(
            residuals(point)
        )
        if is_solution(moved(direct)):
            return moved(direct)
        centre = start
        for _ in range(NEWTON_STEPS):
            inverse = _inverse_slopes(lambda x: residuals(moved(x)), centre, fmpq(1, 10**20))
            before, centre = centre, _shortened(centre - inverse @ _centres(residuals(moved(centre))))
            if (before == centre).all():
                break
    except (ZeroDivisionError, ValueError):  # the equations are flat there, or have no value
        return None
    radii = np.abs(centre) * fmpq(1, 10 ** (SOLVED_DIGITS - 4))
    box = moved(centre + radii * arb(0, 1))
    is_continuous = all(map(balls.is_finite, residuals(box)))
    return box if is_continuous and _changes_sign(gaps, point, places, centre, radii, inverse) else None


def _changes_sign(
    gaps: Sequence[Node],
    point: Point,
    places: Sequence[Place],
    centre: np.ndarray,
    radii: np.ndarray,
    inverse: np.ndarray,
) -> bool:
    """Return whether each combination of the gaps has opposite signs on two opposite faces of the box.

    Then they vanish together somewhere in it, by the theorem of Poincaré and Miranda.
    """
    count = max(1, int(PIECES ** (1 / max(1, len(places) - 1))))
    pieces = [fmpq(2 * k + 1 - count, count) + arb(0, 1) / count for k in range(count)]
    for i, side in product(range(len(places)), (-1, 1)):
        shares = [[*each[:i], fmpq(side), *each[i:]] for each in product(pieces, repeat=len(places) - 1)]
        face = _batch(point, places, centre + radii * np.array(shares, dtype=object))
        combined = sum(
            evaluated(gap, face, Balls()) * weight for gap, weight in zip(gaps, inverse[i], strict=True)
        )
        if not all(balls.sign(each) == side for each in np.ravel(combined)):
            return False
    return True


def _batch(point: Point, places: Sequence[Place], rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return the point once for each row, with that row's numbers at the places."""
    moving = {name for name, _ in places}
    batch = {
        name: np.repeat(each[None], len(rows) if name in moving else 1, axis=0)
        for name, each in point.items()
    }
    for (name, index), column in zip(places, rows.T, strict=True):
        np.moveaxis(batch[name], 0, -1)[index] = column
    return batch


def _steepest(gaps: Sequence[Node], point: Point, movable: Collection[Place]) -> list[Place]:
    """Return as many places as there are gaps, whose numbers change those most independently."""
    floats = {name: np.vectorize(balls.as_float, otypes=[float])(each) for name, each in point.items()}
    places = [(name, index) for name, index in movable if floats[name][index]]
    if len(places) < len(gaps):
        return []
    numbers = np.array([floats[name][index] for name, index in places])
    batch = _batch(floats, places, numbers * (1 + 1e-6 * np.eye(len(places) + 1, len(places), -1)))
    values = np.array(
        [
            np.resize(evaluated(each, {name: x[None] for name, x in batch.items()}), len(places) + 1)
            for each in gaps
        ]
    )
    order = linalg.qr(
        np.nan_to_num(values[:, 1:] - values[:, :1], posinf=0, neginf=0), mode="r", pivoting=True
    )[1]
    return [places[k] for k in order[: len(gaps)]]


def _inverse_slopes(
    function: Callable[[np.ndarray], np.ndarray], numbers: np.ndarray, share: fmpq
) -> np.ndarray:
    """Return the inverse of the secants' matrix, with each number moved by this share of itself."""
    here, steps = _centres(function(numbers)), np.diag(numbers * share)
    columns = [(_centres(function(numbers + step)) - here) / step[k] for k, step in enumerate(steps)]
    return np.array(fmpq_mat([each.tolist() for each in columns]).transpose().inv().tolist(), dtype=object)


def _centres(values: np.ndarray) -> np.ndarray:
    centres = [each if isinstance(each, fmpq) else balls.tidied(each.mid()) for each in values]
    if not all(isinstance(each, fmpq) for each in centres):
        raise ValueError("no value")
    return np.array(centres, dtype=object)


def _shortened(numbers: np.ndarray) -> np.ndarray:
    if not all(1e-300 < abs(balls.as_float(each)) < 1e300 for each in numbers):
        raise ValueError("out of range")
    return np.array(
        [balls.exactly(Fraction(arb(each).str(SOLVED_DIGITS, radius=False))) for each in numbers],
        dtype=object,
    )
