"""Candidates: choices of all that is bounded at a point, and their scores."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates, Region
from verify.claims.families import Family
from verify.claims.ranges import Number
from verify.claims.reals import Reals
from verify.claims.regions import Probe, first_probe, without_equations
from verify.claims.unknowns import numbers_in
from verify.referee.budget import Budget, Proposal, Terms, cost_of_a_trial, price
from verify.referee.loop import Strategy
from verify.referee.search.bounded.equations import solved
from verify.referee.search.bounded.scores import Exclusion, Score, first_trials, read_score, sized_probe
from verify.running.cells import ModelError
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

OVERHEAD = 8e-4  # seconds that a candidate costs beside its trials
SHARE = 0.2  # of what is left of the budget, that one optional step may cost
DOUBLINGS = 24  # towards each end of a range, beside twice those of the furthest open variable
MOST_DOUBLINGS = 64

Members = Mapping[str, Array]  # one of each family


@dataclass(eq=False)
class Stage:
    """A point with one choice of the `listed` values. Its `families`, ranges and instances, are left to search.

    place: where it lies among the stages, in doublings and in steps along each list.
    kept: its worst candidates so far, the worst first. left_out: how many have no score, and one such, by cause.
    trials: with which it is being searched. idle: its restarts since the last gain.
    is_settled: its worst run ended by itself, and not for lack of time.
    has_gaps: the claim has no value on a whole part of it.
    open_end: a range or an instance, at whose most extreme value the ratio is heading over the bound.
    """

    region: Region
    point: Coordinates
    listed: Position
    families: Mapping[str, Family]
    place: tuple[float, ...] = ()
    kept: list["Candidate"] = field(default_factory=list)
    left_out: dict[Exclusion, tuple[int, Position]] = field(default_factory=dict)
    trials: int = 0
    idle: int = 0
    is_settled: bool = True
    has_gaps: bool = False
    open_end: str = ""

    def position(self, members: Members) -> Position:
        settings = {name: self.families[name].setting(each) for name, each in members.items()}
        return self.region.position(self.point, {**self.listed, **settings})

    @property
    def rank(self) -> float:
        return self.kept[0].rank if self.kept else -math.inf

    @property
    def ranges(self) -> dict[str, Number]:
        return {name: each for name, each in self.families.items() if isinstance(each, Number)}

    @cached_property
    def has_runs(self) -> bool:
        """Whether it has more free numbers than one line can search."""
        is_open = any(isinstance(each, Reals) and each.is_unbounded for each in self.families.values())
        return numbers_in(self.families) > 1 or is_open

    def ladder(self, number: Number) -> list[float]:
        furthest = max((abs(math.log2(value)) for value in self.point), default=DOUBLINGS / 2)
        return number.ladder(min(MOST_DOUBLINGS, DOUBLINGS + 2 * math.ceil(furthest)))

    def replace(self, before: "Candidate", after: "Candidate", most: int | None = None) -> None:
        """Keep a candidate as it has now been scored, among at most so many, or else leave it out."""
        others = [each for each in self.kept if each is not before]
        self.kept = sorted([*others, after] if after.score else others, key=lambda each: -each.rank)[:most]
        if after.cause:
            self.leave_out(after.position, after.cause)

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
    def has_spread(self) -> bool:
        return bool(self.score and self.score.has_spread)

    @property
    def may_be_over(self) -> bool:
        return bool(self.score and max(self.rank, self.score.high) > 0)

    @property
    def is_surely_over(self) -> bool:
        score = self.score  # without a ratio, its error is a share of the excess
        return bool(score and self.rank > 0 and 4 * score.error < (score.value if score.has_ratio else 1))

    def at_round_off(self) -> "Candidate":
        return replace(self, score=None, cause=Exclusion.ROUND_OFF)

    def changed(self, members: Members) -> "Candidate":
        return Candidate(self.stage, {**self.members, **members})


class Scorer:
    """Scores candidates, all on the same draws, once they have been moved to meet the claim's equations."""

    def __init__(self, claim: Claim, samples: Samples, budget: Budget) -> None:
        self.stated, self.claim = claim, without_equations(claim)
        self.samples, self.budget = samples, budget
        self.first_trials = first_trials(claim)
        self.count = 0  # of the positions that have had a score
        self._tried: set[int] = set()  # their hashes
        self.most_trials = 0  # that a first look has taken, since a quantile needs many
        self.has_seen_noise = False

    @cached_property
    def is_batched(self) -> bool:
        """Whether its trials come many at a time, and more of them may be drawn."""
        requests = first_probe(self.claim).requests if self.claim.sampling.may_add_trials else ()
        return any(each.experiment.is_batched for each in requests)

    def probe(self, candidate: Candidate, trials: int = 0, stream: int = 0) -> Probe:
        """Return what is measured of it, by default at a first look."""
        trials = trials or self.first_trials
        if (trials, stream) not in candidate.probes:
            probe = sized_probe(self.claim, candidate.position, SampleSize(trials, stream=stream))
            candidate.probes[trials, stream] = probe
            self.most_trials = max(self.most_trials, probe.trials if trials == self.first_trials else 0)
        return candidate.probes[trials, stream]

    def symbols(self, candidate: Candidate) -> dict[str, Array]:
        """Return the value of each symbol in the bound."""
        return self.probe(candidate).bound.symbols_at_means(self.samples)

    def cost(self, candidate: Candidate) -> Cost:
        """Forecast one trial of it."""
        return cost_of_a_trial(self.probe(candidate).requests, self.samples)

    def seconds(self, candidate: Candidate, trials: int = 0) -> float:
        """Forecast what it takes to score it."""
        return self.cost(candidate).seconds * self.probe(candidate, trials).trials + OVERHEAD * bool(
            candidate.members
        )

    def can_afford(self, candidates: Iterable[Candidate], trials: int, share: float = SHARE) -> bool:
        """Return whether so many trials of them cost at most a share of what is left."""
        requests = (request for each in candidates for request in self.probe(each, trials).requests)
        return price(requests, self.samples) <= share * self.budget.left

    def ruled_out(self, candidate: Candidate, trials: int = 0, stream: int = 0) -> Exclusion | None:
        """Return why it is not in the region, as far as can be told without measuring it."""
        if not all(np.isfinite(each).all() for each in candidate.members.values()):
            return Exclusion.OUTSIDE
        try:
            condition = self.probe(candidate, trials, stream).condition
        except ModelError:
            raise
        except InputError:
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
        scored = []
        for each, cause in zip(candidates, causes, strict=True):
            read = cause or read_score(self.claim, self.probe(each, trials, stream), self.samples, trials)
            score, cause = (read, None) if isinstance(read, Score) else (None, read)
            self._tried |= {hash(tuple(each.position.values()))} if score else set()
            scored.append(replace(each, score=score, cause=cause))
        self.count = len(self._tried)
        self.has_seen_noise |= any(each.has_spread for each in scored)
        return scored
