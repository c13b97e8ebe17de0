"""The assumptions of Liu, Suykens and Cevher's theorem, each measured along a path."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rfbounds.empirics import conditions
from rfbounds.model.estimate import plus_minus
from verify.checks.assumption import STATUS, Assessment, Assumption, bounded, given, unknown, with_error
from verify.checks.path import Path
from verify.checks.series import Series, measure
from verify.models.builtin._costs import forecast
from verify.models.builtin._moments import pooled_r_prime
from verify.models.builtin._problems import dimensions, problem_of, table_shape
from verify.models.builtin._risk import RISK
from verify.models.model import Assumptions
from verify.results.verdict import Status
from verify.running.cells import Experiment, Job
from verify.running.measurements import Measurements
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.limits import judge_inequality
from verify.verdicts.slopes import line_weights

TAIL_SHAPE = 0.1  # an exponential tail has shape 0, and x^-a has 1/a
DATA_TRIALS = 12


def proportional(path: Path) -> list[Assumption]:
    name = "n, m and d grow in proportion"
    n, m, d, _ = np.array([dimensions(setting) for setting in path.settings], dtype=float).T
    ratios = {"d/n": d / n, "m/n": m / n} if "n" in path.settings[0] else {"d/m": d / m}
    value = ", ".join(f"{ratio} {_span(values)}" for ratio, values in ratios.items())
    if len(d) > 1 and all(np.ptp(values) == 0 for values in ratios.values()):
        return [given(name, True, value)]
    if len(d) < 3 or path.x.min() <= 0:
        return [unknown(name, value)]
    slopes = line_weights(np.log(path.x)) @ np.log(list(ratios.values())).T
    return [given(name, np.abs(slopes).max() <= TOLERANCE, value)]


def data(path: Path) -> list[Assumption]:
    laws = [setting.only("d", "data", "spectrum") for setting in path.settings]
    laws = laws[:1] if len(set(laws)) == 1 else laws
    points = replace(path.first(len(laws)), trials=DATA_TRIALS)
    alone = len(path.points) == 1 and not table_shape(laws[0])  # a table's d cannot grow
    return [
        bounded("|x|²/d is bounded", measure(points, CONDITIONS, "mean_square", laws), alone=alone),
        bounded("‖E xxᵀ‖ is bounded", measure(points, CONDITIONS, "data_norm", laws), alone=alone),
        _light_tails(measure(points, CONDITIONS, "tail_shape", laws)),
    ]


def lipschitz(path: Path) -> list[Assumption]:
    name = "σ is Lipschitz"
    problem = problem_of({"m": 1, "d": 1, **path.settings[0].only("activation")})
    grids = ((8, 1e-2), (32, 1e-2), (8, 1e-3))
    slope, wider, finer = (conditions.steepest_slope(problem, *grid) for grid in grids)
    if not wider <= 1.5 * slope < np.inf:
        return [given(name, False, f"steepest slope {slope:.3g} within ±8, {wider:.3g} within ±32")]
    if finer > 1.5 * slope:
        return [given(name, False, f"steepest slope {slope:.3g}, and {finer:.3g} on a ten times finer grid")]
    return [given(name, True, f"steepest slope {max(wider, finer):.3g}")]


def gaussian_rows(path: Path) -> list[Assumption]:
    name, sampler = "W has independent Gaussian rows", path.settings[0].get("sampler", "iid")
    if callable(sampler):
        return [unknown(name, "drawn by a function")]
    return [given(name, sampler == "iid", f"sampler {sampler}")]


def target(path: Path) -> list[Assumption]:
    return [bounded("‖f*‖ is bounded", measure(path, RISK, "f_norm"), alone=len(path.points) == 1)]


def noise(path: Path) -> list[Assumption]:
    name = "E[ε²φφᵀ] ≼ τ²Σ"
    if path.settings[0]["target"] == "labels":
        return [unknown(name, "the noise in real labels cannot be observed")]
    return [given(name, True, "with equality, since ε is independent of x")]


def fourth_moment(path: Path) -> list[Assumption]:
    return [
        bounded(
            "r′ is bounded (a lower bound is measured)", pooled_r_prime(path), alone=len(path.points) == 1
        )
    ]


def small_step(path: Path) -> list[Assumption]:
    trace, r_prime = measure(path, RISK, "trace"), pooled_r_prime(path)
    steps = np.array([setting["gamma0"] for setting in path.settings])

    def assess(data: Measurements) -> Assessment:
        moments = max(r_prime.samples(data), key=np.mean)
        traces = trace.samples(data)
        worst = int(np.argmax(steps * traces.mean(axis=1)))
        scale = moments.mean() * traces[worst].mean()
        load = steps[worst] * scale
        error = load * np.hypot(*(standard_errors([row])[0] / row.mean() for row in (moments, traces[worst])))
        value = f"{plus_minus(load, error)}, so γ₀ may be up to {1 / scale:.2g}"
        if load + 2 * error < 1:
            return Assessment(Status.MET, value)
        return Assessment(Status.NOT_MET if load - 2 * error >= 1 else Status.UNKNOWN, value)

    return [Assumption("γ₀ r′ Tr Σ < 1", assess, (trace, r_prime))]


def _light_tails(series: Series) -> Assumption:
    def assess(data: Measurements) -> Assessment:
        # Every size draws from one stream, so a trial's mean over the sizes is the independent unit.
        shapes = series.samples(data).mean(axis=0)
        value = f"tail shape {with_error(shapes)}"
        if table_shape(series.path.settings[0]):
            return Assessment(Status.MET, f"a finite data set is bounded; {value}")
        verdict = judge_inequality([shapes], np.array([TAIL_SHAPE]), [""]).verdict
        return Assessment(STATUS[verdict], f"{value}, limit {TAIL_SHAPE}")

    return Assumption("the data are sub-exponential", assess, (series,))


def _span(values: Array) -> str:
    return f"= {values[0]:.3g}" if np.ptp(values) == 0 else f"from {values[0]:.3g} to {values[-1]:.3g}"


def _conditions(jobs: Sequence[Job], seed: int, trial: int) -> list[dict[str, float]]:
    return [conditions.data_statistics(problem_of({"m": 1, **jobs[0].setting}), seed, trial)]


CONDITIONS = Experiment(
    "conditions", _conditions, lambda jobs: forecast(elements=2 * conditions.COORDINATES, floats=1e6)
)

ON_FEATURES: dict[str, Assumptions] = {"proportional": proportional, "data": data, "lipschitz": lipschitz}
ON_TRAINING: dict[str, Assumptions] = {
    "gaussian-rows": gaussian_rows,
    "target": target,
    "noise": noise,
    "fourth-moment": fourth_moment,
    "small-step": small_step,
}
