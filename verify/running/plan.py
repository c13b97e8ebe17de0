"""Turn what the checks need into cells, so that nothing is measured twice."""

import math
from collections import defaultdict
from collections.abc import Iterable

from verify.running.cells import Cell, Experiment, Job, Need, Setting
from verify.running.measurements import Measurements

CELL_SECONDS = 1.0  # long enough to hide the cost of dispatch, short enough to keep every core busy


def plan(needs: Iterable[Need], have: Measurements) -> list[Cell]:
    """Return the cells that supply whatever is missing, the longest first."""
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

    cells = []
    for (experiment, jobs), trials in alike.items():
        count = min(len(trials), math.ceil(experiment.cost(jobs).seconds * len(trials) / CELL_SECONDS) or 1)
        cells += [Cell(experiment, jobs, tuple(trials[start::count])) for start in range(count)]
    return sorted(cells, key=lambda cell: -cell.seconds)
