"""The operations that NumPy lacks, on batches of floating-point numbers. A value that does not exist is NaN."""

from collections.abc import Callable
from functools import wraps

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from rfbounds.model.validation import Array

ROUND_OFF = 1e-14  # relative. A root of 10^18 is off by 2e-15, since its exponent is rounded too.
NEARLY = 1e-9  # relative to its largest entry, by which a matrix may miss being symmetric or semidefinite


def snapped(values: ArrayLike, tolerance: float = ROUND_OFF) -> Array:
    """Return the values, with the whole number in place of each that just misses one, as 64^(1/3) does."""
    nearest = np.rint(values)
    with np.errstate(invalid="ignore"):  # inf - inf
        return np.where(np.abs(values - nearest) <= tolerance * np.abs(nearest), nearest, values)


def comparison(test: Callable[[Array, Array], ArrayLike]) -> Callable[[Array, Array], Array]:
    """Return a test whose value is 1 or 0, or NaN where a side has no value."""
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(snapped(a), snapped(b)))


def root(x: Array, degree: Array) -> Array:
    return np.where(degree % 2 == 1, np.sign(x) * np.abs(x) ** (1 / degree), x ** (1 / degree))


def factorial(n: Array) -> Array:
    return np.where(n >= 0, special.gamma(n + 1), np.nan)


def p_norm(x: Array, p: Array) -> Array:
    unit = np.abs(x).max(axis=-1, keepdims=True)
    unit = np.where(unit == 0, 1, unit)
    return np.where(p > 0, unit[..., 0] * (np.abs(x / unit) ** p[..., None]).sum(axis=-1) ** (1 / p), np.nan)


def are_equal(A: Array, B: Array) -> Array:
    gap, size = (np.abs(each).max(axis=-1) for each in (A - B, np.abs(A) + np.abs(B)))
    return np.where(np.isnan(gap), np.nan, gap <= NEARLY * size)


def where_defined(
    function: Callable[..., Array], is_defined: Callable[[Array], np.ndarray | bool] = lambda A: True
) -> Callable[..., Array]:
    """Return a function of matrices that gives NaN for those at which LAPACK would fail for the whole batch."""

    @wraps(function)
    def guarded(A: Array, *others: Array) -> Array:
        stand_in = np.eye(*A.shape[-2:])
        is_good = np.array(np.isfinite(A).all(axis=(-2, -1)))
        A = np.where(is_good[..., None, None], A, stand_in)
        is_good &= is_defined(A)
        result = function(np.where(is_good[..., None, None], A, stand_in), *others)
        rank = result.ndim - np.broadcast(is_good, *others).ndim
        return np.where(is_good.reshape(is_good.shape + (1,) * rank), result, np.nan)

    return guarded


def is_symmetric(A: Array) -> np.ndarray:
    return np.abs(A - A.mT).max(axis=(-2, -1)) <= NEARLY * np.abs(A).max(axis=(-2, -1))


eigenvalues = where_defined(np.linalg.eigvalsh, is_symmetric)
singular_values = where_defined(np.linalg.svdvals)
det = where_defined(np.linalg.det)
inverse = where_defined(np.linalg.inv, lambda A: np.linalg.slogdet(A).sign != 0)


def is_semidefinite(A: Array, *, strictly: bool = False) -> Array:
    spectrum = eigenvalues(A)
    lowest, doubt = spectrum[..., 0], ROUND_OFF * np.abs(spectrum).max(axis=-1)
    return np.where(np.isnan(lowest), np.nan, lowest > doubt if strictly else lowest >= -doubt)


def matrix_power(A: Array, p: Array) -> Array:
    if p.size == 1 and (whole := snapped(p).item()) % 1 == 0 and abs(whole) < 2**62:
        return np.linalg.matrix_power(inverse(A) if whole < 0 else A, abs(int(whole)))
    return _of_spectrum(lambda spectrum, p: spectrum ** p[..., None])(A, p)


def matrix_log(A: Array) -> Array:
    return _of_spectrum(np.log)(A)


def matrix_exp(A: Array) -> Array:
    if (is_symmetric(A) | ~np.isfinite(A).all(axis=(-2, -1))).all():
        return _of_spectrum(np.exp)(A)
    return where_defined(linalg.expm, lambda A: np.abs(A).max(axis=(-2, -1)) < 1e6)(A)


def _of_spectrum(function: Callable[..., Array]) -> Callable[..., Array]:
    """Return the function on symmetric matrices. An eigenvalue that only round-off makes negative changes sign."""

    def apply(A: Array, *others: Array) -> Array:
        spectrum, axes = np.linalg.eigh(A)
        is_small = np.abs(spectrum) <= NEARLY * np.abs(spectrum).max(axis=-1, keepdims=True)
        spectrum = spectrum if function is np.exp else np.where(is_small, np.abs(spectrum), spectrum)
        return (axes * function(spectrum, *others)[..., None, :]) @ axes.mT

    return where_defined(apply, is_symmetric)
