"""Prediction with expert advice, on a given table of losses with one row a round."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model
from verify.verdicts.intervals import Array


def play(rng: np.random.Generator, losses: Array, method: str = "hedge") -> dict[str, float]:
    """Hedge has the rate √(8 ln N / T). Following the `leader` shares the weight among those who are tied."""
    losses = np.asarray(losses)
    (rounds, experts), past = losses.shape, np.cumsum(losses, axis=0) - losses
    behind = past - past.min(axis=1, keepdims=True)
    is_hedge = one_of("method", method, ("hedge", "leader")) == "hedge"
    weights = np.exp(-np.sqrt(8 * np.log(experts) / rounds) * behind) if is_hedge else behind == 0
    return {"regret": np.average(losses, axis=1, weights=weights).sum() - losses.sum(axis=0).min()}


MODEL = function_model(play, cost=lambda **others: 1e-4)
