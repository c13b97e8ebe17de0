"""Series: the trials of one quantity at each point of a path."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass

import numpy as np

from verify.checks.path import Path
from verify.formulas.formula import UndefinedError
from verify.running.cells import Experiment, Need, Setting
from verify.running.measurements import Measurements
from verify.verdicts.intervals import MIN_TRIALS, Array, Rows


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


@dataclass(frozen=True)
class Exact(Series):
    """Values that carry no noise, repeated as every trial would give them."""

    source: Series

    def rows(self, data: Measurements) -> Rows:
        rows = self.source.rows(data)
        for i, row in enumerate(() if data.has_gaps else rows):
            if np.ptp(row) > 1e-9 * np.abs(row).max():
                raise UndefinedError(
                    f"the values are said to be exact, but at {self.path.places[i]} they range from "
                    f"{row.min():.10g} to {row.max():.10g}; leave exact out"
                )
        return np.repeat([row[:1] for row in rows], MIN_TRIALS, axis=1)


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
