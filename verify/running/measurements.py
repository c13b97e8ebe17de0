"""Every value measured in a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy

import numpy as np
from numpy.typing import NDArray

from verify.running.cells import (
    Cell,
    Diverged,
    Experiment,
    Failed,
    Need,
    Outcome,
    Setting,
    Undrawn,
    Value,
    Values,
)

FRESH = 1_000_000  # trial numbers from here on are kept for confirming a violation


class MissingError(Exception):
    """A needed value is not a number, because the run at `setting` diverged or failed."""

    def __init__(self, setting: Setting, cause: Diverged | Failed) -> None:
        super().__init__(setting, cause)
        self.setting, self.cause = setting, cause


class Measurements:
    """Values by experiment, setting, trial and quantity."""

    def __init__(self) -> None:
        self._values: dict[tuple[Experiment, Setting], dict[int, Values]] = defaultdict(dict)
        self.has_gaps = False
        self.first_trial = 0
        self._most_trials: int | None = None

    def on_fresh_draws(self, number: int = 1) -> "Measurements":
        """Return a view of trials that played no part in the first verdict, or in a view of another number."""
        view = copy(self)
        view.first_trial = FRESH * number
        return view

    def first_trial_only(self) -> "Measurements":
        """Return a view with one trial at each setting."""
        view = copy(self)
        view._most_trials = 1
        return view

    def with_gaps(self) -> "Measurements":
        """Return a view for drawing, in which a value that is not a number is NaN."""
        view = copy(self)
        view.has_gaps = True
        return view

    def failures(self) -> Iterator[tuple[Experiment, Setting, Failed]]:
        """Yield each distinct failure at each setting, in a fixed order."""
        for experiment, setting in self._in_order():
            values = (value for row in self._values[experiment, setting].values() for value in row.values())
            failed = {value.message: value for value in values if isinstance(value, Failed)}
            yield from ((experiment, setting, failed[message]) for message in sorted(failed))

    def add(self, cell: Cell, outcome: Outcome) -> None:
        """Record the values that a cell was asked for."""
        for trial, row in zip(cell.trials, outcome, strict=True):
            for job, values in zip(cell.jobs, row, strict=True):
                self.put(cell.experiment, job.setting, trial, {name: values[name] for name in job.quantities})

    def put(self, experiment: Experiment, setting: Setting, trial: int, values: Mapping[str, Value]) -> None:
        self._values[experiment, setting].setdefault(trial, {}).update(values)

    def missing(self, need: Need) -> list[int]:
        """Return the trials that still have to be run."""
        have = self._values.get((need.experiment, need.setting), {})
        return [trial for trial in self._trials(need) if need.quantity not in have.get(trial, ())]

    def get(self, need: Need) -> NDArray[np.float64]:
        have = self._values[need.experiment, need.setting]
        values = [have[trial][need.quantity] for trial in self._trials(need)]
        if self.has_gaps:
            return np.array([value if isinstance(value, float) else np.nan for value in values])
        for value in values:
            if isinstance(value, Failed):
                raise MissingError(need.setting, value)
        if blown := [value for value in values if isinstance(value, Diverged)]:
            raise MissingError(need.setting, min(blown, key=lambda value: value.safe))
        return np.array(values)

    def ignored_rng(self, need: Need) -> bool:
        """Return whether the first trial drew nothing from its random stream."""
        first = self._values[need.experiment, need.setting][self._trials(need)[0]]
        return isinstance(first[need.quantity], Undrawn)

    def rows(self) -> Iterator[tuple[str, Setting, int, Values]]:
        """Yield one row a trial, in an order that does not depend on which cell finished first."""
        for experiment, setting in self._in_order():
            for trial, values in sorted(self._values[experiment, setting].items()):
                yield experiment.name, setting, trial, values

    def _in_order(self) -> list[tuple[Experiment, Setting]]:
        return sorted(self._values, key=lambda key: (key[0].name, _order(key[1])))

    def _trials(self, need: Need) -> range:
        if need.experiment.exact:
            return range(1)
        return range(self.first_trial, self.first_trial + need.trials)[: self._most_trials]


def _order(setting: Setting) -> list[tuple[str, float, str]]:
    return [
        (name, value, "")
        if isinstance(value, int | float)
        else (name, 0, str(getattr(value, "__name__", value)))
        for name, value in sorted(setting.items())
    ]
