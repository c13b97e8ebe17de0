"""The objective of a search: the ratio to the bound at each point of a region that has been measured."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Index, Region
from verify.claims.regions import Probe, probe_at, region_of
from verify.formulas.formula import UndefinedError
from verify.referee.budget import Budget, Proposal, Terms, price
from verify.referee.loop import Strategy
from verify.referee.sequential import Charge, Conclusion, sequential_test
from verify.running.columns import Failed, Fault
from verify.running.samples import MissingError, Samples
from verify.verdicts.intervals import standard_errors
from verify.verdicts.quantiles import pseudo_values, share_below, trials_needed
from verify.verdicts.result import Side
from verify.verdicts.sequential import LEAST_TRIALS, SampleSize

# Where a model declares no cost, a trial counts as the nominal one once its variables have doubled so often on
# average, or once any one of them has.
NOMINAL_MEAN, NOMINAL_MOST = 8, 10
NO_RATIO = 1e4  # the size of a score where a side is not above 0
SHARE_FOR_TRIALS = 0.2  # of what is left, that one further look may cost


class OverBudgetError(Exception):
    """The next step of a search costs more than is left."""


class Exclusion(StrEnum):
    """Why a point has no ratio. The last two leave the claim undecided there."""

    OUTSIDE = auto()
    INVALID = auto()
    TOO_LARGE = auto()
    DIVERGED = auto()
    FAILED = auto()
    UNDEFINED = auto()


class Score(NamedTuple):
    """The log of the ratio, turned so that higher is worse, and the same for its limit three errors on."""

    value: float
    high: float


@dataclass
class Objective:
    """It explores on the draws numbered `stream`, and tests on the next two sets.

    terms: the first round of a search belongs to the study, so it may overdraw the budget.
    effort: the factor on the first trials at a point.
    """

    claim: Claim
    samples: Samples
    budget: Budget
    seed: int
    stream: int = 0
    terms: Terms = Terms.REQUIRED
    effort: int = 1
    known: dict[Index, Score] = field(default_factory=dict)
    excluded: dict[Index, Exclusion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.region: Region = region_of(self.claim)
        self.side: Side = self.claim.bound.sides[0]
        self.can_draw = self.claim.sampling.can_draw
        self._probes: dict[Index, Probe] = {}
        self._outside: dict[Index, Exclusion | None] = {}

    def look_harder(self) -> None:
        self.effort *= 2
        self.known, self._probes = {}, {}

    def is_inside(self, index: Index) -> bool:
        """Return whether the point is in the region, as far as can be told without measuring more."""
        return self._exclusion(index) is None and index not in self.excluded

    def breaks_condition(self, index: Index) -> bool:
        """Return whether the point violates `when`. One that a table merely lacks does not."""
        return self.can_draw and self._exclusion(index) == Exclusion.OUTSIDE

    def is_missing(self, index: Index) -> Strategy[bool]:
        """Return whether the claim speaks of the point, though it has no ratio."""
        if self.can_draw and self._exclusion(index) in (Exclusion.OUTSIDE, Exclusion.INVALID):
            return False
        yield from self.scores([index])
        return index not in self.known and Exclusion.OUTSIDE not in (
            self._exclusion(index),
            self.excluded.get(index),
        )

    def score(self, index: Index) -> float:
        """Return the score of a point that has been measured; -inf if it has no ratio."""
        return self.known[index].value if index in self.known else -math.inf

    def scores(self, indices: Sequence[Index]) -> Strategy[list[float]]:
        """Measure those points that are new, all at once, and return every score."""
        new = [index for index in dict.fromkeys(indices) if index not in self.known and self.is_inside(index)]
        self.excluded |= {index: Exclusion.TOO_LARGE for index in new if math.isinf(self.price(index))}
        if new := [index for index in new if index not in self.excluded]:
            requests = [request for index in new for request in self._probe(index).requests]
            if not (yield [Proposal(requests, self.terms, self._doublings(new))]):
                raise OverBudgetError
        for index in new:
            found = self._read(self._probe(index))
            if isinstance(found, Exclusion):
                self.excluded[index] = found
            else:
                self.known[index] = found
        return list(map(self.score, indices))

    def price(self, index: Index, have: Samples | None = None) -> float:
        """Forecast the seconds needed to sample this point; infinite if it is no setting, or too large."""
        try:
            return price(self._probe(index).requests, have or self.samples, self._doublings([index]))
        except InputError:
            return math.inf

    def first_trials(self, index: Index) -> int:
        return self._probe(index).measured.design.size.trials

    def test(
        self, claim: Claim, indices: Sequence[Index], trials: int = LEAST_TRIALS
    ) -> Strategy[Conclusion]:
        """Judge a claim at some of the region's points, on draws that played no part in choosing them."""
        sampling = replace(claim.sampling, chooses_trials=False, may_extend=False)
        trials = max(trials, *map(self.first_trials, indices)) if sampling.may_add_trials else sampling.trials
        claim, first = replace(claim, sampling=sampling), SampleSize(trials, stream=self.stream + 1)
        charge = Charge(self._doublings(indices), SHARE_FOR_TRIALS * self.budget.left)
        seconds = price(check_of(claim, first).requests, self.samples, charge.doublings)
        if seconds > self.budget.left and self.terms == Terms.OPTIONAL:
            raise OverBudgetError
        return (yield from sequential_test(claim, self.samples, first, charge))

    def _doublings(self, indices: Iterable[Index]) -> float:
        doublings = np.array([[index[i] for i in self.region.open] or [0] for index in indices])
        each = np.maximum(doublings.mean(axis=1) - NOMINAL_MEAN, doublings.max(axis=1) - NOMINAL_MOST)
        return max(-3, float(np.log(np.mean(4.0**each)) / np.log(4)))

    def _exclusion(self, index: Index) -> Exclusion | None:
        if index not in self._outside:
            self._outside[index] = self._find_exclusion(index)
        return self._outside[index]

    def _find_exclusion(self, index: Index) -> Exclusion | None:
        if not all(axis.has(step) for axis, step in zip(self.region.axes, index, strict=True)):
            return Exclusion.OUTSIDE
        try:
            condition = self._probe(index).condition
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            return Exclusion.INVALID
        is_false = condition and not condition.inputs and condition.at_means(self.samples)[0] != 1
        return Exclusion.OUTSIDE if is_false else None

    def _probe(self, index: Index) -> Probe:
        if index not in self._probes:
            sampling, position = self.claim.sampling, self.region.position(index)
            trials = (
                sampling.side_trials
                if sampling.may_add_trials
                else min(sampling.trials, sampling.side_trials)
            )
            probe = probe_at(self.claim, position, SampleSize(trials * self.effort, stream=self.stream))
            if probe.probability is not None:
                needed = int(trials_needed(min(probe.probability[0], 0.999)))
                trials = max(trials, needed) if sampling.may_add_trials else sampling.trials
                probe = probe_at(self.claim, position, SampleSize(trials * self.effort, stream=self.stream))
            self._probes[index] = probe
        return self._probes[index]

    def _read(self, probe: Probe) -> Score | Exclusion:
        try:
            if probe.condition and probe.condition.at_means(self.samples)[0] != 1:
                return Exclusion.OUTSIDE
            (row,), (bound,) = probe.measured.rows(self.samples), probe.bound.at_means(self.samples)
        except MissingError as error:
            if not isinstance(error.cause, Failed):
                return Exclusion.DIVERGED
            return Exclusion.TOO_LARGE if error.cause.fault == Fault.MEMORY else Exclusion.FAILED
        except UndefinedError:
            return Exclusion.UNDEFINED
        if not np.isfinite(bound) or (self.claim.bound.is_rate and bound <= 0):
            return Exclusion.UNDEFINED
        if probe.probability is not None:
            row = pseudo_values(row, share_below(probe.probability, self.side)[0])
        reach = 3 * np.nan_to_num(standard_errors([row])[0], posinf=0)
        return Score(
            *(_score(value, bound, self.side) for value in (row.mean(), row.mean() + self.side * reach))
        )


def _score(value: float, bound: float, side: int) -> float:
    if min(value, bound) > 0:
        return side * (math.log(value) - math.log(bound))
    excess = side * (value - bound)
    return (NO_RATIO if excess > 0 else -NO_RATIO) + math.asinh(excess)
