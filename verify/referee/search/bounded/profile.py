"""The profile of a claim: at each point of its open variables, the worst ratio over all that is bounded."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from verify.claims.claim import Bound, Claim
from verify.claims.domains import Coordinates
from verify.claims.regions import region_of
from verify.formulas.formula import Formula
from verify.referee.budget import Budget
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate, Scorer
from verify.referee.search.bounded.formulas import FormulaScorer
from verify.referee.search.bounded.maximising import KEPT, Maximiser
from verify.referee.search.bounded.proving import Prover
from verify.referee.search.bounded.round_off import RoundOff
from verify.referee.search.bounded.scores import Exclusion, Score
from verify.referee.search.bounded.stages import Stages
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.result import Position

SHARP_TRIALS = (192, 96, 48, 24)
AMENDED = 3  # the stream of draws on which an amended claim is tested
SURE_STAGES = 64  # of a point, which are tried whatever is left of the budget
PATIENCE = 0.4  # restarts with no progress, for each second of the budget

Ends = dict[str, tuple[float, float]]


@dataclass
class Profile:
    """It explores on the first stream of draws, and tests on the stream `fresh` and the next.

    limit: the most that one trial may cost, which sets how far the search goes.
    earlier: the profile of a like claim, whose witnesses are a start.
    witnesses: the worst candidate at each point that has one. Its score, in `known`, is a lower bound on the profile.
    """

    claim: Claim
    samples: Samples
    budget: Budget
    rng: np.random.Generator
    fresh: int = 1
    limit: Cost | None = None
    earlier: "Profile | None" = None
    witnesses: dict[Coordinates, Candidate] = field(default_factory=dict)
    known: dict[Coordinates, Score] = field(default_factory=dict)
    excluded: dict[Coordinates, Exclusion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.region = region_of(self.claim)
        self.side, self.sampling = self.claim.bound.sides[0], self.claim.sampling
        self.scorer = (FormulaScorer if self.claim.formal else Scorer)(self.claim, self.samples, self.budget)
        self.first_trials, self.stages = self.scorer.first_trials, Stages(self.scorer, self.rng)
        self.round_off = (
            Prover(self.scorer)
            if isinstance(self.scorer, FormulaScorer)
            else RoundOff(self.scorer, self.stages.in_sizes)
        )
        self.maximiser = Maximiser(self.scorer, self.stages, self.round_off, self.rng)
        if self.earlier:
            self.maximiser.searched += self.earlier.maximiser.searched

    def amended(self, bound: Bound, when: str | None = None) -> "Profile":
        """Return the profile with another bound or one more condition. It is tested on draws of its own."""
        claim = replace(
            self.claim,
            statement=bound,
            formal=self.claim.formal and replace(self.claim.formal, constant=None),
        )
        if when:
            claim = replace(
                claim, when=Formula(f"({claim.when.text}) and {when}" if claim.when else when, is_test=True)
            )
        return Profile(claim, self.samples, self.budget, self.rng, AMENDED, self.limit, earlier=self)

    def is_inside(self, point: Coordinates) -> bool:
        return point not in self.excluded and not self.stages.ruled_out(point)

    def score(self, point: Coordinates) -> float:
        """Return the score of a point that has been measured; -inf if it has none."""
        return self.known[point].value if point in self.known else -math.inf

    def witness(self, point: Coordinates) -> Candidate:
        """Return the worst candidate at a point, or any if it has not been measured."""
        return self.witnesses.get(point) or self.stages.examples(point)[0]

    @property
    def ends(self) -> Ends:
        """The first and the last value of each variable that was measured, an open one's towards its limit."""
        ends = {each.name: (each.values[0], each.values[-1]) for each in self.region.closed}
        for i, axis in enumerate(self.region.axes):
            values = [point[i] for point in self.known] or [axis.start]
            ends[axis.name] = min(values, key=axis.depth), max(values, key=axis.depth)
        return {each.name: ends[each.name] for each in self.region.variables}

    def ranked(self) -> list[Coordinates]:
        """Return the measured points, the worst first. Among equals, the nearest to the start is first."""
        return sorted(self.outwards(self.known), key=lambda each: -round(self.known[each].rank, 9))

    def outwards(self, points: Iterable[Coordinates]) -> list[Coordinates]:
        return sorted(points, key=lambda each: sum(self.region.depths(each)))

    def candidates(self, most: int | None = None) -> list[Candidate]:
        """Return those that were kept, or so many of each stage, in the same order."""
        stages = (stage for point in self.outwards(self.known) for stage in self.stages.at(point))
        return sorted(
            (each for stage in stages for each in stage.kept[:most]), key=lambda each: -round(each.rank, 9)
        )

    def left_out(self) -> dict[Exclusion, tuple[int, Position]]:
        """Return how many settings had no score, and one of them, by cause."""
        entries = [
            (cause, (1, self.witness(point).position)) for point, cause in sorted(self.excluded.items())
        ]
        for stage in (stage for point in sorted(self.known) for stage in self.stages.at(point)):
            entries += [each for each in stage.left_out.items() if each[0] != Exclusion.OUTSIDE]
        found: dict[Exclusion, tuple[int, Position]] = {}
        for cause, (count, position) in entries:
            before, first = found.get(cause, (0, position))
            found[cause] = before + count, first
        return found

    def exclude(self, points: Iterable[Coordinates], cause: Exclusion) -> None:
        for point in filter(self.stages.examples, points):
            self.known.pop(point, None)
            self.witnesses.pop(point, None)
            self.excluded[point] = cause

    def seconds(self, points: Iterable[Coordinates]) -> float:
        """Forecast the least that it takes to measure those of the points that are new."""
        new = (each for each in points if each not in self.known and self.is_inside(each))
        return sum(self.stages.calls(each) * self.scorer.seconds(self.witness(each)) for each in new)

    def can_afford(self, points: Iterable[Coordinates], trials: int, share: float = SHARE) -> bool:
        """Return whether so many trials of these points' witnesses cost at most a share of what is left."""
        return self.scorer.can_afford(map(self.witness, filter(self.is_inside, points)), trials, share)

    def measure(self, points: Iterable[Coordinates], trials: int = 0, share: float = SHARE) -> Strategy[None]:
        """Find the witness at each new point in the region, within a share of the budget. Give it so many trials."""
        points = list(filter(self.is_inside, dict.fromkeys(points)))
        new = [self.stages.examples(each) for each in self.outwards(points) if each not in self.known]
        for start in range(0, max(map(len, new), default=0), SURE_STAGES):
            examples = [each for stages in new for each in stages[start : start + SURE_STAGES]]
            if start and not self.scorer.can_afford(examples, self.first_trials, 1):
                for each in examples:
                    each.stage.leave_out(each.position, Exclusion.SKIPPED)
            elif self.stages.searched:
                part = len(examples) / sum(map(len, new))
                yield from self._search(examples, part * share * self.budget.left)
            else:
                yield from self.rescore(examples, max(self.first_trials, 0 if self.region.closed else trials))
        yield from self.rescore(self.contenders(points), trials)

    def contenders(self, points: Iterable[Coordinates]) -> list[Candidate]:
        """Return the few candidates at each point that may be its worst, for all that their noise shows."""
        found = []
        for point in (each for each in dict.fromkeys(points) if each in self.known):
            kept = (each for stage in self.stages.at(point) for each in stage.kept)
            rivals = (each for each in kept if each.score and each.score.high > self.score(point))
            found += list(
                dict.fromkeys([self.witnesses[point], *sorted(rivals, key=lambda each: -each.rank)])
            )[:KEPT]
        return found

    def sharpen(self, candidates: Sequence[Candidate]) -> Strategy[None]:
        """Score them with as many trials as are cheap, since only a sharp slope tells a log from nothing."""
        cheap = (each for each in SHARP_TRIALS if self.scorer.can_afford(candidates, each))
        yield from self.rescore(
            list(dict.fromkeys(candidates)), next(cheap, 0) if self.sampling.may_add_trials else 0
        )

    def rescore(self, candidates: Sequence[Candidate], trials: int) -> Strategy[None]:
        """Score those that have had fewer trials, and keep them in their stages."""
        lacking = [each for each in candidates if not each.score or each.score.trials < trials]
        for before, after in zip(lacking, (yield from self.scorer.score(lacking, trials)), strict=True):
            before.stage.replace(before, after)
        self._settle(each.stage.point for each in lacking)

    def deepen(self, points: Iterable[Coordinates], share: float, most: int = 0) -> Strategy[None]:
        """Restart at these points, or at their `most` worst stages, for as long as that gains and can be afforded.

        The passes go down and up in turn, so that each stage starts from its neighbours on both sides.
        """
        examples = (each for point in points if point in self.known for each in self.stages.examples(point))
        order = [each for each in examples if each.stage.trials and each.stage.has_runs]
        stop = self.budget.spent + share * self.budget.left
        patience = PATIENCE * self.budget.seconds / (1 if most else len(order) or 1)
        while self.budget.spent < stop and not self.maximiser.counterexample:
            order.reverse()
            # On a plateau at 1 all tie, and a counterexample is likelier among the larger.
            by_rank = sorted(order, key=lambda each: (round(each.stage.rank, 2), sum(each.stage.place)))
            if not (
                chosen := [
                    each for each in (by_rank[-most:] if most else order) if each.stage.idle < patience
                ]
            ):
                return
            yield from self._search(chosen, stop - self.budget.spent)

    def vet(self, candidate: Candidate) -> Strategy[bool]:
        """Return whether a kept candidate is more than round-off, and drop it if not."""
        if not (is_clear := (yield from self.round_off.is_clear(candidate))):
            candidate.stage.replace(candidate, candidate.at_round_off())
            self._settle([candidate.stage.point])
        return is_clear

    def _search(self, examples: Sequence[Candidate], seconds: float) -> Strategy[None]:
        """Search the stages in turn. What one leaves of its share goes to the later ones."""
        stop = self.budget.spent + seconds
        for done, example in enumerate(examples):
            yield from self.maximiser.search(
                example, max(0, stop - self.budget.spent) / (len(examples) - done)
            )
            self._settle([example.stage.point])

    def _settle(self, points: Iterable[Coordinates]) -> None:
        """Take each point's witness from its stages, or else exclude it."""
        for point in (each for each in dict.fromkeys(points) if each not in self.excluded):
            stages = self.stages.at(point)
            causes = {cause for each in stages if not each.kept for cause in each.left_out}
            worst = max(stages, key=lambda each: round(each.rank, 9))
            if Exclusion.TOO_LARGE in causes and point != self.region.start:
                self.exclude([point], Exclusion.TOO_LARGE)
            elif worst.kept and worst.kept[0].score:
                self.witnesses[point], self.known[point] = worst.kept[0], worst.kept[0].score
            elif all(each.left_out for each in stages):
                self.exclude([point], max(causes, key=list(Exclusion).index))
