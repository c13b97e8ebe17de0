"""The inverses of all subset sums of positive definite matrices, as in the matrix coupon collector's problem."""

import numpy as np

from rfbounds.errors import InputError
from verify.models.function import function_model
from verify.verdicts.intervals import Array

MAX_MATRICES = 12


def add_up(rng: np.random.Generator, X: Array) -> dict[str, float]:
    """With O and E their sums over the odd and the even subsets, `top` is the largest eigenvalue of O⁻¹E."""
    if len(X) > MAX_MATRICES:
        raise InputError(f"X may hold {MAX_MATRICES} matrices, got {len(X)}")
    subsets = np.arange(1, 2 ** len(X))[:, None] >> np.arange(len(X)) & 1
    inverses, is_odd = np.linalg.inv(np.tensordot(subsets, X, 1)), subsets.sum(axis=1) % 2 == 1
    odd, even = inverses[is_odd].sum(axis=0), inverses[~is_odd].sum(axis=0)
    return {"top": np.linalg.eigvals(np.linalg.solve(odd, even)).real.max()}


MODEL = function_model(add_up, cost=lambda X: 1e-4 + 2e-6 * 2 ** min(len(X), MAX_MATRICES))
