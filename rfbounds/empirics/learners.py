"""Gradient steps with any schedule on the square or the logistic loss, and the penalised logistic fit."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, log_expit

from rfbounds.empirics.sgd import DivergenceError
from rfbounds.errors import InputError
from rfbounds.model.validation import Array

NEWTON_STEPS, CONVERGED = 200, 1e-14
BLOWN = 1e9  # times the largest label


def gradient_steps(
    batches: Iterable[tuple[Array, Array]],
    steps: Array,
    weights: Array,
    *,
    lam: float = 0.0,
    is_logistic: bool = False,
) -> Array:
    """From 0, take one step on each batch's mean loss plus lam |theta|²/2. The square loss is halved.

    A batch is features, shape (rows, p), and labels, shape (rows, k). `weights`, shape (T + 1,), are those of
    theta_0..theta_T in the output, which has shape (p, k).
    """
    theta = output = np.zeros(0)
    for t, (step, (Phi, Y)) in enumerate(zip(steps, batches, strict=False), start=1):
        if t == 1:
            theta, output = np.zeros((2, Phi.shape[1], Y.shape[1]))
        fitted = Phi @ theta
        pull = Y * expit(-Y * fitted) if is_logistic else Y - fitted
        theta = (1 - step * lam) * theta + step / len(Phi) * (Phi.T @ pull)
        if not np.abs(theta).max() <= BLOWN * (1 + np.abs(Y).max()):
            raise DivergenceError(t, 1 / (lam + float(np.sum(Phi**2, axis=1).max())))
        output += weights[t] * theta
    return output


def logistic_fit(Phi: Array, y: Array, lam: float) -> Array:
    """Minimise the mean logistic loss plus lam |theta|²/2, for labels ±1 and lam > 0, by damped Newton steps."""
    n, p = Phi.shape
    if p > n:  # the fit lies in the span of the rows
        basis, rows = np.linalg.qr(Phi.T)
        return basis @ logistic_fit(rows.T, y, lam)

    def objective(theta: Array) -> float:
        return float(lam * theta @ theta / 2 - log_expit(y * (Phi @ theta)).mean())

    theta = np.zeros(p)
    for _ in range(NEWTON_STEPS):
        wrong = expit(-y * (Phi @ theta))
        gradient = lam * theta - Phi.T @ (y * wrong) / n
        move = np.linalg.solve((Phi.T * (wrong * (1 - wrong))) @ Phi / n + lam * np.eye(p), gradient)
        if gradient @ move < CONVERGED:
            return theta - move
        while objective(theta - move) > objective(theta):
            move /= 2
        theta = theta - move
    raise InputError(f"the logistic fit did not converge with lam = {lam:g}; choose a larger one")
