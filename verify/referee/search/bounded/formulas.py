"""Score the candidates of a claim on formulas: a batch at once in floating point, and the doubtful few in balls."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from flint import arb

from verify.claims.claim import Claim
from verify.claims.series import UNDERFLOW
from verify.claims.unknowns import numbers_in
from verify.formulas.building import call, every, minus
from verify.formulas.formula import CONSTANTS
from verify.formulas.tree import TRUE, ZERO, Node, conjuncts
from verify.formulas.values import balls
from verify.formulas.values.arithmetics import JITTER, Arithmetic, Floats, Jittered
from verify.formulas.values.interpreter import Interpreter
from verify.formulas.values.proof import exact_point, in_balls, sides_in_balls
from verify.formulas.values.unrolling import indices_of, innermost
from verify.formulas.values.work import Work, work_of
from verify.referee.budget import Budget
from verify.referee.loop import Strategy
from verify.referee.search.bounded.candidates import SHARE, Candidate, Members, Scorer, Stage
from verify.referee.search.bounded.scores import NO_RATIO, Exclusion, Score, log_ratio
from verify.running.columns import Cost
from verify.running.samples import Samples
from verify.verdicts.intervals import DOUBLE, Array

CANDIDATE = 2.5e-5  # seconds that one costs beside its arithmetic
SOLVER_STEP = (
    1e-9  # seconds for each number squared times the numbers and constraints, in a step under constraints
)
TRIALS_A_BATCH = 6
MET = 1e-10  # relative, within which floating point meets an equation
OFF_EQUATION = 1e-7  # relative, by which that may move a side
IN_BALLS = 12  # candidates of a stage
SHARE_IN_BALLS, LONGEST_IN_BALLS = 0.1, 0.1  # of the budget for all, and seconds for one
CERTAIN = 1e-6  # the least rank of a candidate that balls show to break the claim
ORDINARY = 1e6  # beyond it, even balls may have no value only because a number is too large
CONDITION = 16  # times its reach, by which a rate's ratio may magnify round-off


class FormulaScorer(Scorer):
    """A candidate's rank allows for its round-off, so one above 0 is seldom anything but a counterexample.

    opposed: in a rate, a candidate whose bound is not above 0, with the largest constant that it allows.
    undefined: one that meets the hypotheses, and at which a side has no value.
    """

    def __init__(self, claim: Claim, samples: Samples, budget: Budget) -> None:
        super().__init__(claim, samples, budget)
        assert claim.formal
        self.formal, self.most_trials = claim.formal, 1
        self.sides = claim.quantity.tree, claim.bound.formula.tree
        self.equations = [each for each in self.formal.constraints if innermost(each).op == "=="]
        others = (each for each in self.formal.constraints if each not in self.equations)
        self._test = every(TRUE, *others, *self.formal.open_ends)
        self._inequalities = every(
            TRUE, *(each for each in conjuncts(self.formal.hypotheses) if innermost(each).op != "==")
        )
        self._in_balls: Counter[Stage] = Counter()
        self._ball_seconds, self._has_threshold = 0.0, self.sides[0].has("threshold")
        self.opposed: tuple[float, Candidate] | None = None
        self.undefined: Candidate | None = None
        self.work, self.numbers, self._indices = cache(self._work), cache(_numbers), cache(self._indices_of)

    def interpreter(
        self,
        stage: Stage,
        batch: Members,
        arithmetic: Arithmetic | None = None,
        indices: Mapping[str, Array] = {},
    ) -> Interpreter:
        """Return one for these members, which have the batch as their first axis."""
        numbers = {
            name: np.array(value, float) for name, value in {**CONSTANTS, **self.numbers(stage)}.items()
        }
        return Interpreter(
            numbers | {name: each[None] for name, each in batch.items()} | dict(indices),
            arithmetic or Floats(),
        )

    def constraint_sides(self, test: Node, stage: Stage, batch: Members) -> tuple[Array, Array]:
        """Return the smaller and the larger side of a constraint, each of shape (choices of its indices, batch)."""
        inner, indices = innermost(test), self._indices(test, stage)
        low, high = inner.args[:: -1 if inner.op in (">", ">=", "≻", "⪰") else 1]
        if low.shape:
            low, high = ZERO, call("lambda_min", minus(high, low))
        shape = max(map(len, indices.values()), default=1), len(next(iter(batch.values())))
        if not shape[0]:
            return np.empty(shape), np.empty(shape)
        value = self.interpreter(stage, batch, indices=indices)
        return np.broadcast_to(value(low), shape), np.broadcast_to(value(high), shape)

    def gradient_seconds(self, stage: Stage) -> float:
        count = numbers_in(stage.families)
        rows = sum(
            max(map(len, self._indices(each, stage).values()), default=1) for each in self.formal.constraints
        )
        decoding = 4 * SOLVER_STEP * count**2
        return (
            self.work(stage).of(count + 1)
            + 5 * decoding
            + (SOLVER_STEP * count**2 * (count + 4 * rows) if rows else 0)
        )

    def cost(self, candidate: Candidate) -> Cost:
        """Forecast a trial's worth of work. A point needs far fewer batches than a model needs trials."""
        stage = candidate.stage
        if not math.isfinite(seconds := self.work(stage).of(2)):
            return Cost(math.inf)
        return Cost((self.gradient_seconds(stage) if stage.has_runs else seconds) / TRIALS_A_BATCH)

    def seconds(self, candidate: Candidate, trials: int = 0) -> float:
        work = self.work(candidate.stage)
        return CANDIDATE + 2 * (work.each + work.fixed / (8 if candidate.members else 1))

    def can_afford(self, candidates: Iterable[Candidate], trials: int, share: float = SHARE) -> bool:
        return sum(map(self.seconds, candidates)) <= share * self.budget.left

    @np.errstate(all="ignore")
    def ruled_out(self, candidate: Candidate, trials: int = 0, stream: int = 0) -> Exclusion | None:
        """Return whether its stage is outside the region. Which members meet the constraints, only a search shows."""
        when = self.claim.when
        if when and self.interpreter(candidate.stage, {})(when.tree).item() != 1:
            return Exclusion.OUTSIDE
        return None if math.isfinite(self.work(candidate.stage).each) else Exclusion.TOO_LARGE

    def score(
        self, candidates: Sequence[Candidate], trials: int, stream: int = 0
    ) -> Strategy[list[Candidate]]:
        yield from ()  # nothing is sampled
        by_stage = defaultdict(list)
        for each in candidates:
            by_stage[each.stage].append(each)
        read = {
            each: found
            for group in by_stage.values()
            for each, found in zip(group, self._read(group), strict=True)
        }
        self.count += sum(isinstance(each, Score) for each in read.values())
        return [
            Candidate(
                each.stage, each.members, *((found, None) if isinstance(found, Score) else (None, found))
            )
            for each in candidates
            for found in [read[each]]
        ]

    @np.errstate(all="ignore")
    def _read(self, group: Sequence[Candidate]) -> list[Score | Exclusion]:
        stage = group[0].stage
        if cause := self.ruled_out(group[0]):
            return [cause] * len(group)
        self.budget.charge(2 * self.work(stage).of(len(group)) + CANDIDATE * (len(group) + 4))
        batch = {name: np.array([each.members[name] for each in group]) for name in stage.families}
        value = self.interpreter(stage, batch, Jittered(frozenset(batch)))
        left, right = (np.broadcast_to(value(each), (2, len(group))) for each in self.sides)
        read = self._as_rate if self.claim.bound.is_rate else self._as_inequality
        rows = zip(
            group, self._are_inside(stage, batch, len(group)), *left.tolist(), *right.tolist(), strict=True
        )
        return [
            read(each, *numbers) if is_inside else Exclusion.OUTSIDE for each, is_inside, *numbers in rows
        ]

    def _are_inside(self, stage: Stage, batch: Members, count: int) -> Array:
        sizes = [np.abs(each).reshape(count, -1).max(axis=1) for each in batch.values()]
        is_inside = np.isfinite(largest := np.max([np.zeros(count), *sizes], axis=0))
        if self._test != TRUE:
            is_inside &= self.interpreter(stage, batch)(self._test)[0] == 1
        for test in self.equations:
            low, high = self.constraint_sides(test, stage, batch)
            scale = np.where((low == 0) | (high == 0), np.minimum(largest, 1) / 100, np.abs(low))
            is_inside &= (np.abs(high - low) <= MET * scale).all(axis=0)
        return is_inside

    def _as_inequality(
        self, candidate: Candidate, left: float, moved_left: float, right: float, moved_right: float
    ) -> Score | Exclusion:
        side, size = self.claim.bound.sides[0], max(abs(left), abs(right))
        noise = abs((moved_left - left) - (moved_right - right)) + size * (
            OFF_EQUATION if self.equations else JITTER / 10
        )
        if not math.isfinite(noise + left + right) or 0 < size < UNDERFLOW:
            return self._by_balls(candidate) or Exclusion.ROUND_OFF
        # A tie among many numbers is nearly always a case of equality, which breaks only a strict claim.
        is_plain = not (self.equations or any(each.ndim for each in candidate.members.values()))
        is_doubtful = abs(left - right) <= noise and (is_plain or self.formal.is_strict)
        if is_doubtful and (found := self._by_balls(candidate)):
            return found
        rank = log_ratio(left - side * noise, right, side)
        return _score(rank, rank, left, right)

    def _as_rate(
        self, candidate: Candidate, left: float, moved_left: float, right: float, moved_right: float
    ) -> Score | Exclusion:
        if not math.isfinite(left + right):
            return (
                Exclusion.UNDEFINED
                if self._by_balls(candidate) == Exclusion.UNDEFINED
                else Exclusion.ROUND_OFF
            )
        if right <= 0:
            allowed = left / right if right else -math.inf if left > 0 else math.inf
            is_clear = abs(moved_right - right) <= abs(right) / 2 and abs(moved_left - left) <= abs(left) / 2
            if is_clear and allowed < (self.opposed[0] if self.opposed else math.inf):
                self.opposed = allowed, candidate
            return Exclusion.OUTSIDE if self.formal.constant else Exclusion.UNDEFINED
        if not (right > UNDERFLOW and max(right, abs(left), abs(left) / right) < 1 / UNDERFLOW):
            return Exclusion.ROUND_OFF
        noise = abs(moved_left / left - 1) + abs(moved_right / right - 1) if left > 0 else 0
        reach = max((getattr(each, "reach", 0) for each in candidate.stage.families.values()), default=0)
        if noise > min(0.1, JITTER * CONDITION * (reach or math.inf)):
            return Exclusion.ROUND_OFF
        value = log_ratio(left, right, 1)
        return _score(value, value - np.nan_to_num(noise) / 100, left, right)

    def _by_balls(self, candidate: Candidate) -> Score | Exclusion | None:
        """Return its score in ball arithmetic, unless its stage or the search has had its share of that."""
        stage, side = candidate.stage, self.claim.bound.sides[0]
        seconds = self.work(stage).in_balls
        has_had_share = (
            self._in_balls[stage] >= IN_BALLS or self._ball_seconds > SHARE_IN_BALLS * self.budget.seconds
        )
        # Rounding makes ties of its own, but one where each number is at an end or at 0 may well be real.
        is_special = self.formal.is_strict and all(
            np.isin(each, stage.families[name].anchors).all() for name, each in candidate.members.items()
        )
        if (
            (has_had_share and candidate.members and not is_special)
            or seconds > LONGEST_IN_BALLS
            or self._has_threshold
        ):
            return None
        self._ball_seconds += seconds
        self._in_balls[stage] += 1
        self.budget.charge(seconds)
        point = exact_point({**CONSTANTS, **self.numbers(stage), **candidate.members})
        left, right, sign = sides_in_balls(*self.sides, point)
        if not (balls.is_finite(left) and balls.is_finite(right)):
            is_ordinary = all(
                np.abs(each).max(initial=0) < ORDINARY
                for each in (*candidate.members.values(), np.array(stage.point))
            )
            if not is_ordinary or in_balls(self._inequalities, point).item() != 1:
                return Exclusion.ROUND_OFF
            self.undefined = self.undefined or candidate
            return Exclusion.UNDEFINED
        sides = balls.as_float(left), balls.as_float(right)
        if left > 0 and right > 0:
            value = float(
                np.clip(side * balls.as_float((arb(left) / right).log()), -NO_RATIO / 3, NO_RATIO / 3)
            )
        else:
            value = log_ratio(
                float(np.nan_to_num(balls.as_float(left - right))) if sign in (-1, 1) else 0, 0, side
            )
        is_broken = side * sign > 0 or (sign == 0 and self.formal.is_strict)
        rank = max(value, CERTAIN) if is_broken else min(value, 0)
        return _score(rank, rank, *sides)

    def _work(self, stage: Stage) -> Work:
        return work_of((*self.sides, *self.formal.constraints, *self.formal.open_ends), self.numbers(stage))

    def _indices_of(self, test: Node, stage: Stage) -> dict[str, Array]:
        return indices_of(test, self.numbers(stage))


def _numbers(stage: Stage) -> Mapping[str, float]:
    return {name: value for name, value in stage.position({}).items() if name not in stage.families}


def _score(value: float, rank: float, left: float, right: float) -> Score:
    return Score(value, 0.0, value, rank, 1, left, right, False, DOUBLE)
