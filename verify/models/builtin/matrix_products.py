"""The model psd-products, on the n matrices with which Recht and Ré's conjecture was refuted."""

import numpy as np

from verify.models.builtin import psd_products
from verify.models.function import function_model


def multiply(rng: np.random.Generator, n: int, k: int) -> dict[str, float]:
    """They are A_i = I + 1 y_iᵀ + y_i 1ᵀ, with y_i = (n e_i − 1)/(n √(n − 1))."""
    ys = (n * np.eye(n) - 1) / (n * np.sqrt(n - 1))
    return psd_products.multiply(rng, np.eye(n) + ys[:, None, :] + ys[:, :, None], k)


MODEL = function_model(multiply, cost=psd_products.seconds, ranges={"n": (2, 100)})
