"""What SGD's output does to one eigendirection when each step contracts by a fixed matrix."""

import numpy as np

from rfbounds.model.covariance import chunks
from rfbounds.model.validation import Array


class Filter:
    """For v_t = (1 - gamma_t lambda) v_{t-1} + gamma_t e_t, the output is start * v_0 + sum_t gain_t * e_t.

    One backward pass gives both. Only its state at chunk ends is kept, so the n-by-p gains are never held.
    """

    def __init__(self, eigenvalues: Array, steps: Array, weights: Array) -> None:
        self._eigenvalues, self._steps, self._weights = eigenvalues, steps, weights
        self._carried: dict[int, Array] = {}
        carry = np.full(eigenvalues.shape, weights[-1])
        for rows in reversed(list(chunks(len(steps)))):
            self._carried[rows.stop] = carry
            self._first, carry = self._backward(rows)
        self.start = carry

    def gains(self, rows: slice) -> Array:
        """Return the gains of one of `chunks(n)`, shape (rows, *eigenvalues.shape)."""
        return self._first if rows.start == 0 else self._backward(rows)[0]

    def _backward(self, rows: slice) -> tuple[Array, Array]:
        steps, weights, carry = self._steps[rows], self._weights[rows], self._carried[rows.stop]
        gains = np.empty((len(steps), *carry.shape))
        with np.errstate(over="ignore", invalid="ignore"):
            for gain, step, weight in zip(
                gains[::-1], steps[::-1].tolist(), weights[::-1].tolist(), strict=True
            ):
                np.multiply(carry, step, gain)
                carry = carry - gain * self._eigenvalues
                carry += weight
        return gains, carry
