"""Rules for shapes and comparisons, from simultaneous intervals of paired differences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array, Limits, mean_limits, miss_chance, quantile_limits
from verify.verdicts.judgement import SOME_TRIALS, Judgement, undecided


class Comparer(NamedTuple):
    """How rows are compared: by their mean or their median, and in one look or one of several."""

    statistic: str = "mean"
    sequential: bool = False

    def centres(self, samples: Array) -> Array:
        return (np.median if self.statistic == "median" else np.mean)(samples, axis=1)

    def limits(self, differences: Array) -> Limits:
        risk = miss_chance(differences.shape[1], self.sequential, self.statistic) / len(differences)
        return (quantile_limits if self.statistic == "median" else mean_limits)(differences, risk)

    def signs(self, differences: Array) -> Array:
        """Return +1 or -1 for each row whose sign is established, and 0 for the others."""
        _, low, high = self.limits(differences)
        return (low > 0).astype(float) - (high < 0)

    def raised(self, samples: Array, allowance: float) -> Array:
        """Return each row, higher by that share of its size."""
        return samples * (1 + allowance * np.sign(self.centres(samples)))[:, None]

    def undecided(self, reason: str, differences: Array) -> Judgement:
        """The claim is that every row is positive."""
        centre, low, high = self.limits(differences)
        return undecided(reason, centre, np.where(centre > 0, centre - low, high - centre))


BY_MEAN = Comparer()


def judge_monotone(
    samples: Array, direction: int, points: Sequence[str], by: Comparer = BY_MEAN, allowance: float = 0
) -> Judgement:
    """Judge that the rows rise (direction +1) or fall (-1) at every step, or nearly so with an allowance."""
    if allowance:
        return _nearly_monotone(samples, direction, points, by, allowance)
    changes = direction * np.diff(samples, axis=0)
    steps = by.signs(changes)
    right, wrong = ("rises", "falls")[::direction]
    if (steps < 0).any():
        i = int(np.argmin(steps))
        count = f"{int(np.sum(steps < 0))} of {len(steps)} steps"
        return Judgement(
            Verdict.VIOLATED, f"It {wrong} at {count}, first from {points[i]} to {points[i + 1]}."
        )
    if (steps == 0).any():
        i = int(np.argmin(steps))
        return by.undecided(
            f"It {right} at {int(steps.sum())} of {len(steps)} steps; noise hides the sign of the others, "
            f"first from {points[i]} to {points[i + 1]}.",
            changes,
        )
    return Judgement(Verdict.HOLDS, f"It {right} at every step from {points[0]} to {points[-1]}.")


def _nearly_monotone(
    samples: Array, direction: int, points: Sequence[str], by: Comparer, allowance: float
) -> Judgement:
    """Each row is compared with every earlier one, since small steps the wrong way could add up."""
    earlier, later = np.triu_indices(len(samples), 1)
    falling = -direction * samples
    room = by.raised(falling, allowance)[earlier] - falling[later]
    signs, wrong = by.signs(room), "falls" if direction > 0 else "rises"
    worst = np.lexsort((by.centres(room), signs))[0]
    stretch = f"by more than {100 * allowance:g}% from {points[earlier[worst]]} to {points[later[worst]]}"
    if signs[worst] < 0:
        return Judgement(Verdict.VIOLATED, f"It {wrong} {stretch}.")
    if signs[worst] == 0:
        return by.undecided(f"Noise hides whether it {wrong} {stretch}.", room)
    first, last = by.centres(samples)[[0, -1]]
    return Judgement(
        Verdict.HOLDS,
        f"It goes from {first:.3g} at {points[0]} to {last:.3g} at {points[-1]}, "
        f"and never {wrong} by more than {100 * allowance:g}%.",
    )


def peak_range(samples: Array, by: Comparer = BY_MEAN) -> tuple[int, int]:
    """Return the first and last row that could be the highest."""
    candidates = np.flatnonzero(by.signs(samples - samples[np.argmax(by.centres(samples))]) >= 0)
    return int(candidates[0]), int(candidates[-1])


def judge_unimodal(
    samples: Array, points: Sequence[str], by: Comparer = BY_MEAN, allowance: float = 0
) -> Judgement:
    """Judge that the rows rise, then fall. A dip within the allowance does not count."""
    changes = np.diff(samples, axis=0)
    steps = by.signs(changes)
    up, down, open_ = (np.flatnonzero(steps == sign) for sign in (1, -1, 0))
    if not allowance and len(up) and len(down) and down[0] < up[-1]:
        again = up[up > down[0]][0]
        return Judgement(
            Verdict.VIOLATED, f"It falls after {points[down[0]]}, then rises again after {points[again]}."
        )
    if len(steps) in (len(up), len(down)):
        trend = "rises" if len(up) else "falls"
        return Judgement(Verdict.VIOLATED, f"It only {trend} from {points[0]} to {points[-1]}.")
    if allowance:
        return _nearly_unimodal(samples, points, by, allowance)
    if len(up) and len(down) and down[0] - up[-1] - 1 == len(open_):
        # One open step between the rise and the fall cannot hide a dip; nor can several that bend downward.
        top = samples[up[-1] + 1 : down[0] + 1]
        if len(open_) < 2 or (by.signs(np.diff(top, 2, axis=0)) < 0).all():
            first, last = peak_range(samples, by)
            place = _between(points[first], points[last])
            return Judgement(Verdict.HOLDS, f"It rises, then falls; the highest point is {place}.")
    # The step that is hardest to tell can stay open, since it may be the top.
    clearest = open_[np.argsort(-np.abs(by.centres(changes[open_])))][: max(1, len(open_) - 1)]
    return by.undecided(
        f"Noise hides the sign of {len(open_)} of {len(steps)} steps, first after {points[open_[0]]}.",
        changes[clearest] * np.sign(by.centres(changes[clearest]))[:, None],
    )


def _nearly_unimodal(samples: Array, points: Sequence[str], by: Comparer, allowance: float) -> Judgement:
    """A dip is a row that some earlier row and some later one both exceed by more than the allowance."""
    count = len(samples)
    room = (by.raised(samples, allowance)[:, None] - samples).reshape(count**2, -1)
    signs = by.signs(room).reshape(count, count)
    # For each inner row: +1 if it is shown to be no dip, and -1 if it is shown to be one.
    inner = np.array([max(signs[i, :i].min(), signs[i, i + 1 :].min()) for i in range(1, count - 1)])
    dip = f"dips by more than {100 * allowance:g}% at {points[1 + inner.argmin()]}"
    if inner.min() < 0:
        return Judgement(Verdict.VIOLATED, f"It {dip}.")
    if inner.min() == 0:
        return Judgement(Verdict.INCONCLUSIVE, f"Noise hides whether it {dip}.", SOME_TRIALS)
    first, last = peak_range(samples, by)
    if first == last and first in (0, count - 1):
        return Judgement(Verdict.VIOLATED, f"It is highest at an end, {points[first]}.")
    if first == 0 or last == count - 1:
        return Judgement(Verdict.INCONCLUSIVE, "Noise hides whether it is highest at an end.", SOME_TRIALS)
    return Judgement(
        Verdict.HOLDS,
        f"It rises, then falls, with no dip of more than {100 * allowance:g}%; "
        f"the highest point is {_between(points[first], points[last])}.",
    )


def _between(first: str, last: str) -> str:
    return f"at {first}" if first == last else f"between {first} and {last}"


def judge_peak(
    samples: Array, peak: int, points: Sequence[str], by: Comparer = BY_MEAN, allowance: float = 0
) -> Judgement:
    """Judge that no other row is higher than row `peak`, by more than the allowance."""
    others = np.delete(np.arange(len(samples)), peak)
    leads = by.raised(samples, allowance)[peak] - samples[others]
    above, centres = by.signs(leads), by.centres(samples)

    def against(rivals: np.ndarray) -> str:
        rival = rivals[np.argmax(centres[rivals])]
        return f"the {by.statistic} is {centres[peak]:.3g} there and {centres[rival]:.3g} at {points[rival]}"

    if (above < 0).any():
        return Judgement(
            Verdict.VIOLATED, f"The peak is not at {points[peak]}: {against(others[above < 0])}."
        )
    if (above == 0).any():
        reason = f"Noise hides whether {points[peak]} is the peak: {against(others[above == 0])}."
        return by.undecided(reason, leads)
    within = f", to within {100 * allowance:g}%" if allowance else ""
    return Judgement(
        Verdict.HOLDS, f"The peak is at {points[peak]}{within}: {against(others)}, the highest of the rest."
    )


def judge_lower(first: Array, second: Array, points: Sequence[str], by: Comparer = BY_MEAN) -> Judgement:
    """Judge that `first` is under `second` at every point, on paired trials."""
    lower = by.signs(second - first)
    ours, theirs = by.centres(first), by.centres(second)
    closeness = (ours - theirs) / np.maximum(np.abs(ours) + np.abs(theirs), np.finfo(float).tiny)
    i = int(np.lexsort((-closeness, lower))[0])
    at, share = (
        f"{points[i]}: {ours[i]:.3g} against {theirs[i]:.3g}",
        f"{np.sum(lower == lower[i])} of {len(lower)}",
    )
    if lower[i] < 0:
        return Judgement(Verdict.VIOLATED, f"It is higher at {share} points, most of all at {at}.")
    if lower[i] == 0:
        return by.undecided(f"Noise hides which is lower at {share} points, such as {at}.", second - first)
    return Judgement(Verdict.HOLDS, f"It is lower at every point; closest at {at}.")
