"""Adam and AMSGrad on the online problem of Reddi, Kale and Kumar (2018)."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model


def play(
    rng: np.random.Generator, T: int, method: str = "adam", C: float = 3, step: float = 0.5
) -> dict[str, float]:
    """On [−1, 1] the loss is Cx every third round and −x otherwise, with β₁ = 0 and β₂ = 1/(1 + C²)."""
    keeps_largest = one_of("method", method, ("adam", "amsgrad")) == "amsgrad"
    beta, x = 1 / (1 + C**2), 1.0
    square = largest = loss = slope = 0.0
    for t in range(1, T + 1):
        gradient = C if t % 3 == 1 else -1.0
        loss, slope = loss + gradient * x, slope + gradient
        square = beta * square + (1 - beta) * gradient**2
        largest = max(largest, square)
        x = min(1.0, max(-1.0, x - step * gradient / (t * (largest if keeps_largest else square)) ** 0.5))
    return {"regret": loss + abs(slope)}


MODEL = function_model(
    play,
    cost=lambda T, **others: 1e-4 + 1e-6 * T,
    ranges={"T": (1, np.inf), "C": (1, np.inf), "step": (0, np.inf)},
)
