"""Turn what the checks need into cells, so that nothing is measured twice."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from verify.running.cells import Cell, Experiment, Job, Need, Setting
from verify.running.measurements import Measurements

CELL_SECONDS = 1.0  # long enough to hide the cost of dispatch, short enough to keep every core busy


def plan(needs: Iterable[Need], have: Measurements) -> list[Cell]:
    """Return the cells that supply whatever is missing."""
    wanted: dict[tuple[Experiment, Setting, int], dict[Setting, set[str]]] = defaultdict(
        lambda: defaultdict(set)
    )
    for need in dict.fromkeys(needs):
        shared = need.setting.without(*need.experiment.free)
        for trial in have.missing(need):
            wanted[need.experiment, shared, trial][need.setting].add(need.quantity)

    alike: dict[tuple[Experiment, tuple[Job, ...]], list[int]] = defaultdict(list)
    for (experiment, _, trial), quantities in wanted.items():
        jobs = tuple(Job(setting, tuple(sorted(names))) for setting, names in quantities.items())
        alike[experiment, jobs].append(trial)

    return split(
        Cell(experiment, jobs, tuple(trials), experiment.cost(jobs) if experiment.cost else None)
        for (experiment, jobs), trials in alike.items()
    )


def split(cells: Iterable[Cell]) -> list[Cell]:
    """Cut long cells into pieces of about CELL_SECONDS, and put the longest first."""
    pieces = []
    for cell in cells:
        count = min(len(cell.trials), math.ceil(cell.seconds / CELL_SECONDS) or 1)
        pieces += [replace(cell, trials=cell.trials[start::count]) for start in range(count)]
    return sorted(pieces, key=lambda cell: -cell.seconds)
