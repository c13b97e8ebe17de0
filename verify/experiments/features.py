"""Experiments on the features alone: their mean covariance, its spread over W, and their fourth moments."""

from collections.abc import Sequence

import numpy as np

from rfbounds.empirics import concentration, conditions, moments
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.monte_carlo import levels_of
from rfbounds.model.covariance import CHUNK
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from verify.experiments.costs import eigh_flops, forecast
from verify.experiments.problems import dimensions, problem_of
from verify.experiments.risk import population_rows
from verify.running.cells import Cost, Experiment, Job, Values

LEVEL_DRAWS = 32


def _spectrum(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """`level1` and `level2` lie along and across the ones vector of the first block, and so on."""
    problem = problem_of(jobs[0].setting)
    draws = jobs[0].setting.get("draws", LEVEL_DRAWS)
    levels = levels_of(
        concentration.pooled_features(problem, stream(seed, "levels", trial), draws), problem.m
    )
    off_diagonal = (levels[0, 0] - levels[0, 1]) / problem.m
    values = {f"level{i}": level for i, level in enumerate(levels.flat, start=1)}
    values |= {"diagonal": levels[0, 1] + off_diagonal, "off_diagonal": off_diagonal}
    return [
        _asked(job, values | {"level": levels.flat[job.setting.get("eigenspace", 1) - 1]}) for job in jobs
    ]


def _structure(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    gap, block_gap = concentration.structure_gaps(problem_of(jobs[0].setting), seed, trial)
    return [{"gap": gap, "block_gap": block_gap}]


def _covariance(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    return [_asked(jobs[0], concentration.covariance_norms(problem_of(jobs[0].setting), seed, trial))]


def _moments(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    (job,) = jobs
    problem = problem_of(job.setting)
    W = draw_weights(problem, stream(seed, "W", trial)) if job.setting.get("fixed_W") else None
    values = moments.search(problem, seed, trial, W)[0]
    if "printed_r_prime" in job.quantities:
        values["printed_r_prime"] = moments.printed_r_prime(problem, seed, trial)
    return [_asked(job, values)]


def _eigenvalues(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    values = np.linalg.eigvalsh(Draw(problem_of(jobs[0].setting), seed, trial).Sigma)[::-1]
    values = np.maximum(values, np.finfo(float).eps * values[0])
    return [{"eigenvalue": float(values[job.setting["rank"] - 1])} for job in jobs]


def _eigenvalues_cost(jobs: Sequence[Job]) -> Cost:
    (_, m, d, p), rows = dimensions(jobs[0].setting), population_rows(jobs[0].setting)
    return forecast(
        flops=rows * (2 * m * d + p * p) + eigh_flops(p), elements=rows * p, floats=4 * p * (p + CHUNK)
    )


def _conditions(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    return [_asked(jobs[0], conditions.data_statistics(problem_of({"m": 1, **jobs[0].setting}), seed, trial))]


def _asked(job: Job, values: dict[str, float] | dict[str, np.float64]) -> Values:
    return {name: float(values[name]) for name in job.quantities}


def _pooled_cost(jobs: Sequence[Job], draws: int, gram: bool) -> Cost:
    _, m, d, p = dimensions(jobs[0].setting)
    rows = draws * concentration.INPUTS_PER_DRAW
    return forecast(
        flops=rows * (2 * m * d + gram * p * p),
        elements=draws * m * d + rows * (p + d),
        calls=15 * draws,
        floats=3 * rows * (p + d) + 2 * m * d + gram * 6 * p * p,
    )


def _covariance_cost(jobs: Sequence[Job]) -> Cost:
    _, m, d, p = dimensions(jobs[0].setting)
    rows = max(2048, concentration.SAMPLES_PER_COLUMN * p)
    return forecast(
        flops=rows * (2 * m * d + p * p) + eigh_flops(p),
        elements=(rows + 2048) * (p + d) + 64 * m * d,
        calls=1000,
        floats=8 * p * p + 6 * CHUNK * (p + d),
    )


def _moments_cost(jobs: Sequence[Job]) -> Cost:
    _, _, d, p = dimensions(jobs[0].setting)
    rows = 2 * max(1024, 8 * p)
    return forecast(
        flops=rows * p * (5 * p + 2000) + 2 * eigh_flops(p),
        elements=(2 * rows + moments.SCORING_PAIRS / 2) * (p + d + 60),
        floats=rows * (5 * p + 2 * d),
    )


SPECTRUM = Experiment(
    "spectrum",
    _spectrum,
    lambda jobs: _pooled_cost(jobs, jobs[0].setting.get("draws", LEVEL_DRAWS), gram=False),
    free=("eigenspace",),
)
STRUCTURE = Experiment("structure", _structure, lambda jobs: _pooled_cost(jobs, 256, gram=True))
COVARIANCE = Experiment("covariance", _covariance, _covariance_cost)
EIGENVALUES = Experiment("eigenvalues", _eigenvalues, _eigenvalues_cost, free=("rank",))
MOMENTS = Experiment("moments", _moments, _moments_cost)
CONDITIONS = Experiment(
    "conditions", _conditions, lambda jobs: forecast(elements=2 * conditions.COORDINATES, floats=1e6)
)
