"""Search the stages in turn, again and again, until one breaks the bound or none gets worse."""

import math
from dataclasses import dataclass, field

from verify.claims.regions import region_of
from verify.referee.budget import cost_of_a_trial
from verify.referee.instances.candidates import Candidate, Scorer, Stage
from verify.referee.instances.restarts import Restart, climb, fresh_start, warm_starts
from verify.referee.loop import Strategy
from verify.referee.scores import Exclusion

SIDE_BY_SIDE = 4  # runs, which keeps the workers busy
LEAST_CALLS = 1000  # that the budget must pay for at a stage, or else larger ones are left out
LEAST_STAGES = 4  # that a rate needs, whatever they cost
GAIN = 1e-3  # in the log of the ratio, for a restart to count as progress
PATIENCE = 0.4  # restarts with no progress, for each second of the budget
ONE_PASS = 0.25  # of the budget, at most, for one pass over the sizes of a rate
RESERVE = 0.1  # of the budget, for simplifying and judging


@dataclass
class Exploration:
    """The worst run at each stage that has been searched."""

    scorer: Scorer
    stages: list[Stage]
    worst: dict[Stage, Restart] = field(default_factory=dict)
    restarts: int = 0
    _idle: dict[Stage, int] = field(default_factory=dict)  # restarts since the last progress

    def ranked(self) -> list[Candidate]:
        return sorted((run.best for run in self.worst.values()), key=lambda each: -round(each.value, 4))

    def start_over(self) -> None:
        """Forget the scores, which were those of other trials."""
        self.worst, self._idle = {}, {}

    def to_search(self) -> list[Stage]:
        """Return the stages for another pass: of an inequality only those that come nearest to breaking it."""
        budget = self.scorer.budget
        if not self.restarts:
            return self.stages
        if budget.left <= RESERVE * budget.seconds:
            return []
        stages = self.stages
        if self.worst and not self.scorer.claim.bound.is_rate:
            # On a plateau at 1 all tie, and a counterexample is likelier among the larger.
            order = sorted(self.worst, key=lambda each: round(self.worst[each].best.value, 2))
            stages = [each for each in stages if each in order[-2:]]
        patience = PATIENCE * budget.seconds / (len(stages) if self.scorer.claim.bound.is_rate else 1)
        return [each for each in stages if self._idle.get(each, 0) < patience]

    def search(self, stage: Stage, stages_left: int) -> Strategy[Candidate | None]:
        """Restart a few times at one stage. Return a candidate that clearly breaks an inequality, if there is one."""
        scorer, earlier = self.scorer, self.stages[: self.stages.index(stage)]
        if stage not in self.worst and self._is_too_costly(earlier):
            self.stages = earlier
            return None
        neighbours = [] if self._idle.get(stage) else self._neighbours(stage)
        starts = [start for run in neighbours for start in warm_starts(stage, run.end)]
        starts += [fresh_start(stage, scorer.rng) for _ in range(max(1, SIDE_BY_SIDE - len(starts)))]
        seconds = (scorer.budget.left - RESERVE * scorer.budget.seconds) / stages_left
        if scorer.claim.bound.is_rate:
            seconds = min(seconds, ONE_PASS * scorer.budget.seconds / len(self.stages))
        runs = yield from climb(scorer, stage, starts, seconds)
        self.restarts += len(runs)
        self._idle[stage] = self._idle.get(stage, 0) + len(runs)
        for run in (run for run in runs if run.best.score):
            is_over = run.best.value > 0 and not scorer.claim.bound.is_rate
            if is_over and not (yield from scorer.is_clear(run.best)):
                scorer.excluded[Exclusion.ROUND_OFF] += 1
                continue
            gain = run.best.value - (self.worst[stage].best.value if stage in self.worst else -math.inf)
            if gain > 0:
                self.worst[stage] = run
            if gain > GAIN:
                self._idle[stage] = 0
            return run.best if is_over else None
        return None

    def _neighbours(self, stage: Stage) -> list[Restart]:
        """Return the worst runs at the stages on each side. Without the later, a weak search could pass for growth."""
        place = self.stages.index(stage)
        sides = reversed(self.stages[:place]), self.stages[place + 1 :]
        nearest = (next((self.worst[each] for each in side if each in self.worst), None) for side in sides)
        return [run for run in nearest if run]

    def _is_too_costly(self, earlier: list[Stage]) -> bool:
        scorer, searched = self.scorer, [self.worst[each].best for each in earlier if each in self.worst]
        if not searched or (scorer.claim.bound.is_rate and len(searched) < LEAST_STAGES):
            return False
        is_open = any(axis.sign for axis in region_of(scorer.claim).axes)
        seconds = cost_of_a_trial(scorer.probe(searched[-1]).requests, scorer.samples).seconds * scorer.trials
        return is_open and seconds * LEAST_CALLS > scorer.budget.seconds
