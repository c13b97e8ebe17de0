"""Test error on a data set. All widths of a trial share one split and one W."""

from collections import defaultdict
from collections.abc import Sequence

from rfbounds.empirics.holdout import MAX_TEST_ROWS, Split, Width
from rfbounds.empirics.sgd import DivergenceError
from verify.experiments.costs import forecast
from verify.experiments.problems import PREPROCESSING, TRAINING_ARGUMENTS, dimensions, problem_of, table_shape
from verify.running.cells import Cost, Diverged, Experiment, Job, Setting, Value, Values


def _run(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    widest = max(jobs, key=lambda job: job.setting["m"]).setting
    split = Split([problem_of(widest)], seed, trial, rows=widest.get("split"), **widest.only(*PREPROCESSING))
    by_width = defaultdict(list)
    for job in jobs:
        by_width[job.setting["m"]].append(job)
    results = {}
    for width in split.widths(by_width):
        for job in by_width[width.m]:
            results[job] = {name: _measure(name, split, width, job.setting) for name in job.quantities}
    return [results[job] for job in jobs]


def _measure(name: str, split: Split, width: Width, setting: Setting) -> Value:
    fits = {
        "min_norm_mse": width.min_norm_error,
        "constant_mse": split.constant_error,
        "linear_mse": split.linear_error,
    }
    if name in fits:
        return fits[name]()
    try:
        return width.sgd_error(problem_of(setting))
    except DivergenceError as error:
        return Diverged(float(error.safe_gamma0))


def _cost(jobs: Sequence[Job]) -> Cost:
    n, m, d, p = max(dimensions(job.setting) for job in jobs)
    rows = min((table_shape(jobs[0].setting) or (n, d))[0], n + MAX_TEST_ROWS)
    widths = {dimensions(job.setting)[3] for job in jobs}
    solves = sum(2 * n * width * min(n, width) + (width == n) * 4 * n**3 for width in widths)
    return forecast(
        flops=2 * rows * m * d + solves,
        elements=rows * (d + p) + m * d,
        calls=len(jobs) * n,
        floats=3 * rows * (d + p) + 6 * min(n, p) ** 2,
    )


HOLDOUT = Experiment(
    "holdout", _run, _cost, ("m", *(name for name in TRAINING_ARGUMENTS if name != "tau")), joint=True
)
