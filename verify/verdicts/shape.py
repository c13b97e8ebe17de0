"""Rules for shapes and comparisons, from simultaneous intervals of paired differences."""

from collections.abc import Sequence

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import MISS_CHANCE, Array, mean_limits, median_limits
from verify.verdicts.judgement import Judgement


def signs(differences: Array, statistic: str = "mean") -> Array:
    """Return +1 or -1 for each row whose sign is established, and 0 for the others."""
    limits = median_limits if statistic == "median" else mean_limits
    _, low, high = limits(differences, MISS_CHANCE / len(differences))
    return (low > 0).astype(float) - (high < 0)


def judge_monotone(
    samples: Array, direction: int, points: Sequence[str], statistic: str = "mean"
) -> Judgement:
    """Judge that the rows rise (direction +1) or fall (-1) at every step."""
    steps = direction * signs(np.diff(samples, axis=0), statistic)
    right, wrong = ("rises", "falls")[::direction]
    if (steps < 0).any():
        i = int(np.argmin(steps))
        count = f"{int(np.sum(steps < 0))} of {len(steps)} steps"
        return Judgement(
            Verdict.VIOLATED, f"It {wrong} at {count}, first from {points[i]} to {points[i + 1]}."
        )
    if (steps == 0).any():
        i = int(np.argmin(steps))
        return Judgement(
            Verdict.INCONCLUSIVE,
            f"It {right} at {int(steps.sum())} of {len(steps)} steps; noise hides the sign of the others, "
            f"first from {points[i]} to {points[i + 1]}. Add trials.",
        )
    return Judgement(Verdict.HOLDS, f"It {right} at every step from {points[0]} to {points[-1]}.")


def peak_range(samples: Array, statistic: str = "mean") -> tuple[int, int]:
    """Return the first and last row that could be the highest."""
    centres = (np.median if statistic == "median" else np.mean)(samples, axis=1)
    candidates = np.flatnonzero(signs(samples - samples[np.argmax(centres)], statistic) >= 0)
    return int(candidates[0]), int(candidates[-1])


def judge_unimodal(samples: Array, points: Sequence[str], statistic: str = "mean") -> Judgement:
    """Judge that the rows rise, then fall."""
    steps = signs(np.diff(samples, axis=0), statistic)
    up, down, open_ = (np.flatnonzero(steps == sign) for sign in (1, -1, 0))
    if len(up) and len(down) and down[0] < up[-1]:
        again = up[up > down[0]][0]
        return Judgement(
            Verdict.VIOLATED, f"It falls after {points[down[0]]}, then rises again after {points[again]}."
        )
    if len(steps) in (len(up), len(down)):
        trend = "rises" if len(up) else "falls"
        return Judgement(Verdict.VIOLATED, f"It only {trend} from {points[0]} to {points[-1]}.")
    if len(up) and len(down) and down[0] - up[-1] - 1 == len(open_):
        # One open step between the rise and the fall cannot hide a dip; nor can several that bend downward.
        top = samples[up[-1] + 1 : down[0] + 1]
        if len(open_) < 2 or (signs(np.diff(top, 2, axis=0), statistic) < 0).all():
            first, last = peak_range(samples, statistic)
            place = f"at {points[first]}" if first == last else f"between {points[first]} and {points[last]}"
            return Judgement(Verdict.HOLDS, f"It rises, then falls; the highest point is {place}.")
    return Judgement(
        Verdict.INCONCLUSIVE,
        f"Noise hides the sign of {len(open_)} of {len(steps)} steps, first after {points[open_[0]]}. Add trials.",
    )


def judge_peak(samples: Array, peak: int, points: Sequence[str], statistic: str = "mean") -> Judgement:
    """Judge that row `peak` is higher than every other row."""
    others = np.delete(np.arange(len(samples)), peak)
    above = signs(samples[peak] - samples[others], statistic)
    centres = (np.median if statistic == "median" else np.mean)(samples, axis=1)

    def against(rivals: np.ndarray) -> str:
        rival = rivals[np.argmax(centres[rivals])]
        return f"the {statistic} is {centres[peak]:.3g} there and {centres[rival]:.3g} at {points[rival]}"

    if (above < 0).any():
        return Judgement(
            Verdict.VIOLATED, f"The peak is not at {points[peak]}: {against(others[above < 0])}."
        )
    if (above == 0).any():
        reason = f"Noise hides whether {points[peak]} is the peak: {against(others[above == 0])}. Add trials."
        return Judgement(Verdict.INCONCLUSIVE, reason)
    return Judgement(Verdict.HOLDS, f"The peak is at {points[peak]}: {against(others)}, the next highest.")


def judge_lower(first: Array, second: Array, points: Sequence[str], statistic: str = "mean") -> Judgement:
    """Judge that `first` is under `second` at every point, on paired trials."""
    lower = signs(second - first, statistic)
    ours, theirs = (
        (np.median if statistic == "median" else np.mean)(rows, axis=1) for rows in (first, second)
    )
    closeness = (ours - theirs) / np.maximum(np.abs(ours) + np.abs(theirs), np.finfo(float).tiny)
    i = int(np.lexsort((-closeness, lower))[0])
    at, share = (
        f"{points[i]}: {ours[i]:.3g} against {theirs[i]:.3g}",
        f"{np.sum(lower == lower[i])} of {len(lower)}",
    )
    if lower[i] < 0:
        return Judgement(Verdict.VIOLATED, f"It is higher at {share} points, most of all at {at}.")
    if lower[i] == 0:
        return Judgement(
            Verdict.INCONCLUSIVE, f"Noise hides which is lower at {share} points, such as {at}. Add trials."
        )
    return Judgement(Verdict.HOLDS, f"It is lower at every point; closest at {at}.")
