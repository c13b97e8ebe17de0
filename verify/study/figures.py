"""From a study's keys to its layout: how a case is drawn, and its figures, table rows and summaries."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rfbounds.errors import InputError
from verify.claims.assumptions import AssumptionCheck, assumptions_of
from verify.claims.claim import Claim, Comparison, Equality
from verify.claims.quantities import measured_series, series_of
from verify.claims.series import Series
from verify.formulas.formula import Formula
from verify.report.layout import (
    AssessedCell,
    CaseLayout,
    FigureLayout,
    Recommendation,
    Style,
    Summary,
    TableCell,
)
from verify.report.stored.summaries import FIELD
from verify.report.words.statements import described
from verify.results.verdict import Verdict
from verify.study.cases import Case
from verify.study.inheritance import Item
from verify.study.schema import CheckSpec, Drawn, FigureSpec, TableSpec
from verify.study.statements import assumption_names


def case_layout(item: Item[CheckSpec], case: Case, claim: Claim, data: Mapping[str, Any]) -> CaseLayout:
    spec, style = item.spec, _style(item, case)
    match claim.statement:
        case Equality(other) | Comparison(Formula() as other):
            style = replace(style, legend=spec.legend or str(other))
        case Comparison() if isinstance(spec.beats, dict):
            style = replace(style, legend=spec.legend or described(spec.beats) or "the defaults")
    with item.at("record"):
        shown = case.changes if spec.record is None or spec.for_all else _recorded(spec.record, case)
    return CaseLayout(
        claim=claim, style=style, case=shown, expected=Verdict(spec.expect), because=spec.because, data=data
    )


def figure_layout(item: Item[FigureSpec], case: Case) -> FigureLayout:
    spec, design = item.spec, case.design

    def labelled(key: str, formulas: Mapping[str, str]) -> dict[str, Any]:
        with item.at(key):
            return {label: series_of(design, Formula(text)) for label, text in formulas.items()}

    is_axis_measured = spec.axis and str(Formula(spec.axis)) != design.along
    return FigureLayout(
        measured=measured_series(case.measurement, design),
        style=_style(item, case),
        case=case.changes,
        predicted=labelled(
            "predicted", {spec.legend or "predicted": spec.predicted} if spec.predicted else {}
        ),
        references=labelled("references", spec.references),
        parts=labelled("parts", spec.parts),
        axis=labelled("axis", {"": spec.axis})[""] if spec.axis and is_axis_measured else None,
    )


def table_rows(item: Item[TableSpec], case: Case) -> Iterator[list[TableCell]]:
    """Yield the table's rows at each point, and then one for each assumption that it assesses."""
    design, assess = case.design, item.spec.assess
    with item.at("rows"):
        for point in range(len(design.points)):
            yield from ([_cell(cell, case, point) for cell in row] for row in item.spec.rows)
    with item.at("assess"):
        remarks = assess if isinstance(assess, dict) else {}
        for name in assumption_names(design.model, list(assess) if isinstance(assess, dict) else assess):
            remark = [remarks[name]] if remarks else []
            yield from ([*_assessed(each), *remark] for each in assumptions_of(design, [name]))


def summary(text: str, case: Case) -> Summary:
    return Summary(text, _fields(text, case))


def recommendation(text: str, cautions: Mapping[str, str], cases: Sequence[Case]) -> Recommendation:
    if not cases or not text:
        raise InputError("needs figures to choose from, and a summary to say what was chosen")
    tests = [
        {words: series_of(case.design, Formula(test, is_test=True)) for test, words in cautions.items()}
        for case in cases
    ]
    return Recommendation(text, [_fields(text, case) for case in cases], tests)


def _style(item: Item[Drawn], case: Case) -> Style:
    spec = item.spec
    with item.at("panel"):
        panel = case.panel if spec.panel is None else case.filled(spec.panel)
    with item.at("label"):
        label = case.label if spec.label is None else case.filled(spec.label)
    with item.at("references"):
        references = {name: Formula(text) for name, text in spec.references.items()}
    return Style(
        y_label=spec.y_label or str(case.measurement.quantity),
        panel=panel,
        label=label,
        statistic=spec.statistic,
        log_x=spec.log_x if item.states("log_x") else None,
        log_y=spec.log_y,
        marks=tuple((x, text) for text, x in spec.marks.items()),
        references=references,
    )


def _recorded(keys: list[str | dict[str, Any]], case: Case) -> dict[str, Any]:
    """Return the value of each setting or formula that stays the same along the sweep."""
    shown: dict[str, Any] = {}
    for key in keys:
        if isinstance(key, dict):
            shown |= key
        elif key == "quantity":
            shown[key] = case.measurement.quantity.text
        else:
            each = (point.values for point in case.design.points)
            first, *rest = (values[key] if key in values else Formula(key).value(values) for values in each)
            if all(value == first for value in rest):
                shown[key] = first
    return shown


def _fields(text: str, case: Case) -> tuple[Series, ...]:
    return tuple(series_of(case.design, Formula(each)) for each in re.findall(FIELD, text))


def _cell(cell: str | list[str] | dict, case: Case, point: int) -> TableCell:
    if isinstance(cell, dict):
        return series_of(case.design.part(point, point + 1), Formula(cell.get("quantity")))
    return case.filled(cell, point) if isinstance(cell, str) else cell


def _assessed(assumption: AssumptionCheck) -> list[TableCell]:
    return [assumption.name, AssessedCell(assumption, "status"), AssessedCell(assumption, "value")]
