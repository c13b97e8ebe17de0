"""A linear model with a diagonal covariance, seen through all its coordinates or through m features of them.

A kernel is such a model in its eigenfunctions, and its random features are a sample of those.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

DATA = ("gaussian", "signs", "fourier")
FEATURES = ("all", "leading", "sketched", "sampled")
CHUNK_ENTRIES, TEST_ROWS = 2**21, 4096


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel:
    """x has independent or orthogonal coordinates of variances `spectrum`, and f(x) = target . x; both have shape (d,).

    data: gaussian; signs, with x_j = ±√l_j; or fourier, with the cosines and sines of a uniform point on the circle.
    features: all of x; its m leading coordinates; m sketched ones, Sx with S of N(0, 1/m) entries; or m sampled
        in proportion to the spectrum, and scaled so that their inner product estimates x . x' without bias.
    """

    spectrum: Array
    target: Array
    tau: float = 1.0
    data: str = "gaussian"
    features: str = "all"
    m: int = 0
    is_logistic: bool = False


class LinearDraw:
    """One trial's features, samples and labels."""

    def __init__(self, model: LinearModel, seed: int, trial: int) -> None:
        self.model, self._seed, self._trial = model, seed, trial

    @cached_property
    def sketch(self) -> Array | None:
        """The features are x @ sketch, of shape (d, m); None if they are coordinates of x."""
        model, rng = self.model, self._stream("W")
        spectrum, m, d = model.spectrum, model.m, len(model.spectrum)
        if model.features in ("all", "leading"):
            return None
        if model.features == "sketched":
            return rng.standard_normal((m, d)).T / np.sqrt(m)
        chosen, sketch = rng.choice(d, m, p=spectrum / spectrum.sum()), np.zeros((d, m))
        sketch[chosen, np.arange(m)] = np.sqrt(spectrum.sum() / (m * spectrum[chosen]))
        return sketch

    @property
    def p(self) -> int:
        return len(self.model.spectrum) if self.model.features == "all" else self.model.m

    def samples(self, n: int, noise_draws: int, multiple: int = 1) -> Iterator[tuple[Array, Array]]:
        """Yield features and labels in chunks, whose rows are a `multiple` of that.

        The labels' first column is free of noise, and the others have their own draws of it. Logistic labels
        are one column of ±1.
        """
        inputs, noise = self._stream("X"), self._stream("noise")
        rows = max(1, CHUNK_ENTRIES // len(self.model.spectrum) // multiple) * multiple
        for start in range(0, n, rows):
            Phi, f = self._features_and_target(inputs, min(rows, n - start))
            if self.model.is_logistic:
                Y = np.where(noise.random(f.shape) < expit(f), 1.0, -1.0)
            else:
                Y = np.hstack([f, f + self.model.tau * noise.standard_normal((len(f), noise_draws))])
            yield Phi, Y

    def in_coordinates(self, theta: Array) -> Array:
        """From coefficients of the features, shape (p, k), to those of x, shape (d, k)."""
        if self.sketch is None:
            return np.pad(theta, ((0, len(self.model.spectrum) - self.p), (0, 0)))
        return self.sketch @ theta

    def mean_square(self, weights: Array) -> float:
        """E (weights . x)², averaged over the columns."""
        return float(np.mean(self.model.spectrum @ weights**2))

    def approximation(self) -> float:
        """What the best function of the features leaves of the target."""
        if self.sketch is None:
            return float(self.model.spectrum[self.p :] @ self.model.target[self.p :] ** 2)
        root = np.sqrt(self.model.spectrum)
        best = np.linalg.lstsq(root[:, None] * self.sketch, root * self.model.target)[0]
        return self.mean_square(self.sketch @ best - self.model.target)

    def logistic_risk(self, weights: Array) -> float:
        """The logistic loss beyond the target's own, on fresh inputs with the labels integrated out."""
        rng, rows = self._stream("test"), max(64, min(TEST_ROWS, CHUNK_ENTRIES // len(weights)))
        f, fitted = (self._inputs(rng, rows) @ np.column_stack([self.model.target, weights])).T
        return float(np.mean(sum(expit(y * f) * (log_expit(y * f) - log_expit(y * fitted)) for y in (1, -1))))

    def _features_and_target(self, rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
        """Features of Gaussian data are jointly Gaussian with the target, so they need no x."""
        if self.model.data == "gaussian" and self.sketch is not None:
            both = rng.standard_normal((rows, len(self._joint_root))) @ self._joint_root
            return both[:, :-1], both[:, -1:]
        X = self._inputs(rng, rows)
        return X[:, : self.p] if self.sketch is None else X @ self.sketch, (X @ self.model.target)[:, None]

    @cached_property
    def _joint_root(self) -> Array:
        assert self.sketch is not None
        columns = np.sqrt(self.model.spectrum)[:, None] * np.column_stack([self.sketch, self.model.target])
        return np.asarray(np.linalg.qr(columns, mode="r"))

    def _inputs(self, rng: np.random.Generator, rows: int) -> Array:
        root, d = np.sqrt(self.model.spectrum), len(self.model.spectrum)
        if self.model.data == "gaussian":
            return root * rng.standard_normal((rows, d))
        if self.model.data == "signs":
            return np.where(rng.random((rows, d)) < 0.5, root, -root)
        j = np.arange(d)
        return (
            np.sqrt(2) * root * np.cos(2 * np.pi * rng.random((rows, 1)) * (j // 2 + 1) - j % 2 * np.pi / 2)
        )

    def _stream(self, source: str) -> np.random.Generator:
        return stream(self._seed, source, self._trial)
