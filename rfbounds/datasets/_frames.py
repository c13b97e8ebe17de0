"""Tables that are not delimited text: Parquet, Excel workbooks, JSON Lines and JSON records."""

import io
import json
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from rfbounds.datasets._files import MAX_BYTES, check_size
from rfbounds.datasets._layout import name_key
from rfbounds.errors import InputError
from rfbounds.model.validation import one_of

# Numbers stay as they were written, so that 1.10 can be a label and no digit is lost.
_AS_TEXT = json.JSONDecoder(
    parse_float=str,
    parse_int=str,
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


def sheet_as_csv(
    content: bytes, path: Path, sheet: str | None, wanted: Collection[str]
) -> tuple[str, list[str]]:
    """Return one sheet as text, a line for each of its rows, and a note if it was chosen among several."""
    if not content.startswith(b"PK"):
        raise InputError(f"{path} is an old or a password-protected workbook; save it as .xlsx or as CSV")
    with _reading(path, "Excel workbook"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(f"{path} is an archive, not an Excel workbook; unpack it, or save it as CSV")
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB; use a part of it")
        import openpyxl  # noqa: F401  (so that a missing extra is named in our words)

        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no values
            sheets = pd.read_excel(
                io.BytesIO(content), None, header=None, dtype=object, keep_default_na=False
            )
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    chosen = one_of("sheet", sheet, filled) if sheet is not None else _the_sheet(filled, path, wanted)
    cells = filled[chosen].map(lambda cell: " ".join(cell.split()) if isinstance(cell, str) else cell)
    cells = cells.loc[:, (cells != "").any()]
    notes = [f"read the sheet {chosen!r} of {len(filled)}"] if sheet is None and len(filled) > 1 else []
    return cells.to_csv(header=False, index=False, lineterminator="\n", na_rep="#N/A"), notes


def read_json(text: str, path: Path) -> tuple[pd.DataFrame, str]:
    """Return the records, with nested keys joined by points, and what the frame's index counts."""
    documents: dict[int, Any] = {}
    position, line = 0, 1
    try:
        while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            line += text.count("\n", position, start)
            document, position = _AS_TEXT.raw_decode(text, start)
            documents[line if line not in documents else max(documents) + 1] = document
            line += text.count("\n", start, position)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON, or is cut short ({error}); correct or remove that line"
        ) from None
    is_lines = len(documents) > 1
    records = list(documents.values()) if is_lines else _records(*documents.values())
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is JSON, but not a table; give one object for each row")
    check_size(path, len(records), len({key for record in records for key in record}))
    frame = pd.json_normalize(records)
    return frame.set_axis(
        list(documents) if is_lines else range(1, len(frame) + 1)
    ), "line" if is_lines else "record"


def _records(document: Any) -> list[Any]:
    """A list of records, an object with one such list, or an object of columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(lists) == 1:
        return lists[0]
    if all(isinstance(column, dict) for column in document.values()):
        return pd.DataFrame(document).to_dict("records")
    if (
        all(isinstance(column, list) for column in document.values())
        and len(set(map(len, document.values()))) == 1
    ):
        return pd.DataFrame(document).to_dict("records")
    return [None]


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
            f"reading {path} needs {error.name}; install it with: pip install pyarrow openpyxl"
        ) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these readers have no common error class
        raise InputError(f"{path} is a damaged {kind}, or is cut short ({error}); save it again") from None
