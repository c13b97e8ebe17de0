"""The results of a study, as an object that can be read, shown, tabulated, drawn and written."""

import os
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from rfbounds.model.validation import one_of
from verify import folder
from verify.report import findings, panels
from verify.report.writing import write_report
from verify.results import Record, Trial, to_csv, to_json

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

SHOWN_PANELS = 6


class Results:
    """`record` is the content of results.json."""

    def __init__(self, record: Record, trials: Callable[[], Iterable[Trial]]) -> None:
        self.record, self._trials = record, trials

    @property
    def checks(self) -> list[Record]:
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
        from verify.report.figures import draw

        named = self._panels()
        panel = named[one_of("figure", next(iter(named), "") if name is None else name, named)]
        return draw(panel.title, panel.plots)

    def write(
        self, out: str | os.PathLike[str], *, jobs: int = 1, say: Callable[[str], None] = print
    ) -> Path:
        """Write the report, its figures, results.json and measurements.csv. Return the report's path."""
        place = Path(out)
        folder.prepare(place)
        with folder.locked(place):
            folder.write_atomically(place / folder.MEASUREMENTS, to_csv(self._trials()))
            folder.write_atomically(place / folder.RESULTS, to_json(self.record))
            return write_report(self.record, place, jobs, say)

    def _panels(self) -> dict[str, panels.Panel]:
        named: dict[str, panels.Panel] = {}
        taken: set[str] = set()
        for claim, checks in findings.by_claim(self.record):
            for panel in panels.panels(claim, checks, taken):
                if panel.plots:
                    named |= {claim["id"]: named.get(claim["id"], panel), panel.name: panel}
        return named

    def _lines(self) -> list[tuple[str, str, str]]:
        return [
            (f"{c['claim']} {findings.case_name(c)}".strip(), c["verdict"], c["reason"]) for c in self.checks
        ]

    def __repr__(self) -> str:
        lines = (f"  {name}: {verdict}. {reason}" for name, verdict, reason in self._lines())
        return "\n".join([f"{self.record['study']['title']}. {findings.overview(self.checks)}", *lines])

    def _repr_html_(self) -> str:
        from verify.report.figures import render
        from verify.report.writing import svg_source

        rows = (
            "".join(f'<td style="text-align:left">{escape(cell)}</td>' for cell in line)
            for line in self._lines()
        )
        shown = list({panel.name: panel for panel in self._panels().values()}.values())[:SHOWN_PANELS]
        images = (
            f"<img src='{svg_source(render(p.title, p.plots)[0])}' alt='{escape(p.title)}'>" for p in shown
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>{''.join(images)}"
