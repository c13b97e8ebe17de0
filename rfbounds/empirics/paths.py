"""The error paths of one trial: SGD itself, and its two averaged relatives."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from rfbounds.empirics.draw import Batch, Draw
from rfbounds.empirics.least_squares import min_norm_theta
from rfbounds.empirics.sgd import GROWTH_LIMIT, SGD, DivergenceError
from rfbounds.empirics.targets import resolve_target
from rfbounds.empirics.training import train
from rfbounds.model.covariance import MeanCovariance
from rfbounds.model.filters import Filter
from rfbounds.model.problem import SPAN_TARGETS, Problem, is_plain, schedule
from rfbounds.model.validation import Array


class Paths:
    """SGD's output along each path, as columns of shape (p, k), computed on first use.

    Each step contracts by I - gamma phi phi^T on `bias` and `var`, by I - gamma Sigma_m on `bX` and `vX`,
    and by I - gamma E_W Sigma_m on `bXW` and `vXW`. Bias paths start at theta_0 - theta*. Variance paths
    start at zero and are driven by xi = y - f*(x).

    By default each noise draw is also used with its sign flipped. That leaves every mean unchanged, and cancels the
    part of the cross term between bias and variance that is only sampling noise.
    """

    def __init__(
        self,
        problem: Problem,
        draw: Draw,
        noise_draws: int,
        mean: Callable[[], MeanCovariance],
        signs: tuple[int, ...] = (1, -1),
    ) -> None:
        self.problem, self.draw, self.mean = problem, draw, mean
        self.target = resolve_target(problem, draw)
        self._noise_draws = noise_draws if problem.tau else 1
        self._signs = signs
        self._steps, self._weights = schedule(problem)

    def labelled(self) -> Iterator[tuple[Batch, Array]]:
        """Yield each training batch with its noisy labels, one column for each draw and sign."""
        for batch, noise in self._noise():
            yield batch, self.target.values(batch)[:, None] + self._with_signs(noise)

    @cached_property
    def min_norm(self) -> Array:
        """The error of the min-norm fit, which needs all n samples at once."""
        return min_norm_theta(*_stacked(self.labelled())) - self.target.theta[:, None]

    @cached_property
    def start(self) -> Array:
        """theta_0 - theta*."""
        init = self.problem.init
        if not isinstance(init, str):
            return (init - self.target.theta)[:, None]
        if init == "zero":
            return -self.target.theta[:, None]
        return self.min_norm + self.problem.init_noise * self.draw.stream("init").standard_normal(
            (self.problem.p, 1)
        )

    @cached_property
    def error(self) -> Array:
        """The output minus theta*, from a run on the labels themselves."""
        optimum = self.target.theta[:, None]
        return self._run(self._no_error + self.start + optimum, self.labelled()) - optimum

    @cached_property
    def bias(self) -> Array:
        if self.problem.learner is not None:
            # Any learner has a bias: its error on noise-free labels. For SGD that is the path below.
            optimum = self.target.theta[:, None]
            clean = ((batch, batch.Phi @ (optimum + 0 * self.start)) for batch in self.draw.training())
            return self._run(self.start + optimum, clean) - optimum
        silent = ((batch, np.zeros((len(batch.Phi), self.start.shape[1]))) for batch in self.draw.training())
        return self._run(self.start, silent)

    @cached_property
    def var(self) -> Array:
        if self.problem.learner is not None:
            return self.error - self.bias
        if self.problem.target not in SPAN_TARGETS:
            return self._run(self._no_error, self._residuals())
        # Here the residuals are the noise itself, so flipping its sign flips the path.
        half = self._run(self._no_error[:, : self._noise_draws], self._noise())
        return self._with_signs(half)

    @cached_property
    def bX(self) -> Array:
        vectors = self.draw.eigensystem[1]
        return vectors @ (self.filter.start[:, None] * (vectors.T @ self.start))

    @cached_property
    def vX(self) -> Array:
        total = self._no_error
        for batch, xi in self._residuals():
            total += (self.filter.gains(batch.rows) * self.draw.rotated(batch)).T @ xi
        return self.draw.eigensystem[1] @ total

    @cached_property
    def bXW(self) -> Array:
        return self.mean().apply(self.start.T, self.mean_filter.start).T

    @cached_property
    def vXW(self) -> Array:
        total = self._no_error
        for batch, xi in self._residuals():
            total += self.mean().apply(batch.Phi, self.mean_filter.gains(batch.rows)).T @ xi
        return total

    @property
    def _no_error(self) -> Array:
        return np.zeros((self.problem.p, len(self._signs) * self._noise_draws))

    def _with_signs(self, columns: Array) -> Array:
        return np.hstack([sign * columns for sign in self._signs])

    @cached_property
    def filter(self) -> Filter:
        return self._stable_filter(self.draw.eigensystem[0])

    @cached_property
    def mean_filter(self) -> Filter:
        return self._stable_filter(self.mean().levels)

    def _stable_filter(self, eigenvalues: Array) -> Filter:
        with np.errstate(divide="ignore"):
            growth = np.cumsum(np.log(np.abs(1 - self._steps * eigenvalues.max())))
        if growth.max() > np.log(GROWTH_LIMIT):
            raise DivergenceError(int(np.argmax(growth > np.log(GROWTH_LIMIT))) + 1, self._safe_step())
        return Filter(eigenvalues, self._steps, self._weights)

    def _safe_step(self) -> float:
        return 1 / max(np.sum(batch.Phi**2, axis=1).max() for batch in self.draw.training())

    def _noise(self) -> Iterator[tuple[Batch, Array]]:
        rng = self.draw.stream("noise")
        for batch in self.draw.training():
            yield batch, self.problem.tau * rng.standard_normal((len(batch.Phi), self._noise_draws))

    def _residuals(self) -> Iterator[tuple[Batch, Array]]:
        return ((batch, Y - (batch.Phi @ self.target.theta)[:, None]) for batch, Y in self.labelled())

    def _run(self, start: Array, batches: Iterator[tuple[Batch, Array]]) -> Array:
        if not is_plain(self.problem):
            return train(self.problem, *_stacked(batches), start, self.draw.stream("shuffle"))
        run = SGD(start, self._steps, self._weights)
        for batch, Y in batches:
            run.feed(batch.Phi, Y, batch.grams)
        return run.output


def _stacked(batches: Iterator[tuple[Batch, Array]]) -> tuple[Array, Array]:
    Phi, Y = zip(*((batch.Phi, Y) for batch, Y in batches), strict=True)
    return np.vstack(Phi), np.vstack(Y)
