"""Predict SGD's risk: feed a problem's spectrum, in closed form or measured, to the theory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfbounds.empirics.draw import Draw
from rfbounds.empirics.spectrum import Directions
from rfbounds.empirics.targets import Target, resolve_target
from rfbounds.errors import InputError
from rfbounds.model.dataset import Dataset, Finite
from rfbounds.model.estimate import Estimate, Exact
from rfbounds.model.filters import Filter
from rfbounds.model.problem import Problem, is_plain, law_of, schedule
from rfbounds.model.validation import Array, brief, one_of, whole
from rfbounds.theory.isotropic import Isotropic, has_heavy_tails, obstacle
from rfbounds.theory.ridge import fixed_features_risk
from rfbounds.theory.sgd_risk import Response, Spectrum, response, stable_step, stable_step_of_table

METHODS = ("auto", "spectrum", "matrix-free")
LARGE = 1024  # columns; above this, "auto" goes matrix-free if it can
MAX_COLUMNS = 16_384
MIN_DIMENSION = 128  # below this the limiting spectrum is too rough for "auto"
ROWS_PER_SAMPLE = 10  # a table with fewer repeats rows so often that the min-norm formula fails


@dataclass(frozen=True, repr=False)
class Prediction:
    """Predicted Bias, Variance and excess risk. A standard error covers the draws of W, not the formula's error."""

    parts: dict[str, Estimate]
    method: str

    @property
    def bias(self) -> Estimate:
        if "bias" not in self.parts:
            raise AttributeError(
                "a min-norm start depends on the samples, so only variance and excess are predicted"
            )
        return self.parts["bias"]

    @property
    def variance(self) -> Estimate:
        return self.parts["variance"]

    @property
    def excess(self) -> Estimate:
        return self.parts["excess"]

    def __repr__(self) -> str:
        return f"Prediction({', '.join(f'{k}={v}' for k, v in self.parts.items())}, method={self.method!r})"


def predict(problem: Problem, trials: int = 16, seed: int = 0, *, method: str = "auto") -> Prediction:
    """Predict what `empirics.decompose` measures, without running SGD. An unstable step gives infinity.

    method: "spectrum" decomposes Sigma_m for `trials` draws of W and measures the kurtosis along each
        eigenvector; it takes any data. "matrix-free" uses the limiting spectrum of isotropic data and
        takes any size. "auto" picks the second for large problems that it covers.
    """
    method = resolve_method(problem, method)
    risks = [model.risk(problem) for model in models(problem, trials, seed, method)]
    kind = Exact if method == "matrix-free" else Estimate
    return Prediction({name: kind(np.array([risk[name] for risk in risks])) for name in risks[0]}, method)


def resolve_method(problem: Problem, method: str = "auto") -> str:
    if one_of("method", method, METHODS) != "auto":
        return method
    large = problem.p > LARGE and problem.d >= MIN_DIMENSION
    return "matrix-free" if large and not obstacle(problem) else "spectrum"


def models(problem: Problem, trials: int, seed: int, method: str) -> Iterator["Isotropic | Measured"]:
    trials, seed = whole("trials", trials), whole("seed", seed, 0)
    if not is_plain(problem):
        raise InputError(
            "predictions cover plain SGD, without batch, epochs, momentum or learner; use decompose"
        )
    if has_heavy_tails(problem):
        raise InputError(
            f"activation {brief(problem.activation)} on {problem.data} data gives features too heavy-tailed to "
            "predict; use empirics.decompose"
        )
    if method == "matrix-free":
        return iter([Isotropic(problem)])
    if problem.p > MAX_COLUMNS:
        raise InputError(
            f"p = {problem.p} is too many columns to decompose (the limit is {MAX_COLUMNS}); "
            f"method='matrix-free' takes any size{f', but needs {need}' if (need := obstacle(problem)) else ''}"
        )
    return (Measured(Draw(problem, seed, trial)) for trial in range(trials))


class Measured:
    """The spectrum of one W. It serves every step size, start and target."""

    def __init__(self, draw: Draw) -> None:
        self._draw, self._directions = draw, Directions(draw)
        self._values, self._vectors = draw.eigensystem
        self._targets: dict[object, tuple[Target, Array]] = {}

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self._values, np.ones(len(self._values)), self._directions.kurtosis)

    @cached_property
    def stable_step(self) -> float:
        law = law_of(self._draw.problem)
        if not isinstance(law, Finite):
            return stable_step(self.spectrum)
        rows = np.vstack([rotated for _, rotated in self._directions.rotated()])
        return stable_step_of_table(rows, self.spectrum.values, law.weights)

    def risk(self, problem: Problem) -> dict[str, float]:
        from_fit = isinstance(problem.init, str) and problem.init == "min-norm"
        if problem.gamma0 > self._surely_stable and problem.gamma0 >= self.stable_step:
            return dict.fromkeys(("bias", "variance", "excess")[from_fit:], np.inf)
        target, noise = self._target(problem)
        gain = response(self.spectrum, *schedule(problem))
        variance = float(gain.noise @ noise)
        if from_fit:
            return {"variance": variance, "excess": self._excess_from_fit(problem, gain)}
        start = self._vectors.T @ (
            target.theta if isinstance(problem.init, str) else problem.init - target.theta
        )
        bias = float(gain.start @ start**2)
        return {"bias": bias, "variance": variance, "excess": bias + variance}

    def fit_error(self, problem: Problem, lam: float = 0.0) -> float:
        """E (fit - f)^2 for ridge or the min-norm fit: its excess risk plus the approximation error."""
        rows = len(problem.data.X) if isinstance(problem.data, Dataset) else np.inf
        if rows < ROWS_PER_SAMPLE * problem.n:
            raise InputError(
                f"the min-norm fit cannot be predicted for n = {problem.n} draws from only {rows} rows; "
                "use theory.fixed_data_risk, or another init"
            )
        target, s = resolve_target(problem, self._draw), self._values
        residual = target.approximation + problem.tau**2
        power = s * (self._vectors.T @ target.theta) ** 2
        return fixed_features_risk(s, power, n=problem.n, residual=residual, lam=lam) - problem.tau**2

    @cached_property
    def _surely_stable(self) -> float:
        """On a table no step under 2 / max |phi|^2 can expand, which spares the search for the exact limit."""
        if not self._directions.is_table:
            return 0.0
        return 1.999 / max(1e-300, *(np.sum(batch.Phi**2, axis=1).max() for batch in self._draw.population()))

    def _target(self, problem: Problem) -> tuple[Target, Array]:
        key = problem if problem.target == "worst" else (problem.target, problem.tau)
        if key not in self._targets:
            target = resolve_target(problem, self._draw)
            self._targets[key] = target, self._directions.noise(target)
        return self._targets[key]

    def _excess_from_fit(self, problem: Problem, gain: Response) -> float:
        """The fit's own risk, what is left of the noise added to it, and what its residuals stir up.

        Those residuals are orthogonal to the features, so only the unevenness of SGD's gains passes them on.
        """
        s, (target, noise) = self.spectrum.values, self._target(problem)
        spanned = s > 1e-12 * s.max()
        even = (1 - Filter(s[spanned], *schedule(problem)).start) ** 2 / (problem.n * s[spanned])
        stirred = max(0.0, 1 - spanned.sum() / problem.n) * (gain.noise[spanned] - even) @ noise[spanned]
        fit = self.fit_error(problem) - target.approximation
        return float(fit + problem.init_noise**2 * gain.start.sum() + stirred)
