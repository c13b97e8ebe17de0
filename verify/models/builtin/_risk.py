"""SGD's excess risk and its parts. Queries that differ only in how they train share one draw."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from rfbounds.empirics.decomposition import FROM_RESIDUALS, Trial, unavailable
from rfbounds.empirics.draw import KEPT_ENTRIES, Draw
from rfbounds.empirics.noise import NOISE_DRAWS, is_worth_integrating
from rfbounds.empirics.sgd import DivergenceError
from rfbounds.errors import InputError
from rfbounds.model.covariance import CHUNK, MeanCovariance, mean_covariance
from verify.models.builtin._costs import eigh_flops, forecast, population_rows
from verify.models.builtin._problems import (
    FEATURE_SETTINGS,
    TRAINING_SETTINGS,
    dimensions,
    problem_of,
)
from verify.models.model import Output, Points, output
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Diverged, Value, Values

PARTS = ("B1", "B2", "B3", "V1", "V2", "V3")
_NOISE_SETTINGS = ("noise_draws", "single_run")
_NEED_EIGENVECTORS = {"B1", "B2", "V1", "V2", "V3"}


def risk(name: str, points: Points) -> Output:
    for _, setting, _ in points if name in PARTS else ():
        if reason := unavailable(problem_of(setting), name):
            raise InputError(reason)
    return output(RISK, name, points)


@lru_cache(maxsize=64)
def _mean_covariance(features: Setting) -> MeanCovariance:
    return mean_covariance(problem_of(features))


def _run(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    shared = queries[0].setting
    draw = Draw(problem_of(shared), seed, trial, shared.get("covariance_samples"))
    drawn = Trial(draw, partial(_mean_covariance, shared.only(*FEATURE_SETTINGS)))
    results = []
    for setting, quantities in queries:
        problem = problem_of(setting)
        measurer = (
            drawn.one_run(problem)
            if "single_run" in setting
            else drawn.measurer(problem, setting.get("noise_draws"))
        )
        results.append({name: _measure(name, measurer) for name in quantities})
    return results


def _measure(name: str, measurer: Callable[[str], float]) -> Value:
    try:
        return measurer(name)
    except DivergenceError as error:
        return Diverged("gamma0", float(error.safe_gamma0))


def _cost(queries: Sequence[Query]) -> Cost:
    n, m, d, p = dimensions(queries[0].setting)
    rows, values = population_rows(queries[0].setting), sum(len(query.quantities) for query in queries)
    decomposed = any(
        _NEED_EIGENVECTORS & set(query.quantities) or query.setting.get("target") not in ("mean", "random")
        for query in queries
    )
    fitted = any(
        "min_norm" in query.quantities or query.setting.get("init") == "min-norm" for query in queries
    )
    whole = fitted or any(query.setting.only("batch", "epochs", "momentum", "learner") for query in queries)
    epochs = max(query.setting.get("epochs", 1) for query in queries)
    columns = [query.setting.get("noise_draws", NOISE_DRAWS) for query in queries for _ in query.quantities]
    noisy = {*FROM_RESIDUALS, "excess", "min_norm"}
    exact = [
        query
        for query in queries
        if not query.setting.only(*_NOISE_SETTINGS) and is_worth_integrating(n, m, d, p)
    ]
    integrated = sum(len(noisy.intersection(query.quantities)) for query in exact)
    passes = 1 if n * p <= KEPT_ENTRIES else values
    return forecast(
        flops=2 * (n * passes + rows + m) * m * d
        + rows * p * p
        + decomposed * (p // m * eigh_flops(m) + 2 * n * p * p)
        + fitted * 4 * n * p * min(n, p)
        + (n * p * (2 * p + 3 * n) if integrated else 0)
        + integrated * n * n * min(n, p)
        + sum(columns) * 5 * p * (2 * n * epochs + p),
        elements=(n * passes + rows) * (d + p) + m * d + 3 * m * p,
        calls=values * (50 + n * epochs * (0.3 + 8 * whole)),
        floats=(6 + 2 * decomposed) * p * p
        + 2 * m * d
        + 5 * CHUNK * (p + d)
        + (5 * n * p if whole else 3 * min(n * p, KEPT_ENTRIES))
        + 6 * n * epochs
        + (5 * n * (n + 2 * p) if integrated else 0)
        + 20 * max(columns) * (p + (n if whole else CHUNK)),
    )


RISK = Experiment("risk", EachTrial(_run), _cost, (*TRAINING_SETTINGS, *_NOISE_SETTINGS))
