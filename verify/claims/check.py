"""A check: one claim at one sample size, as the series that must be measured to judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.assumptions import AssumptionCheck, assumptions_of, condition_of, held_fixed
from verify.claims.claim import Bound, Claim, Comparison, Count, Equality, Shape
from verify.claims.design import Design, design_of
from verify.claims.domains import Scatter, Sweep
from verify.claims.quantities import (
    bound_series,
    measured_names,
    measured_series,
    reference_of,
    series_of,
    untrained_of,
)
from verify.claims.series import Evaluated, Exact, Ratio, Series, requests_of, sampled
from verify.claims.settings import whole_if_so
from verify.formulas.formula import Formula
from verify.running.cells import Request
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, Rows
from verify.verdicts.quantiles import pseudo_values, share_below
from verify.verdicts.rates.scale import check_span
from verify.verdicts.result import Position, Side
from verify.verdicts.sequential import SampleSize

DRAWN_REACH = 16  # times the largest size; a longer reference curve would leave the measurements no room
MAX_POWER = 4  # where n grows more slowly than this root of the sweep, the reference curve stops short


class Omission(NamedTuple):
    """A quantity and the part of the error that it leaves out, by name and at the point nearest the limit."""

    names: tuple[str, str]
    counted: Series
    left_out: Series


@dataclass(frozen=True, eq=False, kw_only=True)
class Check:
    """All series are on the `design`, but for the reference curve, which starts with it and may go further.

    other: the bound, the other side of an equality, or the rival.
    probability: how often a single run must meet the bound at each point.
    is_exact: trials that agree are known to be the value itself.
    untrained: the quantity before any training. If that meets the bound too, the bound is vacuous.
    starts_at_zero: it has no such value, as a variance has none, so it is only said whether the bound falls.
    """

    claim: Claim
    design: Design
    measured: Series
    is_exact: bool
    other: Series | None = None
    probability: Array | None = None
    untrained: Series | None = None
    starts_at_zero: bool = False
    reference: Series | None = None
    omissions: tuple[Omission, ...] = ()
    assumptions: tuple[AssumptionCheck, ...] = ()
    premise: "Check | None" = None

    @property
    def bound(self) -> Evaluated:
        assert isinstance(self.other, Evaluated)
        return self.other

    @property
    def is_rate(self) -> bool:
        statement = self.claim.statement
        return isinstance(statement, Bound) and (statement.is_rate or self.claim.of_ratio)

    @property
    def positions(self) -> Sequence[Position]:
        """The value of every variable at each point, with the points that a sweep has gained."""
        domain = self.claim.domain
        assert isinstance(domain, Sweep | Scatter)
        return (
            domain.extended(self.design.size.extensions) if isinstance(domain, Sweep) else domain
        ).positions

    def bounded_rows(self, samples: Samples) -> Rows:
        """Return trials whose mean is what is bounded: for a claim on single runs, that quantile."""
        rows = self.measured.rows(samples)
        if self.probability is None:
            return rows
        return list(map(pseudo_values, rows, share_below(self.probability, self.claim.bound.sides[0])))

    @cached_property
    def rule_requests(self) -> list[Request]:
        """What the statement's rule reads, which is all that a confirmation needs."""
        return requests_of([self.measured, self.other, self.untrained, self.reference])

    @cached_property
    def requests(self) -> list[Request]:
        assumed = [series for each in self.assumptions for series in each.series]
        parts = [part for each in self.omissions for part in (each.counted, each.left_out)]
        beside = requests_of([*assumed, *parts])
        return [*self.rule_requests, *beside, *(self.premise.requests if self.premise else ())]


def check_of(claim: Claim, size: SampleSize | None = None) -> Check:
    """Return the claim's check, by default at its first size. Raise InputError if it makes no sense there."""
    design = design_of(claim, size)
    measured = measured_series(claim, design)
    if is_exact := claim.exact or all(request.experiment.exact for request in measured.requests):
        measured = Exact(design, measured)
    is_exact = is_exact or (claim.model.is_continuous and claim.quantity.is_smooth)
    with claim.at("when"):
        assumptions = [condition_of(design, claim.when)] if claim.when else []
    with claim.at("assumptions"):
        assumed_on = design_of(replace(claim, domain=claim.assumed_on)) if claim.assumed_on else design
        assumptions += assumptions_of(assumed_on, claim.assumptions)
    premise = None
    if claim.premise:  # it grows with the claim's trials
        has_grown = design.size.trials != claim.sampling.trials
        premise = check_of(claim.premise, SampleSize(design.size.trials) if has_grown else None)
    check = Check(claim=claim, design=design, measured=measured, is_exact=is_exact, premise=premise)
    with claim.at("statement"):
        check = _with_statement(check)
    if check.is_rate:
        assumptions += held_fixed(check.bound)
    return replace(check, assumptions=tuple({each.name: each for each in assumptions}.values()))


def probability_of(claim: Claim, design: Design) -> Array | None:
    """Return how often a single run must meet the bound at each point; None for a bound on the mean."""
    if not claim.bound.probability:
        return None
    with claim.at("probability"):
        claim.bound.probability.require(design.numbers)
        often = Evaluated(design, claim.bound.probability, {}).table(Samples())[:, 0]
        for i, value in enumerate(often):
            if not 0 < value <= 1 or (value == 1 and claim.bound.is_rate):
                limits = "between 0 and 1" if claim.bound.is_rate else "above 0 and at most 1"
                raise InputError(
                    f"a probability must lie {limits}, as 0.95 does; got {value:g} at {design.place(i)}"
                )
    return often


def peak_of(shape: Shape, design: Design) -> float:
    """Return the x at which the peak is claimed to be."""
    assert shape.at
    places = {shape.at.value(point.values) for point in design.points}
    hits = design.x[np.isclose(design.x, min(places), rtol=1e-9, atol=0) & in_window(shape, design)]
    if len(places) > 1 or not len(hits):
        raise InputError(
            f"at = {shape.at.text} is not one of the values of {design.along}; add it to [sweep]"
        )
    return float(hits[0])


def in_window(shape: Shape, design: Design) -> np.ndarray:
    return (design.x >= shape.window[0]) & (design.x <= shape.window[1])


def _with_statement(check: Check) -> Check:
    claim, design = check.claim, check.design
    match claim.statement:
        case Bound():
            return _with_bound(check)
        case Equality(formula) | Comparison(Formula() as formula):
            other = series_of(design, formula)
            if not other.inputs and not claim.when:
                other.rows(Samples())  # refuse it now if it has no value
            return replace(check, other=Exact(design, other) if claim.exact else other)
        case Comparison(settings) if not isinstance(settings, Formula):
            rival = design_of(claim, design.size, settings)
            if [point.setting for point in rival.points] == [point.setting for point in design.points]:
                raise InputError("the two sides are the same; say in set or in beats what differs")
            other = series_of(rival, claim.quantity)
            return replace(check, other=Exact(rival, other) if claim.exact else other)
        case Shape(name) as shape:
            _require_points(
                int(in_window(shape, design).sum()), 3 if name in ("peak", "unimodal") else 2, name
            )
            if shape.at:
                peak_of(shape, design)
        case Count():
            _require_points(len(design.x), 2, "distinct")
    return check


def _require_points(count: int, least: int, statement: str) -> None:
    if count < least:
        raise InputError(f"{statement} needs at least {least} points, got {count}; add some to [sweep]")


def _with_bound(check: Check) -> Check:
    claim, design = check.claim, check.design
    check = replace(check, probability=probability_of(claim, design), other=bound_series(claim.bound, design))
    if claim.of_ratio:
        return replace(
            check,
            measured=Ratio(design, check.measured, check.bound),
            other=Evaluated(design, Formula(1), {}),
        )
    check = replace(check, omissions=_omissions(claim, design))
    if claim.bound.is_rate:
        return _with_rate(check)
    if not check.bound.inputs and not (claim.when or claim.formal):
        check.bound.rows(Samples())  # refuse it now if it has no value
    is_upper_on_mean = claim.bound.sides == (Side.UPPER,) and check.probability is None
    return replace(check, untrained=untrained_of(claim, design) if is_upper_on_mean else None)


def _with_rate(check: Check) -> Check:
    claim, design, bound = check.claim, check.design, check.bound
    if design.to_zero is None:
        raise InputError(
            f"say where {design.variable} tends: add to_zero = true or to_zero = false to [sweep]"
        )
    if claim.is_short:
        return check
    if bound.inputs or design.to_zero or design.x.min() <= 0:
        check_span(design.x)
    if not bound.inputs:
        check_span(design.x, bound.as_rate(Samples(), design))
    if check.probability is not None:  # a model's curves are those of the mean
        return check
    reference = reference_of(claim, design)
    is_learning = (
        "n" in design.numbers and not design.to_zero and (np.diff(design.numbers["n"], axis=0) > 0).all()
    )
    if reference and is_learning:
        reference = _far_reference(check) or reference
    if not is_learning or claim.bound.key != "rate":
        return replace(check, reference=reference)
    names = measured_names(design, claim.quantity)
    starts_at_zero = any(claim.model.quantity(name).starts_at_zero for name in names)
    return replace(
        check, reference=reference, untrained=untrained_of(claim, design), starts_at_zero=starts_at_zero
    )


def _far_reference(check: Check) -> Series | None:
    """Return the curve with two more points to draw, and two a decade apart with n as near the horizon as it goes."""
    claim, design = check.claim, check.design
    assert isinstance(claim.domain, Sweep)
    sweep = claim.domain.extended(design.size.extensions)
    horizon = claim.model.horizon if claim.bound.predict_to is None else claim.bound.predict_to
    (before, last), sizes = sweep.values[-2:], design.numbers["n"][-2:, 0]
    power = min(np.log(last / before) / np.log(sizes[1] / sizes[0]) if before > 0 else 1, MAX_POWER)
    while horizon >= 2 * sizes[1]:
        ends = [round(last * (n / sizes[1]) ** power) for n in (horizon // 10, horizon)]
        near = [last * factor for factor in (DRAWN_REACH // 4, DRAWN_REACH) if last * factor < ends[0]]
        far = replace(
            claim, domain=sweep.through(whole_if_so(value) for value in {*near, *ends} if value > last)
        )
        try:
            longer = design_of(far, design.size._replace(extensions=0))
            if not check.bound.inputs:
                check.bound.as_rate(Samples(), longer)
            return reference_of(far, longer)
        except InputError:  # the ties and the bound need not make sense so far beyond the sweep
            horizon //= 10
    return None


def _omissions(claim: Claim, design: Design) -> tuple[Omission, ...]:
    names = measured_names(design, claim.quantity)
    end = design.part(0, 1) if design.to_zero else design.part(len(design.points) - 1, len(design.points))
    found = []
    for name in names:
        quantity = claim.model.quantity(name)
        if (part := quantity.leaves_out(end.points)) and part.name not in names:
            found.append(
                Omission((name, part.name), sampled(end, quantity.source(end.points)), sampled(end, part))
            )
    return tuple(found)
