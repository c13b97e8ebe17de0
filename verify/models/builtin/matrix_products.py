"""Products of k out of n positive semidefinite matrices, drawn without replacement and with it."""

import math
from functools import reduce
from itertools import permutations

import numpy as np

from rfbounds.errors import InputError
from verify.models.function import function_model

MAX_PRODUCTS = 10**5


def multiply(rng: np.random.Generator, n: int, k: int) -> dict[str, float]:
    """The norms of the two mean products, for A_i = I + 1 y_iᵀ + y_i 1ᵀ with y_i = (n e_i − 1)/(n √(n − 1))."""
    if not 2 <= k <= n <= 100 or math.perm(n, k) > MAX_PRODUCTS:
        raise InputError(
            f"k must lie from 2 to n, with at most {MAX_PRODUCTS:,} orders; got k = {k} and n = {n}"
        )
    ys = (n * np.eye(n) - 1) / (n * np.sqrt(n - 1))
    matrices = np.eye(n) + ys[:, None, :] + ys[:, :, None]
    without = sum(reduce(np.matmul, order) for order in permutations(matrices, k)) / math.perm(n, k)
    replaced = np.linalg.matrix_power(matrices.mean(axis=0), k)
    return {"without": float(np.linalg.norm(without, 2)), "replaced": float(np.linalg.norm(replaced, 2))}


MODEL = function_model(multiply, cost=lambda n, k: 1e-4 + 2e-6 * k * min(math.perm(n, k), MAX_PRODUCTS))
