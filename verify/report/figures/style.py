"""What all figures share: their colours, fonts and width, and the files that they become."""

import io
import warnings
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.text import Text

from verify.report.figures.fonts import FAMILY, families_for
from verify.report.figures.svg import compact
from verify.results.records import GENERATOR

# Okabe and Ito's palette. Cases differ by marker too, and roles by line style, so colour is never needed.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C7A00")
GREY = "#666666"
STYLE: Any = {
    "font.size": 9,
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
WIDTH = 3.9  # inches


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


def shortened(text: str, length: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else text[: length - 1] + "…"
