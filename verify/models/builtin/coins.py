"""The share of heads in n tosses of a coin."""

import numpy as np

from verify.models.function import function_model


def toss(rng: np.random.Generator, n: int, p: float = 0.5) -> dict[str, float]:
    return {"deviation": rng.binomial(n, p) / n - p}


MODEL = function_model(toss, cost=lambda n, p=0.5: 1e-4, ranges={"n": (1, np.inf), "p": (0, 1)})
