"""The units of work: settings, the experiments that measure them, and cells of trials."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rfbounds.errors import InputError
from verify.running.columns import Column, Columns, Cost, Failed, Value
from verify.running.global_state import seed_generators

MAX_SIZE = 10**9  # of a setting that is a whole number
STREAM = 1_000_000  # trials; each further stream of draws has its numbers from a multiple of this on
BLOCK_EDGES = (
    0,
    4,
    12,
    24,
    48,
    96,
    192,
    384,
)  # of a batched model's trials; later blocks are as long as all these


class Setting(Mapping[str, Any]):
    """The arguments of one measurement: an immutable, hashable mapping."""

    def __init__(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._values = {**(values or {}), **more}
        self._key = frozenset(self._values.items())

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Setting) and self._key == other._key)

    def __repr__(self) -> str:
        def short(value: Any) -> Any:
            return f"{len(value)} values" if isinstance(value, tuple) else getattr(value, "__name__", value)

        return ", ".join(f"{name}={short(value)}" for name, value in self.items())

    def __reduce__(self) -> tuple[Any, ...]:
        return Setting, (self._values,)

    def only(self, *names: str) -> "Setting":
        return Setting({name: value for name, value in self.items() if name in names})

    def without(self, *names: str) -> "Setting":
        if self._values.keys().isdisjoint(names):
            return self
        return Setting({name: value for name, value in self.items() if name not in names})


class Query(NamedTuple):
    """Some quantities to measure at one setting."""

    setting: Setting
    quantities: tuple[str, ...]


class ModelError(InputError):
    """A user's model is at fault. Mending it changes every cell's key, so the run stops at once."""


class NumericalError(ModelError):
    """A user's model gave NaN, or its arithmetic failed."""


@dataclass(frozen=True)
class Experiment:
    """A way to measure. `sample(queries, seed, trials)` gives each query's columns, and may give further ones.

    sample: None for measurements that were made elsewhere, and cannot be drawn again.
    cost: without it, the trials are timed.
    free: the queries of one call differ only in these arguments, so that they can share their costly work.
    joint: the last bits of a query's values depend on which others run with it.
    exact: it draws nothing, so one trial serves for all.
    is_batched: it samples whole blocks of trials, as `blocks` gives them.
    is_users: it runs a user's model. `code` is that model's digest, if it comes from a file.
    """

    name: str
    sample: Callable[[Sequence[Query], int, range], list[Columns]] | None
    cost: Callable[[Sequence[Query]], Cost] | None = field(default=None, compare=False)
    free: tuple[str, ...] = ()
    joint: bool = False
    exact: bool = False
    is_batched: bool = False
    is_users: bool = False
    code: str = ""

    def __hash__(self) -> int:
        return hash(self.name)

    def rounded(self, trials: range) -> range:
        """Return the fewest trials that can be sampled and include these."""
        if not self.is_batched:
            return trials
        return range(_block_of(trials.start).start, _block_of(trials.stop - 1).stop)


@dataclass(frozen=True)
class EachTrial:
    """Makes an experiment's `sample` of `run(queries, seed, trial)`, which gives each query's values in one trial."""

    run: Callable[[Sequence[Query], int, int], Sequence[Mapping[str, Value]]]

    def __call__(self, queries: Sequence[Query], seed: int, trials: range) -> list[Columns]:
        calls_users_code = any(map(callable, queries[0].setting.values()))
        rows = []
        for trial in trials:
            if calls_users_code:
                seed_generators(seed, trial)
            rows.append(self.run(queries, seed, trial))
        return [
            {
                name: Column.of_values(trials, [values[name] for values in each])
                for name in each[0]
                if all(name in values for values in each)  # a run that diverged gives only what was asked for
            }
            for each in zip(*rows, strict=True)
        ]


def blocks(trials: range) -> Iterator[range]:
    """Yield the blocks that hold these trials. Their edges are fixed, so a trial's number fixes its value."""
    start = trials.start
    while start < trials.stop:
        block = _block_of(start)
        yield block
        start = block.stop


def block_starts(trials: range) -> np.ndarray:
    """Return the places among these trials at which a block begins."""
    return np.array([max(0, block.start - trials.start) for block in blocks(trials)])


def _block_of(trial: int) -> range:
    offset, number = trial - trial % STREAM, trial % STREAM
    if number >= BLOCK_EDGES[-1]:
        start = number - number % BLOCK_EDGES[-1]
        return range(offset + start, offset + start + BLOCK_EDGES[-1])
    after = bisect_right(BLOCK_EDGES, number)
    return range(offset + BLOCK_EDGES[after - 1], offset + BLOCK_EDGES[after])


@dataclass(frozen=True)
class Cell:
    """Some trials of queries that share their work. `cost` is None unless it is declared or has been forecast.

    is_searched: only a search wants them, so a numerical failure leaves them out and does not stop the run.
    """

    experiment: Experiment
    queries: tuple[Query, ...]
    trials: range
    cost: Cost | None = None
    is_searched: bool = False

    @property
    def seconds(self) -> float:
        return self.cost.seconds * len(self.trials) if self.cost else 0.0

    @property
    def memory(self) -> int:
        return int(self.cost.memory) if self.cost else 0

    @property
    def runs_users_code(self) -> bool:
        """Whether its model is a user's, or has a function as a setting."""
        return self.experiment.is_users or any(map(callable, self.queries[0].setting.values()))

    @property
    def shared(self) -> Setting:
        return self.queries[0].setting.without(*self.experiment.free)

    def failure(self, failed: Failed) -> list[Columns]:
        """Return its columns, where it could not be run."""
        column = Column.of_values(self.trials, [failed] * len(self.trials))
        return [dict.fromkeys(query.quantities, column) for query in self.queries]

    def __str__(self) -> str:
        return f"{self.experiment.name} at {self.shared}"


class Request(NamedTuple):
    """One quantity at one setting, in these trials."""

    experiment: Experiment
    setting: Setting
    quantity: str
    trials: range
    is_searched: bool = False
