"""How near one setting comes to breaking a bound, read from a few trials."""

import math
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from verify.claims.claim import Claim
from verify.claims.regions import Probe, probe_at
from verify.claims.series import UNDERFLOW
from verify.formulas.formula import UndefinedError
from verify.referee.rules import sides_of
from verify.running.columns import Failed, Fault
from verify.running.samples import MissingError, Samples
from verify.verdicts.intervals import AGREEMENT, Array, round_off
from verify.verdicts.quantiles import pseudo_values, share_below, trials_needed
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize

NO_RATIO = 1e4  # the size of a score where a side is not above 0
LEAST_EXCESS = 1e-300  # stands for none, which has no log


class Exclusion(StrEnum):
    """Why a setting has no score. The last three always leave the claim undecided there."""

    OUTSIDE = auto()
    INVALID = auto()
    TOO_LARGE = auto()
    DIVERGED = auto()
    OVERFLOW = auto()
    ROUND_OFF = auto()
    FAILED = auto()
    UNDEFINED = auto()
    SKIPPED = auto()


NO_VALUE = {Exclusion.UNDEFINED, Exclusion.DIVERGED, Exclusion.OVERFLOW}  # where the bound has one
BY_FAULT = {
    Fault.MEMORY: Exclusion.TOO_LARGE,
    Fault.UNDEFINED: Exclusion.UNDEFINED,
    Fault.OVERFLOW: Exclusion.OVERFLOW,
}


class Score(NamedTuple):
    """The log of the ratio, turned so that higher is worse; its standard error; and its value three errors on.

    rank: what a search steers by. Above 0, an inequality seems broken.
    """

    value: float
    error: float
    high: float
    rank: float
    trials: int
    measured: float
    bound: float
    has_spread: bool
    precision: float

    @property
    def has_ratio(self) -> bool:
        return abs(self.value) < NO_RATIO / 2


def first_trials(claim: Claim) -> int:
    """Return the trials with which a search first tries a setting."""
    sampling = claim.sampling
    if claim.exact:
        return 1
    return sampling.side_trials if sampling.may_add_trials else min(sampling.trials, sampling.side_trials)


def sized_probe(claim: Claim, position: Position, size: SampleSize) -> Probe:
    """Return what is measured at a setting. A quantile may need more trials than were asked for."""
    probe = probe_at(claim, position, size)
    if probe.probability is None or probe.probability[0] == 1:
        return probe
    needed = int(trials_needed(min(probe.probability[0], 0.999))) * size.trials // max(1, first_trials(claim))
    trials = max(size.trials, needed) if claim.sampling.may_add_trials else claim.sampling.trials
    return probe_at(claim, position, size._replace(trials=trials))


def read_score(claim: Claim, probe: Probe, samples: Samples, trials: int) -> Score | Exclusion:
    side, is_rate = claim.bound.sides[0], claim.bound.is_rate
    try:
        if probe.condition and probe.condition.at_means(samples)[0] != 1:
            return Exclusion.OUTSIDE
        (bound,) = probe.bound.at_means(samples)
        if side * bound == math.inf:
            return Exclusion.ROUND_OFF
        if probe.bound.inputs and not is_rate:
            (row,), (bound,) = sides_of(probe.measured, probe.bound, samples)
        else:
            (row,) = probe.measured.rows(samples)
    except MissingError as error:
        if isinstance(error.cause, Failed):
            return BY_FAULT.get(error.cause.fault, Exclusion.FAILED)
        return Exclusion.DIVERGED
    except UndefinedError:
        return Exclusion.UNDEFINED
    size = max(np.abs(row).max(), abs(bound))
    if size < UNDERFLOW and (size or is_rate):
        return Exclusion.ROUND_OFF
    if is_rate and np.abs(row).max() > 1 / UNDERFLOW:
        return Exclusion.OVERFLOW
    if not np.isfinite(bound) or (is_rate and bound <= 0):
        return Exclusion.UNDEFINED
    often = None if probe.probability is None else probe.probability[0]
    return _score(claim, row, float(bound), often, trials, probe.measured.precision(samples))


def _score(
    claim: Claim, runs: Array, bound: float, often: float | None, trials: int, precision: float
) -> Score:
    """Rank a mean by its value one error back, since the worst of many is otherwise the luckiest.

    Rank runs that fail more often than they may by how often, since that is what fresh draws must confirm.
    """
    side, row = claim.bound.sides[0], runs
    if often == 1:
        row = runs[[np.argmax(side * runs)]]
    elif often:
        row = pseudo_values(runs, float(share_below(np.array(often), side)))
    unit = 2.0 ** (math.frexp(np.abs(row).max())[1] - 1)  # in which no sum or square overflows
    mean = unit * float(np.mean(row / unit))
    stderr = unit * float(np.std(row / unit)) / math.sqrt(max(1, len(row) - 1))
    doubt = round_off(precision) * min(abs(mean), abs(bound))
    value, high, rank = (
        log_ratio(mean + side * shift, bound, side) for shift in (0, 3 * stderr - doubt, -stderr - doubt)
    )
    if often and often < 1 and not claim.bound.is_rate:
        failing = float(np.mean(side * (runs - bound) > doubt))
        rank = math.log(failing / (1 - often)) if failing > 1 - often else min(value, 0)
    has_spread = bool(np.ptp(runs) > AGREEMENT * abs(mean))
    return Score(
        value, stderr / abs(mean) if mean else 0.0, high, rank, trials, mean, bound, has_spread, precision
    )


def log_ratio(measured: float, bound: float, side: int) -> float:
    """Return it turned so that higher is worse. Where a side is not above 0, the log of the gap takes its place."""
    if min(measured, bound) > 0:
        return side * (math.log(measured) - math.log(bound))
    excess = side * (measured - bound)
    return (1 if excess > 0 else -1) * (NO_RATIO + math.log(max(abs(excess), LEAST_EXCESS)))
