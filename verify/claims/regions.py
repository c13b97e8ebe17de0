"""A claim on a region: what is measured at one of its points, and whether the region leaves anything to judge."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.assumptions import assumptions_of
from verify.claims.check import probability_of
from verify.claims.claim import Claim
from verify.claims.design import design_of
from verify.claims.domains import Axis, Index, Region, Scatter
from verify.claims.quantities import bound_series, measured_series, with_constants
from verify.claims.series import Evaluated, Exact, Series, requests_of
from verify.claims.settings import whole_if_so
from verify.running.cells import Request
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

MAX_VARIABLES = 6
FURTHEST = 24  # how far out a region is tried before it is called empty
TRIES = 2000  # and how often
ALIGNED_AT = 4  # doublings of the other variables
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
    condition = first_probe(claim).condition
    if claim.assumptions:
        with claim.at("assumptions"):
            assumptions_of(design_of(replace(claim, domain=region.diagonal())), claim.assumptions)
    if condition and not condition.inputs:
        if claim.bound.is_rate and not region.rows:
            claim = replace(claim, domain=Region(_aligned(claim)))
        with claim.at("when"):
            _check_region(claim)
    if claim.bound.key != "exact_rate":
        return [claim]
    return [replace(claim, statement=replace(claim.bound, key=key)) for key in ONE_SIDED]


def _aligned(claim: Claim) -> tuple[Axis, ...]:
    """Shorten one axis's first step, so that its doublings land on the edge of a condition such as d <= n.

    A bound is often weakest just there.
    """
    region, when = region_of(claim), claim.when
    assert when
    start = claim.settings.at(region.position(region.start))[1]

    def is_inside(values: Mapping[str, float], name: str, value: float) -> bool:
        try:
            return bool(when.value({**start, **values, name: value}))
        except InputError:
            return False

    named = [i for i in reversed(region.open) if region.axes[i].name in when.names]
    base = region.position(tuple(ALIGNED_AT * bool(each.sign) for each in region.axes))
    for i in named if len(named) > 1 else ():
        axis = region.axes[i]
        inside = [is_inside(base, axis.name, axis.value(k)) for k in range(FURTHEST)]
        for k in np.flatnonzero(np.diff(inside))[:1].tolist():
            edge = _edge(partial(is_inside, base, axis.name), axis.value(k), axis.value(k + 1))
            second = whole_if_so(float(f"{edge * axis.start / axis.value(k):.9g}"))
            shifted = replace(axis, second=second)
            keeps_its_kind = isinstance(second, int) or not isinstance(axis.value(0), int)
            is_new = second not in (axis.value(0), axis.value(1))
            if keeps_its_kind and is_new and is_inside(base, axis.name, shifted.value(k + 1)):
                return (*region.axes[:i], shifted, *region.axes[i + 1 :])
            return region.axes
    return region.axes


def _edge(is_inside: Callable[[float], bool], one: float, other: float) -> float:
    """Find the edge by bisection between two values, of which just one is inside."""
    for _ in range(50):
        middle = (one + other) / 2
        one, other = (middle, other) if is_inside(middle) == is_inside(one) else (one, middle)
    return one


def _check_region(claim: Claim) -> None:
    """Refuse a condition that leaves no setting, or leaves a rate no variable that can tend to its limit."""
    region, when = region_of(claim), claim.when
    assert when

    def is_met(indices: Iterable[Index]) -> bool:
        for index in dict.fromkeys(indices):
            with suppress(InputError):
                if when.value(claim.settings.at(region.position(index))[1]):
                    return True
        return False

    if not is_met(region.rows or _scattered(region.axes)):
        raise InputError(f"{when.text!r} is false at every setting that was tried, so the region is empty")
    if claim.bound.is_rate and not region.rows and not is_met(_far_out(claim)):
        raise InputError(
            f"{when.text!r} lets no variable reach its limit, and on a bounded region any rate holds; "
            "drop that cap, or state the constant with at_most or at_least"
        )


def _far_out(claim: Claim) -> Iterator[Index]:
    """Yield points where some open variable is as far out as the model's settings go."""
    region = region_of(claim)
    ends = {i: _furthest_step(claim, i) for i in region.open}
    yield tuple(min(ends.values()) * bool(axis.sign) for axis in region.axes)
    yield from (
        (*index[:i], end, *index[i + 1 :]) for index in _scattered(region.axes) for i, end in ends.items()
    )


def _furthest_step(claim: Claim, i: int) -> int:
    """Return how far one variable can go with the others at their starts. If nowhere, they must move too."""
    region = region_of(claim)
    for step in range(FURTHEST, ALIGNED_AT, -1):
        with suppress(InputError):
            claim.settings.at(region.position(tuple(step * (k == i) for k in range(len(region.axes)))))
            return step
    return FURTHEST


def _scattered(axes: Sequence[Axis]) -> list[Index]:
    """Return some points, those near the start first.

    The stream is fixed, since this decides only whether the input is refused.
    """
    rng = np.random.default_rng(0)
    indices: list[Index] = []
    for reach in (2, 8, FURTHEST):
        ends = [len(axis.levels) - 1 if axis.levels else reach for axis in axes]
        indices += product(*((0, end) for end in ends))
        indices += map(tuple, rng.integers(np.add(ends, 1), size=(TRIES // 3, len(axes))).tolist())
    return indices
