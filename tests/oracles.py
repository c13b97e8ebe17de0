"""Slow, obvious versions of what the package computes fast."""

import numpy as np


def sgd_iterates(Phi, y, gamma0, zeta, init):
    iterates = [np.array(init, dtype=float)]
    for t, (phi, label) in enumerate(zip(Phi, y, strict=True), start=1):
        iterates.append(iterates[-1] + gamma0 * t**-zeta * (label - phi @ iterates[-1]) * phi)
    return np.array(iterates)


def averaged_path(contractions, start, pushes, steps):
    """Average v_0..v_{n-1}, where v_t = (I - gamma_t A_t) v_{t-1} + gamma_t push_t."""
    path = [start]
    for A, push, gamma in zip(contractions, pushes, steps, strict=True):
        path.append(path[-1] - gamma * A @ path[-1] + gamma * push)
    return np.mean(path[:-1], axis=0)


def assert_within_error(estimate, truth, precision, truth_stderr=0.0):
    """The estimate is within four standard errors of the truth, and is sharp enough for that to matter."""
    assert estimate.stderr <= precision * abs(truth)
    assert abs(estimate.mean - truth) <= 4 * np.hypot(estimate.stderr, truth_stderr) + 1e-12


def matrix_recursion(Sigma, fourth, start, tau, steps, weights):
    """The exact excess risk of SGD in the span. `fourth(C)` is E (phi.C phi) phi phi^T."""
    C, H, total = np.outer(start, start), np.zeros_like(Sigma), 0.0
    for g, w in zip([*steps, 0], weights, strict=True):
        total += np.trace(Sigma @ (w**2 * C + 2 * w * H))
        H = (np.eye(len(C)) - g * Sigma) @ (H + w * C)
        C = C - g * (Sigma @ C + C @ Sigma) + g**2 * (fourth(C) + tau**2 * Sigma)
    return total


def table_fourth(Phi):
    return lambda C: (Phi.T * np.einsum("ni,ij,nj->n", Phi, C, Phi)) @ Phi / len(Phi)


def gaussian_fourth(Sigma):
    return lambda C: 2 * Sigma @ C @ Sigma + np.trace(Sigma @ C) * Sigma
