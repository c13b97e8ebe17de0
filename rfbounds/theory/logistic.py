"""The test error of the logistic loss on random features, by Gaussian equivalence.

The approach is that of Gerace et al. (2020), Dhifallah and Lu (2020), and Hu and Lu (2020).
"""

import numpy as np
from scipy.special import expit, ndtr

from rfbounds.errors import InputError
from rfbounds.model.validation import Array

NODES, ROUNDS, DAMPING, SETTLED = 120, 1500, 0.5, 1e-8


def logistic_error(x: Array, *, n: int, d: int, linear: float, rest: float, lam: float) -> float:
    """Return how often the fit to y = sign(x₁) errs, for an odd activation with that `linear` and `rest` power.

    x, shape (m,), holds the eigenvalues of W Wᵀ/d. The fit minimises the mean loss plus lam |theta|²/2.
    """
    m = len(x)
    s, c = (linear * x + rest) / m, linear * x / (m * d)
    z, weights = np.polynomial.hermite_e.hermegauss(NODES)
    weights = weights / weights.sum()
    hats = n * np.array([0.1, 0.1, 0.1])
    for _ in range(ROUNDS):
        V_hat, q_hat, mu_hat = hats
        R = 1 / (n * lam + V_hat * s)
        V, mu, q = s @ R, mu_hat * c @ R, q_hat * np.sum((s * R) ** 2) + mu_hat**2 * (c * s) @ R**2
        spread = np.sqrt(q - mu**2)
        G, tilted = _pull(np.sqrt(q) * z, V), weights * 2 * ndtr(mu * z / spread)
        h = G * (1 - G)
        new = n * np.array(
            [tilted @ (h / (1 + V * h)), tilted @ G**2, np.sqrt(2 / np.pi) * weights @ _pull(spread * z, V)]
        )
        if np.allclose(new, hats, rtol=SETTLED, atol=0):
            return float(np.arccos(mu / np.sqrt(q)) / np.pi)
        hats = DAMPING * hats + (1 - DAMPING) * new
    raise InputError(f"the logistic prediction did not settle with lam = {lam:g}; choose a larger one")


def _pull(omega: Array, V: float) -> Array:
    """Solve G = 1/(1 + exp(omega + V G)), by bisection."""
    low, high = np.zeros_like(omega), np.ones_like(omega)
    for _ in range(40):
        middle = (low + high) / 2
        is_low = middle < expit(-omega - V * middle)
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return (low + high) / 2
