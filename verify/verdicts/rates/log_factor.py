"""Whether a ratio that grows like no power of the size still grows like a power of its logarithm.

With each doubling a bounded ratio gains less and less, a log gains the same, and a power gains more. A factor shows
only if the ratio rises faster than a weak log does, and every curve that levels off is ruled out.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array
from verify.verdicts.rates.blocks import Ratios
from verify.verdicts.rates.extrapolation import ENDLESS, LEVELLING, lengthening
from verify.verdicts.rates.slopes import Slope, contrasts, line_weights
from verify.verdicts.result import NOTHING, Shortfall, Side

WEAKEST = 0.25  # power of the log that counts; √log n is the weakest factor that bounds commonly have
HIGHEST = 2.5  # a higher power of the log is more simply a power of the size
DECAY = 0.2  # noisy gains that die away faster than size^-DECAY add up to a constant
SLOWEST = 0.1  # the same power for the slowest limit that noisy values must rule out; no noise lets one rule out all
BEND = 0.05  # by which the power at which exact gains die away may change in a step, short of levelling off
SHARED = 1e-7  # an error of the log's power that shows all noise to be one factor, common to the sizes
STEEPEST = 0.4  # a ratio with a larger exponent is left to the rule for powers
LEVEL = 0.995  # one-sided


class Presence(Enum):
    FOUND = auto()
    RULED_OUT = auto()
    OPEN = auto()


class LogFactor(NamedTuple):
    """Whether the ratio grows by a log factor on one side, and the power of the log that measurement / bound has."""

    presence: Presence
    power: Slope
    shortfall: Shortfall = NOTHING


def log_factor(ratios: Ratios, side: Side, is_exact: bool, chance: float | None = None) -> LogFactor:
    """Look for a factor without the first quarter of the sizes. It is found wrongly with at most this `chance`."""
    first = min(len(ratios.x) // 4, len(ratios.x) - 4)
    if is_exact:
        first = max(first, len(ratios.x) - 5)
    late = ratios.from_point(first)
    logs = late.x + max(0.0, 1 - late.x[0])  # nearer to size 1, log n and log(1 + n) differ too much
    if is_exact:
        return _of_exact(late, logs, side)
    found = _of_noisy(late, logs, side, max(LEVEL, 1 - (chance or 1)))
    return log_factor(ratios, side, is_exact=True) if found.power.stderr < SHARED else found


def _weakest_decay(logs: Array) -> float:
    """Return the power of the size at which the gains of the weakest log die away, at these sizes."""
    return (1 - WEAKEST) / float(logs.mean())


def _decay(logs: Array) -> float:
    """Return the power at which gains surely add up to a constant."""
    return max(DECAY, _weakest_decay(logs))


def _of_exact(ratios: Ratios, logs: Array, side: Side) -> LogFactor:
    y = side * ratios.log_mean
    powers = np.diff(y) / np.diff(np.log(logs))
    power = Slope(float(side * powers[-1]), float(np.ptp(powers[-3:])) / 1.96, np.inf)
    if powers[-1] < WEAKEST and (powers[-3:].max() < WEAKEST or powers[-1] < powers[-2]):
        return LogFactor(Presence.RULED_OUT, power)
    ratio = np.exp(y - y.max())
    gains = np.diff(ratio) / np.diff(logs)
    if gains[-3:].min() > 0:
        k = np.diff(np.log(gains[-3:])) / np.diff(logs[1:] + logs[:-1])[-2:] * 2
        growth = lengthening(logs, ratio)[-2:]
        if k.max() < -_decay(logs[-4:]) or np.abs(growth).max() < LEVELLING:
            return LogFactor(Presence.RULED_OUT, power)
        if powers[-3:].min() > WEAKEST and growth.min() > ENDLESS and abs(k[1] - k[0]) < BEND:
            return LogFactor(Presence.FOUND, power)
    return LogFactor(Presence.OPEN, power, Shortfall(range=True))


def _of_noisy(ratios: Ratios, logs: Array, side: Side, level: float) -> LogFactor:
    y = side * ratios.log_mean
    ratio = np.exp(y - y.max())
    half = len(logs) - max(3, len(logs) // 2)
    tests = [(0, _decay(logs)), (half, _decay(logs[half:])), (0, SLOWEST), (0, _weakest_decay(logs))]
    excesses = [_excess_gain(logs, start, decay) for start, decay in tests]
    lines = [line_weights(np.log(logs), start) for start in (0, half)]
    # To first order, a sum of ratios moves with their logs by these weights.
    power, late_power, *errors = contrasts(ratios, np.array([*lines, *(w * ratio for w in excesses)]))
    gain, late_gain, over_slowest, over_weakest = (
        each._replace(value=float(w @ ratio)) for each, w in zip(errors, excesses, strict=True)
    )
    rising = power if side == Side.UPPER else power.negated()
    is_weak = rising.high(LEVEL) < WEAKEST and side * late_power.value < WEAKEST + late_power.stderr
    if is_weak or (gain.high(LEVEL) < 0 and late_gain.value < late_gain.stderr):
        return LogFactor(Presence.RULED_OUT, power)
    if rising.low(level) <= WEAKEST:
        return LogFactor(Presence.OPEN, power, Shortfall(_trials(rising, WEAKEST)))
    is_endless = min(gain.low(level), over_slowest.low(0.99)) > 0
    if is_endless and min(late_gain.high(0.9), over_weakest.high(0.975)) > 0:
        return LogFactor(Presence.FOUND, power)
    is_slow_limit = (
        gain.low(LEVEL) > 0 > over_weakest.high(LEVEL)
    )  # which further trials would only show again
    return LogFactor(Presence.OPEN, power, Shortfall(None if is_slow_limit else math.inf, range=True))


def _excess_gain(logs: Array, start: int, decay: float) -> Array:
    """Return weights that give 0 for gains that die away like size^-decay, and more for gains that last longer."""
    x = logs[start:]
    basis = np.linalg.qr(np.column_stack([np.ones(len(x)), np.exp(-decay * x)]))[0]
    return np.concatenate([np.zeros(start), x - basis @ (basis.T @ x)])


def _trials(slope: Slope, threshold: float) -> float:
    """Guess how many times the trials would put it clear of the threshold, from 0 or from where it is."""
    margin = max(abs(slope.value - threshold), threshold)
    return max(2.0, ((slope.high(LEVEL) - slope.value) / margin) ** 2)
