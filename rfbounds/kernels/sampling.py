"""How a kernel's frequencies are chosen: one sampler from each family of Liu et al.'s survey (2021)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from rfbounds.errors import InputError
from rfbounds.kernels.families import Family
from rfbounds.model.samplers import SAMPLERS, orthogonal
from rfbounds.model.validation import Array, one_of

# The laws of frequencies that each sampler can serve.
SUPPORT = {
    "iid": ("normal", "radial", "product"),
    "orthogonal": ("normal", "radial"),
    "hadamard": ("normal", "radial"),
    "sobol": ("normal", "radial", "product"),
    "quadrature": ("normal",),
    "leverage": ("normal", "radial", "product"),
    "nystrom": ("normal", "radial", "product"),
}
UNBIASED = ("iid", "orthogonal", "sobol", "leverage")
POOL, SCORED_ROWS, RIDGE = 4, 512, 1e-3


class Frequencies(NamedTuple):
    """W, shape (s, d); a uniform number for each row; and a factor for each column, if any is needed."""

    W: Array
    u: Array
    factors: Array | None = None


def supported(family: Family) -> list[str]:
    return [name for name, laws in SUPPORT.items() if family.law in laws]


def check_support(family: Family, sampler: str) -> None:
    if one_of("sampler", sampler, SUPPORT) not in supported(family):
        raise InputError(
            f"sampler {sampler!r} does not fit the {family.name} kernel's frequencies; "
            f"choose from {', '.join(supported(family))}"
        )


def choose(
    family: Family, sampler: str, count: int, X: Array, nu: float, rng: np.random.Generator
) -> Frequencies:
    """Choose `count` frequencies. Only leverage scores look at the rows of X."""
    d = X.shape[1]
    if sampler == "leverage":
        return _by_leverage(family, count, X, nu, rng)
    if sampler == "sobol":  # one more coordinate, so that the phase or the length is evenly spread too
        G = SAMPLERS[sampler](rng, count, d + 1)
        G, u = G[:, :d], ndtr(G[:, d])
    else:
        G = (
            _cubature(rng, count, d, family.is_even)
            if sampler == "quadrature"
            else SAMPLERS[sampler](rng, count, d)
        )
        u = rng.uniform(np.finfo(float).tiny, 1, count)
    return Frequencies(family.frequencies(G, u, nu), u)


def _cubature(rng: np.random.Generator, count: int, d: int, is_even: bool) -> Array:
    """The spherical-radial rule of degree 3, randomly rotated: equal weights on ±sqrt(d) times a basis.

    Rules with a random radius are unbiased, but give the origin a weight that can be negative, and so have
    no real features.
    """
    nodes = orthogonal(rng, count if is_even else -(-count // 2), d)
    nodes *= np.sqrt(d) / np.linalg.norm(nodes, axis=1, keepdims=True)
    return nodes if is_even else np.stack([nodes, -nodes], axis=1).reshape(-1, d)[:count]


def _by_leverage(family: Family, count: int, X: Array, nu: float, rng: np.random.Generator) -> Frequencies:
    """Resample a pool by ridge leverage score (Li et al., 2019), with weights that keep the estimate unbiased."""
    size, X = POOL * count, X[rng.permutation(len(X))[:SCORED_ROWS]]
    W, u, _ = choose(family, "iid", size, X, nu, rng)
    Phi = family.features(X @ W.T, X, u)
    gram = Phi @ Phi.T
    ridge = max(RIDGE * np.trace(gram), np.finfo(float).tiny)
    scores = (
        np.sum(Phi * np.linalg.solve(gram + ridge * np.eye(len(X)), Phi), axis=0)
        .reshape(-1, size)
        .sum(axis=0)
    )
    # A uniform share leaves every frequency a chance, which the estimate needs away from these rows.
    chances = scores + 0.1 * (scores.mean() or 1)
    chances /= chances.sum()
    # Systematic resampling repeats a frequency only when its expected count is above 1.
    picked = np.searchsorted(np.cumsum(chances)[:-1], (rng.random() + np.arange(count)) / count)
    return Frequencies(W[picked], u[picked], np.tile(1 / np.sqrt(size * chances[picked]), family.blocks))
