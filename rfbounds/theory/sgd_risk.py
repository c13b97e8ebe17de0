"""The risk of SGD from the spectrum of Sigma_m, with no hidden constant. Derived for this project.

Let c_i be the mean squared error of the iterate along the i-th eigenvector, which has eigenvalue s_i and
kurtosis kappa_i. If different directions have Gaussian cross moments, a step of size g gives

    c <- (1 - 2 g s + (kappa - 1) g^2 s^2) c + g^2 (s (s.c) + noise).

This is exact for Gaussian features. The risk is linear in the start and in the noise, so one backward pass
gives its response to both.
"""

from typing import NamedTuple

import numpy as np

from rfbounds.model.covariance import chunks
from rfbounds.model.filters import Filter
from rfbounds.model.validation import Array


class Spectrum(NamedTuple):
    """Eigenvalues of Sigma_m, how often each occurs, and the kurtosis of the features along each."""

    values: Array
    counts: Array
    kurtosis: Array


class Response(NamedTuple):
    """Bias = start . e^2 and Variance = noise . Xi, each summed over the directions with that eigenvalue.

    e is theta_0 - theta*, and Xi is E xi^2 (u.phi)^2 for the residual xi = y - f*(x).
    """

    start: Array
    noise: Array


def response(spectrum: Spectrum, steps: Array, weights: Array, *, coupled: bool = True) -> Response:
    """`steps` has shape (n,), and `weights`, those of theta_0..theta_n in the output, shape (n + 1,).

    With kurtosis 2 and not `coupled`, it is the response of the path that contracts by Sigma_m itself.
    """
    s, counts, kurtosis = spectrum
    mean_path, spread = Filter(s, steps, weights), counts * s * coupled
    carried, noise = np.zeros(len(s)), np.zeros(len(s))
    for rows in reversed(list(chunks(len(steps)))):
        g, w = steps[rows, None], weights[1:][rows, None]
        sensitivity = s * w * (2 * mean_path.gains(rows) / g - w)  # to c_t; so far through iterate t alone
        kept, mixed = 1 - 2 * g * s + (kurtosis - 1) * (g * s) ** 2, g**2 * s
        for row, keep, mix in zip(sensitivity[::-1], kept[::-1], mixed[::-1], strict=True):
            row += carried
            carried = keep * row + mix * spread.dot(row)
        noise += steps[rows] ** 2 @ sensitivity
    return Response(carried + s * weights[0] * (2 * mean_path.start - weights[0]), noise)


def stable_step(spectrum: Spectrum) -> float:
    """Return the constant step at which the recursion stops contracting."""
    from scipy.optimize import brentq

    s, counts, kurtosis = spectrum
    if not s.any():
        return np.inf
    # The limit solves sum g s / (2 - (kappa - 1) g s) = 1. It lies under both of these.
    ceiling = 2 / max(float(counts @ s), float(np.max(kurtosis * s)))

    def load(g: float) -> float:
        return float(counts @ (g * s / (2 - (kurtosis - 1) * g * s))) - 1

    return float(ceiling if load(ceiling) <= 0 else brentq(load, 0, ceiling, xtol=1e-14 * ceiling))


def stable_step_of_table(rotated: Array, values: Array, weights: Array | float = 1.0) -> float:
    """Return the exact limit for features drawn from the rows of `rotated`, given in the eigenbasis.

    The whole second moment C contracts while g E[(phi^T C phi) phi phi^T] stays under Sigma C + C Sigma
    (Défossez and Bach, 2015). A few long rows can set this limit, and the diagonal recursion misses them.
    The rows' `weights` have mean 1. They enter that fourth moment as their fourth roots would in the rows.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    kept = values > 1e-12 * values.max()
    Phi = rotated[:, kept] * np.reshape(weights, (-1, 1)) ** 0.25
    sums = np.add.outer(values[kept], values[kept])
    if len(Phi) < 3 or not kept.any():
        return (
            float(1 / np.linalg.eigvalsh(_table_operator(Phi, sums, np.eye(len(Phi))))[-1])
            if kept.any()
            else np.inf
        )
    operator = LinearOperator(
        (len(Phi),) * 2, lambda q: _table_operator(Phi, sums, q.reshape(-1, 1)), dtype=float
    )
    # The eigenvalue's error is about the square of this tolerance.
    return float(
        1 / eigsh(operator, 1, which="LA", v0=np.ones(len(Phi)), ncv=min(6, len(Phi)), tol=1e-4)[0][0]
    )


def _table_operator(Phi: Array, sums: Array, columns: Array) -> Array:
    """Map weights q on the rows to phi^T C phi, where Sigma C + C Sigma = E q phi phi^T."""
    return np.column_stack([np.sum(Phi @ ((Phi.T * q) @ Phi / sums) * Phi, axis=1) for q in columns.T]) / len(
        Phi
    )
