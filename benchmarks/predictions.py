"""Compare the predicted excess risk of SGD with simulation, and time the matrix-free form at size 10^8."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from benchmarks.processes import run_python
from benchmarks.timing import verdict
from rfbounds import Problem, empirics, predict
from rfbounds.datasets import mnist
from rfbounds.model.problem import schedule

N, TRIALS = 200, 200
HUGE = "from rfbounds import *; predict(Problem(n=10**8, m=10**8, d=10**8, zeta=0.25))"


def settings() -> Iterator[tuple[str, str, int, float, float]]:
    """Every data set, activation, regime and zeta. The load gamma0 Tr Sigma_m takes its values in turn."""
    grid = product(("gaussian", "mnist"), ("relu", "cos_sin", "tanh"), (50, 400), (0, 0.25, 0.5, 0.75))
    return ((*point, load) for point, load in zip(grid, cycle((1.0, 0.5, 0.1))))


def compare(data: str, activation: str, p: int, zeta: float, load: float) -> tuple[float, float]:
    """Return the prediction's relative error and its standard error. Both sides use the same draws of W."""
    source: dict[str, Any] = {"data": mnist().standardized()} if data == "mnist" else {"d": 100}
    problem = Problem(
        n=N, m=p // 2 if activation == "cos_sin" else p, activation=activation, zeta=zeta, **source
    )
    problem = replace(problem, gamma0=load / empirics.trace(problem).mean)
    measured = empirics.decompose(problem, TRIALS, parts="excess", noise_draws=32).excess
    gap = empirics.Estimate(predict(problem, TRIALS, method="spectrum").excess.samples - measured.samples)
    return gap.mean / measured.mean, gap.stderr / measured.mean


def long_runs() -> bool:
    """An output that is given as a list of weights goes through the full recursion, step by step."""
    usage = run_python("-c", HUGE)
    print(f"n = m = d = 10^8: {usage.seconds:.1f} s with Python's start, {usage.megabytes:.0f} MB")
    gaps = []
    for zeta in (0, 0.25, 0.5, 0.75):
        problem = Problem(n=10**5, m=10**5, d=10**5, zeta=zeta)
        blocks, steps = predict(problem), predict(replace(problem, output=schedule(problem)[1][:-1]))
        gaps += [blocks.bias.mean / steps.bias.mean - 1, blocks.variance.mean / steps.variance.mean - 1]
    worst = np.abs(gaps).max()
    print(f"At 10^5, Bias and Variance are within {worst:.3%} of the full recursion")
    return verdict(usage.seconds < 2 and not usage.status and worst < 0.005, "2 s and 0.5%")


def main() -> int:
    is_fast = long_runs()
    points = list(settings())
    gaps = Parallel(n_jobs=-1)(delayed(compare)(*point) for point in points)
    for point, (gap, error) in sorted(zip(points, gaps, strict=True), key=lambda pair: abs(pair[1][0])):
        print("{:<9}{:<8}p = {:<4} ζ = {:<5} γ₀ Tr Σ = {:<4}".format(*point), f"{gap:+.1%} ± {error:.1%}")
    errors = np.abs(gaps)[:, 0]
    median, share = np.median(errors), np.mean(errors < 0.05)
    print(f"{len(errors)} settings: median error {median:.1%} (target 2%), {share:.0%} under 5% (target 90%)")
    return int(not (median < 0.02 and share >= 0.9 and is_fast))


if __name__ == "__main__":
    sys.exit(main())
