"""Compare the predicted excess risk of SGD with simulation, and time the matrix-free form at size 10^6."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from benchmarks.processes import run_python
from rfbounds import Problem, empirics, predict
from rfbounds.datasets import mnist

N, TRIALS = 200, 200
MILLION = "from rfbounds import *; predict(Problem(n=10**6, m=10**6, d=10**6, zeta=0.25))"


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


def main() -> int:
    usage = run_python("-c", MILLION)
    print(f"n = m = d = 10^6: {usage.seconds:.1f} s of 60, {usage.megabytes:.0f} MB of 500", flush=True)
    points = list(settings())
    gaps = Parallel(n_jobs=-1)(delayed(compare)(*point) for point in points)
    for point, (gap, error) in sorted(zip(points, gaps, strict=True), key=lambda pair: abs(pair[1][0])):
        print("{:<9}{:<8}p = {:<4} ζ = {:<5} γ₀ Tr Σ = {:<4}".format(*point), f"{gap:+.1%} ± {error:.1%}")
    errors = np.abs(gaps)[:, 0]
    median, share = np.median(errors), np.mean(errors < 0.05)
    print(f"{len(errors)} settings: median error {median:.1%} (target 2%), {share:.0%} under 5% (target 90%)")
    return int(
        not (
            median < 0.02
            and share >= 0.9
            and usage.seconds < 60
            and usage.megabytes < 500
            and not usage.status
        )
    )


if __name__ == "__main__":
    sys.exit(main())
