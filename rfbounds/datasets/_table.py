"""A table of named columns, read from delimited text."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from rfbounds.datasets._files import check_size, decode, read_bytes
from rfbounds.datasets._layout import Layout, find_layout, name_key
from rfbounds.datasets._numbers import is_missing, looks_numeric, parse
from rfbounds.errors import InputError
from rfbounds.model.validation import Array, brief, suggestion


@dataclass
class Table:
    """Columns are read as numbers only when they are asked for, so a fault in an unused one does no harm."""

    where: str
    frame: pd.DataFrame  # its index holds each row's line in the file
    names: list[str]  # empty for a column without one
    decimal: str = "."
    notes: list[str] = field(default_factory=list)

    def label(self, column: int) -> str:
        return self.names[column] or f"column {column}"

    def find(self, wanted: str | int, role: str = "column") -> int:
        """Return the position of a column given by its name, or by its position from 0."""
        count = len(self.names)
        if isinstance(wanted, str):
            exact = [i for i, name in enumerate(self.names) if name == wanted]
            found = exact or [
                i for i, name in enumerate(self.names) if name and name_key(name) == name_key(wanted)
            ]
            if len(found) > 1:
                raise InputError(
                    f"{self.where} has {len(found)} columns named {wanted!r}; rename all but one"
                )
            if found:
                return found[0]
            wanted = int(wanted) if wanted.removeprefix("-").isdecimal() else wanted
        if isinstance(wanted, int | np.integer) and not isinstance(wanted, bool) and -count <= wanted < count:
            return int(wanted) % count
        named = [name for name in self.names if name]
        listed = ", ".join(named[:20]) + ", ..." * (len(named) > 20)
        choices = (
            f"its columns are {listed}"
            if named
            else f"it has no header, so give a position from 0 to {count - 1}"
        )
        raise InputError(
            f"{self.where} has no {role} {brief(wanted)}{suggestion(str(wanted), named)}; {choices}"
        )

    def text(self, column: int) -> list[str | None]:
        cells = ("" if pd.isna(cell) else str(cell).strip() for cell in self.frame.iloc[:, column])
        return [None if is_missing(cell) else cell for cell in cells]

    def add(self, name: str, values: Array) -> int:
        """Append a computed column, and return its position."""
        self.frame[len(self.names)] = values
        self.names = [*self.names, name]
        return len(self.names) - 1

    def numbers(self, column: int, *, may_be_infinite: bool = False) -> Array:
        """Return a column as floats, NaN where missing."""
        return cast(Array, self.numbers_or_none(column, is_needed=True, may_be_infinite=may_be_infinite))

    def numbers_or_none(
        self, column: int, *, is_needed: bool = False, may_be_infinite: bool = False
    ) -> Array | None:
        """A column that is mostly text gives None. In one that is mostly numbers, text is an error."""
        cells = self.frame.iloc[:, column]
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(cells.astype(object).fillna(""))
            parsed = [parse(str(cell), self.decimal) for cell in distinct]
            values = np.array(parsed, dtype=float)[codes]
            if (bad := np.array([number is None for number in parsed])[codes]).any():
                if not is_needed and bad.sum() > np.sum(~np.isnan(values)):
                    return None
                raise self._fault(column, bad, "is not a number; correct it, or write NA for a missing value")
        if np.isinf(values).any() and not may_be_infinite:
            raise self._fault(column, np.isinf(values), "is infinite; correct it or remove the row")
        return values

    def _fault(self, column: int, bad: np.ndarray, problem: str) -> InputError:
        row = int(bad.argmax())
        cell = brief(str(self.frame.iloc[row, column]))
        return InputError(
            f"{self.where}, line {self.frame.index[row]}: {cell} in {self.label(column)} {problem}"
        )


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    *,
    content: bytes | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', got {brief(decimal)}")
    if delimiter is not None and (
        not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n'
    ):
        raise InputError(f"delimiter must be one character, such as ';', got {brief(delimiter)}")
    layout = find_layout(decode(content or read_bytes(path), path), str(path), wanted, delimiter, header)
    check_size(path, len(layout.rows), layout.width)
    frame = _frame(layout, as_text=decimal == ",")
    commas = ("," in cell and looks_numeric(cell) for _, cell in _text_cells(frame))
    if decimal is None and (any(commas) or _points_may_group_thousands(layout)):
        frame = _frame(layout, as_text=True)
        decimal = _decimal_mark(frame, str(path))
    return Table(str(path), frame, layout.header or [""] * layout.width, decimal or ".", layout.notes)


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
    )
    return frame.set_axis(layout.lines)


def _text_cells(frame: pd.DataFrame) -> Iterator[tuple[object, str]]:
    for _, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            yield from ((line, str(cell).strip()) for line, cell in column.dropna().drop_duplicates().items())


def _decimal_mark(frame: pd.DataFrame, where: str) -> str:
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
            f"{cell!r} has a decimal comma, but {other!r} on line {other_line} has a point; use one of them"
        )
    else:
        line, cell = unsure or (1, "")
        problem = f"{cell!r} could have a decimal mark or a thousands separator; set decimal to ',' or '.'"
    raise InputError(f"{where}, line {line}: {problem}")
