"""The squared Frobenius norms of two square matrices, and of their commutator."""

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def norms(rng: np.random.Generator, A: Array, B: Array) -> dict[str, float]:
    parts = {"commutator": np.dot(A, B) - np.dot(B, A), "first": A, "second": B}
    return {name: np.square(matrix).sum() for name, matrix in parts.items()}


MODEL = function_model(norms, cost=lambda A, B: 1e-4)
