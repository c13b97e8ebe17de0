"""Runs of CMA-ES towards the worst instance, each from a start of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.claims.families import ANY_RANK, Entries, Family, Orbit, Periodic, Rescaled, Several, Symmetric
from verify.claims.ranges import Number
from verify.referee.search.bounded.candidates import Candidate, Stage
from verify.verdicts.intervals import Array

FULL_COVARIANCE = 40  # free numbers, beyond which learning it takes more calls than it saves
PROGRESS = 2e-4  # in the log of the ratio; a run that gains less for long has ended
FLAT = 1e-12  # two generations that differ by less show that nothing here matters
WARM_STEP = 0.3
SYMMETRIC = 0.4  # the share of fresh starts that have a symmetry
LONGEST_PERIOD = 4
RESCALED, DOUBLINGS = 0.15, 10  # the share of fresh starts at another scale, and how far that may be


@dataclass(frozen=True)
class Start:
    """Where a run starts: the families as it decodes them, their free numbers, and its first step."""

    families: Mapping[str, Family]
    rank: int
    free: Mapping[str, Array]
    step: float


def fresh_start(stage: Stage, rng: np.random.Generator) -> Start:
    """Return a random start. Counterexamples tend to have a low rank or a symmetry, so many starts do."""
    rank = int(rng.choice([1, 2, ANY_RANK], p=[0.45, 0.25, 0.3]))
    step = float(rng.choice([0.5, 1, 2], p=[0.25, 0.5, 0.25]))
    families = stage.families
    if rng.random() < SYMMETRIC:
        families = {name: _with_symmetry(each, rng) for name, each in families.items()}
    if any(isinstance(each, Orbit) for each in families.values()) and rng.random() < 0.5:
        rank = ANY_RANK  # an orbit has few numbers anyway
    if rng.random() < RESCALED:
        families = {
            name: Rescaled(each, 2 ** rng.uniform(-DOUBLINGS, DOUBLINGS)) if each.is_unbounded else each
            for name, each in stage.families.items()
        }
    free = {name: step * rng.standard_normal(each.free_shape(rank)) for name, each in families.items()}
    return Start(families, rank, free, step)


def start_at(candidate: Candidate, start: Start) -> Start:
    """Return the start with the candidate's value of each range."""
    numbers = {
        name: each.encode(candidate.members[name])
        for name, each in start.families.items()
        if isinstance(each, Number)
    }
    return replace(start, free={**start.free, **numbers}, step=WARM_STEP)


def warm_starts(stage: Stage, earlier: Start) -> Iterator[Start]:
    """Yield starts from where a run at other sizes ended: with its numbers repeated in turn, and stretched."""
    if any(isinstance(each, Orbit) for each in earlier.families.values()):
        return
    families = {name: _like(earlier.families[name], each) for name, each in stage.families.items()}
    shapes = {name: each.free_shape(earlier.rank) for name, each in families.items()}
    is_same = all(shape == earlier.free[name].shape for name, shape in shapes.items())
    for is_stretched in (False,) if is_same else (False, True):
        free = {name: resized(earlier.free[name], shape, is_stretched) for name, shape in shapes.items()}
        yield Start(families, earlier.rank, free, WARM_STEP)


class Restart:
    """One run of CMA-ES. `best` is its worst candidate so far, and `end` would start another run there.

    best_under: the worst that meets the bound, should the other prove to be round-off.
    """

    def __init__(self, stage: Stage, start: Start, seed: int) -> None:
        from cmaes import CMA, SepCMA  # slow to import

        self.best = self.best_under = Candidate(stage, {})
        self.end = self._start = start
        self._is_flat = False
        mean = np.concatenate([*map(np.ravel, start.free.values()), [0.0]])  # it needs two numbers at least
        method = CMA if len(mean) <= FULL_COVARIANCE else SepCMA
        self._optimiser: Any = method(mean, start.step, seed=seed)
        self._asked: list[Array] = [mean]
        self._history: list[float] = []
        self._patience = 10 + min(len(mean), 30)

    def ask(self) -> list[Candidate]:
        count = self._optimiser.population_size - len(self._asked)
        self._asked += [self._optimiser.ask() for _ in range(count)]
        families = self._start.families
        decoded = (
            {name: families[name].decode(each) for name, each in self._split(x).items()} for x in self._asked
        )
        return [Candidate(self.best.stage, members) for members in decoded]

    def tell(self, scored: Sequence[Candidate]) -> None:
        ranks = [each.rank for each in scored]
        order = np.argsort(np.negative(ranks), kind="stable")
        self._is_flat = (
            scored[0].score is not None and max(ranks) - min(ranks) < FLAT and self._history[-1:] == ranks[:1]
        )
        self.best_under = max(
            (self.best_under, *(each for each in scored if each.rank <= 0)), key=lambda each: each.rank
        )
        if max(ranks) > self.best.rank:
            self.best = scored[order[0]]
            self.end = replace(self._start, free=self._split(self._asked[order[0]]))
        self._optimiser.tell([(self._asked[i], float(rank)) for rank, i in enumerate(order)])
        self._asked = []
        # While its population still improves a run goes on, even if an early draw was luckier.
        self._history.append(ranks[order[len(order) // 4]])

    @property
    def has_ended(self) -> bool:
        earlier, recent = self._history[: -self._patience], self._history[-self._patience :]
        noise = min(self.best.score.error, 1) / 10 if self.best.score else 0
        has_stalled = earlier and max(recent) <= max(earlier) + PROGRESS + noise
        return bool(has_stalled or self._is_flat or self._optimiser.should_stop())

    def _split(self, numbers: Array) -> dict[str, Array]:
        parts = np.split(numbers, np.cumsum([each.size for each in self._start.free.values()]))
        return {
            name: part.reshape(each.shape)
            for (name, each), part in zip(self._start.free.items(), parts, strict=False)
        }


def _with_symmetry(family: Family, rng: np.random.Generator) -> Family:
    """Return a long array as a periodic one, and several symmetric matrices as an orbit."""
    if isinstance(family, Entries) and family.shape[0] > LONGEST_PERIOD + 1 and not family.decreasing:
        return Periodic(family, int(rng.integers(2, LONGEST_PERIOD + 1)))
    if not isinstance(family, Several) or not isinstance(family.each, Symmetric) or family.count < 3:
        return family
    windings = np.arange(1, family.each.size // 2 + 1)  # as if the coordinates were permuted
    if rng.random() < 0.5:
        windings[1:] = rng.integers(family.count // 2 + 1, size=len(windings[1:]))
    return Orbit(family.each, family.count, tuple(windings.tolist()))


def _like(earlier: Family, family: Family) -> Family:
    if isinstance(earlier, Periodic) and isinstance(family, Entries):
        return Periodic(family, earlier.period)
    return Rescaled(family, earlier.factor) if isinstance(earlier, Rescaled) else family


def resized(free: Array, shape: tuple[int, ...], is_stretched: bool) -> Array:
    for axis, (old, new) in enumerate(zip(free.shape, shape, strict=True)):
        places = np.arange(new)
        free = np.take(free, places * old // new if is_stretched else places % old, axis)
    return free
