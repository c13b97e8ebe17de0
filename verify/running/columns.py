"""The trials of one quantity at one setting, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.verdicts.intervals import DOUBLE, Array


class Cost(NamedTuple):
    """A rough forecast for one trial on one core."""

    seconds: float
    memory: float = 0.0  # bytes


@dataclass(frozen=True)
class Diverged:
    """Stands in for a value that blew up. It may name a setting, and a value of it that is safe."""

    setting: str = ""
    safe: float = 0.0


class Fault(Enum):
    ERROR = auto()
    UNDEFINED = auto()  # the model has no value at a searched point, as where a matrix is singular
    OVERFLOW = auto()  # it has one, but floating point cannot hold it
    MEMORY = auto()  # it ran out, or the system killed the worker as it does then
    CRASH = auto()  # the worker died otherwise


@dataclass(frozen=True)
class Failed:
    """Stands in for a value whose cell raised an error or killed its worker."""

    message: str
    traceback: str = ""
    fault: Fault = Fault.ERROR


Value = float | Diverged | Failed
Values = dict[str, Value]  # of one trial, by quantity


@dataclass(frozen=True, eq=False)
class Column:
    """One value for each of the ascending `trials`. It is NaN for those among the `failures`.

    precision: the machine epsilon of the numbers that the model returned.
    uses_rng: false if no trial drew from its random stream.
    cost: of one of its first trials, if they were timed.
    """

    trials: NDArray[np.int64]
    values: Array
    failures: Mapping[int, Diverged | Failed] = field(default_factory=dict)
    precision: float = DOUBLE
    uses_rng: bool = True
    cost: Cost | None = None

    @classmethod
    def of_values(cls, trials: range, values: Sequence[Value]) -> "Column":
        pairs = zip(trials, values, strict=True)
        failures = {trial: value for trial, value in pairs if isinstance(value, Diverged | Failed)}
        numbers = [np.nan if isinstance(value, Diverged | Failed) else value for value in values]
        return cls(np.arange(trials.start, trials.stop), np.array(numbers, float), failures)

    @classmethod
    def of_array(
        cls, trials: range | np.ndarray, values: Array, precision: float = DOUBLE, uses_rng: bool = True
    ) -> "Column":
        """Take an infinite value for a run that blew up."""
        is_blown = np.isinf(values)
        numbers = np.arange(trials.start, trials.stop) if isinstance(trials, range) else trials
        failures = dict.fromkeys(numbers[is_blown].tolist(), Diverged())
        return cls(numbers, np.where(is_blown, np.nan, values), failures, precision, uses_rng)

    def part(self, trials: range) -> "Column":
        """Return those of its trials that lie in the range."""
        kept = self._slice(trials)
        if kept.stop - kept.start == len(self.trials):
            return self
        failures = {trial: failure for trial, failure in self.failures.items() if trial in trials}
        return Column(
            self.trials[kept], self.values[kept], failures, self.precision, self.uses_rng, self.cost
        )

    def missing(self, trials: range) -> list[range]:
        """Return the stretches of the range that it lacks."""
        have = self.trials[self._slice(trials)]
        if len(have) == len(trials):
            return []
        edges = np.concatenate([[trials.start - 1], have, [trials.stop]])
        return [range(edges[i] + 1, edges[i + 1]) for i in np.flatnonzero(edges[1:] - edges[:-1] > 1)]

    def merged(self, other: "Column") -> "Column":
        """Return the trials of both. Where they overlap, its own stand."""
        if not len(self.trials):
            return replace(other, cost=self.cost) if self.cost else other
        trials = np.concatenate([self.trials, other.trials])
        values = np.concatenate([self.values, other.values])
        failures = {**other.failures, **self.failures}
        if len(other.trials) and other.trials[0] <= self.trials[-1]:
            trials, first = np.unique(trials, return_index=True)
            values = values[first]
            failures = {
                trial: each
                for trial, each in failures.items()
                if np.isnan(values[trials.searchsorted(trial)])
            }
        precision = max(self.precision, other.precision)
        return Column(
            trials, values, failures, precision, self.uses_rng or other.uses_rng, self.cost or other.cost
        )

    def _slice(self, trials: range) -> slice:
        return slice(self.trials.searchsorted(trials.start), self.trials.searchsorted(trials.stop))


EMPTY = Column(np.empty(0, np.int64), np.empty(0))
Columns = dict[str, Column]  # by quantity
