"""Predictions of SGD's risk as experiments, so that they are planned, shared and stored like measurements."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from rfbounds.empirics.draw import Draw
from rfbounds.empirics.spectrum import SAMPLES
from rfbounds.errors import InputError
from rfbounds.prediction import Measured
from rfbounds.theory.isotropic import NODES, PARTS, STEPWISE, Isotropic, obstacle
from rfbounds.theory.long_runs import GROWTH
from rfbounds.tuning import best_step
from verify.models.builtin._costs import dense, forecast, population_rows
from verify.models.builtin._problems import (
    PROBLEM_SETTINGS,
    TRAINING_SETTINGS,
    dimensions,
    problem_of,
    table_shape,
)
from verify.models.model import Output, Points
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values

SMALLEST = 16  # m and d, under which the limit is too rough to stand beside a measurement
_IN_THE_SPAN = {"f_norm": 1.0, "start_norm": 1.0, "approximation": 0.0, "cross": 0.0}
_SECOND_PASS = {"B1", "B3", "V1", "V3"}
LIMITS = (*PARTS, *_IN_THE_SPAN, "trace", "untrained", "stable_step")


def limit(name: str, points: Points) -> Output:
    """Return the matrix-free prediction. It is the same for all isotropic laws, so they share their cells."""
    if need := _obstacle(points):
        raise InputError(f"limit.{name} needs {need}")
    return Output(LIMIT, name, [point.setting.only(*PROBLEM_SETTINGS).without("data") for point in points])


def reference(name: str, points: Points) -> Output | None:
    is_large = max(min(point.setting["m"], point.setting["d"]) for point in points) >= SMALLEST
    return limit(name, points) if name in LIMITS and is_large and not _obstacle(points) else None


def _obstacle(points: Points) -> str | None:
    return next(filter(None, (_obstacle_at(point.setting) for point in points)), None)


@lru_cache(maxsize=4096)
def _obstacle_at(setting: Setting) -> str | None:
    return obstacle(problem_of(setting))


def predicted(name: str, points: Points) -> Output:
    """Return the prediction from each trial's own W."""
    return Output(PREDICTION, name, [point.setting.without("noise_draws", "single_run") for point in points])


def _limit(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    model = Isotropic(problem_of(queries[0].setting))
    results: list[Values] = []
    for setting, quantities in queries:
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


def _limit_cost(queries: Sequence[Query]) -> Cost:
    n = dimensions(queries[0].setting)[0]
    passes = 2 if any(_SECOND_PASS.intersection(query.quantities) for query in queries) else 1
    steps = n if n <= STEPWISE else 0
    blocks = 0 if steps else math.log(n) / GROWTH
    powers = blocks * (math.log2(n) if queries[0].setting.get("zeta") else 1)
    return forecast(calls=300 + passes * (7 * steps + 10 * blocks + 4 * powers), floats=10_000 * NODES)


def _measured(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """Predict from the W that the risk experiment draws in this trial, so that the two are paired."""
    model = Measured(Draw(problem_of(queries[0].setting), seed, trial))

    def values(query: Query) -> Values:
        problem = problem_of(query.setting)
        risk = cache(lambda: model.risk(problem))
        others = {
            "stable_step": lambda: model.stable_step,
            "best_step": lambda: best_step(model, problem),
            "fit_error": lambda: model.fit_error(problem, query.setting["lam"]),
        }
        return {name: others[name]() if name in others else risk()[name] for name in query.quantities}

    return list(map(values, queries))


def _measured_cost(queries: Sequence[Query]) -> Cost:
    setting, table = queries[0].setting, table_shape(queries[0].setting)
    passes = sum(25 if "best_step" in query.quantities else 1 for query in queries)
    rows = population_rows(setting) + (3 * table[0] if table else SAMPLES)
    return dense(setting, rows, products=2, eighs=1, calls=7 * setting["n"] * passes)


LIMIT = Experiment("matrix-free prediction", EachTrial(_limit), _limit_cost, ("target", "tau"), exact=True)
PREDICTION = Experiment("prediction", EachTrial(_measured), _measured_cost, (*TRAINING_SETTINGS, "lam"))
