"""Race rfbounds against scikit-learn and against bare matrix products, and check that the answers agree."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LinearRegression, SGDRegressor

from benchmarks.processes import run_python
from benchmarks.timing import race, verdict
from rfbounds import Problem, empirics, predict
from rfbounds.datasets import mnist
from rfbounds.empirics.holdout import Split, split_rows
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array

COLUMNS = range(100, 2401, 100)
STREAMED = "from rfbounds import *; empirics.decompose(Problem(n={}, m=1024, d=256), 1, parts='excess')"


def peer_sgd(Phi: Array, y: Array, gamma0: float) -> Array:
    """scikit-learn averages theta_1..theta_n. Without the last sample, that is ours times n / (n - 1)."""
    options = {"penalty": None, "fit_intercept": False, "shuffle": False, "max_iter": 1, "tol": None}
    model = SGDRegressor(learning_rate="invscaling", eta0=gamma0, power_t=0, average=True, **options)
    return model.fit(Phi[:-1], y[:-1]).coef_ * (len(y) - 1) / len(y)


def sgd(draws: int, target: float) -> bool:
    rng = np.random.default_rng(0)
    Phi, Y = (
        np.maximum(rng.standard_normal((4096, 2048)), 0) / np.sqrt(2048),
        rng.standard_normal((4096, draws)),
    )
    result = race(lambda: empirics.averaged_sgd(Phi, Y, 0.5), lambda: [peer_sgd(Phi, y, 0.5) for y in Y.T])
    gap = np.abs(result.answers[0].T - result.answers[1]).max()
    print(f"Averaged SGD, {draws} noise draw(s): {result}; the answers differ by {gap:.0e}")
    return verdict(result.speedup >= target and gap < 1e-10, f"{target:g}×")


def mnist_sweep() -> bool:
    problems = {
        p // 2: Problem(n=600, m=p // 2, data=mnist(), activation="cos_sin", gamma0=1) for p in COLUMNS
    }
    widest = problems[max(problems)]

    def ours() -> list[tuple[float, float]]:
        widths = Split([widest], 0, 0).widths(problems)
        return [(width.min_norm_error(), width.sgd_error(problems[width.m])) for width in widths]

    def script(features: Callable[[Array, int], Array]) -> list[list[float]]:
        (X, y), errors = split_rows(widest, 0, 0), []
        for p in COLUMNS:
            train, test = np.split(features(X, p), [600])
            fits = (
                LinearRegression(fit_intercept=False).fit(train, y[:600]).coef_,
                peer_sgd(train, y[:600], 1),
            )
            errors.append([float(np.mean((test @ theta - y[600:]) ** 2)) for theta in fits])
        return errors

    result = race(
        ours,
        lambda: script(
            lambda X, p: RBFSampler(gamma=1 / 1568, n_components=p, random_state=0).fit_transform(X)
        ),
    )
    # RBFSampler draws other features, so agreement is checked by giving scikit-learn's fits ours.
    W = draw_weights(widest, stream(0, "W", 0))
    gap = np.abs(
        np.divide(script(lambda X, p: problems[p // 2].features(X, W[: p // 2])), result.answers[0]) - 1
    ).max()
    print(f"The MNIST sweep: {result}; on equal features the test errors differ by {gap:.0e}, relatively")
    return verdict(result.speedup >= 10 and gap < 1e-6, "10×")


def one_trial() -> bool:
    problem, rng = Problem(n=4096, m=2048, d=1024), np.random.default_rng(0)
    X, W = rng.standard_normal((4096, 1024)), rng.standard_normal((2048, 1024))
    result = race(
        lambda: empirics.decompose(problem, 1, parts=["bias", "variance"]), lambda: (X @ W.T, W @ W.T)
    )
    gap = result.answers[0].bias.mean / predict(problem).bias.mean - 1
    print(f"Bias and Variance against XWᵀ and WWᵀ: {result}; the Bias is {gap:+.0%} from its prediction")
    return verdict(
        1 / result.speedup <= 2 and abs(gap) < 0.25, f"2× their time, measured {1 / result.speedup:.2f}×"
    )


def workers() -> bool:
    seconds, outputs = [], []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            seconds.append(run_python("-m", "verify.rates", f"--jobs={jobs}", f"--out={out}").seconds)
            with open(f"{out}/results.json", "rb") as file:
                outputs.append(file.read())
    same = outputs[0] == outputs[1]
    print(
        f"The default run: {seconds[1]:.0f} s on 2 workers against {seconds[0]:.0f} s; identical results: {same}"
    )
    return verdict(seconds[0] / seconds[1] >= 1.6 and same, f"1.6×, measured {seconds[0] / seconds[1]:.2f}×")


def memory() -> bool:
    usages = {n: run_python("-c", STREAMED.format(n)) for n in (10**5, 10**6)}
    for n, usage in usages.items():
        print(f"SGD with n = {n:,}, m = 1024, d = 256: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB")
    small, large = usages.values()
    return verdict(
        large.megabytes < 500 and large.seconds < 12 * small.seconds and not large.status,
        "500 MB, linear time",
    )


PARTS: dict[str, Callable[[], bool]] = {
    "sgd-32": partial(sgd, 32, 10),
    "sgd-1": partial(sgd, 1, 1),
    "mnist": mnist_sweep,
    "trial": one_trial,
    "memory": memory,
    "workers": workers,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    missed = [name for name in parser.parse_args().only if not PARTS[name]()]
    sys.exit(bool(missed))
