"""Gradient descent, plain or accelerated, with step 1/L on a quadratic whose curvatures run from 1/κ to L = 1."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model

D = 200


def descend(rng: np.random.Generator, t: int, kappa: float, method: str = "plain") -> dict[str, float]:
    """It starts at distance 1 from the optimum. `gap` is f(x_t) − f*, and `first_gap` is that at the start."""
    is_accelerated = one_of("method", method, ("plain", "nesterov")) == "nesterov"
    curvatures = np.geomspace(1 / kappa, 1, D)
    x = ahead = np.full(D, D**-0.5)
    first_gap, pace = curvatures @ x**2 / 2, 1.0
    for _ in range(t):
        x, before = (1 - curvatures) * ahead, x
        next_pace = (1 + (1 + 4 * pace**2) ** 0.5) / 2
        ahead = x + (pace - 1) / next_pace * (x - before) if is_accelerated else x
        pace = next_pace
    return {"gap": curvatures @ x**2 / 2, "first_gap": first_gap, "distance": float(np.linalg.norm(x))}


MODEL = function_model(
    descend,
    cost=lambda t, kappa, method="plain": 1e-4 + 4e-6 * t,
    ranges={"t": (0, np.inf), "kappa": (1, np.inf)},
)
