"""Isotropic data in many dimensions, where the spectrum of Sigma_m is known and no matrix is needed."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.activations import Elementwise, resolve_activation
from rfbounds.model.problem import SPAN_TARGETS, Problem, is_plain, schedule
from rfbounds.model.quadrature import normal_mean
from rfbounds.model.validation import Array, brief
from rfbounds.theory.long_runs import long_response
from rfbounds.theory.sgd_risk import Response, Spectrum, response, stable_step

NODES = 200
STEPWISE = 1024  # longer runs go in blocks of steps
BOUNDED = ("cos_sin", "tanh", "erf")
PARTS = ("bias", "variance", "excess", "B1", "B3", "V1", "V3")


@lru_cache(maxsize=32)
def powers(activation: str | Elementwise) -> tuple[tuple[float, float, float], ...]:
    """Return each block's constant, linear and remaining power: (E f)^2, (E z f)^2 and Var f - (E z f)^2."""

    def split(f: Elementwise) -> tuple[float, float, float]:
        mean, slope, square = normal_mean(lambda z: (y := f(np.array([z]))[0]) * np.array([1, z, y]))
        parts = np.array([mean**2, slope**2, square - mean**2 - slope**2])
        constant, linear, rest = np.where(parts > 1e-12 * square, parts, 0.0).tolist()
        return constant, linear, rest

    return tuple(split(f) for f in resolve_activation(activation).blocks)


def has_heavy_tails(problem: Problem) -> bool:
    """Whether rare, huge features decide SGD's mean square, so that no sample's kurtosis describes it."""
    if not isinstance(problem.data, str):
        return False
    return problem.activation == "exp" or (problem.data == "student_t" and problem.activation not in BOUNDED)


def obstacle(problem: Problem) -> str | None:
    """Say why the matrix-free form does not cover this problem, if it does not."""
    if not isinstance(problem.data, str) or problem.spectrum is not None:
        return "isotropic synthetic data"
    if has_heavy_tails(problem):
        return "features with light tails"
    if not is_plain(problem):
        return "plain SGD"
    if problem.sampler != "iid":
        return f"sampler='iid', got {brief(problem.sampler)}"
    if problem.target not in SPAN_TARGETS:
        return f"one of the targets {', '.join(SPAN_TARGETS)}, got {brief(problem.target)}"
    return None if isinstance(problem.init, str) and problem.init == "zero" else "init='zero'"


def marchenko_pastur(ratio: float) -> tuple[Array, Array]:
    """Return nodes and weights for the eigenvalues of W W^T / d, where ratio = m / d."""
    angles = (np.arange(NODES) + 0.5) * np.pi / NODES
    nodes = 1 + ratio + 2 * np.sqrt(ratio) * np.cos(angles)
    weights = np.sin(angles) ** 2 / nodes
    weights *= min(1, 1 / ratio) / weights.sum()
    return (np.append(nodes, 0), np.append(weights, 1 - 1 / ratio)) if ratio > 1 else (nodes, weights)


class _Passes:
    """The passes over one schedule: SGD's own, and those of the paths that contract by Sigma_m and by its mean."""

    def __init__(self, spectrum: Spectrum, mean_values: Array, problem: Problem) -> None:
        self._values, self._mean_values, self._problem = spectrum.values, mean_values, problem
        self.sgd = self._response(spectrum, coupled=True)

    @cached_property
    def by_Sigma(self) -> Response:
        return self._contracting_by(self._values)

    @cached_property
    def by_mean(self) -> Response:
        levels, level_of = np.unique(self._mean_values, return_inverse=True)
        return Response(*(part[level_of] for part in self._contracting_by(levels)))

    def _contracting_by(self, values: Array) -> Response:
        ones = np.ones(len(values))
        return self._response(Spectrum(values, ones, 2 * ones), coupled=False)

    def _response(self, spectrum: Spectrum, coupled: bool) -> Response:
        if self._problem.n > STEPWISE and isinstance(self._problem.output, str):
            return long_response(spectrum, self._problem, coupled=coupled)
        return response(spectrum, *schedule(self._problem), coupled=coupled)


class Isotropic:
    """The limiting spectrum. A block with a mean has one large eigenvalue, along which phi barely varies."""

    def __init__(self, problem: Problem) -> None:
        if need := obstacle(problem):
            raise InputError(f"the matrix-free prediction needs {need}; use method='spectrum'")
        m = problem.m
        rows: list[Any] = []
        for constant, linear, rest in powers(problem.activation):
            x, share = marchenko_pastur(m / problem.d) if linear else (np.ones(1), np.ones(1))
            level, count = (linear + rest) / m, m - bool(constant)
            if constant:
                rows.append([[constant + level], [1], [1], [constant + level], [1]])
            if count:
                on_ones = 0 * x if constant else share
                rows.append([(linear * x + rest) / m, count * share, 0 * x + 3, 0 * x + level, on_ones])
        values, counts, kurtosis, self._mean_values, ones = np.hstack(rows)
        self.spectrum, self._ones = Spectrum(values, counts, kurtosis), ones / ones.sum()
        self.stable_step = stable_step(self.spectrum)
        self._key: object = None

    def risk(self, problem: Problem, *, parts: bool = False) -> dict[str, float]:
        """Return Bias, Variance and their sum. `parts` adds B1, B3, V1 and V3; finite size rules B2 and V2."""
        if problem.gamma0 >= self.stable_step:
            return dict.fromkeys(PARTS if parts else PARTS[:3], np.inf)
        s, counts, _ = self.spectrum
        key = (
            problem.n,
            problem.gamma0,
            problem.zeta,
            problem.output if isinstance(problem.output, str) else problem,
            problem.tail,
        )
        if (
            key != self._key
        ):  # the passes depend on the schedule alone, so other targets and noise levels share them
            self._key, self._passes = key, _Passes(self.spectrum, self._mean_values, problem)
        passes, start = self._passes, self._start(problem)
        risk = {
            "bias": passes.sgd.start @ start,
            "variance": problem.tau**2 * passes.sgd.noise @ (counts * s),
        }
        risk["excess"] = risk["bias"] + risk["variance"]
        if parts:
            bX, B3 = passes.by_Sigma.start @ start, passes.by_mean.start @ start
            vX = problem.tau**2 * passes.by_Sigma.noise @ (counts * s)
            # The path by the mean has its own gains, but its noise and its risk are those of Sigma_m.
            squared_gains = passes.by_mean.noise / np.maximum(self._mean_values, np.finfo(float).tiny)
            V3 = problem.tau**2 * squared_gains @ (counts * s**2)
            risk |= {"B1": risk["bias"] - bX, "B3": B3, "V1": risk["variance"] - vX, "V3": V3}
        return {name: max(0.0, float(value)) for name, value in risk.items()}

    def untrained(self, problem: Problem) -> float:
        """Return the excess risk of the start. Like `risk`, it is infinite for an unstable step."""
        if not np.isfinite(self.risk(problem)["bias"]):
            return np.inf
        return float(self.spectrum.values @ self._start(problem))

    def _start(self, problem: Problem) -> Array:
        """The share of |theta*|^2 on each eigenvalue."""
        s, counts, _ = self.spectrum
        if problem.target == "worst":
            return np.eye(1, len(s), int(np.argmax(self._passes.by_Sigma.start)))[0]
        return self._ones if problem.target == "mean" else counts / counts.sum()
