"""From what a study says of one subject to its check. Every check is built here."""

from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.checks.assumption import Assumption, steady
from verify.checks.check import Check, Statement
from verify.checks.curves import Drawing
from verify.checks.evaluated import Evaluated
from verify.checks.inequality import Inequality
from verify.checks.limits import Distinct, Equals
from verify.checks.rate import BigO
from verify.checks.series import Exact, Series, needs_of
from verify.checks.shape import Beats, Shape
from verify.formulas.formula import Formula
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.study import bounds, quantities
from verify.study.cases import Subject, described
from verify.study.exhibits import build_drawing, quantity_of
from verify.study.items import Item
from verify.study.places import StudyError
from verify.study.schema import INEQUALITIES, STATEMENTS, CheckSpec
from verify.verdicts.inquiry import Look
from verify.verdicts.quantiles import share_below
from verify.verdicts.scale import exponential_rate


def statement_key(item: Item[CheckSpec]) -> str:
    """Return the one key that makes the statement, and refuse keys that do not go with it."""
    spec, place = item.spec, item.layers[-1].place
    if len(spec.statements) != 1:
        given = " and ".join(spec.statements) or "none"
        raise StudyError(place, f"give exactly one of {', '.join(STATEMENTS)}; got {given}")
    (key,) = spec.statements
    if key != "shape" and (spec.allowance is None) == (key in ("equals", "distinct")):
        pair = (
            f"{key} needs an allowance"
            if spec.allowance is None
            else "allowance goes with equals, distinct or shape"
        )
        raise StudyError(place, f"{pair}; allowance = 0.05 lets two values differ by 5%")
    if key == "shape" and (spec.allowance or 0) >= 1:
        raise StudyError(item.place("allowance"), f"is a share under 1, as 0.05 is 5%; got {spec.allowance:g}")
    if (spec.at is None) == (spec.shape == "peak"):
        raise StudyError(place, 'shape = "peak" and at go together; at is the value of the swept variable')
    if spec.window and key != "shape":
        raise StudyError(place, "window goes with shape; leave it out")
    if spec.probability is not None and (key not in bounds.SIDES or spec.statistic == "median"):
        raise StudyError(place, f"probability goes with {', '.join(bounds.SIDES)}, and without statistic")
    if spec.exact and spec.is_of_single_runs:
        raise StudyError(place, "exact values have no quantile or probability; leave one of them out")
    if spec.statistic == "median" and key in ("equals", "distinct"):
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
    if is_exact := spec.exact or all(need.experiment.exact for need in needs_of(drawing.measured)):
        drawing = replace(drawing, measured=Exact(path, drawing.measured))
    is_exact = is_exact or (model.is_continuous and quantity.is_smooth)
    statement = _statement(item, subject, quantity, is_exact)
    if isinstance(statement, BigO | Inequality):
        drawing = _drawn_for(statement, drawing, item)
    if isinstance(statement, BigO):
        assumptions += _held_fixed(statement.bound, subject)
    elif key in (*INEQUALITIES, "shape", "beats") and not spec.is_of_single_runs:
        reference = bounds.reference_curve(subject, quantity)
        drawing = replace(drawing, predicted={"predicted": reference} if reference else {})
    names = quantities.measured_names(model, path, quantity)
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
        is_exact=is_exact,
        premise=premise,
        remarks=tuple(model.remarks(names, path)) if key in bounds.SIDES else (),
        at_look=at_look,
        with_bound=lambda bound: build_check(item.changed(**{key: bound}), subject, premise),
    )


def _statement(item: Item[CheckSpec], subject: Subject, quantity: Formula, exact: bool) -> Statement:
    spec, key = item.spec, statement_key(item)
    with item.at("probability"):
        probability = bounds.probability_of(spec, subject)
    with item.at(key):
        if key in bounds.SIDES:
            build = bounds.rate_statement if spec.is_rate else bounds.inequality_statement
            return build(spec, subject, quantity, probability, exact)
        if key == "equals":
            return _equals(spec, subject, exact)
        return {"shape": _shape, "beats": _beats, "distinct": _distinct}[key](spec, subject, quantity)


def _drawn_for(statement: BigO | Inequality, drawing: Drawing, item: Item[CheckSpec]) -> Drawing:
    """Single runs are drawn by their quantile, and an exponential on semilog axes."""
    data, bound = Measurements(), statement.bound
    if statement.probability:
        shares = share_below(statement.probability.at_means(data), bounds.SIDES[statement_key(item)][0])
        statistic = "median" if item.spec.probability is None else "quantile"
        drawing = replace(drawing, quantile=tuple(shares.tolist()), statistic=statistic)
    if bound.inputs or bound.path.to_zero or bound.path.x.min() < 0 or item.states("log_x"):
        return drawing
    return replace(drawing, log_x=not exponential_rate(bound.path.x, bound.at_means(data)))


def _equals(spec: CheckSpec, subject: Subject, exact: bool) -> Statement:
    assert spec.allowance
    other = quantities.series_of(subject.model, subject.path, Formula(spec.equals))
    if not other.inputs and not spec.when:
        other.rows(Measurements())
    return Equals(_as_stated(other, spec), spec.legend or str(other.formula), spec.allowance, exact)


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
        return Shape(spec.shape, spec.statistic, window=(low, high), allowance=spec.allowance or 0)
    places = {Formula(spec.at).value(point.values) for point in path.points}
    hits = x[np.isclose(x, min(places), rtol=1e-9, atol=0)]
    if len(places) > 1 or not len(hits):
        raise InputError(f"at = {spec.at} is not one of the values of {path.along}; add it to [sweep]")
    return Shape(spec.shape, spec.statistic, float(hits[0]), (low, high), spec.allowance or 0)


def _beats(spec: CheckSpec, subject: Subject, quantity: Formula) -> Statement:
    if not isinstance(spec.beats, dict):
        rival = quantities.series_of(subject.model, subject.path, Formula(spec.beats))
        return Beats(_as_stated(rival, spec), spec.legend or str(rival.formula), spec.statistic)
    assert subject.rival
    if subject.rival.settings == subject.path.settings:
        raise InputError("the two sides are the same; say in set or in beats what differs")
    rival = quantities.series_of(subject.model, subject.rival, quantity)
    return Beats(
        _as_stated(rival, spec), spec.legend or described(spec.beats) or "the defaults", spec.statistic
    )


def _as_stated(other: Series, spec: CheckSpec) -> Series:
    return Exact(other.path, other) if spec.exact else other


def _require_points(count: int, least: int, statement: str) -> None:
    if count < least:
        raise InputError(f"{statement} needs at least {least} points, got {count}; add some to [sweep]")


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
