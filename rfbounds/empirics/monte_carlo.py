"""Sigma_m and its mean over W by Monte Carlo, streamed, with standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rfbounds.model.covariance import chunks
from rfbounds.model.estimate import Estimate
from rfbounds.model.problem import Problem, checked_weights, draw_weights, features, law_of
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, whole


@dataclass(frozen=True, eq=False)
class MatrixEstimate:
    """A sampled matrix and the standard error of each entry, both of shape (p, p)."""

    mean: Array
    stderr: Array


def feature_batches(problem: Problem, W: Array, samples: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the features of `samples` fresh inputs, a chunk at a time."""
    for rows in chunks(samples):
        yield features(problem, law_of(problem).sample(rng, rows.stop - rows.start), W)


def covariance(problem: Problem, W: Array, samples: int = 10_000, seed: int = 0) -> MatrixEstimate:
    """Estimate Sigma_m = E_x phi phi^T for one W of shape (m, d). Memory does not grow with `samples`."""
    W, samples = checked_weights(problem, W), whole("samples", samples, 2)
    total, squares = np.zeros((2, problem.p, problem.p))
    for Phi in feature_batches(problem, W, samples, stream(whole("seed", seed, 0), "population", 0)):
        total += Phi.T @ Phi
        Phi *= Phi
        squares += Phi.T @ Phi
    return _from_sums(total, squares, samples)


def expected_covariance(
    problem: Problem, trials: int = 1000, seed: int = 0, *, samples: int = 16
) -> MatrixEstimate:
    """Estimate E_W Sigma_m from `trials` draws of W with `samples` inputs each.

    Noise spreads the eigenvalues of this matrix widely. `expected_levels` estimates them.
    """
    trials = whole("trials", trials, 2)
    total, squares = np.zeros((2, problem.p, problem.p))
    for batches in _over_weights(problem, trials, seed, samples):
        Sigma = sum(Phi.T @ Phi for Phi in batches) / samples
        total += Sigma
        squares += Sigma**2
    return _from_sums(total, squares, trials)


def expected_levels(
    problem: Problem, trials: int = 200, seed: int = 0, *, samples: int = 256
) -> list[tuple[Estimate, Estimate]]:
    """Estimate E_W Sigma_m along the vector of ones, and on average across it, for each block of m columns.

    These are its eigenvalues if the rows of W are exchangeable.
    """
    whole("m", problem.m, 2)
    draws = _over_weights(problem, trials, seed, samples)
    levels = np.array([sum(len(Phi) * levels_of(Phi, problem.m) for Phi in batches) for batches in draws])
    return [(Estimate(ones), Estimate(bulk)) for ones, bulk in levels.transpose(1, 2, 0) / samples]


def trace(problem: Problem, trials: int = 200, seed: int = 0, *, samples: int = 256) -> Estimate:
    """Estimate E_W Tr Sigma_m."""
    draws = _over_weights(problem, trials, seed, samples)
    return Estimate(np.array([sum(np.sum(Phi**2) for Phi in batches) for batches in draws]) / samples)


def levels_of(Phi: Array, m: int) -> Array:
    """Return the mean square of the rows along the ones vector and across it, shape (blocks, 2)."""
    blocks = Phi.reshape(len(Phi), -1, m)
    along = np.mean(blocks.sum(axis=2) ** 2, axis=0) / m
    return np.column_stack([along, (np.einsum("nbm,nbm->b", blocks, blocks) / len(Phi) - along) / (m - 1)])


def _over_weights(problem: Problem, trials: int, seed: int, samples: int) -> Iterator[Iterator[Array]]:
    trials, seed, samples = whole("trials", trials), whole("seed", seed, 0), whole("samples", samples)
    for trial in range(trials):
        W = draw_weights(problem, stream(seed, "W", trial))
        yield feature_batches(problem, W, samples, stream(seed, "population", trial))


def _from_sums(total: Array, squares: Array, count: int) -> MatrixEstimate:
    mean = total / count
    return MatrixEstimate(mean, np.sqrt(np.maximum(squares / count - mean**2, 0) / (count - 1)))
