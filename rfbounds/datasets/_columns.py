"""From a table to inputs and labels. Whatever is left out is counted in the table's notes."""

from collections.abc import Iterable, Sequence

import numpy as np

from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from rfbounds.model.validation import Array

ROW_NUMBER_NAMES = {"", "unnamed:0", "index", "id", "row", "no", "no.", "nr", "#"}


def inputs_and_labels(
    table: Table, target: str | int | None, drop: Iterable[str | int]
) -> tuple[Array, np.ndarray | None, list[str]]:
    """Return X with NaN where missing, y as numbers or as text, and the names of X's columns."""
    aim = None if target is None else table.find(target, "target column")
    skipped = {aim, *(table.find(name) for name in drop)}
    kept: dict[int, Array] = {}
    dropped: dict[str, list[str]] = {"of text": [], "with no values": [], "of row numbers": []}
    for column in (i for i in range(len(table.names)) if i not in skipped):
        values = table.numbers_or_none(column)
        if values is None:
            dropped["of text"].append(table.label(column))
        elif np.isnan(values).all():
            dropped["with no values"].append(table.label(column))
        elif (not kept or any(table.names)) and _numbers_the_rows(
            values, table.names[column], any(table.names)
        ):
            dropped["of row numbers"].append(table.label(column))
        else:
            kept[column] = values
    table.notes += [
        f"dropped {len(names)} column(s) {kind}: {listed(names)}" for kind, names in dropped.items() if names
    ]
    if not kept:
        raise InputError(f"{table.where} has no numeric input column; encode its categories as numbers")
    if aim is not None and not any(table.text(aim)):
        raise InputError(f"{table.where} has no values in {table.label(aim)}; choose another target")
    labels = None if aim is None else table.numbers_or_none(aim)
    y = np.array(table.text(aim), dtype=object) if aim is not None and labels is None else labels
    return np.column_stack(list(kept.values())), y, [table.label(column) for column in kept]


def listed(items: Sequence[object], most: int = 8) -> str:
    return ", ".join(
        f"{item:g}" if isinstance(item, float) else str(item) for item in items[:most]
    ) + ", ..." * (len(items) > most)


def _numbers_the_rows(values: Array, name: str, has_header: bool) -> bool:
    if name_key(name) not in ROW_NUMBER_NAMES or len(values) < 3:
        return False
    if has_header:  # a filtered or shuffled table keeps its old numbers
        known = values[~np.isnan(values)]
        return bool(np.all(known % 1 == 0)) and len(np.unique(known)) == len(known)
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))
