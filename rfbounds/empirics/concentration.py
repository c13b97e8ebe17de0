"""How Sigma_m varies with W, and the structure of its mean. Monte Carlo alone: no closed form is used."""

import numpy as np
from scipy.linalg import block_diag

from rfbounds.empirics.monte_carlo import feature_batches, levels_of
from rfbounds.model.covariance import MeanCovariance
from rfbounds.model.problem import Problem, draw_weights, features, law_of
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

SAMPLES_PER_COLUMN = 16
INPUTS_PER_DRAW = 32


def pooled_features(problem: Problem, rng: np.random.Generator, draws: int) -> Array:
    """Return features under `draws` independent W, a few inputs each."""
    inputs = law_of(problem).sample(rng, draws * INPUTS_PER_DRAW).reshape(draws, INPUTS_PER_DRAW, -1)
    return np.vstack([features(problem, X, draw_weights(problem, rng)) for X in inputs])


def structure_gaps(problem: Problem, seed: int, trial: int, draws: int = 128) -> tuple[float, float]:
    """Return how far E_W Sigma_m is from one diagonal and one off-diagonal value: overall, and in each block.

    Each is the mean square of the departure's eigenvalues, relative to the squared bulk eigenvalue. It is
    the product of the departures of two independent estimates, so sampling noise adds nothing on average.
    """
    rng = stream(seed, "structure", trial)
    estimates = [Phi.T @ Phi / len(Phi) for Phi in (pooled_features(problem, rng, draws) for _ in range(2))]

    def gap(size: int) -> float:
        first, second = (Sigma - _structured(Sigma, size) for Sigma in estimates)
        flat = _structured(estimates[0] + estimates[1], problem.p) / 2
        return float(np.sum(first * second) / (problem.p * (flat[0, 0] - flat[0, 1]) ** 2))

    return gap(problem.p), gap(problem.m)


def _structured(Sigma: Array, size: int) -> Array:
    blocks = []
    for start in range(0, len(Sigma), size):
        block = Sigma[start : start + size, start : start + size]
        diagonal, off = np.trace(block) / size, (block.sum() - np.trace(block)) / (size * (size - 1))
        blocks.append(off + (diagonal - off) * np.eye(size))
    return block_diag(*blocks)


def covariance_norms(problem: Problem, seed: int, trial: int) -> dict[str, float]:
    """Return, for one W, |Sigma|, |Sigma - S|, Tr Sigma, and its share of |S^-1 E_W Sigma^2|, with S = E_W Sigma.

    Sampling noise can only raise the two norms on average. S and E_W Sigma^2 are taken with the symmetry
    that `structure_gaps` tests; without it, noise would double the last quantity.
    """
    rng, m = stream(seed, "population", trial), problem.m
    W = draw_weights(problem, stream(seed, "W", trial))
    half = max(1024, SAMPLES_PER_COLUMN * problem.p // 2)
    first, second = (
        np.sum([Phi.T @ Phi for Phi in feature_batches(problem, W, half, rng)], axis=0) / half
        for _ in range(2)
    )
    Sigma = (first + second) / 2
    mean = MeanCovariance(m, levels_of(pooled_features(problem, stream(seed, "levels", trial), 64), m))
    squares = []
    for start in range(0, problem.p, m):
        one, other = first[start : start + m], second[start : start + m]
        along = one.sum(axis=0) @ other.sum(axis=0) / m
        squares.append((along, (np.sum(one * other) - along) / (m - 1)))
    return {
        "norm": float(np.linalg.eigvalsh(Sigma)[-1]),
        "deviation": float(np.abs(np.linalg.eigvalsh(Sigma - mean.matrix())).max()),
        "trace": float(np.trace(Sigma)),
        "second_moment": float(np.max(np.array(squares) / mean.levels)),
    }


def subexponential_norm(values: Array) -> float:
    """Return psi_1 = inf{t : mean exp(|X| / t) <= 2} of a sample."""
    from scipy.optimize import brentq

    largest = float(np.abs(values).max())
    if largest == 0:
        return 0.0
    scaled = np.abs(values) / largest
    return largest / brentq(lambda rate: np.mean(np.exp(rate * scaled)) - 2, 0.5, np.log(2 * len(values)) + 1)
