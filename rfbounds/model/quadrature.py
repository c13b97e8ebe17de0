"""Deterministic quadrature: over a standard normal, and over the length of a random vector."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import Array

NODES = 48
NORMAL_RANGE = 14.0  # the normal density is below 1e-42 from here on


class Rule(NamedTuple):
    """A probability distribution on finitely many lengths."""

    nodes: Array
    weights: Array


def normal_mean(f: Callable[[float], Array]) -> Array:
    """Return E f(z) for z ~ N(0, 1). Adaptive, so f may have kinks and jumps."""
    from scipy.integrate import quad_vec

    def integrand(z: float) -> Array:
        return f(z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    with np.errstate(all="ignore"):
        value, _, info = quad_vec(
            integrand, -NORMAL_RANGE, NORMAL_RANGE, points=[0.0], epsrel=1e-10, full_output=True
        )
    if info.status in (1, 3) or not np.isfinite(value).all():
        raise InputError("the activation has no finite Gaussian moments; use one that grows more slowly")
    return value


def compress(rule: Rule) -> Rule:
    """Return the Gauss rule of a distribution, by Lanczos iteration (Golub and Welsch, 1969).

    It is built in asinh(length / rms length), which keeps it accurate under heavy tails.
    """
    keep = rule.weights > 1e-24
    nodes, index = np.unique(rule.nodes[keep], return_inverse=True)
    weights = np.bincount(index, rule.weights[keep]) / rule.weights[keep].sum()
    if len(nodes) <= NODES:
        return Rule(nodes, weights)
    scale = np.sqrt(weights @ nodes**2)
    u = np.arcsinh(nodes / scale)
    basis = np.sqrt(weights)[None, :]
    while len(basis) < NODES:
        fresh = u * basis[-1]
        for _ in range(2):  # the second pass removes what rounding left of the first
            fresh -= (basis @ fresh) @ basis
        if np.linalg.norm(fresh) < 1e-13:
            break
        basis = np.vstack([basis, fresh / np.linalg.norm(fresh)])
    points, vectors = np.linalg.eigh((basis * u) @ basis.T)
    return Rule(scale * np.sinh(points), vectors[0] ** 2)


def from_density(density: Callable[[Array], Array]) -> Rule:
    """Return the rule of a length with this unnormalised density, by the trapezoid rule in log length."""
    lengths = np.exp(np.arange(-35, 16, 0.02))
    weights = density(lengths) * lengths
    return compress(Rule(lengths, weights / weights.sum()))


def joined(first: Rule, second: Rule) -> Rule:
    """Return the rule of the length of two independent vectors put end to end."""
    lengths = np.hypot.outer(first.nodes, second.nodes)
    return compress(Rule(lengths.ravel(), np.outer(first.weights, second.weights).ravel()))


def vector_length(coordinate: Rule, scales: Iterable[tuple[float, int]]) -> Rule:
    """Return the rule of |x| for independent coordinates: `count` of them at each (scale, count)."""
    pieces = []
    for scale, count in scales:
        power = Rule(scale * coordinate.nodes, coordinate.weights)
        while count:
            if count % 2:
                pieces.append(power)
            count //= 2
            if count:
                power = joined(power, power)
    return reduce(joined, pieces)
