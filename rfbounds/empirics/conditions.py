"""The quantities in the theorem's assumptions on the data and the activation."""

import numpy as np

from rfbounds.model.laws import Law, Sampled
from rfbounds.model.problem import Problem, activation_of, law_of
from rfbounds.model.streams import stream

COORDINATES = 200_000
TAIL_FRACTION = 0.005


def data_statistics(problem: Problem, seed: int, trial: int) -> dict[str, float]:
    """Return E|x|^2 / d, the norm of E xx^T, and the shape of the coordinates' tail.

    The shape is that of a generalised Pareto law fitted to the largest 0.5% of |x_j| by probability-weighted
    moments (Hosking and Wallis, 1987): 0 for an exponential tail, less for a lighter one, 1/a for x^-a.
    """
    law, rng = law_of(problem), stream(seed, "conditions", trial)
    X = law.sample(rng, -(-COORDINATES // problem.d))
    spread = X.std(axis=0)
    sizes = np.abs(X / np.where(spread > 0, spread, 1)).ravel()
    count = int(TAIL_FRACTION * len(sizes))
    top = np.sort(np.partition(sizes, -count - 1)[-count - 1 :])
    excess = top[1:] - top[0]
    mean, weighted = excess.mean(), np.mean(excess * np.linspace(1, 0, count))
    return {
        "mean_square": float(np.mean(X**2)),
        "data_norm": _data_norm(law, rng),
        "tail_shape": float(2 - mean / (mean - 2 * weighted)) if mean > 2 * weighted else -1.0,
    }


def _data_norm(law: Law, rng: np.random.Generator) -> float:
    """Where it must be sampled, samples in proportion to d keep its upward bias the same at every size."""
    if not isinstance(law, Sampled):
        return float(law.variances.max())
    parts = (law.sample(rng, 8 * law.d) for _ in range(8))
    return float(np.linalg.eigvalsh(sum(X.T @ X for X in parts) / (64 * law.d))[-1])


def steepest_slope(problem: Problem, reach: float, spacing: float) -> float:
    """Return the activation's largest difference quotient on a grid over [-reach, reach]."""
    z = np.arange(-reach, reach, spacing)
    with np.errstate(all="ignore"):
        slopes = np.linalg.norm([np.diff(f(z)) for f in activation_of(problem).blocks], axis=0) / spacing
    return float(np.nan_to_num(slopes, nan=np.inf, posinf=np.inf).max())
