"""A claim on a region: what is measured at one of its points, and whether the region leaves anything to judge."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.assumptions import assumptions_of
from verify.claims.check import probability_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Coordinates, Region, Scatter
from verify.claims.quantities import bound_series, measured_series, with_constants
from verify.claims.series import Evaluated, Exact, Series, requests_of
from verify.running.cells import Request
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

MAX_VARIABLES = 6
FURTHEST = 24  # how far out a region is tried before it is called empty
TRIES = 2000  # and how often
NEAR = 4  # doublings; a variable that cannot go further alone moves only with the others
ONE_SIDED = ("rate", "lower_rate")


class Probe(NamedTuple):
    """What is measured at one point: the two sides, the claim's condition, and how often it must hold."""

    measured: Series
    bound: Evaluated
    condition: Evaluated | None
    probability: Array | None

    @property
    def requests(self) -> list[Request]:
        return requests_of([self.measured, self.bound, self.condition])


def region_of(claim: Claim) -> Region:
    assert isinstance(claim.domain, Region)
    return claim.domain


def probe_at(claim: Claim, position: Position, size: SampleSize | None = None) -> Probe:
    design = design_of(replace(claim, domain=Scatter([position], [1], "setting")), size)
    measured = measured_series(claim, design)
    with claim.at("statement"):
        bound = bound_series(claim.bound, design)
    with claim.at("when"):
        condition = with_constants(design, claim.when) if claim.when else None
    return Probe(
        Exact(design, measured) if claim.exact else measured, bound, condition, probability_of(claim, design)
    )


def first_probe(claim: Claim) -> Probe:
    region = region_of(claim)
    return probe_at(claim, region.position(region.start))


def searches_of(claim: Claim) -> list[Claim]:
    """Return the claim ready to be searched; for Θ, one for each side. Any fault in it shows now."""
    region = region_of(claim)
    if claim.bound.is_rate and not region.open:
        with claim.at("for_all"):
            raise InputError("a rate needs a variable that tends to a limit, such as n = [16, inf]")
    if claim.bound.is_rate and region.unknowns and len(region.open) > 1:
        with claim.at("for_all"):
            raise InputError(
                "beside instances, a rate takes one variable that tends to a limit; close the others"
            )
    condition = first_probe(claim).condition
    if claim.assumptions and not region.unknowns:
        with claim.at("assumptions"):
            assumptions_of(design_of(replace(claim, domain=region.diagonal())), claim.assumptions)
    if condition and not condition.inputs and not region.unknowns:
        with claim.at("when"):
            _check_region(claim)
    if claim.bound.key != "exact_rate":
        return [claim]
    return [replace(claim, statement=replace(claim.bound, key=key)) for key in ONE_SIDED]


def _check_region(claim: Claim) -> None:
    """Refuse a condition that leaves no setting, or leaves a rate no variable that can tend to its limit."""
    region, when = region_of(claim), claim.when
    assert when

    def is_met(points: Iterable[Coordinates]) -> bool:
        for point in points:
            with suppress(InputError):
                if when.value(claim.settings.at(region.position(point))[1]):
                    return True
        return False

    if not is_met(region.rows or _scattered(region)):
        raise InputError(f"{when.text!r} is false at every setting that was tried, so the region is empty")
    if claim.bound.is_rate and not region.rows and not is_met(_far_out(claim)):
        raise InputError(
            f"{when.text!r} lets no variable reach its limit, and on a bounded region any rate holds; "
            "drop that cap and limit the work with --budget, or state the constant with at_most or at_least"
        )


def _far_out(claim: Claim) -> Iterator[Coordinates]:
    """Yield points where some open variable is as far out as the model's settings go."""
    region = region_of(claim)
    depths = {i: _furthest_depth(claim, i) for i in region.open}
    yield region.moved(region.start, [min(depths.values())] * len(region.axes))
    ends = {i: region.axes[i].moved(region.start[i], depth) for i, depth in depths.items()}
    yield from ((*point[:i], end, *point[i + 1 :]) for point in _scattered(region) for i, end in ends.items())


def _furthest_depth(claim: Claim, i: int) -> int:
    """Return how far one variable can go with the others at their starts. If nowhere, they must move too."""
    region = region_of(claim)
    for depth in range(FURTHEST, NEAR, -1):
        with suppress(InputError):
            claim.settings.at(
                region.position(
                    region.moved(region.start, (depth * (k == i) for k in range(len(region.axes))))
                )
            )
            return depth
    return FURTHEST


def _scattered(region: Region) -> Iterator[Coordinates]:
    """Yield some points, those near the start first. The stream is fixed, since it decides only what is refused."""
    rng = np.random.default_rng(0)
    for reach in (2, 8, FURTHEST):
        values = [
            axis.levels or [axis.moved(axis.start, k) for k in range(reach + 1)] for axis in region.axes
        ]
        yield from product(*((each[0], each[-1]) for each in values))
        for choices in rng.integers(list(map(len, values)), size=(TRIES // 3, len(values))).tolist():
            yield tuple(each[k] for each, k in zip(values, choices, strict=True))
