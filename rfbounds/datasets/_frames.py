"""Tables that are not delimited text: Parquet, Excel workbooks, JSON Lines and JSON records."""

import io
import json
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rfbounds.datasets._files import check_size, check_unpacked
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import is_number
from rfbounds.errors import InputError
from rfbounds.model.validation import one_of


class _Written(Decimal):
    """A number that keeps its spelling, so that 1.10 can be a label."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class Sheet(NamedTuple):
    """The cells of a sheet by their row numbers, each a number or text, and a note if it was one of several.

    `uncalculated` marks the formulas that were saved without their values.
    """

    cells: pd.DataFrame
    uncalculated: pd.DataFrame
    notes: list[str]


_AS_WRITTEN = json.JSONDecoder(
    parse_float=_Written,
    parse_int=_Written,
    parse_constant=str,
    object_hook=lambda record: {key: "null" if value is None else value for key, value in record.items()},
)


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1\x15")


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or "".join(text[:1000].split()).startswith(
        ('{"', "[{")
    )


def read_parquet(content: bytes, path: Path) -> pd.DataFrame:
    with _reading(path, "Parquet file"):
        from pyarrow.parquet import read_metadata

        stored = read_metadata(io.BytesIO(content))
        check_size(path, stored.num_rows, stored.num_columns)
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
    return frame.set_axis(range(1, len(frame) + 1))


def read_sheet(content: bytes, path: Path, sheet: str | None, wanted: Collection[str]) -> Sheet:
    if not content.startswith(b"PK"):
        raise InputError(f"{path} is an old or a password-protected workbook; save it as .xlsx or as CSV")
    with _reading(path, "Excel workbook"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(f"{path} is an archive, not an Excel workbook; unpack it, or save it as CSV")
            check_unpacked(path, archive)
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no values
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
        for page in book.worksheets:
            check_size(path, page.max_row, page.max_column)
            _fill_merged(page)
        sheets = pd.read_excel(
            book, None, engine="openpyxl", header=None, dtype=object, keep_default_na=False
        )
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    chosen = one_of("sheet", sheet, filled) if sheet is not None else _the_sheet(filled, path, wanted)
    cells = pd.DataFrame(np.frompyfunc(_number_or_text, 1, 1)(filled[chosen].to_numpy()), dtype=object)
    cells.index += 1
    uncalculated = pd.DataFrame(False, cells.index, cells.columns)
    for row, column in _uncalculated(content, book[chosen]) if (cells == "").any(axis=None) else ():
        if row in cells.index and column - 1 in cells.columns:
            uncalculated.loc[row, column - 1] = True
    used = (cells != "").any()
    notes = [f"read the sheet {chosen!r} of {len(filled)}"] if sheet is None and len(filled) > 1 else []
    return Sheet(cells.loc[:, used], uncalculated.loc[:, used], notes)


def _number_or_text(cell: Any) -> Any:
    if pd.isna(cell):  # pandas gives NaN for an error, such as #DIV/0!
        return "#N/A"
    return cell if is_number(cell) else " ".join(str(cell).split())


def _uncalculated(content: bytes, page: Any) -> Iterator[tuple[int, int]]:
    """Return the row and column of each formula with no saved value. One whose value is "" has a text type."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[page.title]
        formulas.reset_dimensions()
        places = [(cell.row, cell.column) for row in formulas for cell in row if cell.data_type == "f"]
    return (
        place for place in places if page.cell(*place).value is None and page.cell(*place).data_type == "n"
    )


def _fill_merged(page: Any) -> None:
    """A cell that is merged downwards goes for each of its rows."""
    for area in [area for area in page.merged_cells.ranges if area.min_col == area.max_col]:
        page.unmerge_cells(area.coord)
        for row in range(area.min_row + 1, area.max_row + 1):
            page.cell(row, area.min_col).value = page.cell(area.min_row, area.min_col).value


def read_json(text: str, path: Path) -> tuple[pd.DataFrame, str]:
    """Return the records, with nested keys joined by points, and what the frame's index counts."""
    documents: dict[int, Any] = {}
    position, line = 0, 1
    try:
        while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            line += text.count("\n", position, start)
            document, position = _AS_WRITTEN.raw_decode(text, start)
            documents[line if line not in documents else max(documents) + 1] = document
            line += text.count("\n", start, position)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON, or is cut short ({error}); correct or remove that line"
        ) from None
    is_lines = len(documents) > 1
    records = list(documents.values()) if is_lines else _records(*documents.values())
    if not all(isinstance(record, dict) for record in records):
        raise InputError(
            f"{path} is JSON, but not a table of a known form; give a list with one object a row"
        )
    check_size(path, len(records), len({key for record in records for key in record}))
    frame = pd.json_normalize(records)
    if is_lines:
        return frame.set_axis(list(documents)), "line"
    return frame.set_axis(range(1, len(frame) + 1)), "record"


def _records(document: Any) -> list[Any]:
    """A list of records or of rows, an object with one such list, or any other of the forms that pandas writes."""
    if isinstance(document, list):
        return [dict(enumerate(row)) if isinstance(row, list) else row for row in document]
    if not isinstance(document, dict):
        return [document]
    parts = list(document.values())
    if document.keys() - {"index"} == {"columns", "data"} and all(isinstance(part, list) for part in parts):
        return [_named(document["columns"], row) for row in document["data"]]
    tables = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(part, dict) for part in parts):
        rows_are_inner = all(key.isdecimal() for part in parts for key in part)
        rows_are_outer = all(map(str.isdecimal, document))
        if rows_are_inner == rows_are_outer:
            return [None]  # it could be either way up
        return parts if rows_are_outer else pd.DataFrame(document).to_dict("records")
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        return pd.DataFrame(document).to_dict("records")
    return [None]


def _named(names: list[Any], row: Any) -> dict[str, Any] | None:
    fits = isinstance(row, list) and len(row) == len(set(map(str, names)))
    return dict(zip(map(str, names), row, strict=False)) if fits else None


def _the_sheet(sheets: dict[str, pd.DataFrame], path: Path, wanted: Collection[str]) -> str:
    names = set(map(name_key, wanted))
    fitting = [
        name
        for name, cells in sheets.items()
        if len(sheets) == 1 or names <= set(map(name_key, cells.head(50).to_numpy().ravel()))
    ]
    if not sheets:
        raise InputError(f"{path} is empty; give a file with data in it")
    if len(fitting) != 1:
        raise InputError(f"{path} has the sheets {', '.join(sheets)}; name one as sheet")
    return fitting[0]


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"reading {path} needs {error.name}; install it with: pip install pyarrow openpyxl (the extra 'tables')"
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these readers have no common error class
        raise InputError(f"{path} is a damaged {kind}, or is cut short ({error}); save it again") from None
