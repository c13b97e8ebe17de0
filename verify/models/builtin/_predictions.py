"""Predictions of SGD's risk as experiments, so that they are planned, shared and stored like measurements."""

import math
from collections.abc import Sequence
from functools import cache

from rfbounds.empirics.draw import Draw
from rfbounds.empirics.spectrum import SAMPLES
from rfbounds.errors import InputError
from rfbounds.prediction import Measured
from rfbounds.theory.isotropic import NODES, PARTS, STEPWISE, Isotropic, obstacle
from rfbounds.theory.long_runs import GROWTH
from rfbounds.tuning import best_step
from verify.checks.path import Path
from verify.checks.series import Series, measure
from verify.models.builtin._costs import dense, forecast, population_rows
from verify.models.builtin._problems import (
    PROBLEM_SETTINGS,
    TRAINING_SETTINGS,
    dimensions,
    problem_of,
    table_shape,
)
from verify.running.cells import Cost, Experiment, Job, Values

SMALLEST = 16  # m and d, under which the limit is too rough to stand beside a measurement
_IN_THE_SPAN = {"f_norm": 1.0, "start_norm": 1.0, "approximation": 0.0, "cross": 0.0}
_SECOND_PASS = {"B1", "B3", "V1", "V3"}
LIMITS = (*PARTS, *_IN_THE_SPAN, "trace", "untrained", "stable_step")


def _limit_series(name: str, path: Path) -> Series:
    """The matrix-free prediction. It is the same for all isotropic laws, so they share their cells."""
    return measure(
        path, LIMIT, name, (each.only(*PROBLEM_SETTINGS).without("data") for each in path.settings)
    )


def limit(name: str, path: Path) -> Series:
    if need := _obstacle(path):
        raise InputError(f"limit.{name} needs {need}")
    return _limit_series(name, path)


def reference(name: str, path: Path) -> Series | None:
    is_large = max(min(setting["m"], setting["d"]) for setting in path.settings) >= SMALLEST
    return _limit_series(name, path) if name in LIMITS and is_large and not _obstacle(path) else None


def _obstacle(path: Path) -> str | None:
    return next(filter(None, (obstacle(problem_of(setting)) for setting in path.settings)), None)


def predicted(name: str, path: Path) -> Series:
    """The prediction from each trial's own W."""
    return measure(
        path, PREDICTION, name, (setting.without("noise_draws", "single_run") for setting in path.settings)
    )


def _limit(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    model = Isotropic(problem_of(jobs[0].setting))
    results: list[Values] = []
    for setting, quantities in jobs:
        problem = problem_of(setting)
        values: Values = {
            **model.risk(problem, parts=bool(_SECOND_PASS.intersection(quantities))),
            **_IN_THE_SPAN,
        }
        values["trace"] = float(model.spectrum.counts @ model.spectrum.values)
        values["untrained"] = model.untrained(problem)
        values["stable_step"] = model.stable_step
        results.append(values)
    return results


def _limit_cost(jobs: Sequence[Job]) -> Cost:
    n = dimensions(jobs[0].setting)[0]
    passes = 2 if any(_SECOND_PASS.intersection(job.quantities) for job in jobs) else 1
    steps = n if n <= STEPWISE else 0
    blocks = 0 if steps else math.log(n) / GROWTH
    powers = blocks * (math.log2(n) if jobs[0].setting.get("zeta") else 1)
    return forecast(calls=300 + passes * (7 * steps + 10 * blocks + 4 * powers), floats=10_000 * NODES)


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
    setting, table = jobs[0].setting, table_shape(jobs[0].setting)
    passes = sum(25 if "best_step" in job.quantities else 1 for job in jobs)
    rows = population_rows(setting) + (3 * table[0] if table else SAMPLES)
    return dense(setting, rows, products=2, eighs=1, calls=7 * setting["n"] * passes)


LIMIT = Experiment("matrix-free prediction", _limit, _limit_cost, ("target", "tau"), exact=True)
PREDICTION = Experiment("prediction", _measured, _measured_cost, (*TRAINING_SETTINGS, "lam"))
