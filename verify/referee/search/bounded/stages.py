"""The stages at each point: every combination of the listed values, the few whole numbers and the sizes."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, product

import numpy as np

from rfbounds.errors import InputError
from verify.claims.domains import Closed, Coordinates
from verify.claims.families import ANY_RANK
from verify.claims.regions import region_of
from verify.claims.settings import StatedSettings
from verify.claims.unknowns import TooLargeError, families_at, needed_by
from verify.referee.budget import cost_of_a_trial
from verify.referee.search.bounded.candidates import Candidate, Members, Scorer, Stage
from verify.referee.search.bounded.lines import FEWEST_RUNGS
from verify.referee.search.bounded.scores import Exclusion
from verify.running.columns import Cost

FEW_WHOLE = 32  # numbers of a range, which are then all tried, as if they were listed
FEW_COMBINATIONS = 1024  # of such ranges
FIRST_WHOLE = 64  # combinations of longer ranges
MOST_STAGES = 10_000
RANDOM_SEEDS, MOST_SEEDS = 8, 256


class Stages:
    """All that is known of a point before it is measured.

    searched: the ranges and unknowns, whose worst values must be found. in_sizes: what an instance's size depends on.
    """

    def __init__(self, scorer: Scorer, rng: np.random.Generator) -> None:
        self._scorer, self._rng, self._region = scorer, rng, region_of(scorer.claim)
        settings, when = scorer.claim.settings, scorer.claim.when
        self._entries = settings.entries if isinstance(settings, StatedSettings) else {}
        self.in_sizes = self._sources({name for each in self._region.unknowns for name in each.size_names})
        self._listed: dict[str, Sequence[float]] = {}
        for each in sorted(self._region.closed, key=lambda each: (each.is_range, np.ptp(each.values))):
            room = FEW_COMBINATIONS // math.prod(map(len, self._listed.values()))
            if values := self._values(each, min(FEW_WHOLE, room)):
                self._listed[each.name] = values
        self._ranges = {
            each.name: each.family for each in self._region.closed if each.name not in self._listed
        }
        self.searched = {*self._ranges, *(each.name for each in self._region.unknowns)}
        is_cut = when and not self._sources(set(when.names)) <= self._entries.keys() - self.searched
        self._tries = 1 if not self.searched else MOST_SEEDS if is_cut else RANDOM_SEEDS
        self._stages: dict[Coordinates, list[Stage]] = {}
        self._examples: dict[Stage, Candidate | None] = {}

    def at(self, point: Coordinates) -> list[Stage]:
        """Return them in ascending order. One that cannot be searched says why, in what it has left out."""
        if point not in self._stages:
            self._stages[point] = stages = sorted(self._combined(point), key=lambda each: sum(each.place))
            # Where one size is too large the region ends, since the others alone would make the profile drop.
            if point != self._region.start and any(Exclusion.TOO_LARGE in each.left_out for each in stages):
                self._examples |= dict.fromkeys(stages)
        return self._stages[point]

    def examples(self, point: Coordinates) -> list[Candidate]:
        """Return a candidate of each stage at the point that is in the region."""
        return list(filter(None, map(self._example, self.at(point))))

    def ruled_out(self, point: Coordinates) -> Exclusion | None:
        """Return why the point is not in the region."""
        if min(self._region.depths(point), default=0) < -1e-9:
            return Exclusion.OUTSIDE
        if any(map(self._example, self.at(point))):
            return None
        is_outside = any(Exclusion.OUTSIDE in each.left_out for each in self.at(point))
        return Exclusion.OUTSIDE if is_outside else Exclusion.INVALID

    def cost(self, point: Coordinates) -> Cost:
        """Forecast one trial at a point, at the costlier of its first and its last stage."""
        first, *others = self.examples(point)
        return max(map(self._scorer.cost, (first, *others[-1:])))

    def calls(self, point: Coordinates) -> float:
        """Return the least that it takes to measure a point, in candidates. Listed values may share their work."""
        examples = self.examples(point)
        if self.searched:
            return len(examples) * FEWEST_RUNGS * (len(self.searched) + 1)
        requests = (request for each in examples for request in self._scorer.probe(each).requests)
        return cost_of_a_trial(requests, self._scorer.samples).seconds / (self.cost(point).seconds or 1)

    def seeds(self, stage: Stage) -> Iterator[Members]:
        """Yield a typical choice, a few at random, the ranges' corners and first whole numbers, and then any rungs."""

        def drawn() -> Members:
            free = {
                name: self._rng.normal(0, 2, each.free_shape(ANY_RANK))
                for name, each in stage.families.items()
            }
            return {name: stage.families[name].decode(each) for name, each in free.items()}

        yield {name: each.typical for name, each in stage.families.items()}
        yield from (drawn() for _ in range(RANDOM_SEEDS))
        ladders = [stage.ladder(each) for each in self._ranges.values()]
        corners = product(*(each[:2] for each in ladders))
        each_has = round(FIRST_WHOLE ** (1 / max(2, sum(each.is_whole for each in self._ranges.values()))))
        firsts = product(
            *(
                each.mend(each.ends[0] + np.arange(each_has)) if each.is_whole else [each.typical]
                for each in self._ranges.values()
            )
        )
        rungs = ([each[int(len(each) * self._rng.random() ** 2)] for each in ladders] for _ in count())
        for values in chain(corners, firsts, zip(*ladders, strict=False), rungs):
            yield {**drawn(), **dict(zip(self._ranges, np.array(values, float), strict=True))}

    def _example(self, stage: Stage) -> Candidate | None:
        if stage not in self._examples:
            seeds = (
                Candidate(stage, each)
                for each in islice(self.seeds(stage), 0 if stage.left_out else self._tries)
            )
            self._examples[stage] = next((each for each in seeds if not self._scorer.ruled_out(each)), None)
            if not (self._examples[stage] or stage.left_out):
                typical = Candidate(stage, next(self.seeds(stage)))
                stage.leave_out(typical.position, self._scorer.ruled_out(typical) or Exclusion.OUTSIDE)
        return self._examples[stage]

    def _combined(self, point: Coordinates) -> Iterator[Stage]:
        region = self._region
        if region.rows:
            for row in region.rows_at.get(point, ()):
                yield Stage(region, point, {each.name: row[each.name] for each in region.closed}, {})
            return
        for number, choice in enumerate(
            islice(product(*map(enumerate, self._listed.values())), MOST_STAGES + 1)
        ):
            listed = {name: value for name, (_, value) in zip(self._listed, choice, strict=True)}
            stage = Stage(
                region, point, listed, self._ranges, (*region.depths(point), *(step for step, _ in choice))
            )
            if cause := Exclusion.SKIPPED if number == MOST_STAGES else self._add_instances(stage):
                stage.leave_out(stage.position({}), cause)
            yield stage

    def _add_instances(self, stage: Stage) -> Exclusion | None:
        """Give the stage the family of each unknown at its sizes, or return why they make none."""
        if unknowns := self._region.unknowns:
            try:
                instances = families_at(unknowns, stage.position({}), self._scorer.claim.model, self._entries)
            except InputError as error:
                return Exclusion.TOO_LARGE if isinstance(error, TooLargeError) else Exclusion.INVALID
            stage.families = {**self._ranges, **instances}
        return None

    def _values(self, closed: Closed, most: int) -> Sequence[float]:
        """Return the values at which a variable is tried; none if it is searched."""
        low, high = closed.values[0], closed.values[-1]
        if not closed.is_range:
            return closed.values
        if closed.is_whole and high - low < most:
            return range(int(low), int(high) + 1)
        return sorted(closed.family.ladder(0)[:FEW_WHOLE]) if closed.name in self.in_sizes else ()

    def _sources(self, names: set[str]) -> set[str]:
        """Return these names, and all from which the study works them out."""
        return names | needed_by(names, self._entries, {}).keys()
