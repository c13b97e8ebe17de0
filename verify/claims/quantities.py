"""Formulas, joined to the model that measures their symbols."""

import inspect
from collections.abc import Callable
from functools import partial

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import real
from verify.claims.claim import Bound, Measurement
from verify.claims.design import Design, design_of
from verify.claims.series import Derived, Evaluated, Series, sampled
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.models.model import Point
from verify.verdicts.intervals import Array, largest


def measured_names(design: Design, formula: Formula) -> list[str]:
    """Return the names in a formula that only a measurement can give, and refuse any that is unknown."""
    if not design.model.unlisted:
        formula.require([*design.numbers, *design.model.quantities])
    elif set(formula.sequences) - design.numbers.keys():
        formula.require([*design.numbers, *(set(formula.names) - set(formula.sequences))])
    return [name for name in formula.names if name not in design.numbers]


def series_of(design: Design, formula: Formula) -> Evaluated:
    return Evaluated(
        design, formula, {name: _measured(design, name) for name in measured_names(design, formula)}
    )


def measured_series(measurement: Measurement, design: Design) -> Series:
    """Return the measurement's quantity; with variants, that of the largest at each point."""
    with measurement.at("quantity"):
        if not measured_names(design, measurement.quantity) and design.model.measures:
            examples = " or ".join(list(design.model.quantities)[:2]) or "a key that the model returns"
            raise InputError(
                f"{measurement.quantity.text!r} holds nothing that is measured; name one such as {examples}"
            )
        each = [series_of(variant, measurement.quantity) for variant in _variants(measurement, design)]
    return Derived(design, largest, tuple(each)) if measurement.variants else each[0]


def with_constants(design: Design, formula: Formula, *, is_fresh: bool = False) -> Evaluated:
    """Return the formula as `series_of` does, but with the model's pooled constants measured on the side."""
    inputs, pooled = {}, []
    for name in measured_names(design, formula):
        if source := design.model.quantity(name).pooled:
            inputs[name] = sampled(design, source(design.points), is_fresh=is_fresh)
            pooled.append(name)
        else:
            inputs[name] = _measured(design, name)
    return Evaluated(design, formula, inputs, tuple(pooled))


def bound_series(bound: Bound, design: Design) -> Evaluated:
    """Return the bound. A rate's verdict does not depend on its constants, so only an inequality's are drawn anew."""
    if bound.function:
        return Evaluated(design, bound.formula, {}, given=partial(_called, bound.function))
    return with_constants(design, bound.formula, is_fresh=not bound.is_rate)


def reference_of(measurement: Measurement, design: Design) -> Series | None:
    """Return the quantity with each measured name at its expected curve; None unless the model knows them all."""
    if not design.model.measures:
        return None
    curves = []
    for variant in _variants(measurement, design):
        inputs = {}
        for name in measured_names(variant, measurement.quantity):
            if (curve := variant.model.quantity(name).reference(variant.points)) is None:
                return None
            inputs[name] = sampled(variant, curve)
        curves.append(Evaluated(variant, measurement.quantity, inputs))
    return Derived(design, largest, tuple(curves)) if measurement.variants else curves[0]


def untrained_of(measurement: Measurement, design: Design) -> Evaluated | None:
    """Return what a formula in one risk would be if the n samples taught nothing."""
    quantities = {name: design.model.quantity(name) for name in measured_names(design, measurement.quantity)}
    risks = [each for each in quantities.values() if each.untrained]
    if measurement.variants or len(risks) != 1 or any(each.starts_at_zero for each in quantities.values()):
        return None
    inputs = {name: _measured(design, each.untrained or name) for name, each in quantities.items()}
    return Evaluated(design, measurement.quantity, inputs)


def _variants(measurement: Measurement, design: Design) -> list[Design]:
    return [design_of(measurement, design.size, settings) for settings in measurement.variants] or [design]


def _measured(design: Design, name: str) -> Series:
    return sampled(design, design.model.quantity(name).source(design.points))


def _called(function: Callable[..., float], design: Design) -> Array:
    """Call a bound at each point, with settings and constants by name. If it names none, with the swept value."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions do not say
        parameters = []
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    needed = [each.name for each in parameters if each.name in names and each.default is each.empty]

    def value(point: Point) -> float:
        named = {name: point.values[symbol_name(name)] for name in names if symbol_name(name) in point.values}
        if unknown := [name for name in (needed if named else needed[1:]) if name not in named]:
            raise InputError(f"the bound takes {unknown[0]}, but can have {', '.join(point.values)}")
        result = function(**named) if named else function(point.values[symbol_name(design.variable)])
        return real(
            f"the bound at {point.x:g}", np.asarray(result).item() if np.size(result) == 1 else result
        )

    return np.array(list(map(value, design.points)))
