"""The profile of a claim: at each point of its open variables, the worst ratio over all that is bounded."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates, Region, Scatter, Sweep
from verify.claims.regions import region_of
from verify.claims.unknowns import numbers_in
from verify.referee.budget import Budget, cost_of_a_trial, price
from verify.referee.loop import Strategy
from verify.referee.search.candidates import Candidate, Scorer, Stage
from verify.referee.search.lines import FEWEST_RUNGS
from verify.referee.search.maximising import KEPT, MOST_SEEDS, Maximiser
from verify.referee.search.round_off import RoundOff
from verify.referee.search.scores import Exclusion, Score, first_trials
from verify.referee.search.stages import Stages
from verify.referee.sequential import Conclusion, sequential_test
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position, Side
from verify.verdicts.sequential import FIRST_TRIALS, LEAST_TRIALS, SampleSize

SHARP_TRIALS = (192, 96, 48, 24)
SHARE = 0.2  # of what is left of the budget, that one optional step may cost
SURE_STAGES = 64  # of a point, which are tried whatever is left of the budget
PATIENCE = 0.4  # restarts with no progress, for each second of the budget

Ends = dict[str, tuple[float, float]]


@dataclass
class Profile:
    """It explores on the first stream of draws, and tests on the stream `fresh` and the next.

    limit: the most that one trial may cost, which sets how far the search goes.
    earlier: the profile of a like claim, whose witnesses are a start.
    witnesses: the worst candidate at each point that has one. Its score is only a lower bound on the profile.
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
        self.region: Region = region_of(self.claim)
        self.side: Side = self.claim.bound.sides[0]
        self.sampling, self.first_trials = self.claim.sampling, first_trials(self.claim)
        self.staging, self.scorer = Stages(self.claim), Scorer(self.claim, self.samples, self.budget)
        self.round_off = RoundOff(self.scorer, self.staging.in_sizes)
        self.maximiser = Maximiser(self.scorer, self.round_off, self.rng)
        self.stages: dict[Coordinates, list[Stage]] = {}
        self._examples: dict[Stage, Candidate | None] = {}

    def examples(self, point: Coordinates) -> list[Candidate]:
        """Return a candidate of each stage at the point that is in the region, as far as can be told unmeasured."""
        return list(filter(None, map(self._example, self._open_stages(point))))

    def ruled_out(self, point: Coordinates) -> Exclusion | None:
        """Return why the point is not in the region, as far as can be told without measuring it."""
        if any(map(self._example, self._open_stages(point))):
            return None
        is_outside = any(Exclusion.OUTSIDE in each.left_out for each in self.stages[point])
        return (
            Exclusion.OUTSIDE
            if is_outside or not (self.stages[point] or self.region.rows)
            else Exclusion.INVALID
        )

    def is_inside(self, point: Coordinates) -> bool:
        return point not in self.excluded and not self.ruled_out(point)

    def score(self, point: Coordinates) -> float:
        """Return the score of a point that has been measured; -inf if it has none."""
        return self.known[point].value if point in self.known else -math.inf

    def witness(self, point: Coordinates) -> Candidate:
        return self.witnesses.get(point) or self.examples(point)[0]

    def is_as_bad(self, point: Coordinates, other: Candidate) -> bool:
        """Return whether the other's listed values are as bad at a point as its own witness, within their noise."""
        alike = (
            each for stage in self.stages[point] if stage.listed == other.stage.listed for each in stage.kept
        )
        return any(
            each is self.witnesses[point] or (each.score and each.score.high >= self.score(point))
            for each in alike
        )

    def symbols(self, candidate: Candidate) -> dict[str, Array]:
        """Return the value of each symbol in the bound."""
        return self.scorer.probe(candidate, self.first_trials).bound.symbols_at_means(self.samples)

    @property
    def ends(self) -> Ends:
        """The first and the last value of each variable that was measured, an open one's towards its limit."""
        ends = {each.name: (each.values[0], each.values[-1]) for each in self.region.closed}
        for axis, values in zip(
            self.region.axes, zip(*(self.known or [self.region.start]), strict=True), strict=True
        ):
            ends[axis.name] = min(values, key=axis.depth), max(values, key=axis.depth)
        return {each.name: ends[each.name] for each in self.region.variables}

    @property
    def depths(self) -> Array:
        """Those of the measured points, shape (points, axes)."""
        return np.abs(np.log2(np.reshape(list(self.known), (len(self.known), -1)) / self.region.start))

    def ranked(self) -> list[Coordinates]:
        """Return the measured points, the worst first. Among equals, the nearest to the start is first."""
        return sorted(
            self.known, key=lambda each: (-round(self.known[each].rank, 9), sum(self.region.depths(each)))
        )

    def candidates(self, most: int | None = None) -> list[Candidate]:
        """Return those that were kept, or so many of each stage, in the same order."""
        kept = (each for point in self.ranked() for stage in self.stages[point] for each in stage.kept[:most])
        return sorted(kept, key=lambda each: -round(each.rank, 9))

    def exclude(self, points: Iterable[Coordinates], cause: Exclusion) -> None:
        for point in points:
            self.known.pop(point, None)
            self.witnesses.pop(point, None)
            self.excluded[point] = cause

    def cost(self, point: Coordinates) -> Cost:
        """Forecast one trial at a point, at the costlier of its first and its last stage."""
        first, *others = self.examples(point)
        return max(self.scorer.cost(each, self.first_trials) for each in (first, *others[-1:]))

    def calls(self, point: Coordinates) -> float:
        """Return what it takes at least to measure a point, in candidates. Listed values may share their work."""
        examples = self.examples(point)
        if self.staging.searched:
            return len(examples) * FEWEST_RUNGS * (len(self.staging.searched) + 1)
        requests = (
            request for each in examples for request in self.scorer.probe(each, self.first_trials).requests
        )
        return cost_of_a_trial(requests, self.samples).seconds / (self.cost(point).seconds or 1)

    def seconds(self, points: Iterable[Coordinates]) -> float:
        """Forecast the least that it takes to measure those of the points that are new."""
        new = [each for each in points if each not in self.known and self.is_inside(each)]
        return sum(
            self.calls(each) * self.scorer.seconds(self.witness(each), self.first_trials) for each in new
        )

    def can_afford(self, points: Iterable[Coordinates], trials: int, share: float = SHARE) -> bool:
        """Return whether so many trials of these points' witnesses cost at most a share of what is left."""
        return self.can_score(map(self.witness, filter(self.examples, points)), trials, share)

    def can_score(self, candidates: Iterable[Candidate], trials: int, share: float = SHARE) -> bool:
        requests = (request for each in candidates for request in self.scorer.probe(each, trials).requests)
        return price(requests, self.samples) <= share * self.budget.left

    def measure(
        self, points: Iterable[Coordinates], trials: int | None = None, share: float = SHARE
    ) -> Strategy[None]:
        """Find the witness at each new point in the region, within a share of the budget. Give it so many trials."""
        points = list(filter(self.is_inside, dict.fromkeys(points)))
        new = sorted(
            (each for each in points if each not in self.known),
            key=lambda each: sum(self.region.depths(each)),
        )
        if self.staging.searched:
            yield from self._search(
                [each for point in new for each in self.examples(point)], share * self.budget.left
            )
        else:
            alone = [each for each in new if len(self.examples(each)) == 1]
            yield from self.rescore([self.witness(each) for each in alone], trials or self.first_trials)
            yield from self._try_every_stage([each for each in new if len(self.examples(each)) > 1])
        if trials:
            yield from self.rescore([each for point in points for each in self._contenders(point)], trials)

    def time(self, points: Iterable[Coordinates], trials: int) -> Strategy[None]:
        """Run a few trials at each point, so that its cost is known. Exclude one that they show to have no score."""
        inside = list(filter(self.is_inside, points))
        examples = [self.examples(point)[-1] for point in inside]
        for point, each in zip(
            inside, (yield from self.scorer.score(examples, min(trials, self.first_trials))), strict=True
        ):
            if each.cause and (
                each.cause == Exclusion.TOO_LARGE or (len(self.examples(point)) == 1 and not each.members)
            ):
                self.exclude([point], each.cause)

    def sharpen(self, points: Sequence[Coordinates]) -> Strategy[None]:
        """Score the points with as many trials as are cheap, since only a sharp slope tells a log from nothing."""
        yield from self.measure(points)
        yield from self.sharpen_candidates([each for point in points for each in self._contenders(point)])

    def sharpen_candidates(self, candidates: Iterable[Candidate]) -> Strategy[None]:
        distinct = list(dict.fromkeys(candidates))
        cheap = (
            each for each in SHARP_TRIALS if self.sampling.may_add_trials and self.can_score(distinct, each)
        )
        yield from self.rescore(distinct, next(cheap, 0))

    def rescore(self, candidates: Sequence[Candidate], trials: int) -> Strategy[None]:
        """Score those that have had fewer trials, and keep them in their stages."""
        lacking = [each for each in candidates if not each.score or each.score.trials < trials]
        for before, after in zip(lacking, (yield from self.scorer.score(lacking, trials)), strict=True):
            self._replace(before, after)
        self._settle(each.stage.point for each in lacking)

    def deepen(self, points: Sequence[Coordinates], share: float, most: int | None = None) -> Strategy[None]:
        """Restart at these points, or at their `most` worst stages, for as long as that gains and can be afforded.

        The passes go down and up in turn, so that each stage starts from its neighbours on both sides.
        """
        stages = {
            each.stage: each for point in points if point in self.known for each in self.examples(point)
        }
        stages = {
            stage: each
            for stage, each in stages.items()
            if stage in self.maximiser.progress and numbers_in(stage.families) > 1
        }
        stop = self.budget.spent + share * self.budget.left
        order = list(stages)
        while self.budget.spent < stop and not self.maximiser.counterexample:
            order.reverse()
            # On a plateau at 1 all tie, and a counterexample is likelier among the larger.
            chosen = (
                sorted(order, key=lambda each: (round(each.rank, 2), sum(each.place)))[-most:]
                if most
                else order
            )
            patience = PATIENCE * self.budget.seconds / (1 if most else len(order) or 1)
            if not (chosen := [each for each in chosen if self.maximiser.progress[each].idle < patience]):
                return
            yield from self._search([stages[each] for each in chosen], stop - self.budget.spent)

    def vet(self, candidate: Candidate) -> Strategy[bool]:
        """Return whether a kept candidate is more than round-off, and drop it if not."""
        if not (is_clear := (yield from self.round_off.is_clear(candidate))):
            self._replace(candidate, candidate.at_round_off())
            self._settle([candidate.stage.point])
        return is_clear

    def alone_on(self, domain: Sweep | Scatter) -> Claim:
        """Return the claim at some positions of the region, without its condition and its assumptions."""
        sampling = replace(self.sampling, chooses_trials=False)
        shows_noise = self.sampling.can_draw and any(
            each.score and each.score.has_spread for each in self.candidates()
        )
        return replace(
            self.claim, domain=domain, sampling=sampling, when=None, assumptions=(), shows_noise=shows_noise
        )

    def as_rate_on(self, sweep: Sweep) -> Claim:
        bound = self.claim.bound.as_rate()
        # A reference curve cannot follow a witness that moves.
        is_moving = self.staging.searched & set(sweep.listed)
        return replace(self.alone_on(sweep), statement=replace(bound, predict_to=0) if is_moving else bound)

    def test(
        self, claim: Claim, witnesses: Sequence[Candidate], share: float = SHARE
    ) -> Strategy[Conclusion]:
        """Judge a claim at these witnesses, on draws that played no part in choosing them."""
        trials = self.sampling.trials
        if self.sampling.may_add_trials:
            trials = LEAST_TRIALS if self.can_score(witnesses, LEAST_TRIALS, SHARE / 2) else FIRST_TRIALS
            probes = (self.scorer.probe(each, self.first_trials) for each in witnesses)
            trials = max(trials, *(each.measured.design.size.trials for each in probes))
        if claim.is_for_every_run:
            trials = max(trials, *(each.score.trials for each in witnesses if each.score))
        first = SampleSize(trials, stream=0 if claim.is_for_every_run else self.fresh)
        check_of(claim, first)  # which refuses a sweep that cannot be judged, before anything is sampled
        return (yield from sequential_test(claim, self.samples, first, share * self.budget.left))

    def left_out(self) -> dict[Exclusion, tuple[int, Position]]:
        """Return how many settings had no score, and one of them, by cause. The condition leaves none out."""
        found: dict[Exclusion, tuple[int, Position]] = {}
        for point in sorted({*self.known, *self.excluded}):
            entries = [
                each
                for stage in self.stages[point]
                for each in stage.left_out.items()
                if each[0] != Exclusion.OUTSIDE
            ]
            if point in self.excluded:
                entries = [(self.excluded[point], (1, self.examples(point)[0].position))]
            for cause, (count, position) in entries:
                before, first = found.get(cause, (0, position))
                found[cause] = before + count, first
        return found

    def _open_stages(self, point: Coordinates) -> list[Stage]:
        """Return the point's stages. Where one is too large the region ends, or else the profile would drop."""
        if point not in self.stages:
            is_behind = min(self.region.depths(point), default=0) < -1e-9
            self.stages[point] = [] if is_behind else self.staging.at(point)
            if point != self.region.start and any(
                Exclusion.TOO_LARGE in each.left_out for each in self.stages[point]
            ):
                self._examples |= dict.fromkeys(self.stages[point])
        return self.stages[point]

    def _example(self, stage: Stage) -> Candidate | None:
        if stage not in self._examples:
            self._examples[stage] = None if stage.left_out else self._find_example(stage)
        return self._examples[stage]

    def _find_example(self, stage: Stage) -> Candidate | None:
        when = self.scorer.claim.when
        may_differ = when and not self.staging.sources(set(when.names)) <= self._unsearched
        for members in islice(
            self.maximiser.seeds(stage), (MOST_SEEDS if may_differ else 4) if stage.families else 1
        ):
            if not (cause := self.scorer.ruled_out(example := Candidate(stage, members), self.first_trials)):
                return example
        assert cause
        stage.leave_out(example.position, cause)
        return None

    @property
    def _unsearched(self) -> set[str]:
        """The names that a study states, and whose values no search moves."""
        return getattr(self.claim.settings, "entries", {}).keys() - self.staging.searched

    def _try_every_stage(self, points: list[Coordinates]) -> Strategy[None]:
        for start in range(0, max((len(self.examples(each)) for each in points), default=0), SURE_STAGES):
            examples = [
                each for point in points for each in self.examples(point)[start : start + SURE_STAGES]
            ]
            if not start or self.can_score(examples, self.first_trials, 1):
                yield from self.rescore(examples, self.first_trials)
            else:
                for each in examples:
                    each.stage.leave_out(each.position, Exclusion.SKIPPED)

    def _search(self, examples: Sequence[Candidate], seconds: float) -> Strategy[None]:
        """Search the stages in turn. What one leaves of its share goes to the later ones."""
        stop = self.budget.spent + seconds
        for done, example in enumerate(examples):
            stage, found = example.stage, self.maximiser.counterexample
            if found and sum(stage.place) >= sum(found.stage.place):
                continue
            if self.budget.left or example in self.examples(stage.point)[:SURE_STAGES]:
                share = max(0, stop - self.budget.spent) / (len(examples) - done)
                yield from self.maximiser.search(example, self._near(stage), share)
            elif not stage.kept:
                stage.leave_out(example.position, Exclusion.SKIPPED)
            self._settle([stage.point])

    def _near(self, stage: Stage) -> list[Candidate]:
        """Return the witnesses of the nearest stage on each side. Without the later, a weak search could pass for growth."""
        searched = [*self.maximiser.progress, *(self.earlier.maximiser.progress if self.earlier else ())]
        others = sorted(
            (each for each in searched if each.kept and each is not stage),
            key=lambda each: math.dist(each.place, stage.place),
        )
        by_side = {np.sign(sum(each.place) - sum(stage.place)): each.kept[0] for each in reversed(others)}
        return list(by_side.values())

    def _contenders(self, point: Coordinates) -> list[Candidate]:
        """Return the few candidates at a point that may be its worst, for all that their noise shows."""
        if point not in self.known:
            return []
        kept = sorted(
            (each for stage in self.stages[point] for each in stage.kept), key=lambda each: -each.rank
        )
        return [
            each
            for each in kept
            if each.score and (each is kept[0] or each.score.high > self.known[point].value)
        ][:KEPT]

    def _replace(self, before: Candidate, after: Candidate) -> None:
        stage = before.stage
        kept = (each for each in (*stage.kept, after) if each is not before and each.score)
        stage.kept = sorted(kept, key=lambda each: -each.rank)
        if after.cause:
            stage.leave_out(after.position, after.cause)

    def _settle(self, points: Iterable[Coordinates]) -> None:
        """Take each point's witness from its stages, or else exclude it."""
        for point in set(points) - self.excluded.keys():
            stages = self.stages[point]
            causes = {cause for each in stages if not each.kept for cause in each.left_out}
            worst = max(stages, key=lambda each: round(each.rank, 9))
            if Exclusion.TOO_LARGE in causes and point != self.region.start:
                self.exclude([point], Exclusion.TOO_LARGE)
            elif worst.kept and worst.kept[0].score:
                self.witnesses[point], self.known[point] = worst.kept[0], worst.kept[0].score
            elif all(each.left_out for each in stages):
                self.exclude([point], max(causes, key=list(Exclusion).index))
