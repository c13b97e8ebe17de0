"""The statements that bound a quantity: rates and inequalities, on either side, of the mean or of single runs."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import finite_array, real
from verify.checks.evaluated import GIVEN, Evaluated
from verify.checks.inequality import Inequality
from verify.checks.path import Point
from verify.checks.rate import DRAWN_REACH, BigO
from verify.checks.series import Derived, Series, largest
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.running.measurements import Measurements
from verify.study import quantities
from verify.study.cases import Subject
from verify.study.points import whole_if_so
from verify.study.schema import CheckSpec
from verify.verdicts.judgement import Side
from verify.verdicts.quantiles import MEDIAN
from verify.verdicts.scale import check_span

MAX_POWER = 4  # where n grows more slowly than this root of the swept variable, the curve stops short
SIDES = {
    "rate": (Side.UPPER,),
    "lower_rate": (Side.LOWER,),
    "exact_rate": (Side.UPPER, Side.LOWER),
    "at_most": (Side.UPPER,),
    "at_least": (Side.LOWER,),
}


def formula_of(bound: Any) -> Formula:
    """A function or a list of values is shown by one name."""
    is_given = callable(bound) or (np.iterable(bound) and not isinstance(bound, str | dict))
    return Formula(GIVEN if is_given else bound)


def probability_of(spec: CheckSpec, subject: Subject) -> Evaluated | None:
    """How often a single run must meet the bound; None for a statement about the mean."""
    if not spec.is_of_single_runs:
        return None
    formula = Formula(MEDIAN if spec.probability is None else spec.probability)
    formula.require(subject.path.numbers)
    often = Evaluated(subject.path, formula, {})
    for place, value in zip(subject.path.places, often.samples(Measurements())[:, 0], strict=True):
        if not 0 < value <= 1 or (value == 1 and spec.is_rate):
            limits = "between 0 and 1" if spec.is_rate else "above 0 and at most 1"
            raise InputError(f"a probability must lie {limits}, as 0.95 does; got {value:g} at {place}")
    return often


def rate_statement(
    spec: CheckSpec, subject: Subject, quantity: Formula, probability: Evaluated | None, exact: bool
) -> BigO:
    model, path, (key,) = subject.model, subject.path, spec.statements
    bound = stated_bound(spec, subject)
    if path.to_zero is None:
        raise InputError(f"say where {path.variable} tends: add to_zero = true or to_zero = false to [sweep]")
    if bound.inputs or path.to_zero or path.x.min() <= 0:
        check_span(path.x)
    if not bound.inputs:
        check_span(path.x, bound.as_rate(Measurements(), path))
    stated = BigO(bound=bound, sides=SIDES[key], probability=probability, exact=exact)
    if probability:  # a model's curves are those of the mean
        return stated
    reference = reference_curve(subject, quantity)
    is_learning = "n" in path.numbers and not path.to_zero and (np.diff(path.numbers["n"], axis=0) > 0).all()
    if reference and is_learning:
        far = _towards(model.horizon if spec.predict_to is None else spec.predict_to, subject, bound)
        reference = reference_curve(far, quantity) or reference
    if not is_learning or key != "rate":
        return replace(stated, reference=reference)
    names = quantities.measured_names(model, path, quantity)
    starts_at_zero = any(name in model.start_at_zero for name in names)
    untrained = _untrained(subject, quantity)
    return replace(stated, untrained=untrained, reference=reference, starts_at_zero=starts_at_zero)


def inequality_statement(
    spec: CheckSpec, subject: Subject, quantity: Formula, probability: Evaluated | None, exact: bool
) -> Inequality:
    bound, (side,) = stated_bound(spec, subject), SIDES[spec.statements[0]]
    if not bound.inputs and not spec.when:
        bound.rows(Measurements())  # refuse it now if it has no value
    untrained = _untrained(subject, quantity) if side == Side.UPPER and not probability else None
    return Inequality(bound=bound, side=side, probability=probability, exact=exact, untrained=untrained)


def reference_curve(subject: Subject, quantity: Formula) -> Series | None:
    paths = subject.variants or (subject.path,)
    curves = tuple(filter(None, (quantities.reference_of(subject.model, path, quantity) for path in paths)))
    if len(curves) < len(paths):
        return None
    return Derived(subject.path, largest, curves) if subject.variants else curves[0]


def _untrained(subject: Subject, quantity: Formula) -> Series | None:
    return None if subject.variants else quantities.untrained_of(subject.model, subject.path, quantity)


def stated_bound(spec: CheckSpec, subject: Subject) -> Evaluated:
    stated, path = getattr(spec, spec.statements[0]), subject.path
    formula = formula_of(stated)
    if isinstance(stated, str) or formula.text != GIVEN:
        return quantities.bound_of(subject.model, path, formula)
    function = stated if callable(stated) else listed_bound(stated, spec.sweep[path.variable])
    return Evaluated(path, formula, {}, given=_at_a_point(function, path.variable))


def listed_bound(values: Any, sweep: Any) -> Callable[[float], float]:
    """The function that gives each value at the number that stands in its place in the sweep."""
    numbers = finite_array("the bound", values, 1).tolist()
    if not isinstance(sweep, list) or len(sweep) != len(numbers):
        raise InputError(f"the bound has {len(numbers)} values, so there must be a list of as many sizes")
    by_size = dict(zip(sweep, numbers, strict=True))

    def bound(size: float, /) -> float:
        if size not in by_size:
            raise InputError(
                f"the bound has no value for {size:g}; list the sizes as numbers, or give a formula"
            )
        return by_size[size]

    return bound


def _at_a_point(function: Callable[..., float], variable: str) -> Callable[[Point], float]:
    """It gets settings and constants by name. If it names none, it gets the swept value."""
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
        result = function(**named) if named else function(point.values[symbol_name(variable)])
        return real(
            f"the bound at {point.x:g}", np.asarray(result).item() if np.size(result) == 1 else result
        )

    return value


def _towards(horizon: int, subject: Subject, bound: Evaluated) -> Subject:
    """With two more points to draw, and two a decade apart with n as near the horizon as it can go."""
    values, sizes = (subject.path.numbers[name][-2:, 0] for name in (subject.path.variable, "n"))
    power = np.log(values[1] / values[0]) / np.log(sizes[1] / sizes[0]) if values[0] > 0 else 1
    power = min(power, MAX_POWER)
    last = float(values[1])
    while horizon >= 2 * sizes[1]:
        ends = [round(last * (n / sizes[1]) ** power) for n in (horizon // 10, horizon)]
        near = [last * factor for factor in (DRAWN_REACH // 4, DRAWN_REACH) if last * factor < ends[0]]
        try:
            far = subject.extended([whole_if_so(value) for value in sorted({*near, *ends}) if value > last])
            if not bound.inputs:
                bound.as_rate(Measurements(), far.path)
            return far
        except InputError:  # the ties and the bound need not make sense so far beyond the sweep
            horizon //= 10
    return subject
