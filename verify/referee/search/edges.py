"""Rays along the edge of a claim's condition, where a bound is often weakest. Such an edge need not be straight."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import permutations

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates
from verify.claims.regions import region_of
from verify.referee.search.rays import MOST_DOUBLINGS, Ray

LEAST_POINTS = 4
BISECTIONS = 32


def edge_rays(claim: Claim, start: Coordinates) -> Iterator[Ray]:
    """Yield the rays on which one variable doubles, while another goes as far as the condition then allows."""
    region = region_of(claim)
    for lead, other in permutations(region.open, 2) if claim.when else ():
        points = tuple(_along_edge(claim, start, lead, other))
        if len(points) >= LEAST_POINTS:
            gone = [
                b - a
                for a, b in zip(*map(region.depths, (points[len(points) // 2], points[-1])), strict=True)
            ]
            speeds = tuple(float(Fraction(max(0, each) / max(gone)).limit_denominator(24)) for each in gone)
            if speeds[lead]:
                yield Ray(region, speeds, points, edge=(lead, other))


def _along_edge(claim: Claim, start: Coordinates, lead: int, other: int) -> Iterator[Coordinates]:
    region, depth = region_of(claim), 0.0
    assert claim.when

    def point(step: int, depth: float) -> Coordinates:
        return region.moved(start, ({lead: step, other: depth}.get(i, 0) for i in range(len(start))))

    def is_met(point: Coordinates) -> bool | None:
        with suppress(InputError):  # the condition has measured symbols, or the model has no such setting
            return bool(
                claim.when
                and claim.when.value({**claim.settings.at(region.position(point))[1], **claim.known})
            )
        return None

    for step in range(MOST_DOUBLINGS + 1):
        nearby = (each for each in (depth, depth + 1, depth + 2, depth + 3, 0) if is_met(point(step, each)))
        if (low := next(nearby, None)) is None:
            continue
        while (beyond := is_met(point(step, low + 1))) and low < MOST_DOUBLINGS:
            low += 1
        if beyond is not False:
            return
        high = low + 1
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            if point(step, middle) == point(step, low):
                low = middle
            elif point(step, middle) == point(step, high):
                high = middle
            else:
                low, high = (middle, high) if is_met(point(step, middle)) else (low, middle)
        depth = low
        yield point(step, depth)
