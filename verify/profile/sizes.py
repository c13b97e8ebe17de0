"""The sizes that suit a data set, for the study in library/profile.toml."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rfbounds.model.problem import Problem, activation_of, is_plain
from rfbounds.theory.fixed_data import COVERED
from verify.claims.places import StudyError
from verify.claims.settings import Entry, resolve
from verify.models.builtin._problems import problem_of
from verify.models.builtin.random_features import MODEL
from verify.models.model import Kind
from verify.profile.data_set import UserData
from verify.verdicts.sequential import FIRST_TRIALS

MIN_ROWS, MAX_TRAINING, MAX_PREDICTED, COLUMNS = 20, 800, 1500, 128
DISTRIBUTION_ROWS = 10_000  # of a larger table, a sample stands for its distribution
RATIOS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.8, 1, 1.25, 2, 3)  # p over the distinct training rows
NARROWEST, WIDEST_TRIED = 4, 1024
STEADY_WIDTH = 32  # from here on, |phi|^2 stays near its mean over W
BLAMED = ("activation", "sampler")  # the settings that an assumption can fail by, beside the step
_MIN_NORM = (
    "At its best width, the min-norm fit (least squares on the features) has a test MSE of {min_norm_mse}."
)
_SAMPLED = (
    f" For all but the held-out errors, {DISTRIBUTION_ROWS:,} weighted rows stand for the table: its longest "
    "ones, those with the largest labels, and a random sample of the rest."
)


def profile_keys(
    data: UserData, stated: dict[str, Any], trials: int | None, has_claims: bool, advice: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the profile's problem, and the one preset that gives its other values.

    `stated` is the study's [problem], and `trials` its number of trials, if it gives one.
    The assumptions are judged at the m and gamma0 that it states, or else at those of the `advice`.
    """
    given = _problem_values(data, stated, has_claims)
    problem = problem_of({**given, "data": data.for_models})
    n, m, cautious_step = problem.n, problem.m, _cautious_step(problem, data)
    counts = data.repeats
    distinct = np.sum(1 - (1 - n / counts.sum()) ** counts) * m / problem.p  # expected, as a width
    is_covered = problem.activation in COVERED and problem.sampler == "iid" and n <= MAX_PREDICTED
    tried = sorted({max(min(m, NARROWEST), m // 4), m, min(4 * m, max(m, WIDEST_TRIED))})
    values = {
        "n": n,
        "m": m,
        "rows": f"{min(len(data.raw.X), DISTRIBUTION_ROWS):,}",
        "sampling": _SAMPLED if len(data.raw.X) > DISTRIBUTION_ROWS else "",
        "activation": activation_of(problem).name,
        "gamma0": given.setdefault("gamma0", _step_for_narrow(cautious_step, m // 4)),
        "cautious_step": cautious_step,
        "tried_widths": tried,
        "tried_words": ", ".join(map(str, tried)),
        **{f"whose_{name}": "your setting" if name in stated else "our default" for name in BLAMED},
        "trials": trials or FIRST_TRIALS,
        "prediction_trials": 2 * trials if trials else FIRST_TRIALS,
        "peak": distinct / n,
        "ranks": np.unique(np.geomspace(1, problem.p, 24).round()),
        "moment_widths": sorted({max(1, min(m, COLUMNS) >> k) for k in range(5)}),
        "held_out_widths": sorted({max(min(m, NARROWEST), round(ratio * distinct)) for ratio in RATIOS}),
        "prediction_widths": sorted({max(min(m, NARROWEST), m >> k) for k in range(3)}),
        "min_norm_prediction": "predicted.min_norm_mse" if is_covered else None,
        "is_predictable": is_plain(problem) and given.get("init") != "min-norm",
    }
    for name in ("m", "gamma0"):
        values[f"judged_{name}"] = values[name] if name in stated else advice.get(name, values[name])
    values |= {
        "shown_gamma0": f"{values['judged_gamma0']:.3g}",
        "whose_gamma0": "your setting"
        if "gamma0" in stated
        else "the advised value"
        if advice
        else "our default",
        "better": advice.get("better", ""),
        "min_norm_summary": "" if advice.get("better") else _MIN_NORM,
        "target": data.target,
    }
    return {"problem": given, "presets": {"standard": values}}


def _problem_values(data: UserData, stated: dict[str, Any], has_claims: bool) -> dict[str, Any]:
    """Return the study's problem where it gives plain values, and otherwise sizes that suit the table."""
    rows, d = data.raw.X.shape
    if rows < MIN_ROWS:
        advice = "add rows, or set profile = false"
        raise StudyError(("data",), f"a profile needs at least {MIN_ROWS} rows, got {rows}; {advice}")
    sizes = {"n": min(rows * 3 // 4, MAX_TRAINING), "m": min(COLUMNS, max(2 * NARROWEST, rows // 8)), "d": d}
    entries = {name: Entry(value, ("data",)) for name, value in (sizes | {"data": data.for_models}).items()}
    for name, value in stated.items():
        if name not in MODEL.settings and not has_claims:
            raise StudyError(("problem", name), f"unknown key; the keys are {', '.join(MODEL.settings)}")
        is_tied = isinstance(value, str) and MODEL.settings.get(name) in (Kind.SIZE, Kind.NUMBER)
        if name in MODEL.settings and not (has_claims and is_tied):
            entries[name] = Entry(value, ("problem", name))
    setting, known = resolve(MODEL, entries)
    if setting["target"] != "labels":
        raise StudyError(
            ("problem", "target"), "the profile needs the labels as target; set profile = false in [data]"
        )
    if setting["n"] >= rows:
        advice = "lower it, or set profile = false"
        raise StudyError(("problem", "n"), f"n = {setting['n']} leaves no test rows out of {rows}; {advice}")
    return {name: known[name] for name in entries if name != "data"}


def _step_for_narrow(cautious_step: float, m: int) -> float:
    """Return a step that is stable for every W. Over W, |phi|^2 scatters like 1/sqrt(m), and in its tail like 1/m."""
    return float(f"{cautious_step * min(1, max(m, NARROWEST) / STEADY_WIDTH) ** (2 / 3):.2g}")


def _cautious_step(problem: Problem, data: UserData) -> float:
    """Return one over the largest |phi|^2, on average over W, to two digits."""
    grid = np.linspace(-6, 6, 1201)
    z = np.sqrt(np.mean(data.for_models.prepared.X**2, axis=1).max()) * grid
    weights = np.exp(-(grid**2) / 2)
    longest = sum(np.average(f(z) ** 2, weights=weights) for f in activation_of(problem).blocks)
    return float(f"{1 / longest:.2g}")
