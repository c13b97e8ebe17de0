"""Every value that was measured in a run."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace

from verify.results.formats import Trials
from verify.running.cells import Cell, Experiment, Request, Setting, block_starts
from verify.running.columns import EMPTY, Column, Columns, Diverged, Failed
from verify.running.costs import Timings
from verify.verdicts.intervals import Array


class MissingError(Exception):
    """A requested value is not a number, because the run at `setting` diverged or failed."""

    def __init__(self, setting: Setting, cause: Diverged | Failed) -> None:
        super().__init__(setting, cause)
        self.setting, self.cause = setting, cause


class Samples:
    """Columns of trials, by experiment, setting and quantity."""

    def __init__(self) -> None:
        self._columns: dict[tuple[Experiment, Setting], Columns] = {}
        self._most_trials: int | None = None
        self._one_a_block = False
        self.has_gaps = False
        self.timings = Timings()

    def first_trial_only(self) -> "Samples":
        """Return a view with one trial at each setting."""
        view = copy(self)
        view._most_trials = 1
        return view

    def one_trial_a_block(self) -> "Samples":
        """Return a view with the first trial of each of a batched model's blocks."""
        view = copy(self)
        view._one_a_block = True
        return view

    def with_gaps(self) -> "Samples":
        """Return a view for drawing, in which a value that is not a number is NaN."""
        view = copy(self)
        view.has_gaps = True
        return view

    def add(self, experiment: Experiment, setting: Setting, columns: Columns) -> None:
        have = self._columns.setdefault((experiment, setting), {})
        for name, column in columns.items():
            have[name] = have.get(name, EMPTY).merged(column)
            if column.cost:
                self.timings.note(experiment, setting, column.cost)

    def update(self, other: "Samples") -> None:
        for (experiment, setting), columns in other._columns.items():
            self.add(experiment, setting, columns)

    def only(self, requests: Iterable[Request]) -> "Samples":
        """Return the trials at the settings of these requests, and those at which something failed."""
        wanted, kept = {(each.experiment, each.setting) for each in requests}, Samples()
        for key, columns in self._columns.items():
            if key in wanted or any(each.failures for each in columns.values()):
                kept.add(*key, columns)
        return kept

    def missing(self, request: Request) -> list[range]:
        """Return the trials that still have to be run."""
        return self._column(request).missing(request.trials) if request.experiment.sample else []

    def seconds_taken(self, cell: Cell) -> float:
        """Return what a finished cell cost, by the timing at its very setting, since its like may cost far less."""
        setting, (quantity, *_) = cell.queries[0]
        timed = self._column(Request(cell.experiment, setting, quantity, cell.trials)).cost
        return (timed or self.timings.cost(cell)).seconds * len(cell.trials)

    def column(self, request: Request) -> Column:
        """Return the requested trials; of measurements made elsewhere, all that there are."""
        if request.experiment.sample is None:
            whole = self._column(request)
            return (
                whole.part(range(whole.trials[: self._most_trials][-1] + 1)) if self._most_trials else whole
            )
        column = self._column(request).part(request.trials[: self._most_trials])
        assert len(column.trials) == len(request.trials[: self._most_trials]), f"{request} was never sampled"
        if self._one_a_block:
            starts = block_starts(request.trials[: self._most_trials])
            return replace(column, trials=column.trials[starts], values=column.values[starts])
        return column

    def values(self, request: Request) -> Array:
        """Return the requested values. Raise MissingError if one is not a number, unless this view has gaps."""
        column = self.column(request)
        if column.failures and not self.has_gaps:
            causes = [column.failures[trial] for trial in sorted(column.failures)]
            worst = min(causes, key=lambda cause: cause.safe if isinstance(cause, Diverged) else -1)
            raise MissingError(request.setting, worst)
        return column.values

    def failures(self) -> Iterator[tuple[Experiment, Setting, Failed]]:
        """Yield each distinct failure at each setting, in a fixed order."""
        for experiment, setting in self._in_order():
            causes = (
                each for c in self._columns[experiment, setting].values() for each in c.failures.values()
            )
            failed = {cause.message: cause for cause in causes if isinstance(cause, Failed)}
            yield from ((experiment, setting, failed[message]) for message in sorted(failed))

    def by_setting(self) -> Iterator[Trials]:
        """Yield the trials at each setting, in an order that does not depend on which cell finished first."""
        for experiment, setting in self._in_order():
            columns = self._columns[experiment, setting]
            causes = (pair for _, column in sorted(columns.items()) for pair in column.failures.items())
            statuses = {trial: type(cause).__name__.lower() for trial, cause in causes}
            values = {name: (column.trials, column.values) for name, column in columns.items()}
            yield Trials(experiment.name, setting, values, statuses)

    def _column(self, request: Request) -> Column:
        return self._columns.get((request.experiment, request.setting), {}).get(request.quantity, EMPTY)

    def _in_order(self) -> list[tuple[Experiment, Setting]]:
        return sorted(self._columns, key=lambda key: (key[0].name, _order(key[1])))


def _order(setting: Setting) -> list[tuple[str, float, str]]:
    return [
        (name, value, "")
        if isinstance(value, int | float)
        else (name, 0, str(getattr(value, "__name__", value)))
        for name, value in sorted(setting.items())
    ]
