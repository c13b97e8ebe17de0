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
    """

    X: Array
    y: Array | None
    name: str
    columns: tuple[str, ...]
    notes: tuple[str, ...]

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
