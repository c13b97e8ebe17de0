"""A densely logged curve, thinned to a few block means. Neighbouring steps of a run say little that is new."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array, Rows, per_row
from verify.verdicts.result import Side

DOUBLING = np.log(2)
MOST_POINTS, MOST_PER_DOUBLING = 12, 2
FEWEST_BLOCKS, MOST_BLOCKS = 7, 10
WINDOWS, JUMP = 25, 2  # in the last doubling, and the factor by which the last must pass the others
SUMMARIES: dict[Side | None, Callable[..., Array]] = {Side.UPPER: np.max, Side.LOWER: np.min, None: np.mean}


class Ratios(NamedTuple):
    """The trials of measurement / bound at ascending x, with the log of the bound and of the size there."""

    x: Array
    rows: Rows
    log_bound: Array
    log_size: Array
    paired: bool
    is_thinned: bool = False

    @property
    def log_mean(self) -> Array:
        return np.log(per_row(np.mean, self.rows))

    def from_point(self, start: int) -> "Ratios":
        return self._replace(
            x=self.x[start:],
            rows=self.rows[start:],
            log_bound=self.log_bound[start:],
            log_size=self.log_size[start:],
        )


def is_dense(x: Array) -> bool:
    return bool(len(x) > max(MOST_POINTS, MOST_PER_DOUBLING * np.ptp(x) / DOUBLING + 1))


def thinned(ratios: Ratios, worst: Side | None = None) -> Ratios:
    """Return about one block mean a doubling, over the last ten. Runs that cannot be told apart count as one.

    Exact values have no noise to average out, so a block of them gives its `worst` on that side.
    """
    x = ratios.x
    if not is_dense(x):
        return ratios
    are_runs = (ratios.paired or bool(worst)) and len({len(row) for row in ratios.rows}) == 1
    runs = np.asarray(ratios.rows) if are_runs else per_row(np.mean, ratios.rows)[:, None]
    length = min(np.ptp(x), MOST_BLOCKS * DOUBLING)
    count = max(FEWEST_BLOCKS, round(length / DOUBLING))
    number = np.floor((x[-1] - x) / length * count * (1 - 1e-9))
    blocks = [np.flatnonzero(number == k) for k in np.unique(number[number < count])[::-1]]
    if len(blocks) < FEWEST_BLOCKS - 2:  # the points are bunched
        return ratios

    def means(values: Array) -> Array:
        return np.array([values[block].mean() for block in blocks])

    # A block's trend is taken out first, so that an exact power keeps its slope however the points lie.
    centres, mean = means(x), runs.mean(axis=1)
    slopes = np.gradient(means(np.log(mean)), centres) if mean.min() > 0 else np.zeros(len(blocks))
    summary = SUMMARIES[worst]
    rows = [
        summary(runs[block] * np.exp(-slope * (x[block, None] - centre)), axis=0)
        for block, centre, slope in zip(blocks, centres, slopes, strict=True)
    ]
    return Ratios(centres, rows, means(ratios.log_bound), means(ratios.log_size), True, is_thinned=True)


def jumps_at_the_end(x: Array, ratios: Array, side: Side) -> bool:
    """Return whether a dense log ends far worse than it was over its last doubling, which a block's mean would hide."""
    last = ratios[x >= x[-1] - DOUBLING]
    if len(last) < 4 * WINDOWS:
        return False
    means = np.array([window.mean() for window in np.array_split(last, WINDOWS)])
    with np.errstate(divide="ignore"):
        worse = means ** float(side)
    return bool(means.min() > 0 and worse[-1] > JUMP * worse[:-3].max())
