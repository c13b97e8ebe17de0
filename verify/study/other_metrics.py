"""Tell the rows of a log that belong to another metric from runs that were lost."""

from collections.abc import Collection

import numpy as np

from rfbounds.datasets._numbers import parse
from rfbounds.datasets._table import Table
from rfbounds.model.validation import Array

FEWEST_IN_A_PATTERN = 4


def rows_of_other_metrics(
    table: Table, has_value: np.ndarray, sizes: Array, used: Collection[int]
) -> np.ndarray:
    """A row with no value is another metric's if it has a measurement that no row with a value has.

    So it is if it has any other measurement, and the value comes at every k-th size.
    """
    theirs = np.zeros(len(has_value), dtype=bool)
    if has_value.all() or not has_value.any():
        return theirs
    is_skipped = _skipped_in_a_pattern(has_value, sizes)
    for column in set(range(len(table.names))) - set(used):
        numbers = np.array([parse(cell, table.decimal) for cell in table.text(column)], dtype=float)
        is_filled = np.isfinite(numbers)
        if np.any(numbers[is_filled] % 1):  # a measurement, and not a seed or an exit status
            is_apart = _alongside(sizes, is_filled, has_value) & (not (is_filled & has_value).any())
            theirs |= is_filled & ~has_value & (is_apart | is_skipped)
    return theirs


def _alongside(sizes: Array, theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """Two metrics start and end together. What only failed runs record, such as the time of a crash, does not."""
    logged = np.unique(sizes[ours & (sizes > 0)])
    if len(logged) < 2 or not np.any(sizes[theirs] < np.median(logged)):
        return np.zeros(len(sizes), dtype=bool)
    return (sizes < logged[-1] ** 2 / logged[-2]) & (logged[-1] > 1)  # sizes under 1 are no steps of a log


def _skipped_in_a_pattern(has_value: np.ndarray, sizes: Array) -> np.ndarray:
    every = np.unique(sizes[np.isfinite(sizes)])
    places = np.flatnonzero(np.isin(every, sizes[has_value]))
    gaps = np.diff(places)
    is_regular = len(places) >= FEWEST_IN_A_PATTERN and np.ptp(gaps[:-1]) == 0
    is_regular = is_regular and gaps[-1] <= gaps[0] and len(every) - places[-1] <= gaps[0] and gaps[0] > 1
    return ~np.isin(sizes, every[places]) & is_regular
