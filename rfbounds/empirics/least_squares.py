"""The min-norm and ridge fits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr
from scipy.linalg.lapack import dormqr, dpocon, dpotrf, dpotrs, dtrcon, dtrtrs

from rfbounds.model.validation import Array, design_and_labels, non_negative


@dataclass(frozen=True, eq=False)
class Fit:
    """Coefficients, with the rank of Phi and the ratio of its extreme non-zero singular values."""

    theta: Array
    rank: int
    condition: float


def min_norm(Phi: ArrayLike, y: ArrayLike) -> Fit:
    """Return the least-squares fit of smallest norm, for Phi of shape (n, p) and y of shape (n,) or (n, k).

    Only singular values at rounding level, below max(n, p) * eps of the largest, count as zero: a larger
    cutoff would flatten the interpolation peak.
    """
    return ridge(Phi, y, 0.0)


def ridge(Phi: ArrayLike, y: ArrayLike, lam: float) -> Fit:
    """Minimise |y - Phi theta|^2 / n + lam |theta|^2, with no intercept. lam = 0 is the min-norm fit."""
    Phi, y = design_and_labels(Phi, y)
    lam = non_negative("lam", lam)
    left, singular, right = np.linalg.svd(Phi, full_matrices=False)
    rank = int(np.sum(singular > singular[0] * max(Phi.shape) * np.finfo(float).eps))
    kept = singular[:rank]
    theta = (right[:rank].T / (kept + len(Phi) * lam / kept)) @ (left[:, :rank].T @ y)
    return Fit(theta, rank, float(kept[0] / kept[-1]) if rank else np.inf)


def min_norm_theta(Phi: Array, Y: Array, gram: Array | None = None) -> Array:
    """Return `min_norm(Phi, Y).theta` by the cheapest method that keeps about nine digits.

    That is the normal equations, then QR, and the SVD only if Phi may have lost rank. `gram` is the smaller
    of Phi Phi^T and Phi^T Phi, if the caller has it.
    """
    wide = Phi.shape[1] > len(Phi)
    tall = Phi.T if wide else Phi
    gram = tall.T @ tall if gram is None else gram
    if (factor := safe_cholesky(gram)) is not None:
        return Phi.T @ dpotrs(factor, Y)[0] if wide else dpotrs(factor, Phi.T @ Y)[0]
    (reflectors, scalars), R = qr(tall, mode="raw", check_finite=False)
    if dtrcon(R)[0] < 1e-10:
        return min_norm(Phi, Y).theta
    work = 64 * Y.shape[1]
    if not wide:
        return dtrtrs(R, dormqr("L", "T", reflectors, scalars, Y, work)[0][: len(R)])[0]
    padded = np.pad(dtrtrs(R, Y, trans=1)[0], ((0, len(tall) - len(R)), (0, 0)))
    return dormqr("L", "N", reflectors, scalars, padded, work)[0]


def safe_cholesky(gram: Array) -> Array | None:
    """Return the factor for `dpotrs`, unless a solve with it would keep fewer than about nine digits."""
    try:
        # SciPy's would wake its own BLAS threads, which fight NumPy's.
        factor = np.asarray(np.linalg.cholesky(gram).T, float)
    except np.linalg.LinAlgError:
        return None
    return factor if dpocon(factor, np.abs(gram).sum(axis=0).max())[0] >= 1e-7 else None


def ridge_theta(Phi: Array, Y: Array, lam: float) -> Array:
    """Return `ridge(Phi, Y, lam).theta`, by the normal equations where the ridge keeps them well posed."""
    if lam == 0:
        return min_norm_theta(Phi, Y)
    wide = Phi.shape[1] > len(Phi)
    gram = Phi @ Phi.T if wide else Phi.T @ Phi
    if len(Phi) * lam < 1e-7 * np.trace(gram):
        return ridge(Phi, Y, lam).theta
    factor, _ = dpotrf(gram + len(Phi) * lam * np.eye(len(gram)))
    return Phi.T @ dpotrs(factor, Y)[0] if wide else dpotrs(factor, Phi.T @ Y)[0]
