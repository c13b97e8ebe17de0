"""Linear attention against softmax attention, on Gaussian tokens."""

from collections.abc import Sequence

from rfbounds.kernels import attention, linear_attention
from rfbounds.model.streams import stream
from verify.models.builtin._costs import forecast
from verify.models.builtin.kernel import relative_error
from verify.models.model import Kind, Model, measured_by
from verify.running.cells import EachTrial, Experiment, Query
from verify.running.columns import Cost, Values

SETTINGS = dict.fromkeys(("tokens", "d", "features"), Kind.SIZE) | {
    "scale": Kind.NUMBER,
    "causal": Kind.CHOICE,
}


def _attention(queries: Sequence[Query], seed: int, trial: int) -> list[Values]:
    """`baseline` is the error of plainly averaging V."""
    setting, rng = queries[0].setting, stream(seed, "X", trial)
    Q, K, V = rng.standard_normal((3, setting["tokens"], setting["d"]))
    Q, K, causal = setting["scale"] * Q, setting["scale"] * K, setting["causal"]
    exact, draw = attention(Q, K, V, causal=causal), int(rng.integers(2**31))
    baseline = relative_error(attention(0 * Q, K, V, causal=causal), exact)
    estimates = (
        linear_attention(Q, K, V, query.setting["features"], causal=causal, seed=draw) for query in queries
    )
    return [{"error": relative_error(estimate, exact), "baseline": baseline} for estimate in estimates]


def _cost(queries: Sequence[Query]) -> Cost:
    return forecast(
        elements=sum(6 * query.setting["tokens"] * query.setting["features"] for query in queries)
    )


ATTENTION = Experiment("attention", EachTrial(_attention), _cost, ("features",))

MODEL = Model(
    settings=SETTINGS,
    defaults={"scale": 1.0, "causal": False},
    quantities=measured_by(ATTENTION, "error", "baseline", needs=SETTINGS),
    is_continuous=True,
)
