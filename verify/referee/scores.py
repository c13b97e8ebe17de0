"""How near one point comes to breaking a bound, read from a few trials."""

import math
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from verify.claims.claim import Claim
from verify.claims.regions import Probe, probe_at
from verify.formulas.formula import UndefinedError
from verify.running.columns import Failed, Fault
from verify.running.samples import MissingError, Samples
from verify.verdicts.quantiles import pseudo_values, share_below, trials_needed
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

NO_RATIO = 1e4  # the size of a score where a side is not above 0


class Exclusion(StrEnum):
    """Why a point has no ratio. The last two leave the claim undecided there."""

    OUTSIDE = auto()
    INVALID = auto()
    TOO_LARGE = auto()
    DIVERGED = auto()
    ROUND_OFF = auto()
    FAILED = auto()
    UNDEFINED = auto()


class Score(NamedTuple):
    """The log of the ratio, turned so that higher is worse; its standard error; and its value three errors on."""

    value: float
    error: float
    high: float
    trials: int
    measured: float
    bound: float

    @property
    def has_ratio(self) -> bool:
        return abs(self.value) < NO_RATIO / 2


def first_trials(claim: Claim) -> int:
    """Return the trials with which a search first tries a point."""
    sampling = claim.sampling
    return sampling.side_trials if sampling.may_add_trials else min(sampling.trials, sampling.side_trials)


def sized_probe(claim: Claim, position: Position, size: SampleSize) -> Probe:
    """Return what is measured at a point. A quantile may need more trials than were asked for."""
    probe = probe_at(claim, position, size)
    if probe.probability is None or probe.probability[0] == 1:
        return probe
    needed = int(trials_needed(min(probe.probability[0], 0.999))) * size.trials // max(1, first_trials(claim))
    trials = max(size.trials, needed) if claim.sampling.may_add_trials else claim.sampling.trials
    return probe_at(claim, position, size._replace(trials=trials))


def read_score(claim: Claim, probe: Probe, samples: Samples, trials: int) -> Score | Exclusion:
    side = claim.bound.sides[0]
    try:
        if probe.condition and probe.condition.at_means(samples)[0] != 1:
            return Exclusion.OUTSIDE
        (row,), (bound,) = probe.measured.rows(samples), probe.bound.at_means(samples)
    except MissingError as error:
        if not isinstance(error.cause, Failed):
            return Exclusion.DIVERGED
        by_fault = {Fault.MEMORY: Exclusion.TOO_LARGE, Fault.UNDEFINED: Exclusion.UNDEFINED}
        return by_fault.get(error.cause.fault, Exclusion.FAILED)
    except UndefinedError:
        return Exclusion.UNDEFINED
    if not np.isfinite(bound) or (claim.bound.is_rate and bound <= 0):
        return Exclusion.ROUND_OFF if bound == 0 and not row.any() else Exclusion.UNDEFINED
    if probe.probability is not None and probe.probability[0] == 1:
        row = row[[np.argmax(side * row)]]
    elif probe.probability is not None:
        row = pseudo_values(row, share_below(probe.probability, side)[0])
    mean = float(row.mean())
    stderr = float(row.std()) / math.sqrt(max(1, len(row) - 1))
    value, high = (log_ratio(each, bound, side) for each in (mean, mean + 3 * side * stderr))
    return Score(value, stderr / abs(mean) if mean else 0.0, high, trials, mean, float(bound))


def log_ratio(measured: float, bound: float, side: int) -> float:
    """Return it turned so that higher is worse. Where a side is not above 0, the margin takes its place."""
    if min(measured, bound) > 0:
        return side * (math.log(measured) - math.log(bound))
    excess = side * (measured - bound)
    return (NO_RATIO if excess > 0 else -NO_RATIO) + math.asinh(excess)
