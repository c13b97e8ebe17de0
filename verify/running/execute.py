"""Run cells on this machine's cores."""

import errno
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from joblib import delayed

from rfbounds.errors import InputError
from verify.running.cells import Cell, Failed, Fault, ModelError, Outcome, Value
from verify.running.global_state import generators_restored, loaded_packages, one_thread, seed_generators
from verify.running.opened_files import Stamps, opened, watching
from verify.running.workers import in_one_worker, pool


class Done(NamedTuple):
    cell: Cell
    outcome: Outcome
    seconds: float
    inputs: Stamps = MappingProxyType({})


Finished = Iterator[Done]


def run_cell(cell: Cell, seed: int, keep_going: bool = False) -> tuple[Outcome, float, Stamps]:
    """Run and time one cell, on one thread. Return the files that its model has read, too.

    A trial that runs out of memory gives Failed values, and with `keep_going` so does one that raises.
    """
    outcome: Outcome = []
    seconds = 0.0
    is_users, is_file = cell.runs_users_code, bool(cell.experiment.code)
    while len(outcome) < len(cell.trials):
        packages = loaded_packages()
        with (
            one_thread(),
            generators_restored() if is_users else nullcontext(),
            watching() if is_file else nullcontext(),
        ):
            for trial in cell.trials[len(outcome) :]:
                started = time.perf_counter()
                if is_users:
                    seed_generators(seed, trial)
                values = _run_trial(cell, seed, trial, keep_going)
                # A package that the trial imported was not yet seeded or limited, and may have set a seed itself.
                if is_users and not loaded_packages() <= packages:
                    break
                outcome.append(values)
                seconds += time.perf_counter() - started
    return outcome, seconds, opened() if is_file else {}


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch and CuPy have errors of their own for it."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    is_torch_on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError" or is_torch_on_cpu


def _run_trial(cell: Cell, seed: int, trial: int, keep_going: bool) -> Sequence[Mapping[str, Value]]:
    try:
        return cell.experiment.run(cell.jobs, seed, trial)
    except Exception as error:
        if is_out_of_memory(error):
            advice = "choose smaller sizes, or fewer --jobs"
            return cell.failure(Failed(f"it ran out of memory; {advice}", fault=Fault.MEMORY))
        if not keep_going or isinstance(error, ModelError):
            raise
        trace = "" if isinstance(error, InputError) else traceback.format_exc()
        return cell.failure(Failed(f"{type(error).__name__}: {error}", trace))


def execute(cells: Sequence[Cell], seed: int, jobs: int, keep_going: bool = False) -> Finished:
    """Yield each cell as it finishes. A model from a file always gets a worker, since it may crash."""
    waiting = dict(enumerate(cells))
    run = in_one_worker if jobs == 1 and any(cell.experiment.code for cell in cells) else pool(jobs)
    suspects = 0
    while waiting:
        # A dead worker takes the whole pool with it. The cells that were under way then run one at a time.
        batch = list(waiting.items())[: 1 if suspects else None]
        suspects = max(0, suspects - 1)
        try:
            for index, answer in run(delayed(_numbered)(*item, seed, keep_going) for item in batch):
                yield Done(waiting.pop(index), *answer)
        except KeyboardInterrupt as interrupt:
            running = dict.fromkeys(map(str, islice(waiting.values(), jobs)))
            interrupt.add_note(f"It was running {' and '.join(running)}.")
            raise
        except BrokenExecutor as error:
            if not keep_going:
                raise
            if len(batch) > 1 and jobs > 1:
                suspects = 2 * jobs
            else:
                cell = waiting.pop(next(iter(waiting)))
                yield Done(cell, [cell.failure(_death(error))] * len(cell.trials), 0.0)


def _death(error: BrokenExecutor) -> Failed:
    """The error lists the workers' exit codes."""
    if "SIGKILL" in str(error):
        return Failed("its worker was killed, probably for lack of memory", fault=Fault.MEMORY)
    return Failed("its worker died, as after an abort or a segmentation fault", fault=Fault.CRASH)


def _numbered(
    index: int, cell: Cell, seed: int, keep_going: bool
) -> tuple[int, tuple[Outcome, float, Stamps]]:
    return index, run_cell(cell, seed, keep_going)
