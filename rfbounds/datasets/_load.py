"""One way in for every kind of data file."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rfbounds.datasets import _binary
from rfbounds.datasets._columns import inputs_and_labels, listed
from rfbounds.datasets._files import check_size, decode, read_bytes
from rfbounds.datasets._libsvm import is_libsvm, read_libsvm
from rfbounds.datasets._table import Table, read_table
from rfbounds.errors import InputError
from rfbounds.model.dataset import Dataset
from rfbounds.model.validation import Array, brief, one_of

OPENML = "openml:"
Column = str | int
Raw = tuple[np.ndarray, np.ndarray | None, list[str], list[str]]  # X, y, names of the columns, notes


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
) -> Dataset:
    """Read delimited text, LIBSVM, NPY, NPZ, IDX or a folder of IDX files, or fetch "openml:NAME".

    target: the column of labels, by name or by position from 0. Formats that mark their labels need none.
    classes: keep two classes, as +1 and -1. Text labels with just two values need no list.
    drop: columns to leave out.
    missing: "drop" rows with a missing input, or fill in the column's "mean".
    delimiter, decimal, header: for delimited text, where they are not to be inferred.
    labels: the IDX file of labels, if it is not beside the images.

    The values are not scaled. What was dropped or converted is in the result's `notes`, and is warned of.
    """
    one_of("missing", missing, ("drop", "mean"))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"source must be a path or '{OPENML}NAME', got {brief(source)}; for arrays use Dataset(X, y)"
        )
    unwanted: list[Column] = [drop] if isinstance(drop, str | int) else list(drop)
    if isinstance(source, str) and source.lower().startswith(OPENML):
        name, (X, y, columns, notes) = source, _openml(source[len(OPENML) :].strip(), target, unwanted)
    else:
        path, text_options = (
            Path(source).expanduser(),
            {"delimiter": delimiter, "decimal": decimal, "header": header},
        )
        name = path.resolve().name
        X, y, columns, notes = _read(
            path, target, unwanted, text_options, None if labels is None else Path(labels)
        )
    if classes is not None or (y is not None and y.dtype.kind in "OU"):
        X, y = _two_classes(X, y, classes, str(source), notes)
    X, y = _complete(X.astype(float), None if y is None else y.astype(float), missing, str(source), notes)
    if notes:
        warnings.warn(f"{source}: {'; '.join(notes)}", stacklevel=2)
    return Dataset(X, y, name, columns=columns, notes=notes)


def _read(
    path: Path, target: Column | None, drop: list[Column], text_options: Any, labels: Path | None
) -> Raw:
    if path.is_dir():
        images, marks, files = _binary.read_idx_folder(path)
        return _from_arrays(images, marks, path, target, drop, [f"joined {listed(files)}"] * (len(files) > 1))
    content = read_bytes(path)
    if _binary.is_idx(content):
        X, y = _binary.read_idx(content, path, labels)
    elif _binary.is_numpy(content):
        X, y = _binary.read_numpy(content, path, target)
        target = target if y is None else None
    elif content.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        raise InputError(f"{path} is a pickle, and pickles are never loaded; save it as CSV or NPZ")
    elif is_libsvm(text := decode(content, path)):
        X, y = read_libsvm(text, path)
    else:
        table = read_table(path, [target] if isinstance(target, str) else [], content=content, **text_options)
        return *inputs_and_labels(table, target, drop), table.notes
    return _from_arrays(X, y, path, target, drop, [])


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
    return np.delete(X, removed, axis=1) if removed else X, None if y is None else y.ravel(), [], notes


def _openml(name: str, target: Column | None, drop: list[Column]) -> Raw:
    from sklearn.datasets import fetch_openml

    try:
        found = fetch_openml(**{"data_id": int(name)} if name.isdecimal() else {"name": name}, as_frame=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot fetch {name!r} from OpenML ({error}); check the name and the network"
        ) from None
    check_size(name, *found.frame.shape)
    frame = found.frame.set_axis(range(1, len(found.frame) + 1))
    table = Table(f"{OPENML}{name}", frame, [str(column) for column in frame.columns])
    if target is None and len(found.target_names) == 1:
        target = found.target_names[0]
    return *inputs_and_labels(table, target, drop), table.notes


def _two_classes(
    X: np.ndarray, y: np.ndarray | None, classes: Sequence[Any] | None, where: str, notes: list[str]
) -> tuple[np.ndarray, Array]:
    if y is None:
        raise InputError(f"{where} has no labels to choose classes from; give target")
    present = sorted(pd.unique(y[~pd.isna(y)]).tolist())
    known = {_spelling(label): label for label in present}
    chosen = [
        known.get(_spelling(label)) for label in (present if classes is None else np.ravel(classes).tolist())
    ]
    if len(chosen) != 2 or None in chosen or chosen[0] == chosen[1]:
        got = "" if classes is None else f", got {brief(classes)}"
        raise InputError(f"{where} has the labels {listed(present, 12)}; set classes to two of them{got}")
    positive, kept = y == chosen[0], (y == chosen[0]) | (y == chosen[1])
    dropped = f"; dropped {np.sum(~kept)} row(s) with another label or none" * (not kept.all())
    notes.append(f"labelled {listed(chosen[:1])} as +1 and {listed(chosen[1:])} as −1{dropped}")
    return X[kept], np.where(positive[kept], 1.0, -1.0)


def _spelling(label: Any) -> object:
    try:
        return float(label)
    except (TypeError, ValueError):
        return str(label)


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
