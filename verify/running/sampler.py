"""Supply what is requested: from the store where it can, and otherwise by running cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from verify.running.cells import Cell, Request
from verify.running.cluster import Cluster
from verify.running.execute import Finished, execute
from verify.running.forecast import local_workers, workers_that_fit
from verify.running.plan import plan, split
from verify.running.recheck import CheckedStore
from verify.running.samples import Samples
from verify.running.workers import are_running

BRIEF_SECONDS = 1.5
PILOT_TRIALS = 2  # the first call may pay for a cold start

# It takes a stage, a noun for its parts, their forecast seconds, the finished ones, and how to get the seconds of each.
Watcher = Callable[[str, str, Sequence[float], Iterable[Any], Callable[[Any], float]], Iterable[Any]]


@dataclass(frozen=True)
class Sampler:
    """Fills `samples`. `watch` sees the cells as they finish. With `keep_going`, an error spoils its cell alone."""

    seed: int = 0
    jobs: int = 1
    store: CheckedStore | None = None
    cluster: Cluster | None = None
    keep_going: bool = False
    watch: Watcher = lambda stage, noun, seconds, finished, seconds_of: finished
    say: Callable[[str], None] = lambda text: None
    samples: Samples = field(default_factory=Samples)

    def fetch(self, requests: Iterable[Request], *, is_first: bool = False) -> None:
        """Sample whatever is missing. Only the first round of a run is described in full."""
        stage = "Measuring" if is_first else "Measuring further"
        cells, restored = self._pending(requests)
        if restored and is_first:
            self.say(f"{stage}: reusing {restored} stored cells")
        try:
            if rest := self._after_pilots(cells, announce=is_first):
                seconds, finished = [each.seconds for each in rest], self._start(rest, is_first)
                list(
                    self._kept(
                        iter(self.watch(stage, "cells", seconds, finished, lambda done: done.cell.seconds))
                    )
                )
        finally:
            if self.store:
                self.store.flush()

    def forecast(self, requests: Iterable[Request]) -> tuple[list[Cell], int]:
        """Return the cells that a run would have left after its pilots, and the number already stored."""
        cells, restored = self._pending(requests)
        return replace(self, store=None)._after_pilots(cells), restored

    def _pending(self, requests: Iterable[Request]) -> tuple[list[Cell], int]:
        planned = plan(requests, self.samples)
        if not self.store:
            return planned, 0
        cells = self.store.restore_checked(planned, self.samples, self._start)
        return cells, len(set(planned) - set(cells))

    def _after_pilots(self, cells: list[Cell], announce: bool = False) -> list[Cell]:
        """Run the first trials of a model that has never been timed, and return what is left, with its cost."""
        timings = self.samples.timings
        counts = [
            0 if cell.cost or timings.has_timed(cell.experiment) else _pilot_trials(cell) for cell in cells
        ]
        pilots = [
            replace(cell, trials=cell.trials[:count])
            for cell, count in zip(cells, counts, strict=True)
            if count
        ]
        if pilots and announce:
            self.say(f"Measuring: timing the first trials at {len(pilots)} settings")
        list(self._kept(self._start(pilots)))
        return split(
            replace(cell, trials=cell.trials[count:], cost=timings.cost(cell)) if not cell.cost else cell
            for cell, count in zip(cells, counts, strict=True)
        )

    def _kept(self, finished: Finished) -> Finished:
        for done in finished:
            if self.store:
                self.store.add(done)
            for query, columns in zip(done.cell.queries, done.columns, strict=True):
                stored = self.store.columns(done.cell, query) if self.store else {}
                wanted = {  # with the timing that the store has kept from an earlier run
                    name: replace(columns[name], cost=stored[name].cost) if name in stored else columns[name]
                    for name in query.quantities
                }
                self.samples.add(done.cell.experiment, query.setting, wanted)
            yield done

    def _start(self, cells: list[Cell], is_first: bool = False) -> Finished:
        if not cells:
            return iter(())
        if self.cluster is None:
            jobs = local_workers(cells, self.jobs)
            if jobs < self.jobs and is_first:
                self.say(f"Memory allows {jobs} of the {self.jobs} workers")
            return execute(cells, self.seed, 1 if jobs == 1 or _is_brief(cells) else jobs, self.keep_going)
        limits = self.cluster.check_workers()
        if not limits:
            self.say("The cluster has no workers; waiting for one")
        elif all(limits):
            workers_that_fit(cells, 1, max(limits))
        return self.cluster.execute(cells, self.seed)


def _is_brief(cells: list[Cell]) -> bool:
    """Return whether they are done sooner than workers would start. A user's code always gets workers."""
    if are_running() or any(cell.experiment.code or cell.experiment.cost is None for cell in cells):
        return False
    return sum(cell.seconds for cell in cells) < BRIEF_SECONDS


def _pilot_trials(cell: Cell) -> int:
    return len(cell.experiment.rounded(cell.trials[:PILOT_TRIALS]))
