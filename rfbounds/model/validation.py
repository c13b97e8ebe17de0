"""Checks on arguments. Each failure is a one-line InputError with the value and the way out."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfbounds.errors import InputError

Array = NDArray[np.float64]


def brief(value: object) -> str:
    """Return a repr that fits on one line."""
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
    return text if len(text) <= 60 else text[:57] + "..."


def whole(name: str, value: object, minimum: int = 1) -> int:
    """Return value as an int of at least minimum."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, got {brief(value)}")
    return int(value)


def real(name: str, value: object) -> float:
    """Return value as a finite float."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, got {brief(value)}")
    return float(value)


def positive(name: str, value: object) -> float:
    """Return value as a finite float above zero."""
    number = real(name, value)
    if number <= 0:
        raise InputError(f"{name} must be above 0, got {number}")
    return number


def non_negative(name: str, value: object) -> float:
    """Return value as a finite float of at least zero."""
    number = real(name, value)
    if number < 0:
        raise InputError(f"{name} must be 0 or more, got {number}")
    return number


def finite_array(name: str, value: ArrayLike, *ndims: int, scan: bool = True) -> Array:
    """Return value as a non-empty, finite float array with one of the given numbers of axes.

    Without `scan`, finding values that are not finite is left to the caller.
    """
    try:
        if np.iscomplexobj(value) or np.ma.is_masked(value):
            raise TypeError
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a dense, rectangular array of real numbers, got {brief(value)}"
        ) from None
    if array.ndim not in ndims or array.size == 0:
        axes = " or ".join(f"{ndim}-D" for ndim in ndims)
        raise InputError(f"{name} must be a non-empty {axes} array, got shape {array.shape}")
    if scan and not np.isfinite(array).all():
        at = np.argwhere(~np.isfinite(array))[0].tolist()
        found = "NaN" if np.isnan(array[tuple(at)]) else array[tuple(at)]
        raise InputError(f"{name}{at or ''} is {found}; drop or fill the values that are not finite")
    return array


def frozen_array(name: str, value: ArrayLike, *ndims: int) -> Array:
    """Return a checked, read-only copy of value."""
    array = finite_array(name, value, *ndims).copy()
    array.flags.writeable = False
    return array


def design_and_labels(Phi: ArrayLike, y: ArrayLike, *, scan: bool = True) -> tuple[Array, Array]:
    """Return Phi, shape (n, p), and y, shape (n,) or (n, k), checked against each other."""
    features, labels = finite_array("Phi", Phi, 2, scan=scan), finite_array("y", y, 1, 2)
    if len(features) != len(labels):
        raise InputError(f"Phi has {len(features)} rows but y has {len(labels)}; give one label a row")
    return features, labels


def suggestion(name: str, known: Collection[str]) -> str:
    """Return " (did you mean ...?)" for the nearest known name, or nothing if none is near."""
    lowered = {option.lower(): option for option in known}
    near = difflib.get_close_matches(name.lower(), lowered, n=1)
    return f" (did you mean {lowered[near[0]]!r}?)" if near else ""


def one_of(kind: str, name: object, known: Collection[str], otherwise: str = "") -> str:
    """Return name if it is known; else suggest the nearest known name."""
    if isinstance(name, str) and name in known:
        return name
    hint = suggestion(name, known) if isinstance(name, str) else ""
    choices = ", ".join(known) + (f", or {otherwise}" if otherwise else "")
    raise InputError(f"unknown {kind} {brief(name)}{hint}; choose from {choices}")
