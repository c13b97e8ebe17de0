"""The quadratic forms of a positive definite matrix and of its inverse, at one vector."""

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def evaluate(rng: np.random.Generator, A: Array, x: Array) -> dict[str, float]:
    return {"form": float(np.dot(x, np.dot(A, x))), "inverse_form": float(np.dot(x, np.linalg.solve(A, x)))}


MODEL = function_model(evaluate, cost=lambda A, x: 1e-4)
