"""Step sizes, and the weights with which SGD's iterates form its output."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, frozen_array, one_of, positive, real

OUTPUTS = ("average", "last", "tail")


def step_sizes(n: int, *, gamma0: float, zeta: float, done: int = 0) -> Array:
    """Return gamma_t = gamma0 * t**-zeta for t = done+1..done+n, shape (n,)."""
    return gamma0 * np.arange(done + 1.0, done + n + 1) ** -zeta


def checked_schedule(gamma0: object, zeta: object) -> tuple[float, float]:
    """Return gamma0 and zeta as floats, or say what is wrong with them."""
    decay = real("zeta", zeta)
    if not 0 <= decay < 1:
        raise InputError(f"zeta must lie in [0, 1), got {decay}; 0 is a constant step")
    return positive("gamma0", gamma0), decay


def checked_output(n: int, output: str | ArrayLike, tail: object) -> tuple[str | Array, float]:
    """Return the output rule (a name, or weights) and the tail fraction, or say what is wrong."""
    fraction = real("tail", tail)
    if not 0 < fraction <= 1:
        raise InputError(f"tail must lie in (0, 1], got {fraction}; 0.5 averages the last half")
    if isinstance(output, str):
        return one_of("output", output, OUTPUTS, "an array of weights"), fraction
    weights = frozen_array("output", output, 1)
    if len(weights) not in (n, n + 1):
        raise InputError(
            f"output has {len(weights)} weights; give {n} for theta_0..theta_{n - 1}, "
            f"or {n + 1} to include theta_{n}"
        )
    if weights.min() < 0 or weights.sum() == 0:
        raise InputError(f"output weights must be 0 or more and not all 0, got a minimum of {weights.min()}")
    return weights, fraction


def output_weights(n: int, output: str | Array = "average", tail: float = 0.5) -> Array:
    """Return the weights of theta_0..theta_n in the output, shape (n + 1,). They sum to 1."""
    weights = np.zeros(n + 1)
    if not isinstance(output, str):
        weights[: len(output)] = output
    else:
        iterates = averaged_iterates(n, output, tail)
        weights[iterates.start : iterates.stop] = 1
    return weights / weights.sum()


def averaged_iterates(n: int, output: str, tail: float) -> range:
    """Return the t whose theta_t a named output averages."""
    if output == "last":
        return range(n, n + 1)
    count = n if output == "average" else max(1, math.ceil(round(tail * n, 9)))
    return range(n - count, n)
