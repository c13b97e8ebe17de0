"""Gradient flow and gradient descent on |y - Phi theta|^2 / 2n from theta = 0, in closed form."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, design_and_labels, non_negative, positive, whole


def gradient_flow(Phi: ArrayLike, y: ArrayLike, time: float) -> Array:
    """Return theta at the given time, for Phi of shape (n, p) and y of shape (n,) or (n, k)."""
    time = non_negative("time", time)
    return _filtered(Phi, y, lambda curvature: -np.expm1(-time * curvature))


def gradient_descent(Phi: ArrayLike, y: ArrayLike, step: float, steps: int) -> Array:
    """Return theta after `steps` full-batch steps of size `step`."""
    step, steps = positive("step", step), whole("steps", steps, 0)

    def fitted(curvature: Array) -> Array:
        if step * curvature.max(initial=0) > 2:
            raise InputError(
                f"gradient descent diverges at step = {step}; keep it under {2 / curvature.max():.3g}"
            )
        move = step * curvature
        return np.where(
            move < 0.5, -np.expm1(steps * np.log1p(-np.minimum(move, 0.5))), 1 - (1 - move) ** steps
        )

    return _filtered(Phi, y, fitted)


def _filtered(Phi: ArrayLike, y: ArrayLike, fitted: Callable[[Array], Array]) -> Array:
    Phi, y = design_and_labels(Phi, y)
    left, singular, right = np.linalg.svd(Phi, full_matrices=False)
    kept = singular > singular[0] * max(Phi.shape) * np.finfo(float).eps
    return (right[kept].T * fitted(singular[kept] ** 2 / len(Phi)) / singular[kept]) @ (left[:, kept].T @ y)
