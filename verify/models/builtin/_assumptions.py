"""The assumptions of Liu, Suykens and Cevher's theorem, each measured at some points."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rfbounds.empirics import conditions
from rfbounds.model.estimate import plus_minus
from verify.models.builtin._costs import forecast
from verify.models.builtin._moments import pooled_r_prime
from verify.models.builtin._problems import dimensions, problem_of, table_shape
from verify.models.builtin._risk import RISK
from verify.models.model import Assessment, Assumption, Assumptions, Bounded, Output, Points, given, output
from verify.results.verdict import STATUS, Status
from verify.running.cells import EachTrial, Experiment, Query
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.limits import judge_inequality
from verify.verdicts.rates.growth import TOLERANCE
from verify.verdicts.rates.slopes import line_weights

TAIL_SHAPE = 0.1  # an exponential tail has shape 0, and x^-a has 1/a
DATA_TRIALS = 12


def proportional(points: Points) -> list[Assumption]:
    name = "n, m and d grow in proportion"
    x = np.array([point.x for point in points], dtype=float)
    n, m, d, _ = np.array([dimensions(point.setting) for point in points], dtype=float).T
    ratios = {"d/n": d / n, "m/n": m / n} if "n" in points[0].setting else {"d/m": d / m}
    value = ", ".join(f"{ratio} {_span(values)}" for ratio, values in ratios.items())
    if len(d) > 1 and all(np.ptp(values) == 0 for values in ratios.values()):
        return [given(name, True, value)]
    if len(d) < 3 or x.min() <= 0:
        return [given(name, None, value)]
    slopes = line_weights(np.log(x)) @ np.log(list(ratios.values())).T
    return [given(name, np.abs(slopes).max() <= TOLERANCE, value)]


def data(points: Points) -> list[Assumption | Bounded]:
    laws = [point.setting.only("d", "data", "spectrum") for point in points]
    laws = laws[:1] if len(set(laws)) == 1 else laws
    is_table = bool(table_shape(laws[0]))
    alone = len(points) == 1 and not is_table  # a table's d cannot grow
    statistic = partial(Output, CONDITIONS, settings=laws, trials=DATA_TRIALS)
    return [
        Bounded("|x|²/d is bounded", statistic("mean_square"), alone),
        Bounded("‖E xxᵀ‖ is bounded", statistic("data_norm"), alone),
        Assumption(
            "the data are sub-exponential", partial(_light_tails, is_table), [statistic("tail_shape")]
        ),
    ]


def lipschitz(points: Points) -> list[Assumption]:
    name = "σ is Lipschitz"
    problem = problem_of({"m": 1, "d": 1, **points[0].setting.only("activation")})
    grids = ((8, 1e-2), (32, 1e-2), (8, 1e-3))
    slope, wider, finer = (conditions.steepest_slope(problem, *grid) for grid in grids)
    if not wider <= 1.5 * slope < np.inf:
        return [given(name, False, f"steepest slope {slope:.3g} within ±8, {wider:.3g} within ±32")]
    if finer > 1.5 * slope:
        return [given(name, False, f"steepest slope {slope:.3g}, and {finer:.3g} on a ten times finer grid")]
    return [given(name, True, f"steepest slope {max(wider, finer):.3g}")]


def gaussian_rows(points: Points) -> list[Assumption]:
    name, sampler = "W has independent Gaussian rows", points[0].setting.get("sampler", "iid")
    if callable(sampler):
        return [given(name, None, "drawn by a function")]
    return [given(name, sampler == "iid", f"sampler {sampler}")]


def target(points: Points) -> list[Bounded]:
    return [Bounded("‖f*‖ is bounded", output(RISK, "f_norm", points), alone=len(points) == 1)]


def noise(points: Points) -> list[Assumption]:
    name = "E[ε²φφᵀ] ≼ τ²Σ"
    if points[0].setting["target"] == "labels":
        return [given(name, None, "the noise in real labels cannot be observed")]
    return [given(name, True, "with equality, since ε is independent of x")]


def fourth_moment(points: Points) -> list[Bounded]:
    return [
        Bounded("r′ is bounded (a lower bound is measured)", pooled_r_prime(points), alone=len(points) == 1)
    ]


def small_step(points: Points) -> list[Assumption]:
    steps = np.array([point.setting["gamma0"] for point in points])

    def assess(traces: Array, r_primes: Array) -> Assessment:
        moments = max(r_primes, key=np.mean)
        worst = int(np.argmax(steps * traces.mean(axis=1)))
        scale = moments.mean() * traces[worst].mean()
        load = steps[worst] * scale
        error = load * np.hypot(*(standard_errors([row])[0] / row.mean() for row in (moments, traces[worst])))
        value = f"{plus_minus(load, error)}, so γ₀ may be up to {1 / scale:.2g}"
        if load + 2 * error < 1:
            return Assessment(Status.MET, value)
        return Assessment(Status.NOT_MET if load - 2 * error >= 1 else Status.UNKNOWN, value)

    return [Assumption("γ₀ r′ Tr Σ < 1", assess, [output(RISK, "trace", points), pooled_r_prime(points)])]


def _light_tails(is_table: bool, tail_shapes: Array) -> Assessment:
    # Every size draws from one stream, so a trial's mean over the sizes is the independent unit.
    shapes = tail_shapes.mean(axis=0)
    value = f"tail shape {plus_minus(shapes.mean(), standard_errors([shapes])[0])}"
    if is_table:
        return Assessment(Status.MET, f"a finite data set is bounded; {value}")
    verdict = judge_inequality([shapes], np.array([TAIL_SHAPE]), [{}]).verdict
    return Assessment(STATUS[verdict], f"{value}, limit {TAIL_SHAPE}")


def _span(values: Array) -> str:
    return f"= {values[0]:.3g}" if np.ptp(values) == 0 else f"from {values[0]:.3g} to {values[-1]:.3g}"


def _conditions(queries: Sequence[Query], seed: int, trial: int) -> list[dict[str, float]]:
    return [conditions.data_statistics(problem_of({"m": 1, **queries[0].setting}), seed, trial)]


CONDITIONS = Experiment(
    "conditions",
    EachTrial(_conditions),
    lambda queries: forecast(elements=2 * conditions.COORDINATES, floats=1e6),
)

ON_FEATURES: dict[str, Assumptions] = {"proportional": proportional, "data": data, "lipschitz": lipschitz}
ON_TRAINING: dict[str, Assumptions] = {
    "gaussian-rows": gaussian_rows,
    "target": target,
    "noise": noise,
    "fourth-moment": fourth_moment,
    "small-step": small_step,
}
