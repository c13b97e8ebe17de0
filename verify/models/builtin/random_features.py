"""Regression on random features, trained by SGD: the model of the talk, and the default."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rfbounds.empirics.decomposition import FROM_RESIDUALS, QUANTITIES
from rfbounds.errors import InputError
from rfbounds.model.problem import SPAN_TARGETS
from rfbounds.model.validation import Array, brief, whole
from verify.checks.assumption import with_error
from verify.checks.check import Reading
from verify.checks.path import Path
from verify.checks.series import Derived, Series
from verify.models.builtin import _assumptions
from verify.models.builtin._holdout import FIXED_DATA, HOLDOUT, held_out_error
from verify.models.builtin._moments import pooled_r_prime, r_prime
from verify.models.builtin._predictions import LIMITS, limit, predicted, reference
from verify.models.builtin._problems import PROBLEM_SETTINGS, problem_of, resolved
from verify.models.builtin._risk import risk
from verify.models.model import Kind, Model, Pooled, require
from verify.running.cells import Setting
from verify.running.measurements import Measurements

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


def _remarks(names: Collection[str], path: Path) -> Iterator[Reading]:
    """A small excess risk is no comfort if the features cannot come near the target."""
    if (
        "excess" not in names
        or "approximation" in names
        or problem_of(path.settings[-1]).target in SPAN_TARGETS
    ):
        return
    end = replace(path, points=(path.points[0 if path.to_zero else -1],))
    excess, approximation = risk("excess", end), risk("approximation", end)

    def words(data: Measurements) -> str:
        kept, left_out = excess.samples(data)[0], approximation.samples(data)[0]
        if not left_out.mean() > kept.mean():
            return ""
        return (
            f"Note that excess leaves out the approximation error, which is larger: {with_error(left_out)} against "
            f"{with_error(kept)} at {end.places[0]}. The quantity excess + approximation includes it."
        )

    yield Reading(words, (excess, approximation))


def _at_predicted(name: str, path: Path, *, highest: bool) -> Series:
    """The quantity at the one point where its prediction is lowest, or highest without being unstable."""

    def pick(measured: Array, prediction: Array) -> Array:
        means = prediction.mean(axis=1)
        point = np.argmax(np.nan_to_num(means, posinf=0)) if highest else np.argmin(means)
        return np.broadcast_to(measured[point], measured.shape)

    return Derived(path, pick, (risk(name, path), predicted(name, path.on_the_side())))


MODEL = Model(
    settings=PROBLEM_SETTINGS | SAMPLING_SETTINGS | {"single_run": Kind.CHOICE},
    resolve=_resolve,
    quantities={
        **{name: partial(risk, name) for name in QUANTITIES},
        "r_prime": r_prime,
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
    },
    pooled={"r_prime": Pooled(pooled_r_prime, _assumptions.fourth_moment)},
    assumptions=_assumptions.ON_FEATURES | _assumptions.ON_TRAINING,
    reference=reference,
    horizon=10**8,
    untrained=dict.fromkeys(("excess", "bias"), "untrained"),
    start_at_zero=FROM_RESIDUALS,
    idle={"tail": ("output", "tail"), "init_noise": ("init", "min-norm")},
    single_run={"single_run": True},
    remarks=_remarks,
    is_continuous=True,
)
