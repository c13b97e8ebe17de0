"""Draw an instance: a function as its graph, a vector as bars, and a matrix as a grid of its entries."""

import math
from collections.abc import Iterator
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verify.formulas.names import display_name
from verify.report.figures.drawings import Witness
from verify.report.figures.style import COLOURS, GREY, STYLE, WIDTH, ShownFigure, shortened, with_fonts
from verify.running.instances import ConvexFunction

MOST_PARTS = 9
MOST_WRITTEN = 4  # rows or columns of a matrix whose entries are written in it


def draw_witness(title: str, witness: Witness) -> Figure:
    parts = list(_parts(witness))[:MOST_PARTS]
    columns = min(len(parts), 2 if len(parts) <= 4 else 3)
    rows = math.ceil(len(parts) / columns)
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = ShownFigure((WIDTH, 0.5 + rows * min(2.3, WIDTH / columns)), layout="constrained")
        for k, (name, part) in enumerate(parts, start=1):
            axes = figure.add_subplot(rows, columns, k, title=shortened(name, 20))
            if isinstance(part, ConvexFunction):
                _graph(axes, part)
            else:
                (_bars if part.ndim == 1 else _grid)(axes, part)
        figure.suptitle(shortened(title, 42), x=0.02, ha="left", weight="bold")
    return with_fonts(figure)


def _parts(witness: Witness) -> Iterator[tuple[str, Any]]:
    for name, value in witness.stated.items():
        if isinstance(value, dict) and np.ndim(value.get("array", ())) == 3:
            value = [{"array": each} for each in value["array"]]
        labels = [f"[{k}]" for k in range(len(value))] if isinstance(value, list) else [""]
        for label, each in zip(labels, value if isinstance(value, list) else [value], strict=True):
            if isinstance(each, dict):
                yield (
                    display_name(name) + label,
                    np.array(each["array"]) if "array" in each else ConvexFunction(**each),
                )


def _graph(axes: Axes, function: ConvexFunction) -> None:
    reach = 1.5 * max([1, *map(abs, function.knots)])
    x = np.linspace(-reach, reach, 201)
    axes.plot(x, function(x), color=COLOURS[0])
    axes.plot(function.knots, function(np.array(function.knots)), "o", color=COLOURS[1], markersize=4)
    axes.set_xlabel("x")


def _bars(axes: Axes, vector: np.ndarray) -> None:
    axes.bar(np.arange(1, len(vector) + 1), vector, color=COLOURS[0])
    axes.axhline(0, color=GREY, linewidth=0.7)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("entry")


def _grid(axes: Axes, matrix: np.ndarray) -> None:
    largest = np.abs(matrix).max() or 1
    axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1.6 * largest, vmax=1.6 * largest)
    axes.invert_yaxis()
    axes.set_axis_off()
    for (i, j), entry in np.ndenumerate(matrix) if max(matrix.shape) <= MOST_WRITTEN else ():
        axes.text(j + 0.5, i + 0.5, f"{entry:.2g}", ha="center", va="center")
