"""The sum that Lemma 10.4 of Kingma and Ba (2015) bounds, for any sequence of gradients."""

import numpy as np
from scipy.signal import lfilter

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def add_up(rng: np.random.Generator, g: Array, beta1: float, beta2: float) -> dict[str, float]:
    """`total` is the sum of m_t² / √(t v_t), where m and v are Adam's bias-corrected averages of g and g²."""
    t = np.arange(1, len(g) + 1)
    m = lfilter([1 - beta1], [1, -beta1], g) / (1 - beta1**t)
    v = lfilter([1 - beta2], [1, -beta2], np.square(g)) / (1 - beta2**t)
    return {"total": np.sum(m**2 / np.sqrt(t * v), where=v > 0), "length": float(np.linalg.norm(g))}


MODEL = function_model(add_up, cost=lambda **others: 1e-4, ranges={"beta1": (0, 1), "beta2": (0, 1)})
