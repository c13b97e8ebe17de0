"""A finite data set, and the distribution that draws its rows with replacement."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfbounds.errors import InputError
from rfbounds.model.laws import Law
from rfbounds.model.quadrature import Rule, compress
from rfbounds.model.validation import Array, frozen_array, one_of

SCALINGS = ("global", "columns", "none")


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Dataset:
    """Inputs X, shape (N, d), with optional labels y, shape (N,). Both are read-only copies.

    `columns` names the inputs, if they have names. `notes` says what a reader dropped or converted.
    `weights` is None, except in a `stand_in` for a larger set. They have mean 1.
    """

    X: Array
    y: Array | None
    name: str
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    weights: Array | None = None

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        name: str = "data",
        *,
        columns: Iterable[str] = (),
        notes: Iterable[str] = (),
    ) -> None:
        inputs, labels = frozen_array("X", X, 2), None if y is None else frozen_array("y", y, 1)
        if labels is not None and len(labels) != len(inputs):
            raise InputError(f"X has {len(inputs)} rows but y has {len(labels)}; give one label a row")
        self.__dict__.update(X=inputs, y=labels, name=name, columns=tuple(columns), notes=tuple(notes))

    def standardized(self, scaling: str = "global", *, center_labels: bool = False) -> "Dataset":
        """Return a copy that is centred and has mean |x|^2 = d.

        scaling: "global" for one factor, which suits images; "columns" for one factor a column, which suits
        columns with different units; or "none" to leave the inputs as they are.
        """
        y = self.y - self.y.mean() if center_labels and self.y is not None else self.y
        return Dataset(
            standardize(self.X, self.X, scaling), y, self.name, columns=self.columns, notes=self.notes
        )

    def stand_in(self, rows: int, rng: np.random.Generator) -> "Dataset":
        """Return so many weighted rows, which as a distribution have the same moments on average.

        A few long rows can set the stable step, and a few large labels the noise. So a tenth of the places go
        to those, each with its true weight, and the other rows are sampled.
        """
        sizes = [np.einsum("ij,ij->i", self.X, self.X), *([] if self.y is None else [np.abs(self.y)])]
        count = rows // (10 * len(sizes))
        extreme = np.unique([np.argsort(-size, kind="stable")[:count] for size in sizes])
        others = np.delete(np.arange(len(self.X)), extreme)
        sampled = rng.choice(others, rows - len(extreme), replace=False)
        kept = np.union1d(extreme, sampled)
        stands_for = np.where(np.isin(kept, extreme), 1, len(others) / len(sampled))
        smaller = Dataset(self.X[kept], None if self.y is None else self.y[kept], self.name)
        smaller.__dict__.update(weights=stands_for / stands_for.mean())
        return smaller

    def __repr__(self) -> str:
        rows, d = self.X.shape
        return f"Dataset({self.name!r}, {rows} rows, d={d}{', no labels' if self.y is None else ''})"


def standardize(X: Array, reference: Array, scaling: str = "global") -> Array:
    """Shift and scale X by what centres `reference` and gives it mean |x|^2 = d."""
    if one_of("scaling", scaling, SCALINGS) == "none":
        return X
    varies = reference.max(axis=0) > reference.min(axis=0)
    if not varies.any():
        raise InputError(
            "every row of X is the same, so it cannot be scaled; give at least two distinct rows"
        )
    centred = X - reference.mean(axis=0)
    variances = reference.var(axis=0)
    if scaling == "global":
        return centred / np.sqrt(variances.mean())
    return np.divide(centred, np.sqrt(variances * varies.mean()), out=np.zeros_like(centred), where=varies)


@dataclass(frozen=True, eq=False)
class Finite(Law):
    """The distribution on the rows of a data set: uniform, unless they have weights."""

    dataset: Dataset

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return self.labelled_sample(rng, n)[0]

    def labelled_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array | None]:
        if self.dataset.weights is None:
            return self.rows(rng.integers(len(self.dataset.X), size=n))
        return self.rows(rng.choice(len(self.weights), n, p=self.weights / len(self.weights)))

    def long_rows_favoured(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        """Return n rows and their importance weights. Half are drawn in proportion to |x|^4, which long rows rule."""
        index = rng.choice(len(self.weights), n, p=self._chances)
        return self.dataset.X[index], (self.weights / self._chances)[index] / len(self.weights)

    @cached_property
    def _chances(self) -> Array:
        fourth = self.weights * np.einsum("ij,ij->i", self.dataset.X, self.dataset.X) ** 2
        chances = self.weights + fourth / (fourth.mean() or 1)
        return chances / chances.sum()

    @cached_property
    def weights(self) -> Array:
        """Those of the rows, with mean 1."""
        return np.ones(len(self.dataset.X)) if self.dataset.weights is None else self.dataset.weights

    def rows(self, index: slice | NDArray[np.int64]) -> tuple[Array, Array | None]:
        return self.dataset.X[index], None if self.dataset.y is None else self.dataset.y[index]

    @cached_property
    def variances(self) -> Array:
        X = self.dataset.X * np.sqrt(self.weights)[:, None]
        return np.maximum(np.linalg.eigvalsh(X.T @ X / len(X)), 0)

    @cached_property
    def radius(self) -> Rule:
        lengths = np.sqrt(np.mean(self.dataset.X**2, axis=1))
        return compress(Rule(lengths, self.weights / len(lengths)))
