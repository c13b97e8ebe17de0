"""Statements of a curve's shape, and of one curve against another."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from verify.checks.check import Evidence
from verify.checks.curves import curves_of
from verify.checks.series import Series
from verify.results.records import Details
from verify.running.measurements import Measurements
from verify.verdicts.shape import (
    Comparer,
    judge_lower,
    judge_monotone,
    judge_peak,
    judge_unimodal,
    peak_range,
)


@dataclass(frozen=True)
class Shape:
    """`name` is increasing, decreasing, unimodal, or peak: highest `at` one x, within a `window`.

    A departure from it by no more than the share `allowance` does not count.
    """

    kind: ClassVar[str] = "shape"
    name: str
    statistic: str
    at: float | None = None
    window: tuple[float, float] = (-np.inf, np.inf)
    allowance: float = 0.0

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        path = measured.path
        inside = (path.x >= self.window[0]) & (path.x <= self.window[1])
        x = path.x[inside]
        samples = measured.samples(data)[inside]
        by = Comparer(self.statistic, path.is_sequential)
        places = np.array(path.places)[inside].tolist()
        stated: dict[str, Any] = {"allowance": self.allowance} if self.allowance else {}
        if self.name in ("increasing", "decreasing"):
            direction = 1 if self.name == "increasing" else -1
            return Evidence(judge_monotone(samples, direction, places, by, self.allowance), Details(**stated))
        details = Details(peak=x[list(peak_range(samples, by))], **stated)
        if self.name == "unimodal":
            return Evidence(judge_unimodal(samples, places, by, self.allowance), details)
        return Evidence(judge_peak(samples, x.tolist().index(self.at), places, by, self.allowance), details)


@dataclass(frozen=True)
class Beats:
    """The curve is under its rival at every point, on the same draws."""

    kind: ClassVar[str] = "comparison"
    rival: Series
    legend: str
    statistic: str

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        ours, theirs = np.broadcast_arrays(measured.samples(data), self.rival.samples(data))
        judgement = judge_lower(
            ours, theirs, measured.path.places, Comparer(self.statistic, measured.path.is_sequential)
        )
        return Evidence(judgement, curves=curves_of("rival", {self.legend: self.rival}, data))
