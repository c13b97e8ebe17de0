"""Test error on a data set across widths: the double-descent experiment."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rfbounds.empirics.least_squares import min_norm_theta
from rfbounds.empirics.sgd import SGD, block_grams
from rfbounds.model.dataset import Dataset, standardize
from rfbounds.model.problem import Problem, draw_weights, features, schedule
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array


class Split:
    """One trial: n training rows drawn without replacement, the rest held out, and the widest W.

    Inputs are centred and scaled by the training rows alone. Narrower models use the leading rows of W.
    """

    def __init__(self, problems: Iterable[Problem], seed: int, trial: int) -> None:
        widest = max(problems, key=lambda problem: problem.m)
        data, self.n, self.m = widest.data, widest.n, widest.m
        if not isinstance(data, Dataset) or data.y is None:
            raise ValueError(f"held-out error needs a Dataset with labels, got data={data!r}")
        if self.n >= len(data.X):
            raise ValueError(f"n = {self.n} leaves no test rows out of {len(data.X)}; choose a smaller n")
        order = stream(seed, "split", trial).permutation(len(data.X))
        self.X, self.y = standardize(data.X[order], data.X[order[: self.n]]), data.y[order]
        self.Phi = features(widest, self.X, draw_weights(widest, stream(seed, "W", trial)))
        self.init_noise = stream(seed, "init", trial).standard_normal((self.m, widest.p // self.m))


class Width:
    """The features of one split at one width, and the test error of fits to them."""

    def __init__(self, split: Split, m: int) -> None:
        Phi = split.Phi.reshape(len(split.Phi), -1, split.m)[:, :, :m] * np.sqrt(split.m / m)
        self._train, self._test = np.split(Phi.reshape(len(Phi), -1), [split.n])
        self._y_train, self._y_test = np.split(split.y[:, None], [split.n])
        self._init_noise = split.init_noise[:m].T.reshape(-1, 1)

    def min_norm_error(self) -> float:
        return self._test_error(self._min_norm)

    def sgd_error(self, problem: Problem) -> float:
        if not isinstance(problem.init, str):
            start = problem.init[:, None]
        elif problem.init == "zero":
            start = np.zeros((problem.p, 1))
        else:
            start = self._min_norm + problem.init_noise * self._init_noise
        run = SGD(start, *schedule(problem))
        run.feed(self._train, self._y_train, self._grams)
        return self._test_error(run.output)

    @cached_property
    def _min_norm(self) -> Array:
        return min_norm_theta(self._train, self._y_train)

    @cached_property
    def _grams(self) -> list[Array]:
        return block_grams(self._train)

    def _test_error(self, theta: Array) -> float:
        return float(np.mean((self._test @ theta - self._y_test) ** 2))
