"""Linear attention against softmax attention, on Gaussian tokens."""

from collections.abc import Sequence

from rfbounds.kernels import attention, linear_attention
from rfbounds.model.streams import stream
from verify.models.builtin._costs import forecast
from verify.models.builtin.kernel import relative_error
from verify.models.model import Kind, Model, measured_by
from verify.running.cells import Cost, Experiment, Job, Values

SETTINGS = dict.fromkeys(("tokens", "d", "features"), Kind.SIZE) | {
    "scale": Kind.NUMBER,
    "causal": Kind.CHOICE,
}


def _attention(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    """`baseline` is the error of plainly averaging V."""
    setting, rng = jobs[0].setting, stream(seed, "X", trial)
    Q, K, V = rng.standard_normal((3, setting["tokens"], setting["d"]))
    Q, K, causal = setting["scale"] * Q, setting["scale"] * K, setting["causal"]
    exact, draw = attention(Q, K, V, causal=causal), int(rng.integers(2**31))
    baseline = relative_error(attention(0 * Q, K, V, causal=causal), exact)
    estimates = (linear_attention(Q, K, V, job.setting["features"], causal=causal, seed=draw) for job in jobs)
    return [{"error": relative_error(estimate, exact), "baseline": baseline} for estimate in estimates]


def _cost(jobs: Sequence[Job]) -> Cost:
    return forecast(elements=sum(6 * job.setting["tokens"] * job.setting["features"] for job in jobs))


ATTENTION = Experiment("attention", _attention, _cost, ("features",))

MODEL = Model(
    settings=SETTINGS,
    defaults={"scale": 1.0, "causal": False},
    quantities=measured_by(ATTENTION, "error", "baseline", needs=SETTINGS),
    is_continuous=True,
)
