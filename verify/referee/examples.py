"""The one point of a violated bound that a reader is given first: the most ordinary that shows it."""

import math

import numpy as np

from verify.claims.check import Check
from verify.claims.claim import Bound
from verify.results.records import Example
from verify.running.instances import as_stated
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, per_row, standard_errors
from verify.verdicts.quantiles import share_below

PLAIN_RISE = math.log(10)  # of a rate's ratio to its bound, which nobody would take for a hidden constant
VISIBLE = 0.02  # share of the bound, by which a value must pass it to show in print


def example_of(check: Check, samples: Samples, index: int | None = None) -> Example | None:
    """Return both sides at one point, by default the first that plainly breaks the bound.

    There is none where two numbers would not show it, as for one failing run or a fitted floor.
    """
    claim = check.claim
    if not isinstance(claim.statement, Bound) or claim.floor or claim.of_ratio or claim.formal:
        return None
    if check.probability is not None and (check.probability == 1).any():
        return None
    rows, bound = check.bounded_rows(samples), check.bound.at_means(samples)
    values, errors = per_row(np.mean, rows), standard_errors(rows)
    order = np.arange(len(bound))[:: -1 if check.design.to_zero else 1]
    side, rise = claim.bound.sides[0], None
    if check.is_rate:  # a Θ is shown on the side where it gets worst
        side = max(claim.bound.sides, key=lambda each: _rises(values[order], bound[order], each).max())
        rises = _rises(values[order], bound[order], side)
        chosen = _first_high(rises, (side * (values - bound) > 0)[order])
        index, rise = int(order[chosen]), math.exp(side * min(rises[chosen], 700))
    elif index is None:
        index = int(order[_first_over(values[order], errors[order], bound[order], side)])
    return Example(
        at={name: as_stated(value) for name, value in check.positions[index].items()},
        value=values[index],
        stderr=errors[index],
        bound=bound[index],
        quantile=None
        if check.probability is None
        else share_below(check.probability, claim.bound.sides[0])[index],
        rise=rise,
    )


def _first_over(values: Array, errors: Array, bound: Array, side: int) -> int:
    """Return the first point that is visibly past the bound, or else the one that is furthest past it."""
    excess = side * (values - bound) - 3 * np.nan_to_num(errors, posinf=0)
    shares = excess / np.where(bound == 0, 1, np.abs(bound))
    return int(np.argmax(np.minimum(np.nan_to_num(shares, nan=-np.inf), VISIBLE)))


def _rises(values: Array, bound: Array, side: int) -> Array:
    """Return by how much the log of the ratio is worse than at its best so far; -1 where it has none."""
    with np.errstate(all="ignore"):
        worse = np.where((values > 0) & (bound > 0), side * np.log(values / bound), np.nan)
    return np.nan_to_num(worse - np.fmin.accumulate(worse), nan=-1)


def _first_high(rises: Array, is_over: np.ndarray) -> int:
    """Return the first point where the ratio has plainly risen, and has passed 1 if it soon does; else the highest."""
    is_early = np.arange(len(rises)) < len(rises) / 2
    return int(np.argmax(np.minimum(rises, PLAIN_RISE) + (is_early & (rises >= PLAIN_RISE) & is_over)))
