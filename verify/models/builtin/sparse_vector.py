"""The sparse vector technique with no cap on its positive answers: Algorithm 6 of Lyu, Su and Li (2017)."""

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array

GRID = np.linspace(-30, 30, 2401)  # of the threshold's noise, in units of its scale


def compare(
    rng: np.random.Generator, q: Array, shift: Array, answers: Array, epsilon: float = 1
) -> dict[str, float]:
    """`privacy_loss` is the log of the ratio of the answers' probabilities, for the queries q and q + shift.

    An answer above 0 says that the noisy query reached the noisy threshold. All noise is Laplace, of scale 2/ε.
    """
    signs = np.where(np.asarray(answers) > 0, 1, -1)[:, None]

    def probability(queries: Array) -> float:
        gaps = signs * (queries[:, None] * epsilon / 2 - GRID)
        tails = np.exp(-np.abs(gaps)) / 2
        return float(np.exp(-np.abs(GRID)) @ np.where(gaps > 0, 1 - tails, tails).prod(axis=0))

    return {"privacy_loss": float(np.log(probability(np.asarray(q)) / probability(np.add(q, shift))))}


MODEL = function_model(compare, cost=lambda q, **others: 1e-4 * len(q), ranges={"epsilon": (0, np.inf)})
