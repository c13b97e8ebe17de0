"""What a trial costs where its model does not say: timed once at each setting, and extrapolated from there.

Timings are rounded coarsely and stored with their trials, so that a rerun makes the same choices.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from verify.running.cells import Cell, Experiment, Setting
from verify.running.columns import Cost
from verify.running.instances import is_instance

LEVEL = 4  # costs are rounded to powers of this
LEAST_SECONDS = 2.0**-11  # of a trial, since it takes us about that long to plan, store and judge one
LEAST_BATCHED_SECONDS = 2.0**-15
LEAST_BYTES = 2**25  # less than this cannot be told from the process's own growth
STEEPEST = 3  # power of a setting, as which a cost is taken to grow


def least_seconds(experiment: Experiment) -> float:
    return LEAST_BATCHED_SECONDS if experiment.is_batched else LEAST_SECONDS


def rounded_cost(seconds: float, memory: float, trials: int, is_batched: bool) -> Cost:
    """Return the cost of one trial, from the time of a call for so many trials and the memory that it took."""
    least = LEAST_BATCHED_SECONDS if is_batched else LEAST_SECONDS
    # A call that short is mostly overhead, however few trials it returned.
    levels = 0 if seconds < 2 * LEAST_SECONDS else max(0, round(math.log(seconds / trials / least, LEVEL)))
    return Cost(least * LEVEL**levels, 2 ** math.ceil(math.log2(memory)) if memory > LEAST_BYTES else 0)


class Timings:
    """The cost of a trial at each setting that this run has sampled."""

    def __init__(self) -> None:
        self._known: dict[Experiment, dict[Setting, Cost]] = defaultdict(dict)
        self._costly: set[Experiment] = set()  # those with a cost above the least somewhere

    def note(self, experiment: Experiment, setting: Setting, cost: Cost) -> None:
        first = self._known[experiment].setdefault(_sizes(setting.without(*experiment.free)), cost)
        if first != Cost(least_seconds(experiment)):
            self._costly.add(experiment)

    def has_timed(self, experiment: Experiment) -> bool:
        return bool(self._known.get(experiment))

    def is_costly(self, experiment: Experiment) -> bool:
        return experiment in self._costly

    def cost(self, cell: Cell) -> Cost:
        """Return the cell's declared cost, or its timed one, or a forecast from the nearest timed settings."""
        if cell.cost:
            return cell.cost
        if not self.is_costly(cell.experiment):
            return Cost(least_seconds(cell.experiment))
        known = self._known[cell.experiment]
        sizes = _sizes(cell.shared)
        return known.get(sizes) or _extrapolated(known, sizes)


def _sizes(setting: Setting) -> Setting:
    """Return what a cost can depend on: each number to a quarter of a doubling, and no instance's entries."""

    def coarse(value: Any) -> Any:
        if is_instance(value):
            return len(value) if isinstance(value, tuple) else None
        return (
            2 ** (round(4 * math.log2(abs(value))) / 4)
            if isinstance(value, float) and 0 < abs(value) < math.inf
            else value
        )

    return Setting({name: coarse(value) for name, value in setting.items()})


def _extrapolated(known: dict[Setting, Cost], setting: Setting) -> Cost:
    """Go on from the nearest setting, as steeply as the cost rose to it from those behind it.

    Memory shows only when it sets a record for the process, so it is taken to grow at least as the time does.
    """
    names = sorted(name for name, value in setting.items() if isinstance(value, int | float))
    ordered = sorted(known, key=repr)
    values = np.array(
        [[each.get(name, setting[name]) for name in names] for each in (setting, *ordered)], float
    )
    here, *_ = logs = np.log(np.maximum(np.abs(values), 1e-30))
    distances = np.abs(logs[1:] - here).max(axis=1, initial=0)
    nearest, *behind = np.argsort(distances, kind="stable")[:3]
    seconds, memory = known[ordered[nearest]]
    powers = [
        math.log(seconds / known[ordered[i]].seconds) / max(distances[i] - distances[nearest], math.log(2))
        for i in behind
    ]
    power = min(max(powers, default=0), STEEPEST)
    reach = min(distances[nearest], math.log(LEVEL))
    return Cost(seconds * math.exp(max(power, 0) * reach), memory * math.exp(max(power, 2) * reach))
