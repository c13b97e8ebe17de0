"""The units of work: settings, the experiments that measure them, and cells of trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from rfbounds.errors import InputError

MAX_SIZE = 10**9  # of a setting that is a whole number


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
        return Setting({name: value for name, value in self.items() if name not in names})


class Job(NamedTuple):
    """Some quantities to measure at one setting."""

    setting: Setting
    quantities: tuple[str, ...]


@dataclass(frozen=True)
class Diverged:
    """Stands in for a measurement that blew up. It may name a setting, and a value of it that is safe."""

    setting: str = ""
    safe: float = 0.0


class Undrawn(float):
    """A value from a trial that drew nothing from its random stream."""


class Fault(Enum):
    ERROR = auto()
    MEMORY = auto()  # it ran out, or the system killed the worker as it does then
    CRASH = auto()  # the worker died otherwise


@dataclass(frozen=True)
class Failed:
    """Stands in for a measurement whose cell raised an error or killed its worker."""

    message: str
    traceback: str = ""
    fault: Fault = Fault.ERROR


class ModelError(InputError):
    """A user's model is at fault. Mending it changes every cell's key, so the run stops at once."""


Value = float | Diverged | Failed
Values = dict[str, Value]


class Cost(NamedTuple):
    """A rough forecast for one trial on one core."""

    seconds: float
    memory: float = 0.0  # bytes


@dataclass(frozen=True)
class Experiment:
    """A way to measure. `run(jobs, seed, trial)` gives each job's values, and may give more than were asked.

    cost: without it, a pilot trial is timed.
    free: the jobs of one call differ only in these arguments, so that they can share their costly work.
    joint: the last bits of a job's values depend on which jobs run with it.
    exact: it draws nothing, so one trial serves for all.
    is_users: it runs a user's model. `code` is that model's digest, if it comes from a file.
    """

    name: str
    run: Callable[[Sequence[Job], int, int], Sequence[Mapping[str, Value]]]
    cost: Callable[[Sequence[Job]], Cost] | None = field(default=None, compare=False)
    free: tuple[str, ...] = ()
    joint: bool = False
    exact: bool = False
    is_users: bool = False
    code: str = ""


Outcome = list[Sequence[Mapping[str, Value]]]  # of a cell, by trial and then by job


@dataclass(frozen=True)
class Cell:
    """Some trials of jobs that share their work. `cost` is None until a pilot trial has been timed."""

    experiment: Experiment
    jobs: tuple[Job, ...]
    trials: tuple[int, ...]
    cost: Cost | None = None

    @property
    def seconds(self) -> float:
        return self.cost.seconds * len(self.trials) if self.cost else 0.0

    @property
    def memory(self) -> int:
        return int(self.cost.memory) if self.cost else 0

    @property
    def runs_users_code(self) -> bool:
        """A built-in model does if a setting is a function."""
        return self.experiment.is_users or any(map(callable, self.jobs[0].setting.values()))

    @property
    def shared(self) -> Setting:
        return self.jobs[0].setting.without(*self.experiment.free)

    def failure(self, failed: Failed) -> list[Values]:
        """The values of one trial that could not be run."""
        return [dict.fromkeys(job.quantities, failed) for job in self.jobs]

    def __str__(self) -> str:
        return f"{self.experiment.name} at {self.shared}"


class Need(NamedTuple):
    """One quantity at one setting, in so many trials."""

    experiment: Experiment
    setting: Setting
    quantity: str
    trials: int
