"""The exact covariances that define the risk: Sigma_m for one W, and its mean over W."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.dataset import Finite
from rfbounds.model.laws import Sampled
from rfbounds.model.problem import Problem, activation_of, features, law_of
from rfbounds.model.validation import Array, brief

CHUNK = 1024  # rows of Phi held at a time


def chunks(rows: int) -> Iterator[slice]:
    """Split range(rows) into slices of at most CHUNK rows."""
    return (slice(start, min(start + CHUNK, rows)) for start in range(0, rows, CHUNK))


def exact_covariance(problem: Problem, W: Array) -> Array | None:
    """Return Sigma_m = E_x phi phi^T, shape (p, p), or None where it has no closed form."""
    law = law_of(problem)
    if isinstance(law, Finite):
        X = law.dataset.X
        total = np.zeros((problem.p, problem.p))
        for rows in chunks(len(X)):
            Phi = features(problem, X[rows], W) * np.sqrt(law.weights[rows, None])
            total += Phi.T @ Phi
        return total / len(X)
    gram = None if isinstance(law, Sampled) else activation_of(problem).gram(law, W / np.sqrt(problem.d))
    return None if gram is None else np.divide(gram, problem.m, out=gram)


def diagonal_blocks(Sigma: Array, m: int) -> list[slice]:
    """Two blocks if Sigma splits at m, as for cos_sin on symmetric data; otherwise one."""
    return [slice(None)] if len(Sigma) == m or Sigma[:m, m:].any() else [slice(0, m), slice(m, None)]


def eigensystem(Sigma: Array, m: int) -> tuple[Array, Array]:
    """Return the eigenvalues (never negative) and eigenvectors, block by block if Sigma splits at m."""
    values, vectors = np.empty(len(Sigma)), np.zeros_like(Sigma)
    for cut in diagonal_blocks(Sigma, m):
        values[cut], vectors[cut, cut] = np.linalg.eigh(Sigma[cut, cut])
    return np.maximum(values, 0), vectors


@dataclass(frozen=True, eq=False)
class MeanCovariance:
    """E_W Sigma_m, held as two eigenvalues for each block of m columns.

    Given x the features are i.i.d., so a block has the eigenvalue `levels[b, 0]` along the vector of ones
    and `levels[b, 1]` on everything orthogonal to it.
    """

    m: int
    levels: Array

    def apply(self, V: Array, gains: Array) -> Array:
        """Scale the part of V, shape (..., p), in each eigenspace by `gains`, shape (..., blocks, 2)."""
        blocks = V.reshape(*V.shape[:-1], len(self.levels), self.m)
        along = blocks.mean(axis=-1, keepdims=True)
        return (along * gains[..., :1] + (blocks - along) * gains[..., 1:]).reshape(V.shape)

    def matrix(self) -> Array:
        return self.apply(np.eye(self.m * len(self.levels)), self.levels)


def mean_covariance(problem: Problem) -> MeanCovariance:
    """Return E_W Sigma_m for any activation and data, in closed form or by quadrature."""
    if problem.sampler != "iid":
        raise InputError(
            f"the mean covariance is known for sampler='iid' only, got {brief(problem.sampler)}; "
            "measure it with empirics.expected_covariance"
        )
    sigma = activation_of(problem)
    mean_square, second = np.array(sigma.block_moments(law_of(problem))).T
    if not np.isfinite(second).all():
        raise InputError(
            f"the mean covariance is infinite for activation {sigma.name} on {problem.data} data with "
            f"d = {problem.d}; use sphere data or a Lipschitz activation"
        )
    bulk = np.maximum(second - mean_square, 0) / problem.m
    return MeanCovariance(problem.m, np.column_stack([mean_square + bulk, bulk]))
