"""The one point of a violated bound that a reader is given first: the most ordinary that shows it."""

import math

import numpy as np

from verify.claims.check import Check
from verify.claims.claim import Bound
from verify.claims.domains import Scatter, Sweep
from verify.results.records import Example
from verify.running.instances import as_stated
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, per_row, standard_errors

PLAIN_RISE = math.log(10)  # of a rate's ratio to its bound, which nobody would take for a hidden constant
VISIBLE = 0.02  # share of the bound, by which a value must pass it to show in print


def example_of(check: Check, samples: Samples, index: int | None = None) -> Example | None:
    """Return both sides at one point, by default the first that plainly breaks the bound.

    There is none where the two sides are not what is compared, as for a share of failing runs.
    """
    claim = check.claim
    if not isinstance(claim.statement, Bound) or claim.floor or claim.of_ratio or claim.formal:
        return None
    if check.probability is not None and not check.is_rate:
        return None
    rows, bound = check.bounded_rows(samples), check.bound.at_means(samples)
    values, errors = per_row(np.mean, rows), standard_errors(rows)
    if index is None:
        order = np.arange(len(bound))[:: -1 if check.design.to_zero else 1]
        choose = _first_high if check.is_rate else _first_over
        index = int(order[choose(values[order], errors[order], bound[order], claim.bound.sides[0])])
    assert isinstance(claim.domain, Sweep | Scatter)
    domain = (
        claim.domain.extended(check.design.size.extensions)
        if isinstance(claim.domain, Sweep)
        else claim.domain
    )
    at = {name: as_stated(value) for name, value in domain.positions[index].items()}
    return Example(at=at, value=values[index], stderr=errors[index], bound=bound[index])


def _first_over(values: Array, errors: Array, bound: Array, side: int) -> int:
    """Return the first point that is visibly past the bound, or else the one that is furthest past it."""
    excess = side * (values - bound) - 3 * np.nan_to_num(errors, posinf=0)
    shares = excess / np.where(bound == 0, 1, np.abs(bound))
    return int(np.argmax(np.minimum(np.nan_to_num(shares, nan=-np.inf), VISIBLE)))


def _first_high(values: Array, errors: Array, bound: Array, side: int) -> int:
    """Return the first point where the ratio has plainly risen, and has passed 1 if it soon does; else the highest."""
    with np.errstate(all="ignore"):
        worse = np.where((values > 0) & (bound > 0), side * np.log(values / bound), np.nan)
    rise = np.nan_to_num(worse - np.fmin.accumulate(worse), nan=-1)
    is_early = np.arange(len(worse)) < len(worse) / 2
    return int(np.argmax(np.minimum(rise, PLAIN_RISE) + (is_early & (rise >= PLAIN_RISE) & (worse > 0))))
