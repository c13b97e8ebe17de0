"""How well, and how fast, each sampler approximates the Gaussian kernel on a data set."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfbounds.empirics.holdout import split_rows
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.errors import InputError
from rfbounds.kernels import Kernel
from rfbounds.kernels.kernel import feature_map
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array
from verify.models.builtin._costs import dense, held_out_rows
from verify.models.builtin._problems import (
    PREPROCESSING,
    held_out,
    problem_of,
    resolved,
    table_shape,
)
from verify.models.builtin.kernel import relative_error
from verify.models.model import Kind, Model, measured_by, only, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values

SETTINGS = {"n": Kind.SIZE, "data": Kind.CHOICE, "sampler": Kind.CHOICE, "columns": Kind.SIZE}
RIDGE, COMPARED_ROWS = 1e-4, 400


def _resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    require(values, *SETTINGS)
    data = resolved({"m": 1, **only(values, ["n", "data"])})[0].only("n", "d", "data")
    if not (table := table_shape(data)) or values["n"] >= table[0]:
        raise InputError(f"n = {values['n']} needs a data set with more rows than that; add a [data] section")
    return Setting(held_out(data, values), **only(values, ["sampler", "columns"])), {}


def _samplers(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """The Gaussian kernel with bandwidth sqrt(d), on one split of a data set."""
    shared, n = queries[0].setting, queries[0].setting["n"]
    X, y = split_rows(
        problem_of({"m": 1, **shared.only("n", "data")}), seed, trial, **shared.only(*PREPROCESSING)
    )
    kernel, compared = Kernel(bandwidth=np.sqrt(X.shape[1])), slice(n, n + COMPARED_ROWS)
    K = kernel.exact(X, X[:n])
    exact_mse = np.mean((K[n:] @ np.linalg.solve(K[:n] + n * RIDGE * np.eye(n), y[:n]) - y[n:]) ** 2)
    truth = kernel.exact(X[compared])

    def measure(setting: Setting) -> tuple[Array, float]:
        started = time.perf_counter()
        Z = feature_map(kernel, X[:n], setting["columns"], setting["sampler"], stream(seed, "W", trial))(X)
        return Z, time.perf_counter() - started

    def values(query: Query) -> Values:
        Z, seconds = measure(query.setting)
        if "seconds" in query.quantities:  # the first call may have paid for an import
            seconds = min(seconds, measure(query.setting)[1])
        found = {
            "kernel_error": relative_error(Z[compared] @ Z[compared].T, truth),
            "ridge_mse": float(np.mean((Z[n:] @ ridge_theta(Z[:n], y[:n, None], RIDGE) - y[n:, None]) ** 2)),
            "exact_mse": float(exact_mse),
            "seconds": seconds,
        }
        return {name: found[name] for name in query.quantities}

    return list(map(values, queries))


def _samplers_cost(queries: Sequence[Query]) -> Cost:
    columns = sum(query.setting["columns"] for query in queries)
    return dense(Setting(queries[0].setting, m=columns), held_out_rows(queries[0].setting))


SAMPLERS = Experiment("samplers", EachTrial(_samplers), _samplers_cost, ("sampler", "columns"))

MODEL = Model(
    settings=SETTINGS,
    resolve=_resolve,
    quantities=measured_by(SAMPLERS, "kernel_error", "ridge_mse", "exact_mse", "seconds"),
    is_continuous=True,
)
