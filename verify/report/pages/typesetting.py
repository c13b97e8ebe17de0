"""Statements typeset as SVG outlines, which need no fonts and no network."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

import ziafont
import ziamath
from markupsafe import Markup
from ziamath.tex import tex2mml

ziamath.config.precision = ziafont.config.precision = 2

MOST_WORK = 6000  # layouts of an element, which take about a second
MOST_HEIGHT = 200  # pixels
_LAID_OUT_TWICE = ("mrow", "mstyle", "mtable", "mtd")  # once to size their brackets
_BRACKET = r"\\(?:left|right)(?=[()\[\]|])"
_INNERMOST = r"\\left[(\[|](?:(?!\\left|\\right).)*\\frac(?:(?!\\left|\\right).)*\\right[)\]|]"


class Typeset(NamedTuple):
    """Inline SVG for each statement that could be typeset, and the glyphs that they share."""

    formulas: dict[str, Markup]
    glyphs: Markup


def typeset_all(statements: Iterable[str]) -> Typeset:
    formulas, glyphs = {}, {}
    for statement in statements:
        if (svg := typeset(statement)) is not None:
            for glyph in svg.findall("symbol"):
                glyphs[glyph.get("id")] = _markup(glyph)
                svg.remove(glyph)
            svg.attrib |= {"role": "img", "aria-label": statement}
            formulas[statement] = _markup(svg)
    return Typeset(formulas, Markup().join(glyphs.values()))


def typeset(latex: str) -> ElementTree.Element | None:
    """Return the SVG, or None if it is faulty, too deeply nested or too tall; the report then shows the text.

    Only innermost brackets around a fraction stretch, and none do where ziamath would blow them up, as beside a sum.
    """
    stretching = re.sub(f"({_INNERMOST})|{_BRACKET}", lambda match: match[1] or "", latex)
    for text in dict.fromkeys([stretching, re.sub(_BRACKET, "", latex)]):
        try:
            if _work(ElementTree.fromstring(tex2mml(text))) > MOST_WORK:
                continue
            formula = ziamath.Latex(text, size=18)
            if formula.getsize()[1] <= MOST_HEIGHT:
                return formula.svgxml()
        except Exception:  # ziamath and its parser have no common error class
            return None
    return None


def _work(element: ElementTree.Element) -> int:
    repeats = 2 if element.tag.split("}")[-1] in _LAID_OUT_TWICE else 1
    return 1 + repeats * sum(map(_work, element))


def _markup(svg: ElementTree.Element) -> Markup:
    """It becomes part of the page, so a user's LaTeX must bring no colour, style or address with it."""
    for element in svg.iter():
        for name in ("style", "fill"):
            element.attrib.pop(name, None)
        if element.get("stroke"):
            element.attrib |= {"stroke": "black", "fill": "none"}
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
