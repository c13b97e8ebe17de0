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
from verify.verdicts.rate import TOLERANCE, Rate, judge_rate
from verify.verdicts.reference import in_light_of

DRAWN_REACH = 16  # times the largest size; a longer reference curve would leave the measurements no room


@dataclass(frozen=True)
class BigO:
    """measured = O(bound). It is flagged as vacuous if the `untrained` model meets the bound too.

    A risk that `starts_at_zero`, as a variance does, cannot be compared so. Of its bound it is only said whether
    it falls. The path of the `reference` curve starts with the measured one, and may go further.
    """

    kind: ClassVar[str] = "rate"
    bound: Evaluated
    untrained: Series | None = None
    reference: Series | None = None
    starts_at_zero: bool = False

    def rate(self, series: Series, data: Measurements, *, is_last_look: bool = False) -> Rate:
        path = series.path
        bound = self.bound.as_rate(data, path)
        return judge_rate(
            path.x,
            series.rows(data),
            bound,
            to_zero=bool(path.to_zero),
            paired=path.paired,
            sequential=path.is_sequential and not is_last_look,
        )

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        rate = self.rate(measured, data)
        path = drawn = measured.path
        curves = []
        if self.reference and np.isfinite(predicted := self.reference.samples(data.with_gaps())).all():
            far = self.reference.path
            rate = in_light_of(rate, far.x, predicted.mean(axis=1), self.bound.as_rate(data, far))
            drawn = far.first(int(np.sum(far.x <= DRAWN_REACH * path.x[-1])))
            curves.append(
                Curve(
                    role="predicted", label="predicted", x=drawn.x, y=predicted.mean(axis=1)[: len(drawn.x)]
                )
            )
        details = {name: value for name, value in vars(rate).items() if name in Details.model_fields}
        details |= self._constant(measured.rows(data), data) | {
            "to_zero": bool(path.to_zero),
            "vacuous": False,
        }
        if self.untrained:
            untrained = self.rate(self.untrained, data, is_last_look=True)  # it gets no looks of its own
            details["vacuous"] = {rate.verdict, untrained.verdict} == {Verdict.HOLDS}
            curves += curves_of("reference", {"untrained risk": self.untrained}, data)
        if self.starts_at_zero:
            details["bound_falls"] = rate.bound_exponent < -TOLERANCE
        scaled = self.bound.as_rate(data, drawn) * _drawn_scale(rate)
        bound = Curve(role="bound", label="bound, scaled to touch", x=drawn.x, y=scaled)
        return Evidence(
            Judgement(rate.verdict, rate.reason, rate.shortfall), Details(**details), [bound, *curves]
        )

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
