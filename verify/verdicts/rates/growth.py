"""The one rule for a rate. Each way of estimating gives an interval for the ratio's slope in the limit."""

from typing import NamedTuple

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array
from verify.verdicts.rates.scale import Scale
from verify.verdicts.result import NOTHING, Result, Shortfall, Side, because

TOLERANCE = 0.1  # on the exponent
RESOLUTION = 0.15  # growth this fast must not pass, however many looks it gets
MARGIN = RESOLUTION - TOLERANCE  # taken off a limit that need only stay under the resolution


class Interval(NamedTuple):
    low: float
    high: float


class Growth(NamedTuple):
    """The slope of measurement / bound in logs; for a lower bound, of its inverse. Above 0 is against the claim.

    slope: as it was measured, which is `weights` times the log of the ratio, within its `interval`.
    limit: where the slope may end up beyond the measured sizes. It contains the interval.
    cause, shortfall: the reason code and the remedy, should the limit not decide.
    is_local: the slope is that of the last step.
    is_drifting: it still changes. is_slowing: it does so downwards.
    """

    slope: float
    interval: Interval
    limit: Interval
    weights: Array
    cause: str
    shortfall: Shortfall
    is_local: bool = False
    is_drifting: bool = False
    is_slowing: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.limit.high <= TOLERANCE:
            return Verdict.HOLDS
        return Verdict.VIOLATED if self.limit.low > TOLERANCE else Verdict.INCONCLUSIVE


def judge_growth(growth: Growth, side: Side, scale: Scale) -> Result:
    code, shortfall = {
        Verdict.HOLDS: ("rate.flat", NOTHING),
        Verdict.VIOLATED: ("rate.rising", Shortfall(range=growth.is_slowing)),
        Verdict.INCONCLUSIVE: (growth.cause, growth.shortfall),
    }[growth.verdict]
    slope = scale.shown(side, growth.slope, *growth.interval)
    return Result(growth.verdict, (because(code, slope=slope, is_local=growth.is_local),), shortfall)
