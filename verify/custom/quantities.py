"""The measured quantities that a user's formulas can name."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from rfbounds.empirics.decomposition import QUANTITIES, unavailable
from verify.assumptions import moments_sweep, with_error
from verify.checks.base import MET, NOT_MET, UNKNOWN, Assessment, Assumption
from verify.checks.bounds import Limit, evaluate, evaluate_trials
from verify.checks.series import Series, Sweep
from verify.experiments.features import MOMENTS
from verify.experiments.holdout import HOLDOUT
from verify.experiments.problems import FEATURE_ARGUMENTS, problem_of, table_shape
from verify.formula import Formula
from verify.running.cells import Experiment, Setting
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array
from verify.verdicts.rate import judge_rate
from verify.verdicts.verdict import Verdict

HELD_OUT = {"test_mse": "sgd_mse", "min_norm_mse": "min_norm_mse"}
MEASURED = (*QUANTITIES, "r_prime", *HELD_OUT)
MOMENT_TRIALS = 8


class Quantities:
    """Along one sweep. `held_out` turns a setting into that of the held-out experiment."""

    def __init__(self, sweep: Sweep, held_out: Callable[[Setting], Setting]) -> None:
        self.sweep, self._held_out = sweep, held_out

    def named(self, formula: Formula) -> list[str]:
        """Return the measured names in a formula, and refuse any that is unknown."""
        known = self.sweep.symbols[0]
        formula.require([*known, *MEASURED])
        return [name for name in formula.names if name not in known]

    def series(self, formula: Formula) -> Series:
        """The formula's value in each trial."""
        names = self.named(formula)
        sources = tuple(map(self._source, names))
        if names == [formula.text]:
            return Series(formula.text, sources)
        if not names:
            evaluate(formula, self.sweep, {})
            return Series(
                formula.text, (), partial(evaluate_trials, formula, self.sweep, {}), points=self.sweep
            )

        def combine(*samples: Array) -> Array:
            drawing = any(np.isnan(rows).any() for rows in samples)
            return evaluate_trials(formula, self.sweep, dict(zip(names, samples, strict=True)), gaps=drawing)

        return Series(formula.text, sources, combine)

    def limit(self, formula: Formula) -> Limit:
        constants = {name: Series(name, (self._source(name),)) for name in self.named(formula)}
        if "r_prime" in constants:
            constants["r_prime"] = moments_sweep(self.sweep, MOMENT_TRIALS).series("r_prime")
        return Limit(formula, constants, pooled=("r_prime",))

    def condition(self, text: str) -> Assumption:
        """The claim's own assumption: a comparison that must be true at every point."""
        limit = self.limit(Formula(text, is_test=True))

        def assess(data: Measurements) -> Assessment:
            failing = np.flatnonzero(limit.values(self.sweep, data) != 1)
            if len(failing):
                return Assessment(NOT_MET, f"false at {self.sweep.points[failing[0]]}")
            return Assessment(MET, "true at every point")

        return Assumption(text, assess, tuple(limit.constants.values()))

    def _source(self, name: str) -> tuple[Sweep, str]:
        sweep = self.sweep
        if name == "r_prime":
            return _moved(sweep, MOMENTS, (s.only(*FEATURE_ARGUMENTS) for s in sweep.settings)), name
        if name in HELD_OUT:
            table, n = table_shape(sweep.settings[0]), max(setting["n"] for setting in sweep.settings)
            if not table or sweep.settings[0]["target"] != "labels":
                raise ValueError(f"{name} needs a data set with labels; add a [data] section")
            if n >= table[0]:
                raise ValueError(f"n = {n} leaves no test rows out of {table[0]}; choose a smaller n")
            return _moved(sweep, HOLDOUT, map(self._held_out, sweep.settings)), HELD_OUT[name]
        for setting in sweep.settings:
            if reason := unavailable(problem_of(setting), name):
                raise ValueError(reason)
        return sweep, name


def _moved(sweep: Sweep, experiment: Experiment, settings: Iterable[Setting]) -> Sweep:
    return replace(sweep, experiment=experiment, settings=tuple(settings))


def steady(name: str, series: Series) -> Assumption:
    """A rate holds each measured constant fixed, which is fair only if it neither grows nor shrinks."""

    def assess(data: Measurements) -> Assessment:
        x, samples = series.sweep.x, series.samples(data)
        means = samples.mean(axis=1)
        if np.ptp(means) <= 1e-9 * means.max():
            return Assessment(MET, with_error(samples[0]))
        rate = judge_rate(x, samples, np.ones(len(x)), to_zero=series.sweep.to_zero)
        value = f"from {rate.mean[0]:.3g} to {rate.mean[-1]:.3g}"
        if rate.verdict == Verdict.VIOLATED or rate.tightness == "loose":
            return Assessment(NOT_MET, f"{value}; divide the quantity by it instead")
        return Assessment(MET if rate.tightness == "tight" else UNKNOWN, value)

    return Assumption(f"{name} is a constant of the sweep", assess, (series,))
