"""Sweeps of settings, and the series of samples read from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.running.cells import Experiment, Need, Setting
from verify.running.measurements import Measurements
from verify.typesetting import display_name
from verify.verdicts.intervals import Array

FRESH = 1_000_000  # trial numbers from here on are kept for confirming a violation


@dataclass(frozen=True)
class Sweep:
    """Settings that differ along one variable, each measured in the same trials.

    `ticks` replaces that variable's values on the axis, where `along` is derived, as p/n is. `symbols` gives
    each point's further values for use in formulas.
    """

    experiment: Experiment
    settings: tuple[Setting, ...]
    along: str
    trials: int
    to_zero: bool = False
    ticks: tuple[float, ...] | None = None
    symbols: tuple[Mapping[str, float], ...] = ()

    @classmethod
    def over(
        cls, experiment: Experiment, base: Setting, along: str, values: Iterable[Any], trials: int
    ) -> "Sweep":
        """Vary one argument of a setting."""
        return cls(experiment, tuple(Setting(base, **{along: value}) for value in values), along, trials)

    def known(self, point: int) -> dict[str, Any]:
        return {**self.settings[point], **(self.symbols[point] if self.symbols else {})}

    @property
    def x(self) -> Array:
        return np.array(self.ticks or [setting[self.along] for setting in self.settings], dtype=float)

    @property
    def points(self) -> list[str]:
        return [f"{display_name(self.along)} = {x:.6g}" for x in self.x]

    def series(self, quantity: str, label: str = "") -> "Series":
        return Series(label or quantity, ((self, quantity),))

    def derived(self, label: str, combine: Callable[..., Array], *quantities: str) -> "Series":
        return Series(label, tuple((self, quantity) for quantity in quantities), combine)


@dataclass(frozen=True)
class Series:
    """Samples of shape (points, trials): one measured quantity, or a function of several."""

    label: str
    sources: tuple[tuple[Sweep, str], ...]
    combine: Callable[..., Array] = np.asarray
    fresh: bool = False
    points: Sweep | None = None  # needed only where nothing is measured

    @property
    def sweep(self) -> Sweep:
        return self.points or self.sources[0][0]

    def on_fresh_draws(self) -> "Series":
        return replace(self, fresh=True)

    def needs(self) -> Iterator[Need]:
        for sweep, quantity in self.sources:
            yield from self._needs(sweep, quantity)

    def samples(self, data: Measurements) -> Array:
        measured = [np.array([data.get(need) for need in self._needs(*source)]) for source in self.sources]
        try:
            return self.combine(*measured)
        except ValueError:
            if not data.has_gaps:
                raise
            return np.full((len(self.sweep.x), self.sweep.trials), np.nan)

    def _needs(self, sweep: Sweep, quantity: str) -> list[Need]:
        start = FRESH if self.fresh else 0
        trials = range(start, start + sweep.trials)
        return [Need(sweep.experiment, setting, quantity, trials) for setting in sweep.settings]


def largest(*candidates: Array, rank: int = 0) -> Array:
    """Return, at each point, the samples of the candidate with the largest mean (or the next, by `rank`)."""
    stack = np.array(candidates)
    return stack[np.argsort(-stack.mean(axis=2), axis=0)[rank], np.arange(stack.shape[1])]


def ratio_of_means(top: Array, bottom: Array) -> Array:
    """Return samples with the mean and, to first order, the standard error of mean(top) / mean(bottom)."""
    upper, lower = top.mean(axis=1, keepdims=True), bottom.mean(axis=1, keepdims=True)
    return (upper + top - upper * bottom / lower) / lower


def relative_gap(measured: Array, reference: Array) -> Array:
    return ratio_of_means(measured, np.broadcast_to(reference, measured.shape)) - 1
