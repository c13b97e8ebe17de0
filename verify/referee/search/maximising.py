"""Find the worst candidate of a stage: along each range, over every scale, and with runs of CMA-ES."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice, product

import numpy as np

from verify.claims.families import ANY_RANK
from verify.claims.ranges import Number
from verify.claims.unknowns import numbers_in
from verify.referee.loop import Strategy
from verify.referee.search.candidates import Candidate, Members, Scorer, Stage
from verify.referee.search.heading import is_heading_over
from verify.referee.search.lines import Line
from verify.referee.search.restarts import Restart, Start, fresh_start, start_at, warm_starts
from verify.referee.search.round_off import Offset, RoundOff
from verify.referee.search.scores import Exclusion, first_trials

KEPT = 3  # candidates of a stage, among which more trials may choose
RANDOM_SEEDS, MOST_SEEDS = 8, 256
DOUBLINGS = 24  # towards each end of a range, beside twice those of the furthest open variable
MOST_DOUBLINGS = 64
SCALES = [
    2.0 ** (sign * k) for k in (0, 4, 12, 32, 64, 1, 2, 3, 6, 8, 16, 20, 24, 40, 48, 56) for sign in (1, -1)
]
SIDE_BY_SIDE = 4  # runs, which keeps the workers busy
GAIN = 1e-3  # in the log of the ratio, for a restart to count as progress
FAR_OVER = math.log(10)  # a witness need not break the bound by more
MOST_TRIALS = 256
CHECKING = 5  # the stream of draws that shows whether a candidate has only fitted its own


@dataclass
class Progress:
    """Of the search at one stage. It `is_settled` if its last runs ended by themselves, and not for lack of time.

    idle: restarts since the last gain. has_gaps: the claim has no value on a whole part of it.
    open_end: a range or an instance, at whose most extreme value the ratio is heading over the bound.
    """

    trials: int
    end: Start | None = None
    idle: int = 0
    is_settled: bool = True
    has_gaps: bool = False
    open_end: str = ""


@dataclass
class Maximiser:
    """`counterexample` is the first instance that surely breaks an inequality, after which no other is sought."""

    scorer: Scorer
    round_off: RoundOff
    rng: np.random.Generator
    progress: dict[Stage, Progress] = field(default_factory=dict)
    counterexample: Candidate | None = None
    restarts: int = 0

    def search(self, example: Candidate, near: Sequence[Candidate], seconds: float) -> Strategy[None]:
        """Search the example's stage for about so many seconds, starting also from the worst candidates `near` it."""
        stage, budget = example.stage, self.scorer.budget
        stop, has_runs = budget.spent + seconds, numbers_in(stage.families) > 1
        carried = [example.changed(each.members) for each in near if _fits(each, stage)]
        if stage not in self.progress:
            self.progress[stage] = Progress(first_trials(self.scorer.claim))
            yield from self._first_look(example, carried, seconds / 4)
            yield from self._along_lines(example, carried, budget.spent + seconds / 4 if has_runs else stop)
        elif carried:
            yield from self._keep((yield from self._score(carried)))
        if has_runs and (yield from self._restart(stage, near, stop)) > GAIN:
            yield from self._along_lines(example, (), stop + seconds / 10)
        if (has_runs or stage.region.unknowns) and stage.kept and not self.scorer.claim.bound.is_rate:
            yield from self._check(stage)

    def seeds(self, stage: Stage) -> Iterator[Members]:
        """Yield a typical choice, a few at random, the corners of the ranges, and then any of their rungs."""
        typical = {name: each.typical for name, each in stage.families.items()}
        ladders = {
            name: self._ladder(stage, each)
            for name, each in stage.families.items()
            if isinstance(each, Number)
        }

        def drawn() -> Members:
            return {
                name: each.decode(2 * self.rng.standard_normal(each.free_shape(ANY_RANK)))
                for name, each in stage.families.items()
            }

        yield typical
        yield from (drawn() for _ in range(RANDOM_SEEDS))
        corners = product(*(each[:2] for each in ladders.values()))
        rungs = (
            [each[int(len(each) * self.rng.random() ** 2)] for each in ladders.values()] for _ in count()
        )
        for values in chain(corners, zip(*ladders.values(), strict=False), rungs):
            yield {**drawn(), **dict(zip(ladders, map(np.array, values), strict=True))}

    def _first_look(self, example: Candidate, carried: list[Candidate], seconds: float) -> Strategy[None]:
        stage = example.stage
        several = sum(isinstance(each, Number) for each in stage.families.values()) > 1
        wanted = int(min(max(3, self._calls(example, seconds)), MOST_SEEDS if several else 1 + RANDOM_SEEDS))
        scored = yield from self._score(
            [*map(example.changed, islice(self.seeds(stage), wanted)), example, *carried]
        )
        # A choice at random never hits an isolated point.
        self.progress[stage].has_gaps = any(
            each.cause == Exclusion.UNDEFINED for each in scored[: min(wanted, 1 + RANDOM_SEEDS)]
        )
        if (
            numbers_in(stage.families) > 1 or stage.region.unknowns
        ):  # a lone range is about to be searched whole
            yield from self._keep(scored)

    def _along_lines(self, example: Candidate, carried: Sequence[Candidate], stop: float) -> Strategy[None]:
        """From the worst candidate, search each range and the scale of each unbounded instance in turn."""
        stage, families = example.stage, example.stage.families
        names = [name for name, each in families.items() if isinstance(each, Number) or each.is_unbounded]
        for done, name in enumerate(names):
            base = stage.kept[0] if stage.kept else example
            line = self._line(base, name)
            also = [
                float(each.members[name]) for each in (base, *carried) if isinstance(families[name], Number)
            ]
            calls = self._calls(example, (stop - self.scorer.budget.spent) / (len(names) - done))
            peaks = yield from line.search(calls, also)
            yield from self._keep(peaks)
            for x in (x for x, each in line.tried.items() if each in peaks[:1]):
                way = {depth: each.score for depth, each in line.towards(x).items() if each.score}
                if is_heading_over(self.scorer.claim, list(way), list(way.values())):
                    self.progress[stage].open_end = name

    def _line(self, base: Candidate, name: str) -> Line:
        family, member = base.stage.families[name], base.members[name]
        if isinstance(family, Number):

            def remoteness(x: float) -> tuple[float, float]:
                offset = Offset.of(family, np.array(x))
                return float(offset.anchor), offset.depth

            def at(values: Sequence[float]) -> Strategy[list[Candidate]]:
                return self._score([base.changed({name: np.array(float(x))}) for x in values])

            return Line(
                self._ladder(base.stage, family), at, self.round_off.is_clear, remoteness, family.is_whole
            )
        size = np.abs(member).max() or 1

        def at_scales(values: Sequence[float]) -> Strategy[list[Candidate]]:
            scaled = (family.scaled(member, x / size) for x in values)
            return self._score([base.changed({name: member if each is None else each}) for each in scaled])

        return Line(
            SCALES[1:],
            at_scales,
            self.round_off.is_clear,
            lambda x: (math.inf if x > 1 else 0, abs(math.log2(x))),
        )

    def _restart(self, stage: Stage, near: Sequence[Candidate], stop: float) -> Strategy[float]:
        """Run from a few starts side by side, until all have ended or the time is up. Return the gain."""
        progress, before = self.progress[stage], stage.rank
        ends = (
            self.progress[each.stage].end
            for each in near
            if each.stage in self.progress and not progress.idle
        )
        starts = [start for end in ends if end for start in warm_starts(stage, end)]
        if (
            stage.kept
            and not progress.idle
            and any(isinstance(each, Number) for each in stage.families.values())
        ):
            starts.append(start_at(stage.kept[0], progress.end or fresh_start(stage, self.rng)))
        starts += [fresh_start(stage, self.rng) for _ in range(max(1, SIDE_BY_SIDE - len(starts)))]
        going = runs = [Restart(stage, start, int(self.rng.integers(2**31))) for start in starts]
        while going and self.scorer.budget.spent < stop:
            asked = [run.ask() for run in going]
            scored = iter((yield from self._score([each for candidates in asked for each in candidates])))
            for run, candidates in zip(going, asked, strict=True):
                run.tell([next(scored) for _ in candidates])
            going = [run for run in going if not run.has_ended]
            if not self.scorer.claim.bound.is_rate and (
                over := [run for run in runs if run.best.rank > GAIN / 5]
            ):
                going = [run for run in going if run in over and run.best.rank < FAR_OVER]
        yield from self._keep([each for run in runs for each in (run.best, run.best_under)])
        believed = [run for run in runs if run.best.rank <= stage.rank] or runs
        best, gain = max(believed, key=lambda run: run.best.rank), stage.rank - before
        if best.best.score and (progress.end is None or gain > 0):
            progress.end = best.end
        progress.is_settled = best not in going
        progress.idle = 0 if gain > GAIN else progress.idle + len(runs)
        self.restarts += len(runs)
        return gain

    def _check(self, stage: Stage) -> Strategy[None]:
        """See whether the worst candidate surely breaks the bound. If noise leaves that open, go on with more trials."""
        progress, claim, worst = self.progress[stage], self.scorer.claim, stage.kept[0]
        assert worst.score
        is_sure = worst.rank > 0
        if is_sure and not (claim.exact or claim.is_for_every_run):  # it may only have fitted its own draws
            (again,) = yield from self.scorer.score([worst], 4 * progress.trials, CHECKING)
            is_sure = bool(again.score and again.score.is_surely_over)
        if is_sure and stage.region.unknowns:
            self.counterexample = self.counterexample or worst
        elif (
            not is_sure
            and worst.score.may_be_over
            and claim.sampling.may_add_trials
            and progress.trials < MOST_TRIALS
        ):
            progress.trials *= 4
            progress.idle = 0
            earlier, stage.kept = stage.kept, []
            yield from self._keep((yield from self._score(earlier)))

    def _keep(self, scored: Sequence[Candidate]) -> Strategy[None]:
        """Keep the worst of these in their stage, if they are among its worst and no round-off."""
        tests = 0
        for each in sorted((each for each in scored if each.score), key=lambda each: -round(each.rank, 9)):
            stage = each.stage
            room = KEPT if each.score and each.score.has_spread else 1
            if tests > 2 * KEPT or (
                len(stage.kept) >= room and each.rank <= stage.kept[room - 1].rank + 1e-9
            ):
                return
            if all(each.position != other.position for other in stage.kept):
                tests += 1
                is_harmless = each.rank <= 0 and not self.scorer.claim.bound.is_rate
                if is_harmless or (yield from self.round_off.is_clear(each)):
                    stage.kept = sorted([*stage.kept, each], key=lambda each: -each.rank)[:room]
                else:
                    stage.leave_out(each.position, Exclusion.ROUND_OFF)

    def _score(self, candidates: Sequence[Candidate]) -> Strategy[list[Candidate]]:
        if not candidates:
            return []
        scored = yield from self.scorer.score(candidates, self.progress[candidates[0].stage].trials)
        for each in scored:
            if each.cause:
                each.stage.leave_out(each.position, each.cause)
        return scored

    def _calls(self, example: Candidate, seconds: float) -> float:
        return seconds / self.scorer.seconds(example, self.progress[example.stage].trials)

    def _ladder(self, stage: Stage, number: Number) -> list[float]:
        furthest = max((abs(math.log2(value)) for value in stage.point), default=DOUBLINGS / 2)
        return number.ladder(min(MOST_DOUBLINGS, DOUBLINGS + 2 * math.ceil(furthest)))


def _fits(candidate: Candidate, stage: Stage) -> bool:
    return candidate.stage.families == stage.families
