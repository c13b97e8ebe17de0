"""Compile a study's keys into claims and their layout. Every fault is found here, before any long work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim, Equality
from verify.claims.places import StudyError, at
from verify.claims.regions import searches_of
from verify.claims.settings import Entries, Entry
from verify.formulas.names import spellings
from verify.models.builtin import built_in
from verify.models.function import function_model
from verify.models.model import Model
from verify.models.user_code import FileFunction
from verify.profile.data_set import UserData
from verify.report.layout import CaseLayout, ClaimLayout, Recommendation, Summary, TableLayout
from verify.report.stored.plots import figure_of
from verify.report.words.statements import scope_of, wording
from verify.results.records import Glossary, plain
from verify.study import figures
from verify.study.cases import Case, case_of, choices_of, count_cases
from verify.study.domains import FIRST_POINTS, MAX_DOUBLINGS, swept
from verify.study.grid import Grid
from verify.study.inheritance import Item, Layer
from verify.study.latex_formulas import stated_constants, translate_latex
from verify.study.lemmas import is_lemma, lemma_layout
from verify.study.schema import CheckSpec, ClaimSpec, FigureSpec, Scope, StudySpec, TableSpec
from verify.study.statements import claim_of, statement_key

MAX_SETTINGS = 5000
MAX_MEASUREMENTS = 10**6

Spec = TypeVar("Spec", bound=Scope)


def compile_claims(spec: StudySpec, data: UserData | None) -> tuple[list[ClaimLayout], list[str]]:
    """Return the claims, and how any LaTeX in them was read."""
    compiler = _Compiler(spec, data)
    readings = translate_latex(spec, compiler.model)
    outlines = {
        index: _Parts(spec, index) for index, each in enumerate(spec.claims) if not is_lemma(spec, each)
    }
    _check_size([item for parts in outlines.values() for item in parts.measured()])
    layouts = []
    for index, claim in ((index, each) for index, each in enumerate(spec.claims) if each.only):
        try:
            layouts.append(
                compiler.layout(outlines[index]) if index in outlines else lemma_layout(spec, index)
            )
        except StudyError as error:
            raise error.in_claim(claim.id or claim.title or f"claim-{index + 1}") from error
    return layouts, readings


def sides_of(layout: CaseLayout) -> list[CaseLayout]:
    """Return a case on a region ready to be searched; for Θ, one for each side."""
    claims = searches_of(layout.claim)
    if isinstance(layout.claim.statement, Equality):
        layout = replace(
            layout,
            style=replace(
                layout.style,
                y_label=f"the gap between {layout.style.y_label} and {layout.claim.statement.other}",
            ),
        )
    if len(claims) == 1:
        return [replace(layout, claim=claims[0])]
    labels = (", ".join(filter(None, (layout.style.label, f"{side} side"))) for side in ("upper", "lower"))
    return [
        replace(layout, claim=claim, style=replace(layout.style, label=label))
        for claim, label in zip(claims, labels, strict=True)
    ]


class _Parts:
    """One claim's checks, figures and tables, before their cases are worked out."""

    def __init__(self, study: StudySpec, index: int) -> None:
        self.spec: ClaimSpec = study.claims[index]
        self.id = self.spec.id or f"claim-{index + 1}"
        self.layers = [Layer(study, ()), Layer(self.spec, ("claims", index))]
        self.figures = self._items(FigureSpec, "figures")
        self.tables = self._items(TableSpec, "tables")
        self.checks = self._items(CheckSpec, "checks")
        if not self.checks and (self.spec.statements or not (self.figures or self.tables)):
            self.checks = [Item(CheckSpec, self.layers)]
        stated = {item.place(statement_key(item)) for item in self.checks}
        for place in ((*self.layers[1].place, key) for key in self.spec.statements):
            if place not in stated:
                raise StudyError(place, "is replaced in every check, so it is never judged; give it a check")

    def measured(self) -> list[Item[Scope]]:
        items: list[Item[Scope]] = [*self.checks, *self.figures, *filter(_is_measured, self.tables)]
        return [item for item in items if item.spec.only]

    def _items(self, kind: type[Spec], key: str) -> list[Item[Spec]]:
        own = (Layer(spec, (*self.layers[1].place, key, i)) for i, spec in enumerate(getattr(self.spec, key)))
        return [Item(kind, [*self.layers, layer]) for layer in own]


def _is_measured(table: Item[TableSpec]) -> bool:
    return bool(table.spec.assess) or any(isinstance(cell, dict) for row in table.spec.rows for cell in row)


def _case_layers(item: Item[Scope]) -> list[Layer]:
    """Return the layers whose cases are combined. A claim's replace the study's."""
    study, claim, *own = item.layers
    return [claim if "cases" in claim.spec.model_fields_set else study, *own[:1]]


def _check_size(items: Sequence[Item[Scope]]) -> None:
    settings = measurements = 0
    for item in items:
        values = {} if getattr(item.spec, "for_all", None) else swept(item.spec.sweep, item.place("sweep"))[1]
        count = (
            max(len(values), FIRST_POINTS * (math.inf in values))
            if isinstance(values, list)
            else MAX_DOUBLINGS
        )
        count *= max(1, len(getattr(item.spec, "largest_over", ())))
        for layer in _case_layers(item):
            if not count_cases(layer):
                raise StudyError((*layer.place, "cases"), "has an empty list; give it a value")
            count *= count_cases(layer)
        settings += count
        measurements += count * item.spec.trials
    if settings > MAX_SETTINGS:
        size = f"{settings:,} settings (points × cases × claims)"
        raise StudyError(("cases",), f"the study has {size}, and must have from 1 to {MAX_SETTINGS:,}")
    if measurements > MAX_MEASUREMENTS:
        size = f"{measurements:,} measurements"
        raise StudyError(("trials",), f"the study needs {size}, over the limit of {MAX_MEASUREMENTS:,}")


def _notation(study: StudySpec) -> Glossary | None:
    """Return the study's own symbols. A constant stands for its definition, unless [notation] says more."""
    stated = stated_constants(study)
    terms = {
        spellings(name): f"{len(value)} listed values"
        if isinstance(value, list | tuple)
        else f"= {plain(value)}"
        for name, value in study.constants.items()
        if name in stated
    }
    terms |= {spellings(name): meaning for name, meaning in study.notation.items()}
    return Glossary(title=study.title or "This study", terms=terms) if terms else None


class _Compiler:
    def __init__(self, study: StudySpec, data: UserData | None) -> None:
        self._study, self._data = study, data
        self._functions: dict[int, Model] = {}  # each is adapted once, so that its claims share their cells

    @cached_property
    def _notation(self) -> Glossary | None:
        return _notation(self._study)

    def layout(self, parts: _Parts) -> ClaimLayout:
        spec = parts.spec
        judged, drawn = list(self._cases(parts.checks)), list(self._cases(parts.figures))
        if not (judged or drawn or parts.tables):
            raise StudyError(parts.layers[1].place, "only leaves it no case; write only = false to skip it")
        section = self._data.section if self._data else {}
        stated = [figures.case_layout(item, case, self._claim(item, case), section) for item, case in judged]
        cases = [
            each for (item, _), layout in zip(judged, stated, strict=True) for each in _checked(item, layout)
        ]
        words, latex = parts.id, ""
        for (item, _), layout in zip(judged[:1], stated, strict=False):
            words, latex = wording(layout.claim, item.spec.set, layout.style.legend)
            words += scope_of(item.spec.when, spec.cases)
        models = (self.model(item.spec.model) for item in parts.measured())
        return ClaimLayout(
            id=parts.id,
            title=spec.title or words,
            statement=latex if spec.statement is None else spec.statement,
            note=spec.note,
            source=self._study.source if spec.source is None else spec.source,
            own=self._study.own if spec.own is None else spec.own,
            topic=self._study.topic if spec.topic is None else spec.topic,
            caption=spec.caption,
            notation=tuple(filter(None, (*(model.notation for model in models), self._notation))),
            featured=spec.featured,
            cases=tuple(cases),
            figures=tuple(figures.figure_layout(item, case) for item, case in drawn),
            tables=tuple(self._table(item) for item in parts.tables if item.spec.only),
            summary=self._summary(parts, [case for _, case in judged], [case for _, case in drawn]),
        )

    def _cases(self, items: Sequence[Item[Spec]]) -> Iterator[tuple[Item[Spec], Case]]:
        """Yield the claim's cases in turn, and within each the items with their own cases."""
        grids = [(item, self._grid(item)) for item in items if item.spec.only]
        for shared in choices_of(_case_layers(items[0])[0]) if grids else ():
            for item, grid in grids:
                own_layers = _case_layers(item)[1:]
                for own in choices_of(*own_layers) if own_layers else [()]:
                    if case := case_of(grid, item, shared + own):
                        yield item, case

    def _claim(self, item: Item[CheckSpec], case: Case) -> Claim:
        if not item.spec.given or item.spec.for_all:
            return claim_of(item, case)
        if item.spec.given.model_fields_set & {"given", "cases", "only"}:
            raise StudyError(item.place("given"), "takes the case of its claim, and no given, cases or only")
        premise = Item(CheckSpec, [*item.layers, Layer(item.spec.given, item.place("given"))])
        basis = case_of(self._grid(premise), premise, case.choices)
        return claim_of(item, case, claim_of(premise, basis) if basis else None)

    def _summary(
        self, parts: _Parts, judged: list[Case], drawn: list[Case]
    ) -> Summary | Recommendation | None:
        spec, place = parts.spec, parts.layers[1].place
        if isinstance(spec.best, str):
            raise StudyError(
                (*place, "best"), "names a constant only beside a lemma; here it is true or false"
            )
        if spec.best:
            with at(*place, "best"):
                return figures.recommendation(spec.summary, spec.cautions, drawn)
        if spec.cautions:
            raise StudyError((*place, "cautions"), "goes with best = true")
        if not spec.summary:
            return None
        with at(*place, "summary"):
            tabled = (case for _, case in self._cases(list(filter(_is_measured, parts.tables))))
            if not (measured := [*judged, *drawn, *tabled]):
                raise InputError("needs a check, a figure or a measured table to sum up")
            return figures.summary(spec.summary, measured[0])

    def _table(self, item: Item[TableSpec]) -> TableLayout:
        spec = item.spec
        rows: list[Any] = spec.rows
        if _is_measured(item):
            rows = [row for _, case in self._cases([item]) for row in figures.table_rows(item, case)]
        if spec.columns and any(len(row) != len(spec.columns) for row in rows):
            raise StudyError(
                item.place("rows"), f"each row needs one cell for each of {len(spec.columns)} columns"
            )
        return TableLayout(spec.title, spec.columns, rows)

    def _grid(self, item: Item[Scope]) -> Grid:
        with item.at("model"):
            model = self.model(item.spec.model)
        given: Entries = {}
        if self._data:
            if model.unlisted or "data" not in model.settings:
                raise StudyError(("data",), "this model takes no data set; a function of yours loads its own")
            rows, d = self._data.raw.X.shape
            brought = {"data": self._data.for_models, "d": d, "rows": rows}
            given = {name: Entry(value, ("data",)) for name, value in brought.items()}
        for name, value in self._study.constants.items():
            if name in model.settings:
                raise StudyError(("constants", name), "is a setting of the problem; move it to [problem]")
            given[name] = Entry(value, ("constants", name))
        problem = self._study.problem
        # A claim with a model of its own takes those settings of the problem that this model has.
        if item.spec.model != self._study.model:
            problem = {name: value for name, value in problem.items() if name in model.settings}
        return Grid(model, item, given, problem, self._study.budget)

    def model(self, named: Any) -> Model:
        if not callable(named) and not isinstance(named, FileFunction):
            return built_in(named)
        if id(named) not in self._functions:
            self._functions[id(named)] = function_model(named, is_users=True)
        return self._functions[id(named)]


def _checked(item: Item[CheckSpec], layout: CaseLayout) -> list[CaseLayout]:
    """Return the case as it is to be run, once its first check has been seen to make sense."""
    if item.spec.for_all:
        return sides_of(layout)
    figure_of(check_of(layout.claim), layout.style)
    return [layout]
