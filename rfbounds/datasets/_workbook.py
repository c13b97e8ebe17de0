"""One sheet of an Excel workbook. It is streamed, and only its filled cells are kept."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

import pandas as pd

from rfbounds.datasets._files import check_size, check_unpacked, library_errors
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import is_number
from rfbounds.errors import InputError
from rfbounds.model.validation import one_of

HEADER_ROWS = 50  # of each sheet, in which the wanted columns are looked for

Cells = dict[int, Any]  # of one row, by the numbers of their columns


class Sheet(NamedTuple):
    """The cells of a sheet by their row numbers, each a number or text, and a note if it was one of several.

    `uncalculated` marks the formulas that were saved without their values.
    """

    cells: pd.DataFrame
    uncalculated: pd.DataFrame
    notes: list[str]


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheet(content: bytes, path: Path, sheet: str | None, wanted: Collection[str]) -> Sheet:
    if not content.startswith(b"PK"):
        raise InputError(f"{path} is an old or a password-protected workbook; save it as .xlsx or as CSV")
    # The warnings are of styles and extensions, which hold no values.
    with library_errors(path, "Excel workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(f"{path} is an archive, not an Excel workbook; unpack it, or save it as CSV")
            check_unpacked(path, archive)
        import openpyxl

        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        tops = {page.title: top for page in book.worksheets if (top := _top_of(page))}
        chosen = one_of("sheet", sheet, tops) if sheet is not None else _the_sheet(tops, path, wanted)
        rows = dict(_filled_rows(book[chosen]))
        merged, places = _merged_and_uncalculated(book[chosen])
    for number, column in places:
        rows.setdefault(number, {column: "#N/A"})  # or else a row of nothing but those would pass for blank
    rows = dict(sorted(rows.items()))
    for column, first, last in merged:
        if column in rows.get(first, {}):
            for number in rows.keys() & range(first, min(last, max(rows)) + 1):
                rows[number][column] = rows[first][column]
    columns = sorted({column for row in rows.values() for column in row})
    check_size(path, len(rows), len(columns))
    values = [[row.get(column, "") for column in columns] for row in rows.values()]
    cells = pd.DataFrame(values, list(rows), columns, dtype=object)
    marks = [[(number, column) in places for column in columns] for number in rows]
    notes = [f"read the sheet {chosen!r} of {len(tops)}"] if sheet is None and len(tops) > 1 else []
    return Sheet(cells, pd.DataFrame(marks, cells.index, cells.columns), notes)


def _filled_rows(page: Any) -> Iterator[tuple[int, Cells]]:
    page.reset_dimensions()  # which count every cell that has a format, and would be filled with empty ones
    for number, row in enumerate(page.iter_rows(values_only=True), 1):
        cells = ((i, _number_or_text(cell)) for i, cell in enumerate(row, 1) if cell is not None)
        if row and (filled := {column: cell for column, cell in cells if cell != ""}):
            yield number, filled


def _number_or_text(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if is_number(cell) else " ".join(str(cell).split())


def _top_of(page: Any) -> set[str]:
    """Return what the sheet's first rows hold, as the names of columns are matched."""
    return {name_key(cell) for _, row in islice(_filled_rows(page), HEADER_ROWS) for cell in row.values()}


def _the_sheet(tops: dict[str, set[str]], path: Path, wanted: Collection[str]) -> str:
    if not tops:
        raise InputError(f"{path} is empty; give a file with data in it")
    fitting = [name for name, top in tops.items() if len(tops) == 1 or set(map(name_key, wanted)) <= top]
    if len(fitting) != 1:
        raise InputError(f"{path} has the sheets {', '.join(tops)}; name one as sheet")
    return fitting[0]


def _merged_and_uncalculated(page: Any) -> tuple[list[tuple[int, int, int]], set[tuple[int, int]]]:
    """Return the column, first row and last row of cells merged downwards, and where formulas have no saved value.

    A streamed sheet shows neither, so they come from its XML. A formula whose value is "" has a text type.
    """
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    merged, uncalculated = [], set()
    with page._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                if left == right:
                    merged.append((left, top, bottom))
            elif tag == "c" and element.get("t", "n") == "n" and not element.findtext("{*}v"):
                if element.find("{*}f") is not None:
                    uncalculated.add(coordinate_to_tuple(element.get("r")))
            elif tag == "row":
                element.clear()
    return merged, uncalculated
