"""The exponential of a sum of symmetric matrices, and the product of their exponentials."""

from functools import reduce

import numpy as np

from verify.models.function import function_model
from verify.verdicts.intervals import Array


def traces(rng: np.random.Generator, A: Array) -> dict[str, float]:
    eigenvalues, axes = np.linalg.eigh(A)
    exponentials = axes * np.exp(eigenvalues)[:, None] @ axes.transpose(0, 2, 1)
    return {
        "of_sum": np.exp(np.linalg.eigvalsh(np.sum(A, axis=0))).sum(),
        "of_product": abs(np.trace(reduce(np.matmul, exponentials))),
    }


MODEL = function_model(traces, cost=lambda A: 1e-4)
