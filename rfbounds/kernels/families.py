"""The kernels: each with its features, its exact value and the variance of one term of its estimate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, gammaln, kve, ndtr

from rfbounds.model.activations import ACTIVATIONS
from rfbounds.model.validation import Array


@dataclass(frozen=True, eq=False)
class Pairs:
    """The geometry of every pair of a row of X and a row of Y, after division by the bandwidth."""

    X: Array
    Y: Array
    nu: float

    @cached_property
    def dot(self) -> Array:
        return self.X @ self.Y.T

    @cached_property
    def D(self) -> Array:
        """|x - y|^2. Centring keeps its digits far from the origin, and the median ignores stray rows."""
        centre = np.quantile(self.Y, 0.5, axis=0, method="lower")
        X, Y = self.X - centre, self.Y - centre
        both = np.add.outer(np.sum(X**2, axis=1), np.sum(Y**2, axis=1))
        square = both - 2 * X @ Y.T
        return np.where(square > 16 * np.finfo(float).eps * both, square, 0.0)

    @cached_property
    def S(self) -> Array:
        """|x + y|^2."""
        return np.maximum(self.D + 4 * self.dot, 0)

    @cached_property
    def lengths(self) -> Array:
        return np.outer(np.linalg.norm(self.X, axis=1), np.linalg.norm(self.Y, axis=1))

    @cached_property
    def angle(self) -> Array:
        return np.arccos(np.clip(self.dot / np.maximum(self.lengths, np.finfo(float).tiny), -1, 1))

    def doubled(self) -> "Pairs":
        return Pairs(2 * self.X, 2 * self.Y, self.nu)


@dataclass(frozen=True)
class Family:
    """`features(Z, X, u)` maps Z = X W^T to features whose products estimate the kernel.

    `frequencies(G, u, nu)` turns standard normal rows into W. u holds one uniform number for each row.
    `law` is "normal", "radial" (a normal row times a random length) or "product" (coordinate by coordinate).
    `is_even` says that w and -w give the same term.
    """

    name: str
    blocks: int
    exact: Callable[[Pairs], Array]
    variance: Callable[[Pairs], Array]
    features: Callable[[Array, Array, Array], Array]
    is_even: bool = True
    law: str = "normal"
    frequencies: Callable[[Array, Array, float], Array] = lambda G, u, nu: G


def _gaussian(p: Pairs) -> Array:
    return np.exp(-p.D / 2)


def _laplacian(p: Pairs) -> Array:
    from scipy.spatial.distance import cdist

    return np.exp(-cdist(p.X, p.Y, "cityblock"))


def _matern(p: Pairs) -> Array:
    r = np.sqrt(2 * p.nu * p.D)
    with np.errstate(all="ignore"):
        value = np.exp((1 - p.nu) * np.log(2) - gammaln(p.nu) + p.nu * np.log(r) + np.log(kve(p.nu, r)) - r)
    return np.where(
        np.isfinite(value), value, r < 1
    )  # the Bessel function fails only where the kernel is 1 or 0


def _cosine_variance(exact: Callable[[Pairs], Array]) -> Callable[[Pairs], Array]:
    """For any shift-invariant kernel, from cos^2 t = (1 + cos 2t) / 2."""
    return lambda p: np.maximum((1 + exact(p.doubled())) / 2 - exact(p) ** 2, 0)


def _arc_cosine(p: Pairs) -> Array:
    return p.lengths * (np.sin(p.angle) + (np.pi - p.angle) * np.cos(p.angle)) / (2 * np.pi)


def _arc_cosine_variance(p: Pairs) -> Array:
    sine, cosine = np.sin(p.angle), np.cos(p.angle)
    second = 3 * sine * cosine + (np.pi - p.angle) * (1 + 2 * cosine**2)
    return np.maximum(p.lengths**2 * second / (2 * np.pi) - _arc_cosine(p) ** 2, 0)


def _softmax(p: Pairs) -> Array:
    return np.exp(p.dot)


def _half_square(X: Array) -> Array:
    return np.sum(X**2, axis=1, keepdims=True) / 2


def _fourier(Z: Array, X: Array, u: Array) -> Array:
    return ACTIVATIONS["cos_sin"].features(Z)


def _positive(Z: Array, X: Array, u: Array) -> Array:
    return ACTIVATIONS["exp"].features(Z - _half_square(X))


FAMILIES = {
    family.name: family
    for family in (
        # Rahimi and Recht (2007)
        Family("gaussian", 2, _gaussian, lambda p: np.expm1(-p.D) ** 2 / 2, _fourier),
        Family(
            "gaussian_phase",
            1,
            _gaussian,
            lambda p: np.expm1(-p.D) ** 2 / 2 + 0.5,
            lambda Z, X, u: np.sqrt(2 / len(u)) * np.cos(Z + 2 * np.pi * u),
        ),
        Family(
            "laplacian",
            2,
            _laplacian,
            _cosine_variance(_laplacian),
            _fourier,
            law="product",
            frequencies=lambda G, u, nu: np.sign(G) / np.tan(np.pi * ndtr(-np.abs(G))),  # Cauchy
        ),
        Family(
            "matern",
            2,
            _matern,
            _cosine_variance(_matern),
            _fourier,
            law="radial",
            frequencies=lambda G, u, nu: G * np.sqrt(2 * nu / chdtri(2 * nu, u))[:, None],  # Student's t
        ),
        # Half the first-order kernel of Cho and Saul (2009)
        Family(
            "arccos",
            1,
            _arc_cosine,
            _arc_cosine_variance,
            lambda Z, X, u: ACTIVATIONS["relu"].features(Z),
            is_even=False,
        ),
        # Choromanski et al. (2021)
        Family(
            "softmax_trig",
            2,
            _softmax,
            lambda p: np.exp(p.S - 2 * p.dot) * np.expm1(-p.D) ** 2 / 2,
            lambda Z, X, u: np.exp(_half_square(X)) * _fourier(Z, X, u),
        ),
        Family(
            "softmax_positive",
            1,
            _softmax,
            lambda p: np.exp(2 * p.dot) * np.expm1(p.S),
            _positive,
            is_even=False,
        ),
        Family(
            "softmax_hyperbolic",
            2,
            _softmax,
            lambda p: -np.exp(2 * p.dot) * np.expm1(p.S) * np.expm1(-p.S) / 2,
            lambda Z, X, u: _positive(np.hstack([Z, -Z]), X, u),
        ),
    )
}
