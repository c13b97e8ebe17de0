"""The activations, each beside its closed forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import erf

from rfbounds.errors import InputError
from rfbounds.model.laws import Gaussian, Law, Sphere, pair_squares
from rfbounds.model.quadrature import normal_mean
from rfbounds.model.validation import Array, brief, one_of

Elementwise = Callable[[Array], Array]
Moments = list[tuple[float, float]]
STRIP = 32
CACHED_ENTRIES = 2**15  # so many at a time stay in the cache from one pass to the next


@dataclass(frozen=True)
class Activation:
    """An activation, as one elementwise function for each block of m columns.

    `moments(law)` gives each block's E_x (E_z f(sz))^2 and E_x E_z f(sz)^2, for z ~ N(0, 1) and
    s = |x|/sqrt(d). `gram(law, U)` gives E_x f(Ux) f(Ux)^T, or None if this law has no closed form.
    `slopes(s)` gives each block's E f'(sz), and goes with a `gram` for Gaussian data.
    `together(Z)` gives the values of all blocks, where that is faster than one at a time.
    """

    name: str
    blocks: tuple[Elementwise, ...]
    moments: Callable[[Law], Moments] | None = None
    gram: Callable[[Law, Array], Array | None] = lambda law, U: None
    slopes: Callable[[Array], list[Array]] | None = None
    together: Callable[[Array], Sequence[Array]] | None = None

    def features(self, Z: Array) -> Array:
        """Map preactivations Wx/sqrt(d), shape (n, m), to features, shape (n, p). Z may be overwritten."""
        m = Z.shape[1]
        Phi = Z if len(self.blocks) == 1 else np.empty((len(Z), m * len(self.blocks)), Z.dtype)
        height = max(1, CACHED_ENTRIES // m)
        with np.errstate(all="ignore"):
            for start in range(0, len(Z), height):
                strip = Z[start : start + height]
                blocks = self.together(strip) if self.together else [f(strip) for f in self.blocks]
                for i, values in enumerate(blocks):
                    if not np.isfinite(np.sum(values)):
                        raise InputError(
                            f"activation {self.name} is not finite on inputs from {strip.min():.3g} to "
                            f"{strip.max():.3g}; scale the data down or choose another activation"
                        )
                    np.multiply(values, m**-0.5, out=Phi[start : start + height, i * m : (i + 1) * m])
        return Phi

    def block_moments(self, law: Law) -> Moments:
        """Return `moments(law)`, by quadrature where there is no closed form."""
        if self.moments is not None:
            return self.moments(law)
        s, weights = law.radius
        # Each node is weighted before the integral, so that its tolerance follows its share of the result.
        root = np.sqrt(weights)
        pairs = [(mean_of(f, s, root, 1), mean_of(f, s, root, 2)) for f in self.blocks]
        return [(float(mean @ mean), float(second.sum())) for mean, second in pairs]


def mean_of(f: Elementwise, s: Array, factor: Array, power: int) -> Array:
    """Return E (factor f(sz))^power for z ~ N(0, 1), for each s."""
    return normal_mean(lambda z: (factor * f(s * z)) ** power)


def _relu(Z: Array) -> Array:
    return np.maximum(Z, 0.0)


def _relu_moments(law: Law) -> Moments:
    power = float(law.variances.mean())
    return [(power / (2 * np.pi), power / 2)]


def _relu_gram(law: Law, U: Array) -> Array | None:
    # The arc-cosine kernel (Cho and Saul, 2009). ReLU is homogeneous, so the sphere has the Gaussian's.
    if not isinstance(law, Gaussian | Sphere):
        return None
    G = _linear_gram(law, U)
    lengths = np.sqrt(np.diag(G))

    def strip(rows: slice, columns: slice) -> Array:
        scale = np.outer(lengths[rows], lengths[columns])
        cosine = np.clip(G[rows, columns] / np.maximum(scale, np.finfo(float).tiny), -1, 1)
        return (scale * np.sqrt(1 - cosine**2) + np.arccos(-cosine) * G[rows, columns]) / (2 * np.pi)

    # In place, on the upper triangle, in strips that fit the cache.
    for start in range(0, len(G), STRIP):
        rows, columns = slice(start, start + STRIP), slice(start, None)
        G[rows, columns] = values = strip(rows, columns)
        G[columns, rows] = values.T
    return G


def _cos_and_sin(Z: Array) -> tuple[Array, Array]:
    """Return both from the tangent of the half angle, which NumPy computes several times faster than either."""
    tangent = np.tan(Z / 2)
    scale = 2 / (1 + tangent * tangent)
    return scale - 1, scale * tangent


def _cos_sin_moments(law: Law) -> Moments:
    double = law.radius_mgf(-2)
    return [(law.radius_mgf(-1), (1 + double) / 2), (0.0, (1 - double) / 2)]


def _cos_sin_gram(law: Law, U: Array) -> Array | None:
    transforms = law.pair_transforms(U)
    if transforms is None:
        return None
    minus, plus = transforms
    return block_diag((minus + plus) / 2, (minus - plus) / 2)


def _erf_moments(law: Law) -> Moments:
    s, weights = law.radius
    return [(0.0, float(weights @ np.arcsin(2 * s**2 / (1 + 2 * s**2))) * 2 / np.pi)]


def _erf_gram(law: Law, U: Array) -> Array | None:
    if not isinstance(law, Gaussian):
        return None
    G = _linear_gram(law, U)
    scale = np.sqrt(1 + 2 * np.diag(G))
    return np.arcsin(2 * G / np.outer(scale, scale)) * (2 / np.pi)  # Williams, 1997


def _linear_gram(law: Law, U: Array) -> Array:
    scaled = U if (law.variances == 1).all() else U * np.sqrt(law.variances)
    return scaled @ scaled.T


def _exp_gram(law: Law, U: Array) -> Array | None:
    if isinstance(law, Gaussian):
        return np.exp(pair_squares(U * np.sqrt(law.variances))[1] / 2)
    if isinstance(law, Sphere):
        return law.mean_exponential(pair_squares(U)[1])
    return None


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("relu", (_relu,), _relu_moments, _relu_gram, lambda s: [np.full_like(s, 0.5)]),
        Activation(
            "cos_sin",
            (np.cos, np.sin),
            _cos_sin_moments,
            _cos_sin_gram,
            lambda s: [0 * s, np.exp(-(s**2) / 2)],
            _cos_and_sin,
        ),
        Activation("tanh", (np.tanh,)),
        Activation("erf", (erf,), _erf_moments, _erf_gram, lambda s: [2 / np.sqrt(np.pi * (1 + 2 * s**2))]),
        Activation(
            "identity",
            (np.positive,),
            lambda law: [(0.0, float(law.variances.mean()))],
            _linear_gram,
            lambda s: [np.ones_like(s)],
        ),
        Activation(
            "exp",
            (np.exp,),
            lambda law: [(law.radius_mgf(1), law.radius_mgf(2))],
            _exp_gram,
            lambda s: [np.exp(s**2 / 2)],
        ),
    )
}


def resolve_activation(activation: str | Elementwise) -> Activation:
    """Return the named activation, or wrap a function that acts on each element of an array."""
    if not callable(activation):
        return ACTIVATIONS[one_of("activation", activation, ACTIVATIONS, "a function")]
    name = getattr(activation, "__name__", brief(activation))
    advice = f"activation {name} must act on each element of an array, as numpy.tanh does"

    def apply(Z: Array) -> Array:
        return np.asarray(activation(Z), dtype=np.float64)

    probe = np.linspace(-2, 2, 6).reshape(2, 3)
    try:
        with np.errstate(all="ignore"):
            together, apart = apply(probe.copy()), [apply(np.array([z])) for z in probe.flat]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{advice}; it raised {brief(error)}") from error
    if together.shape != probe.shape:
        raise InputError(f"{advice}; it turned shape {probe.shape} into {together.shape}")
    if not np.isfinite(together).all():
        at = probe[~np.isfinite(together)][0]
        raise InputError(f"activation {name} is not finite at {at}; it must be defined on the whole line")
    if not np.allclose(together.ravel(), np.ravel(apart)):
        raise InputError(f"{advice}; its value at one element depends on the others")
    return Activation(name, (apply,))
