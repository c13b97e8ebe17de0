"""ADMM with one block for each column of A, on the problem Ax = 0."""

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def iterate(rng: np.random.Generator, A: Array) -> dict[str, float]:
    """One round is a linear map of the blocks and the multiplier. `radius` is its spectral radius."""
    A = np.asarray(A)
    (rows, blocks), gram = A.shape, A.T @ A
    lower, zero = np.tril(gram), np.zeros((rows, blocks))
    new = np.block([[lower, zero.T], [A, np.eye(rows)]])
    old = np.block([[lower - gram, A.T], [zero, np.eye(rows)]])
    return {"radius": np.abs(np.linalg.eigvals(np.linalg.solve(new, old))).max()}


MODEL = function_model(iterate, cost=lambda A: 2e-4)
