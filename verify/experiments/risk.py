"""SGD's excess risk and its parts. Jobs that differ only in how they train share one draw."""

from collections.abc import Sequence
from functools import partial

from rfbounds.empirics.decomposition import QUANTITIES
from rfbounds.empirics.draw import KEPT_ENTRIES, MIN_SAMPLES, SAMPLES_PER_COLUMN, Draw
from rfbounds.empirics.paths import Paths
from rfbounds.empirics.sgd import DivergenceError
from rfbounds.model.covariance import CHUNK
from verify.experiments.costs import eigh_flops, forecast
from verify.experiments.problems import (
    FEATURE_ARGUMENTS,
    TRAINING_ARGUMENTS,
    dimensions,
    mean_covariance_of,
    problem_of,
    table_shape,
)
from verify.running.cells import Cost, Diverged, Experiment, Job, Setting, Value, Values

NOISE_DRAWS = 8
_NEED_EIGENVECTORS = {"B1", "B2", "V1", "V2"}


def _run(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    shared = jobs[0].setting
    draw = Draw(problem_of(shared), seed, trial, shared.get("covariance_samples"))
    mean = partial(mean_covariance_of, shared.only(*FEATURE_ARGUMENTS))
    results = []
    for setting, quantities in jobs:
        paths = Paths(problem_of(setting), draw, setting.get("noise_draws", NOISE_DRAWS), mean)
        results.append({name: _measure(name, paths) for name in quantities})
    return results


def _measure(name: str, paths: Paths) -> Value:
    try:
        return float(QUANTITIES[name](paths))
    except DivergenceError as error:
        return Diverged(float(error.safe_gamma0))


def population_rows(setting: Setting) -> int:
    """Return how many samples Sigma_m is summed over; 0 for a closed form."""
    if table := table_shape(setting):
        return setting.get("covariance_samples") or table[0]
    closed = setting.get("data", "gaussian") in ("gaussian", "sphere")
    closed &= setting.get("activation", "relu") in ("relu", "cos_sin", "erf", "identity", "exp")
    sampled = max(MIN_SAMPLES, SAMPLES_PER_COLUMN * dimensions(setting)[3])
    return setting.get("covariance_samples") or (0 if closed else sampled)


def _cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = dimensions(jobs[0].setting)
    rows, values = population_rows(jobs[0].setting), sum(len(job.quantities) for job in jobs)
    decomposed = any(
        _NEED_EIGENVECTORS & set(job.quantities) or job.setting.get("target") not in ("mean", "random")
        for job in jobs
    )
    fitted = any("min_norm" in job.quantities or job.setting.get("init") == "min-norm" for job in jobs)
    whole = fitted or any(job.setting.only("batch", "epochs", "momentum", "learner") for job in jobs)
    epochs = max(job.setting.get("epochs", 1) for job in jobs)
    columns = [job.setting.get("noise_draws", NOISE_DRAWS) for job in jobs for _ in job.quantities]
    passes = 1 if n * p <= KEPT_ENTRIES else values
    return forecast(
        flops=2 * (n * passes + rows + m) * m * d
        + rows * p * p
        + decomposed * (p // m * eigh_flops(m) + 2 * n * p * p)
        + fitted * 4 * n * p * min(n, p)
        + sum(columns) * 5 * p * (2 * n * epochs + p),
        elements=(n * passes + rows) * (d + p) + m * d + 3 * m * p,
        calls=values * (50 + n * epochs * (0.3 + 8 * whole)),
        floats=(6 + 2 * decomposed) * p * p
        + 2 * m * d
        + 5 * CHUNK * (p + d)
        + (5 * n * p if whole else 3 * min(n * p, KEPT_ENTRIES))
        + 6 * n * epochs
        + 20 * max(columns) * (p + (n if whole else CHUNK)),
    )


RISK = Experiment("risk", _run, _cost, (*TRAINING_ARGUMENTS, "noise_draws"))
