"""Supply what is requested: from the store where it can, and otherwise by running cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from verify.running.cells import Cell, Cost, Experiment, Query, Request
from verify.running.cluster import Cluster
from verify.running.execute import Done, Finished, execute
from verify.running.forecast import NOMINAL_SECONDS, local_workers, workers_that_fit
from verify.running.plan import plan, split
from verify.running.recheck import CheckedStore
from verify.running.samples import Samples
from verify.running.workers import are_running

BRIEF_SECONDS = 1.5
SLOW_SECONDS = 10 * NOMINAL_SECONDS
_SLOW = (
    "note: a trial took {:.2g} s, but the budget counts it as {} s, so further looks can take that much longer; "
    "give your model a .cost, or lower --budget"
)

Watcher = Callable[[str, Sequence[Cell], Finished], Finished]
Costs = dict[tuple[Experiment, tuple[Query, ...]], Cost]


@dataclass(frozen=True)
class Sampler:
    """Fills `samples`. `watch` sees the cells as they finish. With `keep_going`, an error spoils its cell alone."""

    seed: int = 0
    jobs: int = 1
    store: CheckedStore | None = None
    cluster: Cluster | None = None
    keep_going: bool = False
    watch: Watcher = lambda stage, cells, finished: finished
    say: Callable[[str], None] = lambda text: None
    samples: Samples = field(default_factory=Samples)
    _timed: Costs = field(default_factory=dict, init=False)

    def fetch(self, requests: Iterable[Request], *, is_first: bool = False) -> None:
        """Sample whatever is missing. Only the first round of a run is described in full."""
        stage = "Measuring" if is_first else "Measuring further"
        cells, restored = self._pending(requests, self.samples)
        if restored and is_first:
            self.say(f"{stage}: reusing {restored} stored cells")
        if (first := _pilots(cells)) and is_first:
            self.say(f"{stage}: timing one trial at each of {len(first)} settings")
        try:
            pilots = list(self._kept(self._start(first)))
            slowest = max((done.seconds for done in pilots), default=0)
            if slowest > SLOW_SECONDS >= max((cost.seconds for cost in self._timed.values()), default=0):
                self.say(_SLOW.format(slowest, NOMINAL_SECONDS))
            if rest := _after_pilots(cells, pilots, self._timed):
                list(self._kept(self.watch(stage, rest, self._start(rest, is_first))))
        finally:
            if self.store:
                self.store.flush()

    def forecast(self, requests: Iterable[Request]) -> tuple[list[Cell], int]:
        """Return the cells that a run would have left after its pilots, and the number already stored."""
        cells, restored = self._pending(requests, Samples())
        return _after_pilots(cells, self._start(_pilots(cells)), self._timed), restored

    def _pending(self, requests: Iterable[Request], samples: Samples) -> tuple[list[Cell], int]:
        cells, restored = plan(requests, samples), 0
        if self.store:
            planned, cells = cells, self.store.restore_checked(cells, samples, self._start)
            restored = len(set(planned) - set(cells))
        return [
            c if c.cost else replace(c, cost=self._timed.get((c.experiment, c.queries))) for c in cells
        ], restored

    def _kept(self, finished: Finished) -> Finished:
        for done in finished:
            for query, columns in zip(done.cell.queries, done.columns, strict=True):
                wanted = {name: columns[name] for name in query.quantities}
                self.samples.add(done.cell.experiment, query.setting, wanted)
            if self.store:
                self.store.add(done)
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


def _pilot(cell: Cell) -> range:
    return cell.experiment.rounded(cell.trials[:1])


def _pilots(cells: list[Cell]) -> list[Cell]:
    """Return the first trial of each cell whose cost is unknown. It is timed, and counts like any other."""
    return [replace(cell, trials=_pilot(cell)) for cell in cells if cell.cost is None]


def _after_pilots(cells: list[Cell], pilots: Iterable[Done], costs: Costs) -> list[Cell]:
    costs |= {(d.cell.experiment, d.cell.queries): Cost(d.seconds / len(d.cell.trials)) for d in pilots}
    return split(
        cell
        if cell.cost
        else replace(cell, trials=cell.trials[len(_pilot(cell)) :], cost=costs[cell.experiment, cell.queries])
        for cell in cells
    )
