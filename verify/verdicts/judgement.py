"""What a rule returns."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array

IF_EXACT = "If the values carry no noise, say so with exact or --exact."


class Side(IntEnum):
    """Where a bound claims to lie. A lower bound is an upper one with every sign turned."""

    UPPER = 1
    LOWER = -1


class Shortfall(NamedTuple):
    """What an undecided verdict lacks, or what would make a decided one surer.

    trials: how many times as many should settle it; inf if that is unknown, and None if they cannot help.
    range: a longer path may settle it.
    """

    trials: float | None = None
    range: bool = False


SOME_TRIALS = Shortfall(np.inf)


@dataclass(frozen=True)
class Judgement:
    """A verdict and the evidence for it, as a sentence."""

    verdict: Verdict
    reason: str
    shortfall: Shortfall = Shortfall()  # noqa: RUF009  (a tuple cannot change)


def undecided(reason: str, margin: Array, reach: Array, pace: Array | int = 2) -> Judgement:
    """Noise is in the way: intervals `reach` across thresholds from estimates that lie a `margin` inside them.

    If the estimates stay where they are, one on the wrong side (a negative margin) is enough to settle it.
    Otherwise every interval has to shrink inside its margin. Intervals shrink as the `pace`-th root of the trials.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        factors = np.nan_to_num(np.abs(reach / margin) ** pace, nan=np.inf, posinf=np.inf)
    factor = factors[margin < 0].min() if (margin < 0).any() else factors.max()
    return Judgement(Verdict.INCONCLUSIVE, reason, Shortfall(float(factor)))
