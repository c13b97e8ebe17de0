"""Test error on a data set, measured and predicted. All widths of a trial share one split and one W."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rfbounds.empirics.holdout import Split, Width, split_rows
from rfbounds.empirics.sgd import DivergenceError
from rfbounds.errors import InputError
from rfbounds.theory.fixed_data import FixedData
from verify.models.builtin._costs import dense, forecast, held_out_rows
from verify.models.builtin._problems import (
    PREPROCESSING,
    TRAINING_SETTINGS,
    dimensions,
    held_out,
    problem_of,
    table_shape,
)
from verify.models.model import Output, Points
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Diverged, Value, Values


def held_out_error(experiment: Experiment, name: str, points: Points, **more: Any) -> Output:
    """Return a test error. With `split=0`, every trial takes the first one's rows, so that only W is drawn anew."""
    for _, setting, _ in points:
        if not (table := table_shape(setting)) or setting["target"] != "labels":
            raise InputError("a held-out error needs a data set with labels; add a [data] section")
        if setting["n"] >= table[0]:
            raise InputError(f"n = {setting['n']} leaves no test rows out of {table[0]}; choose a smaller n")
    return Output(experiment, name, [Setting(held_out(each.setting, each.values), **more) for each in points])


def _run(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    widest = max(queries, key=lambda query: query.setting["m"]).setting
    split = Split([problem_of(widest)], seed, trial, rows=widest.get("split"), **widest.only(*PREPROCESSING))
    by_width = defaultdict(list)
    for query in queries:
        by_width[query.setting["m"]].append(query)
    results = {}
    for width in split.widths(by_width):
        for query in by_width[width.m]:
            results[query] = {name: _measure(name, split, width, query.setting) for name in query.quantities}
    return [results[query] for query in queries]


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
        return Diverged("gamma0", float(error.safe_gamma0))


def _cost(queries: Sequence[Query]) -> Cost:
    widest = max((query.setting for query in queries), key=lambda setting: setting["m"])
    return dense(widest, held_out_rows(widest), products=3, calls=len(queries) * widest["n"])


def _fixed_data(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """Predict the mean over W of the min-norm fit's error, on the first trial's split."""
    setting = queries[0].setting
    problem, n = problem_of(setting), setting["n"]
    X, y = split_rows(problem, seed, 0, **setting.only(*PREPROCESSING))
    kernels = FixedData(X[:n], y[:n], X[n:], y[n:], setting["activation"])

    def error(m: int) -> float:
        try:
            return kernels.errors(m).test
        except ArithmeticError:  # the formula does not reach this width, so the curve has a gap
            return math.inf

    return [{"min_norm_mse": error(query.setting["m"])} for query in queries]


def _fixed_data_cost(queries: Sequence[Query]) -> Cost:
    n, m, _, p = dimensions(queries[0].setting)
    entries = n * held_out_rows(queries[0].setting)
    return forecast(
        flops=len(queries) * (p // m) * 24 * n * entries, elements=20 * entries, floats=50 * entries
    )


HOLDOUT = Experiment(
    "holdout", EachTrial(_run), _cost, ("m", *sorted(TRAINING_SETTINGS.keys() - {"tau"})), joint=True
)
FIXED_DATA = Experiment("fixed-data prediction", EachTrial(_fixed_data), _fixed_data_cost, ("m",), exact=True)
