"""One way in for every kind of data file."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rfbounds.datasets import _binary, _frames, _workbook
from rfbounds.datasets._columns import Column, inputs_of, labels_of, listed
from rfbounds.datasets._files import decode, read_bytes
from rfbounds.datasets._libsvm import is_libsvm, read_libsvm
from rfbounds.datasets._numbers import parse
from rfbounds.datasets._openml import OPENML, openml_table
from rfbounds.datasets._reading import TableOptions, read_table
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from rfbounds.model.dataset import Dataset
from rfbounds.model.text import printable
from rfbounds.model.validation import Array, brief, one_of

Raw = tuple[np.ndarray, np.ndarray | None, list[str]]  # X, y and notes


def load(
    source: str | os.PathLike[str],
    target: Column | None = None,
    *,
    classes: Sequence[Any] | None = None,
    drop: Iterable[Column] = (),
    missing: str = "drop",
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    labels: str | os.PathLike[str] | None = None,
    sheet: str | None = None,
    one_hot: bool | Iterable[Column] = False,
    n_features: int | None = None,
    zero_based: bool | None = None,
) -> Dataset:
    """Read delimited text, Excel, Parquet, JSON, LIBSVM, NPY, NPZ, IDX or a folder of it, or fetch "openml:NAME".

    target: the column of labels, by name or by position from 0. Formats that mark their labels need none.
    classes: keep two classes, as +1 and -1. Text labels with just two values need no list.
    drop: columns to leave out.
    missing: "drop" rows with a missing input, or fill in the column's "mean".
    delimiter, decimal, header: for delimited text, where they are not to be inferred.
    labels: the IDX file of labels, if it is not beside the images.
    sheet: of a workbook that has several.
    one_hot: these columns, or with True every text column of few values, become one input a category.
    n_features, zero_based: a LIBSVM file's width, and whether its indices start at 0.

    The values are not scaled. What was dropped or converted is in the result's `notes`, and is warned of.
    """
    one_of("missing", missing, ("drop", "mean"))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"source must be a path or '{OPENML}NAME', got {brief(source)}; for arrays use Dataset(X, y)"
        )
    unwanted = _columns(drop)
    if isinstance(source, str) and source.lower().startswith(OPENML):
        table, target, others = openml_table(source[len(OPENML) :].strip(), target)
        name, unwanted = source, [*unwanted, *others]
        found: Table | Raw = table
    else:
        path = Path(source).expanduser()
        options = TableOptions(delimiter=delimiter, decimal=decimal, header=header, sheet=sheet)
        sparse = partial(read_libsvm, n_features=n_features, zero_based=zero_based)
        name = path.resolve().name
        found = _read(path, target, unwanted, options, sparse, None if labels is None else Path(labels))
    if isinstance(found, Table):
        if n_features is not None or zero_based is not None:
            raise InputError(f"{source} is no LIBSVM file; leave n_features and zero_based out")
        y = None if target is None else labels_of(found, target, classes)
        encoded = one_hot if isinstance(one_hot, bool) else _columns(one_hot)
        X, columns = inputs_of(found, [*unwanted, *([] if target is None else [target])], encoded)
        notes, mark = found.notes, found.decimal
    elif one_hot:
        raise InputError(f"{source} holds numbers alone, with no named columns; leave one_hot out")
    else:
        (X, y, notes), columns, mark = found, [], "."
    if classes is not None or (y is not None and y.dtype.kind in "OU"):
        X, y = _two_classes(X, y, classes, mark, str(source), notes)
    X, y = _complete(X.astype(float), None if y is None else y.astype(float), missing, str(source), notes)
    if notes:
        warnings.warn(printable(f"{source}: {'; '.join(notes)}"), stacklevel=2)
    return Dataset(X, y, name, columns=columns, notes=notes)


def _columns(given: Column | Iterable[Column]) -> list[Column]:
    return [given] if isinstance(given, str | int | np.integer) else list(given)


def _read(
    path: Path,
    target: Column | None,
    drop: list[Column],
    options: TableOptions,
    sparse: Callable[[str, Path], Raw],
    labels: Path | None,
) -> Table | Raw:
    if path.is_dir():
        images, marks, files = _binary.read_idx_folder(path)
        return _from_arrays(images, marks, path, target, drop, [f"joined {listed(files)}"] * (len(files) > 1))
    content = read_bytes(path)
    notes: list[str] = []
    if _binary.is_idx(content):
        X, y = _binary.read_idx(content, path, labels)
    elif _binary.is_numpy(content):
        X, y = _binary.read_numpy(content, path, target)
        target = target if y is None else None
    elif content.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        raise InputError(f"{path} is a pickle, and pickles are never loaded; save it as CSV or NPZ")
    elif not (_frames.is_parquet(content) or _workbook.is_workbook(content)) and is_libsvm(
        text := decode(content, path)
    ):
        X, y, notes = sparse(text, path)
    else:
        return read_table(path, [target] if isinstance(target, str) else [], options, content)
    return _from_arrays(X, y, path, target, drop, notes)


def _from_arrays(
    X: np.ndarray,
    y: np.ndarray | None,
    path: Path,
    target: Column | None,
    drop: list[Column],
    notes: list[str],
) -> Raw:
    if X.ndim < 2 or not X.size or X.dtype.kind == "U":
        raise InputError(
            f"{path} holds {X.dtype} values of shape {X.shape}; give one row of numbers a sample"
        )
    X = X.reshape(len(X), -1)
    if y is not None and (target is not None or y.size != len(X)):
        fault = (
            "marks its own labels; leave target out"
            if y.size == len(X)
            else f"has {len(X)} rows but {y.size} labels"
        )
        raise InputError(f"{path} {fault}")
    positions = Table(str(path), pd.DataFrame(), [""] * X.shape[1])
    removed = [positions.find(column) for column in (*drop, *([] if target is None else [target]))]
    y = y if target is None else X[:, removed[-1]]
    return np.delete(X, removed, axis=1) if removed else X, None if y is None else y.ravel(), notes


def _two_classes(
    X: np.ndarray,
    y: np.ndarray | None,
    classes: Sequence[Any] | None,
    decimal: str,
    where: str,
    notes: list[str],
) -> tuple[np.ndarray, Array]:
    if y is None:
        raise InputError(f"{where} has no labels to choose classes from; give target")
    present = sorted(pd.unique(y[~pd.isna(y)]).tolist())
    wanted = present if classes is None else np.ravel(np.array(classes, dtype=object)).tolist()
    chosen = [_label_for(each, present, decimal) for each in wanted]
    if len(chosen) != 2 or None in chosen or chosen[0] == chosen[1]:
        got = "" if classes is None else f", got {brief(classes)}"
        raise InputError(f"{where} has the labels {listed(present, 12)}; set classes to two of them{got}")
    positive, kept = y == chosen[0], (y == chosen[0]) | (y == chosen[1])
    dropped = f"; dropped {np.sum(~kept)} row(s) with another label or none" * (not kept.all())
    notes.append(f"labelled {listed(chosen[:1])} as +1 and {listed(chosen[1:])} as −1{dropped}")
    return X[kept], np.where(positive[kept], 1.0, -1.0)


def _label_for(wanted: Any, present: list[Any], decimal: str) -> Any:
    """The label that is spelled so, or else the only one that is the same number."""
    number = parse(str(wanted), ".")
    alike = [label for label in present if number is not None and parse(str(label), decimal) == number]
    exact = [label for label in present if str(label) == str(wanted)]
    return next(iter(exact), alike[0] if len(alike) == 1 else None)


def _complete(
    X: Array, y: Array | None, missing: str, where: str, notes: list[str]
) -> tuple[Array, Array | None]:
    gaps = np.isnan(X)
    if missing == "mean" and gaps.any():
        X = np.where(gaps, np.nansum(X, axis=0) / np.maximum(np.sum(~gaps, axis=0), 1), X)
        notes.append(f"filled {gaps.sum()} missing input(s) with their column's mean")
    incomplete = np.isnan(X).any(axis=1) | (False if y is None else np.isnan(y))
    if incomplete.all():
        raise InputError(
            f"every row of {where} has a missing value; drop the emptiest column, or set missing to 'mean'"
        )
    if not incomplete.any():
        return X, y
    notes.append(f"dropped {incomplete.sum()} of {len(X)} rows with a missing value")
    return X[~incomplete], None if y is None else y[~incomplete]
