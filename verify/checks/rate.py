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
from verify.verdicts.rate import Rate, check_span, drawn_scale, in_light_of, judge_rate
from verify.verdicts.verdict import Judgement, Verdict


@dataclass(frozen=True, kw_only=True)
class RateCheck(Check):
    """measured = O(bound). If the `untrained` risk meets the bound too, it is flagged as vacuous.

    A `prediction` is drawn beside it. Its sweep starts with the measured one, and may go further.
    """

    kind = "rate"
    bound: Limit = field(default_factory=lambda: Limit(Formula("1")))
    untrained: Series | None = None
    prediction: Series | None = None

    def __post_init__(self) -> None:
        check_span(self.measured.sweep.x)

    def series(self) -> Iterator[Series]:
        yield from super().series()
        yield from self.bound.constants.values()
        yield from filter(None, (self.untrained, self.prediction))

    def find(self, data: Measurements) -> Finding:
        sweep, samples = self.measured.sweep, self.measured.samples(data)
        shape = self.bound.shape(sweep, data)
        rate = judge_rate(sweep.x, samples, shape, to_zero=sweep.to_zero)
        details = rate_details(rate) | self._constant(samples, data)
        judgement, reach, curves = Judgement(rate.verdict, rate.reason), sweep, []
        if self.prediction is not None and np.isfinite(predicted := self.prediction.samples(data)).all():
            reach = self.prediction.sweep
            curves.append(series_curve("predicted", self.prediction, data))
            judgement = in_light_of(rate, reach.x, predicted.mean(axis=1), self.bound.shape(reach, data))
        scaled = self.bound.shape(reach, data) * drawn_scale(rate)
        curves.insert(0, curve("bound", "bound, scaled to touch", reach.x, scaled))
        if self.untrained is not None:
            idle = judge_rate(sweep.x, self.untrained.samples(data), shape, to_zero=sweep.to_zero)
            details["vacuous"] = rate.verdict == idle.verdict == Verdict.HOLDS
            curves.append(series_curve("reference", self.untrained, data))
        return Finding(judgement, details, curves)

    def _constant(self, samples: Array, data: Measurements) -> Record:
        """The hidden constant: what is left once the bound's own measured constants are put in."""
        bound = self.bound.values(self.measured.sweep, data)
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
