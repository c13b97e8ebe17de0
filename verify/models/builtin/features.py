"""Random features with no training: their mean covariance, its spread over W, and their fourth moments."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rfbounds import theory
from rfbounds.empirics import concentration
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.monte_carlo import levels_of
from rfbounds.errors import InputError
from rfbounds.model.streams import stream
from verify.models.builtin import _assumptions
from verify.models.builtin._costs import dense, forecast, population_rows
from verify.models.builtin._moments import MOMENTS
from verify.models.builtin._problems import FEATURE_SETTINGS, dimensions, problem_of, resolved
from verify.models.model import (
    Combined,
    Kind,
    Model,
    Output,
    Points,
    Quantity,
    measured_by,
    only,
    output,
    require,
)
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values
from verify.verdicts.intervals import Array, largest

LEVEL_DRAWS = 32
OWN_SETTINGS = {"draws": Kind.SIZE, "eigenspace": Kind.SIZE, "rank": Kind.SIZE, "fixed_W": Kind.CHOICE}
NORMS = ("norm", "deviation", "trace")
CONSTANTS = ("r_prime", "r", "identity_r_prime", "identity_r")
AS_PRINTED = ("printed_r_prime", "printed_r", "printed_identity_r_prime")


def _resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    require(values, "m")
    setting, derived = resolved(only(values, FEATURE_SETTINGS))
    for name, most in (("draws", np.inf), ("eigenspace", _eigenspaces(setting)), ("rank", derived["p"])):
        if not 1 <= values.get(name, 1) <= most:
            raise InputError(f"{name} must lie between 1 and {most}, got {values[name]}")
    features = setting.only(*FEATURE_SETTINGS)
    return Setting(features, **only(values, OWN_SETTINGS)), {**features, "p": derived["p"]}


def _eigenspaces(setting: Setting) -> int:
    """Each block of m columns has one along the vector of ones, and one across it."""
    _, m, _, p = dimensions(setting)
    return 2 * p // m


def _ranked_level(rank: int, points: Points) -> Combined:
    levels = [output(SPECTRUM, f"level{i + 1}", points) for i in range(_eigenspaces(points[0].setting))]
    return Combined(partial(largest, rank=rank), levels)


def _psi1(name: str, points: Points) -> Combined:
    return Combined(_psi1_samples, [output(COVARIANCE, name, points)])


def _psi1_samples(samples: Array) -> Array:
    """Return jackknife pseudo-values: their mean estimates each row's psi_1, and their spread its error."""
    count, norm = samples.shape[1], concentration.subexponential_norm
    if count < 2 or np.isnan(samples).any():
        return np.full_like(samples, np.nan)
    whole = np.array([[norm(row)] for row in samples])
    without = np.array([[norm(np.delete(row, i)) for i in range(count)] for row in samples])
    return count * whole - (count - 1) * without


def _reference(name: str, points: Points) -> Output | None:
    return None if any("sampler" in point.setting for point in points) else output(CLOSED_FORM, name, points)


def _spectrum(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """`level1` and `level2` lie along and across the ones vector of the first block, and so on."""
    problem = problem_of(queries[0].setting)
    draws = queries[0].setting.get("draws", LEVEL_DRAWS)
    features = concentration.pooled_features(problem, stream(seed, "levels", trial), draws)
    levels = levels_of(features, problem.m).ravel().tolist()
    off_diagonal = (levels[0] - levels[1]) / problem.m
    values = {f"level{i}": level for i, level in enumerate(levels, start=1)}
    values |= {"diagonal": levels[1] + off_diagonal, "off_diagonal": off_diagonal}
    return [values | {"level": levels[query.setting.get("eigenspace", 1) - 1]} for query in queries]


def _closed_form(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    spectrum = theory.expected_spectrum(problem_of(queries[0].setting))
    eigenvalues = [value for value, count in spectrum for _ in range(min(count, 2))]
    return [{"lambda1": eigenvalues[0], "lambda2": eigenvalues[1]}]


def _structure(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    gap, block_gap = concentration.structure_gaps(problem_of(queries[0].setting), seed, trial)
    return [{"gap": gap, "block_gap": block_gap}]


def _covariance(queries: Sequence[Query], seed: int, trial: int) -> list[dict[str, float]]:
    return [concentration.covariance_norms(problem_of(queries[0].setting), seed, trial)]


def _eigenvalues(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    values = np.linalg.eigvalsh(Draw(problem_of(queries[0].setting), seed, trial).Sigma)[::-1]
    values = np.maximum(values, np.finfo(float).eps * values[0])
    return [{"eigenvalue": float(values[query.setting["rank"] - 1])} for query in queries]


def _pooled_cost(queries: Sequence[Query], draws: int) -> Cost:
    draws = queries[0].setting.get("draws", draws)
    return dense(queries[0].setting, draws * concentration.INPUTS_PER_DRAW, calls=15 * draws)


def _sampled_cost(queries: Sequence[Query]) -> Cost:
    rows = 4096 + concentration.SAMPLES_PER_COLUMN * dimensions(queries[0].setting)[3]
    return dense(queries[0].setting, max(rows, population_rows(queries[0].setting)), eighs=1)


SPECTRUM = Experiment(
    "spectrum", EachTrial(_spectrum), partial(_pooled_cost, draws=LEVEL_DRAWS), free=("eigenspace",)
)
STRUCTURE = Experiment("structure", EachTrial(_structure), partial(_pooled_cost, draws=256))
COVARIANCE = Experiment("covariance", EachTrial(_covariance), _sampled_cost)
EIGENVALUES = Experiment("eigenvalues", EachTrial(_eigenvalues), _sampled_cost, free=("rank",))
CLOSED_FORM = Experiment(
    "closed-form spectrum", EachTrial(_closed_form), lambda queries: forecast(calls=1000), exact=True
)

MODEL = Model(
    settings=FEATURE_SETTINGS | OWN_SETTINGS,
    resolve=_resolve,
    quantities={
        **measured_by(COVARIANCE, *NORMS, "second_moment"),
        **{f"psi1.{name}": Quantity(partial(_psi1, name)) for name in NORMS},
        **measured_by(SPECTRUM, "level", "diagonal", "off_diagonal"),
        "lambda1": Quantity(partial(_ranked_level, 0), partial(_reference, "lambda1")),
        "lambda2": Quantity(partial(_ranked_level, 1), partial(_reference, "lambda2")),
        **measured_by(STRUCTURE, "gap", "block_gap"),
        **measured_by(EIGENVALUES, "eigenvalue", needs=["rank"]),
        **measured_by(MOMENTS, *CONSTANTS, *AS_PRINTED),
    },
    assumptions=_assumptions.ON_FEATURES,
    is_continuous=True,
)
