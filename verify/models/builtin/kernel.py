"""How well random features approximate a kernel."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfbounds.kernels import Kernel
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.kernel import feature_map
from rfbounds.kernels.sampling import UNBIASED
from rfbounds.model.samplers import orthogonal
from rfbounds.model.streams import stream
from rfbounds.model.validation import Array, one_of, whole
from verify.models.builtin._costs import forecast
from verify.models.model import Assumption, Kind, Model, Points, given, measured_by, only, require
from verify.running.cells import EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Values

SETTINGS = {
    **dict.fromkeys(("kernel", "sampler"), Kind.CHOICE),
    **dict.fromkeys(("d", "columns"), Kind.SIZE),
    **dict.fromkeys(("bandwidth", "angle", "distance"), Kind.NUMBER),
}
POINTS, BLOCKS = 32, 64

# A wrong law of frequencies shows only between points well apart. These kernels' estimates are too noisy there.
LONG, SHORT, NOISY = 0.8, 0.4, ("laplacian", "softmax_positive", "softmax_hyperbolic")


def _resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
    require(values, "d")
    whole("d", values["d"], 2)
    one_of("sampler", values["sampler"], Kernel(values["kernel"]).samplers)
    return only(values, SETTINGS), {}


def _unbiased(points: Points) -> list[Assumption]:
    sampler = points[0].setting["sampler"]
    return [given("each frequency follows the kernel's law", sampler in UNBIASED, f"sampler {sampler}")]


def _pair(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """One feature map, on pairs of points of one length at several angles."""
    setting, angles = queries[0].setting, np.array([query.setting["angle"] for query in queries])
    kernel, columns = Kernel(setting["kernel"]), setting["columns"]
    length = SHORT if kernel.name in NOISY else LONG
    X = np.pad(
        length * np.column_stack([np.cos([0, *angles]), np.sin([0, *angles])]),
        ((0, 0), (0, setting["d"] - 2)),
    )
    seen = length * stream(seed, "X", trial).standard_normal((8, setting["d"]))
    Z = feature_map(kernel, seen, columns, setting["sampler"], stream(seed, "W", trial))(X)
    terms = (Z[0] * Z[1:]).reshape(len(queries), FAMILIES[kernel.name].blocks, -1).sum(axis=1)
    found = {
        "mean_gap": terms.sum(axis=1) / kernel.exact(X[:1], X[1:])[0] - 1,
        "variance_gap": terms.shape[1]
        * terms.var(axis=1, ddof=1)
        / kernel.variance(X[:1], X[1:], columns=columns)[0]
        - 1,
    }
    return [{name: float(found[name][i]) for name in query.quantities} for i, query in enumerate(queries)]


def _matrix(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    setting, d = queries[0].setting, queries[0].setting["d"]
    kernel = Kernel(setting["kernel"], bandwidth=setting["bandwidth"])
    X = stream(seed, "X", trial).standard_normal((POINTS, d))
    Z = feature_map(kernel, X, setting["columns"], setting["sampler"], stream(seed, "W", trial))(X)
    return [{"error": relative_error(Z @ Z.T, kernel.exact(X))}]


def _orthogonal(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """The squared error of many independent blocks of d rows, with each axis as an offset."""
    d, kernel = queries[0].setting["d"], Kernel()
    W = orthogonal(stream(seed, "W", trial), BLOCKS * d, d).reshape(BLOCKS, d, d)

    def values(distance: float) -> Values:
        pair = np.zeros((1, d)), distance * np.eye(1, d)
        plain, ours = (
            kernel.variance(*pair, columns=2 * d, sampler=name).item() for name in ("iid", "orthogonal")
        )
        measured = np.mean((np.cos(distance * W).mean(axis=1) - kernel.exact(*pair).item()) ** 2)
        return {"variance_ratio": float(measured / plain), "variance_formula": ours / plain}

    return [values(query.setting["distance"]) for query in queries]


def relative_error(estimate: Array, exact: Array) -> float:
    return float(np.linalg.norm(estimate - exact) / np.linalg.norm(exact))


def _cost_of_columns(queries: Sequence[Query], rows: int) -> Cost:
    elements = queries[0].setting["columns"] * (rows + queries[0].setting["d"])
    return forecast(elements=elements, calls=300, floats=20 * elements)


PAIR = Experiment(
    "kernel pair", EachTrial(_pair), lambda queries: _cost_of_columns(queries, 8), ("angle",), joint=True
)
MATRIX = Experiment("kernel matrix", EachTrial(_matrix), lambda queries: _cost_of_columns(queries, POINTS))
ORTHOGONAL = Experiment(
    "orthogonal variance",
    EachTrial(_orthogonal),
    lambda queries: forecast(elements=8 * BLOCKS * queries[0].setting["d"] ** 2),
    ("distance",),
)

MODEL = Model(
    settings=SETTINGS,
    defaults={"kernel": "gaussian", "sampler": "iid"},
    resolve=_resolve,
    quantities={
        **measured_by(MATRIX, "error", needs=["columns", "bandwidth"]),
        **measured_by(PAIR, "mean_gap", "variance_gap", needs=["columns", "angle"]),
        **measured_by(ORTHOGONAL, "variance_ratio", "variance_formula", needs=["distance"]),
    },
    assumptions={"unbiased": _unbiased},
    is_continuous=True,
)
