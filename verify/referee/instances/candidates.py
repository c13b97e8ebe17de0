"""Candidates: instances with the numbers beside them, and how near each comes to breaking the bound."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.families import Family
from verify.claims.regions import Probe
from verify.referee.budget import Budget, Proposal, Terms
from verify.referee.loop import Strategy
from verify.referee.scores import Exclusion, Score, first_trials, log_ratio, read_score, sized_probe
from verify.running.samples import Samples
from verify.verdicts.floor import ALL_ROUND_OFF
from verify.verdicts.intervals import DOUBLE, Array, round_off
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

OVERHEAD = 8e-4  # seconds that a candidate costs beside its trials
NUDGES, NUDGE = 6, 1e4  # changes to every number, each by so many roundings
CLEAR = 10  # times what those move it, by which a bound must be broken
SLIGHT = 1e-3  # a relative excess under this must also stand out from the noise along a line
LINE, STEP = 12, 30  # its points, and their spacing in multiples of that excess


@dataclass(eq=False)
class Stage:
    """One choice of the sizes and the other whole numbers, with what is left to search there.

    scale: the usual size of the two sides, beside which a tiny gap is round-off.
    """

    fixed: Position
    families: Mapping[str, Family]
    scale: float | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """`value` is the score's, less what round-off could have added; -inf if it has none."""

    stage: Stage
    members: Mapping[str, Array]
    score: Score | None = None
    value: float = -math.inf

    @cached_property
    def position(self) -> Position:
        settings = {name: self.stage.families[name].setting(each) for name, each in self.members.items()}
        return {**self.stage.fixed, **settings}


@dataclass
class Scorer:
    """Scores candidates, all on the same draws."""

    claim: Claim
    samples: Samples
    budget: Budget
    rng: np.random.Generator
    count: int = 0
    excluded: Counter[Exclusion] = field(default_factory=Counter)
    precision: float = DOUBLE

    def __post_init__(self) -> None:
        self.trials = 1 if self.claim.exact else first_trials(self.claim)
        self.side = self.claim.bound.sides[0]

    def probe(self, candidate: Candidate) -> Probe:
        return sized_probe(self.claim, candidate.position, SampleSize(self.trials))

    def score(self, candidates: Sequence[Candidate]) -> Strategy[list[Candidate]]:
        probes = list(map(self._probe_if_inside, candidates))
        wanted = [request for each in probes if isinstance(each, Probe) for request in each.requests]
        yield [Proposal(wanted, Terms.REQUIRED)]
        self.budget.charge(OVERHEAD * len(candidates))
        self.count += len(candidates)
        scores = [
            read_score(self.claim, each, self.samples, self.trials) if isinstance(each, Probe) else each
            for each in probes
        ]
        self.excluded.update(each for each in scores if isinstance(each, Exclusion))
        valid = [i for i, each in enumerate(scores) if isinstance(each, Score)]
        for probe in (probes[i] for i in valid[:1]):
            self.precision = probe.measured.precision(self.samples) if isinstance(probe, Probe) else DOUBLE
        sizes = [
            min(abs(each.measured), abs(each.bound)) or abs(each.measured)
            for each in scores
            if isinstance(each, Score)
        ]
        if sizes and candidates[0].stage.scale is None:
            candidates[0].stage.scale = float(np.median(sizes))
        return [
            replace(candidate, score=score, value=self._value(candidate.stage, score))
            if isinstance(score, Score)
            else candidate
            for candidate, score in zip(candidates, scores, strict=True)
        ]

    def is_clear(self, candidate: Candidate) -> Strategy[bool]:
        """Return whether it breaks the bound by far more than round-off can explain."""
        if candidate.value <= 0:
            return False
        margin, size = self._margin(candidate), min(NUDGE * self.precision, 1e-3)
        nudged = yield from self._margins(
            candidate, [(self._direction(candidate), size) for _ in range(NUDGES)]
        )
        if margin <= CLEAR * np.ptp([margin, *nudged]):
            return False
        if candidate.value > SLIGHT:
            return True
        # Cancellation in the model makes steps too wide for a nudge. They show in high differences along a line
        # (Moré and Wild 2011), which starts beside the candidate, since that may sit on a kink.
        direction, step = self._direction(candidate), STEP * candidate.value
        line = yield from self._margins(candidate, [(direction, k * step) for k in range(1, LINE + 1)])
        return len(line) < LINE or margin > np.median(np.abs(np.diff(line, 4)))

    def _direction(self, candidate: Candidate) -> dict[str, Array]:
        """Return a random relative change to each number, which keeps a matrix symmetric."""
        direction = {}
        for name, member in candidate.members.items():
            change = self.rng.uniform(-1, 1, member.shape)
            is_square = member.ndim >= 2 and member.shape[-1] == member.shape[-2]
            direction[name] = (change + np.swapaxes(change, -1, -2)) / 2 if is_square else change
        return direction

    def _margins(
        self, candidate: Candidate, moves: Sequence[tuple[Mapping[str, Array], float]]
    ) -> Strategy[list[float]]:
        """Return the margin after each move, by so much in a direction, where there is one."""
        near = [
            {name: member * (1 + size * direction[name]) for name, member in candidate.members.items()}
            for direction, size in moves
        ]
        before = self.excluded.copy()
        scored = yield from self.score([Candidate(candidate.stage, members) for members in near])
        self.excluded = before  # at the edge of a family, a move may well leave it
        return [self._margin(each) for each in scored if each.score]

    def _margin(self, candidate: Candidate) -> float:
        assert candidate.score
        return self.side * (candidate.score.measured - candidate.score.bound)

    def _value(self, stage: Stage, score: Score) -> float:
        doubt = round_off(self.precision) * abs(score.bound) + ALL_ROUND_OFF * DOUBLE * (stage.scale or 0)
        return log_ratio(score.measured - self.side * doubt, score.bound, self.side)

    def _probe_if_inside(self, candidate: Candidate) -> Probe | Exclusion:
        if not all(np.isfinite(each).all() for each in candidate.members.values()):
            return Exclusion.OUTSIDE
        try:
            probe = self.probe(candidate)
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            return Exclusion.INVALID
        is_false = (
            probe.condition and not probe.condition.inputs and probe.condition.at_means(self.samples)[0] != 1
        )
        return Exclusion.OUTSIDE if is_false else probe
