"""A claim's assumptions on one design, and how each is assessed from its samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rfbounds.model.estimate import plus_minus
from verify.claims.design import Design
from verify.claims.quantities import with_constants
from verify.claims.series import AtMeans, Evaluated, Series, sampled
from verify.formulas.formula import Formula
from verify.models.model import Assessment, Assumption, Bounded
from verify.results.verdict import STATUS, Status, Verdict
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.rate import judge_rate
from verify.verdicts.rates.scale import spans_enough


@dataclass(frozen=True)
class AssumptionCheck:
    """`rule` takes the table of each series. A claim can hold while it is unknown, unless it is `essential`."""

    name: str
    rule: Callable[..., Assessment]
    series: tuple[Series, ...] = ()
    essential: bool = False

    def assess(self, samples: Samples) -> Assessment:
        return self.rule(*(each.table(samples) for each in self.series))


def assumptions_of(design: Design, names: Iterable[str]) -> list[AssumptionCheck]:
    """Return the model's assumptions of these names."""
    return [_on(design, each) for name in names for each in design.model.assumptions[name](design.points)]


def condition_of(design: Design, test: Formula) -> AssumptionCheck:
    """Return a claim's own assumption: a comparison that must be true at every point."""

    def rule(truths: Array) -> Assessment:
        if len(failing := np.flatnonzero(truths != 1)):
            return Assessment(Status.NOT_MET, f"false at {design.place(failing[0])}")
        return Assessment(Status.MET, "true at every point")

    return AssumptionCheck(test.text, rule, (AtMeans(design, with_constants(design, test)),))


def held_fixed(bound: Evaluated) -> list[AssumptionCheck]:
    """Return the assumptions under which a rate may hold each measured symbol of its bound fixed."""
    design = bound.design
    pooled = assumptions_of(design, (design.model.quantity(name).bounded_by for name in bound.pooled))
    return pooled + [
        AssumptionCheck(
            f"{name} is a constant of the sweep", partial(_steady, design), (series,), essential=True
        )
        for name, series in bound.inputs.items()
        if name not in bound.pooled
    ]


def mean_words(trials: Array) -> str:
    return plus_minus(trials.mean(), standard_errors([trials])[0])


def _on(design: Design, assumption: Assumption | Bounded) -> AssumptionCheck:
    if isinstance(assumption, Bounded):
        series = sampled(design, assumption.output)
        return AssumptionCheck(assumption.name, partial(_bounded, series.design, assumption.alone), (series,))
    return AssumptionCheck(
        assumption.name, assumption.assess, tuple(sampled(design, each) for each in assumption.outputs)
    )


def _bounded(design: Design, alone: bool, table: Array) -> Assessment:
    value = mean_words(table[np.argmax(table.mean(axis=1))])
    if alone:
        return Assessment(Status.UNKNOWN, f"{value}; one size cannot show growth")
    if _is_constant(table):
        return Assessment(Status.MET, f"{value} at this one size" if len(table) == 1 else value)
    if not spans_enough(design.x):
        return Assessment(Status.UNKNOWN, f"up to {value}; too few sizes to judge growth")
    rate = _growth(design, table)
    growth = "" if rate.exponent is None else f", exponent {round(rate.exponent, 2) + 0.0:.2f}"
    return Assessment(STATUS[rate.verdict], f"up to {value}{growth}")


def _steady(design: Design, table: Array) -> Assessment:
    if _is_constant(table):
        return Assessment(Status.MET, mean_words(table[0]))
    rate = _growth(design, table)
    value = f"from {rate.mean[0]:.3g} to {rate.mean[-1]:.3g}"
    if rate.verdict == Verdict.VIOLATED or rate.tightness_in_range == "loose":
        return Assessment(Status.NOT_MET, f"{value}; divide the quantity by it instead")
    return Assessment(Status.MET if rate.tightness_in_range == "tight" else Status.UNKNOWN, value)


def _is_constant(table: Array) -> bool:
    means = table.mean(axis=1)
    return bool(np.ptp(means) <= 1e-9 * np.abs(means).max())


def _growth(design: Design, table: Array) -> Rate:
    return judge_rate(
        design.x, table, np.ones(len(table)), to_zero=bool(design.to_zero), exact=True, logs=False
    )
