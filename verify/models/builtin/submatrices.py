"""The best square submatrix of a tall matrix."""

import math
from itertools import combinations

import numpy as np

from rfbounds.errors import InputError
from verify.models.function import function_model
from verify.verdicts.intervals import Array

MAX_CHOICES = 10**4


def choose(rng: np.random.Generator, U: Array) -> dict[str, float]:
    """`inverse_norm` is the least norm of the inverse of any k of its n rows."""
    n, k = np.shape(U)
    if not 1 <= math.comb(n, k) <= MAX_CHOICES:
        raise InputError(f"there must be from 1 to {MAX_CHOICES:,} ways to choose {k} of the {n} rows")
    squares = np.asarray(U)[np.array(list(combinations(range(n), k)))]
    return {"inverse_norm": 1 / np.linalg.svd(squares, compute_uv=False)[:, -1].max()}


MODEL = function_model(choose, cost=lambda U: 1e-4 + 4e-6 * min(math.comb(*np.shape(U)), MAX_CHOICES))
