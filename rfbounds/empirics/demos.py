"""The protocol of Liu, Suykens and Cevher's MATLAB demos of May 2022: fixed data, and several epochs in one order."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rfbounds.empirics.sgd import SGD, block_grams
from rfbounds.model.dataset import Dataset
from rfbounds.model.validation import Array

RIDGE = 1e-8  # their "min-norm" fit
PER_DIGIT = 300
SYNTHETIC_ROWS, SYNTHETIC_D, SYNTHETIC_NOISE = 200, 50, 0.1


class Task(NamedTuple):
    """The first n rows train, and the rest test. Errors are divided by `unit`."""

    X: Array
    y: Array
    n: int
    unit: float = 1.0


def digits_task(digits: Dataset) -> Task:
    """300 of the first digit and then 300 of the second, each image standardised over its own pixels."""
    assert digits.y is not None
    first, second = np.flatnonzero(digits.y > 0), np.flatnonzero(digits.y < 0)
    order = np.concatenate([first[:PER_DIGIT], second[:PER_DIGIT], first[PER_DIGIT:], second[PER_DIGIT:]])
    X = digits.X[order]
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
    return Task(X, digits.y[order], 2 * PER_DIGIT)


def synthetic_task(rng: np.random.Generator) -> Task:
    """The target is a random sum of Laplace kernels on the training points. As many new points test."""
    n = SYNTHETIC_ROWS
    X = rng.standard_normal((2 * n, SYNTHETIC_D))
    y = np.exp(-cdist(X, X[:n]) / SYNTHETIC_D) @ rng.standard_normal(n)
    y[:n] += SYNTHETIC_NOISE * rng.standard_normal(n)
    return Task(X, y, n, float(np.mean(y[n:] ** 2)))


class Demo:
    """One task on the features [cos, sin](Wx/√d + b)/√m."""

    def __init__(self, task: Task, m: int, rng: np.random.Generator) -> None:
        d = task.X.shape[1]
        angles = task.X @ rng.standard_normal((d, m)) / np.sqrt(d) + rng.uniform(0, 2 * np.pi, m)
        self.train, self.test = np.split(np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(m), [task.n])
        self.y_train, self.y_test = np.split(task.y[:, None], [task.n])
        self._unit = task.unit

    @cached_property
    def min_norm(self) -> Array:
        Phi, (n, p) = self.train, self.train.shape
        if p <= n:
            return np.linalg.solve(Phi.T @ Phi + RIDGE * np.eye(p), Phi.T @ self.y_train)
        return Phi.T @ np.linalg.solve(Phi @ Phi.T + RIDGE * np.eye(n), self.y_train)

    def sgd(self, start: Array, gamma0: float, zeta: float, epochs: int) -> Array:
        """The mean of every iterate after the start. The step's t begins again at 1 in each epoch."""
        steps = np.tile(gamma0 * np.arange(1.0, len(self.train) + 1) ** -zeta, epochs)
        run = SGD(start, steps, np.append(0, np.full(len(steps), 1 / len(steps))))
        for _ in range(epochs):
            run.feed(self.train, self.y_train, self._grams)
        return run.output

    def error(self, theta: Array) -> float:
        return float(np.mean((self.test @ theta - self.y_test) ** 2)) / self._unit

    @cached_property
    def _grams(self) -> list[Array]:
        return block_grams(self.train)
