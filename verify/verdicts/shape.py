"""Rules for shapes and comparisons, from simultaneous intervals of paired differences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from verify.verdicts.intervals import Array, Limits, mean_limits, miss_chance, quantile_limits
from verify.verdicts.result import (
    SOME_TRIALS,
    Position,
    Result,
    Shortfall,
    holds,
    inconclusive,
    trials_to_settle,
    violated,
)


class Comparer(NamedTuple):
    """How rows are compared: by their mean or their median, and in one look or one of several.

    round_off: a difference this small has no sign.
    """

    statistic: str = "mean"
    sequential: bool = False
    round_off: float = 0.0

    def centres(self, samples: Array) -> Array:
        return (np.median if self.statistic == "median" else np.mean)(samples, axis=1)

    def limits(self, differences: Array) -> Limits:
        risk = miss_chance(differences.shape[1], self.sequential, self.statistic) / len(differences)
        return (quantile_limits if self.statistic == "median" else mean_limits)(differences, risk)

    def signs(self, differences: Array) -> Array:
        """Return +1 or -1 for each row whose sign is established, and 0 for the others."""
        _, low, high = self.limits(differences)
        return (low > self.round_off).astype(float) - (high < -self.round_off)

    def raised(self, samples: Array, allowance: float) -> Array:
        """Return each row, higher by that share of its size."""
        return samples * (1 + allowance * np.sign(self.centres(samples)))[:, None]

    def shortfall(self, differences: Array) -> Shortfall:
        """Guess the trials that would settle whether every row is positive."""
        centre, low, high = self.limits(differences)
        return trials_to_settle(centre, np.where(centre > 0, centre - low, high - centre))


BY_MEAN = Comparer()


def judge_monotone(
    samples: Array, direction: int, points: Sequence[Position], by: Comparer = BY_MEAN, allowance: float = 0
) -> Result:
    """Judge that the rows rise (direction +1) or fall (-1) at every step, or nearly so with an allowance."""
    if allowance:
        return _nearly_monotone(samples, direction, points, by, allowance)
    changes = direction * np.diff(samples, axis=0)
    steps = by.signs(changes)
    worst = int(np.argmin(steps))
    facts: dict[str, Any] = {
        "direction": direction,
        "steps": len(steps),
        "between": points[worst : worst + 2],
    }
    if steps[worst] < 0:
        return violated("monotone.broken", count=int(np.sum(steps < 0)), **facts)
    if steps[worst] == 0:
        return inconclusive("monotone.noisy", by.shortfall(changes), count=int(steps.sum()), **facts)
    return holds("monotone.met", direction=direction, between=(points[0], points[-1]))


def _nearly_monotone(
    samples: Array, direction: int, points: Sequence[Position], by: Comparer, allowance: float
) -> Result:
    """Compare each row with every earlier one, since small steps the wrong way could add up."""
    earlier, later = np.triu_indices(len(samples), 1)
    falling = -direction * samples
    room = by.raised(falling, allowance)[earlier] - falling[later]
    signs = by.signs(room)
    worst = np.lexsort((by.centres(room), signs))[0]
    facts: dict[str, Any] = {"direction": direction, "allowance": allowance}
    stretch = (points[earlier[worst]], points[later[worst]])
    if signs[worst] < 0:
        values = by.centres(samples)[[earlier[worst], later[worst]]]
        return violated("nearly_monotone.broken", between=stretch, values=values, **facts)
    if signs[worst] == 0:
        return inconclusive("nearly_monotone.noisy", by.shortfall(room), between=stretch, **facts)
    ends = by.centres(samples)[[0, -1]]
    return holds("nearly_monotone.met", between=(points[0], points[-1]), values=ends, **facts)


def peak_range(samples: Array, by: Comparer = BY_MEAN) -> tuple[int, int]:
    """Return the first and last row that could be the highest."""
    candidates = np.flatnonzero(by.signs(samples - samples[np.argmax(by.centres(samples))]) >= 0)
    return int(candidates[0]), int(candidates[-1])


def judge_unimodal(
    samples: Array, points: Sequence[Position], by: Comparer = BY_MEAN, allowance: float = 0
) -> Result:
    """Judge that the rows rise, then fall. A dip within the allowance does not count."""
    changes = np.diff(samples, axis=0)
    steps = by.signs(changes)
    up, down, open_ = (np.flatnonzero(steps == sign) for sign in (1, -1, 0))
    if not allowance and len(up) and len(down) and down[0] < up[-1]:
        return violated("unimodal.dips", falls=points[down[0]], rises=points[up[up > down[0]][0]])
    if len(steps) in (len(up), len(down)):
        return violated("unimodal.monotone", direction=1 if len(up) else -1, between=(points[0], points[-1]))
    if allowance:
        return _nearly_unimodal(samples, points, by, allowance)
    if len(up) and len(down) and down[0] - up[-1] - 1 == len(open_):
        # One open step between the rise and the fall cannot hide a dip; nor can several that bend downward.
        top = samples[up[-1] + 1 : down[0] + 1]
        if len(open_) < 2 or (by.signs(np.diff(top, 2, axis=0)) < 0).all():
            return holds("unimodal.met", between=[points[i] for i in peak_range(samples, by)], allowance=0)
    # The step that is hardest to tell can stay open, since it may be the top.
    clearest = open_[np.argsort(-np.abs(by.centres(changes[open_])))][: max(1, len(open_) - 1)]
    shortfall = by.shortfall(changes[clearest] * np.sign(by.centres(changes[clearest]))[:, None])
    return inconclusive("unimodal.noisy", shortfall, count=len(open_), steps=len(steps), at=points[open_[0]])


def _nearly_unimodal(samples: Array, points: Sequence[Position], by: Comparer, allowance: float) -> Result:
    """Look for a dip: a row that some earlier row and some later one both exceed by more than the allowance."""
    count = len(samples)
    room = (by.raised(samples, allowance)[:, None] - samples).reshape(count**2, -1)
    signs = by.signs(room).reshape(count, count)
    # For each inner row: +1 if it is shown to be no dip, and -1 if it is shown to be one.
    inner = np.array([max(signs[i, :i].min(), signs[i, i + 1 :].min()) for i in range(1, count - 1)])
    dip = points[1 + int(inner.argmin())]
    if inner.min() < 0:
        return violated("nearly_unimodal.dips", at=dip, allowance=allowance)
    first, last = peak_range(samples, by)
    if first == last and first in (0, count - 1):
        return violated("nearly_unimodal.at_an_end", at=points[first])
    if inner.min() == 0:
        return inconclusive("nearly_unimodal.noisy", SOME_TRIALS, at=dip, allowance=allowance)
    if first == 0 or last == count - 1:
        return inconclusive("nearly_unimodal.noisy_end", SOME_TRIALS)
    return holds("unimodal.met", between=(points[first], points[last]), allowance=allowance)


def judge_peak(
    samples: Array, peak: int, points: Sequence[Position], by: Comparer = BY_MEAN, allowance: float = 0
) -> Result:
    """Judge that no other row is higher than row `peak`, by more than the allowance."""
    others = np.delete(np.arange(len(samples)), peak)
    leads = by.raised(samples, allowance)[peak] - samples[others]
    above, centres = by.signs(leads), by.centres(samples)

    def against(rivals: np.ndarray) -> dict[str, Any]:
        rival = rivals[np.argmax(centres[rivals])]
        values = (centres[peak], centres[rival])
        return {"at": points[peak], "rival": points[rival], "values": values, "statistic": by.statistic}

    if (above < 0).any():
        return violated("peak.elsewhere", **against(others[above < 0]))
    if (above == 0).any():
        return inconclusive("peak.noisy", by.shortfall(leads), **against(others[above == 0]))
    return holds("peak.met", allowance=allowance, **against(others))


def judge_lower(first: Array, second: Array, points: Sequence[Position], by: Comparer = BY_MEAN) -> Result:
    """Judge that `first` is under `second` at every point, on paired trials."""
    lower = by.signs(second - first)
    ours, theirs = by.centres(first), by.centres(second)
    closeness = (ours - theirs) / np.maximum(np.abs(ours) + np.abs(theirs), np.finfo(float).tiny)
    i = int(np.lexsort((-closeness, lower))[0])
    facts: dict[str, Any] = {"at": points[i], "values": (ours[i], theirs[i])}
    facts |= {"count": int(np.sum(lower == lower[i])), "points": len(lower)}
    if lower[i] < 0:
        return violated("comparison.higher", **facts)
    if lower[i] == 0:
        return inconclusive("comparison.noisy", by.shortfall(second - first), **facts)
    return holds("comparison.lower", **facts)
