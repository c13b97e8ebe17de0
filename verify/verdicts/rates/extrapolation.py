"""Where values that still rise are heading, read from how their gains die away.

Gains that shrink by a steady factor q add up to a limit, however near 1 that factor is. They last for 1/(1 - q) steps.
If that number itself grows by one a step or more, as it does for √log n and log log n, they add up to no limit
(Raabe's test).
"""

import math

import numpy as np

from verify.verdicts.intervals import Array

UNDYING = 1 - 1e-6  # a factor between successive gains that round-off cannot tell from 1
LEVELLING = 0.5  # the gains' lifetime grows by less in a step near a limit, where it should not at all
ENDLESS = 0.9  # and by more for any log, where it should by 1 at least


def lifetimes(x: Array, y: Array) -> Array:
    """Return for how many steps the gains last, at each point from the third on; infinite where they do not shrink.

    It is 1 where the values have stopped rising.
    """
    steps = np.diff(x)
    gains = np.diff(y) / steps
    with np.errstate(all="ignore"):
        factors = (gains[1:] / gains[:-1]) ** (2 * steps[-1] / (steps[1:] + steps[:-1]))
        lasting = np.where((gains[:-1] > 0) & (factors < UNDYING), 1 / (1 - factors), np.inf)
    return np.where(gains[1:] > 0, lasting, 1.0)


def lengthening(x: Array, y: Array) -> Array:
    """Return by how much the gains' lifetime grows in a step, from the fourth point on. From 1 on there is no limit."""
    lasting = lifetimes(x, y)
    with np.errstate(invalid="ignore"):
        growth = np.diff(lasting) * (x[-1] - x[-2]) / np.diff(x)[1:-1]
    return np.where(np.isinf(lasting[1:]), np.inf, growth)


def limit(x: Array, y: Array) -> float:
    """Return the value that three or more are heading for, as x goes on."""
    lasting = lifetimes(x, y)[-1]
    growth = max(0.0, lengthening(x, y)[-1]) if len(x) > 3 else 0.0
    return (
        float(y[-1] + (y[-1] - y[-2]) * (lasting - 1) / (1 - growth))
        if max(growth, lasting / 1e9) < 1
        else math.inf
    )
