"""Draw a search's map: the ratio to the bound over two variables, with the path that breaks it."""

import matplotlib.style
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from verify.report.figures.curves import STYLE, WIDTH, ShownFigure, fit, with_fonts
from verify.results.records import RatioMap

HEIGHT, MOST_TICKS = 3.1, 4


def draw_map(title: str, found: RatioMap) -> Figure:
    """Draw it with both axes ascending, as those of the curves beside it do. A blank cell was not measured."""
    ratios = np.array(found.ratios, dtype=float)
    centre, half = np.mean(ends := np.log([np.nanmin(ratios), np.nanmax(ratios)])), max(np.ptp(ends) / 2, 1.2)
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = ShownFigure((WIDTH, HEIGHT))
        axes = figure.add_axes((0.2, 0.22, 0.57, 0.66))
        edges = (np.arange(len(values) + 1) - 0.5 for values in (found.x, found.y))
        cells = axes.pcolormesh(
            *edges, ratios, norm=LogNorm(*np.exp([centre - half, centre + half])), cmap="viridis"
        )
        bar = figure.colorbar(cells, figure.add_axes((0.79, 0.22, 0.03, 0.66)), label=found.label)
        bar.ax.yaxis.set(
            major_locator=LogLocator(numticks=6),
            minor_locator=NullLocator(),
            major_formatter=StrMethodFormatter("{x:g}"),
        )
        for axis, values, label in (
            (axes.xaxis, found.x, found.x_label),
            (axes.yaxis, found.y, found.y_label),
        ):
            ticks = range(0, len(values), -(-len(values) // MOST_TICKS))
            axis.set_ticks(
                ticks, [f"{values[k]:.5g}" if values[k] >= 1 else f"{values[k]:.2g}" for k in ticks]
            )
            axis.set_label_text(fit(label, 36))
            axis.set_inverted(values[0] > values[-1])
        axes.grid(visible=False)
        if found.path:
            name = "the path that breaks it" if len(found.path) > 1 else "the worst setting"
            style = {"color": "#D55E00", "marker": "o", "markeredgecolor": "white", "markersize": 5}
            axes.plot(*zip(*found.path, strict=True), label=name, **style)  # type: ignore[arg-type]
            figure.legend(loc="lower center", frameon=False, fontsize=8, borderaxespad=0)
        figure.text(0.02, 0.98, fit(title, 44), va="top", weight="bold")
    return with_fonts(figure)
