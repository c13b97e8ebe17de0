"""Group a claim's checks into panels, and word the rows of each panel's tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from verify.formulas.names import display_name
from verify.report.findings import signed
from verify.results.records import (
    AssumptionRecord,
    CheckRecord,
    ClaimRecord,
    Details,
    FigureRecord,
    Plot,
    RatioMap,
    StudyRecord,
)

Drawn = tuple[str, RatioMap | list[tuple[str, Plot]]]  # a title, and what to draw under it


@dataclass(frozen=True)
class Panel:
    """Cases that share one figure. `name` is safe as a file name."""

    name: str
    title: str
    items: list[FigureRecord]

    @property
    def drawings(self) -> dict[str, Drawn]:
        """Its figures by name: the map of a search, if it has one, and the curves."""
        curves: Drawn = (self.title, self.plots)
        found = next((check.map for check in self.checks if check.map), None)
        return (
            {self.name: (self.title, found), f"{self.name}_curve": curves} if found else {self.name: curves}
        )

    @property
    def checks(self) -> list[CheckRecord]:
        return [item for item in self.items if isinstance(item, CheckRecord)]

    @property
    def plots(self) -> list[tuple[str, Plot]]:
        return [(item.label, item.plot) for item in self.items]

    @property
    def has_rates(self) -> bool:
        return any(check.details.exponent is not None or check.details.contraction for check in self.checks)

    @property
    def rate_heading(self) -> str:
        names = ("Exponent" if c.details.contraction is None else "Factor a step" for c in self.checks)
        return " or ".join(dict.fromkeys(names))

    @property
    def assumptions(self) -> list[tuple[AssumptionRecord, list[str]]]:
        """The distinct rows of all its cases. A row names its cases unless it goes for them all."""
        cases = defaultdict(list)
        for check in self.checks:
            for row in check.assumptions:
                cases[row].append(check.label)
        order = list(dict.fromkeys(row.name for row in cases))
        rows = sorted(cases, key=lambda row: order.index(row.name))
        return [(row, cases[row] if len(cases[row]) < len(self.items) else []) for row in rows]


def sections(results: StudyRecord) -> Iterator[tuple[ClaimRecord, list[CheckRecord], list[Panel]]]:
    """Yield each claim with its checks and its panels, whose names all differ."""
    taken: set[str] = set()
    for claim, checks in results.by_claim():
        groups = defaultdict(list)
        for i, item in enumerate((*claim.figures, *checks)):
            is_search = isinstance(item, CheckRecord) and item.details.region is not None
            groups[item.panel, i if is_search else -1].append(item)
        panels = []
        for (title, _), items in groups.items():
            stem = "_".join(filter(None, (_slug(claim.id), _slug(title)))) or "figure"
            names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
            panels.append(Panel(next(name for name in names if name not in taken), title, items))
            taken.add(panels[-1].name)
        yield claim, checks, panels


def counterexamples(results: StudyRecord) -> dict[str, str]:
    """The study files that show a violation as a plain sweep, by file name."""
    found = (panel for _, _, group in sections(results) for panel in group)
    return {
        f"{panel.name}.toml": study
        for panel in found
        for check in panel.checks
        if (study := check.details.study)
    }


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", plain)[:60].strip("-")


def exponent(details: Details) -> str:
    if details.contraction_interval:
        low, high = details.contraction_interval
        return (
            f"{details.contraction:.5g} ± {(high - low) / 2:.1g}"
            if high < 2 * low
            else f"{details.contraction:.2g}"
        )
    if details.exponent is None or details.interval is None:
        return "–"
    low, high = details.interval
    return f"{signed(details.exponent)} ± {(high - low) / 2:.2f}"


def remarks(details: Details) -> str:
    """What is said of a bound beside its verdict, if it holds."""
    tightness = details.tightness
    if tightness == "unknown":
        tightness = "tightness unknown"
    elif tightness:
        tightness += " in this range" if details.predicted_exponent is None else " (predicted)"
    flat = "does not fall" if details.bound_falls is False else ""
    return ", ".join(filter(None, (tightness, "vacuous" if details.vacuous else "", flat)))


def constant(check: CheckRecord) -> tuple[str, str]:
    """Return the hidden constant and its standard error. A violated bound has none."""
    value, error = check.details.constant, check.details.constant_stderr
    if not value or check.verdict == "violated":
        return "–", ""
    return f"{value:.3g}", f"± {error:.1g}" if error else ""


def sweep_summary(check: CheckRecord) -> str:
    """Say which settings a check ran on: what stayed fixed, and the ends of what moved."""
    first, last = check.settings[0], check.settings[-1]
    parts = [
        f"{display_name(name)} = {_short(value)}"
        + (f" … {_short(last.get(name))}" if last.get(name) != value else "")
        for name, value in first.items()
    ]
    return f"{', '.join(parts)}; {len(check.settings)} points of {check.trials} trials"


def _short(value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} values"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
