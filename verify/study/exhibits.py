"""What is shown of a subject: its drawing, with or without a verdict, its rows in a table, and its summary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.estimate import plus_minus
from rfbounds.model.validation import Array
from verify.checks.assumption import Assumption, with_error
from verify.checks.best import Best, best_point
from verify.checks.check import Reading
from verify.checks.curves import Drawing
from verify.checks.series import Derived, Labelled, Series, largest
from verify.formulas.formula import Formula
from verify.formulas.names import display_name
from verify.running.measurements import Measurements
from verify.study.cases import Subject
from verify.study.items import Item
from verify.study.quantities import assumptions_of, measured_names, series_of
from verify.study.schema import Drawn, FigureSpec, TableSpec

FIELD = r"\{([^{}]+)\}"

Row = list[str | Reading | list[str]]


def quantity_of(item: Item[Drawn], subject: Subject) -> Formula:
    default = next(iter(subject.model.quantities), "value")
    with item.at("quantity"):
        formula = Formula(default if item.spec.quantity is None else item.spec.quantity)
        if not measured_names(subject.model, subject.path, formula):
            examples = " or ".join(list(subject.model.quantities)[:2]) or "a key that the model returns"
            raise InputError(f"{formula.text!r} holds nothing that is measured; name one such as {examples}")
    return formula


def build_drawing(item: Item[Drawn], subject: Subject) -> Drawing:
    spec, quantity = item.spec, quantity_of(item, subject)
    with item.at("quantity"):
        each = tuple(series_of(subject.model, path, quantity) for path in subject.variants or [subject.path])
    with item.at("panel"):
        panel = subject.panel if spec.panel is None else subject.filled(spec.panel)
    with item.at("label"):
        label = subject.label if spec.label is None else subject.filled(spec.label)
    return Drawing(
        measured=Derived(subject.path, largest, each) if subject.variants else each[0],
        y_label=spec.y_label or str(quantity),
        panel=panel,
        label=label,
        statistic=spec.statistic,
        log_x=spec.log_x,
        log_y=spec.log_y,
        marks=tuple((x, text) for text, x in spec.marks.items()),
        references=_labelled(item, "references", spec.references, subject),
    )


def build_figure(item: Item[FigureSpec], subject: Subject) -> Drawing:
    spec = item.spec
    predicted = {spec.legend or "predicted": spec.predicted} if spec.predicted else {}
    figure = replace(
        build_drawing(item, subject),
        predicted=_labelled(item, "predicted", predicted, subject),
        parts=_labelled(item, "parts", spec.parts, subject),
    )
    if spec.axis and (axis := str(Formula(spec.axis))) != subject.path.along:  # it is measured
        return replace(figure, axis=(axis, _labelled(item, "axis", {axis: spec.axis}, subject)[axis]))
    return figure


def build_rows(item: Item[TableSpec], subject: Subject) -> Iterator[Row]:
    """The table's rows at each point, and then one for each assumption that it assesses."""
    for point in subject.path.points:
        here = replace(subject, path=replace(subject.path, points=(point,)))
        with item.at("rows"):
            yield from ([_cell(cell, here) for cell in row] for row in item.spec.rows)
    assess = item.spec.assess
    with item.at("assess"):
        if not isinstance(assess, dict):
            yield from map(_assessed, assumptions_of(subject.model, subject.path, assess))
            return
        for name, remark in assess.items():
            yield from (
                [*_assessed(each), remark] for each in assumptions_of(subject.model, subject.path, [name])
            )


def build_summary(text: str, subject: Subject) -> Reading:
    """Each {formula} in the text becomes its lowest mean along the path, and where that lies."""
    series = _series_in(text, subject)
    return Reading(lambda data: _filled(text, (_lowest(each, data) for each in series)), series)


def build_advice(
    text: str, cautions: Mapping[str, str], figures: Sequence[Drawing], subjects: Sequence[Subject]
) -> Reading:
    """Each {formula} in the text becomes its mean at the figures' best point. The cautions true there come first."""
    if not figures or not text:
        raise InputError("needs figures to choose from, and a summary to say what was chosen")
    series = [_series_in(text, subject) for subject in subjects]
    tests = [
        tuple(series_of(subject.model, subject.path, Formula(test, is_test=True)) for test in cautions)
        for subject in subjects
    ]

    def words(data: Measurements) -> str:
        best, data = best_point([figure.measured for figure in figures], data), data.with_gaps()
        if best is None:
            return "No setting can be recommended: each blew up, or lies next to one that did."
        is_true = (test.at_means(data)[best.point] == 1 for test in tests[best.series])
        advice = _filled(text, (_mean_of(each.rows(data)[best.point]) for each in series[best.series]))
        return " ".join([*compress(cautions.values(), is_true), advice, *_at_the_edge(best, subjects)])

    return Reading(words, tuple(chain(*series, *tests)))


def _at_the_edge(best: Best, subjects: Sequence[Subject]) -> list[str]:
    """Return a sentence if the best point has the largest or smallest value tried, of the sweep or of a case."""
    subject = subjects[best.series]
    chosen = subject.path.points[best.point].values
    edges = []
    for name in (subject.path.variable, *subject.case):
        tried = [point.values.get(name) for each in subjects for point in each.path.points]
        numbers = {value for value in tried if isinstance(value, int | float)}
        if len(numbers) > 1 and chosen.get(name) in (min(numbers), max(numbers)):
            edges.append(
                f"the {'largest' if chosen[name] == max(numbers) else 'smallest'} {display_name(name)}"
            )
    return [f"This is {' and '.join(edges)} tried, so a better choice may lie beyond."] if edges else []


def _mean_of(row: Array) -> str:
    """A setting is one number, with no error."""
    return with_error(row) if len(row) > 1 else plus_minus(row[0])


def _series_in(text: str, subject: Subject) -> tuple[Series, ...]:
    return tuple(series_of(subject.model, subject.path, Formula(each)) for each in re.findall(FIELD, text))


def _filled(text: str, values: Iterator[str]) -> str:
    return re.sub(FIELD, lambda field: next(values), text)


def _labelled(item: Item[Drawn], key: str, formulas: dict[str, str], subject: Subject) -> Labelled:
    with item.at(key):
        return {
            label: series_of(subject.model, subject.path, Formula(text)) for label, text in formulas.items()
        }


def _cell(cell: str | list[str] | dict, subject: Subject) -> str | Reading | list[str]:
    if isinstance(cell, dict):
        series = series_of(subject.model, subject.path, Formula(cell.get("quantity")))
        return Reading(lambda data: with_error(series.samples(data)[0]), (series,))
    return subject.filled(cell) if isinstance(cell, str) else cell


def _assessed(assumption: Assumption) -> Row:
    status = Reading(lambda data: assumption.assess(data).status, assumption.series)
    return [assumption.name, status, Reading(lambda data: assumption.assess(data).value)]


def _lowest(series: Series, data: Measurements) -> str:
    samples = series.samples(data.with_gaps())
    means = samples.mean(axis=1)
    if np.isnan(means).all():
        return "no finite value"
    best, variable = int(np.nanargmin(means)), series.path.variable
    if np.ptp(means) == 0:
        return with_error(samples[best])
    return f"{with_error(samples[best])} at {display_name(variable)} = {series.path.points[best].values[variable]:g}"
