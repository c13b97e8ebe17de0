"""Run cells on this machine's cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it too)
from joblib import delayed
from threadpoolctl import ThreadpoolController

from verify.running.cells import Cell, Values
from verify.workers import pool

Results = list[list[Values]]
Finished = Iterator[tuple[Cell, Results]]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run_cell(cell: Cell, seed: int, keep_going: bool = False) -> Results:
    """Run one cell on one thread. BLAS sums in another order on more, which would change the last bits.

    With `keep_going`, a trial that raises gives Failed values.
    """
    results = []
    with _thread_pools().limit(limits=1):
        for trial in cell.trials:
            try:
                results.append(cell.experiment.run(cell.jobs, seed, trial))
            except Exception as error:
                if not keep_going:
                    raise
                results.append(cell.failure(f"{type(error).__name__}: {error}"))
    return results


def execute(cells: Sequence[Cell], seed: int, jobs: int, keep_going: bool = False) -> Finished:
    """Yield each cell with its results as it finishes."""
    waiting, suspects = dict(enumerate(cells)), 0
    while waiting:
        # A dead worker takes the whole pool with it. The cells that were under way then run one at a time.
        batch = list(waiting.items())[: 1 if suspects else None]
        suspects = max(0, suspects - 1)
        try:
            for index, results in pool(jobs)(delayed(_numbered)(*item, seed, keep_going) for item in batch):
                yield waiting.pop(index), results
        except BrokenExecutor:
            if not keep_going:
                raise
            if len(batch) > 1:
                suspects = 2 * jobs
            else:
                cell = waiting.pop(batch[0][0])
                yield cell, [cell.failure("its worker died, perhaps out of memory")] * len(cell.trials)


def _numbered(index: int, cell: Cell, seed: int, keep_going: bool) -> tuple[int, Results]:
    return index, run_cell(cell, seed, keep_going)
