"""A claim's checks and figures, grouped into panels."""

from collections import defaultdict
from dataclasses import dataclass

from verify.formulas.names import display_name, display_position
from verify.report.figures.drawings import Drawn, Witness
from verify.report.words.instances import has_instance
from verify.report.words.phrases import joined, ratio_with_error
from verify.results.folder import slug
from verify.results.records import AssumptionRecord, CheckRecord, ClaimRecord, FigureRecord, Plot, RatioMap
from verify.results.verdict import Verdict

FEW_CASES = 4


@dataclass(frozen=True)
class Panel:
    """Cases that share one figure. `name` is safe as a file name."""

    name: str
    title: str
    items: list[FigureRecord]

    @property
    def drawings(self) -> dict[str, Drawn]:
        """Its figures by name: the map or the worst instance of a search, if it has one, and the curves."""
        curves: Drawn = (self.title, self.plots)
        for check in (check for check in self.checks if _has_arrays(check) or not check.plot.curves):
            title = "The counterexample" if check.verdict == Verdict.VIOLATED else "The worst instance found"
            witness: Drawn = (
                ", ".join(filter(None, (title, self.title))),
                Witness(check.details.witness or {}),
            )
            drawn = {self.name: witness} if _has_arrays(check) else {}
            return drawn | ({f"{self.name}_curve": curves} if len(check.settings) > 1 else {})
        found = next((check.map for check in self.checks if check.map), None)
        return (
            {self.name: (self.title, found), f"{self.name}_curve": curves} if found else {self.name: curves}
        )

    def described(self, name: str) -> str:
        """One of its drawings, for a reader who cannot see it."""
        content = self.drawings[name][1]
        if isinstance(content, RatioMap):
            return f"The ratio to the bound over {content.x_label} and {content.y_label}. {self.title}"
        if isinstance(content, Witness):
            return self.drawings[name][0]
        return f"{content[0][1].y_label} against {content[0][1].x_label}. {self.title}"

    def caption(self, name: str) -> str:
        """Say what a search's drawing shows. The curves of a plain sweep share one key, so they get none."""
        content, check = self.drawings[name][1], next(iter(self.checks), None)
        if not check or check.details.region is None:
            return ""
        if isinstance(content, RatioMap):
            axes = (content.x_label, content.y_label)
            others = [shown for each in check.details.region if (shown := display_name(each)) not in axes]
            over = f"every {joined(others)} that was tried there" if others else "the settings tried in it"
            colours, blank = (
                (": red above 1 and blue below", "Grey") if content.has_constant else ("", "White")
            )
            path = f" The path shows how it breaks {check.details.breaks}." if len(content.path) > 1 else ""
            return (
                f"Colour is the ratio of {content.quantity} to the bound{colours}. Each cell shows the worst over "
                f"{over}. {blank} cells were not measured: they lie outside the condition, or cost too much.{path}"
            )
        if isinstance(content, Witness):
            return _witness_caption(check)
        if any(each.role == "left" for each in check.plot.curves):
            point = (
                "the counterexample"
                if check.verdict == Verdict.VIOLATED
                else "the closest point that was found"
            )
            return f"Both sides, through {point}.{' The claim fails where it is shaded.' * bool(check.plot.failing)}"
        if check.details.gist and any(code.startswith("fit.") for code in check.codes):
            return f"Every measurement of {check.plot.y_label} that was fitted, beside the fit."
        if check.details.of_ratio:
            return "The worst ratio to the bound that was found, as the search goes further out."
        both = f"{check.plot.y_label} and its bound"
        if check.along not in check.details.region:
            return f"{both} at the worst settings that were found, ranked from the worst. They are no path."
        if check.kind == "rate" and check.details.breaks:
            return f"{both} {check.details.breaks}."
        fixed = {name: values[0] for name, values in check.plot.settings.items() if len(set(values)) == 1}
        through = (
            "through the counterexample"
            if check.verdict == Verdict.VIOLATED
            else "on one path that was tested"
        )
        return f"{both} along {check.plot.x_label}, {through}{f', at {display_position(fixed)}' if fixed else ''}."

    def shows_reason(self, check: CheckRecord) -> bool:
        """A reason is folded away where the row's numbers say as much, or many like it hold."""
        is_plain = check.kind == "rate" or len(self.checks) > FEW_CASES
        return check.verdict != Verdict.HOLDS or bool(check.details.region) or not is_plain

    @property
    def checks(self) -> list[CheckRecord]:
        return [item for item in self.items if isinstance(item, CheckRecord)]

    @property
    def plots(self) -> list[tuple[str, Plot]]:
        return [(item.label, item.plot) for item in self.items]

    @property
    def has_curves(self) -> bool:
        is_measured = any(curve.role == "measured" for _, plot in self.plots for curve in plot.curves)
        return is_measured and any(isinstance(content, list) for _, content in self.drawings.values())

    @property
    def has_rates(self) -> bool:
        return any(check.details.exponent is not None or check.details.contraction for check in self.checks)

    @property
    def rate_heading(self) -> str:
        return " or ".join(dict.fromkeys(map(_rate_heading, self.checks)))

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


def _has_arrays(check: CheckRecord) -> bool:
    return has_instance(check.details.witness or {})


def _rate_heading(check: CheckRecord) -> str:
    if check.details.contraction is not None:
        return "Factor a step"
    return "Slope of the ratio" if check.details.of_ratio else "Exponent"


def _witness_caption(check: CheckRecord) -> str:
    ratio, quantity = check.details.ratio, check.plot.y_label
    size = (
        f" Its ratio of {quantity} to the bound is {ratio_with_error(ratio, check.details.ratio_stderr)}."
        if ratio
        else ""
    )
    which = (
        "An instance that breaks the bound"
        if check.verdict == Verdict.VIOLATED
        else "The worst of all instances tried"
    )
    stated = str(check.details.witness)
    keys = {
        "knots": " A function's dots mark where its curvature changes.",
        "[[": " In a matrix, red is positive, blue negative and white 0.",
    }
    return f"{which}.{size}" + "".join(text for mark, text in keys.items() if mark in stated)


def panels_of(claim: ClaimRecord, checks: list[CheckRecord], taken: set[str]) -> list[Panel]:
    """Their names differ from each other and from those `taken`, to which they are added."""
    groups = defaultdict(list)
    for i, item in enumerate((*claim.figures, *checks)):
        is_search = isinstance(item, CheckRecord) and item.details.region is not None
        groups[item.panel, i if is_search else -1].append(item)
    panels = []
    for (title, _), items in groups.items():
        stem = "_".join(filter(None, (slug(claim.id), slug(title)))) or "figure"
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
        panels.append(Panel(next(name for name in names if name not in taken), title, items))
        taken.update(panels[-1].drawings)
    return panels
