"""What adding a matrix A to W gains, before and after another matrix B has been added."""

import numpy as np

from rfbounds.model.validation import one_of
from verify.models.function import function_model
from verify.verdicts.intervals import Array


def gains(
    rng: np.random.Generator, W: Array, A: Array, B: Array, loss: str = "trace-inverse"
) -> dict[str, float]:
    """A gain is a fall in the trace of the inverse, or in minus the log of the determinant."""
    is_trace = one_of("loss", loss, ("trace-inverse", "log-det")) == "trace-inverse"
    eigenvalues = np.linalg.eigvalsh(np.add(W, [np.zeros_like(W), A, B, np.add(A, B)]))
    alone, with_a, with_b, with_both = np.sum(1 / eigenvalues if is_trace else -np.log(eigenvalues), axis=1)
    return {"early_gain": alone - with_a, "late_gain": with_b - with_both}


MODEL = function_model(gains, cost=lambda **others: 1e-4)
