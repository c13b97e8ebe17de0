"""The reasons for the verdict on an inequality, an equality or a count, as sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from verify.formulas.names import display_position as place
from verify.report.words.phrases import (
    Sentence,
    digits_apart,
    percent,
    ratio_with_error,
)
from verify.verdicts.intervals import MIN_TRIALS
from verify.verdicts.result import Position, Side

WRONG_SIDE = {Side.UPPER: "above", Side.LOWER: "under"}
RIGHT_SIDE = {Side.UPPER: "under", Side.LOWER: "above"}


def _limits(mean: float, low: float, high: float, *, digits: int = 3) -> str:
    centre, first, last = (f"{each:.{digits}g}" for each in (mean, low, high))
    return (
        centre if not 1e-9 * max(abs(mean), 1e-3) <= high - low < np.inf else f"{centre} ({first} to {last})"
    )


def _value_or_mean(facts: Mapping[str, Any]) -> str:
    return "value" if facts["is_exact"] else "mean"


def _against(at: Position, mean: Sequence[float], bound: float, **others: object) -> str:
    (centre, low, high), digits = mean, digits_apart(mean[0], bound)
    return f"at {place(at)}: {_limits(centre, low, high, digits=digits)} against {bound:.{digits}g}"


def _lacks_trials(limits: Sequence[float]) -> str:
    is_unknown = not np.isfinite(limits).all()
    return f" It takes {MIN_TRIALS} trials to tell how far off a mean may be." if is_unknown else ""


def _extreme_ratio(ratio: float, stderr: float, of_quantile: bool, side: Side, at: Position) -> str:
    extreme, of = "largest" if side == Side.UPPER else "smallest", "of that quantile " if of_quantile else ""
    size = ratio_with_error(ratio, stderr)
    return f"The {extreme} ratio {of}to the bound is {size}, at {place(at)}."


def _gap(at: Position, gap: Sequence[float], allowance: float) -> str:
    return f"gap is {_limits(*gap)} at {place(at)}; the allowance is ±{allowance:g}.{_lacks_trials(gap)}"


def _failures(at: Position, failures: float, runs: float, limits: Sequence[float], allowed: float) -> str:
    low, high = (percent(float(f"{each:.2g}")) for each in limits)
    share = f"the true share is {f'between {low} and' if limits[0] else 'at most'} {high}"
    counted = f"{failures:,.0f} of {runs:,.0f} runs break the bound"
    return f"at {place(at)}: {counted}, so {share}; the claim allows {percent(float(f'{allowed:.3g}'))}."


def _count(values: Sequence[float]) -> str:
    number = "is 1 distinct value" if len(values) == 1 else f"are {len(values)} distinct values"
    return f"There {number}: {', '.join(f'{value:.3g}' for value in values)}."


SENTENCES: dict[str, Sentence] = {
    "inequality.broken": lambda **f: (
        f"The {_value_or_mean(f)} is {WRONG_SIDE[f['side']]} the bound {_against(**f)}."
    ),
    "inequality.noisy": lambda **f: (
        f"Noise may hide which side of the bound the mean is on, {_against(**f)}.{_lacks_trials(f['mean'])}"
    ),
    "inequality.met": lambda **f: (
        f"The {_value_or_mean(f)} is {RIGHT_SIDE[f['side']]} the bound at each measured point; closest {_against(**f)}."
    ),
    "inequality.heavy_tail": "The trials are so heavy-tailed (Hill estimate {tail:.2f}) that their mean may not exist.",
    "inequality.ratio": _extreme_ratio,
    "inequality.untrained": "At {count} of {points} points the untrained model meets it too.",
    "probability.broken": lambda **f: f"Runs fail too often {_failures(**f)}",
    "probability.noisy": lambda **f: f"There are too few runs to decide {_failures(**f)}",
    "probability.met": lambda **f: (
        f"Runs fail seldom enough at each measured point; closest {_failures(**f)}"
    ),
    "probability.never": "None of {runs:,} runs breaks the bound, but no sample can show that none ever does.",
    "probability.one_run": lambda trial, at, value, bound: (
        f"Trial {trial:,} breaks the bound at {place(at)}: {value:.6g} against {bound:.6g}. "
        "With probability 1, one run is enough."
    ),
    "equality.broken": lambda **f: f"The {_gap(**f)}",
    "equality.noisy": lambda **f: f"The {_gap(**f)}",
    "equality.met": lambda **f: f"The widest {_gap(**f)}",
    "count.found": _count,
    "count.noisy": "Noise hides whether two of the values agree to within {allowance:.0%}.",
    "unusable": lambda at: (
        f"The other side is 0 or infinite at {place(at)}, so nothing can be compared with it there."
    ),
}
