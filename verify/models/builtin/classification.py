"""The logistic loss on random features of Gaussian inputs, with the labels sign(x₁)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfbounds.empirics.learners import logistic_fit
from rfbounds.model import validation as check
from rfbounds.model.activations import resolve_activation
from rfbounds.model.streams import stream
from rfbounds.theory.isotropic import powers
from rfbounds.theory.logistic import logistic_error
from verify.models.builtin._costs import forecast
from verify.models.model import Kind, Model, Resolved, measured_by, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values

SETTINGS = {**dict.fromkeys(("n", "m", "d"), Kind.SIZE), "lam": Kind.NUMBER, "activation": Kind.CHOICE}
TEST_ROWS = 2048


def _resolve(values: Mapping[str, Any]) -> Resolved:
    require(values, *SETTINGS)
    for name in ("n", "m", "d"):
        check.whole(name, values[name])
    check.positive("lam", values["lam"])
    check.one_of("activation", values["activation"], ("tanh", "erf", "identity"))
    return Setting(values), {}


def _errors(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """The equivalent features keep the activation's linear part, and put noise of the same power for the rest."""
    ((setting, names),) = queries
    n, m, d = setting["n"], setting["m"], setting["d"]
    X = stream(seed, "X", trial).standard_normal((n + TEST_ROWS, d))
    Z, y = X @ stream(seed, "W", trial).standard_normal((m, d)).T / np.sqrt(d), np.sign(X[:, 0])
    ((_, linear, rest),) = powers(setting["activation"])

    def error(name: str) -> float:
        if name == "error":
            Phi = resolve_activation(setting["activation"]).features(Z.copy())
        else:
            Phi = (
                np.sqrt(linear) * Z + np.sqrt(rest) * stream(seed, "noise", trial).standard_normal(Z.shape)
            ) / np.sqrt(m)
        return float(np.mean(y[n:] * (Phi[n:] @ logistic_fit(Phi[:n], y[:n], setting["lam"])) <= 0))

    return [{name: error(name) for name in names}]


def _prediction(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """It takes the spectrum of one W, which differs from the next by an error of order 1/m."""
    setting = queries[0].setting
    W = stream(seed, "W", trial).standard_normal((setting["m"], setting["d"]))
    ((_, linear, rest),) = powers(setting["activation"])
    x = np.maximum(np.linalg.eigvalsh(W @ W.T / setting["d"]), 0)
    return [{"error": logistic_error(x, linear=linear, rest=rest, **setting.only("n", "d", "lam"))}]


def _cost(queries: Sequence[Query]) -> Cost:
    n, m, d = (queries[0].setting[name] for name in ("n", "m", "d"))
    rows = n + TEST_ROWS
    return forecast(
        flops=2 * rows * m * d + 100 * n * m * min(n, m),
        elements=rows * (d + 3 * m),
        floats=4 * rows * (m + d) + m * m,
    )


MODEL = Model(
    settings=SETTINGS,
    resolve=_resolve,
    defaults={"activation": "tanh"},
    quantities={
        **measured_by(Experiment("classification", EachTrial(_errors), _cost), "error", "equivalent_error"),
        **measured_by(
            Experiment("logistic prediction", EachTrial(_prediction), _cost), "error", family="predicted"
        ),
    },
)
