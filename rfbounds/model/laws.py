"""Distributions of the inputs x. Each knows the law of s = |x|/sqrt(d), which fixes the mean covariance."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import hyp0f1

from rfbounds.errors import InputError
from rfbounds.model.quadrature import Rule, from_density, vector_length
from rfbounds.model.validation import Array, finite_array

UNKNOWN_LAW = "data drawn by a function has no closed forms; measure it with empirics.expected_covariance"


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """A distribution on R^d. Unless a subclass says otherwise, E xx^T is the identity."""

    d: int

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> Array:
        """Return n independent points, shape (n, d)."""

    def labelled_sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array | None]:
        """Return `sample`, and the points' labels if they have any."""
        return self.sample(rng, n), None

    @property
    @abstractmethod
    def radius(self) -> Rule:
        """A quadrature rule for s."""

    @property
    def variances(self) -> Array:
        """The eigenvalues of E xx^T, shape (d,)."""
        return np.ones(self.d)

    def radius_mgf(self, t: float) -> float:
        """Return E exp(t s^2), which may be infinite."""
        return float(self.radius.weights @ np.exp(t * self.radius.nodes**2))

    def pair_transforms(self, U: Array) -> tuple[Array, Array] | None:
        """Return E cos((u_i - u_j).x) and E cos((u_i + u_j).x) for the rows of U, if they are known."""
        return None


class IndependentCoordinates(Law):
    """Independent, symmetric coordinates. |x|^2 has tails too heavy for a moment generating function."""

    @staticmethod
    @abstractmethod
    def density(x: Array) -> Array:
        """The density of a coordinate of variance 1, up to a factor."""

    @cached_property
    def radius(self) -> Rule:
        values, counts = np.unique(self.variances, return_counts=True)
        scales = zip(np.sqrt(values / self.d).tolist(), counts.tolist(), strict=True)
        return vector_length(from_density(self.density), scales)

    def radius_mgf(self, t: float) -> float:
        return np.inf if t > 0 else super().radius_mgf(t)


@dataclass(frozen=True, eq=False)
class Gaussian(IndependentCoordinates):
    """N(0, diag(spectrum)), or N(0, I) without a spectrum."""

    spectrum: Array | None = None

    @property
    def variances(self) -> Array:
        return np.ones(self.d) if self.spectrum is None else self.spectrum

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        X = rng.standard_normal((n, self.d))
        return X if self.spectrum is None else X * np.sqrt(self.spectrum)

    @staticmethod
    def density(x: Array) -> Array:
        return np.exp(-(x**2) / 2)

    def radius_mgf(self, t: float) -> float:
        load = 2 * t * self.variances / self.d
        return np.inf if load.max() >= 1 else float(np.exp(-np.log1p(-load).sum() / 2))

    def pair_transforms(self, U: Array) -> tuple[Array, Array]:
        return _radial_pairs(U * np.sqrt(self.variances), lambda square: np.exp(-square / 2))


class Laplace(IndependentCoordinates):
    """Laplace coordinates: sub-exponential, but not sub-Gaussian."""

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return rng.laplace(scale=np.sqrt(0.5), size=(n, self.d))

    @staticmethod
    def density(x: Array) -> Array:
        return np.exp(-np.sqrt(2) * x)

    def pair_transforms(self, U: Array) -> tuple[Array, Array]:
        minus, plus = np.ones((2, len(U), len(U)))
        for column in U.T / np.sqrt(2):
            minus /= 1 + np.subtract.outer(column, column) ** 2
            plus /= 1 + np.add.outer(column, column) ** 2
        return minus, plus


class StudentT(IndependentCoordinates):
    """Student-t coordinates with 4 degrees of freedom: a power-law tail, so not sub-exponential."""

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        return rng.standard_t(4, size=(n, self.d)) * np.sqrt(0.5)

    @staticmethod
    def density(x: Array) -> Array:
        return (1 + x**2 / 2) ** -2.5


class Sphere(Law):
    """Uniform on the sphere |x|^2 = d."""

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        X = rng.standard_normal((n, self.d))
        return X * (np.sqrt(self.d) / np.linalg.norm(X, axis=1, keepdims=True))

    @property
    def radius(self) -> Rule:
        return Rule(np.ones(1), np.ones(1))

    def pair_transforms(self, U: Array) -> tuple[Array, Array]:
        return _radial_pairs(U, lambda square: self.mean_exponential(-square))

    def mean_exponential(self, square: Array) -> Array:
        """Return E exp(u.x) where u.u = square; a negative square gives E cos(u.x)."""
        half, z = self.d / 2, self.d * square / 4
        if self.d <= 100:
            return hyp0f1(half, z)
        # scipy goes through Gamma(d/2), which overflows; here |square| is near 2, so the series is short.
        term, total, k = np.ones_like(z), np.ones_like(z), 0
        while np.abs(term).max() > 1e-17:
            term = term * z / ((half + k) * (k + 1))
            total, k = total + term, k + 1
        return total


@dataclass(frozen=True, eq=False)
class Sampled(Law):
    """A law known only through a user's function (rng, n, d) -> X."""

    draw: Callable[[np.random.Generator, int, int], Array]

    def sample(self, rng: np.random.Generator, n: int) -> Array:
        X = finite_array("data(rng, n, d)", self.draw(rng, n, self.d), 2)
        if X.shape != (n, self.d):
            raise InputError(f"data(rng, n, d) must return shape {(n, self.d)}, got {X.shape}")
        return X

    @property
    def radius(self) -> Rule:
        raise InputError(UNKNOWN_LAW)

    @property
    def variances(self) -> Array:
        raise InputError(UNKNOWN_LAW)


def pair_squares(U: Array) -> tuple[Array, Array]:
    """Return |u_i - u_j|^2 and |u_i + u_j|^2 for the rows of U."""
    G = U @ U.T
    both = np.add.outer(np.diag(G), np.diag(G))
    return np.maximum(both - 2 * G, 0), np.maximum(both + 2 * G, 0)


def _radial_pairs(U: Array, transform: Callable[[Array], Array]) -> tuple[Array, Array]:
    minus, plus = pair_squares(U)
    return transform(minus), transform(plus)


LAWS: dict[str, Callable[[int], Law]] = {
    "gaussian": Gaussian,
    "sphere": Sphere,
    "laplace": Laplace,
    "student_t": StudentT,
}
