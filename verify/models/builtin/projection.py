"""A unit vector, projected from d to m dimensions by a Gaussian matrix."""

import numpy as np

from verify.models.function import function_model


def project(rng: np.random.Generator, m: int, d: int) -> dict[str, float]:
    image = rng.standard_normal((m, d)) @ np.full(d, d**-0.5) / np.sqrt(m)
    return {"distortion": abs(float(image @ image) - 1)}


MODEL = function_model(
    project, cost=lambda m, d: 1e-4 + 1.2e-8 * m * d, ranges={"m": (1, np.inf), "d": (1, np.inf)}
)
