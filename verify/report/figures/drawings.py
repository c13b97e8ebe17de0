"""What can be drawn. matplotlib is imported only where a figure is made: that is slow, and workers do most."""

from typing import TYPE_CHECKING, Any, NamedTuple

from verify.results.records import Plot, RatioMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from verify.report.figures.style import Rendered


class Witness(NamedTuple):
    """An instance, as a study file states it."""

    stated: dict[str, Any]


Drawn = tuple[str, RatioMap | Witness | list[tuple[str, Plot]]]  # a title, and what to draw under it


def drawn_figure(drawn: Drawn) -> "Figure":
    from verify.report.figures.curves import draw_curves
    from verify.report.figures.ratio_map import draw_map
    from verify.report.figures.witness import draw_witness

    title, content = drawn
    if isinstance(content, Witness):
        return draw_witness(title, content)
    return draw_map(title, content) if isinstance(content, RatioMap) else draw_curves(title, content)


def rendered_figure(drawn: Drawn) -> "Rendered":
    from verify.report.figures.style import render

    return render(drawn_figure(drawn))
