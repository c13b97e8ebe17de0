"""Assumptions, and those that any model can have."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfbounds.model.estimate import plus_minus
from verify.checks.series import Series
from verify.results.verdict import Status, Verdict
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, standard_errors
from verify.verdicts.measured_rate import Rate
from verify.verdicts.rate import judge_rate
from verify.verdicts.scale import spans_enough

STATUS = {Verdict.HOLDS: Status.MET, Verdict.VIOLATED: Status.NOT_MET, Verdict.INCONCLUSIVE: Status.UNKNOWN}


class Assessment(NamedTuple):
    """What is known of an assumption, and the measured value that says so."""

    status: Status
    value: str


@dataclass(frozen=True)
class Assumption:
    """A claim can hold while an assumption is unknown, unless that one is `essential` to its rule."""

    name: str
    assess: Callable[[Measurements], Assessment]
    series: tuple[Series, ...] = ()
    essential: bool = False


def given(name: str, is_met: bool, value: str) -> Assumption:
    """One that the settings alone decide."""
    return Assumption(name, lambda data: Assessment(Status.MET if is_met else Status.NOT_MET, value))


def unknown(name: str, why: str) -> Assumption:
    return Assumption(name, lambda data: Assessment(Status.UNKNOWN, why))


def bounded(name: str, series: Series, *, alone: bool = False) -> Assumption:
    """`alone` says that there is one problem and no sweep, so that nothing could be seen to grow."""

    def assess(data: Measurements) -> Assessment:
        samples = series.samples(data)
        value = with_error(samples[np.argmax(samples.mean(axis=1))])
        if alone:
            return Assessment(Status.UNKNOWN, f"{value}; one size cannot show growth")
        if _is_constant(samples):
            return Assessment(Status.MET, f"{value} at this one size" if len(samples) == 1 else value)
        if not spans_enough(series.path.x):
            return Assessment(Status.UNKNOWN, f"up to {value}; too few sizes to judge growth")
        rate = _growth(series, samples)
        growth = "" if rate.exponent is None else f", exponent {round(rate.exponent, 2) + 0.0:.2f}"
        return Assessment(STATUS[rate.verdict], f"up to {value}{growth}")

    return Assumption(name, assess, (series,))


def steady(name: str, series: Series) -> Assumption:
    """A rate holds each measured constant fixed, which is fair only if it neither grows nor shrinks."""

    def assess(data: Measurements) -> Assessment:
        samples = series.samples(data)
        if _is_constant(samples):
            return Assessment(Status.MET, with_error(samples[0]))
        rate = _growth(series, samples)
        value = f"from {rate.mean[0]:.3g} to {rate.mean[-1]:.3g}"
        if rate.verdict == Verdict.VIOLATED or rate.tightness_in_range == "loose":
            return Assessment(Status.NOT_MET, f"{value}; divide the quantity by it instead")
        return Assessment(Status.MET if rate.tightness_in_range == "tight" else Status.UNKNOWN, value)

    return Assumption(f"{name} is a constant of the sweep", assess, (series,), essential=True)


def with_error(samples: Array) -> str:
    return plus_minus(samples.mean(), standard_errors([samples])[0])


def _is_constant(samples: Array) -> bool:
    means = samples.mean(axis=1)
    return bool(np.ptp(means) <= 1e-9 * np.abs(means).max())


def _growth(series: Series, samples: Array) -> Rate:
    return judge_rate(
        series.path.x, samples, np.ones(len(samples)), to_zero=bool(series.path.to_zero), exact=True
    )
