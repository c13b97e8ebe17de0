"""One trial's randomness, and all that follows from it whatever the step size, noise level or target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from rfbounds.empirics.sgd import block_grams
from rfbounds.model.covariance import chunks, eigensystem, exact_covariance
from rfbounds.model.dataset import Finite
from rfbounds.model.problem import Problem, draw_weights, features, law_of
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

SAMPLES_PER_COLUMN = 100  # a Monte Carlo Sigma_m from fewer inflates B2 and V2 by more than 5%
MIN_SAMPLES = 10_000
KEPT_ENTRIES = 2**23  # training features up to this size are kept for the next run; larger ones are redrawn


@dataclass(eq=False)
class Batch:
    """Consecutive samples: their positions, inputs, features, and labels if the data has any.

    Only the rows of a whole table can have `weights`, whose mean over the table is 1.
    """

    rows: slice
    X: Array
    Phi: Array
    labels: Array | None
    weights: Array | None = None

    def weighted(self, values: Array) -> Array:
        """Return the values, shape (rows,) or (rows, k), each times the weight of its row."""
        return values if self.weights is None else (values.T * self.weights).T

    @cached_property
    def grams(self) -> list[Array]:
        return block_grams(self.Phi)


class Draw:
    """W and the samples of one trial. It serves every problem with these sizes, activation and data.

    With `covariance_samples`, Sigma_m is a Monte Carlo estimate even where a closed form exists.
    """

    def __init__(
        self, problem: Problem, seed: int, trial: int, covariance_samples: int | None = None
    ) -> None:
        self.problem, self._key, self._covariance_samples = problem, (seed, trial), covariance_samples
        self.W = draw_weights(problem, self.stream("W"))
        self._keep = problem.n * problem.p <= KEPT_ENTRIES
        self.fitted: dict[object, tuple[Array, float]] = {}  # theta* and the approximation error, by target
        self._rotated: dict[int, Array] = {}

    def stream(self, source: str) -> np.random.Generator:
        return stream(self._key[0], source, self._key[1])

    def fresh(self, source: str, count: int) -> Iterator[Batch]:
        """Yield `count` samples from the named stream, a chunk at a time."""
        law, rng = law_of(self.problem), self.stream(source)
        return (
            self._batch(rows, *law.labelled_sample(rng, rows.stop - rows.start)) for rows in chunks(count)
        )

    def training(self) -> Iterator[Batch]:
        """Yield the n training samples."""
        return iter(self._kept) if self._keep else self.fresh("X", self.problem.n)

    def population(self) -> Iterator[Batch]:
        """Yield the samples that stand for the distribution: a whole data set, or many fresh draws."""
        law = law_of(self.problem)
        if isinstance(law, Finite) and self._covariance_samples is None:
            small = len(law.dataset.X) * self.problem.p <= KEPT_ENTRIES
            return iter(self._kept_table) if small else self._table(law)
        default = max(MIN_SAMPLES, SAMPLES_PER_COLUMN * self.problem.p)
        return self.fresh("population", self._covariance_samples or default)

    @cached_property
    def exact_Sigma(self) -> Array | None:
        """Sigma_m in closed form, or None where it is a sum over `population`."""
        summed = self._covariance_samples or isinstance(law_of(self.problem), Finite)
        return None if summed else exact_covariance(self.problem, self.W)

    @cached_property
    def Sigma(self) -> Array:
        return second_moment(self.population()) if self.exact_Sigma is None else self.exact_Sigma

    @cached_property
    def eigensystem(self) -> tuple[Array, Array]:
        return eigensystem(self.Sigma, self.problem.m)

    def rotated(self, batch: Batch) -> Array:
        """Return a training batch's features in the eigenbasis of Sigma_m."""
        if batch.rows.start not in self._rotated:
            if not self._keep:
                self._rotated.clear()
            self._rotated[batch.rows.start] = batch.Phi @ self.eigensystem[1]
        return self._rotated[batch.rows.start]

    def risk(self, V: Array) -> float:
        """Return v^T Sigma_m v, averaged over the columns of V, shape (p, k)."""
        return max(0.0, float(np.sum(V.T * (V.T @ self.Sigma)))) / V.shape[1]

    @cached_property
    def _kept(self) -> list[Batch]:
        return list(self.fresh("X", self.problem.n))

    @cached_property
    def _kept_table(self) -> list[Batch]:
        return list(self._table(cast(Finite, law_of(self.problem))))

    def _table(self, law: Finite) -> Iterator[Batch]:
        weights = law.dataset.weights
        for rows in chunks(len(law.dataset.X)):
            yield replace(
                self._batch(rows, *law.rows(rows)), weights=None if weights is None else weights[rows]
            )

    def _batch(self, rows: slice, X: Array, labels: Array | None) -> Batch:
        return Batch(rows, X, features(self.problem, X, self.W), labels)


def second_moment(batches: Iterator[Batch]) -> Array:
    """Return the mean of phi phi^T over the batches."""
    batch = next(batches)
    total = batch.Phi.T @ batch.weighted(batch.Phi)
    for batch in batches:
        total += batch.Phi.T @ batch.weighted(batch.Phi)
    return total / batch.rows.stop
