"""Ways to draw W. Each row is, or is close to, N(0, I); the samplers differ in how the rows depend on each other.

Each draws row by row, so a narrower W is the top of a wider one.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import hadamard as hadamard_matrix
from scipy.special import ndtri

from rfbounds.errors import InputError
from rfbounds.model.validation import Array

Sampler = Callable[[np.random.Generator, int, int], Array]
SOBOL_DIMENSIONS = 21_200


def iid(rng: np.random.Generator, m: int, d: int) -> Array:
    return rng.standard_normal((m, d))


def orthogonal(rng: np.random.Generator, m: int, d: int) -> Array:
    """Blocks of d orthogonal rows, uniformly rotated, with chi-distributed lengths (Yu et al., 2016)."""
    G = rng.standard_normal((m, d))
    whole, rest = np.split(G, [m - m % d])
    directions = [_orthonormal(blocks) for blocks in (whole.reshape(-1, d, d), rest[None]) if blocks.size]
    # The lengths of G's rows depend on R alone, so they are independent of Q.
    return np.vstack(directions) * np.linalg.norm(G, axis=1, keepdims=True)


def _orthonormal(blocks: Array) -> Array:
    Q, R = np.linalg.qr(blocks.swapaxes(1, 2))
    signs = np.where(np.einsum("bii->bi", R) < 0, -1.0, 1.0)  # without these, Q is not uniform
    return (Q * signs[:, None, :]).swapaxes(1, 2).reshape(-1, blocks.shape[2])


def hadamard(rng: np.random.Generator, m: int, d: int) -> Array:
    """Rows of H D H D H D, for Hadamard H and random signs D, with chi-distributed lengths (Yu et al., 2016).

    H has the next power of 2 as its size. The rows only approach a Gaussian as d grows.
    """
    power = (d - 1).bit_length()
    size, outer, inner = (
        1 << power,
        hadamard_matrix(1 << power // 2, float),
        hadamard_matrix(1 << (power + 1) // 2, float),
    )
    blocks = []
    for start in range(0, m, size):
        rows = np.eye(min(size, m - start), size)
        for signs in rng.choice([-1.0, 1.0], (3, size)) / np.sqrt(size):
            rows = (
                outer @ (rows.reshape(-1, len(inner)) @ inner).reshape(len(rows), len(outer), -1)
            ).reshape(rows.shape) * signs
        blocks.append(rows[:, :d] * np.sqrt(rng.chisquare(size, size))[: len(rows), None])
    return np.vstack(blocks)


def sobol(rng: np.random.Generator, m: int, d: int) -> Array:
    """Scrambled Sobol points, through the normal quantile function."""
    from scipy.stats import qmc

    if d > SOBOL_DIMENSIONS:
        raise InputError(
            f"sampler 'sobol' takes at most {SOBOL_DIMENSIONS} dimensions, got {d}; use 'orthogonal'"
        )
    points = qmc.Sobol(d, bits=30, rng=rng).random_base2((m - 1).bit_length())[:m]
    return ndtri(points + 2.0**-31)  # the middle of each point's cell, so never 0


SAMPLERS: dict[str, Sampler] = {sampler.__name__: sampler for sampler in (iid, orthogonal, hadamard, sobol)}
