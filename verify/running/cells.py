"""The units of work: settings, the experiments that measure them, and cells of trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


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
    """Stands in for a measurement where SGD blew up."""

    safe_gamma0: float


@dataclass(frozen=True)
class Failed:
    """Stands in for a measurement whose cell raised an error or killed its worker."""

    message: str


Value = float | Diverged | Failed
Values = dict[str, Value]


class Cost(NamedTuple):
    """A rough forecast for one trial on one core."""

    seconds: float
    memory: float = 0.0  # bytes


@dataclass(frozen=True)
class Experiment:
    """A way to measure. `run(jobs, seed, trial)` gives each job's values.

    The jobs of one call differ only in the `free` arguments, so that they can share their costly work.
    If the last bits of a job's values depend on which jobs run with it, the experiment is `joint`.
    """

    name: str
    run: Callable[[Sequence[Job], int, int], list[Values]]
    cost: Callable[[Sequence[Job]], Cost] = field(compare=False)
    free: tuple[str, ...] = ()
    joint: bool = False


@dataclass(frozen=True)
class Cell:
    """Some trials of jobs that share their work."""

    experiment: Experiment
    jobs: tuple[Job, ...]
    trials: tuple[int, ...]

    @property
    def seconds(self) -> float:
        return self.experiment.cost(self.jobs).seconds * len(self.trials)

    @property
    def memory(self) -> float:
        return self.experiment.cost(self.jobs).memory

    @property
    def shared(self) -> Setting:
        return self.jobs[0].setting.without(*self.experiment.free)

    def failure(self, message: str) -> list[Values]:
        """The values of one trial that could not be run."""
        return [dict.fromkeys(job.quantities, Failed(message)) for job in self.jobs]

    def __str__(self) -> str:
        return f"{self.experiment.name} at {self.shared}"


class Need(NamedTuple):
    """One quantity at one setting, over a range of trials."""

    experiment: Experiment
    setting: Setting
    quantity: str
    trials: range
