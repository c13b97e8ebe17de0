"""The decimal mark of a table's text. Cells that are stored as numbers have no say, and are not affected."""

import re
from collections.abc import Iterator

import pandas as pd

from rfbounds.datasets._numbers import looks_numeric, parse
from rfbounds.errors import InputError


def has_commas(frame: pd.DataFrame) -> bool:
    return any("," in cell and looks_numeric(cell) for _, cell in _text_cells(frame))


def decimal_mark(frame: pd.DataFrame, where: str, unit: str) -> str:
    """Return the mark under which every number reads. "1,234" alone reads under both, and is refused."""
    needs: dict[str, tuple[object, str]] = {}
    unsure = None
    for line, cell in _text_cells(frame):
        marks = [mark for mark in ".," if parse(cell, mark) is not None]
        if len(marks) == 1:
            needs.setdefault(marks[0], (line, cell))
        elif marks and re.search(r"\d[.,]\d", cell):
            unsure = unsure or (line, cell)
    if len(needs) > 1:
        (line, cell), (other_line, other) = needs[","], needs["."]
        problem = (
            f"{cell!r} has a decimal comma, but {other!r} on {unit} {other_line} has a point; use one of them"
        )
    elif unsure and not needs:
        line, cell = unsure
        problem = f"{cell!r} could have a decimal mark or a thousands separator; set decimal to ',' or '.'"
    else:
        return next(iter(needs), ".")
    raise InputError(f"{where}, {unit} {line}: {problem}")


def _text_cells(frame: pd.DataFrame) -> Iterator[tuple[object, str]]:
    for _, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            texts = column[[isinstance(cell, str) for cell in column]]
            yield from ((line, cell.strip()) for line, cell in texts.drop_duplicates().items())
