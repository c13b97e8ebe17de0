"""The check of a bound with a hidden constant."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from verify.checks.base import Check, Finding
from verify.checks.bounds import Limit
from verify.checks.curves import Record, curve, series_curve
from verify.checks.series import Series
from verify.formula import Formula
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.rate import Rate, check_span, judge_rate
from verify.verdicts.verdict import Judgement, Verdict


@dataclass(frozen=True, kw_only=True)
class RateCheck(Check):
    """measured = O(bound). If the `untrained` risk meets the bound too, it is flagged as vacuous."""

    kind = "rate"
    bound: Limit = field(default_factory=lambda: Limit(Formula("1")))
    untrained: Series | None = None

    def __post_init__(self) -> None:
        check_span(self.measured.sweep.x)

    def series(self) -> Iterator[Series]:
        yield from super().series()
        yield from self.bound.constants.values()
        if self.untrained is not None:
            yield self.untrained

    def find(self, data: Measurements) -> Finding:
        sweep, samples = self.measured.sweep, self.measured.samples(data)
        shape = self.bound.shape(sweep, data)
        rate = judge_rate(sweep.x, samples, shape, to_zero=sweep.to_zero)
        details = rate_details(rate) | self._constant(samples, data)
        curves = [curve("bound", "bound, scaled to touch", sweep.x, shape * (rate.constant or 1))]
        if self.untrained is not None:
            idle = judge_rate(sweep.x, self.untrained.samples(data), shape, to_zero=sweep.to_zero)
            details["vacuous"] = rate.verdict == idle.verdict == Verdict.HOLDS
            curves.append(series_curve("reference", self.untrained, data))
        return Finding(Judgement(rate.verdict, rate.reason), details, curves)

    def _constant(self, samples: Array, data: Measurements) -> Record:
        """The hidden constant: what is left once the bound's own measured constants are put in."""
        bound = self.bound.values(self.measured.sweep, data, gaps=True)
        valid = bound > 0  # outside its step-size condition a bound has no value
        if not valid.any():
            return {"constant": None, "constant_stderr": None}
        ratios = samples[valid] / bound[valid, None]
        worst = np.argmax(ratios.mean(axis=1))
        return {"constant": ratios[worst].mean(), "constant_stderr": standard_errors(ratios)[worst]}


def rate_details(rate: Rate) -> Record:
    names = (
        "tightness",
        "exponent",
        "interval",
        "bound_exponent",
        "constant",
        "constant_stderr",
        "local_slopes",
    )
    return {name: getattr(rate, name) for name in names}
