"""Regression on random features, trained by SGD: the model of the talk, and the default."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rfbounds.empirics.decomposition import FROM_RESIDUALS, QUANTITIES
from rfbounds.errors import InputError
from rfbounds.model.problem import SPAN_TARGETS
from rfbounds.model.validation import Array, brief, whole
from verify.models.builtin import _assumptions
from verify.models.builtin._holdout import FIXED_DATA, HOLDOUT, held_out_error
from verify.models.builtin._moments import pooled_r_prime, r_prime
from verify.models.builtin._predictions import LIMITS, limit, predicted, reference
from verify.models.builtin._problems import PROBLEM_SETTINGS, problem_of, resolved
from verify.models.builtin._risk import risk
from verify.models.model import Combined, Kind, Model, Output, Points, Quantity, require
from verify.running.cells import Setting

SAMPLING_SETTINGS = {"noise_draws": Kind.SIZE, "covariance_samples": Kind.SIZE}
PREDICTED = ("excess", "bias", "variance", "stable_step", "best_step")


def _resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    require(values, "n", "m")
    setting, derived = resolved(values)
    sampling = {name: whole(name, values[name]) for name in SAMPLING_SETTINGS if name in values}
    if values.get("single_run") not in (None, True, False):
        raise InputError(f"single_run must be true or false, got {brief(values['single_run'])}")
    if values.get("single_run"):
        if "noise_draws" in values:
            raise InputError("noise_draws averages several runs, but this is about single ones; leave it out")
        sampling["single_run"] = True
    return Setting(setting, **sampling), derived


def _risk(name: str) -> Quantity:
    return Quantity(
        partial(risk, name),
        reference=partial(reference, name),
        untrained="untrained" if name in ("excess", "bias") else "",
        starts_at_zero=name in FROM_RESIDUALS,
    )


def _approximation(points: Points) -> Output | None:
    """Return the error that the excess risk leaves out, where the features cannot reach the target."""
    return None if problem_of(points[-1].setting).target in SPAN_TARGETS else risk("approximation", points)


def _at_predicted(name: str, points: Points, *, highest: bool) -> Combined:
    """Return the quantity at the one point where its prediction is lowest, or highest without being unstable."""

    def pick(measured: Array, prediction: Array) -> Array:
        means = prediction.mean(axis=1)
        point = np.argmax(np.nan_to_num(means, posinf=0)) if highest else np.argmin(means)
        return np.broadcast_to(measured[point], measured.shape)

    return Combined(pick, [risk(name, points), replace(predicted(name, points), on_the_side=True)])


_SOURCES: dict[str, Callable[[Points], Output | Combined]] = {
    "one_W.r_prime": partial(r_prime, fixed_W=True),
    "test_mse": partial(held_out_error, HOLDOUT, "sgd_mse"),
    "min_norm_mse": partial(held_out_error, HOLDOUT, "min_norm_mse"),
    "one_split.min_norm_mse": partial(held_out_error, HOLDOUT, "min_norm_mse", split=0),
    "baseline.constant": partial(held_out_error, HOLDOUT, "constant_mse"),
    "baseline.linear": partial(held_out_error, HOLDOUT, "linear_mse"),
    "predicted.min_norm_mse": partial(held_out_error, FIXED_DATA, "min_norm_mse"),
    **{f"predicted.{name}": partial(predicted, name) for name in PREDICTED},
    **{f"limit.{name}": partial(limit, name) for name in LIMITS},
    "best.excess": partial(_at_predicted, "excess", highest=False),
    "peak.variance": partial(_at_predicted, "variance", highest=True),
}

MODEL = Model(
    settings=PROBLEM_SETTINGS | SAMPLING_SETTINGS | {"single_run": Kind.CHOICE},
    resolve=_resolve,
    derived=("p",),
    quantities={
        **{name: _risk(name) for name in QUANTITIES},
        "excess": replace(_risk("excess"), leaves_out=_approximation),
        "r_prime": Quantity(r_prime, pooled=pooled_r_prime, bounded_by="fourth-moment"),
        **{name: Quantity(source) for name, source in _SOURCES.items()},
    },
    assumptions=_assumptions.ON_FEATURES | _assumptions.ON_TRAINING,
    horizon=10**8,
    idle={"tail": ("output", "tail"), "init_noise": ("init", "min-norm")},
    single_run={"single_run": True},
    is_continuous=True,
)
