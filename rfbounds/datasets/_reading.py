"""Read a table, whatever its format."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from rfbounds.datasets import _frames, _workbook
from rfbounds.datasets._decimal_mark import decimal_mark, has_commas
from rfbounds.datasets._files import check_size, decode, read_bytes
from rfbounds.datasets._layout import Layout, find_layout
from rfbounds.datasets._table import Table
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
    if _workbook.is_workbook(content):
        return _from_sheet(_workbook.read_sheet(content, path, options.sheet, wanted), path, wanted, options)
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
    return _with_mark(Table.of_frame(str(path), frame, unit), options.decimal, is_open=has_commas(frame))


def _from_sheet(sheet: _workbook.Sheet, path: Path, wanted: Collection[str], options: TableOptions) -> Table:
    """The header and the rows are found as in delimited text, but the cells keep their types."""
    lines = sheet.cells.to_csv(header=False, index=False, lineterminator="\n").splitlines()
    gaps = np.diff(sheet.cells.index, prepend=1)  # so that each row's line has its number
    text = "".join("\n" * gap + line for gap, line in zip(gaps.tolist(), lines, strict=True))
    layout = find_layout(text, str(path), wanted, ",", options.header)
    frame, uncalculated = (each.loc[layout.lines] for each in (sheet.cells, sheet.uncalculated))
    table = Table(str(path), frame, layout.header or [""] * layout.width, notes=sheet.notes + layout.notes)
    table.uncalculated = set(np.flatnonzero(uncalculated.any()).tolist())
    return _with_mark(table, options.decimal, is_open=has_commas(frame))


def _delimited(text: str, path: Path, wanted: Collection[str], options: TableOptions) -> Table:
    layout = find_layout(text, str(path), wanted, options.delimiter, options.header)
    check_size(path, len(layout.rows), layout.width)
    written, decimal = cache(partial(_frame, layout, as_text=True)), options.decimal
    frame = written() if decimal == "," else _frame(layout, as_text=False)
    is_open = decimal is None and (has_commas(frame) or _points_may_group_thousands(layout))
    names = layout.header or [""] * layout.width
    table = Table(str(path), written() if is_open else frame, names, notes=layout.notes, written=written)
    return _with_mark(table, decimal, is_open=is_open)


def _with_mark(table: Table, stated: str | None, *, is_open: bool) -> Table:
    """Where the whole table does not settle it, the fault may lie in a column that is never used."""
    if stated or not is_open:
        return replace(table, decimal=stated or ".")
    try:
        return replace(table, decimal=decimal_mark(table.frame, table.where, table.unit))
    except InputError:
        return replace(table, mark_set_by=[])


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
        io.BytesIO("\n".join(layout.rows).encode()),  # a StringIO would take four bytes a letter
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
