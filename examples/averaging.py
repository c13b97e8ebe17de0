import numpy as np


def simulate(rng, n, step):
    """Estimate a mean by SGD from 0, θ ← θ + step (x − θ), and average the n iterates."""
    samples = 1 + rng.standard_normal((n, 10))
    weights = (1 - (1 - step) ** np.arange(n, 0, -1)) / n  # of each sample in that average
    return {"error": np.mean((weights @ samples - 1) ** 2)}
