"""From a table to inputs and labels. Whatever is left out is counted in the table's notes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rfbounds.datasets._files import check_size
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import is_missing
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from rfbounds.model.validation import Array

Column = str | int
ROW_NUMBER_NAMES = {"", "unnamed:0", "index", "id", "row", "no", "no.", "nr", "#"}
MOST_CATEGORIES = 64  # with more, a column is taken for names or prose, unless one_hot lists it


def inputs_of(
    table: Table, skipped: Iterable[Column], one_hot: bool | Sequence[Column]
) -> tuple[Array, list[str]]:
    """Return X with NaN where missing, and the names of its columns."""
    unwanted = set(map(table.find, skipped))
    chosen = set() if isinstance(one_hot, bool) else set(map(table.find, one_hot))
    kept: list[tuple[str, Array]] = []
    dropped: dict[str, list[str]] = {"of text": [], "with no values": [], "of row numbers": []}
    for column in (i for i in range(len(table.names)) if i not in unwanted):
        values = None if column in chosen | table.categories else table.numbers_or_none(column)
        if values is None and (column in chosen or (one_hot is True and _has_few_values(table, column))):
            kept += _indicators(table, column, len(kept))
        elif values is None:
            dropped["of text"].append(table.label(column))
        elif np.isnan(values).all():
            dropped["with no values"].append(table.label(column))
        elif (not kept or any(table.names)) and _numbers_the_rows(
            values, table.names[column], any(table.names)
        ):
            dropped["of row numbers"].append(table.label(column))
        else:
            kept.append((table.label(column), values))
    for kind, names in dropped.items():
        if names:
            hint = " (name one in one_hot, or --one-hot, to keep its categories)" if kind == "of text" else ""
            table.notes.append(f"dropped {len(names)} column(s) {kind}: {listed(names)}{hint}")
    if not kept:
        raise InputError(f"{table.where} has no numeric input column; set one_hot to use its categories")
    return np.column_stack([values for _, values in kept]), [name for name, _ in kept]


def labels_of(table: Table, target: Column, classes: Sequence[Any] | None) -> np.ndarray:
    """Return numbers, or else text with None where missing. Classes are always text, so that no two can merge."""
    column = table.find(target, "target column")
    numbers = table.numbers_or_none(column) if classes is None else None
    if numbers is not None and not np.isnan(numbers).all():
        return numbers  # without its text, for which the whole file is parsed again
    named = [] if classes is None else [str(each) for each in np.ravel(np.array(classes, dtype=object))]
    text = [cell if cell in named else category(cell) for cell in table.text(column)]
    if not any(text):
        raise InputError(f"{table.where} has no values in {table.label(column)}; choose another target")
    return np.array(text, dtype=object) if numbers is None else numbers


def listed(items: Sequence[object], most: int = 8) -> str:
    return ", ".join(
        f"{item:g}" if isinstance(item, float) else str(item) for item in items[:most]
    ) + ", ..." * (len(items) > most)


def category(cell: str) -> str | None:
    """Among categories, None is one of them."""
    return None if is_missing(cell) and cell.lower() != "none" else cell


def _has_few_values(table: Table, column: int) -> bool:
    count = len(set(table.text(column)))
    return count <= MOST_CATEGORIES and count < len(table.frame)


def _indicators(table: Table, column: int, columns_before: int) -> list[tuple[str, Array]]:
    codes, names = pd.factorize(np.array(list(map(category, table.text(column))), dtype=object), sort=True)
    check_size(table.where, len(codes), columns_before + len(names))
    table.notes.append(f"made {len(names)} one-hot columns of {table.label(column)}")
    return [
        (f"{table.label(column)}={name}", np.where(codes < 0, np.nan, codes == code))
        for code, name in enumerate(names)
    ]


def _numbers_the_rows(values: Array, name: str, has_header: bool) -> bool:
    if name_key(name) not in ROW_NUMBER_NAMES or len(values) < 3:
        return False
    if has_header:  # a filtered or shuffled table keeps its old numbers
        known = values[~np.isnan(values)]
        return bool(np.all(known % 1 == 0)) and len(np.unique(known)) == len(known)
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))
