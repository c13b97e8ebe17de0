"""The worker processes, which first measure and then draw."""

import contextlib
import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cache
from importlib import import_module
from typing import Any

import psutil
from joblib import Parallel, delayed
from joblib.externals.loky import ProcessPoolExecutor

# Between garbage collections. At Python's 700, they take a fifth of the imports' time.
YOUNG_OBJECTS = 100_000

Calls = Iterable[tuple[Callable[..., Any], Any, Any]]


def pool(jobs: int, return_as: str = "generator_unordered") -> Parallel:
    """Return a pool of workers. Calls with the same number of jobs reuse the same processes."""
    return Parallel(
        n_jobs=jobs,
        return_as=return_as,
        batch_size=1,
        pre_dispatch="8 * n_jobs",
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )


def in_this_process(calls: Calls) -> Iterator[Any]:
    """Yield the result of each `delayed` call in turn."""
    return (function(*arguments, **keywords) for function, arguments, keywords in calls)


def in_one_worker(calls: Calls) -> Iterator[Any]:
    """Yield the result of each `delayed` call in turn, from a process that may die of it."""
    for function, arguments, keywords in calls:
        try:
            result = _lone_worker().submit(function, *arguments, **keywords).result()
        except (BrokenExecutor, KeyboardInterrupt):
            stop_lone_worker()
            raise
        yield result


def stop_lone_worker() -> None:
    _lone_worker().shutdown(kill_workers=True)
    _lone_worker.cache_clear()


@cache
def _lone_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),))


def are_running() -> bool:
    return bool(multiprocessing.active_children())


def warm_up(jobs: int, module: str) -> Iterator[None]:
    """Start the workers and have them import a module, while the caller goes on. Exhaust the result to wait."""
    return pool(jobs)(delayed(_load)(module) for _ in range(jobs if jobs > 1 else 0))


def _load(module: str) -> None:
    import_module(module)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is left to the parent
    os.environ.setdefault("PYTHONFAULTHANDLER", "")  # or else joblib dumps its own stack when a model crashes
    multiprocessing.set_start_method(None, force=True)  # a model's own processes start as in a script
    gc.set_threshold(YOUNG_OBJECTS)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """End this worker when its parent has ended, since a parent that is killed cannot stop it."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
