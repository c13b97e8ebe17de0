"""Rays beside the edges of a claim's comparisons, where a bound is often weakest. Such an edge need not be straight."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import permutations

import sympy

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates
from verify.claims.regions import first_probe, region_of
from verify.formulas.formula import Formula
from verify.referee.search.outwards.directions import Speeds, directions_beside
from verify.referee.search.outwards.rays import MOST_DOUBLINGS, Ray

LEAST_POINTS = 4
BISECTIONS = 40

Path = Callable[[float], Coordinates]  # gives the point at each depth


def edge_starts(claim: Claim) -> Iterator[tuple[Coordinates, list[Speeds]]]:
    """Yield the points next to where one variable crosses a comparison, with the directions that stay beside it.

    A ray from the start would miss such an edge by a constant factor.
    """
    region = region_of(claim)
    expressions = [each.expression for each in (claim.bound.formula, claim.when) if each]
    for comparison in sympy.ordered({each for whole in expressions for each in whole.atoms(sympy.Rel)}):
        for axis in range(len(region.axes)):
            path = partial(_point, claim, {}, axis)
            if depths := _crossing(claim, Formula.of(comparison), path, 0):
                yield from (
                    (each, directions_beside(claim, each, comparison))
                    for each in dict.fromkeys(map(path, depths))
                )


def edge_rays(claim: Claim) -> Iterator[Ray]:
    """Yield the rays on which one variable doubles, while another goes as far as the condition then allows."""
    region, condition = region_of(claim), first_probe(claim).condition
    if not condition or condition.inputs:  # only a measurement could tell where the edge is
        return
    for lead, other in permutations(range(len(region.axes)), 2):
        points = tuple(_along_edge(claim, lead, other))
        if len(points) >= LEAST_POINTS:
            gone = [
                b - a
                for a, b in zip(*map(region.depths, (points[len(points) // 2], points[-1])), strict=True)
            ]
            speeds = tuple(float(Fraction(max(0, each) / max(gone)).limit_denominator(24)) for each in gone)
            if speeds[lead]:
                yield Ray(region, speeds, points, edge=(lead, other))


def _along_edge(claim: Claim, lead: int, other: int) -> Iterator[Coordinates]:
    assert claim.when
    depth = 0.0
    for step in range(MOST_DOUBLINGS + 1):
        path = partial(_point, claim, {lead: step}, other)
        nearby = (depth, depth + 1, depth + 2, depth + 3, 0)
        if (
            inside := next((each for each in nearby if _answer(claim, claim.when, path(each))), None)
        ) is None:
            continue
        if not (depths := _crossing(claim, claim.when, path, inside)):
            return
        depth = depths[0]
        yield path(depth)


def _crossing(claim: Claim, test: Formula, path: Path, low: float) -> list[float]:
    """Return the depths just before and just after the test changes, and the next whole step; none if it never does."""
    first = _answer(claim, test, path(low))
    while (beyond := _answer(claim, test, path(low + 1))) == first is not None and low < MOST_DOUBLINGS:
        low += 1
    if beyond is None or first in (beyond, None):
        return []
    high = after = low + 1
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_before = path(middle) != path(high) and (
            path(middle) == path(low) or _answer(claim, test, path(middle)) == first
        )
        low, high = (middle, high) if is_before else (low, middle)
    return [low, high, after]


def _point(claim: Claim, others: dict[int, float], axis: int, depth: float) -> Coordinates:
    region, depths = region_of(claim), {**others, axis: depth}
    return region.moved(region.start, (depths.get(i, 0) for i in range(len(region.axes))))


def _answer(claim: Claim, test: Formula, point: Coordinates) -> bool | None:
    with suppress(InputError):  # the test has measured symbols, or the model has no such setting
        return bool(test.value({**claim.settings.at(region_of(claim).position(point))[1], **claim.known}))
    return None
