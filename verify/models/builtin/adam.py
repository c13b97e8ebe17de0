"""Adam and AMSGrad on the online problem of Reddi, Kale and Kumar (2018)."""

import numpy as np

from verify.models.builtin import adam_regret
from verify.models.function import function_model


def play(
    rng: np.random.Generator, T: int, method: str = "adam", C: float = 3, step: float = 0.5
) -> dict[str, float]:
    """On [−1, 1] the loss is Cx every third round and −x otherwise, with β₂ = 1/(1 + C²)."""
    return adam_regret.play(rng, T, np.array([C, -1, -1]), 1 / (1 + C**2), method, step)


MODEL = function_model(
    play,
    cost=lambda T, **others: 1e-4 + 1e-6 * T,
    ranges={"T": (1, np.inf), "C": (1, np.inf), "step": (0, np.inf)},
)
