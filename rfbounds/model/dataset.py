"""A finite data set, and the distribution that draws its rows with replacement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfbounds.model.laws import Law
from rfbounds.model.quadrature import Rule, compress
from rfbounds.model.validation import Array, frozen_array


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Dataset:
    """Inputs X, shape (N, d), with optional labels y, shape (N,). Both are read-only copies."""

    X: Array
    y: Array | None
    name: str

    def __init__(self, X: ArrayLike, y: ArrayLike | None = None, name: str = "data") -> None:
        inputs, labels = frozen_array("X", X, 2), None if y is None else frozen_array("y", y, 1)
        if labels is not None and len(labels) != len(inputs):
            raise ValueError(f"X has {len(inputs)} rows but y has {len(labels)}; give one label a row")
        self.__dict__.update(X=inputs, y=labels, name=name)

    def standardized(self) -> "Dataset":
        """Return a copy that is centred, then scaled by one factor to mean |x|^2 = d."""
        return Dataset(standardize(self.X, self.X), self.y, self.name)

    def __repr__(self) -> str:
        rows, d = self.X.shape
        return f"Dataset({self.name!r}, {rows} rows, d={d}{', no labels' if self.y is None else ''})"


def standardize(X: Array, reference: Array) -> Array:
    """Shift and scale X by what centres `reference` and gives it mean |x|^2 = d.

    All columns get one factor, because images have constant pixels.
    """
    if (reference == reference[0]).all():
        raise ValueError(
            "every row of X is the same, so it cannot be scaled; give at least two distinct rows"
        )
    centre = reference.mean(axis=0)
    return (X - centre) / np.sqrt(np.mean((reference - centre) ** 2))


@dataclass(frozen=True, eq=False)
class Finite(Law):
    """The uniform distribution on the rows of a data set."""

    dataset: Dataset

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return self.labelled_sample(rng, n)[0]

    def labelled_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array | None]:
        return self.rows(rng.integers(len(self.dataset.X), size=n))

    def rows(self, index: slice | NDArray[np.int64]) -> tuple[Array, Array | None]:
        return self.dataset.X[index], None if self.dataset.y is None else self.dataset.y[index]

    @cached_property
    def variances(self) -> Array:
        X = self.dataset.X
        return np.maximum(np.linalg.eigvalsh(X.T @ X / len(X)), 0)

    @cached_property
    def radius(self) -> Rule:
        lengths = np.sqrt(np.mean(self.dataset.X**2, axis=1))
        return compress(Rule(lengths, np.full(len(lengths), 1 / len(lengths))))
