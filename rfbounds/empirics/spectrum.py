"""What the prediction of SGD's risk needs to know about one W, beyond Sigma_m."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rfbounds.empirics.draw import Batch, Draw
from rfbounds.empirics.targets import Target
from rfbounds.model.dataset import Finite
from rfbounds.model.problem import SPAN_TARGETS, law_of
from rfbounds.model.validation import Array

SAMPLES = 2048


class Directions:
    """The features along each eigenvector of Sigma_m, on a whole data set or on fresh samples."""

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self.is_table = isinstance(law_of(draw.problem), Finite)

    def rotated(self) -> Iterator[tuple[Batch, Array]]:
        batches = self._draw.population() if self.is_table else self._draw.fresh("kurtosis", SAMPLES)
        return ((batch, batch.Phi @ self._draw.eigensystem[1]) for batch in batches)

    @cached_property
    def kurtosis(self) -> Array:
        return np.maximum(self._weighted(None), 1)

    def noise(self, target: Target) -> Array:
        """Return E xi^2 (u.phi)^2 for each eigenvector u, where xi = y - f*(x)."""
        misfit = 0 if target.problem.target in SPAN_TARGETS else self._weighted(target)
        return (target.problem.tau**2 + misfit) * self._draw.eigensystem[0]

    def _weighted(self, target: Target | None) -> Array:
        """The mean, weighted by (u.phi)^2, of the squared misfit; or with no target, the kurtosis."""
        second, total = np.zeros((2, self._draw.problem.p))
        for batch, rotated in self.rotated():
            square = rotated**2
            weighted = batch.weighted(square)
            second += weighted.sum(axis=0)
            if target is None:
                total += np.einsum("ij,ij->j", weighted, square)
            else:
                total += (target.values(batch) - batch.Phi @ target.theta) ** 2 @ weighted
        scale = second**2 / batch.rows.stop if target is None else second
        return np.divide(total, scale, out=np.zeros_like(total), where=scale > 0)
