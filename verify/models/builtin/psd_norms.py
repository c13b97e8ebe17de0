"""The mean norm of a product of positive semidefinite matrices, drawn without replacement and with it."""

import numpy as np

from verify.models.builtin.psd_products import mean_norm
from verify.models.function import function_model
from verify.verdicts.intervals import Array


def multiply(rng: np.random.Generator, A: Array, k: int) -> dict[str, float]:
    return {"without": mean_norm(A, k, is_replaced=False), "replaced": mean_norm(A, k, is_replaced=True)}


MODEL = function_model(multiply, cost=lambda A, k: 2e-4 + 4e-6 * len(A) ** k)
