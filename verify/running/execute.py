"""Run cells on this machine's cores."""

from collections.abc import Iterator, Sequence
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it too)
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from verify.running.cells import Cell, Values

Results = list[list[Values]]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run_cell(cell: Cell, seed: int) -> Results:
    """Run one cell on one thread. BLAS sums in another order on more, which would change the last bits."""
    with _thread_pools().limit(limits=1):
        return [cell.experiment.run(cell.jobs, seed, trial) for trial in cell.trials]


def _numbered(index: int, cell: Cell, seed: int) -> tuple[int, Results]:
    return index, run_cell(cell, seed)


def execute(cells: Sequence[Cell], seed: int, jobs: int) -> Iterator[tuple[Cell, Results]]:
    """Yield each cell with its results as it finishes."""
    parallel = Parallel(n_jobs=jobs, return_as="generator_unordered", batch_size=1)
    for index, results in parallel(delayed(_numbered)(i, cell, seed) for i, cell in enumerate(cells)):
        yield cells[index], results
