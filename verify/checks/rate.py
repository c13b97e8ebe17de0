"""The statement of a bound with a hidden constant."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from verify.checks.check import Evidence
from verify.checks.curves import curves_of
from verify.checks.evaluated import Evaluated
from verify.checks.series import Series
from verify.results.records import Curve, Details
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Rows, standard_errors
from verify.verdicts.judgement import Judgement
from verify.verdicts.rate import Rate, in_light_of, judge_rate


@dataclass(frozen=True)
class BigO:
    """measured = O(bound). It is flagged as vacuous if the `untrained` model meets the bound too.

    The path of the `reference` curve starts with the measured one, and may go further.
    """

    kind: ClassVar[str] = "rate"
    bound: Evaluated
    untrained: Series | None = None
    reference: Series | None = None

    def rate(self, series: Series, data: Measurements) -> Rate:
        path = series.path
        bound = self.bound.as_rate(data, path)
        return judge_rate(path.x, series.rows(data), bound, to_zero=bool(path.to_zero), paired=path.paired)

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        rate = self.rate(measured, data)
        judgement = Judgement(rate.verdict, rate.reason)
        details = {name: value for name, value in vars(rate).items() if name in Details.model_fields}
        details |= self._constant(measured.rows(data), data) | {"to_zero": bool(measured.path.to_zero)}
        reach = measured.path
        curves = []
        if self.reference and np.isfinite(predicted := self.reference.samples(data.with_gaps())).all():
            reach = self.reference.path
            curves += curves_of("predicted", {"predicted": self.reference}, data)
            judgement = in_light_of(rate, reach.x, predicted.mean(axis=1), self.bound.as_rate(data, reach))
        if self.untrained:
            is_met_untrained = self.rate(self.untrained, data).verdict == Verdict.HOLDS
            details["vacuous"] = rate.verdict == Verdict.HOLDS and is_met_untrained
            curves += curves_of("reference", {"untrained risk": self.untrained}, data)
        scaled = self.bound.as_rate(data, reach) * _drawn_scale(rate)
        bound = Curve(role="bound", label="bound, scaled to touch", x=reach.x, y=scaled)
        return Evidence(judgement, Details(**details), [bound, *curves])

    def _constant(self, rows: Rows, data: Measurements) -> dict[str, float | None]:
        """The hidden constant: what is left once the bound's own measured constants are put in."""
        ratios = [
            row / bound for row, bound in zip(rows, self.bound.at_means(data), strict=True) if bound > 0
        ]
        if not ratios:
            return {"constant": None, "constant_stderr": None}
        worst = max(ratios, key=np.mean)
        return {"constant": worst.mean(), "constant_stderr": standard_errors([worst])[0]}


def _drawn_scale(rate: Rate) -> float:
    """The bound is drawn over the measurements, or if it is violated through the first one."""
    return (rate.mean[0] / rate.bound[0] if rate.verdict == Verdict.VIOLATED else rate.constant) or 1
