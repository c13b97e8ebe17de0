"""Draw one panel with matplotlib."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from verify.report.figures.scales import set_scale
from verify.report.figures.style import COLOURS, GREY, STYLE, WIDTH, ShownFigure, shortened, with_fonts
from verify.results.records import Curve, Plot

Plots = Sequence[tuple[str, Plot]]

MARKERS = "os^DvPX*<>"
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
PLOT_HEIGHT, LEGEND_ROW = 2.1, 0.18  # inches


def draw_curves(title: str, plots: Plots) -> Figure:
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
        axes.set_xlabel(shortened(first.x_label, 45))
        axes.set_ylabel(shortened(first.y_label, 36))
        axes.xaxis.set_label_coords(0.5, -0.11)
        axes.yaxis.set_label_coords(-0.175, 0.5)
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
        if plot.is_ranking:
            style = {"marker": "_", "markersize": 10} | style | {"linestyle": "none"}
        (line,) = axes.plot(x, y, color=colour, **style)
        if curve.low and role != "reference":
            low, high = np.clip([_numbers([curve.low]), _numbers([curve.high])], *axes.get_ylim())
            if role == "mean" or plot.is_ranking:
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
    labels = [shortened(label, 48) for label in legend]
    longest = sorted(map(len, labels), reverse=True)
    columns = next((count for count in (3, 2) if sum(longest[:count]) + 6 * count <= 56), 1)
    lines = textwrap.wrap(title, 42, max_lines=3, placeholder="…")
    top, bottom = (
        0.12 + 0.17 * len(lines) + 0.08 * bool(axes.texts),
        0.5 + LEGEND_ROW * math.ceil(len(labels) / columns),
    )
    height = top + PLOT_HEIGHT + bottom
    figure.set_size_inches(WIDTH, height)
    axes.set_position((0.7 / WIDTH, bottom / height, 1 - 0.92 / WIDTH, PLOT_HEIGHT / height))
    figure.text(0.02, 1 - 0.05 / height, "\n".join(lines), va="top", weight="bold")
    box = figure.legend(
        [handle for _, handle in legend.values()],
        [" "] * len(labels),  # matplotlib would drop a label that begins with an underscore
        loc="lower center",
        ncols=columns,
        frameon=False,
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
