"""Candidates: choices of all that is bounded at a point, and their scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates, Region
from verify.claims.families import Family
from verify.claims.regions import Probe, without_equations
from verify.referee.budget import Budget, Proposal, Terms, cost_of_a_trial
from verify.referee.loop import Strategy
from verify.referee.search.equations import solved
from verify.referee.search.scores import Exclusion, Score, first_trials, read_score, sized_probe
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

OVERHEAD = 8e-4  # seconds that a candidate costs beside its trials

Members = Mapping[str, Array]  # one of each family


@dataclass(eq=False)
class Stage:
    """A point with one choice of the `listed` values. Its `families`, ranges and instances, are left to search.

    place: where it lies among the stages, in doublings and in steps along each list.
    kept: its worst candidates so far, the worst first. left_out: how many have no score, and one such, by cause.
    """

    region: Region
    point: Coordinates
    listed: Position
    families: Mapping[str, Family]
    place: tuple[float, ...] = ()
    kept: list["Candidate"] = field(default_factory=list)
    left_out: dict[Exclusion, tuple[int, Position]] = field(default_factory=dict)

    def position(self, members: Members) -> Position:
        settings = {name: self.families[name].setting(each) for name, each in members.items()}
        return self.region.position(self.point, {**self.listed, **settings})

    @property
    def rank(self) -> float:
        return self.kept[0].rank if self.kept else -math.inf

    def leave_out(self, position: Position, cause: Exclusion) -> None:
        count, first = self.left_out.get(cause, (0, position))
        self.left_out[cause] = count + 1, first


@dataclass(frozen=True, eq=False)
class Candidate:
    """Once it has been scored, it has a `score` or else a `cause` for having none."""

    stage: Stage
    members: Members
    score: Score | None = None
    cause: Exclusion | None = None
    probes: dict[tuple[int, int], Probe] = field(default_factory=dict)  # by trials and stream

    @cached_property
    def position(self) -> Position:
        return self.stage.position(self.members)

    @property
    def rank(self) -> float:
        return self.score.rank if self.score else -math.inf

    @property
    def is_at_round_off(self) -> bool:
        return self.cause == Exclusion.ROUND_OFF

    def at_round_off(self) -> "Candidate":
        return replace(self, score=None, cause=Exclusion.ROUND_OFF)

    def changed(self, members: Members) -> "Candidate":
        return Candidate(self.stage, {**self.members, **members})


class Scorer:
    """Scores candidates, all on the same draws, once they have been moved to meet the claim's equations."""

    def __init__(self, claim: Claim, samples: Samples, budget: Budget) -> None:
        self.stated, self.claim = claim, without_equations(claim)
        self.samples, self.budget = samples, budget
        self.count = 0
        self.most_trials = 0  # that a first look has taken, since a quantile needs many

    def probe(self, candidate: Candidate, trials: int, stream: int = 0) -> Probe:
        if (trials, stream) not in candidate.probes:
            size = SampleSize(trials, stream=stream)
            candidate.probes[trials, stream] = probe = sized_probe(self.claim, candidate.position, size)
            if trials == first_trials(self.claim):
                self.most_trials = max(self.most_trials, probe.measured.design.size.trials)
        return candidate.probes[trials, stream]

    def cost(self, candidate: Candidate, trials: int) -> Cost:
        """Forecast one trial of it."""
        return cost_of_a_trial(self.probe(candidate, trials).requests, self.samples)

    def seconds(self, candidate: Candidate, trials: int) -> float:
        """Forecast what it takes to score it."""
        drawn = self.probe(candidate, trials).measured.design.size.trials
        return self.cost(candidate, trials).seconds * drawn + OVERHEAD * bool(candidate.members)

    def ruled_out(self, candidate: Candidate, trials: int, stream: int = 0) -> Exclusion | None:
        """Return why it is not in the region, as far as can be told without measuring it."""
        if not all(np.isfinite(each).all() for each in candidate.members.values()):
            return Exclusion.OUTSIDE
        try:
            condition = self.probe(candidate, trials, stream).condition
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            return Exclusion.INVALID
        is_false = condition and not condition.inputs and condition.at_means(self.samples)[0] != 1
        return Exclusion.OUTSIDE if is_false else None

    def score(
        self, candidates: Sequence[Candidate], trials: int, stream: int = 0
    ) -> Strategy[list[Candidate]]:
        if self.claim is not self.stated:
            problems = [(each.stage, each.members) for each in candidates]
            found = yield from solved(self.stated, problems, self.samples, self.budget)
            candidates = [
                replace(each, cause=Exclusion.OUTSIDE) if members is None else each.changed(members)
                for each, members in zip(candidates, found, strict=True)
            ]
        causes = [each.cause or self.ruled_out(each, trials, stream) for each in candidates]
        probes = (
            self.probe(each, trials, stream) for each, no in zip(candidates, causes, strict=True) if not no
        )
        if wanted := [request for probe in probes for request in probe.requests]:
            yield [Proposal(wanted, Terms.REQUIRED)]
        self.budget.charge(OVERHEAD * sum(bool(each.members) for each in candidates))
        self.count += sum(not (each.score or cause) for each, cause in zip(candidates, causes, strict=True))
        scored = []
        for each, cause in zip(candidates, causes, strict=True):
            score = cause or read_score(self.claim, self.probe(each, trials, stream), self.samples, trials)
            scored.append(
                replace(each, score=score)
                if isinstance(score, Score)
                else replace(each, score=None, cause=score)
            )
        return scored
