"""The cumulant generating function of a variable with finitely many values."""

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def generate(rng: np.random.Generator, x: Array, p: Array, s: float) -> dict[str, float]:
    """X takes the values x with the probabilities p, and `cumulant` is log E exp(s (X − E X))."""
    return {"cumulant": np.log1p(np.dot(p, np.expm1(s * (np.asarray(x) - np.dot(p, x)))))}


MODEL = function_model(generate, cost=lambda **others: 1e-4)
