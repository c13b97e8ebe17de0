"""The error of any learner, split by its sources: the weights W, the inputs X and the label noise.

The split follows d'Ascoli et al. (2020), Adlam and Pennington (2020), and Lin and Dobriban (2021).
"""

from collections.abc import Callable, Mapping
from itertools import combinations, product

import numpy as np

from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.empirics.targets import given_values
from rfbounds.empirics.training import train
from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.estimate import Estimate
from rfbounds.model.problem import SPAN_TARGETS, Problem, draw_weights, features, law_of
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

Fit = Callable[[Array, Array], Array]  # Phi (n, p) and Y (n, k) -> theta (p, k)

SOURCES = ("W", "X", "noise")
_SUBSETS = [subset for size in range(4) for subset in combinations(range(3), size)]
TERMS = tuple("+".join(SOURCES[i] for i in subset) or "bias" for subset in _SUBSETS)
TEST_POINTS = 512


def variance_by_source(
    problem: Problem, trials: int = 32, seed: int = 0, *, lam: float | None = None
) -> dict[str, Estimate]:
    """Split E (fit - f)^2 into the squared bias and seven variances, such as "W" and "X+noise".

    The fit is SGD's output, or with `lam` ridge; lam = 0 is the min-norm fit. Each estimate is unbiased, so a
    small one can come out negative. The eight sum exactly to the mean squared error.
    """
    trials, seed = check.whole("trials", trials), check.whole("seed", seed, 0)
    fit = fit_for(problem, None if lam is None else check.non_negative("lam", lam))
    found = [source_terms(problem, {"fit": fit}, seed, trial)["fit"] for trial in range(trials)]
    return {name: Estimate(np.array([terms[name] for terms in found])) for name in TERMS}


def fit_for(problem: Problem, lam: float | None) -> Fit:
    """Return ridge, or without `lam` the problem's SGD."""
    if lam is not None:
        return lambda Phi, Y: ridge_theta(Phi, Y, lam)
    if isinstance(problem.init, str) and problem.init != "zero":
        raise InputError(f"init={problem.init!r} adds a fourth source of randomness; use 'zero' or a vector")
    init = np.zeros(problem.p) if isinstance(problem.init, str) else problem.init
    # Any shuffling is the same in every fit, so that it is no fourth source.
    return lambda Phi, Y: train(problem, Phi, Y, init[:, None], stream(0, "shuffle", 0))


def source_terms(
    problem: Problem, fits: Mapping[object, Fit], seed: int, trial: int
) -> dict[object, dict[str, float]]:
    """Draw two copies of each source, fit all eight combinations, and return each fit's terms."""
    if problem.target in SPAN_TARGETS:
        raise InputError(f"target {problem.target!r} changes with W; use 'linear', 'labels' or a function")
    weights, inputs = stream(seed, "W", trial), stream(seed, "X", trial)
    Ws = [draw_weights(problem, weights) for _ in range(2)]
    samples = [_labelled(problem, inputs, problem.n) for _ in range(2)]
    X_test, truth = _labelled(problem, stream(seed, "test", trial), TEST_POINTS)
    noise = problem.tau * stream(seed, "noise", trial).standard_normal((problem.n, 2))
    errors = {name: np.empty((2, 2, 2, TEST_POINTS)) for name in fits}
    tests = [features(problem, X_test, W) for W in Ws]
    for i, j in product(range(2), repeat=2):
        Phi = features(problem, samples[j][0], Ws[i])
        for name, fit in fits.items():
            errors[name][i, j] = fit(Phi, samples[j][1][:, None] + noise).T @ tests[i].T - truth
    return {name: _terms(cells) for name, cells in errors.items()}


def _terms(errors: Array) -> dict[str, float]:
    """Two fits that share only the sources in S have a mean product of E (E[fit | S] - f)^2."""
    shared = {S: np.mean(errors * np.flip(errors, tuple({0, 1, 2} - set(S)))) for S in _SUBSETS}
    return {
        name: float(sum((-1) ** (len(S) - len(T)) * shared[T] for T in _SUBSETS if set(T) <= set(S)))
        for name, S in zip(TERMS, _SUBSETS, strict=True)
    }


def _labelled(problem: Problem, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    X, labels = law_of(problem).labelled_sample(rng, count)
    return X, given_values(problem, X, labels)
