"""The two experiments of the talk's authors, under their own protocol. Only W and the start differ between trials."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from rfbounds.datasets import mnist
from rfbounds.empirics.demos import Demo, Task, digits_task, synthetic_task
from rfbounds.empirics.sgd import DivergenceError
from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.streams import stream
from verify.models.builtin._costs import forecast
from verify.models.model import Kind, Model, Resolved, measured_by, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Diverged, Value, Values

SHAPES = {"mnist": (600, 784), "synthetic": (200, 50)}
TRAINING = {"start": Kind.CHOICE, "gamma0": Kind.NUMBER, "zeta": Kind.NUMBER, "epochs": Kind.SIZE}
SETTINGS = {"demo": Kind.CHOICE, "m": Kind.SIZE, **TRAINING}
MAX_EPOCHS = 10_000


def _resolve(values: Mapping[str, Any]) -> Resolved:
    require(values, *SETTINGS)
    n, d = SHAPES[check.one_of("demo", values["demo"], SHAPES)]
    check.one_of("start", values["start"], ("authors", "zero"))
    check.positive("gamma0", values["gamma0"])
    check.non_negative("zeta", values["zeta"])
    check.whole("m", values["m"])
    if check.whole("epochs", values["epochs"]) > MAX_EPOCHS:
        raise InputError(f"epochs may be at most {MAX_EPOCHS:,}, got {values['epochs']:,}")
    return Setting(values), {"n": n, "d": d}


@cache
def _task(name: str, seed: int) -> Task:
    return digits_task(mnist()) if name == "mnist" else synthetic_task(stream(seed, "X", 0))


def _run(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    shared = queries[0].setting
    demo = Demo(_task(shared["demo"], seed), shared["m"], stream(seed, "W", trial))
    if shared["demo"] == "mnist":
        theirs = demo.min_norm + stream(seed, "init", trial).standard_normal(demo.min_norm.shape)
    else:
        theirs = np.full_like(demo.min_norm, np.linalg.norm(demo.min_norm) / 20)

    def error(name: str, setting: Setting) -> Value:
        if name == "min_norm_mse":
            return demo.error(demo.min_norm)
        start = theirs if setting["start"] == "authors" else np.zeros_like(theirs)
        try:
            return demo.error(demo.sgd(start, setting["gamma0"], setting["zeta"], setting["epochs"]))
        except DivergenceError as blown:
            return Diverged("gamma0", float(blown.safe_gamma0))

    return [{name: error(name, setting) for name in names} for setting, names in queries]


def _cost(queries: Sequence[Query]) -> Cost:
    (n, d), p = SHAPES[queries[0].setting["demo"]], 2 * queries[0].setting["m"]
    steps = sum(n * query.setting["epochs"] for query in queries if "test_mse" in query.quantities)
    return forecast(
        flops=2 * n * p * (d + n),
        elements=p * (d + 4 * n + steps / 8),
        calls=steps,
        floats=6 * n * p + 4 * steps,
    )


DEMOS = Experiment("demos", EachTrial(_run), _cost, tuple(TRAINING))

MODEL = Model(
    settings=SETTINGS,
    resolve=_resolve,
    defaults={"demo": "mnist", "start": "authors", "gamma0": 1.0, "zeta": 0.5, "epochs": 10},
    quantities=measured_by(DEMOS, "test_mse", "min_norm_mse"),
    is_continuous=True,
)
