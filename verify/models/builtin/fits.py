"""Fits other than one pass of SGD: ridge, the min-norm fit and gradient descent, and any fit's error by source."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfbounds import theory
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.empirics.sources import TERMS, TEST_POINTS, fit_for, source_terms
from rfbounds.empirics.targets import given_values
from rfbounds.errors import InputError
from rfbounds.model.validation import Array, non_negative
from rfbounds.theory.gradient import gradient_descent, gradient_flow
from verify.formulas.names import symbol_name
from verify.models.builtin._costs import dense, forecast
from verify.models.builtin._predictions import PREDICTION
from verify.models.builtin._problems import PROBLEM_SETTINGS, LinearTarget, problem_of, resolved
from verify.models.model import Kind, Model, measured_by, only, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values

FIT_SETTINGS = {"lam": Kind.NUMBER, "step": Kind.NUMBER, "steps": Kind.SIZE}
TERM_NAMES = {symbol_name(term): term for term in TERMS}  # W+X is W_X in a formula
NOISE_DRAWS, TEST_SAMPLES = 16, 1024


def raw_inputs(rng: np.random.Generator, m: int, d: int) -> Array:
    """The W with which the identity activation gives phi = x."""
    return np.sqrt(m * d) * np.eye(m, d)


def haar_rows(rng: np.random.Generator, m: int, d: int) -> Array:
    """The W with which the identity activation gives phi = Qx, for uniformly random orthonormal rows Q."""
    basis, triangle = np.linalg.qr(rng.standard_normal((d, m)))
    return np.sqrt(m * d) * (basis * np.sign(triangle.diagonal())).T


OWN_SAMPLERS = {"raw": raw_inputs, "haar": haar_rows}


def _resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    """`weights` makes the target linear, and the sampler `raw` makes the features the inputs themselves."""
    require(values, "n", "m")
    arguments = {"target": "linear", **values}
    if "weights" in values:
        arguments["target"] = LinearTarget(tuple(values["weights"]))
    if values.get("sampler") == "haar" and values["m"] > values.get("d", 0):
        raise InputError(f'sampler = "haar" needs m at most d, got m = {values["m"]}')
    if values.get("sampler") in OWN_SAMPLERS:
        arguments["sampler"] = OWN_SAMPLERS[values["sampler"]]
    fit = only(values, FIT_SETTINGS)
    for name, value in fit.items():
        non_negative(name, value)
    setting, derived = resolved(arguments)
    return Setting(setting, **fit), derived


def _errors(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """Each quantity is E (fit - f)^2 on fresh inputs, for one way to fit the same samples."""
    problem = problem_of(queries[0].setting)
    draw = Draw(problem, seed, trial)
    (Phi, truth), (Phi_test, truth_test) = (
        [
            np.concatenate(part)
            for part in zip(*((b.Phi, given_values(problem, b.X, b.labels)) for b in batches), strict=True)
        ]
        for batches in (draw.training(), draw.fresh("test", TEST_SAMPLES))
    )
    Y = truth[:, None] + problem.tau * draw.stream("noise").standard_normal((problem.n, NOISE_DRAWS))

    def error(name: str, setting: Setting) -> float:
        return float(np.mean((Phi_test @ _FITS[name](Phi, Y, setting) - truth_test[:, None]) ** 2))

    return [{name: error(name, setting) for name in quantities} for setting, quantities in queries]


def _descend(Phi: Array, Y: Array, setting: Setting) -> Array:
    theta = np.zeros((Phi.shape[1], Y.shape[1]))
    for _ in range(setting["steps"]):
        theta += setting["step"] / len(Phi) * Phi.T @ (Y - Phi @ theta)
    return theta


_FITS = {
    "ridge": lambda Phi, Y, setting: ridge_theta(Phi, Y, setting["lam"]),
    "descent": _descend,
    "descent_formula": lambda Phi, Y, setting: gradient_descent(Phi, Y, setting["step"], setting["steps"]),
    "flow_formula": lambda Phi, Y, setting: gradient_flow(Phi, Y, setting["step"] * setting["steps"]),
}


def _errors_cost(queries: Sequence[Query]) -> Cost:
    steps = sum(query.setting["steps"] for query in queries if "descent" in query.quantities)
    return dense(
        queries[0].setting, queries[0].setting["n"] + TEST_SAMPLES, calls=300 * len(queries) + 40 * steps
    )


def _sources(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    problem = problem_of(queries[0].setting)
    found = source_terms(
        problem, {query: fit_for(problem, query.setting.get("lam")) for query in queries}, seed, trial
    )
    terms = ({name: found[query][term] for name, term in TERM_NAMES.items()} for query in queries)
    return [{**values, "total": sum(values.values())} for values in terms]


def _sources_cost(queries: Sequence[Query]) -> Cost:
    return dense(queries[0].setting, 4 * queries[0].setting["n"] + 2 * TEST_POINTS, calls=1000 * len(queries))


def _formulas(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    return [{name: _formula(name, setting) for name in quantities} for setting, quantities in queries]


def _formula(name: str, setting: Setting) -> float:
    problem = problem_of(setting)
    n, m, lam, tau = problem.n, problem.m, setting.get("lam", 0.0), problem.tau
    if name == "linear":
        return theory.linear_ridge_risk(m / n, lam, tau=tau)
    if name == "spectrum":
        variances = np.array(setting["spectrum"])
        power = np.square(setting["target"].weights) * variances
        return theory.spectrum_risk(variances / problem.d, power, n=n, m=m, lam=lam, tau=tau).total
    risk = theory.random_features_risk(n=n, m=m, d=problem.d, activation=problem.activation, lam=lam, tau=tau)
    return risk.total if name == "total" else risk.sources[TERM_NAMES[name]]


FITS = Experiment("fit", EachTrial(_errors), _errors_cost, tuple(FIT_SETTINGS))
SOURCES = Experiment("sources", EachTrial(_sources), _sources_cost, ("lam",))
FORMULA = Experiment("closed form", EachTrial(_formulas), lambda queries: forecast(calls=1000), exact=True)

MODEL = Model(
    settings=PROBLEM_SETTINGS | FIT_SETTINGS | {"weights": Kind.VECTOR},
    resolve=_resolve,
    quantities={
        **measured_by(FITS, "ridge", needs=["lam"]),
        **measured_by(FITS, "descent", "descent_formula", "flow_formula", needs=["step", "steps"]),
        **measured_by(SOURCES, *TERM_NAMES, "total", family="source"),
        **measured_by(FORMULA, *TERM_NAMES, "total", "linear", family="predicted"),
        **measured_by(FORMULA, "spectrum", family="predicted", needs=["spectrum"]),
        **measured_by(PREDICTION, "fit_error", family="predicted", needs=["lam"]),
    },
    is_continuous=True,
)
