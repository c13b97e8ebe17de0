"""Test error on a data set across widths: the double-descent experiment."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from rfbounds.empirics.least_squares import min_norm_theta
from rfbounds.empirics.sgd import SGD, block_grams
from rfbounds.model.dataset import Dataset, standardize
from rfbounds.model.problem import Problem, draw_weights, features, schedule
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array


def split_rows(problem: Problem, seed: int, trial: int, *, scale: bool = True) -> tuple[Array, Array]:
    """Return X and y in one trial's order: the first n rows train, and the rest are held out.

    With `scale`, X is centred and scaled by the training rows alone.
    """
    data, n = problem.data, problem.n
    if not isinstance(data, Dataset) or data.y is None:
        raise ValueError(f"held-out error needs a Dataset with labels, got data={data!r}")
    if n >= len(data.X):
        raise ValueError(f"n = {n} leaves no test rows out of {len(data.X)}; choose a smaller n")
    order = stream(seed, "split", trial).permutation(len(data.X))
    X = data.X[order]
    return standardize(X, X[:n]) if scale else X, data.y[order]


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
        scale: bool = True,
    ) -> None:
        """`rows` takes the split of another trial, so that only W changes from one trial to the next."""
        widest = max(problems, key=lambda problem: problem.m)
        X, y = split_rows(widest, seed, trial if rows is None else rows, scale=scale)
        self.n, self.m, self.blocks = widest.n, widest.m, widest.p // widest.m
        Phi = features(widest, X, draw_weights(widest, stream(seed, "W", trial)))
        columns = Phi.T.reshape(self.blocks, self.m, -1).swapaxes(0, 1)
        self.train, self.test = (
            np.ascontiguousarray(part).reshape(widest.p, -1).T for part in np.split(columns, [self.n], axis=2)
        )
        self.y_train, self.y_test = np.split(y[:, None], [self.n])
        self.init_noise = stream(seed, "init", trial).standard_normal((widest.p, 1))
        self._rows_gram: Array | float = 0.0
        self._summed = 0

    def widths(self, widths: Iterable[int]) -> Iterator["Width"]:
        """Yield the widths in ascending order, which lets each extend the last one's Gram matrix."""
        return (Width(self, m) for m in sorted(set(widths)))

    def gram(self, p: int) -> Array:
        """Return the smaller Gram matrix of the leading p training columns."""
        if p <= self.n:
            return self._columns_gram[:p, :p]
        if p < self._summed:
            self._rows_gram, self._summed = 0.0, 0
        added = self.train[:, self._summed : p]
        gram = self._rows_gram + added @ added.T
        self._rows_gram, self._summed = gram, p
        return gram

    @cached_property
    def _columns_gram(self) -> Array:
        leading = self.train[:, : self.n]
        return leading.T @ leading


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
        run = SGD(start, *schedule(problem), scale=self._factor)
        run.feed(self._train, self._split.y_train, self._grams)
        return self._test_error(run.output)

    @cached_property
    def _min_norm(self) -> Array:
        return min_norm_theta(self._train, self._split.y_train, self._split.gram(self._p))

    @cached_property
    def _grams(self) -> list[Array]:
        return block_grams(self._train)

    def _test_error(self, theta: Array) -> float:
        return float(np.mean((self._split.test[:, : self._p] @ theta - self._split.y_test) ** 2))
