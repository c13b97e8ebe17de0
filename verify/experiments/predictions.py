"""Predictions as experiments, so that they are planned, shared and stored like measurements."""

import math
from collections.abc import Sequence
from functools import cache

from rfbounds import theory
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.holdout import MAX_TEST_ROWS, split_rows
from rfbounds.empirics.spectrum import SAMPLES
from rfbounds.prediction import Measured
from rfbounds.theory.fixed_data import FixedData
from rfbounds.theory.isotropic import NODES, Isotropic
from rfbounds.tuning import best_step
from verify.experiments.costs import eigh_flops, forecast
from verify.experiments.problems import PREPROCESSING, TRAINING_ARGUMENTS, dimensions, problem_of, table_shape
from verify.experiments.risk import population_rows
from verify.running.cells import Cost, Experiment, Job, Setting, Values

_SUMS = {"bias", "variance", "excess"}


def _limit(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    results: list[Values] = []
    model = Isotropic(problem_of(jobs[0].setting))
    for setting, quantities in jobs:
        risk = model.risk(problem_of(setting), parts=not _SUMS.issuperset(quantities))
        results.append({name: risk[name] for name in quantities})
    return results


def _limit_cost(jobs: Sequence[Job]) -> Cost:
    n = dimensions(jobs[0].setting)[0]
    passes = 1 if all(_SUMS.issuperset(job.quantities) for job in jobs) else 2
    return forecast(calls=300 + 7 * n * passes, floats=6 * n + 10_000 * NODES)


def _measured(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """The same seed and trial give the W that the risk experiment draws, so the two are paired."""
    model = Measured(Draw(problem_of(jobs[0].setting), seed, trial))

    def values(job: Job) -> Values:
        problem = problem_of(job.setting)
        risk = cache(lambda: model.risk(problem))
        others = {
            "stable_step": lambda: model.stable_step,
            "best_step": lambda: best_step(model, problem),
            "fit_error": lambda: model.fit_error(problem, job.setting["lam"]),
        }
        return {name: others[name]() if name in others else risk()[name] for name in job.quantities}

    return list(map(values, jobs))


def _measured_cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = dimensions(jobs[0].setting)
    table = table_shape(jobs[0].setting)
    rows = population_rows(jobs[0].setting) + (3 * table[0] if table else SAMPLES)
    searches = sum("best_step" in job.quantities for job in jobs)
    return forecast(
        flops=2 * rows * (m * d + p * p * (1 + 20 * bool(table and searches))) + eigh_flops(p),
        elements=rows * (d + 2 * p),
        calls=7 * n * (len(jobs) + 25 * searches),
        floats=8 * p * p + (3 * table[0] if table else 5000) * (p + d),
    )


def _formula(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    return [{name: _closed_form(name, setting) for name in quantities} for setting, quantities in jobs]


def _closed_form(name: str, setting: Setting) -> float:
    problem = problem_of(setting)
    if name.startswith("lambda"):
        eigenvalues = [
            value for value, count in theory.expected_spectrum(problem) for _ in range(min(count, 2))
        ]
        return eigenvalues[int(name[-1]) - 1]
    n, m, lam, tau = problem.n, problem.m, setting.get("lam", 0.0), problem.tau
    if name == "linear":
        return theory.linear_ridge_risk(m / n, lam, tau=tau)
    if name == "spectrum":
        eigenvalues = setting["spectrum"]
        power = [
            weight**2 * value for weight, value in zip(setting["target"].weights, eigenvalues, strict=True)
        ]
        return theory.spectrum_risk(
            [value / problem.d for value in eigenvalues], power, n=n, m=m, lam=lam, tau=tau
        ).total
    risk = theory.random_features_risk(n=n, m=m, d=problem.d, activation=problem.activation, lam=lam, tau=tau)
    return risk.total if name == "total" else risk.sources[name]


def _fixed_data(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    setting = jobs[0].setting
    problem, n = problem_of(setting), setting["n"]
    X, y = split_rows(problem, seed, setting.get("split", trial), **setting.only(*PREPROCESSING))
    kernels = FixedData(X[:n], y[:n], X[n:], y[n:], setting["activation"])

    def error(m: int) -> float:
        try:
            return kernels.errors(m).test
        except ArithmeticError:  # the formula does not reach this width, so the curve has a gap
            return math.inf

    return [{"min_norm_mse": error(job.setting["m"])} for job in jobs]


def _fixed_data_cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = dimensions(jobs[0].setting)
    rows = min((table_shape(jobs[0].setting) or (n, d))[0], n + MAX_TEST_ROWS)
    return forecast(
        flops=8 * rows * n * d + len(jobs) * (p // m) * (30 * n**3 + 4 * rows * n * n),
        elements=20 * rows * n,
        floats=40 * n * n + 20 * rows * n,
    )


LIMIT = Experiment("matrix-free prediction", _limit, _limit_cost, ("target", "tau"))
PREDICTION = Experiment("prediction", _measured, _measured_cost, (*TRAINING_ARGUMENTS, "lam"))
FORMULA = Experiment("closed form", _formula, lambda jobs: forecast(calls=1000))
FIXED_DATA = Experiment("fixed-data prediction", _fixed_data, _fixed_data_cost, ("m",))
