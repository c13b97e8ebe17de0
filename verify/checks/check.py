"""Checks, and the claims and studies that hold them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from verify.checks.assumption import Assumption
from verify.checks.curves import Drawing
from verify.checks.search import Search
from verify.checks.series import Series
from verify.results.records import Curve, Details, Glossary
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.verdicts.inquiry import Look
from verify.verdicts.judgement import Judgement


@dataclass(frozen=True)
class Evidence:
    """A judgement, the numbers behind it, and the curves to draw beside the measurement."""

    judgement: Judgement
    details: Details = field(default_factory=Details)
    curves: list[Curve] = field(default_factory=list)


class Statement(Protocol):
    """What is said of a measured series."""

    kind: ClassVar[str]

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        """Apply this kind's rule."""


@dataclass(frozen=True)
class Reading:
    """Text that is worded from measurements."""

    words: Callable[[Measurements], str]
    series: tuple[Series, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Check:
    """One claim on one case.

    expected: only ever compared with the verdict; `because` explains it.
    is_exact: trials that agree are known to be the value itself.
    premise: must hold before this check can be decided.
    doubt: why it cannot hold, however its measurements look.
    remarks: what its model has to add to the reason, if anything.
    at_look: builds it again, with more trials or a longer path. `with_bound` does so with another bound.
    """

    case: Mapping[str, Any]
    drawing: Drawing
    statement: Statement
    assumptions: tuple[Assumption, ...] = ()
    expected: Verdict = Verdict.HOLDS
    because: str = ""
    is_exact: bool = False
    premise: "Check | None" = None
    doubt: str = ""
    remarks: tuple[Reading, ...] = ()
    at_look: "Callable[[Look], Check] | None" = None
    with_bound: "Callable[[str], Check] | None" = None


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table without a verdict. A cell is text, a reading, or the ids of claims whose verdicts it shows."""

    title: str
    columns: list[str]
    rows: list[list[str | Reading | list[str]]]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, in words and in LaTeX, with the checks that test it and any figures without a verdict."""

    id: str
    title: str
    statement: str = ""
    note: str = ""
    source: str = ""
    own: bool = False
    topic: str = ""
    caption: str = ""
    notation: tuple[Glossary, ...] = ()
    featured: bool = False  # a main statement, or without checks a main figure
    checks: tuple[Check, ...] = ()
    searches: tuple[Search, ...] = ()
    figures: tuple[Drawing, ...] = ()
    tables: tuple[Table, ...] = ()
    summary: Reading | None = None
    best: bool = False  # the lowest point of its figures is marked
    deferred_to: str = ""  # a preset that runs it, if the chosen one does so only on request


@dataclass(frozen=True, kw_only=True)
class Study:
    """Claims that are run and reported together.

    budget: the seconds of forecast work that further looks may take, of which searches get `for_searches`.
    warnings: printed before the run.
    description: what the results record of how the study was defined.
    recorded: the measurements of a model that cannot draw. Such a study has no seed.
    inputs: the files that it was read from, which no output may replace.
    """

    title: str
    claims: tuple[Claim, ...]
    note: str = ""
    seed: int = 0
    budget: float = 0.0
    for_searches: float = 0.0
    warnings: tuple[str, ...] = ()
    description: Mapping[str, Any] = field(default_factory=dict)
    recorded: Measurements | None = None
    inputs: tuple[Path, ...] = ()
