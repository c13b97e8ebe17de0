"""What a rule returns: a verdict, with its reasons as codes and numbers. report/sentences.py words them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from verify.results.records import AssumptionRecord
from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array

Position = Mapping[str, Any]  # the value of each variable at one point, as in {"n": 64}


class Side(IntEnum):
    """Where a bound claims to lie. A lower bound is an upper one with every sign turned."""

    UPPER = 1
    LOWER = -1


class Shortfall(NamedTuple):
    """What an undecided verdict lacks, or what would make a decided one surer.

    trials: how many times as many should settle it; inf if that is unknown, and None if they cannot help.
    range: a longer sweep may settle it.
    """

    trials: float | None = None
    range: bool = False


NOTHING = Shortfall()
SOME_TRIALS = Shortfall(np.inf)


class Reason(NamedTuple):
    """One piece of evidence: a code such as "rate.rising", and the numbers that go with it."""

    code: str
    facts: Mapping[str, Any]


def because(code: str, **facts: Any) -> Reason:
    return Reason(code, facts)


@dataclass(frozen=True, eq=False)
class Result:
    """A verdict and its evidence. `details` are numbers, by their keys in results.json."""

    verdict: Verdict
    reasons: tuple[Reason, ...] = ()
    shortfall: Shortfall = NOTHING
    details: Mapping[str, Any] = field(default_factory=dict)
    assumptions: tuple[AssumptionRecord, ...] = ()

    @property
    def codes(self) -> list[str]:
        return [reason.code for reason in self.reasons]

    def with_verdict_of(self, other: "Result") -> Self:
        """Return the same numbers, with the other's verdict, reasons and shortfall."""
        return replace(self, verdict=other.verdict, reasons=other.reasons, shortfall=other.shortfall)

    def adding(self, *reasons: Reason) -> Self:
        return replace(self, reasons=(*self.reasons, *reasons))

    def with_details(self, **details: Any) -> Self:
        return replace(self, details={**self.details, **details})

    def in_doubt(self, reason: Reason, shortfall: Shortfall = NOTHING) -> Self:
        """Return it as inconclusive, for one more reason."""
        return self.with_verdict_of(Result(Verdict.INCONCLUSIVE, (*self.reasons, reason), shortfall))


def holds(code: str, shortfall: Shortfall = NOTHING, **facts: Any) -> Result:
    return Result(Verdict.HOLDS, (Reason(code, facts),), shortfall)


def violated(code: str, shortfall: Shortfall = NOTHING, **facts: Any) -> Result:
    return Result(Verdict.VIOLATED, (Reason(code, facts),), shortfall)


def inconclusive(code: str, shortfall: Shortfall = NOTHING, **facts: Any) -> Result:
    return Result(Verdict.INCONCLUSIVE, (Reason(code, facts),), shortfall)


def trials_to_settle(margin: Array, reach: Array, pace: Array | int = 2) -> Shortfall:
    """Guess the factor on the trials, where intervals `reach` across thresholds that lie a `margin` away.

    If the estimates stay where they are, one on the wrong side (a negative margin) is enough to settle it.
    Otherwise every interval has to shrink inside its margin. Intervals shrink as the `pace`-th root of the trials.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        factors = np.nan_to_num(np.abs(reach / margin) ** pace, nan=np.inf, posinf=np.inf)
    return Shortfall(float(factors[margin < 0].min() if (margin < 0).any() else factors.max()))
