"""Least squares for a sum of products of powers and logs, in the log of the measurements.

A term is a row: the log of its constant, a power of each variable, and a power of each variable's log.
"""

from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array

# A true rate is only a limit. These are the sizes of what may part the measurements from it, in logs.
SCATTER, EARLY_SCATTER = 0.015, 0.1  # at each point by itself: anywhere, and at a variable's start
TRANSIENT, TILT = 0.5, 0.007  # of a correction that dies away along a variable, and of a slope that is left
SPREADS = (100.0, 3.0, 1.5)  # of a term's three kinds of numbers, which keep a fit from running off
CROSSOVER = 0.5  # the same for the log of the p with which terms are joined as in a p-norm
MOST_STEPS, SETTLED = 40, 0.02


class Solution(NamedTuple):
    """`misfit` is the weighted sum of squares, and `errors` are those of the terms' free numbers."""

    terms: Array
    crossover: float
    misfit: float
    errors: Array


class Measured:
    """Positive values at some points. Each variable grows, and `logs` are the logs that a rate may have as factors."""

    def __init__(
        self, variables: Array, logs: Array, values: Array, relative_errors: Array, doubt: float = 1
    ) -> None:
        """`doubt` scales how far the values may lie from their rate, beyond their noise."""
        self.size = variables.shape[1]
        self.features = np.column_stack([np.ones(len(values)), np.log(variables), np.log(logs)])
        self.target = np.log(values)
        early = np.sqrt(variables.min(axis=0) / variables)
        self._scales = np.sqrt(
            relative_errors**2
            + (SCATTER / 3) ** 2
            + doubt**2 * (SCATTER**2 + EARLY_SCATTER**2 * (early**2).sum(axis=1))
        )
        drifts = np.hstack([TRANSIENT * early, TRANSIENT * early**2, TILT * np.log(variables)])
        self._axes, sizes, _ = np.linalg.svd(doubt * drifts / self._scales[:, None], full_matrices=False)
        self._shrinking = 1 - 1 / np.sqrt(1 + sizes**2)

    def shares(self, terms: Array, crossover: float = 0.0) -> tuple[Array, Array]:
        """Return the log of the sum at each point, and each term's share of it."""
        logs = np.exp(crossover) * self.features @ terms.T
        total = np.logaddexp.reduce(logs, axis=1)
        return total / np.exp(crossover), np.exp(logs - total[:, None])

    def solve(self, terms: Array, is_free: np.ndarray, crossover: float = 0.0) -> Solution:
        """Fit the free numbers from these on, by the method of Levenberg and Marquardt."""
        spreads = np.append(
            np.broadcast_to(np.repeat(SPREADS, [1, self.size, self.size]), terms.shape)[is_free], CROSSOVER
        )
        spreads[:-1][np.nonzero(is_free)[1] == 0] = np.inf  # so that units play no part
        terms, numbers, damping = terms.copy(), np.append(terms[is_free], crossover), 1e-6

        def at(numbers: Array) -> tuple[Array, Array]:
            terms[is_free] = numbers[:-1]
            total, shares = self.shares(terms, numbers[-1])
            by_crossover = (shares * (self.features @ terms.T)).sum(axis=1) - total
            slopes = (shares[:, :, None] * self.features[:, None])[:, is_free]
            table = self._whitened(np.column_stack([self.target - total, slopes, by_crossover]))
            return np.append(table[:, 0], -numbers / spreads), np.vstack([table[:, 1:], np.diag(1 / spreads)])

        residuals, jacobian = at(numbers)
        for _ in range(MOST_STEPS):
            curvature = jacobian.T @ jacobian + np.eye(len(numbers)) / SPREADS[0] ** 2
            moved = numbers + np.linalg.solve(
                curvature + damping * np.diag(np.diag(curvature)), jacobian.T @ residuals
            )
            moved[-1] = np.clip(moved[-1], -1, 3)
            new, new_jacobian = at(moved)
            gain = residuals @ residuals - new @ new
            if gain > 0:
                numbers, residuals, jacobian = moved, new, new_jacobian
            damping *= 0.1 if gain > 0 else 30
            if abs(gain) < SETTLED:
                break
        terms[is_free], errors = numbers[:-1], np.zeros(terms.shape)
        errors[is_free] = np.sqrt(np.abs(np.diag(np.linalg.inv(curvature))))[:-1]
        return Solution(terms, numbers[-1], float(residuals @ residuals), errors)

    def _whitened(self, table: Array) -> Array:
        table = table / self._scales[:, None]
        return table - self._axes @ (self._shrinking[:, None] * (self._axes.T @ table))
