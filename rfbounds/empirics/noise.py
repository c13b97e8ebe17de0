"""The label noise, integrated out.

Plain SGD, its two averaged relatives and the min-norm fit are linear in the labels. Given X and W, noise of
variance tau^2 therefore adds tau^2 sum_t |a_t|^2_Sigma to a risk, where a_t is the output's response to a
unit of noise in sample t. This is still a simulation: it uses the trial's own samples, and no theory.
"""

from functools import cached_property

import numpy as np

from rfbounds.empirics.draw import KEPT_ENTRIES, Draw
from rfbounds.empirics.least_squares import min_norm_theta
from rfbounds.empirics.paths import Paths
from rfbounds.empirics.sgd import label_response
from rfbounds.model.covariance import chunks, diagonal_blocks
from rfbounds.model.filters import Filter
from rfbounds.model.problem import Problem, is_plain, schedule
from rfbounds.model.validation import Array

NOISE_DRAWS = 8  # where the noise is sampled, and the number is not stated
STRIP = 64
WORTH = 10  # times the work of a sampled trial; the precision gained is about this or far more
STEP_FLOPS, TRIAL_FLOPS = 4e4, 2e7  # the interpreter's time, as matrix products


def is_worth_integrating(n: int, m: int, d: int, p: int) -> bool:
    """Its work grows like n^3, so for long runs draws of the noise are cheaper for the same precision."""
    integrated = n**3 / 3 + 3 * n * n * p + 2 * n * p * p
    sampled = n * (2 * m * d + 100 * p + STEP_FLOPS) + p * p * d + TRIAL_FLOPS
    return n * max(n, p) <= KEPT_ENTRIES and integrated <= WORTH * sampled


def can_integrate(problem: Problem) -> bool:
    starts_from_labels = isinstance(problem.init, str) and problem.init == "min-norm"
    return is_plain(problem) and not starts_from_labels


class Design:
    """All n samples of a draw at once, and the products that every schedule shares."""

    def __init__(self, draw: Draw) -> None:
        self.draw = draw

    @cached_property
    def Phi(self) -> Array:
        return np.vstack([batch.Phi for batch in self.draw.training()])

    @cached_property
    def gram(self) -> Array:
        return self.Phi @ self.Phi.T

    @cached_property
    def weighted_gram(self) -> Array:
        """Phi Sigma Phi^T"""
        Sigma = self.draw.Sigma
        cuts = diagonal_blocks(Sigma, self.draw.problem.m)
        return np.hstack([self.Phi[:, cut] @ Sigma[cut, cut] for cut in cuts]) @ self.Phi.T

    @cached_property
    def root(self) -> Array:
        """The eigenvectors of Sigma times the roots of their eigenvalues, so that a risk is |v root|^2."""
        values, vectors = self.draw.eigensystem
        return vectors * np.sqrt(values)

    @cached_property
    def rooted_blocks(self) -> list[Array]:
        """Each block of m columns times its rows of `root`, shape (n, p)."""
        m = self.draw.problem.m
        return [self.Phi[:, i : i + m] @ self.root[i : i + m] for i in range(0, len(self.root), m)]

    @cached_property
    def rooted(self) -> Array:
        return sum(self.rooted_blocks[1:], self.rooted_blocks[0])

    @cached_property
    def block_means(self) -> Array:
        """The mean of each block of m columns, shape (n, blocks)."""
        return self.Phi.reshape(len(self.Phi), -1, self.draw.problem.m).mean(axis=2)

    @cached_property
    def root_sums(self) -> Array:
        """The sum of each block's rows of `root`, shape (blocks, p)."""
        return self.root.reshape(-1, self.draw.problem.m, len(self.root)).sum(axis=1)

    @cached_property
    def min_norm(self) -> float:
        n = len(self.Phi)
        return n * self.draw.risk(min_norm_theta(self.Phi, np.eye(n)))


class NoiseRisks:
    """What noise of variance 1 adds to each risk. `paths` are those of the same problem without noise."""

    def __init__(self, design: Design, paths: Paths) -> None:
        self._design, self._paths = design, paths

    def of(self, name: str) -> float:
        match name:
            case "excess" | "variance":
                return self._variance
            case "V1":
                gaps = _transposed_product(self._mixing, self._design.rooted)
                gaps -= self._vX
                return _square(gaps)
            case "V2":
                return _square(self._vX - self._vXW)
            case "V3":
                return _square(self._vXW)
            case "min_norm":
                return self._design.min_norm
        return 0.0

    @cached_property
    def _mixing(self) -> Array:
        """M, shape (n, n), with which SGD from 0 on the labels y gives the output Phi^T M y."""
        return label_response(self._design.gram, *schedule(self._paths.problem))

    @cached_property
    def _variance(self) -> float:
        Phi, M = self._design.Phi, self._mixing
        n, p = Phi.shape
        if p < n:
            return n * self._design.draw.risk(_transposed_product(M, Phi).T)
        return float(np.einsum("ij,ji", _transposed_product(M, self._design.weighted_gram), M))

    @cached_property
    def _vX(self) -> Array:
        return self._gains(self._paths.filter) * self._design.rooted

    @cached_property
    def _vXW(self) -> Array:
        """E_W Sigma has one gain along each block's vector of ones, and one across it."""
        design, gains = self._design, self._gains(self._paths.mean_filter)
        along = design.block_means * (gains[..., 0] - gains[..., 1])
        total = along @ design.root_sums
        for block, rooted in enumerate(design.rooted_blocks):
            total += gains[:, block, 1:] * rooted
        return total

    def _gains(self, path: Filter) -> Array:
        pieces = [path.gains(rows) for rows in chunks(self._paths.problem.n)]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _transposed_product(M: Array, A: Array) -> Array:
    """Return M^T A for a lower triangular M. It goes a strip at a time, which skips most of the zeros."""
    product = np.empty(A.shape)
    for start in range(0, len(M), STRIP):
        strip = slice(start, start + STRIP)
        np.matmul(M[start:, strip].T, A[start:], out=product[strip])
    return product


def _square(responses: Array) -> float:
    return float(np.vdot(responses, responses))
