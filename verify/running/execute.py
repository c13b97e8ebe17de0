"""Run cells on this machine's cores."""

import errno
import re
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from joblib import delayed

from rfbounds.errors import InputError
from verify.running.cells import Cell, ModelError, NumericalError
from verify.running.columns import Column, Columns, Failed, Fault
from verify.running.global_state import generators_restored, loaded_packages, one_thread
from verify.running.opened_files import Stamps, opened, watching
from verify.running.workers import in_one_worker, in_this_process, pool

BUNDLE_SECONDS = (
    0.02  # shorter cells go to a worker together, since each trip there takes about a millisecond
)
# How math and SciPy word a ValueError for an argument that is outside a function's domain, or not finite.
OUT_OF_DOMAIN = r"math domain error|expected a (positive|nonnegative) input|infs or NaNs|float NaN to integer"


class Done(NamedTuple):
    """A cell's columns for each of its queries, the time that it took, and the files that its model has read."""

    cell: Cell
    columns: list[Columns]
    seconds: float = 0.0
    inputs: Stamps = MappingProxyType({})


Finished = Iterator[Done]
Answer = tuple[list[Columns], float, Stamps]  # the rest of a Done, which is all that a worker sends back


def run_cell(cell: Cell, seed: int, keep_going: bool = False) -> Answer:
    """Run and time one cell, on one thread.

    A cell that runs out of memory gives Failed values, and with `keep_going` so does one that raises.
    """
    is_users, is_file = cell.runs_users_code, bool(cell.experiment.code)
    while True:
        packages = loaded_packages()
        with (
            one_thread(),
            generators_restored() if is_users else nullcontext(),
            watching() if is_file else nullcontext(),
            np.errstate(all="ignore") if cell.is_searched else nullcontext(),
        ):
            started = time.perf_counter()
            columns = _sampled(cell, seed, keep_going)
            seconds = time.perf_counter() - started
        # A package that the cell imported was not yet seeded or limited, and may have set a seed itself.
        if not is_users or loaded_packages() <= packages:
            return columns, seconds, opened() if is_file else {}


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether this is a lack of memory, for which PyTorch and CuPy have errors of their own."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    is_torch_on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError" or is_torch_on_cpu


def numerical_fault(error: BaseException) -> Fault | None:
    """Return how arithmetic failed, if that is all that went wrong. A wrong shape or argument is a bug in the model."""
    if isinstance(error, NumericalError):
        return numerical_fault(error.__context__ or ArithmeticError()) or Fault.UNDEFINED
    if isinstance(error, OverflowError):
        return Fault.OVERFLOW
    is_out_of_domain = isinstance(error, ValueError) and re.search(OUT_OF_DOMAIN, str(error))
    is_numerical = is_out_of_domain or isinstance(error, ArithmeticError | np.linalg.LinAlgError)
    return Fault.UNDEFINED if is_numerical else None


def _sampled(cell: Cell, seed: int, keep_going: bool) -> list[Columns]:
    assert cell.experiment.sample
    try:
        return cell.experiment.sample(cell.queries, seed, cell.trials)
    except Exception as error:
        if is_out_of_memory(error):
            failed = Failed("it ran out of memory; choose smaller sizes, or fewer --jobs", fault=Fault.MEMORY)
        elif cell.is_searched and (fault := numerical_fault(error)):
            return cell.failure(Failed(f"{type(error).__name__}: {error}", fault=fault))
        elif not keep_going or isinstance(error, ModelError):
            raise
        else:
            trace = "" if isinstance(error, InputError) else traceback.format_exc()
            failed = Failed(f"{type(error).__name__}: {error}", trace)
    parts = list(dict.fromkeys(cell.experiment.rounded(range(each, each + 1)) for each in cell.trials))
    if len(parts) == 1:
        return cell.failure(failed)
    # One trial's failure must not cost the others.
    by_part = [_sampled(replace(cell, trials=part), seed, keep_going) for part in parts]
    return [
        {name: reduce(Column.merged, (each[i][name] for each in by_part)) for name in query.quantities}
        for i, query in enumerate(cell.queries)
    ]


def execute(cells: Sequence[Cell], seed: int, jobs: int, keep_going: bool = False) -> Finished:
    """Yield each cell as it finishes. A model from a file always gets a worker, since it may crash."""
    waiting = dict(enumerate(cells))
    alone = in_one_worker if any(cell.experiment.code for cell in cells) else in_this_process
    run = pool(jobs) if jobs > 1 else alone
    bundles = list(_bundles(waiting))
    suspects = 0
    while waiting:
        try:
            # joblib notices the death of a worker that it has just restarted only once some answer has come.
            calls = (delayed(_run_bundle)(bundle, seed, keep_going) for bundle in ({}, *bundles))
            for answers in run(calls):
                yield from (Done(waiting.pop(index), *answer) for index, answer in answers.items())
        except KeyboardInterrupt as interrupt:
            running = dict.fromkeys(map(str, islice(waiting.values(), jobs)))
            interrupt.add_note(f"It was running {' and '.join(running)}.")
            raise
        except BrokenExecutor as error:
            if not keep_going:
                raise
            if sum(map(len, bundles)) > 1:
                suspects = 2 * jobs
            else:
                cell = waiting.pop(next(iter(waiting)))
                yield Done(cell, cell.failure(_death(error)))
        # A dead worker takes the whole pool with it. The cells that were under way then run one at a time.
        bundles = [{index: cell} for index, cell in islice(waiting.items(), 1 if suspects else None)]
        suspects = max(0, suspects - 1)


def _bundles(cells: dict[int, Cell]) -> Iterator[dict[int, Cell]]:
    bundle: dict[int, Cell] = {}
    seconds = 0.0
    for index, cell in cells.items():
        bundle[index] = cell
        seconds += cell.seconds if cell.cost else BUNDLE_SECONDS
        if seconds >= BUNDLE_SECONDS:
            yield bundle
            bundle, seconds = {}, 0.0
    if bundle:
        yield bundle


def _run_bundle(bundle: dict[int, Cell], seed: int, keep_going: bool) -> dict[int, Answer]:
    return {index: run_cell(cell, seed, keep_going) for index, cell in bundle.items()}


def _death(error: BrokenExecutor) -> Failed:
    """Tell from the workers' exit codes, which the error lists, why one died."""
    if "SIGKILL" in str(error):
        return Failed("its worker was killed, probably for lack of memory", fault=Fault.MEMORY)
    return Failed("its worker died, as after an abort or a segmentation fault", fault=Fault.CRASH)
