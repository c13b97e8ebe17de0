"""Functions of matrices whose entries are fractions or balls. Each takes a batch, as an array of objects.

Eigenvalues come from an orthogonal matrix that nearly diagonalises, and Weyl's inequality for what it leaves.
A matrix of balls counts as symmetric if it may be, and then stands for its symmetric part.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath
import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from verify.formulas.values import balls
from verify.formulas.values.balls import NAN, Ball, is_finite, sign

Matrix = np.ndarray


class Diagonalised(NamedTuple):
    """The matrix is within `error`, in Frobenius norm, of axes · diag(spectrum) · axesᵀ. The axes are orthonormal."""

    spectrum: list[Ball]
    axes: Matrix
    error: Ball

    @property
    def eigenvalues(self) -> list[Ball]:
        return [_widened(each, self.error) for each in sorted(self.spectrum)]


def _batched(signature: str, otype: type = object) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: np.vectorize(function, otypes=[otype], signature=signature)


def _is_exact(A: Matrix) -> bool:
    return all(isinstance(each, fmpq) for each in A.flat)


def _to_flint(A: Matrix) -> Any:
    return fmpq_mat(A.tolist()) if _is_exact(A) else arb_mat(A.tolist())


def _from_flint(A: Any) -> Matrix:
    return np.array([list(map(balls.tidied, row)) for row in A.tolist()], dtype=object)


def _widened(x: Ball, error: Ball) -> Ball:
    return x if sign(error) == 0 else x + arb(0, 1) * error


def _nothing(A: Matrix) -> Matrix:
    return np.full(A.shape, NAN, dtype=object)


def _is_symmetric(A: Matrix) -> bool:
    return all(map(is_finite, A.flat)) and not any(sign(each) in (-1, 1) for each in (A - A.T).flat)


def _diagonalised(A: Matrix) -> Diagonalised:
    A, size = (A + A.T) * fmpq(1, 2), len(A)
    axes = np.array([[fmpq(int(i == j)) for j in range(size)] for i in range(size)], dtype=object)
    if any(sign(A[i, j]) != 0 for i in range(size) for j in range(i)):
        axes = _approximate_axes(A)
        A = _from_flint(_to_flint(axes.T) * arb_mat(A.tolist()) * _to_flint(axes))
    spectrum = [each if isinstance(each, fmpq) else each.mid() for each in A.diagonal()]
    rest = [A[i, j] - (spectrum[i] if i == j else 0) for i, j in np.ndindex(A.shape)]
    return Diagonalised(spectrum, axes, balls.tidied(sum(map(abs, rest))))


def _approximate_axes(A: Matrix) -> Matrix:
    """Return balls around an exactly orthogonal matrix: Gram and Schmidt's, of mpmath's eigenvectors."""
    with mpmath.workprec(ctx.prec):
        middle = [[mpmath.mpf(tuple(map(int, arb(each).mid().man_exp()))) for each in row] for row in A]
        found = mpmath.eigsy(mpmath.matrix(middle))[1].T.tolist()
    columns: list[np.ndarray] = []
    for approximate in found:
        column = np.array([arb(each) for each in approximate], dtype=object)
        for earlier in columns:
            column = column - earlier * (earlier @ column)
        columns.append(column * (column @ column).rsqrt())
    return np.array(columns, dtype=object).T


def _is_semidefinite(A: Matrix, strictly: bool = False) -> float:
    """An exact matrix is so if the coefficients of its characteristic polynomial alternate in sign."""
    if not _is_symmetric(A):
        return math.nan
    if _is_exact(A):
        signs = [sign(each) for each in _to_flint(-A).charpoly().coeffs()]
    else:
        signs = [sign(_diagonalised(A).eigenvalues[0])]
    return math.nan if math.isnan(sum(signs)) else float(min(signs) > 0 if strictly else min(signs) >= 0)


def _inverse(A: Matrix) -> Matrix:
    try:
        return _from_flint(_to_flint(A).inv()) if all(map(is_finite, A.flat)) else _nothing(A)
    except ZeroDivisionError:
        return _nothing(A)


def _of_spectrum(found: Diagonalised, values: list[Ball], error: Ball) -> Matrix:
    result = (found.axes * np.array(values, dtype=object)) @ found.axes.T
    return np.frompyfunc(lambda each: _widened(each, error), 1, 1)(result)


def _with_slope(A: Matrix, function: Callable[[Ball], Ball], slope: Callable[[Ball], Ball]) -> Matrix:
    """Apply a function to a positive definite matrix. In Frobenius norm it is as Lipschitz as on the spectrum."""
    if not _is_symmetric(A) or not (found := _diagonalised(A)).eigenvalues[0] > 0:
        return _nothing(A)
    steepest = abs(slope(found.eigenvalues[0])) + abs(slope(found.eigenvalues[-1]))  # the slope is monotone
    error = found.error if sign(found.error) == 0 else steepest * found.error
    return _of_spectrum(found, list(map(function, found.spectrum)), error)


def _power(A: Matrix, p: Any) -> Matrix:
    p = np.asarray(p).item()
    if isinstance(p, fmpq) and p.q == 1:
        base = _inverse(A) if p < 0 else A
        if not all(map(is_finite, base.flat)) or abs(p) >= 2**62:
            return _nothing(A)
        return _from_flint((_to_flint(base) if abs(p) <= 64 else arb_mat(base.tolist())) ** abs(int(p.p)))
    if not (isinstance(p, fmpq) and p > 0 and _is_semidefinite(A) == 1):
        return _with_slope(A, lambda x: balls.power(x, p), lambda x: p * balls.power(x, p - 1))
    if p > 1:
        return _power(A, fmpq(p.floor())) @ _power(A, p - p.floor())
    # For p under 1, |A^p - B^p| <= |A - B|^p (Ando 1988). Raising eigenvalues to 0 at most doubles the error.
    found = _diagonalised(A)
    values = [balls.power(each, p) if each > 0 else fmpq(0) for each in found.spectrum]
    error = found.error if sign(found.error) == 0 else balls.power(2 * arb(found.error).upper(), p)
    return _of_spectrum(found, values, error)


@_batched("(n,n)->(n)")
def eigenvalues(A: Matrix) -> np.ndarray:
    return np.array(_diagonalised(A).eigenvalues if _is_symmetric(A) else [NAN] * len(A), dtype=object)


def singular_values(A: Matrix) -> np.ndarray:
    """Return them in descending order."""
    return balls.root_of_square(eigenvalues(A.mT @ A if A.shape[-1] <= A.shape[-2] else A @ A.mT))[..., ::-1]


@_batched("(n,n)->()")
def det(A: Matrix) -> Ball:
    return balls.tidied(_to_flint(A).det()) if all(map(is_finite, A.flat)) else NAN


@_batched("(n,n)->(n,n)")
def matrix_exp(A: Matrix) -> Matrix:
    return _from_flint(arb_mat(A.tolist()).exp()) if all(map(is_finite, A.flat)) else _nothing(A)


@_batched("(n,n)->(n,n)")
def matrix_log(A: Matrix) -> Matrix:
    return _with_slope(A, lambda x: balls.tidied(arb(x).log()), lambda x: 1 / x)


inverse = _batched("(n,n)->(n,n)")(_inverse)
matrix_power = _batched("(n,n),()->(n,n)")(_power)
is_semidefinite = _batched("(n,n)->()", float)(_is_semidefinite)
is_definite = _batched("(n,n)->()", float)(lambda A: _is_semidefinite(A, strictly=True))
