"""Series: the trials of one quantity at each point of a path."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass

import numpy as np

from verify.checks.path import Path
from verify.running.cells import Experiment, Need, Setting
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, Rows


@dataclass(frozen=True)
class Series(ABC):
    path: Path

    @abstractmethod
    def rows(self, data: Measurements) -> Rows:
        """The trials at each point. Only in a table can their number differ."""

    def samples(self, data: Measurements) -> Array:
        """The trials, shape (points, trials)."""
        return np.asarray(self.rows(data))


@dataclass(frozen=True)
class Measured(Series):
    """What an experiment gives, with one need a point."""

    wanted: tuple[Need, ...]

    def rows(self, data: Measurements) -> Rows:
        return [data.get(need) for need in self.wanted]


@dataclass(frozen=True)
class Derived(Series):
    """A function of the samples of other series."""

    combine: Callable[..., Array]
    inputs: tuple[Series, ...]

    def rows(self, data: Measurements) -> Rows:
        return self.combine(*(series.samples(data) for series in self.inputs))


Labelled = Mapping[str, Series]  # by their names in a legend


def measure(path: Path, experiment: Experiment, name: str, settings: Iterable[Setting] = ()) -> Series:
    """`settings` are the path's, as this experiment takes them."""
    each = list(settings) or path.settings
    return Measured(path, tuple(Need(experiment, setting, name, path.trials) for setting in each))


def needs_of(holder: object) -> Iterator[Need]:
    """What every series needs that is held anywhere in this study, check, statement or list."""
    if isinstance(holder, Measured):
        yield from holder.wanted
    elif isinstance(holder, Mapping):
        yield from needs_of(list(holder.values()))
    elif isinstance(holder, list | tuple):
        for item in holder:
            yield from needs_of(item)
    elif is_dataclass(holder) and not isinstance(holder, Path):
        yield from needs_of(vars(holder))


def largest(*candidates: Array, rank: int = 0) -> Array:
    """Return, at each point, the samples of the candidate with the largest mean (or the next, by `rank`)."""
    stack = np.array(candidates)
    return stack[np.argsort(-stack.mean(axis=2), axis=0)[rank], np.arange(stack.shape[1])]
