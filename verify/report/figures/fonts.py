"""Fonts for letters that the figures' own font lacks, such as Chinese."""

import contextlib
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


def families_for(text: str) -> tuple[list[str], str]:
    """Return the installed families that the text needs, and its letters that none has."""
    found = {letter: _family_with(letter) for letter in text if not letter.isascii() and letter.isprintable()}
    missing = "".join(letter for letter, family in found.items() if family is None)
    return list(dict.fromkeys([FAMILY, *filter(None, found.values())])), missing


@cache
def _family_with(letter: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != FAMILY, font.fname))
    for font in fonts:
        if font.style == "normal" and not font.name.startswith("Last Resort"):  # which draws the boxes
            with contextlib.suppress(OSError, RuntimeError):  # it was removed, or cannot be scaled
                if FT2Font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None
