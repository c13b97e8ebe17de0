import numpy as np


def simulate(rng, n, d, tau=1.0):
    """One trial of least squares on n Gaussian samples in d dimensions."""
    truth = np.ones(d)
    X = rng.standard_normal((n, d))
    y = X @ truth + tau * rng.standard_normal(n)
    theta = np.linalg.lstsq(X, y)[0]
    return {"risk": np.sum((theta - truth) ** 2)}
