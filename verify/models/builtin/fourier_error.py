"""Random Fourier features of the Gaussian kernel exp(−(x − y)²/2), on an interval."""

import numpy as np

from verify.models.function import function_model

POINTS_PER_UNIT = 16  # the error changes on a scale of 1


def approximate(rng: np.random.Generator, m: int, diameter: float) -> dict[str, float]:
    """The largest error over all pairs of points, with a cosine and a sine for each of m frequencies."""
    gaps = np.linspace(0, diameter, 2 + round(POINTS_PER_UNIT * diameter))
    estimate = np.cos(np.outer(gaps, rng.standard_normal(m))).mean(axis=1)
    return {"error": float(np.abs(estimate - np.exp(-(gaps**2) / 2)).max())}


MODEL = function_model(
    approximate,
    cost=lambda m, diameter: 1e-4 + 2e-8 * m * (2 + POINTS_PER_UNIT * diameter),
    ranges={"m": (1, np.inf), "diameter": (0, 1000)},
)
