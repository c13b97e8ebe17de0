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
from verify.checks.path import Path
from verify.checks.series import Derived, Series, largest, measure
from verify.models.builtin import _assumptions
from verify.models.builtin._costs import dense, forecast, population_rows
from verify.models.builtin._moments import MOMENTS
from verify.models.builtin._problems import FEATURE_SETTINGS, dimensions, problem_of, resolved
from verify.models.model import Kind, Model, measured_by, only, require
from verify.running.cells import Cost, Experiment, Job, Setting, Values
from verify.verdicts.intervals import Array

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


def _ranked_level(rank: int, path: Path) -> Series:
    levels = (measure(path, SPECTRUM, f"level{i + 1}") for i in range(_eigenspaces(path.settings[0])))
    return Derived(path, partial(largest, rank=rank), tuple(levels))


def _psi1(name: str, path: Path) -> Series:
    return Derived(path, _psi1_samples, (measure(path, COVARIANCE, name),))


def _psi1_samples(samples: Array) -> Array:
    """Return jackknife pseudo-values: their mean estimates each row's psi_1, and their spread its error."""
    count, norm = samples.shape[1], concentration.subexponential_norm
    if count < 2 or np.isnan(samples).any():
        return np.full_like(samples, np.nan)
    whole = np.array([[norm(row)] for row in samples])
    without = np.array([[norm(np.delete(row, i)) for i in range(count)] for row in samples])
    return count * whole - (count - 1) * without


def _reference(name: str, path: Path) -> Series | None:
    is_known = name in ("lambda1", "lambda2") and not any("sampler" in setting for setting in path.settings)
    return measure(path, CLOSED_FORM, name) if is_known else None


def _spectrum(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """`level1` and `level2` lie along and across the ones vector of the first block, and so on."""
    problem = problem_of(jobs[0].setting)
    draws = jobs[0].setting.get("draws", LEVEL_DRAWS)
    features = concentration.pooled_features(problem, stream(seed, "levels", trial), draws)
    levels = levels_of(features, problem.m).ravel().tolist()
    off_diagonal = (levels[0] - levels[1]) / problem.m
    values = {f"level{i}": level for i, level in enumerate(levels, start=1)}
    values |= {"diagonal": levels[1] + off_diagonal, "off_diagonal": off_diagonal}
    return [values | {"level": levels[job.setting.get("eigenspace", 1) - 1]} for job in jobs]


def _closed_form(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    spectrum = theory.expected_spectrum(problem_of(jobs[0].setting))
    eigenvalues = [value for value, count in spectrum for _ in range(min(count, 2))]
    return [{"lambda1": eigenvalues[0], "lambda2": eigenvalues[1]}]


def _structure(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    gap, block_gap = concentration.structure_gaps(problem_of(jobs[0].setting), seed, trial)
    return [{"gap": gap, "block_gap": block_gap}]


def _covariance(jobs: Sequence[Job], seed: int, trial: int) -> list[dict[str, float]]:
    return [concentration.covariance_norms(problem_of(jobs[0].setting), seed, trial)]


def _eigenvalues(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    values = np.linalg.eigvalsh(Draw(problem_of(jobs[0].setting), seed, trial).Sigma)[::-1]
    values = np.maximum(values, np.finfo(float).eps * values[0])
    return [{"eigenvalue": float(values[job.setting["rank"] - 1])} for job in jobs]


def _pooled_cost(jobs: Sequence[Job], draws: int) -> Cost:
    draws = jobs[0].setting.get("draws", draws)
    return dense(jobs[0].setting, draws * concentration.INPUTS_PER_DRAW, calls=15 * draws)


def _sampled_cost(jobs: Sequence[Job]) -> Cost:
    rows = 4096 + concentration.SAMPLES_PER_COLUMN * dimensions(jobs[0].setting)[3]
    return dense(jobs[0].setting, max(rows, population_rows(jobs[0].setting)), eighs=1)


SPECTRUM = Experiment("spectrum", _spectrum, partial(_pooled_cost, draws=LEVEL_DRAWS), free=("eigenspace",))
STRUCTURE = Experiment("structure", _structure, partial(_pooled_cost, draws=256))
COVARIANCE = Experiment("covariance", _covariance, _sampled_cost)
EIGENVALUES = Experiment("eigenvalues", _eigenvalues, _sampled_cost, free=("rank",))
CLOSED_FORM = Experiment("closed-form spectrum", _closed_form, lambda jobs: forecast(calls=1000), exact=True)

MODEL = Model(
    settings=FEATURE_SETTINGS | OWN_SETTINGS,
    resolve=_resolve,
    quantities={
        **measured_by(COVARIANCE, *NORMS, "second_moment"),
        **{f"psi1.{name}": partial(_psi1, name) for name in NORMS},
        **measured_by(SPECTRUM, "level", "diagonal", "off_diagonal"),
        "lambda1": partial(_ranked_level, 0),
        "lambda2": partial(_ranked_level, 1),
        **measured_by(STRUCTURE, "gap", "block_gap"),
        **measured_by(EIGENVALUES, "eigenvalue", needs=["rank"]),
        **measured_by(MOMENTS, *CONSTANTS, *AS_PRINTED),
    },
    assumptions=_assumptions.ON_FEATURES,
    reference=_reference,
    is_continuous=True,
)
