"""A claim on a region: what is measured at one of its points, and whether the region leaves anything to judge."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.assumptions import assumptions_of
from verify.claims.check import probability_of
from verify.claims.claim import Bound, Claim, Equality
from verify.claims.design import design_of
from verify.claims.domains import Axis, Closed, Region, Scatter
from verify.claims.quantities import bound_series, measured_series, with_constants
from verify.claims.series import Evaluated, Exact, Series, requests_of
from verify.formulas.building import call, every, minus, times
from verify.formulas.formula import Formula
from verify.formulas.tree import Node, conjuncts, number
from verify.running.cells import Request
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position, because
from verify.verdicts.sequential import SampleSize

MAX_VARIABLES = 6
FURTHEST = 24  # how far out a region is tried before it is called empty
TRIES = 2000  # and how often
FEWEST_DOUBLINGS = 4  # a variable that cannot go further alone moves only with the others
ONE_SIDED = ("rate", "lower_rate")


class Probe(NamedTuple):
    """What is measured at one point: the two sides, the claim's condition, and how often it must hold."""

    measured: Series
    bound: Evaluated
    condition: Evaluated | None
    probability: Array | None

    @property
    def trials(self) -> int:
        return self.measured.design.size.trials

    @property
    def requests(self) -> list[Request]:
        return requests_of([self.measured, self.bound, self.condition])


def region_of(claim: Claim) -> Region:
    assert isinstance(claim.domain, Region)
    return claim.domain


def probe_at(claim: Claim, position: Position, size: SampleSize | None = None) -> Probe:
    design = design_of(replace(claim, domain=Scatter([position])), size)
    measured = measured_series(claim, design)
    with claim.at("statement"):
        bound = bound_series(claim.bound, design)
    with claim.at("when"):
        condition = with_constants(design, claim.when) if claim.when else None
    return Probe(
        Exact(design, measured) if claim.exact else measured, bound, condition, probability_of(claim, design)
    )


def first_probe(claim: Claim) -> Probe:
    return probe_at(claim, region_of(claim).first)


def searches_of(claim: Claim) -> list[Claim]:
    """Return the claim ready to be searched: an equality as a bound on its gap, and Θ once for each side.

    Any fault in it shows now.
    """
    region = region_of(claim)
    if isinstance(claim.statement, Equality):
        claim = _as_gap(claim, claim.statement)
    if claim.bound.is_rate and not region.axes:
        with claim.at("for_all"):
            raise InputError("a rate needs a variable that tends to a limit, such as n = [16, inf]")
    condition = first_probe(claim).condition
    if claim.assumptions and not region.unknowns:
        with claim.at("assumptions"):
            assumptions_of(design_of(replace(claim, domain=region.diagonal())), claim.assumptions)
    if condition and not condition.inputs and not region.unknowns and not equations_of(claim):
        with claim.at("when"):
            _check_region(claim)
    if claim.bound.key != "exact_rate":
        return [claim]
    return [replace(claim, statement=replace(claim.bound, key=key)) for key in ONE_SIDED]


def equations_of(claim: Claim) -> list[Node]:
    """Return the equations in its condition that must be solved, since a continuum meets them only by chance."""
    region = region_of(claim)
    continua = {each.name for each in region.closed if each.is_range and not each.is_whole}
    continua |= {each.name for each in region.unknowns}
    discrete = {each.name for each in region.variables} - continua
    parts = conjuncts(claim.when.tree) if claim.when and continua else ()
    return [each for each in parts if each.op == "==" and not set(Formula.of(each).names) <= discrete]


def without_equations(claim: Claim) -> Claim:
    """Return the claim with the rest of its condition."""
    if not claim.when or not (equations := equations_of(claim)):
        return claim
    rest = [each for each in conjuncts(claim.when.tree) if each not in equations]
    return replace(claim, when=Formula.of(every(*rest)) if rest else None)


def _as_gap(claim: Claim, equality: Equality) -> Claim:
    """Return the claim that the two sides differ by at most the allowance, which is absolute only beside 0."""
    other, share = equality.other.tree, number(repr(equality.allowance))
    is_zero = equality.other.expression == 0
    difference = claim.quantity.tree if is_zero else minus(claim.quantity.tree, other)
    gap = Formula.of(call("abs", difference if claim.exact else call("mean", difference)))
    bound = Bound("at_most", Formula.of(share if is_zero else times(share, call("abs", other))))
    remark = because("search.as_gap", gap=gap.text, allowed=bound.formula.text)
    return replace(
        claim,
        quantity=gap,
        statement=bound,
        remarks=(*claim.remarks, remark),
        may_be_repaired=False,
        is_equality=True,
    )


def _check_region(claim: Claim) -> None:
    """Refuse a condition that leaves no setting, or leaves a rate no variable that can tend to its limit."""
    region, when = region_of(claim), claim.when
    assert when

    def is_met(positions: Iterable[Position]) -> bool:
        for position in positions:
            with suppress(InputError):
                if when.value(claim.settings.at(position)[1]):
                    return True
        return False

    if not is_met(chain(*region.rows_at.values()) if region.rows else _scattered(region)):
        hint = '; to keep to an equation, tie one variable to another, as in m = "2*n"' * when.tree.has("==")
        raise InputError(
            f"{when.text!r} is false at every setting that was tried, so the region is empty{hint}"
        )
    if claim.bound.is_rate and not region.rows and not is_met(_far_out(claim)):
        raise InputError(
            f"{when.text!r} lets no variable reach its limit, and on a bounded region any rate holds; "
            "drop that cap and limit the work with --budget, or state the constant with at_most or at_least"
        )


def _far_out(claim: Claim) -> Iterator[Position]:
    """Yield positions where some open variable is as far out as the model's settings go."""
    region = region_of(claim)
    depths = {axis: _furthest_depth(claim, axis) for axis in region.axes}
    together = {axis.name: axis.moved(axis.start, min(depths.values())) for axis in region.axes}
    for position in _scattered(region):
        yield position | together
        yield from (position | {axis.name: axis.moved(axis.start, depth)} for axis, depth in depths.items())


def _furthest_depth(claim: Claim, axis: Axis) -> int:
    """Return how far one variable can go with the others at their starts. If nowhere, they must move too."""
    for depth in range(FURTHEST, FEWEST_DOUBLINGS, -1):
        with suppress(InputError):
            claim.settings.at({**region_of(claim).first, axis.name: axis.moved(axis.start, depth)})
            return depth
    return FURTHEST


def _scattered(region: Region) -> Iterator[dict[str, float]]:
    """Yield some positions, those near the start first. The stream is fixed, since it decides only what is refused."""
    rng, names = np.random.default_rng(0), [each.name for each in region.variables]
    for reach in (2, 8, FURTHEST):
        values = [_some_values(each, reach) for each in region.variables]
        corners = product(*((each[0], each[-1]) for each in values))
        choices = rng.integers(list(map(len, values)), size=(TRIES // 3, len(values))).tolist()
        drawn = (tuple(each[k] for each, k in zip(values, row, strict=True)) for row in choices)
        yield from (dict(zip(names, each, strict=True)) for each in chain(corners, drawn))


def _some_values(variable: Axis | Closed, reach: int) -> Sequence[float]:
    if isinstance(variable, Axis):
        return [variable.moved(variable.start, k) for k in range(reach + 1)]
    return sorted(variable.family.ladder(reach)) if variable.is_range else variable.values
