"""Arrays from Python, matched to their sizes: by their labels, or by position if they have none."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, brief, finite_array
from verify.models.arrays import is_foreign, with_precision
from verify.tables.spread import Spread
from verify.verdicts.intervals import DOUBLE

_SUMMARIES = {"std", "stdev", "stddev", "sd", "sem", "se", "stderr", "err", "var", "variance", "count", "ci"}
_SUMMARIES |= {"min", "max", "median", "mean", "avg", "%"}


def rows_by_size(samples: Any, sizes: Any) -> tuple[list[Array], float]:
    """Return the trials at each size, in the order of `sizes`, and their precision. A run that blew up is inf."""
    precision = DOUBLE
    if is_foreign(samples):
        samples, precision = _imported("samples", samples)
    if _is_frame(samples):
        samples = _trials_across(samples, sizes)
    table = by_size("samples", samples, sizes)
    if not np.iterable(table) or isinstance(table, str):
        raise InputError(
            f"samples must be a function or hold one row of trials for each size, got {brief(samples)}"
        )
    table = list(table)
    for row in filter(_has_index, table[:1]):
        _refuse_summaries(row.index)
    for i, row in enumerate(table):
        table[i], own = _imported(f"samples[{i}]", row)
        precision = max(precision, own)
    rows = [
        np.atleast_1d(finite_array(f"samples[{i}]", row, 0, 1, scan=False)) for i, row in enumerate(table)
    ]
    if len(rows) != len(sizes):
        raise InputError(
            f"there are {len(sizes)} sizes but samples has {len(rows)} rows; give one row a size"
        )
    for i, row in enumerate(rows):
        if np.isnan(row).any():
            raise InputError(
                f"samples[{i}][{np.isnan(row).argmax()}] is nan or masked, a lost run; repeat it, "
                "or write inf if it blew up, since the rest may look better than the truth"
            )
    return rows, precision


def _imported(name: str, value: Any) -> tuple[np.ndarray, float]:
    try:
        return with_precision(value)
    except InputError as error:
        raise InputError(f"{name} is given {error}") from None
    except ValueError:
        raise InputError(f"{name} has rows of unequal length; give one number a trial") from None


def spread_by_size(rows: list[Array], sizes: Any, **given: Any) -> Spread | None:
    """Return the spread that `std`, `stderr` and `runs` give to one mean a size, if any of them is given."""
    if all(value is None for value in given.values()):
        return None
    if any(len(row) != 1 for row in rows):
        raise InputError("with std, stderr or runs, samples must hold one mean for each size")
    arrays: dict[str, Array | None] = dict.fromkeys(given)
    for name in (name for name in given if given[name] is not None):
        arrays[name] = array = finite_array(name, by_size(name, given[name], sizes), 0, 1)
        if array.ndim and len(array) != len(rows):
            raise InputError(f"there are {len(rows)} sizes but {name} has {len(array)} values")
    return Spread.of(np.concatenate(rows), **arrays)


def by_size(name: str, values: Any, sizes: Any) -> Any:
    """Put a dict, a Series or a DataFrame in the order of `sizes`. Anything else is returned as it is."""
    if isinstance(values, Mapping):
        labels, entries = list(values), list(values.values())
    elif _has_index(values):
        labels, entries = list(values.index), list(values.to_numpy())
    else:
        return values
    shares_index = _has_index(sizes) and not isinstance(values, Mapping) and labels == list(sizes.index)
    if (order := _order_of_sizes(labels, sizes)) is not None:
        if shares_index and order != list(range(len(order))):
            raise InputError(f"the labels of {name} could be sizes or row numbers; pass {name}.to_numpy()")
        return [entries[i] for i in order]
    if shares_index:
        return entries
    if _has_index(sizes) and (order := _order(labels, list(sizes.index))) is not None:
        return [entries[i] for i in order]
    if not isinstance(values, Mapping) and _are_positions(values.index, sizes):
        return entries
    raise InputError(
        f"{name} is labelled {brief(labels)}, which are not the sizes {brief(_numbers(sizes))}; "
        "label it by size, or pass a plain array in the order of the sizes"
    )


def _are_positions(labels: Any, sizes: Any) -> bool:
    """Return whether this is the index that pandas gives where nobody has labelled anything, or a slice of it.

    A slice could be labels after all, so it must run the same way as the sizes.
    """
    is_plain = type(labels).__name__ == "RangeIndex" and labels.step == 1 and labels.name is None
    return is_plain and (labels.start == 0 or bool(np.all(np.diff(sizes) > 0)))


def _order_of_sizes(labels: Any, sizes: Any) -> list[int] | None:
    """Where each size stands among the labels. Either may have been kept in single precision."""
    in_double = _order(_numbers(labels), _numbers(sizes))
    return in_double or _order(*(_in_single_precision(_numbers(each)) for each in (labels, sizes)))


def _in_single_precision(numbers: list[float | None]) -> list[float | None]:
    with np.errstate(over="ignore"):
        return [None if number is None else float(np.float32(number)) for number in numbers]


def _trials_across(frame: Any, sizes: Any) -> Any:
    """Return the table with one row a size and one column a trial."""
    has_sizes_as_rows = _order_of_sizes(frame.index, sizes) is not None
    if _order_of_sizes(frame.columns, sizes) is not None:
        if has_sizes_as_rows:
            raise InputError(
                "both the rows and the columns of samples are labelled by the sizes; pass an array"
            )
        frame = frame.T
    elif (
        not has_sizes_as_rows
        and not _are_positions(frame.columns, sizes)
        and _has_some_sizes(frame.columns, sizes)
    ):
        raise InputError(
            f"the columns of samples, {brief(list(frame.columns))}, are only partly the sizes; "
            "label them by size, or pass an array with one row a size"
        )
    _refuse_summaries(frame.columns)
    for name, column in frame.items():
        if _order_of_sizes(column, sizes) is not None:
            raise InputError(
                f"the column {name!r} of samples holds the sizes; make it the index, with set_index"
            )
    return frame


def _has_some_sizes(labels: Any, sizes: Any) -> bool:
    return not {*_in_single_precision(_numbers(labels))}.isdisjoint(_in_single_precision(_numbers(sizes)))


def are_summaries(labels: Any) -> bool:
    """Return whether the labels are such as std, or quantiles. Trials have one name but for their numbers."""
    names = [re.sub("(?<=[a-z])(?=[A-Z])", " ", str(label)).lower() for label in labels]
    words = [set(re.findall("[a-z]+|%", name)) for name in names]
    is_named_so = any((own - set.intersection(*words)) & _SUMMARIES for own in words)
    return is_named_so or (
        len(names) > 1 and all(isinstance(label, float) and 0 < label < 1 for label in labels)
    )


def _refuse_summaries(labels: Any) -> None:
    if are_summaries(labels):
        raise InputError(
            f"samples has the columns {', '.join(map(str, labels[:4]))}, so its columns are not trials; "
            "give the trials themselves, or the column of means with std= and runs="
        )


def _order(labels: list[Any], wanted: list[Any]) -> list[int] | None:
    """Where each wanted label stands, if the two lists hold the same ones, each once."""
    places = {label: i for i, label in enumerate(labels)}
    is_same = len(places) == len(labels) == len(wanted) and places.keys() == set(wanted)
    return [places[label] for label in wanted] if is_same else None


def _numbers(labels: Any) -> list[float | None]:
    """To 12 digits, so that a size that went through a file still matches. The label "32" is a number."""

    def number(label: Any) -> float | None:
        try:
            return float(f"{float(label):.12g}")
        except (TypeError, ValueError):
            return None

    return list(map(number, labels))


def _has_index(values: Any) -> bool:
    return hasattr(values, "to_numpy") and not callable(getattr(values, "index", len))


def _is_frame(values: Any) -> bool:
    return _has_index(values) and hasattr(values, "columns")
