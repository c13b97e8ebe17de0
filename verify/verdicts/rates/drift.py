"""A hidden constant that follows a power of what tells the cases apart, and so is not one constant."""

from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array

FACTOR = 2  # by which the constants must differ
FACTOR_OF_TWO_CASES = 4
MISFIT = 0.25  # of their range in logs


class Drift(NamedTuple):
    """The constants at the variable's ascending values, and the power of it that they follow."""

    values: Array
    constants: Array
    exponent: float
    stderr: float


def drift_of(values: Array, constants: Array, errors: Array) -> Drift | None:
    """Return the power law, if the constants clearly follow one. A variable that can be 0 is no scale."""
    if len(set(values)) < max(2, len(values)) or min(values.min(), constants.min()) <= 0:
        return None
    x, y = np.log(values), np.log(constants)
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    exponent = float(weights @ y)
    error = float(np.linalg.norm(weights * errors / constants))
    misfit = np.abs(y - y.mean() - exponent * (x - x.mean())).max()
    least = np.log(FACTOR if len(x) > 2 else FACTOR_OF_TWO_CASES)
    if (abs(exponent) - 3 * error) * np.ptp(x) < least or misfit > MISFIT * np.ptp(y):
        return None
    return Drift(values, constants, exponent, error)
