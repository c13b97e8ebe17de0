import numpy as np
from scipy.signal import lfilter


def simulate(rng, n, step):
    """Estimate a mean in 10 dimensions by SGD from 0, and average the n iterates."""
    samples = 1 + rng.standard_normal((n, 10))
    iterates = lfilter([step], [1, step - 1], samples, axis=0)  # θ ← θ + step (x − θ)
    return {"error": np.mean((iterates.mean(axis=0) - 1) ** 2)}
