"""Experiments on kernel approximation and linear attention."""

import time
from collections.abc import Sequence

import numpy as np

from rfbounds.empirics.holdout import MAX_TEST_ROWS, split_rows
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.kernels import Kernel, attention, linear_attention
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.kernel import feature_map
from rfbounds.model.samplers import orthogonal
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array
from verify.experiments.costs import eigh_flops, forecast
from verify.experiments.problems import PREPROCESSING, dimensions, problem_of, table_shape
from verify.running.cells import Cost, Experiment, Job, Setting, Values

POINTS, BLOCKS, RIDGE, COMPARED_ROWS = 32, 64, 1e-4, 400

# A wrong law of frequencies shows only between points well apart. These kernels' estimates are too noisy there.
LONG, SHORT, NOISY = 0.8, 0.4, ("laplacian", "softmax_positive", "softmax_hyperbolic")


def _pair(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """One feature map, on pairs of points of one length at several angles."""
    setting, angles = jobs[0].setting, np.array([job.setting["angle"] for job in jobs])
    kernel, columns = Kernel(setting["kernel"]), setting["columns"]
    length = SHORT if kernel.name in NOISY else LONG
    X = np.pad(
        length * np.column_stack([np.cos([0, *angles]), np.sin([0, *angles])]),
        ((0, 0), (0, setting["d"] - 2)),
    )
    seen = length * stream(seed, "X", trial).standard_normal((8, setting["d"]))
    Z = feature_map(kernel, seen, columns, setting["sampler"], stream(seed, "W", trial))(X)
    terms = (Z[0] * Z[1:]).reshape(len(jobs), FAMILIES[kernel.name].blocks, -1).sum(axis=1)
    found = {
        "mean_gap": terms.sum(axis=1) / kernel.exact(X[:1], X[1:])[0] - 1,
        "variance_gap": terms.shape[1]
        * terms.var(axis=1, ddof=1)
        / kernel.variance(X[:1], X[1:], columns=columns)[0]
        - 1,
    }
    return [{name: float(found[name][i]) for name in job.quantities} for i, job in enumerate(jobs)]


def _matrix(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    setting, d = jobs[0].setting, jobs[0].setting["d"]
    kernel = Kernel(setting["kernel"], bandwidth=setting["bandwidth"])
    X = stream(seed, "X", trial).standard_normal((POINTS, d))
    Z = feature_map(kernel, X, setting["columns"], setting["sampler"], stream(seed, "W", trial))(X)
    return [{"error": _relative_error(Z @ Z.T, kernel.exact(X))}]


def _orthogonal(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """The squared error of many independent blocks of d rows, with each axis as an offset."""
    d, kernel = jobs[0].setting["d"], Kernel()
    W = orthogonal(stream(seed, "W", trial), BLOCKS * d, d).reshape(BLOCKS, d, d)

    def values(distance: float) -> Values:
        pair = np.zeros((1, d)), distance * np.eye(1, d)
        plain, ours = (
            kernel.variance(*pair, columns=2 * d, sampler=name).item() for name in ("iid", "orthogonal")
        )
        measured = np.mean((np.cos(distance * W).mean(axis=1) - kernel.exact(*pair).item()) ** 2)
        return {"ratio": float(measured / plain), "formula": ours / plain}

    return [values(job.setting["distance"]) for job in jobs]


def _attention(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    setting, rng = jobs[0].setting, stream(seed, "X", trial)
    Q, K, V = rng.standard_normal((3, setting["tokens"], setting["d"]))
    Q, K, causal = setting["scale"] * Q, setting["scale"] * K, setting["causal"]
    exact, draw = attention(Q, K, V, causal=causal), int(rng.integers(2**31))
    baseline = _relative_error(attention(0 * Q, K, V, causal=causal), exact)
    estimates = (linear_attention(Q, K, V, job.setting["features"], causal=causal, seed=draw) for job in jobs)
    return [{"error": _relative_error(estimate, exact), "baseline": baseline} for estimate in estimates]


def _samplers(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """The Gaussian kernel with bandwidth sqrt(d), on one split of a data set."""
    shared, n = jobs[0].setting, jobs[0].setting["n"]
    X, y = split_rows(
        problem_of({"m": 1, **shared.only("n", "data")}), seed, trial, **shared.only(*PREPROCESSING)
    )
    kernel, compared = Kernel(bandwidth=np.sqrt(X.shape[1])), slice(n, n + COMPARED_ROWS)
    K = kernel.exact(X, X[:n])
    exact_mse = np.mean((K[n:] @ np.linalg.solve(K[:n] + n * RIDGE * np.eye(n), y[:n]) - y[n:]) ** 2)
    truth = kernel.exact(X[compared])

    def measure(setting: Setting) -> tuple[Array, float]:
        started = time.perf_counter()
        Z = feature_map(kernel, X[:n], setting["columns"], setting["sampler"], stream(seed, "W", trial))(X)
        return Z, time.perf_counter() - started

    def values(job: Job) -> Values:
        Z, seconds = measure(job.setting)
        if "seconds" in job.quantities:  # the first call may have paid for an import
            seconds = min(seconds, measure(job.setting)[1])
        found = {
            "kernel_error": _relative_error(Z[compared] @ Z[compared].T, truth),
            "ridge_mse": float(np.mean((Z[n:] @ ridge_theta(Z[:n], y[:n, None], RIDGE) - y[n:, None]) ** 2)),
            "exact_mse": float(exact_mse),
            "seconds": seconds,
        }
        return {name: found[name] for name in job.quantities}

    return list(map(values, jobs))


def _samplers_cost(jobs: Sequence[Job]) -> Cost:
    n, _, d, _ = dimensions(jobs[0].setting.only("n", "data"))
    rows = min((table_shape(jobs[0].setting) or (n, d))[0], n + MAX_TEST_ROWS)
    columns = [job.setting["columns"] for job in jobs]
    flops = (
        sum(c * rows * (4 * d + 2 * min(c, n)) for c in columns) + 4 * rows * n * d + eigh_flops(max(columns))
    )
    return forecast(flops=flops, elements=sum(columns) * (rows + d), floats=6 * rows * (n + d + max(columns)))


def _relative_error(estimate: Array, exact: Array) -> float:
    return float(np.linalg.norm(estimate - exact) / np.linalg.norm(exact))


def _cost_of_columns(jobs: Sequence[Job], rows: int) -> Cost:
    elements = jobs[0].setting["columns"] * (rows + jobs[0].setting["d"])
    return forecast(elements=elements, calls=300, floats=20 * elements)


PAIR = Experiment("kernel pair", _pair, lambda jobs: _cost_of_columns(jobs, 8), ("angle",), joint=True)
MATRIX = Experiment("kernel matrix", _matrix, lambda jobs: _cost_of_columns(jobs, POINTS))
ORTHOGONAL = Experiment(
    "orthogonal variance",
    _orthogonal,
    lambda jobs: forecast(elements=8 * BLOCKS * jobs[0].setting["d"] ** 2),
    ("distance",),
)
ATTENTION = Experiment(
    "attention",
    _attention,
    lambda jobs: forecast(elements=sum(6 * job.setting["tokens"] * job.setting["features"] for job in jobs)),
    ("features",),
)
SAMPLERS = Experiment("samplers", _samplers, _samplers_cost, ("sampler", "columns"))
