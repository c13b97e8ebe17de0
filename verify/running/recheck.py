"""Test a user's stored trials before they are reused.

No key covers all that a model reads, such as installed packages and what compiled code opens. So one stored
trial at each setting is computed again, and a quantity is kept only if that trial vouches for it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from verify.running.cells import Cell, Experiment, Job, Setting, Value
from verify.running.execute import Finished
from verify.running.measurements import Measurements
from verify.running.store import Store, Trials

ROUND_OFF = 1e-9  # relative


class CheckedStore(Store):
    def __init__(
        self, folder: Path, seed: int, warn: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        super().__init__(folder, seed, warn, read_only=read_only)
        self._seen: set[tuple[Experiment, Setting]] = set()  # what is stored there later is this run's own
        self._changed: dict[Experiment, set[str]] = defaultdict(set)

    def restore_checked(
        self, cells: Sequence[Cell], data: Measurements, run: Callable[[list[Cell]], Finished]
    ) -> list[Cell]:
        """As `restore`, without what is stale. A quantity that has changed at one setting is stale at all."""
        repeats = [repeat for cell in cells if cell.experiment.is_users for repeat in self._repeats(cell)]
        for done in run(repeats):
            (trial,), (row,) = done.cell.trials, done.outcome
            for job, now in zip(done.cell.jobs, row, strict=True):
                before = self.trials(done.cell, job)[trial]
                changed = (name for name in before if not _agree(before[name], now.get(name)))
                self._changed[done.cell.experiment].update(changed)
        for cell in repeats:
            stale = {job: self._stale(cell, job) for job in cell.jobs}
            if any(stale.values()):
                self.discard(cell, stale)
        return self.restore(cells, data)

    def _repeats(self, cell: Cell) -> list[Cell]:
        """Return one stored trial for each of the cell's settings that has not been seen yet.

        A trial has the same stream at every setting, so the settings take turns through the trials.
        """
        by_trial = defaultdict(list)
        for job in cell.jobs:
            if (cell.experiment, job.setting) not in self._seen:
                self._seen.add((cell.experiment, job.setting))
                stored = self.trials(cell, job)
                if any(stored.values()):
                    most = max(map(len, stored.values()))
                    complete = [trial for trial in sorted(stored) if len(stored[trial]) == most]
                    by_trial[complete[len(self._seen) % len(complete)]].append(job)
        return [replace(cell, jobs=tuple(jobs), trials=(trial,)) for trial, jobs in by_trial.items()]

    def _stale(self, repeat: Cell, job: Job) -> set[str]:
        stored = self.trials(repeat, job)
        names = {name for values in stored.values() for name in values}
        changed = names & self._changed[repeat.experiment] | names - stored[repeat.trials[0]].keys()
        unsure = {name for name in names - changed if _could_agree_by_chance(stored, name)}
        for name in job.quantities:
            what = f"note: the stored trials of {name} from {repeat.experiment.name} are computed again"
            if name in changed:
                self._say_once(f"{what}, since it now gives other numbers")
            elif name in unsure:
                self._say_once(f"{what}, since they repeat values, so that one cannot vouch for the rest")
        return changed | unsure


def _agree(before: Value, now: Value | None) -> bool:
    if isinstance(before, float) and isinstance(now, float):
        return math.isclose(before, now, rel_tol=ROUND_OFF)
    return before == now


def _could_agree_by_chance(stored: Trials, name: str) -> bool:
    """Return whether values recur, as counts do. One fraction in every trial is a result without noise."""
    values = [row[name] for row in stored.values() if name in row]
    distinct = set(values)
    is_noiseless = len(distinct) == 1 and isinstance(values[0], float) and not values[0].is_integer()
    return len(distinct) < len(values) and not is_noiseless
