"""The sample covariance of n standard Gaussian vectors in d dimensions."""

import numpy as np

from verify.models.function import function_model


def estimate(rng: np.random.Generator, n: int, d: int) -> dict[str, float]:
    """Its distance from the identity in operator norm. With d > n it has the eigenvalue 0 too."""
    X = rng.standard_normal((n, d))
    eigenvalues = np.linalg.eigvalsh((X.T @ X if d <= n else X @ X.T) / n)
    return {"error": max(float(np.abs(eigenvalues - 1).max()), float(d > n))}


MODEL = function_model(
    estimate,
    cost=lambda n, d: 1e-4 + n * d * (1.2e-8 + 2e-10 * min(n, d)),
    ranges={"n": (1, np.inf), "d": (1, np.inf)},
)
