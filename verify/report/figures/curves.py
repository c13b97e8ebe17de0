"""Draw one panel with matplotlib."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import Normal
from matplotlib.text import Text

from verify.report.figures.fonts import FAMILY, families_for
from verify.report.figures.scales import set_scale
from verify.report.figures.svg import compact
from verify.results.records import GENERATOR, Curve, Plot

Plots = Sequence[tuple[str, Plot]]

# Okabe and Ito's palette. Cases differ by marker too, and roles by line style, so colour is never needed.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C7A00")
MARKERS = "os^DvPX*<>"
GREY = "#666666"
LINES: dict[str, dict[str, Any]] = {
    "measured": {"linewidth": 1.3, "markersize": 3.6, "zorder": 3},
    "bound": {"linewidth": 1.0, "linestyle": (0, (5, 2.5))},
    "predicted": {"linewidth": 1.5, "linestyle": (0, (1, 1.3)), "zorder": 4},
    "reference": {"linewidth": 1.0, "linestyle": "-."},
    "rival": {"linewidth": 1.0, "markersize": 4.5, "marker": "o", "markerfacecolor": "white"},
    "mean": {"linewidth": 0, "marker": "_", "markersize": 6},
    "part": {"linewidth": 6},
    "left": {"linewidth": 1.3, "zorder": 3},
}
LONE_COLOURS = {"bound": COLOURS[1], "rival": COLOURS[1], "predicted": COLOURS[2]}
REFERENCE_COLOURS = (GREY, COLOURS[3], COLOURS[4], COLOURS[6])
HATCHES = ("", "///", "...", "\\\\\\", "xxx", "|||", "---", "+++")
STYLE: Any = {
    "font.size": 8.5,
    "font.family": FAMILY,
    "text.parse_math": False,  # a user's $ and _ are text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.bottom": False,
    "ytick.left": False,
    "grid.color": "#ebebeb",
    "hatch.linewidth": 0.4,
    "svg.fonttype": "none",
    "svg.hashsalt": GENERATOR,
}
WIDTH, PLOT_HEIGHT, LEGEND_ROW = 3.9, 2.1, 0.165  # inches


class Rendered(NamedTuple):
    svg: bytes
    pdf: bytes
    missing: str  # letters that no installed font has


class ShownFigure(Figure):
    """A notebook shows it as an image, even before pyplot is imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def render(figure: Figure) -> Rendered:
    svg, pdf = io.StringIO(), io.BytesIO()
    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the caller says so once for all figures
        figure.savefig(svg, format="svg")
        texts = figure.findobj(Text)
        for text in texts:
            # As outlines: journals refuse Type 3 fonts, and embedding TrueType takes five times the drawing.
            text.set_path_effects([Normal()])
        figure.savefig(pdf, format="pdf", metadata={"Creator": GENERATOR, "CreationDate": None})
    _, missing = families_for("".join(text.get_text() for text in texts))
    return Rendered(compact(svg.getvalue()).encode(), pdf.getvalue(), missing)


def with_fonts(figure: Figure) -> Figure:
    for text in figure.findobj(Text):
        text.set_fontfamily(families_for(text.get_text())[0])
    return figure


def draw(title: str, plots: Plots) -> Figure:
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = ShownFigure()
        axes, first = figure.add_axes((0, 0, 1, 1)), plots[0][1]
        curves = [curve for _, plot in plots for curve in plot.curves]
        set_scale(axes, "x", first.log_x, _numbers([curve.x for curve in curves]))
        heights, bands = _numbers([curve.y for curve in curves]), _bands(curves)
        if any(plot.best for _, plot in plots):  # a point that nearly blew up would flatten the valley
            top = 2 * np.nanmax([np.nanmedian(heights), *_numbers([curve.y[:1] for curve in curves])])
            heights = bands = heights[heights <= top]
        set_scale(axes, "y", first.log_y, heights, bands)
        legend: dict[str, Any] = {}
        for index, (label, plot) in enumerate(plots):
            legend |= _draw_case(axes, plot, label, index, alone=len(plots) == 1)
        for x, text in first.marks:
            axes.axvline(x, color=GREY, linewidth=0.7, zorder=1)
            axes.annotate(
                text,
                (x, 1),
                (0, 2),
                xycoords=axes.get_xaxis_transform(),
                textcoords="offset points",
                ha="center",
                color=GREY,
            )
        axes.set_xlabel(fit(first.x_label, 45))
        axes.set_ylabel(fit(first.y_label, 36))
        axes.xaxis.set_label_coords(0.5, -0.11)
        axes.yaxis.set_label_coords(-0.155, 0.5)
        axes.set_title("", y=1)  # with these three placed, matplotlib does not measure every tick label
        _lay_out(figure, axes, title, dict(sorted(legend.items(), key=lambda item: item[1][0])))
    return with_fonts(figure)


def _draw_case(axes: Axes, plot: Plot, label: str, index: int, alone: bool) -> dict[str, tuple[bool, Any]]:
    """Draw one case. Return its legend entries, each with whether it names a role rather than a case."""
    legend: dict[str, tuple[bool, Any]] = {}
    floor, seen = np.zeros(1), dict.fromkeys(LINES, 0)
    for curve in plot.curves:
        role, x, y = curve.role, _numbers([curve.x]), _numbers([curve.y])
        count, colour = seen[role], COLOURS[index % len(COLOURS)]
        seen[role] += 1
        if role == "part":
            shade: Any = {"facecolor": COLOURS[count % len(COLOURS)], "hatch": HATCHES[count % len(HATCHES)]}
            area = axes.fill_between(x, floor, floor + y, edgecolor="white", linewidth=0.3, **shade)
            legend[curve.label], floor = (True, area), floor + y
            continue
        if role == "reference":
            colour = REFERENCE_COLOURS[count % len(REFERENCE_COLOURS)]
        elif alone:
            colour = "black" if seen["part"] else LONE_COLOURS.get(role, colour)
        style: Any = LINES[role] | ({"marker": MARKERS[index % len(MARKERS)]} if role == "measured" else {})
        (line,) = axes.plot(x, y, color=colour, **style)
        if curve.low and role != "reference":
            low, high = np.clip([_numbers([curve.low]), _numbers([curve.high])], *axes.get_ylim())
            if role == "mean":
                axes.vlines(x, low, high, color=colour, linewidth=0.6, alpha=0.7)
            else:
                axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
        if role == "measured":
            legend[label if label and not alone else curve.label] = (False, line)
        else:
            key = line if alone or role == "reference" else Line2D([], [], color="black", **style)
            legend[curve.label] = (True, key)
    for start, stop in plot.failing:
        legend["the claim fails"] = (
            True,
            axes.axvspan(start, stop, color=COLOURS[1], alpha=0.18, linewidth=0.8),
        )
    if plot.best:
        *place, name = plot.best
        (ring,) = axes.plot(*place, "o", markersize=11, markerfacecolor="none", color="black", zorder=5)
        legend[name] = (True, ring)
    return legend


def _lay_out(figure: Figure, axes: Axes, title: str, legend: dict[str, tuple[bool, Any]]) -> None:
    """Fixed margins keep panels aligned, and cost far less than a layout engine."""
    labels = [fit(label, 48) for label in legend]
    longest = sorted(map(len, labels), reverse=True)
    columns = next((count for count in (3, 2) if sum(longest[:count]) + 6 * count <= 62), 1)
    lines = textwrap.wrap(title, 44, max_lines=2, placeholder="…")
    top, bottom = (
        0.12 + 0.16 * len(lines) + 0.08 * bool(axes.texts),
        0.48 + LEGEND_ROW * math.ceil(len(labels) / columns),
    )
    height = top + PLOT_HEIGHT + bottom
    figure.set_size_inches(WIDTH, height)
    axes.set_position((0.66 / WIDTH, bottom / height, 1 - 0.8 / WIDTH, PLOT_HEIGHT / height))
    figure.text(0.02, 1 - 0.05 / height, "\n".join(lines), va="top", weight="bold")
    box = figure.legend(
        [handle for _, handle in legend.values()],
        [" "] * len(labels),  # matplotlib would drop a label that begins with an underscore
        loc="lower center",
        ncols=columns,
        frameon=False,
        fontsize=8,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.5,
        labelspacing=0.35,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)


def _numbers(lists: Sequence[Sequence[float | None]]) -> np.ndarray:
    return np.array([value for values in lists for value in values], dtype=float)


def _bands(curves: Sequence[Curve]) -> np.ndarray:
    return _numbers([curve.low + curve.high for curve in curves if curve.role == "measured" and curve.low])


def fit(text: str, length: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else text[: length - 1] + "…"
