"""Run cells on this machine's cores."""

import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import NamedTuple

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it too)
from joblib import delayed
from threadpoolctl import ThreadpoolController

from rfbounds.errors import InputError
from verify.running.cells import Cell, Failed, ModelError, Outcome
from verify.running.workers import pool


class Done(NamedTuple):
    cell: Cell
    outcome: Outcome
    seconds: float


Finished = Iterator[Done]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def run_cell(cell: Cell, seed: int, keep_going: bool = False) -> tuple[Outcome, float]:
    """Run and time one cell, on one thread. BLAS sums in another order on more, which changes the last bits.

    With `keep_going`, a trial that raises gives Failed values. Those of a bug carry its traceback.
    """
    outcome: Outcome = []
    with _thread_pools().limit(limits=1):
        started = time.perf_counter()
        for trial in cell.trials:
            try:
                outcome.append(cell.experiment.run(cell.jobs, seed, trial))
            except Exception as error:
                if not keep_going or isinstance(error, ModelError):
                    raise
                outcome.append(cell.failure(_failed(error)))
        return outcome, time.perf_counter() - started


def _failed(error: Exception) -> Failed:
    if isinstance(error, MemoryError):
        return Failed("it ran out of memory; choose smaller sizes, or fewer --jobs", is_memory=True)
    trace = "" if isinstance(error, InputError) else traceback.format_exc()
    return Failed(f"{type(error).__name__}: {error}", trace)


def execute(cells: Sequence[Cell], seed: int, jobs: int, keep_going: bool = False) -> Finished:
    """Yield each cell as it finishes."""
    waiting = dict(enumerate(cells))
    suspects = 0
    while waiting:
        # A dead worker takes the whole pool with it. The cells that were under way then run one at a time.
        batch = list(waiting.items())[: 1 if suspects else None]
        suspects = max(0, suspects - 1)
        try:
            for index, answer in pool(jobs)(delayed(_numbered)(*item, seed, keep_going) for item in batch):
                yield Done(waiting.pop(index), *answer)
        except BrokenExecutor:
            if not keep_going:
                raise
            if len(batch) > 1:
                suspects = 2 * jobs
            else:
                cell = waiting.pop(batch[0][0])
                failure = cell.failure(Failed("its worker died, perhaps out of memory", is_memory=True))
                yield Done(cell, [failure] * len(cell.trials), 0.0)


def _numbered(index: int, cell: Cell, seed: int, keep_going: bool) -> tuple[int, tuple[Outcome, float]]:
    return index, run_cell(cell, seed, keep_going)
