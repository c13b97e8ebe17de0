"""Supply what the checks need: from the store where it can, and otherwise by running cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from verify.running.cells import Cell, Need
from verify.running.cluster import Cluster
from verify.running.execute import Finished, execute
from verify.running.forecast import machine_memory, workers_that_fit
from verify.running.measurements import Measurements
from verify.running.plan import plan
from verify.running.store import Store

Watcher = Callable[[str, Sequence[Cell], Finished], Finished]


@dataclass(frozen=True)
class Runner:
    """`watch` sees each stage's cells as they finish. With `keep_going`, an error spoils its own trial alone."""

    seed: int = 0
    jobs: int = 1
    store: Store | None = None
    cluster: Cluster | None = None
    keep_going: bool = False
    watch: Watcher = lambda stage, cells, finished: finished
    say: Callable[[str], None] = lambda text: None

    def pending(self, needs: Iterable[Need], data: Measurements) -> tuple[list[Cell], int]:
        """Return the cells that have to run, and the number that were restored into `data`."""
        planned = plan(needs, data)
        cells = self.store.restore(planned, data) if self.store else planned
        return cells, len(planned) - len(cells)

    def measure(self, needs: Iterable[Need], data: Measurements, stage: str = "Measuring") -> None:
        cells, restored = self.pending(needs, data)
        if restored:
            self.say(f"{stage}: reusing {restored} stored cells")
        if not cells:
            return
        for cell, results in self.watch(stage, cells, self._start(cells)):
            data.add(cell, results)
            if self.store:
                self.store.save(cell, results)

    def _start(self, cells: list[Cell]) -> Finished:
        if self.cluster is None:
            jobs = workers_that_fit(cells, self.jobs, machine_memory())
            if jobs < self.jobs:
                self.say(f"Memory allows {jobs} of the {self.jobs} workers")
            return execute(cells, self.seed, jobs, self.keep_going)
        limits = self.cluster.check_workers()
        if not limits:
            self.say("The cluster has no workers yet; waiting for one")
        elif all(limits):
            workers_that_fit(cells, 1, max(limits))
        return self.cluster.execute(cells, self.seed)
