"""The growth of a ratio without noise: its last three local slopes, and where they are heading.

A coarse first row says nothing of the limit, so no line is fitted.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from verify.verdicts.intervals import Array
from verify.verdicts.rates.blocks import DOUBLING, Ratios
from verify.verdicts.rates.growth import MARGIN, RESOLUTION, TOLERANCE, Growth, Interval
from verify.verdicts.result import Shortfall, Side

SHORTEST_STEP = 0.3  # in x; closer points show too little of the curve
READ = 6  # slopes, whose regularity says that there is no noise
LOW_FOR = 3 * DOUBLING  # how far ahead the slopes must stay low, for a rate to hold
HIGH_FOR = 6 * DOUBLING  # and how far they must stay high, for it to be violated
FAR_SHORT, STEEP = 0.5, 3
SLIGHT = 0.05  # a change of the slope that is no turn
NOISE = 0.15  # in the slopes, as uneven meshes give it
# One noisy run at five sizes often looks smooth by luck. It seldom ends all but constant, or at a whole or half order.
SILENT, ROUND = 0.002, 0.02
DENSE_NOISE = 0.02  # the blocks of a dense log have no such excuse


class LocalSlopes(NamedTuple):
    """The last slopes, the x midway along each, the weights that give the very last, how noisy they seem, and
    the points that they join.
    """

    values: Array
    places: Array
    weights: Array
    noise: float
    points: list[int]

    @property
    def error(self) -> float:
        """How far noise may have moved a mean of the slopes. With one slope fewer than usual, less of it shows."""
        return self.noise * (1.5 if len(self.values) == READ - 1 else 1)

    def negated(self) -> "LocalSlopes":
        return self._replace(values=-self.values)

    def heading(self, distance: float) -> float:
        """Return the slope so much further on, if its change keeps dying away or building up as it does."""
        changes = np.diff(self.values) / np.diff(self.places)
        before, last = changes[-2:]
        if before * last <= 0:
            return float(self.values[-1])
        # A change is believed to build up, at most as fast as a power, only if it did so a step earlier too.
        fastest = 0.0 if len(changes) < 3 else (1.0 if 0 < changes[-3] / before < 1 else -0.5)
        pace = min(np.log(last / before) / np.diff(self.places)[-2:].mean(), fastest)
        at_end = last * np.exp(pace * (self.places[-1] - self.places[-2]) / 2)
        return float(self.values[-1] + at_end * distance * exprel(pace * distance))


def local_slopes(ratios: Ratios, is_exact: bool) -> LocalSlopes | None:
    """Return the last slopes; None if the points are too bunched to give three."""
    x = ratios.x
    step, kept = min(SHORTEST_STEP, np.ptp(x) / 9), [len(x) - 1]
    for i in range(len(x) - 2, -1, -1):
        if x[kept[0]] - x[i] >= step and len(kept) <= READ:
            kept.insert(0, i)
    if len(kept) < 4:
        return None
    weights = np.zeros(len(x))
    weights[kept[-2:]] = np.array([-1, 1]) / (x[-1] - x[kept[-2]])
    steps = np.diff(x[kept])
    values = np.diff(ratios.log_mean[kept]) / steps
    noise = 0.0 if is_exact else _noise(values[1:] if kept[0] == 0 and len(values) > 3 else values)
    return LocalSlopes(values, x[kept[:-1]] + steps / 2, weights, noise, kept)


def _noise(slopes: Array) -> float:
    """Estimate the slopes' noise. A change is none if it goes the same way as the one before, and no further.

    Few changes can do so by luck. Of three, the last must also continue a geometric series. Of two, it counts whole.
    """
    changes = np.diff(slopes)
    limits = np.sort([0 * changes[:-1], changes[:-1]], axis=0)
    unexplained = changes[1:] - np.clip(changes[1:], *limits)
    noise = float(np.sqrt(np.mean(unexplained**2)))
    if len(changes) > 3:
        return noise
    is_shrinking = len(changes) == 3 and abs(changes[1]) < abs(changes[0])
    return max(noise, abs(changes[-1] - (changes[1] ** 2 / changes[0] if is_shrinking else 0)))


def look_exact(slopes: LocalSlopes, is_exact: bool, is_dense: bool) -> bool:
    """Say whether they can be read as they stand. Values not known to be exact must show that they are."""
    values, changes = slopes.values[-3:], np.diff(slopes.values)
    before, last = changes[-2:]
    is_short = len(slopes.values) < READ - 1
    are_settled = np.ptp(values) <= 2 * TOLERANCE
    converge = abs(last) <= TOLERANCE / 2 or (before * last > 0 and abs(last) <= min(abs(before) / 1.5, 0.15))
    least = max(values.min(), -values.max())  # how far all three are from 0, on one side
    if is_exact and is_short:  # too few to show any scatter
        return bool(are_settled or converge or before * last > 0 or least >= FAR_SHORT)
    if is_exact:
        die_away = converge and _is_one_way(changes[-3:]) and (np.diff(np.abs(changes[-3:])) < 0).all()
        are_flat = np.abs(values).max() <= TOLERANCE
        return bool(are_flat or np.ptp(values) <= SLIGHT or _is_one_way(changes) or die_away)
    if np.ptp(np.sign(changes)) == 0 and (len(changes) == READ - 1 or least >= STEEP):
        return True
    if is_short:
        gaps = np.abs(slopes.values - round(2 * values[-1]) / 2)
        is_round = gaps.max() <= SLIGHT or (gaps[-1] <= ROUND and abs(last) <= 2 * ROUND)
        return bool(slopes.noise <= SILENT or is_round)
    return bool(slopes.noise <= (DENSE_NOISE if is_dense else NOISE) and (are_settled or converge))


def _is_one_way(changes: Array) -> bool:
    return bool(changes.min() >= -SLIGHT or changes.max() <= SLIGHT)


def local_growth(slopes: LocalSlopes) -> dict[Side, Growth]:
    return {Side.UPPER: _growth(slopes), Side.LOWER: _growth(slopes.negated())}


def _growth(slopes: LocalSlopes) -> Growth:
    """Return the last slope, within the span of the last three and of where they are heading."""
    first, second, last = slopes.values[-3:].tolist()
    step = abs(last - second)
    # Far past the tolerance, it no longer matters where they are heading, and the guess is wild.
    far = max(slopes.heading(HIGH_FOR), min(TOLERANCE, last - step))
    near = min(slopes.heading(LOW_FOR), max(RESOLUTION, last + step))
    low = min(first, second, last - 2 * slopes.error, far)
    # A fall that speeds up may be the plunge to an optimum that was set too high.
    have_come_down = 0 < second - last < first - second or step <= TOLERANCE / 2
    four = slopes.values[-4:]
    with_noise = min(last + 2 * slopes.error, max(four.max(), four.mean() - MARGIN + slopes.error))
    high = max(last, near, with_noise, *(() if have_come_down else (first, second)))
    limit = Interval(low, high)
    cause = "rate.may_level_off" if last > TOLERANCE else "rate.unsettled"
    return Growth(
        last,
        limit,
        limit,
        slopes.weights,
        cause,
        Shortfall(range=True),
        is_local=True,
        is_drifting=step > TOLERANCE,
    )
