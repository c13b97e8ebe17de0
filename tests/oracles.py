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
