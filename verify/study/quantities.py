"""A study's formulas, joined to the model that measures their symbols."""

from collections.abc import Iterable

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.checks.assumption import Assessment, Assumption
from verify.checks.evaluated import Evaluated
from verify.checks.path import Path
from verify.formulas.formula import Formula
from verify.models.model import Model, Quantity
from verify.results.verdict import Status
from verify.running.measurements import Measurements


def measured_names(model: Model, path: Path, formula: Formula) -> list[str]:
    """Return the names in a formula that only a measurement can give, and refuse any that is unknown."""
    if not model.unlisted:
        formula.require([*path.numbers, *model.quantities])
    elif set(formula.sequences) - path.numbers.keys():
        formula.require([*path.numbers, *(set(formula.names) - set(formula.sequences))])
    return [name for name in formula.names if name not in path.numbers]


def series_of(model: Model, path: Path, formula: Formula) -> Evaluated:
    inputs = {name: _quantity(model, name)(path) for name in measured_names(model, path, formula)}
    return Evaluated(path, formula, inputs)


def bound_of(model: Model, path: Path, formula: Formula) -> Evaluated:
    """As `series_of`, but with the model's pooled constants measured on the side."""
    names = measured_names(model, path, formula)
    pooled = {name: model.pooled[name].quantity(path) for name in names if name in model.pooled}
    inputs = {name: _quantity(model, name)(path) for name in names if name not in pooled}
    return Evaluated(path, formula, inputs | pooled, tuple(pooled))


def reference_of(model: Model, path: Path, formula: Formula) -> Evaluated | None:
    """The formula with each measured name at its expected curve; None unless the model knows them all."""
    inputs = {}
    for name in measured_names(model, path, formula):
        if (curve := model.reference(name, path)) is None:
            return None
        inputs[name] = curve
    return Evaluated(path, formula, inputs)


def untrained_of(model: Model, path: Path, formula: Formula) -> Evaluated | None:
    """What a formula in one risk would be if the n samples taught nothing."""
    names = measured_names(model, path, formula)
    if sum(name in model.untrained for name in names) != 1 or any(
        name in model.start_at_zero for name in names
    ):
        return None
    inputs = {name: _quantity(model, model.untrained.get(name, name))(path) for name in names}
    return Evaluated(path, formula, inputs)


def assumptions_of(model: Model, path: Path, wanted: bool | Iterable[str]) -> list[Assumption]:
    if wanted and not model.assumptions:
        raise InputError('this model states no assumptions; write your own, as in when = "d <= n"')
    if isinstance(wanted, bool):
        wanted = model.assumptions if wanted else ()
    groups = (model.assumptions[one_of("assumption", name, model.assumptions)] for name in wanted)
    return [assumption for group in groups for assumption in group(path)]


def condition_of(model: Model, path: Path, text: str) -> Assumption:
    """A claim's own assumption: a comparison that must be true at every point."""
    test = bound_of(model, path, Formula(text, is_test=True))

    def assess(data: Measurements) -> Assessment:
        failing = np.flatnonzero(test.at_means(data) != 1)
        if len(failing):
            return Assessment(Status.NOT_MET, f"false at {path.places[failing[0]]}")
        return Assessment(Status.MET, "true at every point")

    return Assumption(text, assess, (test,))


def _quantity(model: Model, name: str) -> Quantity:
    return model.unlisted(name) if model.unlisted else model.quantities[name]
