"""Supply what the checks need: from the store where it can, and otherwise by running cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from verify.running.budget import NOMINAL_SECONDS
from verify.running.cells import Cell, Cost, Experiment, Job, Need
from verify.running.cluster import Cluster
from verify.running.execute import Done, Finished, execute
from verify.running.forecast import local_workers, workers_that_fit
from verify.running.measurements import Measurements
from verify.running.plan import plan, split
from verify.running.recheck import CheckedStore
from verify.running.workers import are_running

BRIEF_SECONDS = 1.5
SLOW_SECONDS = 10 * NOMINAL_SECONDS
_SLOW = (
    "note: a trial took {:.2g} s, but the budget counts it as {} s, so further looks can take that much longer; "
    "give your model a .cost, or lower --budget"
)

Watcher = Callable[[str, Sequence[Cell], Finished], Finished]
Costs = dict[tuple[Experiment, tuple[Job, ...]], Cost]


@dataclass(frozen=True)
class Runner:
    """`watch` sees each stage's cells as they finish. With `keep_going`, an error spoils its own trial alone."""

    seed: int = 0
    jobs: int = 1
    store: CheckedStore | None = None
    cluster: Cluster | None = None
    keep_going: bool = False
    watch: Watcher = lambda stage, cells, finished: finished
    say: Callable[[str], None] = lambda text: None
    is_quiet: bool = False  # says only what is amiss
    _timed: Costs = field(default_factory=dict, init=False)

    def measure(self, needs: Iterable[Need], data: Measurements, stage: str = "Measuring") -> None:
        cells, restored = self._pending(needs, data)
        if restored and not self.is_quiet:
            self.say(f"{stage}: reusing {restored} stored cells")
        if (first := _pilots(cells)) and not self.is_quiet:
            self.say(f"{stage}: timing one trial at each of {len(first)} settings")
        pilots = list(self._kept(self._start(first), data))
        slowest = max((done.seconds for done in pilots), default=0)
        if slowest > SLOW_SECONDS >= max((cost.seconds for cost in self._timed.values()), default=0):
            self.say(_SLOW.format(slowest, NOMINAL_SECONDS))
        if rest := _after_pilots(cells, pilots, self._timed):
            list(self._kept(self.watch(stage, rest, self._start(rest)), data))

    def quietly(self) -> "Runner":
        """For many small steps, whose progress is not worth saying."""
        return replace(self, is_quiet=True)

    def forecast(self, needs: Iterable[Need]) -> tuple[list[Cell], int]:
        """Return the cells that a run would have left after its pilots, and the number already stored."""
        cells, restored = self._pending(needs, Measurements())
        return _after_pilots(cells, self._start(_pilots(cells)), self._timed), restored

    def _pending(self, needs: Iterable[Need], data: Measurements) -> tuple[list[Cell], int]:
        planned = plan(needs, data)
        cells = self.store.restore_checked(planned, data, self._start) if self.store else planned
        restored = len(set(planned) - set(cells))
        return [replace(c, cost=c.cost or self._timed.get((c.experiment, c.jobs))) for c in cells], restored

    def _kept(self, finished: Finished, data: Measurements) -> Finished:
        for done in finished:
            data.add(done.cell, done.outcome)
            if self.store:
                self.store.save(done.cell, done.outcome, done.inputs)
            yield done

    def _start(self, cells: list[Cell]) -> Finished:
        if not cells:
            return iter(())
        if self.cluster is None:
            jobs = local_workers(cells, self.jobs)
            if jobs < self.jobs and not self.is_quiet:
                self.say(f"Memory allows {jobs} of the {self.jobs} workers")
            return execute(cells, self.seed, 1 if _is_brief(cells) else jobs, self.keep_going)
        limits = self.cluster.check_workers()
        if not limits:
            self.say("The cluster has no workers; waiting for one")
        elif all(limits):
            workers_that_fit(cells, 1, max(limits))
        return self.cluster.execute(cells, self.seed)


def _is_brief(cells: list[Cell]) -> bool:
    """Done sooner than workers would start. A user's code always gets workers, which may die of it."""
    if are_running() or any(cell.experiment.code or cell.experiment.cost is None for cell in cells):
        return False
    return sum(cell.seconds for cell in cells) < BRIEF_SECONDS


def _pilots(cells: list[Cell]) -> list[Cell]:
    """The first trial of each cell whose cost is unknown. It is timed, and counts like any other trial."""
    return [replace(cell, trials=cell.trials[:1]) for cell in cells if cell.cost is None]


def _after_pilots(cells: list[Cell], pilots: Iterable[Done], costs: Costs) -> list[Cell]:
    costs |= {(done.cell.experiment, done.cell.jobs): Cost(done.seconds) for done in pilots}
    return split(
        cell if cell.cost else replace(cell, trials=cell.trials[1:], cost=costs[cell.experiment, cell.jobs])
        for cell in cells
    )
