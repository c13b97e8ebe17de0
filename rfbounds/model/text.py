"""Text that is safe to print: no control codes, and no letter that the stream cannot encode."""

import codecs
import re
import sys
import unicodedata

SPELLED_OUT = "rfbounds-spelled-out"  # the name of an error handler for encoding
_SIGNS = {
    "−": "-",
    "→": "->",
    "∞": "inf",
    "∝": "~",
    "≤": "<=",
    "≥": ">=",
    "≼": "<=",
    "′": "'",
    "‖": "||",
    "√": "sqrt",
}


def printable(text: str, keeping: str = "\n\t") -> str:
    """Spell out the control codes that a terminal would obey."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f]", lambda code: code[0] if code[0] in keeping else repr(code[0])[1:-1], text
    )


class Printed:
    """print() shows its repr, in letters that the output can take. On Windows that may be cp1252."""

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return repr(self).encode(encoding, SPELLED_OUT).decode(encoding)


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    plain = _SIGNS.get(letter) or unicodedata.normalize("NFKC", letter)
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, "")):
        plain = greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1


codecs.register_error(SPELLED_OUT, _spelled_out)
