"""Numbers as people and spreadsheets write them."""

import re
from numbers import Number

MISSING = (
    "",
    "?",
    "na",
    "n/a",
    "n.a.",
    *("#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!"),  # a spreadsheet's errors
    *("#spill!", "#calc!"),
    "nan",
    "-nan",
    "null",
    "none",
    "<na>",
    "-",
    "–",
    "—",
    ".",
    "missing",
)
_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "’": "'"}
    | {chr(0xFEE0 + ord(c)): c for c in "0123456789.,+-"}
)


def _pattern(decimal: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)"
    return re.compile(
        rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.I | re.A
    )


_PATTERNS = {".": _pattern(".", ", '"), ",": _pattern(",", ". '")}
_TRUTH = {"true": 1.0, "false": 0.0}


def is_number(cell: object) -> bool:
    """Return whether the file stores the cell as a number, which has no decimal mark."""
    return isinstance(cell, Number) and not isinstance(cell, bool)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def parse(cell: str, decimal: str) -> float | None:
    """Return the number under this decimal mark, NaN if it is missing, and None if it is no number."""
    if is_missing(cell):
        return float("nan")
    cell = cell.translate(_SIGNS).strip()
    if not _PATTERNS[decimal].fullmatch(cell):
        return _TRUTH.get(cell.lower())
    return float(re.sub("[, ']" if decimal == "." else "[. ']", "", cell).replace(",", "."))


def looks_numeric(cell: str) -> bool:
    cell = cell.translate(_SIGNS)
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())
