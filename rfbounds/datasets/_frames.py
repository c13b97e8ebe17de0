"""Tables that are not delimited text: Parquet, JSON Lines and JSON records."""

import io
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from rfbounds.datasets._files import check_size, library_errors
from rfbounds.errors import InputError


class _Written(Decimal):
    """A number that keeps its spelling, so that 1.10 can be a label."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


_AS_WRITTEN = json.JSONDecoder(
    parse_float=_Written,
    parse_int=_Written,
    parse_constant=str,
    object_hook=lambda record: {key: "null" if value is None else value for key, value in record.items()},
)


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1\x15")


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or "".join(text[:1000].split()).startswith(
        ('{"', "[{")
    )


def read_parquet(content: bytes, path: Path) -> pd.DataFrame:
    with library_errors(path, "Parquet file"):
        from pyarrow.parquet import read_metadata

        stored = read_metadata(io.BytesIO(content))
        check_size(path, stored.num_rows, stored.num_columns)
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
    return frame.set_axis(range(1, len(frame) + 1))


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
