"""The results of a study, as objects that can be read, shown, tabulated, drawn and written."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rfbounds.model.text import Printed, printable
from rfbounds.model.validation import Array, one_of
from verify.report.figures.drawings import Drawn, drawn_figure, rendered_figure
from verify.report.figures.svg import data_url
from verify.report.pages.latex import verdict_table
from verify.report.pages.outline import Outline
from verify.report.pages.plain_text import text_lines
from verify.report.pages.writing import write_report
from verify.report.words.phrases import with_error
from verify.results.formats import Trials, to_csv, to_json
from verify.results.ledger import MEASUREMENTS, RESULTS
from verify.results.records import StudyRecord
from verify.results.verdict import Verdict
from verify.verdicts.rates.measured_rate import Rate

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

SHOWN_PANELS, SHOWN_ROWS = 6, 20


class Results(Printed):
    """The results of a study. They are true only if there is a check, and every check holds."""

    def __init__(
        self, study: StudyRecord, trials: Callable[[], Iterable[Trials]], inputs: Collection[Path] = ()
    ) -> None:
        self._study, self._trials = study, trials
        self._inputs = [path.absolute() for path in inputs]

    def __bool__(self) -> bool:
        return {check.verdict for check in self._study.checks} == {Verdict.HOLDS}

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of results.json."""
        return self._study.as_dict()

    @property
    def checks(self) -> list[dict[str, Any]]:
        """One dict a check, with its claim, case, verdict, reason and details."""
        return self.record["checks"]

    def to_frame(self) -> "pandas.DataFrame":
        """Return one row a check."""
        import pandas

        return pandas.DataFrame(
            {"claim": c["claim"], **c["case"], "verdict": c["verdict"], **c["details"], "reason": c["reason"]}
            for c in self.checks
        )

    def figure(self, name: str | None = None) -> "Figure":
        """Return a matplotlib figure: the first, or a claim's first, or one by its name in figures/."""
        named = self._drawings()
        return drawn_figure(named[one_of("figure", next(iter(named), "") if name is None else name, named)])

    def to_latex(self) -> str:
        """Return the verdicts as a table, one row a claim. It needs the package booktabs."""
        return verdict_table(self._outline)

    def write(
        self, out: str | os.PathLike[str], *, jobs: int = 1, say: Callable[[str], None] = print
    ) -> Path:
        """Write the report, its figures, results.json and measurements.csv. Return the report's path."""
        stored = {MEASUREMENTS: to_csv(self._trials()).encode(), RESULTS: to_json(self._study).encode()}
        return write_report(self._study, Path(out), jobs, say, stored, self._inputs)

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self._study)

    def _drawings(self) -> dict[str, Drawn]:
        named: dict[str, Drawn] = {}
        for section in self._outline.sections:
            for name, (title, content) in (
                each for panel in section.panels for each in panel.drawings.items()
            ):
                drawn = (title or section.claim.title, content)  # here no heading stands above it
                named.setdefault(section.claim.id, drawn)
                named[name] = drawn
        return named

    def __repr__(self) -> str:
        return "\n".join([printable(self._study.study.title), *text_lines(self._outline)])

    def _repr_html_(self) -> str:
        shown = list({id(drawn): drawn for drawn in self._drawings().values()}.values())[:SHOWN_PANELS]
        images = (
            f"<img src='{data_url(rendered_figure(each).svg)}' alt='{escape(each[0])}'>" for each in shown
        )
        return f'<pre style="white-space:pre-wrap">{escape(repr(self))}</pre>{"".join(images)}'


class _OfOneClaim(Printed):
    _results: Results

    def __bool__(self) -> bool:
        """Return whether the claim holds."""
        return bool(self._results)

    @property
    def _line(self) -> str:
        found = self._results._outline.sections[0].finding
        assert found
        return found.line

    def figure(self) -> "Figure":
        """Return its curve, or for a search in several variables its map."""
        return self._results.figure()

    def to_latex(self) -> str:
        """Return the verdict as a table. It needs the package booktabs."""
        return self._results.to_latex()

    def write(self, out: str | os.PathLike[str]) -> Path:
        """Write the report into a folder, and return its path."""
        return self._results.write(out)

    def _repr_html_(self) -> str:
        return self._results._repr_html_()


@dataclass(frozen=True, eq=False, repr=False)
class RateResult(Rate, _OfOneClaim):
    """A `Rate` that can be shown, tabulated, drawn and written as a report.

    reason: the evidence in words. remarks: those of its sentences that matter even where the bound holds.
    """

    reason: str = field(kw_only=True)
    remarks: tuple[str, ...] = field(kw_only=True)
    _results: Results = field(kw_only=True)

    def to_frame(self) -> "pandas.DataFrame":
        """Return one row a size."""
        import pandas

        columns = {"size": self.sizes, "mean": self.mean, "stderr": self.stderr, "bound": self.bound}
        return pandas.DataFrame(columns | {"ratio": self._ratios})

    @property
    def _ratios(self) -> Array:
        return self.mean / np.where(self.bound == 0, np.nan, self.bound)

    def __repr__(self) -> str:
        verdict = self._line + (f" ({self.tightness})" if self.tightness in ("tight", "loose") else "")
        lines = [printable(f"{self._results.record['study']['title']}: {verdict}. {self.reason}")]
        lines[:0] = map(printable, self._results._outline.readings)
        if self.interval and self.contraction is None:
            lines.append(
                f"exponent {self.exponent:.2f} (95% interval {self.interval[0]:.2f} to {self.interval[1]:.2f}), "
                f"the bound's {self.bound_exponent:.2f}; constant {with_error(self.constant, self.constant_stderr)}"
            )
        lines.append("".join(f"{name:>12}" for name in ("size", "mean", "stderr", "mean/bound")))
        count = len(self.sizes)
        shown = (
            range(count) if count <= SHOWN_ROWS else np.unique(np.geomspace(1, count, SHOWN_ROWS).round()) - 1
        )
        table = np.column_stack([self.sizes, self.mean, self.stderr, self._ratios])[
            np.array(shown, dtype=int)
        ]
        lines += [f"{size:>12g}" + "".join(f"{number:>12.3g}" for number in row) for size, *row in table]
        if len(table) < count:
            lines.append(f"These are {len(table)} of {count:,} rows; to_frame() has them all.")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False, repr=False)
class BoundResult(_OfOneClaim):
    """What a search found.

    constant: for a rate that holds, the one that serves the whole `region`; for an inequality, the worst ratio.
    worst: the setting that needs it, or the furthest on the path.
    path: each moving variable's exponent along the path that breaks the bound, where the ratio has this `slope`.
        {"n": 1, "gamma0": -1} means n ∝ t and γ₀ ∝ 1/t. `study` is a study file that sweeps along it.
    repair: a bound that held in a new search on fresh draws; or else `repair_when` is a condition that did.
    rising: paths that still rise, but were not shown to break the bound.
    ratio: the worst ratio to the bound found anywhere, at the setting `ratio_at`.
    up_to_logs: it holds, but a log factor is not ruled out.
    witness: the worst instance found, with the model's other stated settings, so that `model(rng, **witness)` runs it.
    tightness: of a rate that holds: "tight", "loose" or "unknown". A loose one may have the sharper rate as `fitted`.
    fitted_terms: those of a rate that was found, each with its constant, and its exponents with their 95% intervals.
    """

    verdict: Verdict
    reason: str
    constant: float | None
    constant_stderr: float | None
    worst: dict[str, float] | None
    region: dict[str, tuple[float, float]] | None
    path: dict[str, float] | None
    slope: float | None
    study: str
    repair: str | None
    repair_when: str | None
    rising: list[dict[str, float]]
    ratio: float | None
    ratio_at: dict[str, float] | None
    up_to_logs: bool
    witness: dict[str, Any] | None
    tightness: str | None
    fitted: str | None
    fitted_terms: list[dict[str, Any]] | None
    _results: Results

    @property
    def bound(self) -> str | None:
        """The rate that `find_bound` has found and confirmed, if any."""
        return self.fitted

    def __repr__(self) -> str:
        verdict = f"{self._results.record['claims'][0]['title']}: {self._line}."
        sentences = re.split(r"(?<=\.) (?=[A-Z])", self.reason)
        return printable("\n".join([*self._results._outline.readings, verdict, *sentences]))


@dataclass(frozen=True, eq=False, repr=False)
class LemmaResult(_OfOneClaim):
    """What was found of a lemma; for a chain, of its first step that fails.

    proved: ball arithmetic has shown that the `witness` meets the hypotheses and breaks the claim.
    witness: the counterexample, or else the point that comes closest, or that needs the best constant.
    constant: the best value of the lemma's constant, or of a hidden one. It may be needed only `in_a_limit`.
    reading: its unknowns, hypotheses and claim, as they were read.
    review, script: a paragraph of LaTeX and a program for mpmath that give what was proved.
    """

    verdict: Verdict
    reason: str
    proved: bool
    witness: dict[str, Any] | None
    constant: float | None
    in_a_limit: bool
    repair: str | None
    reading: list[str]
    review: str
    script: str
    _results: Results

    def __repr__(self) -> str:
        return "\n".join(text_lines(self._results._outline, verbose=True))
