"""Test error on a data set across widths: the double-descent experiment."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rfbounds.empirics.least_squares import min_norm_theta
from rfbounds.empirics.sgd import SGD, block_grams
from rfbounds.empirics.training import train
from rfbounds.errors import InputError
from rfbounds.model.dataset import Dataset, standardize
from rfbounds.model.problem import Problem, draw_weights, features, is_plain, schedule
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

MAX_TEST_ROWS = 2000


def split_rows(
    problem: Problem, seed: int, trial: int, scaling: str = "global", center_labels: bool = False
) -> tuple[Array, Array]:
    """Return X and y in one trial's order: the first n rows train, and the rest are held out.

    Both are preprocessed as by `Dataset.standardized`, from the training rows alone. The training labels
    get the problem's noise.
    """
    data, n = problem.data, problem.n
    if not isinstance(data, Dataset) or data.y is None:
        raise InputError(f"held-out error needs a Dataset with labels, got data={data!r}")
    if n >= len(data.X):
        raise InputError(f"n = {n} leaves no test rows out of {len(data.X)}; choose a smaller n")
    order = stream(seed, "split", trial).permutation(len(data.X))[: n + MAX_TEST_ROWS]
    X, y = data.X[order], data.y[order]
    y = y - center_labels * y[:n].mean()
    y[:n] += problem.tau * stream(seed, "noise", trial).standard_normal(n)
    return standardize(X, X[:n], scaling), y


class Split:
    """One trial's split, and the features of its widest W. Narrower models use the leading rows of W.

    Columns are ordered by row of W, so a narrower model has the leading columns, times a factor.
    """

    def __init__(
        self,
        problems: Iterable[Problem],
        seed: int,
        trial: int,
        *,
        rows: int | None = None,
        **preprocessing: Any,
    ) -> None:
        """`rows` takes the split of another trial, so that only W changes from one trial to the next."""
        widest = max(problems, key=lambda problem: problem.m)
        X, y = split_rows(widest, seed, trial if rows is None else rows, **preprocessing)
        self.n, self.m, self.blocks = widest.n, widest.m, widest.p // widest.m
        Phi = features(widest, X, draw_weights(widest, stream(seed, "W", trial)))
        columns = Phi.T.reshape(self.blocks, self.m, -1).swapaxes(0, 1)
        self.train, self.test = (
            np.ascontiguousarray(part).reshape(widest.p, -1).T for part in np.split(columns, [self.n], axis=2)
        )
        self.y_train, self.y_test = np.split(y[:, None], [self.n])
        self.X, self.key = X, (seed, trial)
        self.init_noise = stream(seed, "init", trial).standard_normal((widest.p, 1))
        self.merged, self.y_merged = _merge_repeats(X[: self.n], self.train, self.y_train)
        self._rows_gram: Array | float = 0.0
        self._summed = 0

    def constant_error(self) -> float:
        """The test error of predicting the training mean."""
        return float(np.mean((self.y_test - self.y_train.mean()) ** 2))

    def linear_error(self) -> float:
        """The test error of least squares on the inputs, with an intercept."""
        fitted, test = np.split(np.column_stack([self.X, np.ones(len(self.X))]), [self.n])
        return float(np.mean((test @ min_norm_theta(fitted, self.y_train) - self.y_test) ** 2))

    def widths(self, widths: Iterable[int]) -> Iterator["Width"]:
        """Yield the widths in ascending order, which lets each extend the last one's Gram matrix."""
        return (Width(self, m) for m in sorted(set(widths)))

    def gram(self, p: int) -> Array:
        """Return the smaller Gram matrix of the leading p columns of `merged`."""
        if p <= len(self.merged):
            return self._columns_gram[:p, :p]
        if p < self._summed:
            self._rows_gram, self._summed = 0.0, 0
        added = self.merged[:, self._summed : p]
        gram = self._rows_gram + added @ added.T
        self._rows_gram, self._summed = gram, p
        return gram

    @cached_property
    def _columns_gram(self) -> Array:
        leading = self.merged[:, : len(self.merged)]
        return leading.T @ leading


def _merge_repeats(X: Array, Phi: Array, y: Array) -> tuple[Array, Array]:
    """Replace repeated rows by one weighted row. Least squares is unchanged, and no longer needs an SVD."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(row.tobytes(), i) for i, row in enumerate(X)]
    if len(seen) == len(X):
        return Phi, y
    kept, group, counts = np.unique(firsts, return_inverse=True, return_counts=True)
    root = np.sqrt(counts)[:, None]
    return np.asfortranarray(root * Phi[kept]), np.bincount(group, y[:, 0])[:, None] / root


class Width:
    """The test error of fits at one width. Coefficients are held for the split's unscaled columns."""

    def __init__(self, split: Split, m: int) -> None:
        self.m, self._split, self._p = m, split, m * split.blocks
        self._factor, self._train = np.sqrt(split.m / m), split.train[:, : self._p]

    def min_norm_error(self) -> float:
        return self._test_error(self._min_norm)

    def sgd_error(self, problem: Problem) -> float:
        if not isinstance(problem.init, str):
            start = self._factor * problem.init.reshape(-1, self.m).T.reshape(-1, 1)
        elif problem.init == "zero":
            start = np.zeros((self._p, 1))
        else:
            start = self._min_norm + self._factor * problem.init_noise * self._split.init_noise[: self._p]
        if not is_plain(problem):
            order = np.arange(self._p).reshape(self.m, -1).T.ravel()  # back to the model's blocks
            Phi, rng = (
                self._factor * self._train[:, order],
                stream(self._split.key[0], "shuffle", self._split.key[1]),
            )
            theta = train(problem, Phi, self._split.y_train, start[order] / self._factor, rng)
            return self._test_error(self._factor * theta[np.argsort(order)])
        run = SGD(start, *schedule(problem), scale=self._factor)
        run.feed(self._train, self._split.y_train, self._grams)
        return self._test_error(run.output)

    @cached_property
    def _min_norm(self) -> Array:
        return min_norm_theta(
            self._split.merged[:, : self._p], self._split.y_merged, self._split.gram(self._p)
        )

    @cached_property
    def _grams(self) -> list[Array]:
        return block_grams(self._train)

    def _test_error(self, theta: Array) -> float:
        return float(np.mean((self._split.test[:, : self._p] @ theta - self._split.y_test) ** 2))
