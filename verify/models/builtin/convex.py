"""Gradient descent, plain or with momentum, on a convex function of one variable."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model
from verify.running.instances import ConvexFunction


def descend(
    rng: np.random.Generator,
    f: ConvexFunction,
    t: int,
    method: str = "plain",
    step: float = 1,
    momentum: float = 0,
) -> dict[str, float]:
    """It starts at rest at x = 1. The `plain` method with momentum is the heavy ball; Nesterov's sets its own."""
    is_accelerated = one_of("method", method, ("plain", "nesterov")) == "nesterov"
    x = before = ahead = pace = 1.0
    for _ in range(t):
        x, before = ahead - step * f.grad(ahead) + momentum * (x - before), x
        next_pace = (1 + (1 + 4 * pace**2) ** 0.5) / 2
        ahead = x + (pace - 1) / next_pace * (x - before) if is_accelerated else x
        pace = next_pace
    return {"gap": f(x), "first_gap": f(1.0), "distance": abs(x)}


MODEL = function_model(descend, cost=lambda t, **others: 1e-4 + 8e-6 * t, ranges={"t": (0, np.inf)})
