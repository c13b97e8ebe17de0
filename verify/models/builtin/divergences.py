"""How far one finite distribution is from another."""

import numpy as np
from scipy.special import kl_div

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def compare(rng: np.random.Generator, p: Array, q: Array) -> dict[str, float]:
    return {"TV": np.abs(np.subtract(p, q)).sum() / 2, "KL": kl_div(p, q).sum()}


MODEL = function_model(compare, cost=lambda p, q: 1e-4)
