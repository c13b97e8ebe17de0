"""Runs of unequal length, brought into the table of trials that the rate rule reads."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from verify.verdicts.intervals import MIN_TRIALS, Array, Rows
from verify.verdicts.rates.blocks import Ratios, is_dense
from verify.verdicts.rates.scale import MIN_SIZES, MIN_SPAN
from verify.verdicts.result import Side

OUTLYING = 3  # standard deviations of a single run
EARLY = 0.2  # a run that stops this far from the end, in logs, may take the mean's trend with it

RunNumbers = Sequence[np.ndarray]  # at each size, the run that each trial belongs to


def as_table(ratios: Ratios, runs: RunNumbers | None) -> tuple[Ratios, np.ndarray]:
    """Return the ratios without the sizes that few runs reach and with other gaps filled, and which sizes those keep.

    A sparse table with enough trials at every size needs no filling, since its errors can go size by size.
    """
    counts, dense = np.array([len(row) for row in ratios.rows]), is_dense(ratios.x)
    has_gaps = np.ptp(counts) or (runs and np.ptp(runs, axis=0).any())
    enough = max(MIN_TRIALS, counts.max() / 4) if dense and runs else MIN_TRIALS
    kept = counts >= min(counts.max() / 2, enough)
    if not has_gaps:
        return ratios, kept
    if kept.sum() < MIN_SIZES or np.ptp(ratios.x[kept]) < min(np.log(MIN_SPAN) - 1e-9, np.ptp(ratios.x)):
        return ratios._replace(paired=False), np.ones(len(kept), bool)
    rows: Rows = list(compress(ratios.rows, kept))
    needs_pairs = dense or counts[kept].min() < MIN_TRIALS or not np.ptp(counts[kept])
    if is_paired := bool(runs and needs_pairs):
        rows = _completed(rows, list(compress(runs or (), kept)))
    return Ratios(ratios.x[kept], rows, ratios.log_bound[kept], ratios.log_size[kept], is_paired), kept


def _completed(rows: Rows, runs: RunNumbers) -> Array:
    """Return a table of shape (sizes, runs), in which each size keeps its mean and its standard error.

    A run that lacks a size gets the mean there, and the others move away from it to make up for that.
    So leaving out one run moves each mean as it would in the table with gaps.
    """
    numbers = np.unique(np.concatenate(runs))
    total = len(numbers)
    table = np.empty((len(rows), total))
    for filled, row, present in zip(table, rows, runs, strict=True):
        stretch = np.sqrt(total * (total - 1) / max(1, len(row) * (len(row) - 1)))
        filled[:] = row.mean()
        filled[numbers.searchsorted(present)] += stretch * (row - row.mean())
    return table


def is_worse_beyond(ratios: Rows, kept: np.ndarray, side: Side) -> bool:
    """Return whether the few runs that go beyond the last kept size end clearly worse than all runs are there."""
    last = np.flatnonzero(kept)[-1]
    if last == len(ratios) - 1:
        return False
    late = np.flatnonzero(kept)[-3:]
    spread = np.sqrt(np.mean([np.var(ratios[i], ddof=1) for i in late if len(ratios[i]) > 1] or 0))
    beyond = ratios[last + 1 :]
    at_the_end = np.mean(np.concatenate(beyond[len(beyond) * 3 // 4 :]))
    return bool(side * (at_the_end - ratios[last].mean()) > OUTLYING * spread)


def do_worse_runs_leave(x: Array, ratios: Rows, runs: RunNumbers, kept: np.ndarray, side: Side) -> bool:
    """Return whether the runs that stop early are clearly worse than those that go on, as where bad ones are pruned."""
    end = np.flatnonzero(kept)[-1]
    staying = runs[end]
    last_of = {run: i for i in range(end + 1) for run in runs[i].tolist()}
    leaving = {run: i for run, i in last_of.items() if x[end] - x[i] > EARLY}
    if not leaving or len(staying) < 2:
        return False

    def of_staying(i: int) -> Array:
        return ratios[i][np.isin(runs[i], staying)]

    shared = [each for each in map(of_staying, range(end + 1)) if len(each) > 1 and each.mean() > 0]
    spread = np.sqrt(np.mean([np.var(each / each.mean(), ddof=1) for each in shared] or np.inf))
    excesses = [
        ratios[i][runs[i] == run][0] / others.mean() - 1
        for run, i in leaving.items()
        if len(others := of_staying(i)) and others.mean() > 0
    ]
    error = spread * np.sqrt(1 / len(leaving) + 1 / len(staying))
    return bool(excesses and side * np.mean(excesses) > (OUTLYING + 1) * error)
