"""What a search has measured of its region: each spot's ratio to the bound, paid for from its budget."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.checks.check import Check
from verify.checks.search import Probe, Search, Spot
from verify.checks.series import needs_of
from verify.formulas.formula import UndefinedError
from verify.referee import judge
from verify.running.budget import price
from verify.running.cells import Failed, Fault, Need
from verify.running.measurements import Measurements, MissingError
from verify.running.runner import Runner
from verify.verdicts.intervals import standard_errors
from verify.verdicts.quantiles import pseudo_values, share_below, trials_needed

# Where a model declares no cost, a trial counts as the nominal one once its variables have doubled so often on
# average, or once any one of them has.
NOMINAL_MEAN, NOMINAL_MOST = 8, 10
NO_RATIO = 1e4  # the size of a score where a side is not above 0


class OverBudgetError(Exception):
    """The next step of a search costs more than is left."""


class Gap(StrEnum):
    """Why a spot has no ratio. The last two leave the claim undecided there."""

    OUTSIDE = "lie outside the condition"
    INVALID = "are not settings of the model"
    TOO_LARGE = "would not fit in memory"
    DIVERGED = "diverged"
    FAILED = "failed"
    UNDEFINED = "give the claim no value"


class Reading(NamedTuple):
    """The log of the ratio, turned so that higher is worse, and the same for its limit three errors on."""

    score: float
    high: float


@dataclass
class Purse:
    """The first round of a search belongs to the study, so it `may_overdraw`."""

    left: float
    may_overdraw: bool = True

    def pay(self, seconds: float) -> None:
        if seconds > max(self.left, 0) and not self.may_overdraw:
            raise OverBudgetError
        self.left -= seconds


@dataclass
class Terrain:
    """It explores on the draws numbered `stream`, and judges on the next two sets."""

    search: Search
    runner: Runner
    data: Measurements
    purse: Purse
    stream: int = 0
    readings: dict[Spot, Reading] = field(default_factory=dict)
    gaps: dict[Spot, Gap] = field(default_factory=dict)
    effort: int = 1  # times the first trials at a spot

    def __post_init__(self) -> None:
        self._probes: dict[Spot, Probe] = {}
        self._outside: dict[Spot, Gap | None] = {}

    @property
    def can_draw(self) -> bool:
        return not self.search.spots

    def draws(self, fresh: int = 0) -> Measurements:
        return self.data.on_fresh_draws(self.stream + fresh) if self.can_draw else self.data

    def look_harder(self) -> None:
        self.effort *= 2
        self.readings, self._probes = {}, {}

    def is_inside(self, spot: Spot) -> bool:
        """As far as can be told without measuring more."""
        return self._exclusion(spot) is None and spot not in self.gaps

    def breaks_condition(self, spot: Spot) -> bool:
        """A table that simply ends does not."""
        return self.can_draw and self._exclusion(spot) == Gap.OUTSIDE

    def is_missing(self, spot: Spot) -> bool:
        """Whether the claim speaks of it, though it has no ratio. It is measured if need be."""
        if self.can_draw and self._exclusion(spot) in (Gap.OUTSIDE, Gap.INVALID):
            return False
        self.score(spot)
        return spot not in self.readings and Gap.OUTSIDE not in (self._exclusion(spot), self.gaps.get(spot))

    def score(self, spot: Spot) -> float:
        return self.scores([spot])[0]

    def scores(self, spots: Sequence[Spot]) -> list[float]:
        """Measure those that are new, all at once. One with no ratio scores -inf."""
        new = [spot for spot in dict.fromkeys(spots) if spot not in self.readings and self.is_inside(spot)]
        prices = {spot: self.price(spot) for spot in new}
        self.gaps |= {spot: Gap.TOO_LARGE for spot in new if math.isinf(prices[spot])}
        if new := [spot for spot in new if spot not in self.gaps]:
            self.purse.pay(sum(prices[spot] for spot in new))
            self.runner.measure(needs_of([self._probe(spot) for spot in new]), self.draws(), "Searching")
        for spot in new:
            found = self._read(self._probe(spot))
            if isinstance(found, Gap):
                self.gaps[spot] = found
            else:
                self.readings[spot] = found
        return [self.readings[spot].score if spot in self.readings else -math.inf for spot in spots]

    def price(self, spot: Spot, have: Measurements | None = None) -> float:
        """Of exploring it; infinite if it is no setting, or too large."""
        try:
            return price(needs_of(self._probe(spot)), have or self.draws(), self._extensions([spot]))
        except InputError:
            return math.inf

    def first_trials(self, spot: Spot) -> int:
        return self._probe(spot).measured.path.trials

    def rule(self, check: Check, spots: Sequence[Spot], fresh: int) -> judge.Ruling:
        """Judge a check on fresh draws. Its assumptions are assessed on the study's first."""
        self.purse.pay(self.price_of(check, spots, fresh))
        for view, needs in self._needs(check, fresh):
            self.runner.measure(needs, view, "Searching")
        return judge.rule(check, self.draws(fresh), assumed_on=self.data)

    def price_of(self, check: Check, spots: Sequence[Spot], fresh: int) -> float:
        return sum(price(needs, view, self._extensions(spots)) for view, needs in self._needs(check, fresh))

    def _needs(self, check: Check, fresh: int) -> Iterator[tuple[Measurements, Iterator[Need]]]:
        yield self.draws(fresh), needs_of((check.drawing, check.statement, check.remarks))
        yield self.data, needs_of(check.assumptions)

    def _extensions(self, spots: Iterable[Spot]) -> float:
        doublings = np.array([[spot[i] for i in self.search.open] or [0] for spot in spots])
        each = np.maximum(doublings.mean(axis=1) - NOMINAL_MEAN, doublings.max(axis=1) - NOMINAL_MOST)
        return float(np.log(np.mean(4.0**each)) / np.log(4))

    def _exclusion(self, spot: Spot) -> Gap | None:
        if spot not in self._outside:
            self._outside[spot] = self._find_exclusion(spot)
        return self._outside[spot]

    def _find_exclusion(self, spot: Spot) -> Gap | None:
        if not all(axis.has(position) for axis, position in zip(self.search.axes, spot, strict=True)):
            return Gap.OUTSIDE
        try:
            condition = self._probe(spot).condition
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            return Gap.INVALID
        is_false = condition and not condition.inputs and condition.at_means(self.data)[0] != 1
        return Gap.OUTSIDE if is_false else None

    def _probe(self, spot: Spot) -> Probe:
        if spot not in self._probes:
            search, start = self.search, self.search.start
            trials = start.side_trials if start.may_add_trials else min(start.trials, start.side_trials)
            probe = search.probe(search.through([spot], [1], "spot", trials * self.effort))
            if probe.probability:
                needed = trials_needed(min(probe.probability.at_means(self.data)[0], 0.999))
                trials = max(trials, int(needed)) if start.may_add_trials else start.trials
                probe = search.probe(search.through([spot], [1], "spot", trials * self.effort))
            self._probes[spot] = probe
        return self._probes[spot]

    def _read(self, probe: Probe) -> Reading | Gap:
        data, side = self.draws(), self.search.side
        try:
            if probe.condition and probe.condition.at_means(data)[0] != 1:
                return Gap.OUTSIDE
            (row,), (bound,) = probe.measured.rows(data), probe.bound.at_means(data)
        except MissingError as error:
            if not isinstance(error.cause, Failed):
                return Gap.DIVERGED
            return Gap.TOO_LARGE if error.cause.fault == Fault.MEMORY else Gap.FAILED
        except UndefinedError:
            return Gap.UNDEFINED
        if not np.isfinite(bound) or (self.search.is_rate and bound <= 0):
            return Gap.UNDEFINED
        if probe.probability:
            row = pseudo_values(row, share_below(probe.probability.at_means(data), side)[0])
        reach = 3 * np.nan_to_num(standard_errors([row])[0], posinf=0)
        return Reading(*(_score(value, bound, side) for value in (row.mean(), row.mean() + side * reach)))


def _score(value: float, bound: float, side: int) -> float:
    if min(value, bound) > 0:
        return side * (math.log(value) - math.log(bound))
    excess = side * (value - bound)
    return (NO_RATIO if excess > 0 else -NO_RATIO) + math.asinh(excess)
