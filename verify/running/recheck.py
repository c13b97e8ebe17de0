"""Test a user's stored trials before they are reused.

No key covers all that a model reads, such as installed packages and what compiled code opens. So one stored
trial at each setting is computed again, and a quantity is kept only if that trial vouches for it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from verify.running.cells import Cell, Experiment, Query, Setting
from verify.running.columns import EMPTY, Column
from verify.running.execute import Finished
from verify.running.samples import Samples
from verify.running.store import Store
from verify.verdicts.intervals import round_off


class CheckedStore(Store):
    def __init__(
        self, folder: Path, seed: int, warn: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        super().__init__(folder, seed, warn, read_only=read_only)
        self._seen: set[tuple[Experiment, Setting]] = set()  # what is stored there later is this run's own
        self._changed: dict[Experiment, set[str]] = defaultdict(set)

    def restore_checked(
        self, cells: Sequence[Cell], samples: Samples, run: Callable[[list[Cell]], Finished]
    ) -> list[Cell]:
        """Restore what is not stale. A quantity that has changed at one setting is stale at all."""
        repeats = [repeat for cell in cells if cell.experiment.is_users for repeat in self._repeats(cell)]
        for done in run(repeats):
            for query, now in zip(done.cell.queries, done.columns, strict=True):
                stored = self.columns(done.cell, query)
                before = {name: each.part(done.cell.trials) for name, each in stored.items()}
                changed = (
                    name
                    for name in before
                    if len(stored[name].trials) and not _agree(before[name], now.get(name, EMPTY))
                )
                self._changed[done.cell.experiment].update(changed)
        touched = set()
        for cell in repeats:
            for query in cell.queries:
                for name in self._stale(cell, query):
                    columns = self.columns(cell, query)
                    columns[name] = replace(EMPTY, cost=columns[name].cost)
                    touched.add(cell.experiment)
        for experiment in touched:
            self.rewrite(experiment)
        return self.restore(cells, samples)

    def _repeats(self, cell: Cell) -> list[Cell]:
        """Return one stored trial, or its block, for each of the cell's settings that has not been seen yet.

        A trial has the same stream at every setting, so the settings take turns through the trials.
        """
        by_trials = defaultdict(list)
        for query in cell.queries:
            if (cell.experiment, query.setting) not in self._seen:
                self._seen.add((cell.experiment, query.setting))
                stored = [column.trials for column in self.columns(cell, query).values()]
                if any(map(len, stored)):
                    trials, counts = np.unique(np.hstack(stored), return_counts=True)
                    complete = trials[counts == counts.max()].tolist()
                    trial = complete[len(self._seen) % len(complete)]
                    by_trials[cell.experiment.rounded(range(trial, trial + 1))].append(query)
        return [replace(cell, queries=tuple(queries), trials=trials) for trials, queries in by_trials.items()]

    def _stale(self, repeat: Cell, query: Query) -> set[str]:
        stored = self.columns(repeat, query)
        changed = stored.keys() & self._changed[repeat.experiment]
        unsure = {name for name in stored.keys() - changed if _could_agree_by_chance(stored[name])}
        for name in query.quantities:
            what = f"note: the stored trials of {name} from {repeat.experiment.name} are computed again"
            if name in changed:
                self._say_once(f"{what}, since it now gives other numbers")
            elif name in unsure:
                self._say_once(f"{what}, since they repeat values, so that one cannot vouch for the rest")
        return changed | unsure


def _agree(before: Column, now: Column) -> bool:
    is_alike = len(before.trials) == len(now.trials) and before.failures == now.failures
    return is_alike and np.allclose(before.values, now.values, round_off(now.precision), 0, equal_nan=True)


def _could_agree_by_chance(column: Column) -> bool:
    """Return whether values recur, as counts do. One fraction in every trial is a result without noise.

    Among very many trials, a few continuous values recur too, for lack of digits.
    """
    distinct = np.unique(column.values)
    is_noiseless = len(distinct) == 1 and distinct[0] % 1 > 0
    repeats = len(column.values) - len(distinct)
    by_rounding = min(10 * len(column.values) ** 2 * column.precision, len(column.values) / 4)
    return repeats > by_rounding and not is_noiseless
