"""Adam and AMSGrad on linear losses over [−1, 1], whose slopes repeat."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model
from verify.verdicts.intervals import Array


def play(
    rng: np.random.Generator, T: int, slopes: Array, beta2: float, method: str = "adam", step: float = 0.5
) -> dict[str, float]:
    """It starts at x = 1, with β₁ = 0 and no bias correction, and is projected back after each step."""
    keeps_largest = one_of("method", method, ("adam", "amsgrad")) == "amsgrad"
    x, square, largest, loss, slope = 1.0, 0.0, 0.0, 0.0, 0.0
    for t, gradient in enumerate(np.resize(slopes, T).tolist(), start=1):
        loss += gradient * x
        slope += gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        largest = max(largest, square)
        if gradient:
            x = min(1.0, max(-1.0, x - step * gradient / (t * (largest if keeps_largest else square)) ** 0.5))
    return {"regret": loss + abs(slope)}


MODEL = function_model(
    play,
    cost=lambda T, **others: 1e-4 + 1e-6 * T,
    ranges={"T": (1, np.inf), "beta2": (0, 1), "step": (0, np.inf)},
)
