"""From what a study says of one subject to its check. Every check is built here."""

from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.checks.assumption import Assumption, steady
from verify.checks.check import Check, Statement
from verify.checks.evaluated import Evaluated
from verify.checks.limits import AtMost, Distinct, Equals
from verify.checks.rate import DRAWN_REACH, BigO
from verify.checks.series import Derived, Series, largest, needs_of
from verify.checks.shape import Beats, Shape
from verify.formulas.formula import Formula
from verify.formulas.names import display_name, symbol_latex
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.study import quantities
from verify.study.cases import Subject, described
from verify.study.exhibits import build_drawing, quantity_of
from verify.study.items import Item
from verify.study.places import StudyError
from verify.study.points import whole_if_so
from verify.study.schema import STATEMENTS, CheckSpec
from verify.verdicts.inquiry import Look
from verify.verdicts.intervals import MIN_TRIALS, Array
from verify.verdicts.rate import check_span

MAX_POWER = 4  # where n grows more slowly than this root of the swept variable, the curve stops short


def statement_key(item: Item[CheckSpec]) -> str:
    """Return the one key that makes the statement, and refuse keys that do not go with it."""
    spec, place = item.spec, item.layers[-1].place
    if len(spec.statements) != 1:
        given = " and ".join(spec.statements) or "none"
        raise StudyError(place, f"give exactly one of {', '.join(STATEMENTS)}; got {given}")
    (key,) = spec.statements
    if (spec.allowance is None) == (key in ("equals", "distinct")):
        name = "distinct" if key == "distinct" else "equals"
        raise StudyError(
            place, f"{name} and allowance go together; allowance = 0.05 lets two values differ by 5%"
        )
    if (spec.at is None) == (spec.shape == "peak"):
        raise StudyError(place, 'shape = "peak" and at go together; at is the value of the swept variable')
    if spec.window and key != "shape":
        raise StudyError(place, "window goes with shape; leave it out")
    if spec.statistic == "median" and key not in ("shape", "beats"):
        raise StudyError(place, f"{key} is judged on the mean; leave statistic out")
    return key


def build_check(item: Item[CheckSpec], subject: Subject, premise: Check | None = None) -> Check:
    spec, model, path = item.spec, subject.model, subject.path
    key, quantity, drawing = statement_key(item), quantity_of(item, subject), build_drawing(item, subject)
    if spec.axis and str(Formula(spec.axis)) != path.along:
        raise StudyError(item.place("axis"), "a measured axis is for figures alone; use the settings")
    with item.at("when"):
        assumptions = [quantities.condition_of(model, path, spec.when)] if spec.when else []
    with item.at("assumptions"):
        assumptions += quantities.assumptions_of(model, path, spec.assumptions)
    with item.at(key):
        statement = _STATEMENTS[key](spec, subject, quantity)
    if isinstance(statement, BigO):
        assumptions += _held_fixed(statement.bound, subject)
    elif key in ("at_most", "shape", "beats") and (reference := _reference(subject, quantity)):
        drawing = replace(drawing, predicted={"predicted": reference})
    if all(need.experiment.exact for need in needs_of(drawing.measured)):
        drawing = replace(drawing, measured=Derived(path, _without_noise, (drawing.measured,)))
    with item.at("record"):
        case = subject.case if spec.record is None else _recorded(spec.record, subject, quantity)

    def at_look(look: Look) -> Check:
        basis = premise.at_look(Look(look.trials)) if premise and premise.at_look else None
        return build_check(item, subject.at_look(look), basis)

    return Check(
        case=case,
        drawing=drawing,
        statement=statement,
        assumptions=tuple({assumption.name: assumption for assumption in assumptions}.values()),
        expected=Verdict(spec.expect),
        because=spec.because,
        premise=premise,
        at_look=at_look,
    )


def wording(item: Item[CheckSpec], subject: Subject) -> tuple[str, str]:
    """Return the statement in words, and in LaTeX where it has a formula."""
    spec, path, quantity = item.spec, subject.path, quantity_of(item, subject)
    key, along = statement_key(item), display_name(path.along)
    left = f"{quantity} with {described(spec.set)}" if spec.set else str(quantity)
    if key == "shape":
        return f"{left} peaks at {along} = {spec.at}" if spec.at else f"{left} is {spec.shape} in {along}", ""
    if key == "distinct":
        return f"{left} has {spec.distinct} distinct values", ""
    if isinstance(spec.beats, dict):
        return f"{left} is lower than with {described(spec.beats) or 'the defaults'}", ""
    right = Formula(getattr(spec, key))
    words, sign = {
        "rate": (f"is O({right})", r"\lesssim"),
        "at_most": (f"is at most {right}", r"\leq"),
        "equals": (f"equals {right}", "="),
        "beats": (f"is lower than {right}", "<"),
    }[key]
    latex = f"{quantity.latex()} {sign} {right.latex()}"
    if key == "rate":
        latex += rf", \quad {symbol_latex(path.variable)} \to " + ("0" if path.to_zero else r"\infty")
    return f"{left} {words}", latex


def _rate(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    model, path = subject.model, subject.path
    bound = quantities.bound_of(model, path, Formula(spec.rate))
    if path.to_zero is None:
        raise InputError(f"say where {path.variable} tends: add to_zero = true or to_zero = false to [sweep]")
    check_span(path.x)
    if not bound.inputs:
        bound.as_rate(Measurements(), path)
    reference = _reference(subject, quantity)
    is_learning = "n" in path.numbers and not path.to_zero and (np.diff(path.numbers["n"], axis=0) > 0).all()
    if not is_learning:
        return BigO(bound, reference=reference)
    if reference:
        far = _towards(model.horizon if spec.predict_to is None else spec.predict_to, subject, bound)
        reference = _reference(far, quantity) or reference
    names = quantities.measured_names(model, path, quantity)
    starts_at_zero = any(name in model.start_at_zero for name in names)
    untrained = None if subject.variants else quantities.untrained_of(model, path, quantity)
    return BigO(bound, untrained, reference, starts_at_zero)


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


def _at_most(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    bound = quantities.bound_of(subject.model, subject.path, Formula(spec.at_most))
    if not bound.inputs and not spec.when:
        bound.rows(Measurements())  # refuse it now if it has no value
    untrained = None if subject.variants else quantities.untrained_of(subject.model, subject.path, quantity)
    return AtMost(bound, untrained)


def _equals(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    assert spec.allowance
    other = quantities.series_of(subject.model, subject.path, Formula(spec.equals))
    if not other.inputs and not spec.when:
        other.rows(Measurements())
    return Equals(other, spec.legend or str(other.formula), spec.allowance)


def _distinct(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    assert spec.distinct
    assert spec.allowance
    _require_points(len(subject.path.x), 2, "distinct")
    return Distinct(spec.distinct, spec.allowance)


def _shape(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    assert spec.shape
    path = subject.path
    low, high = spec.window or (-np.inf, np.inf)
    x = path.x[(path.x >= low) & (path.x <= high)]
    _require_points(len(x), 3 if spec.shape in ("peak", "unimodal") else 2, spec.shape)
    if spec.shape != "peak":
        return Shape(spec.shape, spec.statistic, window=(low, high))
    places = {Formula(spec.at).value(point.values) for point in path.points}
    hits = x[np.isclose(x, min(places), rtol=1e-9, atol=0)]
    if len(places) > 1 or not len(hits):
        raise InputError(f"at = {spec.at} is not one of the values of {path.along}; add it to [sweep]")
    return Shape(spec.shape, spec.statistic, float(hits[0]), (low, high))


def _beats(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    if not isinstance(spec.beats, dict):
        rival = quantities.series_of(subject.model, subject.path, Formula(spec.beats))
        return Beats(rival, spec.legend or str(rival.formula), spec.statistic)
    assert subject.rival
    if subject.rival.settings == subject.path.settings:
        raise InputError("the two sides are the same; say in set or in beats what differs")
    rival = quantities.series_of(subject.model, subject.rival, quantity)
    return Beats(rival, spec.legend or described(spec.beats) or "the defaults", spec.statistic)


_STATEMENTS = dict(zip(STATEMENTS, (_rate, _at_most, _equals, _shape, _beats, _distinct), strict=True))


def _without_noise(values: Array) -> Array:
    """An exact value is what every trial would give."""
    return np.repeat(values, MIN_TRIALS, axis=1)


def _require_points(count: int, least: int, statement: str) -> None:
    if count < least:
        raise InputError(f"{statement} needs at least {least} points, got {count}; add some to [sweep]")


def _reference(subject: Subject, quantity: Formula) -> Series | None:
    paths = subject.variants or (subject.path,)
    curves = tuple(filter(None, (quantities.reference_of(subject.model, path, quantity) for path in paths)))
    if len(curves) < len(paths):
        return None
    return Derived(subject.path, largest, curves) if subject.variants else curves[0]


def _held_fixed(bound: Evaluated, subject: Subject) -> list[Assumption]:
    """A rate holds each measured symbol of its bound fixed. These say whether that is fair."""
    pooled = (subject.model.pooled[name].is_bounded(subject.path) for name in bound.pooled)
    others = (steady(name, series) for name, series in bound.inputs.items() if name not in bound.pooled)
    return [*(assumption for group in pooled for assumption in group), *others]


def _recorded(keys: list[str | dict[str, Any]], subject: Subject, quantity: Formula) -> dict[str, Any]:
    """The value of each setting or formula that stays the same along the path."""
    case: dict[str, Any] = {}
    for key in keys:
        if isinstance(key, dict):
            case |= key
        elif key == "quantity":
            case[key] = quantity.text
        else:
            each = (point.values for point in subject.path.points)
            first, *rest = (values[key] if key in values else Formula(key).value(values) for values in each)
            if all(value == first for value in rest):
                case[key] = first
    return case
