"""Standard errors from one to three runs, whose errors are correlated along each run."""

import numpy as np

from verify.verdicts.intervals import Array
from verify.verdicts.rates.blocks import Ratios

# Lengths over which errors may be correlated, as shares of the range. A log of one run is never independent.
LENGTHS = (1e-6, 0.1, 0.2, 0.4, 0.8, 3.0)
# Runs whose slopes vary this many times more than their errors explain have slopes of their own.
OWN_SLOPES = 4


def variances(ratios: Ratios, weights: Array, curves: Array) -> tuple[Array, Array]:
    """Return the variance of each row of weights times the log mean, and its degrees of freedom.

    The errors are an Ornstein–Uhlenbeck process in x. Two things show them: what the `curves` leave of the mean
    curve, and how the runs differ. Each length of correlation counts by its restricted likelihood.
    """
    x, differences = ratios.x, _differences(ratios)
    shown = [(_contrasts(curves), ratios.log_mean[:, None]), (_contrasts(np.ones((len(x), 1))), differences)]
    freedom = sum(len(contrasts) * values.shape[1] for contrasts, values in shown)
    likelihoods, estimates = [], []
    for length in LENGTHS[1:] if ratios.is_thinned else LENGTHS:
        correlation = np.exp(-np.abs(x[:, None] - x) / (length * np.ptp(x)))
        squares, volume = 1e-30, 0.0
        for contrasts, values in shown:
            covariance, seen = contrasts @ correlation @ contrasts.T, contrasts @ values
            squares += np.sum(seen * np.linalg.solve(covariance, seen))
            volume += values.shape[1] * np.linalg.slogdet(covariance)[1]
        likelihoods.append(-(volume + freedom * np.log(squares)) / 2)
        estimates.append(squares / freedom * np.sum(weights @ correlation * weights, axis=1))
    shares = np.exp(np.array(likelihoods) - max(likelihoods))
    modelled = shares @ np.array(estimates) / shares.sum()
    if not (count := differences.shape[1]):
        return modelled, np.full(len(weights), float(freedom))
    between = np.mean((weights @ differences) ** 2, axis=1)
    is_larger = between > OWN_SLOPES * modelled
    return np.where(is_larger, between, np.maximum(modelled, between)), np.where(is_larger, count, freedom)


def _contrasts(curves: Array) -> Array:
    """Return orthonormal rows that no sum of these columns shows in."""
    return np.linalg.qr(curves, mode="complete")[0][:, curves.shape[1] :].T


def _differences(ratios: Ratios) -> Array:
    """Return contrasts of the runs' logs, each as noisy as the log of their mean; shape (points, runs - 1)."""
    count = len(ratios.rows[0])
    if any(len(row) != count or row.min() <= 0 for row in ratios.rows):
        return np.empty((len(ratios.x), 0))
    contrasts = np.log(ratios.rows) @ _contrasts(np.ones((count, 1))).T / np.sqrt(count)
    return contrasts if np.abs(contrasts).max(initial=0) > 1e-12 else contrasts[:, :0]
