"""The objective of a search: the ratio to the bound at each point of a region that has been measured."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from rfbounds.errors import InputError
from verify.claims.check import check_of
from verify.claims.claim import Claim
from verify.claims.domains import Coordinates, Region, Scatter, Sweep
from verify.claims.regions import Probe, region_of
from verify.referee.budget import Budget, Proposal, Terms, cost_of_a_trial, price
from verify.referee.loop import Strategy
from verify.referee.scores import Exclusion, Score, first_trials, read_score, sized_probe
from verify.referee.sequential import Conclusion, sequential_test
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.result import Side
from verify.verdicts.sequential import FIRST_TRIALS, LEAST_TRIALS, SampleSize

SHARP_TRIALS = (192, 96, 48, 24)
SHARE = 0.2  # of what is left of the budget, that one optional step may cost

Ends = dict[str, tuple[float, float]]


@dataclass
class Objective:
    """It explores on the first stream of draws, and tests on the stream `fresh` and the next.

    limit: the most that one trial may cost, which sets how far the search goes.
    """

    claim: Claim
    samples: Samples
    budget: Budget
    fresh: int = 1
    limit: Cost | None = None
    known: dict[Coordinates, Score] = field(default_factory=dict)
    excluded: dict[Coordinates, Exclusion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.region: Region = region_of(self.claim)
        self.side: Side = self.claim.bound.sides[0]
        self.sampling = self.claim.sampling
        self.first_trials = first_trials(self.claim)
        self._probes: dict[tuple[Coordinates, int, int], Probe] = {}
        self._ruled_out: dict[Coordinates, Exclusion | None] = {}

    def ruled_out(self, point: Coordinates) -> Exclusion | None:
        """Return why the point is not in the region, as far as can be told without measuring it."""
        if point not in self._ruled_out:
            self._ruled_out[point] = self._find_exclusion(point)
        return self._ruled_out[point]

    def is_inside(self, point: Coordinates) -> bool:
        return point not in self.excluded and not self.ruled_out(point)

    def score(self, point: Coordinates) -> float:
        """Return the score of a point that has been measured; -inf if it has none."""
        return self.known[point].value if point in self.known else -math.inf

    @property
    def ends(self) -> Ends:
        """The first and the last value of each variable that was measured, towards its limit."""
        columns = zip(self.region.axes, zip(*(self.known or [self.region.start]), strict=True), strict=True)
        return {
            axis.name: (min(values), max(values)) if axis.sign >= 0 else (max(values), min(values))
            for axis, values in columns
        }

    def ranked(self) -> list[Coordinates]:
        """Return the measured points, the worst first. Among equals, the nearest to the start is first."""
        return sorted(
            self.known, key=lambda point: (-round(self.score(point), 9), sum(self.region.depths(point)))
        )

    def exclude(self, points: Iterable[Coordinates], cause: Exclusion) -> None:
        for point in points:
            self.known.pop(point, None)
            self.excluded[point] = cause

    def cost(self, point: Coordinates) -> Cost:
        """Forecast one trial at a point."""
        return cost_of_a_trial(self.probe(point).requests, self.samples)

    def can_afford(self, points: Iterable[Coordinates], trials: int, share: float = SHARE) -> bool:
        """Return whether so many trials at these points cost at most a share of what is left."""
        requests = (request for point in points for request in self.probe(point, trials).requests)
        return price(requests, self.samples) <= share * self.budget.left

    def measure(self, points: Iterable[Coordinates], trials: int | None = None) -> Strategy[None]:
        """Score those of the points that are in the region, with at least so many trials."""
        trials = self.first_trials if trials is None else trials
        new = [each for each in dict.fromkeys(points) if self.is_inside(each)]
        new = [each for each in new if each not in self.known or self.known[each].trials < trials]
        self.known |= yield from self.sample(new, trials)

    def sharpen(self, points: Sequence[Coordinates]) -> Strategy[None]:
        """Score the points with as many trials as are cheap, since only a sharp slope tells a log from nothing."""
        cheap = (
            each for each in SHARP_TRIALS if self.sampling.may_add_trials and self.can_afford(points, each)
        )
        yield from self.measure(points, next(cheap, None))

    def sample(
        self, points: Sequence[Coordinates], trials: int, stream: int = 0
    ) -> Strategy[dict[Coordinates, Score]]:
        """Return the points' scores without keeping them, and exclude those that have none."""
        probes = {point: self.probe(point, trials, stream) for point in points}
        if probes:
            yield [
                Proposal([request for probe in probes.values() for request in probe.requests], Terms.REQUIRED)
            ]
        scores = {}
        for point, probe in probes.items():
            if isinstance(found := read_score(self.claim, probe, self.samples, trials), Exclusion):
                self.exclude([point], found)
            else:
                scores[point] = found
        return scores

    def alone_on(self, domain: Sweep | Scatter) -> Claim:
        """Return the claim at some points of the region, without its condition and its assumptions."""
        sampling = replace(self.sampling, chooses_trials=False)
        return replace(self.claim, domain=domain, sampling=sampling, when=None, assumptions=())

    def as_rate_on(self, sweep: Sweep) -> Claim:
        return replace(self.alone_on(sweep), statement=self.claim.bound.as_rate())

    def test(self, claim: Claim, points: Sequence[Coordinates]) -> Strategy[Conclusion]:
        """Judge a claim at these points, on draws that played no part in choosing them."""
        trials = self.sampling.trials
        if self.sampling.may_add_trials:
            trials = LEAST_TRIALS if self.can_afford(points, LEAST_TRIALS, SHARE / 2) else FIRST_TRIALS
            trials = max(trials, *(self.probe(point).measured.design.size.trials for point in points))
        first = SampleSize(trials, stream=0 if claim.is_for_every_run else self.fresh)
        check_of(claim, first)  # which refuses a sweep that cannot be judged, before anything is sampled
        return (yield from sequential_test(claim, self.samples, first, SHARE * self.budget.left))

    def probe(self, point: Coordinates, trials: int | None = None, stream: int = 0) -> Probe:
        """Return what is measured at a point."""
        trials = self.first_trials if trials is None else trials
        if (point, trials, stream) not in self._probes:
            size = SampleSize(trials, stream=stream)
            self._probes[point, trials, stream] = sized_probe(self.claim, self.region.position(point), size)
        return self._probes[point, trials, stream]

    def _find_exclusion(self, point: Coordinates) -> Exclusion | None:
        if min(self.region.depths(point)) < -1e-9:
            return Exclusion.OUTSIDE
        try:
            condition = self.probe(point).condition
        except InputError as error:
            if hasattr(error, "__notes__"):  # a user's own code raised it
                raise
            return Exclusion.INVALID
        is_false = condition and not condition.inputs and condition.at_means(self.samples)[0] != 1
        return Exclusion.OUTSIDE if is_false else None
