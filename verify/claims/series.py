"""Series: the trials of one quantity at each point of a design."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from verify.claims.design import Design
from verify.formulas.formula import Formula, UndefinedError
from verify.models.model import Combined, Output
from verify.running.cells import STREAM, Request
from verify.running.samples import Samples
from verify.verdicts.intervals import DOUBLE, MIN_TRIALS, Array, Rows, round_off

GIVEN = "bound"  # the symbol for a bound that is a function or a list
UNDERFLOW = 1e-250
DEEP_FALL = 1e16  # a rate's bound may fall to 0 by underflow, once it has fallen by this factor


@dataclass(frozen=True, eq=False)
class Series(ABC):
    design: Design

    @property
    @abstractmethod
    def requests(self) -> Iterable[Request]:
        """What must be sampled before its rows can be read."""

    @abstractmethod
    def rows(self, samples: Samples) -> Rows:
        """Return the trials at each point. Only in a table can their number differ."""

    def table(self, samples: Samples) -> Array:
        """Return the trials as an array of shape (points, trials)."""
        return np.asarray(self.rows(samples))

    def precision(self, samples: Samples) -> float:
        """Return the machine epsilon of the coarsest numbers that it comes from."""
        return max((samples.column(request).precision for request in self.requests), default=DOUBLE)


def requests_of(series: Iterable[Series | None]) -> list[Request]:
    return [request for each in series if each for request in each.requests]


@dataclass(frozen=True, eq=False)
class Sampled(Series):
    """What an experiment gives, with one request a point."""

    wanted: tuple[Request, ...]

    @property
    def requests(self) -> Iterable[Request]:
        return self.wanted

    def rows(self, samples: Samples) -> Rows:
        return list(map(samples.values, self.wanted))


@dataclass(frozen=True, eq=False)
class Derived(Series):
    """A function of the tables of other series."""

    function: Callable[..., Rows]
    inputs: tuple[Series, ...]

    @property
    def requests(self) -> Iterable[Request]:
        return requests_of(self.inputs)

    def rows(self, samples: Samples) -> Rows:
        return self.function(*(series.table(samples) for series in self.inputs))


@dataclass(frozen=True, eq=False)
class Shifted(Series):
    """Another series plus a number."""

    source: Series
    by: float

    @property
    def requests(self) -> Iterable[Request]:
        return self.source.requests

    def rows(self, samples: Samples) -> Rows:
        return [row + self.by for row in self.source.rows(samples)]


@dataclass(frozen=True, eq=False)
class Exact(Series):
    """Values that carry no noise, repeated as every trial would give them."""

    source: Series

    @property
    def requests(self) -> Iterable[Request]:
        return self.source.requests

    def rows(self, samples: Samples) -> Rows:
        rows, allowed = self.source.rows(samples), round_off(self.precision(samples))
        for i, row in enumerate(() if samples.has_gaps else rows):
            if len(row) > 1 and np.ptp(row) > allowed * np.abs(row).max():
                raise UndefinedError(
                    f"the values are said to be exact, but at {self.design.place(i)} they range from "
                    f"{row.min():.10g} to {row.max():.10g}; leave exact out"
                )
        return np.repeat([row[:1] for row in rows], MIN_TRIALS, axis=1)


@dataclass(frozen=True, eq=False)
class Evaluated(Series):
    """A formula, with the series that measure those of its symbols that no setting gives.

    pooled: inputs that have a design of their own, and one value for all points: their largest mean.
    given: returns the symbol GIVEN at the points of a design.
    """

    formula: Formula
    inputs: Mapping[str, Series]
    pooled: tuple[str, ...] = ()
    given: Callable[[Design], Array] | None = None

    @property
    def requests(self) -> Iterable[Request]:
        return requests_of(self.inputs.values())

    def rows(self, samples: Samples) -> Rows:
        """Return the value in each trial; a single one if nothing in the formula is measured."""
        if len(self.inputs) == 1 and self.formula.is_symbol and not self.pooled:
            return next(iter(self.inputs.values())).rows(samples)
        values = self._numbers(self.design) | self._measured(samples)
        result = _each_point(self.formula.by_trial(values), self.design)
        # A gap in an input, or an infinite prediction, is no fault of the formula's.
        is_given = all(np.isfinite(values[name]).all() for name in self.inputs)
        return self._defined(result, values) if is_given and not samples.has_gaps else result

    def at_means(self, samples: Samples) -> Array:
        """Return the value at each point with every input at its mean; NaN where it has none."""
        values = self.formula.at_means(self._numbers(self.design) | self._measured(samples))
        return np.broadcast_to(values, self.design.x.shape)

    def symbols_at_means(self, samples: Samples) -> dict[str, Array]:
        """Return the value of each symbol, with every input at its mean."""
        means = {
            name: np.mean(np.atleast_2d(each), axis=1, keepdims=True)
            for name, each in self._measured(samples).items()
        }
        return self._numbers(self.design) | means

    def as_rate(self, samples: Samples, design: Design) -> Array:
        """Return the value on a design with each input held fixed, so that no estimate can tilt its slope."""
        values = self._numbers(design) | {name: rows.mean() for name, rows in self._measured(samples).items()}
        rate = self._defined(_each_point(self.formula.by_trial(values), design), values)[:, 0]
        known = rate[rate > UNDERFLOW]
        if len(known) and rate.min() >= 0 and known.max() > DEEP_FALL * known.min():
            ordered = rate[::-1] if design.to_zero else rate
            if (ordered[: len(known)] > UNDERFLOW).all():
                return np.where(rate > UNDERFLOW, rate, 0)
        if rate.min() <= 0:
            raise UndefinedError(
                f"the formula {self.formula.text!r} is {rate.min():g} at {design.place(rate.argmin())}; "
                "a rate's bound must be above 0"
            )
        return rate

    def _numbers(self, design: Design) -> dict[str, Array]:
        return {GIVEN: self.given(design)[:, None]} if self.given else design.numbers

    def _measured(self, samples: Samples) -> dict[str, Array]:
        tables = {name: series.table(samples) for name, series in self.inputs.items()}
        return tables | {name: tables[name].mean(axis=1).max() for name in self.pooled}

    def _defined(self, result: Array, values: Mapping[str, Array]) -> Array:
        if np.isfinite(result).all():
            return result
        where = tuple(np.argwhere(~np.isfinite(result))[0])
        names = (name for name in self.formula.names if name not in self.formula.sequences)
        raise self.formula.undefined(
            {name: np.broadcast_to(values[name], result.shape)[where] for name in names}
        )


@dataclass(frozen=True, eq=False)
class AtMeans(Series):
    """A formula with every input at its mean, as one trial at each point."""

    source: Evaluated

    @property
    def requests(self) -> Iterable[Request]:
        return self.source.requests

    def rows(self, samples: Samples) -> Rows:
        return self.source.at_means(samples)[:, None]


@dataclass(frozen=True, eq=False)
class Ratio(Series):
    """The trials of a measurement, over the bound at its mean."""

    measured: Series
    bound: Evaluated

    @property
    def requests(self) -> Iterable[Request]:
        return requests_of([self.measured, self.bound])

    def rows(self, samples: Samples) -> Rows:
        bounds = self.bound.at_means(samples)
        return [
            row / (bound or np.nan) for row, bound in zip(self.measured.rows(samples), bounds, strict=True)
        ]


def sampled(design: Design, source: Output | Combined, *, is_fresh: bool = False) -> Series:
    """Return a model's output in the design's trials.

    What is measured on the side keeps to the first stream, where all checks share it, unless it must be fresh.
    """
    if isinstance(source, Combined):
        return Derived(design, source.function, tuple(sampled(design, each) for each in source.outputs))
    count = source.trials or (design.sampling.side_trials if source.on_the_side else design.size.trials)
    is_shared = (source.on_the_side or source.trials) and not is_fresh
    first = 0 if is_shared else STREAM * design.size.stream
    trials = range(1) if source.experiment.exact else range(first, first + count)
    wanted = tuple(
        Request(source.experiment, setting, source.name, trials, design.sampling.is_searched)
        for setting in source.settings
    )
    return Sampled(design.part(0, len(wanted)), wanted)


def _each_point(values: Array, design: Design) -> Array:
    return np.broadcast_to(values, (len(design.points), values.shape[1]))
