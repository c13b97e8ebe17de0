"""Find the worst candidate of a stage: along each range, over every scale, and by CMA-ES or by gradients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from verify.claims.families import Family
from verify.claims.ranges import Number
from verify.claims.reals import Reals
from verify.claims.series import UNDERFLOW
from verify.claims.unknowns import numbers_in
from verify.referee.loop import Strategy
from verify.referee.search.bounded.ascent import SPREADS, Landscape, tidied
from verify.referee.search.bounded.candidates import Candidate, Scorer, Stage
from verify.referee.search.bounded.formulas import FormulaScorer
from verify.referee.search.bounded.heading import is_heading_over
from verify.referee.search.bounded.lines import FIRST_SHARE, Line
from verify.referee.search.bounded.proving import Prover
from verify.referee.search.bounded.restarts import Restart, Start, fresh_start, start_at, warm_starts
from verify.referee.search.bounded.round_off import Offset, RoundOff
from verify.referee.search.bounded.scores import NO_VALUE
from verify.referee.search.bounded.stages import MOST_SEEDS, RANDOM_SEEDS, Stages
from verify.verdicts.intervals import Array

KEPT = 3  # noisy candidates of a stage, among which more trials may choose
DOUBLINGS = (4, 12, 32, 64, 1, 2, 3, 6, 8, 16, 20, 24, 40, 48, 56)  # by which an unbounded instance is scaled
SCALES = [1.0, *(2.0 ** (sign * each) for each in DOUBLINGS for sign in (1, -1))]
FURTHER_SCALES = [
    2.0 ** (sign * each) for each in (128, 192, 256, 320, 384) for sign in (1, -1)
]  # of a formula's
EXACT_CALLS = 40  # along a range, at least, since a rough profile would pass for erratic values
FEW_ENTRIES = 3  # in all, up to which bounded instances of a fixed size are searched as ranges are
SIDE_BY_SIDE = 4  # runs, which keeps the workers busy
ASCENTS = 8  # from new starts, in one round
GAIN = 1e-3  # in the log of the ratio, for a restart to count as progress
FAR_OVER = math.log(10)  # a witness need not break the bound by more
MOST_TRIALS = 256
CHECKING = 5  # the stream of draws that shows whether a candidate has only fitted its own


@dataclass
class Maximiser:
    """`counterexample` is the first candidate that surely breaks an inequality. No run starts after it."""

    scorer: Scorer
    stages: Stages
    round_off: RoundOff | Prover
    rng: np.random.Generator
    searched: list[Stage] = field(default_factory=list)
    counterexample: Candidate | None = None
    _ends: dict[Stage, Start] = field(default_factory=dict)  # of the worst run at each
    _climbed: set[Stage] = field(default_factory=set)

    @property
    def has_stopped(self) -> bool:
        """Whether an instance breaks the bound. It is the smallest that was found, so no larger one is sought."""
        return bool(self.counterexample and self.counterexample.stage.region.unknowns)

    def search(self, example: Candidate, seconds: float) -> Strategy[None]:
        """Search the example's stage for about so many seconds, starting also from its neighbours' witnesses."""
        stage, budget, found = example.stage, self.scorer.budget, self.counterexample
        if found and self.has_stopped and sum(stage.place) >= sum(found.stage.place):
            return
        stop, near = budget.spent + seconds, self._near(stage)
        carried = [_carried(each.kept[0], example) for each in near if each.families == stage.families]
        if stage.trials:
            yield from self._keep((yield from self._score(carried)))
        else:
            stage.trials = self.scorer.first_trials
            self.searched.append(stage)
            yield from self._first_look(example, carried, seconds / 4)
            yield from self._along_lines(
                example, carried, budget.spent + seconds / 4 if stage.has_runs else stop
            )
        run = self._ascend if isinstance(self.scorer, FormulaScorer) else self._restart
        has_runs = stage.has_runs or (isinstance(self.scorer, FormulaScorer) and self.scorer.equations)
        if has_runs and (self.has_stopped or not found) and (yield from run(stage, near, stop)) > GAIN:
            yield from self._along_lines(example, (), stop + seconds / 10)
        if (stage.has_runs or stage.region.unknowns) and stage.kept and not self.scorer.claim.bound.is_rate:
            yield from self._check(stage)

    def _near(self, stage: Stage) -> list[Stage]:
        """Return the nearest searched stage on each side. Without the later, a weak search could pass for growth."""
        others = (each for each in self.searched if each.kept and each is not stage)
        inwards = sorted(others, key=lambda each: -math.dist(each.place, stage.place))
        return list({np.sign(sum(each.place) - sum(stage.place)): each for each in inwards}.values())

    def _first_look(self, example: Candidate, carried: list[Candidate], seconds: float) -> Strategy[None]:
        stage = example.stage
        most = MOST_SEEDS if len(stage.ranges) > 1 else 1 + RANDOM_SEEDS
        seeds = list(islice(self.stages.seeds(stage), int(np.clip(self._calls(example, seconds), 3, most))))
        scored = yield from self._score([*map(example.changed, seeds), example, *carried])
        drawn = scored[1 : min(len(seeds), 1 + RANDOM_SEEDS)]  # these never hit an isolated point
        stage.has_gaps = any(each.cause in NO_VALUE for each in drawn)
        if stage.has_runs or not stage.ranges:  # a lone range is about to be searched whole
            yield from self._keep(scored)

    def _along_lines(self, example: Candidate, carried: Sequence[Candidate], stop: float) -> Strategy[None]:
        """From the worst candidate, search in turn each range, a small instance's entries, and each scale."""
        stage = example.stage
        if isinstance(self.scorer, FormulaScorer):
            is_spared = stage.has_runs and not self.scorer.budget.left
            if is_spared or self.scorer.equations or self._is_broken(stage):
                return  # no line stays on an equation, and one would take a counterexample to an extreme
        is_small = not stage.region.unknowns or (
            numbers_in(stage.families) <= FEW_ENTRIES and not self.stages.in_sizes
        )
        lines: list[tuple[str, int | None]] = [
            (name, index)
            for name, family in stage.families.items()
            if is_small or not family.typical.ndim
            for index in _entries(family)
        ]
        lines += [(name, None) for name, family in stage.families.items() if family.is_unbounded]
        for done, (name, index) in enumerate(lines):
            base = next(iter(stage.kept), example)
            calls = self._calls(example, (stop - self.scorer.budget.spent) / (len(lines) - done))
            if self.scorer.claim.formal and index is None:  # a batch costs little more than one
                calls = max(calls, (len(SCALES) + len(FURTHER_SCALES) + 1) / FIRST_SHARE)
            elif self.scorer.claim.exact and index is not None:
                calls = max(calls, EXACT_CALLS)
            if index is None:
                line, also = self._scale_line(base, name), []
            else:
                line = self._entry_line(base, name, index)
                also = [float(each.members[name].flat[index]) for each in (base, *carried)]
            yield from self._keep((yield from line.search(calls, also)))
            if any(is_heading_over(self.scorer.claim, way) for way in line.open_ends()):
                stage.open_end = name

    def _entry_line(self, base: Candidate, name: str, index: int) -> Line:
        family, member = base.stage.families[name], base.members[name]
        number = family if isinstance(family, Number) else Number(family.entry_ends)

        def evaluate(values: Sequence[float]) -> Strategy[list[Candidate]]:
            moved = (np.array(family.with_entry(member, index, x), float) for x in values)
            return self._score([base.changed({name: each}) for each in moved])

        def remoteness(x: float) -> tuple[float, float]:
            offset = Offset.of(number, np.array(x))
            return float(offset.anchor), offset.depth

        return Line(base.stage.ladder(number), evaluate, self.round_off.is_clear, remoteness, number.is_whole)

    def _scale_line(self, base: Candidate, name: str) -> Line:
        family, member = base.stage.families[name], base.members[name]
        size = max(float(np.abs(member).max()), UNDERFLOW**0.5) if member.any() else 1

        def evaluate(values: Sequence[float]) -> Strategy[list[Candidate]]:
            scaled = (np.array(family.scaled(member, x / size), float) for x in values)
            return self._score([base.changed({name: each}) for each in scaled])

        def remoteness(x: float) -> tuple[float, float]:
            return math.inf if x > 1 else 0, abs(math.log2(x))

        return Line(
            [*SCALES, *(FURTHER_SCALES if isinstance(family, Reals) else ())],
            evaluate,
            self.round_off.is_clear,
            remoteness,
        )

    def _restart(self, stage: Stage, near: list[Stage], stop: float) -> Strategy[float]:
        """Run from a few starts side by side, until all have ended or the time is up. Return the gain."""
        before = stage.rank
        going = runs = [
            Restart(stage, start, int(self.rng.integers(2**31))) for start in self._starts(stage, near)
        ]
        while going and self.scorer.budget.spent < stop:
            asked = [run.ask() for run in going]
            scored = iter((yield from self._score([each for candidates in asked for each in candidates])))
            for run, candidates in zip(going, asked, strict=True):
                run.tell([next(scored) for _ in candidates])
            going = [run for run in going if not run.has_ended]
            over = [run for run in runs if run.best.rank > GAIN / 5 and not self.scorer.claim.bound.is_rate]
            going = [run for run in going if not over or (run in over and run.best.rank < FAR_OVER)]
        yield from self._keep([each for run in runs for each in (run.best, run.best_under)])
        believed = [run for run in runs if run.best.rank <= stage.rank] or runs
        worst, gain = max(believed, key=lambda run: run.best.rank), stage.rank - before
        if worst.best.score and (stage not in self._ends or gain > 0):
            self._ends[stage] = worst.end
        stage.is_settled = worst not in going
        stage.idle = 0 if gain > GAIN else stage.idle + len(runs)
        return gain

    def _ascend(self, stage: Stage, near: list[Stage], stop: float) -> Strategy[float]:
        """Sample in ever wider waves, and climb from the worst that is known and from new starts. Return the gain."""
        assert isinstance(self.scorer, FormulaScorer)
        landscape, before, budget = Landscape(self.scorer, stage), stage.rank, self.scorer.budget
        is_like_another = stage not in self._climbed and any(each.families == stage.families for each in near)
        self._climbed.add(stage)
        waves: list[Array] = []
        seconds = (stop - budget.spent) / (5 * len(SPREADS))
        for spread in SPREADS:
            if not (landscape.has_seen_excess or self._is_broken(stage)) and (
                budget.spent < stop or not waves
            ):
                waves.append(landscape.sample(self.rng, spread, seconds / (4 if is_like_another else 1)))
        yield from self._keep(
            (yield from self._score([each for wave in waves for each in landscape.candidates(wave[:2])]))
        )
        known = [] if stage.idle else [each.kept[0] for each in (*near, stage) if each.kept]
        starts = [start for each in known for start in landscape.starts_like(each)]
        starts += islice(landscape.new_starts(waves, self.rng), 1 if is_like_another else ASCENTS)
        if not landscape.can_be_climbed(stop - budget.spent):
            stage.is_settled, starts = False, []
        for done, start in enumerate(starts):
            if self._is_broken(stage) or (done and budget.spent >= stop):
                break
            passed, highest = landscape.candidates(landscape.climb(start, stop)), stage.rank
            yield from self._keep((yield from self._score([*tidied(passed[0]), *passed])))
            if stage.rank > highest + GAIN or not done:
                stage.is_settled = not landscape.is_cut_short
        gain = stage.rank - before if stage.kept else 0
        stage.idle = 0 if gain > GAIN else stage.idle + (1 if is_like_another else 2)
        return gain

    def _is_broken(self, stage: Stage) -> bool:
        return stage.rank > 0 and not self.scorer.claim.bound.is_rate

    def _starts(self, stage: Stage, near: list[Stage]) -> list[Start]:
        """Return starts from the worst that is known, unless those have just failed to gain, and fresh ones."""
        starts = []
        if not stage.idle:
            starts += [
                start for each in near if each in self._ends for start in warm_starts(stage, self._ends[each])
            ]
            if stage.kept and stage.ranges:
                starts.append(start_at(stage.kept[0], self._ends.get(stage) or fresh_start(stage, self.rng)))
        return starts + [fresh_start(stage, self.rng) for _ in range(max(1, SIDE_BY_SIDE - len(starts)))]

    def _check(self, stage: Stage) -> Strategy[None]:
        """See whether the worst candidate surely breaks the bound. If noise leaves that open, add trials."""
        claim, worst = self.scorer.claim, stage.kept[0]
        is_sure = worst.rank > 0
        if is_sure and not (claim.exact or claim.is_for_every_run):  # it may only have fitted its own draws
            (again,) = yield from self.scorer.score([worst], 4 * stage.trials, CHECKING)
            is_sure = again.is_surely_over
        if is_sure:
            self.counterexample = worst
        elif worst.may_be_over and claim.sampling.may_add_trials and stage.trials < MOST_TRIALS:
            stage.trials *= 4
            stage.idle = 0
            earlier, stage.kept = stage.kept, []
            yield from self._keep((yield from self._score(earlier)))

    def _keep(self, scored: Sequence[Candidate]) -> Strategy[None]:
        """Keep the worst few of these in their stage, if they are among its worst and no round-off."""
        ranked = sorted((each for each in scored if each.score), key=lambda each: -round(each.rank, 9))
        for each in ranked[: 2 * SIDE_BY_SIDE]:
            stage, room = each.stage, KEPT if each.has_spread else 1
            if len(stage.kept) >= room and each.rank <= stage.kept[room - 1].rank + 1e-9:
                return
            if all(each.position != other.position for other in stage.kept):
                is_harmless = each.rank <= 0 and not self.scorer.claim.bound.is_rate
                is_clear = is_harmless or (yield from self.round_off.is_clear(each))
                stage.replace(each, each if is_clear else each.at_round_off(), room)

    def _score(self, candidates: Sequence[Candidate]) -> Strategy[list[Candidate]]:
        scored = (yield from self.scorer.score(candidates, candidates[0].stage.trials)) if candidates else []
        for each in scored:
            if each.cause:
                each.stage.leave_out(each.position, each.cause)
        return scored

    def _calls(self, example: Candidate, seconds: float) -> float:
        return seconds / self.scorer.seconds(example, example.stage.trials)


def _carried(witness: Candidate, example: Candidate) -> Candidate:
    """Return a neighbour's witness at the example's stage, within whatever reach that has."""
    families = {name: each for name, each in example.stage.families.items() if isinstance(each, Reals)}
    return example.changed(
        {**witness.members, **{name: each.mend(witness.members[name]) for name, each in families.items()}}
    )


def _entries(family: Family) -> range:
    """Return the places of the numbers that have a range to search."""
    low, high = family.entry_ends
    return range(family.typical.size if 0 < high - low < math.inf else 0)
