"""Fits other than one pass of SGD: ridge, the min-norm fit and gradient descent, and any fit's error by source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rfbounds.empirics.draw import Draw
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.empirics.sources import TEST_POINTS, fit_for, source_terms
from rfbounds.empirics.targets import given_values
from rfbounds.model.validation import Array
from rfbounds.theory.gradient import gradient_descent, gradient_flow
from verify.experiments.costs import eigh_flops, forecast
from verify.experiments.problems import dimensions, problem_of
from verify.running.cells import Cost, Experiment, Job, Setting, Values

NOISE_DRAWS, TEST_SAMPLES = 16, 1024


@dataclass(frozen=True)
class LinearTarget:
    """f(x) = weights . x"""

    weights: tuple[float, ...]

    def __call__(self, X: Array) -> Array:
        return X @ np.array(self.weights)

    def __str__(self) -> str:
        return f"linear in {len(self.weights)} inputs"


def raw_inputs(rng: np.random.Generator, m: int, d: int) -> Array:
    """The W with which the identity activation gives phi = x."""
    return np.sqrt(m * d) * np.eye(m, d)


def _errors(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """Each quantity is E (fit - f)^2 on fresh inputs, for one way to fit the same samples."""
    problem = problem_of(jobs[0].setting)
    draw = Draw(problem, seed, trial)
    (Phi, truth), (Phi_test, truth_test) = (
        [
            np.concatenate(part)
            for part in zip(*((b.Phi, given_values(problem, b.X, b.labels)) for b in batches), strict=True)
        ]
        for batches in (draw.training(), draw.fresh("test", TEST_SAMPLES))
    )
    Y = truth[:, None] + problem.tau * draw.stream("noise").standard_normal((problem.n, NOISE_DRAWS))

    def error(name: str, setting: Setting) -> float:
        return float(np.mean((Phi_test @ _FITS[name](Phi, Y, setting) - truth_test[:, None]) ** 2))

    return [{name: error(name, setting) for name in quantities} for setting, quantities in jobs]


def _descend(Phi: Array, Y: Array, setting: Setting) -> Array:
    theta = np.zeros((Phi.shape[1], Y.shape[1]))
    for _ in range(setting["steps"]):
        theta += setting["step"] / len(Phi) * Phi.T @ (Y - Phi @ theta)
    return theta


_FITS = {
    "ridge": lambda Phi, Y, setting: ridge_theta(Phi, Y, setting["lam"]),
    "descent": _descend,
    "descent_formula": lambda Phi, Y, setting: gradient_descent(Phi, Y, setting["step"], setting["steps"]),
    "flow_formula": lambda Phi, Y, setting: gradient_flow(Phi, Y, setting["step"] * setting["steps"]),
}


def _errors_cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = dimensions(jobs[0].setting)
    rows, steps = n + TEST_SAMPLES, sum(job.setting["steps"] for job in jobs if "descent" in job.quantities)
    solves = sum(2 * n * p * min(n, p) + ("steps" in job.setting) * 4 * eigh_flops(min(n, p)) for job in jobs)
    return forecast(
        flops=2 * rows * m * d + solves + steps * 8 * n * p * NOISE_DRAWS,
        elements=(rows + m) * d + rows * p,
        calls=10 * steps + 300,
        floats=4 * rows * (p + d),
    )


def _sources(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    problem = problem_of(jobs[0].setting)
    found = source_terms(
        problem, {job: fit_for(problem, job.setting.get("lam")) for job in jobs}, seed, trial
    )
    return [{name: found[job][name] for name in job.quantities} for job in jobs]


def _sources_cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = dimensions(jobs[0].setting)
    rows = 4 * n + 2 * TEST_POINTS
    flops = 2 * rows * m * d + 12 * len(jobs) * n * p * min(n, p)
    return forecast(flops=flops, elements=rows * (p + d), calls=1000 * len(jobs), floats=2 * rows * (p + d))


FITS = Experiment("fit", _errors, _errors_cost, ("lam", "step", "steps"))
SOURCES = Experiment("sources", _sources, _sources_cost, ("lam",))
