"""Products of positive semidefinite matrices, drawn without replacement and with it."""

import math
from functools import lru_cache, partial, reduce
from itertools import permutations, product

import numpy as np

from rfbounds.errors import InputError
from verify.models.function import function_model
from verify.verdicts.intervals import Array

MAX_PRODUCTS = 10**5


def multiply(rng: np.random.Generator, A: Array, k: int) -> dict[str, float]:
    """Return the norms of the mean products of k of the matrices, without replacement and with it.

    With P a product without replacement, `same_order` is the norm of E P², and `new_order` that of (E P)².
    """
    products = _products(A, k, is_replaced=False)
    mean, norm = products.mean(axis=0), partial(np.linalg.norm, ord=2)
    return {
        "without": float(norm(mean)),
        "replaced": float(norm(np.linalg.matrix_power(np.mean(A, axis=0), k))),
        "same_order": float(norm(np.mean(products @ products, axis=0))),
        "new_order": float(norm(mean @ mean)),
    }


def mean_norm(A: Array, k: int, *, is_replaced: bool) -> float:
    return float(np.linalg.norm(_products(A, k, is_replaced=is_replaced), 2, axis=(1, 2)).mean())


def _products(A: Array, k: int, *, is_replaced: bool) -> Array:
    return reduce(np.matmul, np.asarray(A)[_orders(len(A), k, is_replaced)])


@lru_cache(16)
def _orders(n: int, k: int, is_replaced: bool) -> np.ndarray:
    """Return the index of each factor in each order, shape (k, orders)."""
    if not 2 <= k <= n or (n**k if is_replaced else math.perm(n, k)) > MAX_PRODUCTS:
        raise InputError(
            f"k must lie from 2 to n, with at most {MAX_PRODUCTS:,} orders; got k = {k} and n = {n}"
        )
    return np.array(list(product(range(n), repeat=k) if is_replaced else permutations(range(n), k))).T


def seconds(n: int, k: int) -> float:
    return 2e-4 + 5e-7 * k * min(math.perm(n, k), MAX_PRODUCTS)


MODEL = function_model(multiply, cost=lambda A, k: seconds(len(A), k))
