"""Checks of claims with no hidden constant: inequalities, equalities and counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from verify.checks.base import Check, Finding
from verify.checks.bounds import Limit
from verify.checks.curves import curve, series_curve
from verify.checks.series import Series, relative_gap
from verify.running.measurements import Measurements
from verify.verdicts.count import judge_count
from verify.verdicts.intervals import standard_errors
from verify.verdicts.limits import judge_equality, judge_inequality
from verify.verdicts.verdict import Judgement, Verdict


@dataclass(frozen=True, kw_only=True)
class InequalityCheck(Check):
    """measured <= bound at every point."""

    kind = "inequality"
    bound: Limit

    def series(self) -> Iterator[Series]:
        yield from super().series()
        yield from self.bound.constants.values()

    def on_fresh_draws(self) -> Self:
        return replace(super().on_fresh_draws(), bound=self.bound.on_fresh_draws())

    def find(self, data: Measurements) -> Finding:
        sweep, trials = self.measured.sweep, self.bound.by_trial(self.measured.sweep, data)
        bound = trials.mean(axis=1)
        # A bound with measured parts is noisy too. Its noise moves to the samples, where the rule can see it.
        judgement = judge_inequality(
            self.measured.samples(data) - trials + bound[:, None], bound, sweep.points
        )
        return Finding(judgement, curves=[curve("bound", "bound", sweep.x, bound)])


@dataclass(frozen=True, kw_only=True)
class EqualityCheck(Check):
    """measured = other, within a relative allowance. Without `other`, measured = 0 within an absolute one."""

    kind = "equality"
    allowance: float
    other: Series | None = None

    def series(self) -> Iterator[Series]:
        yield from super().series()
        if self.other is not None:
            yield self.other

    def on_fresh_draws(self) -> Self:
        return replace(super().on_fresh_draws(), other=self.other and self.other.on_fresh_draws())

    def find(self, data: Measurements) -> Finding:
        sweep, gaps = self.measured.sweep, self.measured.samples(data)
        if self.other is None:
            curves = [curve("bound", "allowance", sweep.x, np.full(len(gaps), self.allowance))]
        else:
            other, curves = self.other.samples(data), [series_curve("predicted", self.other, data)]
            if not (
                usable := np.isfinite(other).all(axis=1) & ((other.mean(axis=1) != 0) | ~other.any())
            ).all():
                reason = f"The other side is 0 or infinite at {sweep.points[usable.argmin()]}. Leave that point out."
                return Finding(Judgement(Verdict.INCONCLUSIVE, reason), curves=curves)
            gaps = relative_gap(gaps, other) if other.any() else gaps
        details = {
            "allowance": self.allowance,
            "gaps": gaps.mean(axis=1),
            "gap_stderrs": standard_errors(gaps),
        }
        return Finding(judge_equality(gaps, self.allowance, sweep.points), details, curves)


@dataclass(frozen=True, kw_only=True)
class CountCheck(Check):
    """The measured levels have exactly `claimed` distinct values, given that `premise` holds."""

    kind = "count"
    claimed: int
    allowance: float
    premise: Check

    def series(self) -> Iterator[Series]:
        yield from super().series()
        yield from self.premise.series()

    def find(self, data: Measurements) -> Finding:
        premise = self.premise.find(data).judgement
        if premise.verdict != Verdict.HOLDS:
            reason = f"The count rests on a structure that was not confirmed. {premise.reason}"
            return Finding(Judgement(Verdict.INCONCLUSIVE, reason))
        judgement, count = judge_count(self.measured.samples(data), self.claimed, self.allowance)
        return Finding(judgement, {"count": count, "allowance": self.allowance})
