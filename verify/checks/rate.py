"""The statement of a bound with a hidden constant."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from verify.checks.check import Evidence
from verify.checks.curves import curves_of
from verify.checks.evaluated import Evaluated
from verify.checks.series import Series
from verify.results.records import Curve, Details
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.verdicts.growth import TOLERANCE
from verify.verdicts.intervals import Array
from verify.verdicts.judgement import Judgement, Side
from verify.verdicts.measured_rate import Rate, extreme_ratio
from verify.verdicts.rate import both_sides, judge_rate
from verify.verdicts.reference import in_light_of

DRAWN_REACH = 16  # times the largest size; a longer reference curve would leave the measurements no room


@dataclass(frozen=True, kw_only=True)
class BigO:
    """measured = O(bound), or Ω or Θ by its `sides`. With a `probability` it speaks of single runs.

    It is flagged as vacuous if the `untrained` model meets the bound too. A risk that `starts_at_zero`, as a
    variance does, cannot be compared so. Of its bound it is only said whether it falls. The path of the
    `reference` curve starts with the measured one, and may go further.
    """

    kind: ClassVar[str] = "rate"
    bound: Evaluated
    sides: tuple[Side, ...] = (Side.UPPER,)
    probability: Evaluated | None = None
    exact: bool = False
    untrained: Series | None = None
    reference: Series | None = None
    starts_at_zero: bool = False

    def rate(self, series: Series, data: Measurements) -> Rate:
        rates = [self._on_one_side(series, data, side) for side in self.sides]
        if self.reference and (predicted := self._predicted(data)) is not None:
            far = self.reference.path
            bound = self.bound.as_rate(data, far)
            rates = [
                in_light_of(r, far.x, predicted, bound, s) for r, s in zip(rates, self.sides, strict=True)
            ]
        return both_sides(*rates) if len(rates) > 1 else rates[0]

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        rate = self.rate(measured, data)
        path = drawn = measured.path
        curves = []
        if self.reference and (predicted := self._predicted(data)) is not None:
            far = self.reference.path
            drawn = far.first(int(np.sum(far.x <= DRAWN_REACH * path.x[-1])))
            curves.append(Curve(role="predicted", label="predicted", x=drawn.x, y=predicted[: len(drawn.x)]))
        details = (
            _details(rate) | self._constants(rate, data) | {"to_zero": bool(path.to_zero), "vacuous": False}
        )
        if self.untrained:  # it gets no looks of its own
            untrained = self._on_one_side(self.untrained, data, Side.UPPER, is_last_look=True)
            details["vacuous"] = {rate.verdict, untrained.verdict} == {Verdict.HOLDS}
            curves += curves_of("reference", {"untrained risk": self.untrained}, data)
        if self.starts_at_zero:
            details["bound_falls"] = rate.bound_exponent < -TOLERANCE
        scaled = self.bound.as_rate(data, drawn) * _drawn_scale(rate)
        scaled[np.isin(drawn.x, rate.left_out) | (scaled == 0)] = np.nan
        bound = Curve(role="bound", label="bound, scaled to touch", x=drawn.x, y=scaled)
        return Evidence(
            Judgement(rate.verdict, rate.reason, rate.shortfall),
            Details.model_validate(details),
            [bound, *curves],
        )

    def _on_one_side(
        self, series: Series, data: Measurements, side: Side, *, is_last_look: bool = False
    ) -> Rate:
        path = series.path
        bound = self.bound.as_rate(data, path)
        return judge_rate(
            path.x,
            series.rows(data),
            bound,
            to_zero=bool(path.to_zero),
            paired=path.paired,
            sequential=path.is_sequential and not is_last_look,
            side=side,
            probability=self.probability.at_means(data) if self.probability else None,
            exact=self.exact,
        )

    def _predicted(self, data: Measurements) -> Array | None:
        assert self.reference
        predicted = self.reference.samples(data.with_gaps())
        return predicted.mean(axis=1) if np.isfinite(predicted).all() else None

    def _constants(self, rate: Rate, data: Measurements) -> dict[str, Any]:
        """The hidden constant: what is left once the bound's own measured constants are put in."""
        bound = self.bound.at_means(data)[np.searchsorted(self.bound.path.x, rate.sizes)]
        bound[np.isin(rate.sizes, rate.left_out)] = np.nan
        constant, error = extreme_ratio(rate.mean, rate.stderr, bound, self.sides[0])
        return {"constant": constant, "constant_stderr": error}


def _details(rate: Rate) -> dict[str, Any]:
    details = {name: value for name, value in vars(rate).items() if name in Details.model_fields}
    if rate.contraction is None:
        return details | {"local_slopes": rate.read_slopes}
    return details | {"exponent": None, "interval": None, "bound_exponent": None, "local_slopes": ()}


def _drawn_scale(rate: Rate) -> float:
    """The bound is drawn against the measurements, or if it is violated through the first one."""
    return abs(rate.mean[0] / rate.bound[0] if rate.verdict == Verdict.VIOLATED else rate.constant) or 1
