"""Turn requests into cells, so that nothing is measured twice."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from verify.running.cells import Cell, Experiment, Query, Request, Setting
from verify.running.samples import Samples

CELL_SECONDS = 1.0  # long enough to hide the cost of dispatch, short enough to keep every core busy

Work = tuple[Experiment, Setting]


def work_of(request: Request) -> Work:
    """Return what requests must have in common to share a cell."""
    return request.experiment, request.setting.without(*request.experiment.free)


def plan(requests: Iterable[Request], have: Samples) -> list[Cell]:
    """Return the cells that supply whatever is missing."""
    wanted: dict[Work, list[tuple[range, Request]]] = defaultdict(list)
    for request in dict.fromkeys(requests):
        for trials in have.missing(request):
            wanted[work_of(request)].append((request.experiment.rounded(trials), request))
    return [cell for (experiment, _), stretches in wanted.items() for cell in _cells(experiment, stretches)]


def _cells(experiment: Experiment, stretches: list[tuple[range, Request]]) -> Iterator[Cell]:
    """Yield one cell for each stretch of trials in which the same things are missing."""
    edges = sorted({edge for trials, _ in stretches for edge in (trials.start, trials.stop)})
    for start, stop in pairwise(edges):
        wanting = [request for trials, request in stretches if start in trials]
        quantities = defaultdict(set)
        for request in wanting:
            quantities[request.setting].add(request.quantity)
        if queries := tuple(Query(setting, tuple(sorted(names))) for setting, names in quantities.items()):
            cost = experiment.cost(queries) if experiment.cost else None
            is_searched = all(request.is_searched for request in wanting)
            yield Cell(experiment, queries, range(start, stop), cost, is_searched)


def split(cells: Iterable[Cell]) -> list[Cell]:
    """Cut long cells into pieces of about CELL_SECONDS, and put the longest first."""
    pieces = []
    for cell in cells:
        count = min(len(cell.trials), math.ceil(cell.seconds / CELL_SECONDS) or 1)
        if count == 1:
            pieces.append(cell)
            continue
        starts = (cell.trials[len(cell.trials) * k // count] for k in range(count))
        edges = {cell.experiment.rounded(range(start, start + 1)).start for start in starts}
        pieces += [
            replace(cell, trials=range(*ends)) for ends in pairwise([*sorted(edges), cell.trials.stop])
        ]
    return sorted(pieces, key=lambda cell: -cell.seconds)
