"""Draw a search's map: the ratio to the bound over two variables, with the path that breaks it."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verify.report.figures.style import COLOURS, STYLE, WIDTH, ShownFigure, shortened, with_fonts
from verify.report.words.phrases import factor
from verify.results.records import RatioMap
from verify.verdicts.intervals import Array

HEIGHT, MOST_TICKS = 3.3, 5


def draw_map(title: str, found: RatioMap) -> Figure:
    """Draw it with both axes ascending, as those of the curves beside it do. A blank cell was not measured."""
    decades = np.log10(np.array(found.ratios, dtype=float))
    low, high = np.nanmin(decades), np.nanmax(decades)
    if found.has_constant:
        centre, half, colours = 0.0, max(-low, high, 0.1), "RdBu_r"
    else:
        centre, half, colours = (low + high) / 2, max((high - low) / 2, 0.5), "viridis"
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = ShownFigure((WIDTH, HEIGHT))
        axes = figure.add_axes(
            (0.17, 0.27, 0.58, 0.58), facecolor="#d8d8d8" if found.has_constant else "white"
        )
        across, up = (
            _placing(axes.xaxis, found.x, found.x_label),
            _placing(axes.yaxis, found.y, found.y_label),
        )
        x, y = across(found.x), up(found.y)
        cells = axes.pcolormesh(x, y, decades, norm=Normalize(centre - half, centre + half), cmap=colours)
        axes.set(xlim=sorted(axes.get_xlim()), ylim=sorted(axes.get_ylim()))
        axes.grid(visible=False)
        bar = figure.colorbar(cells, figure.add_axes((0.77, 0.27, 0.03, 0.58)), label=found.label)
        _tick_decades(bar.ax.yaxis, centre - half, centre + half)
        if found.has_constant:
            bar.ax.axhline(0, color="black")
        if found.has_constant and low < 0 < high and min(decades.shape) > 1:
            axes.contour(x, y, decades, [0], colors="black", linewidths=1.2)
            axes.plot([], [], color="black", linewidth=1.2, label="ratio 1")
        if len(line := found.line or [(found.x[i], found.y[j]) for i, j in found.path]) > 1:
            along_x, along_y = zip(*line, strict=True)
            axes.plot(across(along_x), up(along_y), color=COLOURS[4], linewidth=2.5, label="the path")
        if worst := found.worst or (line[0] if len(line) == 1 else None):
            star: Any = {"color": "white", "markeredgecolor": "black", "markersize": 12, "clip_on": False}
            axes.plot(across(worst[:1]), up(worst[1:]), "*", label="the worst found", **star)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="lower center", ncols=3, frameon=False, borderaxespad=0, columnspacing=1.2)
        figure.text(
            0.02, 0.98, textwrap.fill(title, 42, max_lines=2, placeholder="…"), va="top", weight="bold"
        )
    return with_fonts(figure)


def _placing(axis: Axis, values: Sequence[float], label: str) -> Callable[[Sequence[float]], Array]:
    """Label the axis, and return where it has any values: by their logs, or by their order if they are few and near."""
    axis.set_label_text(shortened(label, 32))
    if min(values) > 0 and max(values) >= 10 * min(values):
        _tick_decades(axis, math.log10(min(values)), math.log10(max(values)))
        return np.log10
    ascending = sorted(values)
    ticks = range(0, len(values), math.ceil(len(values) / MOST_TICKS))
    axis.set_ticks(ticks, [factor(ascending[k]) for k in ticks])
    return lambda some: np.interp(some, ascending, range(len(values)))


def _tick_decades(axis: Axis, low: float, high: float) -> None:
    """Tick an axis of logs at powers of ten, or at round numbers if it has fewer than two of those."""
    powers = np.arange(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
    step = math.ceil(max(1, len(powers)) / MOST_TICKS)
    ticks = 10.0 ** powers[powers % step == 0]
    if len(ticks) < 2:
        ticks = np.array(
            [each for each in MaxNLocator(4).tick_values(10**low, 10**high) if 10**low <= each <= 10**high]
        )
    axis.set_ticks(np.log10(ticks), [factor(each).removeprefix("1.0·") for each in ticks])
