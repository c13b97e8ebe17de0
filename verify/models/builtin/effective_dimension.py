"""The effective dimension Σ l/(l + λ) of the infinite spectrum l_i = β i^−b."""

import numpy as np
from scipy.special import hyp2f1

from rfbounds.errors import InputError
from verify.models.function import function_model

TERMS = 10_000


def add_up(rng: np.random.Generator, lam: float, beta: float, b: float) -> dict[str, float]:
    """The terms beyond the first 10,000 are summed as an integral, from halfway to the next."""
    if b <= 1 or min(lam, beta) <= 0:
        raise InputError(
            f"the sum needs b above 1, and lam and beta above 0; got {b:g}, {lam:g} and {beta:g}"
        )
    head, edge = np.sum(1 / (1 + lam / beta * np.arange(1.0, TERMS + 1) ** b)), TERMS + 0.5
    ratio = beta / lam * edge**-b
    return {"dimension": head + ratio * edge / (b - 1) * hyp2f1(1, 1 - 1 / b, 2 - 1 / b, -ratio)}


MODEL = function_model(add_up, cost=lambda lam, beta, b: 3e-4)
