"""Statements that two things agree within an allowance: equalities and counts."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from verify.checks.check import Evidence
from verify.checks.curves import curves_of
from verify.checks.series import Series
from verify.results.records import Curve, Details
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.verdicts.count import judge_count
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.judgement import Judgement
from verify.verdicts.limits import judge_equality


@dataclass(frozen=True)
class Equals:
    """measured = other, within a relative allowance; an absolute one if the other side is 0 throughout."""

    kind: ClassVar[str] = "equality"
    other: Series
    legend: str
    allowance: float
    exact: bool = False

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        path, gaps, other = measured.path, measured.samples(data), self.other.samples(data)
        if other.any():
            curves = curves_of("predicted", {self.legend: self.other}, data)
            usable = np.isfinite(other).all(axis=1) & (other.mean(axis=1) != 0)
            if not usable.all():
                return Evidence(unusable(path.places[usable.argmin()]).judgement, curves=curves)
            gaps = _relative_gaps(gaps, other)
        else:
            curves = [Curve(role="bound", label="allowance", x=path.x, y=np.full(len(gaps), self.allowance))]
        details = Details(allowance=self.allowance, gaps=gaps.mean(axis=1), gap_stderrs=standard_errors(gaps))
        return Evidence(
            judge_equality(gaps, self.allowance, path.places, path.is_sequential, exact=self.exact),
            details,
            curves,
        )


@dataclass(frozen=True)
class Distinct:
    """The points have exactly `claimed` distinct means."""

    kind: ClassVar[str] = "count"
    claimed: int
    allowance: float

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        judgement, count = judge_count(
            measured.samples(data), self.claimed, self.allowance, measured.path.is_sequential
        )
        return Evidence(judgement, Details(count=count, allowance=self.allowance))


def _relative_gaps(ours: Array, other: Array) -> Array:
    """Samples with the mean and, to first order, the standard error of mean(ours) / mean(other) - 1."""
    scale = other.mean(axis=1, keepdims=True)
    ratio = ours.mean(axis=1, keepdims=True) / scale
    return ratio - 1 + (ours - ratio * other) / scale


def unusable(place: str) -> Evidence:
    reason = f"The other side is 0 or infinite at {place}, so nothing can be compared with it there."
    return Evidence(Judgement(Verdict.INCONCLUSIVE, reason))
