"""A table of named columns, from a file of any format."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
import pandas as pd

from rfbounds.datasets._decimal_mark import decimal_mark
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import is_number, parse
from rfbounds.errors import InputError
from rfbounds.model.validation import Array, brief, suggestion


@dataclass
class Table:
    """Columns are read as numbers only when they are asked for, so a fault in an unused one does no harm.

    frame: its index counts the file's lines, or another `unit`.
    names: empty for a column without one.
    written: gives the cells as they were written, where the frame has turned them into numbers.
    categories: the columns that the source declares to be no numbers, however they look.
    uncalculated: the columns that hold a formula which was saved without its value.
    mark_set_by: if the whole table does not settle the decimal mark, the columns that were read so far.
    """

    where: str
    frame: pd.DataFrame
    names: list[str]
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    written: Callable[[], pd.DataFrame] | None = None
    categories: set[int] = field(default_factory=set)
    uncalculated: set[int] = field(default_factory=set)
    mark_set_by: list[int] | None = None

    @classmethod
    def of_frame(cls, where: str, frame: pd.DataFrame, unit: str = "row") -> Self:
        return cls(where, frame, [str(name).strip() for name in frame.columns], unit=unit)

    def rows(self, kept: np.ndarray) -> Self:
        return replace(self, frame=self.frame[kept])

    def with_column(self, name: str, cells: pd.Series) -> Self:
        """Return the table with these cells in the column of this name, which is added if there is none."""
        names = self.names if name in self.names else [*self.names, name]

        def changed(frame: pd.DataFrame) -> pd.DataFrame:
            frame = frame.loc[cells.index].set_axis(range(frame.shape[1]), axis=1)
            frame[names.index(name)] = cells
            return frame

        written = self.written
        return replace(
            self, frame=changed(self.frame), names=names, written=written and (lambda: changed(written()))
        )

    def place(self, row: int) -> str:
        return f"{self.where}, {self.unit} {self.frame.index[row]}"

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
                    f"{self.where} has {len(found)} columns named {wanted!r} or alike "
                    f"({', '.join(self.names[i] for i in found)}); spell one exactly, or rename the others"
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

    def text(self, column: int) -> list[str]:
        """Return a column as it was written, with "" for an empty cell."""
        numbers, labels = self.labels(column)
        return list(labels[numbers])

    def labels(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's place among the column's distinct texts, and those in sorted order."""
        cells = self.frame.iloc[:, column]
        if self.written and not pd.api.types.is_string_dtype(cells):
            cells = self.written().iloc[:, column].loc[cells.index]
        is_text = pd.api.types.is_string_dtype(cells)
        numbers, distinct = pd.factorize(cells if is_text else as_strings(cells), use_na_sentinel=False)
        texts = [
            unicodedata.normalize("NFC", cell) for cell in as_strings(pd.Series(distinct))
        ]  # é has two encodings
        places, labels = pd.factorize(np.array(texts, dtype=object), sort=True)
        return places[numbers], labels

    def codes(self, column: int) -> np.ndarray:
        """Return a number for each distinct cell, in sorted order, and -1 for an empty one. It is quick on numbers."""
        if pd.api.types.is_numeric_dtype(cells := self.frame.iloc[:, column]):
            return pd.factorize(cells, sort=True)[0]
        numbers, labels = self.labels(column)
        return np.where(labels[numbers] == "", -1, numbers)

    def written_numbers(self, column: int) -> Array:
        """Return the number that each cell spells, NaN where it spells none. A float32 0.1 is 0.1."""
        marks = np.where(self._are_stored_numbers(column), ".", self.decimal)
        return np.array(list(map(parse, self.text(column), marks.tolist())), dtype=float)

    def numbers(self, column: int, *, may_be_infinite: bool = False) -> Array:
        """Return a column as floats, NaN where missing."""
        return cast(Array, self.numbers_or_none(column, is_needed=True, may_be_infinite=may_be_infinite))

    def numbers_or_none(
        self, column: int, *, is_needed: bool = False, may_be_infinite: bool = False
    ) -> Array | None:
        """A column that is mostly text gives None. In one that is mostly numbers, text is an error."""
        cells = self.frame.iloc[:, column]
        if column in self.uncalculated:
            raise InputError(
                f"{self.where} has formulas in {self.label(column)} that were saved without their values; "
                "open it in a spreadsheet, recalculate and save"
            )
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            self._settle_mark(column)
            is_stored = self._are_stored_numbers(column)
            codes, distinct = pd.factorize(as_strings(cells.mask(is_stored)))
            parsed = [parse(cell, self.decimal) for cell in distinct]
            values = np.array(parsed, dtype=float)[codes]
            values[is_stored] = cells[is_stored].to_numpy(dtype=float)
            if (bad := np.array([number is None for number in parsed])[codes]).any():
                if not is_needed and bad.sum() > np.sum(~np.isnan(values)):
                    return None
                raise self._fault(column, bad, "is not a number; correct it, or write NA for a missing value")
        if np.isinf(values).any() and not may_be_infinite:
            raise self._fault(column, np.isinf(values), "is infinite; correct it or remove the row")
        return values

    def _settle_mark(self, column: int) -> None:
        if self.mark_set_by is not None:
            self.mark_set_by.append(column)
            self.decimal = decimal_mark(self.frame.iloc[:, self.mark_set_by], self.where, self.unit)

    def _are_stored_numbers(self, column: int) -> np.ndarray:
        cells = self.frame.iloc[:, column]
        if pd.api.types.is_object_dtype(cells):
            return np.array(list(map(is_number, cells)), dtype=bool)
        return np.full(len(cells), pd.api.types.is_numeric_dtype(cells))

    def _fault(self, column: int, bad: np.ndarray, problem: str) -> InputError:
        row = int(bad.argmax())
        cell = brief(str(self.frame.iloc[row, column]))
        if re.match(r"\[.*[ ,].*\]$", str(self.frame.iloc[row, column]), re.DOTALL):
            problem = "is a list; give each entry a row of its own, as pandas' DataFrame.explode does"
        return InputError(f"{self.place(row)}: {cell} in {self.label(column)} {problem}")


def as_strings(cells: pd.Series) -> pd.Series:
    if str(cells.dtype).lower() == "float32":  # with the digits that it has, and not those of a double
        cells = pd.Series(cells.to_numpy("float32", na_value=np.nan).astype(str), cells.index).where(
            cells.notna()
        )
    return cells.astype(object).where(cells.notna(), "").map(lambda cell: str(cell).strip())
