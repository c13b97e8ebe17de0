"""Climb a formula's ratio by its gradient, which comes from one batch of differences. Choose where to start."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

import numpy as np
from scipy import optimize

from verify.claims.families import ANY_RANK, rounded
from verify.claims.reals import AT_THE_END, FURTHEST
from verify.formulas.values.unrolling import innermost
from verify.referee.search.bounded.candidates import Candidate, Stage
from verify.referee.search.bounded.formulas import FormulaScorer
from verify.referee.search.bounded.restarts import resized
from verify.verdicts.intervals import Array

DIFFERENCE = 1e-7
FEWEST_STEPS, MOST_STEPS = 12, 150  # gradients; the first are taken whatever they cost
STEP = 2.2e-4  # seconds that one costs beside its arithmetic
CLEARLY_OVER = math.log(1.05)  # a counterexample need not go further, and so stays ordinary
MARGIN = 1e-11  # inside each inequality, so that its numbers meet that as they are printed
SHORT_CLIMB = 0.03  # seconds
PROJECTIONS = 6
SPREADS = (1.0, 4.0, 15.0, 120.0)  # of the free numbers, in each wave of samples
FEWEST_SAMPLES, MOST_SAMPLES = 16, 600  # in a wave
SMOOTH = ("==", "<", "<=", ">", ">=", "≺", "⪯", "≻", "⪰")


class Ended(Exception):
    """An ascent has run out of time, or has clearly broken the bound."""


class Landscape:
    """A stage as functions of its free numbers, which are the rows of a matrix: its height, and its constraints."""

    def __init__(self, scorer: FormulaScorer, stage: Stage) -> None:
        self._scorer, self._stage = scorer, stage
        self._shapes = {name: each.free_shape(ANY_RANK) for name, each in stage.families.items()}
        self._tests = [each for each in scorer.formal.constraints if innermost(each).op in SMOOTH]
        limits = (getattr(each, "furthest", FURTHEST) for each in stage.families.values())
        self.furthest = np.repeat(list(limits), [math.prod(each) for each in self._shapes.values()])
        self.is_cut_short = False  # the last climb ran out of time
        self.has_seen_excess = False  # a sample has clearly broken an inequality

    @np.errstate(all="ignore")
    def members(self, free: Array) -> dict[str, Array]:
        parts = np.split(free, np.cumsum([math.prod(each) for each in self._shapes.values()]), axis=1)
        return {
            name: self._stage.families[name].decode(part.reshape(len(free), *shape))
            for (name, shape), part in zip(self._shapes.items(), parts, strict=False)
        }

    def candidates(self, free: Array) -> list[Candidate]:
        batch = self.members(free)
        return [
            Candidate(self._stage, {name: each[k, ...] for name, each in batch.items()})
            for k in range(len(free))
        ]

    def starts_like(self, other: Candidate) -> Iterator[Array]:
        """Yield the free numbers of a candidate, perhaps of other sizes: repeated in turn, and stretched."""
        free = {name: other.stage.families[name].encode(each) for name, each in other.members.items()}  # type: ignore[attr-defined]
        is_same = all(free[name].shape == shape for name, shape in self._shapes.items())
        for is_stretched in (True,) if is_same else (True, False):
            yield np.hstack(
                [resized(free[name], shape, is_stretched).ravel() for name, shape in self._shapes.items()]
            )

    def new_starts(self, waves: Sequence[Array], rng: np.random.Generator) -> Iterator[Array]:
        """Yield the highest of each wave, and random starts between them, since those may only be near an equality."""
        for k in count() if waves else ():
            yield rng.normal(0, 1 + k % 2, len(self.furthest))
            yield waves[k][0] if k < len(waves) else waves[0][rng.integers(len(waves[0]))]

    def can_be_climbed(self, seconds: float) -> bool:
        """Return whether the first steps of a climb are short, or else fit in a few times these seconds."""
        least = FEWEST_STEPS * self._scorer.gradient_seconds(self._stage)
        return least < 4 * seconds or (least < SHORT_CLIMB and bool(self._scorer.budget.left))

    @np.errstate(all="ignore")
    def sample(self, rng: np.random.Generator, spread: float, seconds: float) -> Array:
        """Return some free numbers that meet the inequalities, the highest first, and then some that do not."""
        work = self._scorer.work(self._stage).each + 3e-8 * len(self.furthest)
        size = int(np.clip(seconds / work, FEWEST_SAMPLES, MOST_SAMPLES))
        common = spread * rng.standard_normal((size, 1))
        free = np.hstack([_patterns(rng, common, shape, spread) for shape in self._shapes.values()])
        self._scorer.budget.charge(self._scorer.work(self._stage).fixed + size * work + 2 * STEP)
        low, high, is_equation = self._sides(free)
        heights = _balance(high[0], low[0], np.where((low[0] * high[0] > 0), 0, 1e-300))
        is_inside = (high[1:] >= low[1:])[~is_equation].all(axis=0) & np.isfinite(heights)
        self._scorer.count += int(is_inside.sum()) * (not is_equation.any())
        order = np.argsort(-np.where(is_inside, 0 if is_equation.any() else heights, -np.inf), kind="stable")
        self.has_seen_excess = bool(is_inside[order[0]] and heights[order[0]] > CLEARLY_OVER) and not (
            is_equation.any() or self._scorer.claim.bound.is_rate
        )
        return free[order]

    @np.errstate(all="ignore")
    def climb(self, start: Array, stop: float) -> Array:
        """Return a few points on the way up from the start, the last one first."""
        start = np.clip(np.nan_to_num(start), -self.furthest, self.furthest)
        low, high, is_equation = self._sides(start[None])
        # Two sides of one sign are compared by their ratio, and others by their difference, in units of the first.
        units = np.where(
            low * high > 0, 1e-300, np.abs(low) + np.abs(high) + 1e-300 * (low != high) + (low == high)
        )
        seconds, budget = self._scorer.gradient_seconds(self._stage) + STEP, self._scorer.budget
        way: list[tuple[Array, Array, Array]] = []  # free numbers, balances and their gradients

        def at(free: Array) -> tuple[Array, Array]:
            if not way or not np.array_equal(free, way[-1][0]):
                budget.charge(seconds)
                low, high, _ = self._sides(free + DIFFERENCE * np.eye(len(free) + 1, len(free), -1))
                values = _balance(high, low, units)
                slopes = np.nan_to_num((values[:, 1:] - values[:, :1]) / DIFFERENCE, posinf=0, neginf=0)
                way.append(
                    (free.copy(), np.nan_to_num(values[:, 0], nan=-1e3, posinf=-1e3, neginf=-1e3), slopes)
                )
                self._scorer.count += 1
            return way[-1][1:]

        def depth(free: Array) -> tuple[float, Array]:
            values, slopes = at(free)
            is_over = values[0] > CLEARLY_OVER and not self._scorer.claim.bound.is_rate
            self.is_cut_short = len(way) >= FEWEST_STEPS and budget.spent > stop
            if (
                self.is_cut_short
                or len(way) > MOST_STEPS
                or (is_over and _shortfall(values, is_equation) < 1e-6)
            ):
                raise Ended
            return -values[0], -slopes[0]

        def constraint(kind: str, rows: np.ndarray, margin: float) -> dict[str, object]:
            return {
                "type": kind,
                "fun": lambda x: at(x)[0][1:][rows] - margin,
                "jac": lambda x: at(x)[1][1:][rows],
            }

        kinds = (("eq", is_equation, 0), ("ineq", ~is_equation, MARGIN))
        constraints = [constraint(*each) for each in kinds if each[1].any()]
        options = {"ftol": 1e-13, "maxiter": MOST_STEPS} | ({} if constraints else {"gtol": 1e-9})
        with suppress(Ended):
            method, bounds = (
                "SLSQP" if constraints else "L-BFGS-B",
                optimize.Bounds(-self.furthest, self.furthest),
            )
            optimize.minimize(
                depth, start, jac=True, method=method, bounds=bounds, constraints=constraints, options=options
            )
        passed = sorted(way, key=lambda each: (max(1e-6, _shortfall(each[1], is_equation)), -each[1][0]))
        points = [each[0] for each in passed[:: max(1, len(passed) // 6)]]
        free = points[0]
        for _ in range(PROJECTIONS if constraints else 0):
            values, slopes = (each[1:] for each in at(free))
            missed = np.where(is_equation, -values, np.maximum(2 * MARGIN - values, 0))
            if not _shortfall(at(free)[0], is_equation) > 1e-14:
                break
            rows = is_equation | (values < 1e-6)
            free = free + np.linalg.lstsq(slopes[rows], missed[rows], rcond=1e-9)[0]
        return np.array([free, *points[1:], way[-1][0]])

    def _sides(self, free: Array) -> tuple[Array, Array, np.ndarray]:
        """Return the lower and the higher sides of a counterexample and of each constraint, and which are equations."""
        batch = self.members(free)
        value = self._scorer.interpreter(self._stage, batch)
        quantity, bound = (np.broadcast_to(value(each), (1, len(free))) for each in self._scorer.sides)
        pairs = [self._scorer.constraint_sides(each, self._stage, batch) for each in self._tests]
        is_equation = (
            np.repeat([innermost(each).op == "==" for each in self._tests], [len(low) for low, _ in pairs])
            > 0
            if pairs
            else np.zeros(0, bool)
        )
        low, high = map(
            np.vstack, zip((bound, quantity)[:: self._scorer.claim.bound.sides[0]], *pairs, strict=True)
        )
        return low, high, is_equation


def _balance(high: Array, low: Array, unit: Array) -> Array:
    """Return a measure of high - low: for sides of one sign the log of their ratio, if the unit is negligible."""
    above, below = np.maximum(high, 0) - np.minimum(low, 0), np.maximum(low, 0) - np.minimum(high, 0)
    return np.log(above + unit) - np.log(below + unit)


def _shortfall(values: Array, is_equation: np.ndarray) -> float:
    return float(np.where(is_equation, np.abs(values[1:]), -values[1:]).max(initial=0))


def _patterns(rng: np.random.Generator, common: Array, shape: Sequence[int], spread: float) -> Array:
    """Return one unknown's free numbers in each sample: independent, all alike, in a trend, or mostly special."""
    count, size = len(common), math.prod(shape)
    level = np.where(rng.random((count, 1)) < 0.3, common, spread * rng.standard_normal((count, 1)))
    noise = rng.standard_normal((count, size))
    places = (np.arange(size) // max(1, size // shape[0]) if shape else np.zeros(1))[None] + 1.0
    trend = np.where(
        rng.random((count, 1)) < 0.5, np.log(places), places / places.max() * spread
    ) * rng.normal(0, 1.5, (count, 1))
    special = rng.choice([0, 0, -AT_THE_END, -AT_THE_END, AT_THE_END], (count, 1))
    is_special = rng.random((count, size)) < rng.choice([0.5, 1 - 1 / size, 1 - 2 / size], (count, 1))
    if len(shape) > 1:  # whole columns, which makes a factor's rank low
        is_special[::2] = np.resize(np.arange(shape[-1]), size) >= rng.integers(1, 3, (count, 1))[::2]
    forms = [
        noise * min(spread, 4) * rng.random((count, 1)) ** 0.5 + level * (rng.random((count, 1)) < 0.5),
        noise * np.exp(-np.abs(level)),  # which is small where a family is linear
        level + 0 * noise,
        level + trend,
        np.where(
            is_special if size > 1 else rng.random((count, 1)) < 0.3,
            special,
            level * (size == 1) + noise * spread,
        ),
    ]
    return np.choose(rng.choice(len(forms), (count, 1), p=[0.35, 0.1, 0.2, 0.1, 0.25]), forms)


@np.errstate(all="ignore")
def tidied(candidate: Candidate) -> list[Candidate]:
    """Return it rounded, and with what is near to an end at that end, since an extreme often lies exactly there."""
    families, found = candidate.stage.families, []

    def at_ends(name: str, member: Array) -> Array:
        nearest = max(1e-4, 1.01 / getattr(families[name], "reach", math.inf))
        for anchor in families[name].anchors:
            member = np.where(np.abs(member - anchor) < nearest, anchor, member)
        return member

    for change in (at_ends, lambda name, member: rounded(member, 1), lambda name, member: rounded(member, 2)):
        mended = {name: families[name].mend(change(name, each)) for name, each in candidate.members.items()}
        found.append(
            candidate.changed({name: np.asarray(each) for name, each in mended.items() if each is not None})
        )
    return found
