"""The majority of n independent voters, each +1 with probability p, on a label that is +1 with probability q."""

import numpy as np

from verify.models.function import function_model

EXAMPLES = 1024


def vote(rng: np.random.Generator, n: int, p: float, q: float) -> dict[str, float]:
    """The margin is the label times the mean vote. A tie counts as an error."""
    labels = np.where(rng.random(EXAMPLES) < q, 1, -1)
    margins = labels * (2 * rng.binomial(n, p, EXAMPLES) / n - 1)
    return {
        "risk": float(np.mean(margins <= 0)),
        "margin": margins.mean(),
        "square_margin": np.mean(margins**2),
    }


MODEL = function_model(vote, cost=lambda n, p, q: 2e-4, ranges={"n": (1, np.inf), "p": (0, 1), "q": (0, 1)})
