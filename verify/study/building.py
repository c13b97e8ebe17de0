"""From the description of a study to its claims. Every fault is found here, before any long work."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from rfbounds.errors import InputError
from verify.checks.check import Check, Claim, Table
from verify.checks.search import Search
from verify.models.builtin import built_in
from verify.models.function import function_model
from verify.models.model import Model
from verify.models.user_code import FileFunction
from verify.study.cases import Case, Subject, cases_of, count_cases, subject_of
from verify.study.checks import build_check, statement_key
from verify.study.data import UserData
from verify.study.exhibits import build_advice, build_figure, build_rows, build_summary, quantity_of
from verify.study.grid import FIRST_POINTS, MAX_DOUBLINGS, Grid, swept
from verify.study.items import Item, Layer
from verify.study.places import StudyError, at
from verify.study.points import Entries, Entry
from verify.study.regions import build_searches
from verify.study.schema import CheckSpec, ClaimSpec, FigureSpec, Scope, StudySpec, TableSpec
from verify.study.search_grid import SearchGrid
from verify.study.wording import notation_of, scope_of, wording

MAX_SETTINGS, MAX_MEASUREMENTS = 5000, 10**6

Spec = TypeVar("Spec", bound=Scope)


def build_claims(spec: StudySpec, data: UserData | None) -> list[Claim]:
    builder = _Builder(spec, data)
    outlines = [_Outline(spec, index) for index in range(len(spec.claims))]
    _check_size([item for outline in outlines for item in outline.measured()])
    return [builder.claim(outline) for outline in outlines if outline.spec.only]


class _Outline:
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
    """A claim's cases replace the study's. Those of its checks, figures and tables are combined with them."""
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


class _Builder:
    def __init__(self, study: StudySpec, data: UserData | None) -> None:
        self._study, self._data = study, data
        self._functions: dict[int, Model] = {}  # each is adapted once, so that its claims share their cells
        self._notation = notation_of(study)

    def claim(self, outline: _Outline) -> Claim:
        spec = outline.spec
        judged = list(self._subjects(outline.checks))
        drawn = list(self._subjects(outline.figures))
        tabled = list(filter(_is_measured, outline.tables)) if spec.summary else []
        if not (judged or drawn or outline.tables):
            raise StudyError(outline.layers[1].place, "only leaves it no case; write only = false to skip it")
        checks = tuple(
            self._check(item, subject, case) for item, subject, case in judged if not item.spec.for_all
        )
        searches = tuple(
            each for item, subject, _ in judged if item.spec.for_all for each in self._searches(item, subject)
        )
        words, latex = outline.id, ""
        for item, subject, _ in judged[:1]:
            words, latex = wording(item.spec, quantity_of(item, subject), subject.path)
            words += scope_of(item.spec.when, spec.cases)
        with at(*outline.layers[1].place, "summary"):
            measured = [subject for _, subject, _ in (*judged, *drawn, *self._subjects(tabled))]
            if spec.summary and not measured:
                raise InputError("needs a check, a figure or a measured table to sum up")
            summary = build_summary(spec.summary, measured[0]) if spec.summary and not spec.best else None
        figures = tuple(build_figure(item, subject) for item, subject, _ in drawn)
        if spec.cautions and not spec.best:
            raise StudyError((*outline.layers[1].place, "cautions"), "goes with best = true")
        if spec.best:
            with at(*outline.layers[1].place, "best"):
                summary = build_advice(
                    spec.summary, spec.cautions, figures, [subject for _, subject, _ in drawn]
                )
        models = (self._model(item.spec.model) for item in outline.measured())
        return Claim(
            id=outline.id,
            title=spec.title or words,
            statement=latex if spec.statement is None else spec.statement,
            note=spec.note,
            source=self._study.source if spec.source is None else spec.source,
            own=self._study.own if spec.own is None else spec.own,
            topic=self._study.topic if spec.topic is None else spec.topic,
            caption=spec.caption,
            notation=tuple(filter(None, (*(model.notation for model in models), self._notation))),
            featured=spec.featured,
            checks=checks,
            searches=searches,
            figures=figures,
            tables=tuple(self._table(item) for item in outline.tables if item.spec.only),
            summary=summary,
            best=spec.best,
        )

    def _subjects(self, items: Sequence[Item[Spec]]) -> Iterator[tuple[Item[Spec], Subject, Case]]:
        """The claim's cases in turn, and within each the items with their own cases."""
        grids = [(item, *self._grid(item)) for item in items if item.spec.only]
        for shared in cases_of(_case_layers(items[0])[0]) if grids else ():
            for item, model, grid in grids:
                own_layers = _case_layers(item)[1:]
                for own in cases_of(*own_layers) if own_layers else [()]:
                    if subject := subject_of(model, grid, item, shared + own):
                        yield item, subject, shared + own

    def _check(self, item: Item[CheckSpec], subject: Subject, case: Case) -> Check:
        if not item.spec.given:
            return build_check(item, subject)
        premise = Item(CheckSpec, [*item.layers, Layer(item.spec.given, item.place("given"))])
        if item.spec.given.model_fields_set & {"given", "cases", "only"}:
            raise StudyError(item.place("given"), "takes the case of its claim, and no given, cases or only")
        model, grid = self._grid(premise)
        basis = subject_of(model, grid, premise, case)
        return build_check(item, subject, build_check(premise, basis) if basis else None)

    def _searches(self, item: Item[CheckSpec], subject: Subject) -> list[Search]:
        grid = self._grid(item)[1]
        assert isinstance(grid, SearchGrid)
        return build_searches(item, subject, grid.axes, as_sweep=partial(grid.as_sweep, subject.case))

    def _table(self, item: Item[TableSpec]) -> Table:
        spec = item.spec
        rows: list[Any] = spec.rows
        if _is_measured(item):
            rows = [row for _, subject, _ in self._subjects([item]) for row in build_rows(item, subject)]
        if spec.columns and any(len(row) != len(spec.columns) for row in rows):
            raise StudyError(
                item.place("rows"), f"each row needs one cell for each of {len(spec.columns)} columns"
            )
        return Table(title=spec.title, columns=spec.columns, rows=rows)

    def _grid(self, item: Item[Scope]) -> tuple[Model, Grid]:
        with item.at("model"):
            model = self._model(item.spec.model)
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
        if isinstance(item.spec, CheckSpec) and item.spec.for_all:
            files = self._data.files if self._data else {}
            return model, SearchGrid(model, cast(Item[CheckSpec], item), given, problem, self._study, files)
        return model, Grid(model, item, given, problem, self._study.budget)

    def _model(self, named: Any) -> Model:
        if not callable(named) and not isinstance(named, FileFunction):
            return built_in(named)
        if id(named) not in self._functions:
            self._functions[id(named)] = function_model(named, is_users=True)
        return self._functions[id(named)]
