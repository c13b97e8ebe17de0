"""What to do with a prediction: choose a step size, and find the width at which the variance peaks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from rfbounds.empirics import fourth_moments, trace
from rfbounds.empirics.moments import search
from rfbounds.errors import InputError
from rfbounds.model.dataset import Dataset
from rfbounds.model.estimate import Estimate, Exact
from rfbounds.model.problem import Problem, draw_weights
from rfbounds.model.streams import stream
from rfbounds.model.validation import whole
from rfbounds.prediction import Measured, models, predict, resolve_method
from rfbounds.theory.isotropic import Isotropic

MOMENT_COLUMNS = 256  # r' has levelled off by here, and the search is costly
WIDTHS = [2**k for k in range(12)]
GRID = 0.98 * 0.5 ** np.arange(13.0)  # as shares of the stable step


@dataclass(frozen=True)
class StepSizes:
    """Three meanings of a good gamma0.

    theorem: where gamma0 r' Tr Sigma_m reaches 1. Only a lower bound on r' is known, so this is an upper one.
    theorem_for_one_W: the same with r' taken for each W, not averaged over W. On real data it is far lower.
    stable: the largest constant step at which the error stays bounded in mean square.
    best: the stable step with the lowest predicted excess risk, for this n, zeta, target and noise. On a
        Dataset it is at most half the stable step.
    """

    theorem: Estimate
    theorem_for_one_W: Estimate
    stable: Estimate
    best: Estimate


@dataclass(frozen=True)
class VariancePeak:
    """The width with the largest predicted variance, and the prediction at each width tried."""

    m: int
    variances: dict[int, Estimate]


def step_sizes(problem: Problem, trials: int = 8, seed: int = 0, *, method: str = "auto") -> StepSizes:
    """Return the step that the theorem allows, the largest stable one, and the predicted best."""
    method = resolve_method(problem, method)
    found = [
        (model.stable_step, best_step(model, problem)) for model in models(problem, trials, seed, method)
    ]
    stable, best = map(Exact if method == "matrix-free" else Estimate, np.array(found).T)
    narrow = replace(problem, m=min(problem.m, MOMENT_COLUMNS * problem.m // problem.p), init="zero")
    if method == "matrix-free":
        narrow = replace(narrow, d=min(problem.d, MOMENT_COLUMNS))
    traces = trace(narrow, trials, seed).samples
    averaged = fourth_moments(narrow, trials, seed).r_prime.samples
    Ws = (draw_weights(narrow, stream(seed, "W", trial)) for trial in range(trials))
    one_W = np.array([search(narrow, seed, trial, W)[0]["r_prime"] for trial, W in enumerate(Ws)])
    return StepSizes(Estimate(1 / (averaged * traces)), Estimate(1 / (one_W * traces)), stable, best)


def best_step(model: Isotropic | Measured, problem: Problem) -> float:
    """Search a halving grid, since the risk can have two valleys, then refine the lowest point."""
    from scipy.optimize import minimize_scalar

    def risk(log_step: float) -> float:
        return model.risk(replace(problem, gamma0=float(np.exp(log_step))))["excess"]

    if not np.isfinite(model.stable_step):
        raise InputError("every feature is zero, so no step size is best; choose another activation")
    # On a table a few long rows set the limit, and the recursion misses how they raise the risk near it.
    grid = np.log(model.stable_step * GRID / (2 if isinstance(problem.data, Dataset) else 1))
    risks = [risk(point) for point in grid]
    if not np.isfinite(min(risks)):
        raise InputError(
            "the predicted risk is infinite at every step size; move p away from n, or start at 0"
        )
    lowest = int(np.argmin(risks))
    bounds = grid[min(lowest + 1, len(grid) - 1)], grid[max(lowest - 1, 0)]
    return float(np.exp(minimize_scalar(risk, bounds=bounds, options={"xatol": 0.01}).x))


def variance_peak(
    problem: Problem, widths: Iterable[int] | None = None, trials: int = 16, seed: int = 0
) -> VariancePeak:
    """Predict the variance at each width and return its peak. By default the widths double from 1 until past it.

    Widths at which the step is unstable have infinite variance, and are not candidates. A variance that is
    largest at the end of the widths has no known peak, which is an error.
    """
    variances: dict[int, Estimate] = {}
    tried = WIDTHS if widths is None else sorted({whole("width", m) for m in widths})
    peak = None
    for m in tried:
        variances[m] = predict(replace(problem, m=m, init="zero"), trials, seed).variance
        finite = [width for width, variance in variances.items() if 0 < variance.mean < np.inf]
        peak = max(finite, key=lambda width: variances[width].mean, default=None)
        if widths is None and m >= min(2 * problem.n, 512) and peak != m:
            break
    if peak is None:
        raise InputError(
            f"the variance is 0 or infinite at every width in {[*variances]}; check tau and gamma0"
        )
    if peak == tried[-1] or peak == tried[0] > 1:
        raise InputError(
            f"the variance is largest at m = {peak}, where the widths end, so its peak may lie beyond; "
            "give widths on both sides of it"
        )
    return VariancePeak(peak, variances)
