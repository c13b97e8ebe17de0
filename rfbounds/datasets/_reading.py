"""Read a table, whatever its format."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from rfbounds.datasets import _frames
from rfbounds.datasets._files import check_size, decode, read_bytes
from rfbounds.datasets._layout import Layout, find_layout
from rfbounds.datasets._numbers import looks_numeric, parse
from rfbounds.datasets._table import Table, as_strings
from rfbounds.errors import InputError
from rfbounds.model.validation import brief

# Before pandas 3.1, the default parser loses digits.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What a file may leave open."""

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', got {brief(self.decimal)}")
        mark = self.delimiter
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(f"delimiter must be one character, such as ';', got {brief(mark)}")


def read_table(
    path: Path, wanted: Collection[str], options: TableOptions, content: bytes | None = None
) -> Table:
    """`wanted` names columns that the caller will ask for, which helps to find the header and the sheet."""
    content = content or read_bytes(path)
    if _frames.is_workbook(content):
        text, notes = _frames.sheet_as_csv(content, path, options.sheet, wanted)
        table = _delimited(text, path, wanted, replace(options, delimiter=","))
        return replace(table, notes=notes + table.notes)
    if options.sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheet {options.sheet!r}")
    if _frames.is_parquet(content):
        frame, unit = _frames.read_parquet(content, path), "row"
    elif _frames.is_json(text := decode(content, path), path):
        frame, unit = _frames.read_json(text, path)
    else:
        return _delimited(text, path, wanted, options)
    if frame.empty:
        raise InputError(f"{path} has no rows of data; check the file")
    decimal = options.decimal or (_decimal_mark(frame, str(path), unit) if _has_commas(frame) else ".")
    return replace(Table.of_frame(str(path), frame, unit), decimal=decimal)


def _delimited(text: str, path: Path, wanted: Collection[str], options: TableOptions) -> Table:
    layout = find_layout(text, str(path), wanted, options.delimiter, options.header)
    check_size(path, len(layout.rows), layout.width)
    written, decimal = cache(partial(_frame, layout, as_text=True)), options.decimal
    frame = written() if decimal == "," else _frame(layout, as_text=False)
    if decimal is None and (_has_commas(frame) or _points_may_group_thousands(layout)):
        frame = written()
        decimal = _decimal_mark(frame, str(path), "line")
    names = layout.header or [""] * layout.width
    return Table(str(path), frame, names, decimal or ".", layout.notes, written=written)


def _has_commas(frame: pd.DataFrame) -> bool:
    return any("," in cell and looks_numeric(cell) for _, cell in _text_cells(frame))


def _points_may_group_thousands(layout: Layout) -> bool:
    """Where commas are decimal marks, 1.200 is twelve hundred. Such files use semicolons or tabs."""
    if layout.delimiter not in ";\t":
        return False
    found = False
    for row in layout.rows:
        for number in re.findall(r"[\d.]*\.[\d.]*\d", row):
            if not re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", number):
                return False
            found = True
    # A program that writes three decimals writes them in every cell of a column.
    dotted = (
        {"." in cell for cell in column if cell}
        for column in zip(*(row.split("\t") for row in layout.rows), strict=False)
    )
    return found and (layout.delimiter == ";" or any(len(kinds) > 1 for kinds in dotted))


def _frame(layout: Layout, *, as_text: bool) -> pd.DataFrame:
    frame = pd.read_csv(
        io.StringIO("\n".join(layout.rows)),
        sep=layout.delimiter,
        header=None,
        usecols=range(layout.width),
        index_col=False,
        skipinitialspace=True,
        dtype=str if as_text else None,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
        **_EXACT,
    )
    return frame.set_axis(layout.lines)


def _text_cells(frame: pd.DataFrame) -> Iterator[tuple[object, str]]:
    for _, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            yield from as_strings(column).drop_duplicates().items()


def _decimal_mark(frame: pd.DataFrame, where: str, unit: str) -> str:
    """Choose the mark under which every number reads. "1,234" alone reads under both."""
    needs: dict[str, tuple[object, str]] = {}
    unsure = None
    for line, cell in _text_cells(frame):
        marks = [mark for mark in ".," if parse(cell, mark) is not None]
        if len(marks) == 1:
            needs.setdefault(marks[0], (line, cell))
        elif marks and re.search(r"\d[.,]\d", cell):
            unsure = unsure or (line, cell)
    if len(needs) == 1:
        return next(iter(needs))
    if needs:
        (line, cell), (other_line, other) = needs[","], needs["."]
        problem = (
            f"{cell!r} has a decimal comma, but {other!r} on {unit} {other_line} has a point; use one of them"
        )
    else:
        line, cell = unsure or (1, "")
        problem = f"{cell!r} could have a decimal mark or a thousands separator; set decimal to ',' or '.'"
    raise InputError(f"{where}, {unit} {line}: {problem}")
