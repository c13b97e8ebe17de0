"""UCB1 on two Bernoulli arms whose means lie `gap` apart, around 1/2."""

import math

import numpy as np

from verify.models.function import function_model


def play(rng: np.random.Generator, n: int, gap: float) -> dict[str, float]:
    """The regret is the gap times the pulls of the worse arm, which is the second."""
    rewards = (rng.random((n, 2)) < [0.5 + gap / 2, 0.5 - gap / 2]).tolist()
    pulls, totals = [0, 0], [0, 0]
    for t in range(n):
        if t < 2:
            arm = t
        else:
            first, second = (totals[i] / pulls[i] + math.sqrt(2 * math.log(t) / pulls[i]) for i in (0, 1))
            arm = int(second > first)
        totals[arm] += rewards[t][arm]
        pulls[arm] += 1
    return {"regret": gap * pulls[1]}


MODEL = function_model(play, cost=lambda n, gap: 1e-4 + 1.5e-6 * n, ranges={"n": (1, np.inf), "gap": (0, 1)})
