"""What every check has, and the claims and studies that hold checks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from verify.checks.curves import Record, measured_curves, series_curve
from verify.checks.series import Series
from verify.running.cells import Need
from verify.running.measurements import Measurements, MissingError
from verify.typesetting import display_name
from verify.verdicts.verdict import Judgement, Verdict

MET, NOT_MET, UNKNOWN = "met", "not met", "unknown"


class Assessment(NamedTuple):
    """Whether an assumption is met, not met or unknown, and the measured value that says so."""

    status: str
    value: str


@dataclass(frozen=True)
class Assumption:
    name: str
    assess: Callable[[Measurements], Assessment]
    series: tuple[Series, ...] = ()

    def assessed(self, data: Measurements) -> Assessment:
        try:
            return self.assess(data)
        except (MissingError, ValueError):
            return Assessment(UNKNOWN, "could not be measured")


@dataclass(frozen=True)
class Finding:
    """A judgement, the numbers behind it, and the curves to draw beside the measurement."""

    judgement: Judgement
    details: Record = field(default_factory=dict)
    curves: list[Record] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Axes:
    """How a panel is drawn. `marks` are labelled vertical lines."""

    y_label: str = ""
    log_x: bool = True
    log_y: bool = True
    marks: tuple[tuple[float, str], ...] = ()

    def plot(self, along: str, quantity: str, curves: list[Record]) -> Record:
        return {
            **vars(self),
            "x_label": display_name(along),
            "y_label": self.y_label or quantity,
            "curves": curves,
        }


@dataclass(frozen=True, kw_only=True)
class Drawn:
    """A measured series in a figure. Those with the same `panel` share one, told apart by `label`."""

    measured: Series
    panel: str = ""
    label: str = ""
    axes: Axes = Axes()
    statistic: str = "mean"
    predicted: tuple[Series, ...] = ()
    references: tuple[Series, ...] = ()
    parts: tuple[Series, ...] = ()  # stacked under the measured total
    x: Series | None = None  # its mean replaces the sweep's values on the axis

    def series(self) -> Iterator[Series]:
        yield from (self.measured, *self.predicted, *self.references, *self.parts)
        yield from filter(None, [self.x])

    def needs(self) -> Iterator[Need]:
        return (need for series in self.series() for need in series.needs())

    def plot(self, data: Measurements, more: list[Record]) -> Record:
        sweep, data = self.measured.sweep, data.with_gaps()
        x = sweep.x if self.x is None else self.x.samples(data).mean(axis=1)
        curves = [
            *(series_curve("part", series, data) for series in self.parts),
            *measured_curves("measured", x, self.measured.samples(data), self.statistic),
            *more,
            *(series_curve("predicted", series, data) for series in self.predicted),
            *(series_curve("reference", series, data) for series in self.references),
        ]
        return self.axes.plot(self.x.label if self.x else sweep.along, self.measured.label, curves)


@dataclass(frozen=True, kw_only=True)
class Check(Drawn, ABC):
    """One claim on one case. `expected` is only ever compared with the verdict; `because` explains it."""

    kind: ClassVar[str]
    case: Mapping[str, Any]
    assumptions: tuple[Assumption, ...] = ()
    expected: Verdict = Verdict.HOLDS
    because: str = ""

    @abstractmethod
    def find(self, data: Measurements) -> Finding:
        """Apply this kind's rule."""

    def series(self) -> Iterator[Series]:
        yield from super().series()
        for assumption in self.assumptions:
            yield from assumption.series

    def on_fresh_draws(self) -> Self:
        return replace(self, measured=self.measured.on_fresh_draws())


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table without a verdict. A cell is text, or a list of claim ids whose verdicts are shown there."""

    title: str
    columns: tuple[str, ...]
    rows: Callable[[Measurements], Sequence[Sequence[str | list[str]]]]
    series: tuple[Series, ...] = ()

    def needs(self) -> Iterator[Need]:
        return (need for series in self.series for need in series.needs())


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, in words and in LaTeX, with the checks that test it and any figures without a verdict."""

    id: str
    title: str
    statement: str = ""
    note: str = ""
    origin: str = ""  # a sentence on whose claim it is, if not that of the study's source
    featured: bool = False  # gets a sentence of its own among the findings, even if it simply holds
    checks: tuple[Check, ...] = ()
    figures: tuple[Drawn, ...] = ()
    tables: tuple[Table, ...] = ()
    summary: Callable[[Measurements], str] = lambda data: (
        ""
    )  # a finding, from what its figures and tables measured

    def needs(self) -> Iterator[Need]:
        for drawn in (*self.checks, *self.figures):
            yield from drawn.needs()
        for table in self.tables:
            yield from table.needs()


@dataclass(frozen=True, kw_only=True)
class Study:
    """Claims that are run and reported together. `arguments` selects this study on the command line,
    if it can be. `warnings` are printed before the run.
    """

    title: str
    claims: tuple[Claim, ...]
    note: str = ""
    seed: int = 0
    arguments: tuple[str, ...] | None = ()
    warnings: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    def needs(self) -> Iterator[Need]:
        return (need for claim in self.claims for need in claim.needs())
