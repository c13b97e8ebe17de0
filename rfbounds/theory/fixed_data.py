"""The error of ridge on fixed, real data, averaged over W.

The fixed point is that of Liao, Couillet and Mahoney (2020). The form of the test error was derived for
this project.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.activations import ACTIVATIONS
from rfbounds.model.laws import Gaussian
from rfbounds.model.validation import Array

MIN_NORM_RIDGE = 1e-11
LOST_FREEDOM = 0.05  # the degrees of freedom that this stand-in for no ridge may cost
MAX_STEPS = 60
COVERED = ("relu", "cos_sin", "erf", "identity")


class Errors(NamedTuple):
    test: float
    train: float


def fixed_data_risk(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    y_test: ArrayLike,
    *,
    m: int,
    activation: str = "cos_sin",
    lam: float = 0.0,
) -> Errors:
    """Return the mean test and training MSE of ridge on m random features. lam = 0 is the min-norm fit.

    The formula is a limit in which n, m and d are all large. Raises ArithmeticError if its fixed point is not
    found, or if lam = 0 and the kernel is too close to singular.
    """
    return FixedData(X, y, X_test, y_test, activation).errors(m, lam)


class FixedData:
    """One kernel for each block of the activation, on and between the training and test points."""

    def __init__(
        self, X: ArrayLike, y: ArrayLike, X_test: ArrayLike, y_test: ArrayLike, activation: str
    ) -> None:
        X, X_test = check.finite_array("X", X, 2), check.finite_array("X_test", X_test, 2)
        self._y, self._y_test = check.finite_array("y", y, 1), check.finite_array("y_test", y_test, 1)
        if X.shape[1] != X_test.shape[1] or (len(X), len(X_test)) != (len(self._y), len(self._y_test)):
            shapes = ", ".join(str(array.shape) for array in (X, self._y, X_test, self._y_test))
            raise InputError(f"X, y, X_test and y_test have shapes {shapes}; give one label a row, and one d")
        self._sigma = ACTIVATIONS[check.one_of("activation", activation, COVERED)]
        n, linear = len(X), activation == "identity"
        self._rank = int(np.linalg.matrix_rank(X)) if linear else len(np.unique(X, axis=0))
        self._has_peak = not linear or self._rank < X.shape[1]  # d linear features span all that there is
        pieces = [self._kernels(np.vstack([X, part])) for part in np.split(X_test, range(n, len(X_test), n))]
        self._K = pieces[0][:, :n, :n].copy()
        self._k = np.concatenate([piece[:, :n, n:] for piece in pieces], axis=2)
        self._k_self = np.concatenate([np.einsum("aii->ai", piece)[:, n:] for piece in pieces], axis=1)

    def errors(self, m: int, lam: float = 0.0) -> Errors:
        m, lam = check.whole("m", m), check.non_negative("lam", lam)
        K, n = self._K, len(self._y)
        if lam == 0 and m * len(K) == self._rank and self._has_peak:
            return Errors(math.inf, 0.0) if self._rank == n else Errors(math.inf, math.nan)
        rho = n * (lam or MIN_NORM_RIDGE * float(np.einsum("aii->", K)) / n)
        delta, Q, KQ, T = self._fixed_point(m, rho)
        if lam == 0 and min(m * len(K), self._rank) - (n - rho * np.trace(Q)) > LOST_FREEDOM:
            raise ArithmeticError(
                f"the kernel of these points is too close to singular to predict the min-norm fit at m = {m}; "
                "give lam > 0"
            )
        alpha = Q @ self._y
        v = np.linalg.solve(np.diag(m * (1 + delta) ** 2) - T, K @ alpha @ alpha)
        h = Q @ np.tensordot(1 / (1 + delta), self._k, 1)
        unexplained = self._k_self + np.sum(h * (K @ h - 2 * self._k), axis=1)
        test = np.mean((self._y_test - self._y @ h) ** 2 + v @ unexplained)
        train = rho**2 / n * (alpha @ alpha + v @ np.sum(KQ * Q, axis=(1, 2)))
        return Errors(float(test), float(train))

    def _kernels(self, X: Array) -> Array:
        """E_w f(w.u) f(w.u') is the feature covariance of Gaussian data, with the roles of w and x swapped."""
        gram, rows = self._sigma.gram(Gaussian(X.shape[1]), X / np.sqrt(X.shape[1])), len(X)
        assert gram is not None
        return np.array([gram[i : i + rows, i : i + rows] for i in range(0, len(gram), rows)])

    def _start(self, m: int, rho: float) -> Array:
        """From the ceiling Newton's method falls monotonically. With one block, its eigenvalues give the root."""
        from scipy.optimize import brentq

        def gap(delta: float) -> float:
            return delta - float(np.sum(self._eigenvalues / (self._eigenvalues / (1 + delta) + rho))) / m

        ceiling = np.einsum("aii->a", self._K) / (m * rho)
        if len(ceiling) > 1 or gap(ceiling[0]) <= 0:
            return ceiling
        return np.array([brentq(gap, 0, ceiling[0], rtol=1e-10, maxiter=500)])

    @cached_property
    def _eigenvalues(self) -> Array:
        return np.maximum(np.linalg.eigvalsh(self._K[0]), 0)

    def _fixed_point(self, m: int, rho: float) -> tuple[Array, Array, Array, Array]:
        """Solve delta_a = tr(K_a Q) / m by Newton's method."""
        K = self._K
        delta = self._start(m, rho)
        for _ in range(MAX_STEPS):
            Q = np.linalg.inv(np.tensordot(1 / (1 + delta), K, 1) + rho * np.eye(len(self._y)))
            KQ = K @ Q
            T = np.einsum("aij,bji->ab", KQ, KQ)
            slope = np.eye(len(K)) - T / (m * (1 + delta) ** 2)
            step = np.linalg.solve(slope, delta - np.einsum("aii->a", KQ) / m)
            if np.all(np.abs(step) <= 1e-6 * (1 + delta)):
                return delta, Q.astype(float, copy=False), KQ, T
            delta = np.maximum(delta - step, 0)
        raise ArithmeticError(f"the fixed point at m = {m} was not found in {MAX_STEPS} steps; raise lam")
