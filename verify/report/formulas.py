"""Statements typeset as SVG outlines, which need no fonts and no network."""

import re

import ziafont
import ziamath

ziamath.config.precision = ziafont.config.precision = 2


def typeset(latex: str) -> bytes | None:
    """Return the SVG, or None if the text cannot be typeset; the report then shows it as it is."""
    try:
        return ziamath.Latex(_plain_brackets(latex), size=18).svg().encode()
    except Exception:  # ziamath and its parser have no common error class
        return None


def _plain_brackets(latex: str) -> str:
    """Let only innermost brackets around a fraction stretch: each level that does multiplies the layout time."""
    innermost = r"\\left[(\[|](?:(?!\\left|\\right).)*\\frac(?:(?!\\left|\\right).)*\\right[)\]|]"
    return re.sub(rf"({innermost})|\\(?:left|right)(?=[()\[\]|])", lambda match: match[1] or "", latex)
