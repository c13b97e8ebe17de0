"""Checks of a curve's shape, and of one curve against another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from verify.checks.base import Check, Finding
from verify.checks.curves import series_curve
from verify.checks.series import Series
from verify.running.measurements import Measurements
from verify.verdicts.shape import judge_lower, judge_monotone, judge_peak, judge_unimodal, peak_range


@dataclass(frozen=True, kw_only=True)
class MonotoneCheck(Check):
    """The curve rises (direction +1) or falls (-1) at every step."""

    kind = "shape"
    direction: int

    def find(self, data: Measurements) -> Finding:
        points = self.measured.sweep.points
        return Finding(judge_monotone(self.measured.samples(data), self.direction, points, self.statistic))


@dataclass(frozen=True, kw_only=True)
class UnimodalCheck(Check):
    """The curve rises, then falls."""

    kind = "shape"

    def find(self, data: Measurements) -> Finding:
        sweep, samples = self.measured.sweep, self.measured.samples(data)
        peak = sweep.x[list(peak_range(samples, self.statistic))]
        return Finding(judge_unimodal(samples, sweep.points, self.statistic), {"peak": peak})


@dataclass(frozen=True, kw_only=True)
class PeakCheck(Check):
    """Within `window`, the curve is highest at `at`."""

    kind = "shape"
    at: float
    window: tuple[float, float] = (-np.inf, np.inf)

    def find(self, data: Measurements) -> Finding:
        sweep = self.measured.sweep
        inside = (sweep.x >= self.window[0]) & (sweep.x <= self.window[1])
        x, samples = sweep.x[inside], self.measured.samples(data)[inside]
        points = np.array(sweep.points)[inside].tolist()
        judgement = judge_peak(samples, x.tolist().index(self.at), points, self.statistic)
        return Finding(judgement, {"peak": x[list(peak_range(samples, self.statistic))]})


@dataclass(frozen=True, kw_only=True)
class ComparisonCheck(Check):
    """The curve is under its rival at every point, on the same draws."""

    kind = "comparison"
    rival: Series

    def series(self) -> Iterator[Series]:
        yield from super().series()
        yield self.rival

    def on_fresh_draws(self) -> Self:
        return replace(super().on_fresh_draws(), rival=self.rival.on_fresh_draws())

    def find(self, data: Measurements) -> Finding:
        samples = self.measured.samples(data), self.rival.samples(data)
        judgement = judge_lower(*samples, self.measured.sweep.points, self.statistic)
        return Finding(judgement, curves=[series_curve("rival", self.rival, data)])
