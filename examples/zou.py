import numpy as np


def simulate(rng, n, spectrum, w, g, s):
    """Half the excess risk of the mean of SGD's first n iterates, from 0, on Gaussian data."""
    X = rng.standard_normal((n, len(spectrum))) * np.sqrt(spectrum)
    y = X @ w + s * rng.standard_normal(n)
    theta, total = np.zeros(len(w)), np.zeros(len(w))
    for x, label in zip(X, y, strict=True):
        total += theta
        theta -= g * (x @ theta - label) * x
    return {"risk": spectrum @ (total / n - w) ** 2 / 2}
