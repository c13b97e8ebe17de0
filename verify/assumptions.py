"""The theorem's assumptions, each measured along a sweep of the risk."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rfbounds.empirics.conditions import steepest_slope
from verify.checks.base import MET, NOT_MET, UNKNOWN, Assessment, Assumption
from verify.checks.series import Series, Sweep
from verify.experiments.features import CONDITIONS, MOMENTS
from verify.experiments.problems import FEATURE_ARGUMENTS, dimensions, problem_of, table_shape
from verify.running.cells import Experiment, Setting
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.limits import judge_inequality
from verify.verdicts.rate import MIN_SIZES, MIN_SPAN, TOLERANCE, judge_rate
from verify.verdicts.slopes import line_weights
from verify.verdicts.verdict import Verdict

TAIL_SHAPE = 0.1  # an exponential tail has shape 0, and x^-a has 1/a
DATA_TRIALS = 12
_STATUS = {Verdict.HOLDS: MET, Verdict.VIOLATED: NOT_MET}


def theorem_assumptions(sweep: Sweep, trials: int) -> tuple[Assumption, ...]:
    """All of them. r' is measured with `trials` trials."""
    r_prime, alone = moments_sweep(sweep, trials).series("r_prime", "r′"), len(sweep.settings) == 1
    return (
        proportional(sweep),
        *feature_assumptions(sweep),
        _fixed("W has independent Gaussian rows", lambda: _rows(sweep.settings[0])),
        _bounded("‖f*‖ is bounded", sweep.series("f_norm"), alone),
        _fixed("E[ε²φφᵀ] ≼ τ²Σ", lambda: _noise(sweep.settings[0])),
        _bounded("r′ is bounded (a lower bound is measured)", r_prime, alone),
        _small_step(sweep, r_prime),
    )


def feature_assumptions(sweep: Sweep) -> tuple[Assumption, ...]:
    """Those on the data and the activation alone."""
    data = _projected(sweep, CONDITIONS, ("d", "data", "spectrum"), DATA_TRIALS, len(sweep.settings))
    alone = len(sweep.settings) == 1 and not table_shape(sweep.settings[0])  # a table's d cannot grow
    return (
        _bounded("|x|²/d is bounded", data.series("mean_square"), alone),
        _bounded("‖E xxᵀ‖ is bounded", data.series("data_norm"), alone),
        _light_tails(data),
        lipschitz(sweep.settings[0]),
    )


def moments_sweep(sweep: Sweep, trials: int) -> Sweep:
    """Where r' is measured: the fewest leading sizes that can show a rate, since the search is costly."""
    span = np.maximum(sweep.x / sweep.x[0], sweep.x[0] / sweep.x) if sweep.x.min() > 0 else np.zeros(1)
    count = max(MIN_SIZES, int(np.sum(span < MIN_SPAN * (1 - 1e-9))) + 1)
    return _projected(sweep, MOMENTS, FEATURE_ARGUMENTS, trials, count)


def proportional(sweep: Sweep) -> Assumption:
    def assess() -> Assessment:
        sizes = np.array([dimensions(setting)[:3] for setting in sweep.settings], dtype=float)
        ratios = {"d/n": sizes[:, 2] / sizes[:, 0], "m/n": sizes[:, 1] / sizes[:, 0]}
        if "n" not in sweep.settings[0]:
            ratios = {"d/m": sizes[:, 2] / sizes[:, 1]}
        value = ", ".join(f"{name} {_span(ratio)}" for name, ratio in ratios.items())
        if len(sizes) > 1 and all(np.ptp(ratio) == 0 for ratio in ratios.values()):
            return Assessment(MET, value)
        if len(sizes) < 3 or sweep.x.min() <= 0:
            return Assessment(UNKNOWN, value)
        slopes = line_weights(np.log(sweep.x)) @ np.log(list(ratios.values())).T
        return Assessment(MET if np.abs(slopes).max() <= TOLERANCE else NOT_MET, value)

    return _fixed("n, m and d grow in proportion", assess)


def lipschitz(setting: Setting) -> Assumption:
    def assess() -> Assessment:
        problem = problem_of({"m": 1, "d": 1, **setting.only("activation")})
        slope, wider, finer = (steepest_slope(problem, *grid) for grid in ((8, 1e-2), (32, 1e-2), (8, 1e-3)))
        if not wider <= 1.5 * slope < np.inf:
            return Assessment(NOT_MET, f"steepest slope {slope:.3g} within ±8, {wider:.3g} within ±32")
        if finer > 1.5 * slope:
            return Assessment(
                NOT_MET, f"steepest slope {slope:.3g}, and {finer:.3g} on a ten times finer grid"
            )
        return Assessment(MET, f"steepest slope {max(wider, finer):.3g}")

    return _fixed("σ is Lipschitz", assess)


def _projected(
    sweep: Sweep, experiment: Experiment, names: tuple[str, ...], trials: int, count: int
) -> Sweep:
    """The first `count` points, keeping only the named arguments; one point if they do not change."""
    settings = tuple(setting.only(*names) for setting in sweep.settings[:count])
    count = len(settings) if len(set(settings)) > 1 else 1
    ticks = tuple(sweep.x[:count].tolist())
    return replace(sweep, experiment=experiment, settings=settings[:count], trials=trials, ticks=ticks)


def _fixed(name: str, assess: Callable[[], Assessment]) -> Assumption:
    return Assumption(name, lambda data: assess())


def _bounded(name: str, series: Series, alone: bool) -> Assumption:
    """`alone` says that there is one problem and no sweep, so that nothing could be seen to grow."""

    def assess(data: Measurements) -> Assessment:
        x, samples = series.sweep.x, series.samples(data)
        means = samples.mean(axis=1)
        value = with_error(samples[np.argmax(means)])
        if alone:
            return Assessment(UNKNOWN, f"{value}; one size cannot show growth")
        if np.ptp(means) <= 1e-9 * means.max():
            return Assessment(MET, value + " at this one size" * (len(x) == 1))
        if len(x) < MIN_SIZES or not 0 < MIN_SPAN * x.min() <= x.max():
            return Assessment(UNKNOWN, f"up to {value}; too few sizes to judge growth")
        rate = judge_rate(x, samples, np.ones(len(x)), to_zero=series.sweep.to_zero)
        growth = "" if rate.exponent is None else f", exponent {round(rate.exponent, 2) + 0.0:.2f}"
        return Assessment(_STATUS.get(rate.verdict, UNKNOWN), f"up to {value}{growth}")

    return Assumption(name, assess, (series,))


def _light_tails(sweep: Sweep) -> Assumption:
    series = sweep.series("tail_shape")

    def assess(data: Measurements) -> Assessment:
        # Every size draws from one stream, so a trial's mean over the sizes is the independent unit.
        shapes = series.samples(data).mean(axis=0)
        value = f"tail shape {with_error(shapes)}"
        if table_shape(sweep.settings[0]):
            return Assessment(MET, f"a finite data set is bounded; {value}")
        verdict = judge_inequality([shapes], np.array([TAIL_SHAPE]), [""]).verdict
        return Assessment(_STATUS.get(verdict, UNKNOWN), f"{value}, limit {TAIL_SHAPE}")

    return Assumption("the data are sub-exponential", assess, (series,))


def _rows(setting: Setting) -> Assessment:
    sampler = problem_of(setting).sampler
    if not isinstance(sampler, str):
        return Assessment(UNKNOWN, "drawn by a function")
    return Assessment(MET if sampler == "iid" else NOT_MET, f"sampler {sampler}")


def _noise(setting: Setting) -> Assessment:
    if problem_of(setting).target == "labels":
        return Assessment(UNKNOWN, "the noise in real labels cannot be observed")
    return Assessment(MET, "with equality, since ε is independent of x")


def _small_step(sweep: Sweep, r_prime: Series) -> Assumption:
    trace = sweep.series("trace")

    def assess(data: Measurements) -> Assessment:
        moments = r_prime.samples(data)
        top = moments[np.argmax(moments.mean(axis=1))]
        steps = np.array([problem_of(setting).gamma0 for setting in sweep.settings])
        traces = trace.samples(data)
        worst = int(np.argmax(steps * traces.mean(axis=1)))
        scale = top.mean() * traces[worst].mean()
        load = steps[worst] * scale
        error = load * np.hypot(*(standard_errors([row])[0] / row.mean() for row in (top, traces[worst])))
        status = MET if load + 2 * error < 1 else NOT_MET if load - 2 * error >= 1 else UNKNOWN
        return Assessment(status, f"{load:.3g} ± {error:.1g}, so γ₀ may be up to {1 / scale:.2g}")

    return Assumption("γ₀ r′ Tr Σ < 1", assess, (trace, r_prime))


def with_error(samples: Array) -> str:
    error = standard_errors([samples])[0]
    return f"{samples.mean():.3g}" + (f" ± {error:.1g}" if error > 1e-9 * abs(samples.mean()) else "")


def _span(values: Array) -> str:
    return f"= {values[0]:.3g}" if np.ptp(values) == 0 else f"from {values[0]:.3g} to {values[-1]:.3g}"
