"""The layout of a study: how its claims are named and drawn, and what is shown beside them. No verdict rests on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from verify.claims.assumptions import AssumptionCheck
from verify.claims.claim import Claim
from verify.claims.series import Evaluated, Series
from verify.formulas.formula import Formula
from verify.lemmas.lemma import Lemma, Step
from verify.results.records import Glossary
from verify.results.verdict import Verdict

Labelled = Mapping[str, Series]  # by their names in a legend


@dataclass(frozen=True, kw_only=True)
class Style:
    """How a curve is drawn. Those with the same `panel` share a figure, and are told apart by `label`.

    legend: names what it is compared with. log_x: None leaves that to the statement.
    references: further formulas to draw, by their labels.
    """

    y_label: str
    panel: str = ""
    label: str = ""
    legend: str = ""
    statistic: str = "mean"
    log_x: bool | None = None
    log_y: bool = True
    marks: tuple[tuple[float, str], ...] = ()
    references: Mapping[str, Formula] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CaseLayout:
    """One case of a study's claim. What is `expected` is only ever compared with the verdict.

    because: explains that expectation. data: the study's [data] section, which a counterexample repeats.
    step: the part of a `lemma` that the claim is.
    """

    claim: Claim
    style: Style
    case: Mapping[str, Any] = field(default_factory=dict)
    expected: Verdict = Verdict.HOLDS
    because: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    lemma: Lemma | None = None
    step: Step | None = None


@dataclass(frozen=True, kw_only=True)
class FigureLayout:
    """A curve with no verdict. Its `parts` are stacked under it, and the mean of an `axis` replaces x."""

    measured: Series
    style: Style
    case: Mapping[str, Any] = field(default_factory=dict)
    predicted: Labelled = field(default_factory=dict)
    references: Labelled = field(default_factory=dict)
    parts: Labelled = field(default_factory=dict)
    axis: Evaluated | None = None

    @property
    def series(self) -> list[Series | None]:
        return [
            self.measured,
            *self.predicted.values(),
            *self.references.values(),
            *self.parts.values(),
            self.axis,
        ]


class AssessedCell(NamedTuple):
    assumption: AssumptionCheck
    shows: Literal["status", "value"]


# Text, the ids of claims whose verdicts it shows, a mean at one point, or what is known of an assumption.
TableCell = str | list[str] | Series | AssessedCell


class TableLayout(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[TableCell]]


class Summary(NamedTuple):
    """A text with a {field} for each of some series. Each gives its lowest mean, and where that lies."""

    text: str
    fields: tuple[Series, ...] = ()


class Recommendation(NamedTuple):
    """A summary at the lowest point of a claim's figures. For each figure: its fields, and its cautions' tests."""

    text: str
    fields: list[tuple[Series, ...]]
    cautions: Sequence[Mapping[str, Evaluated]]


@dataclass(frozen=True, kw_only=True)
class ClaimLayout:
    """One of a study's [[claims]]: its statement in words and in LaTeX, its cases, and what else it shows.

    reading: how a lemma was read.
    featured: a main statement, or without cases a main figure.
    deferred_to: a preset that runs it, if the chosen one does so only on request.
    group: the claims that have the same one share no trials with any others, and are run apart from those.
    """

    id: str
    title: str
    statement: str = ""
    reading: tuple[str, ...] = ()
    note: str = ""
    source: str = ""
    own: bool = False
    topic: str = ""
    caption: str = ""
    notation: tuple[Glossary, ...] = ()
    featured: bool = False
    cases: tuple[CaseLayout, ...] = ()
    figures: tuple[FigureLayout, ...] = ()
    tables: tuple[TableLayout, ...] = ()
    summary: Summary | Recommendation | None = None
    deferred_to: str = ""
    group: str = ""

    def series(self) -> Iterator[Series | None]:
        """Yield all that its figures, tables and summary show."""
        for figure in self.figures:
            yield from figure.series
        for cell in (cell for table in self.tables for row in table.rows for cell in row):
            if isinstance(cell, Series):
                yield cell
            elif isinstance(cell, AssessedCell):
                yield from cell.assumption.series
        if isinstance(self.summary, Summary):
            yield from self.summary.fields
        elif self.summary:
            yield from (each for fields in self.summary.fields for each in fields)
            yield from (test for tests in self.summary.cautions for test in tests.values())
