"""Run cells on a Dask cluster."""

import logging
import pickle
import queue
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from rfbounds.errors import InputError
from verify.results.formats import package_version
from verify.running.cells import Cell
from verify.running.columns import Failed, Fault
from verify.running.execute import Done, Finished, run_cell
from verify.running.fingerprint import LIBRARIES, source_digest

CONNECT_SECONDS, POLL_SECONDS = 10, 5
PATIENCE_SECONDS = 1200  # for a new worker, once all have gone
PACKAGES = ("rfbounds", *LIBRARIES)


class Cluster:
    """Compiled code crashes a worker on another Python, so none is sent before the versions have been compared.

    This module's functions travel by name, and a cell as bytes that only a matching worker unpacks.
    """

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._last_seen: float | None = None  # when there last was a worker

    def check_workers(self) -> list[int]:
        """Refuse workers that would compute other numbers. Return each one's memory limit, or 0 for none."""
        found = self._client.get_versions(packages=PACKAGES)
        ours = _versions(found["client"]["packages"])
        for address, worker in found["workers"].items():
            _compare(_versions(worker["packages"]), ours, f"the worker at {address}")
        for address, theirs in self._client.run(release, on_error="return").items():
            _compare(str(theirs), release(), f"the worker at {address}")
        return list(self._client.run(_memory_limit).values())

    def execute(self, cells: Sequence[Cell], seed: int) -> Finished:
        """Yield each cell as it finishes. Dask reruns the cells of a worker that dies."""
        finished: queue.Queue[Any] = queue.Queue()
        ours = release()
        waiting = {
            self._client.submit(_run_on_worker, ours, _payload(cell, seed), pure=False, priority=-rank): cell
            for rank, cell in enumerate(cells)
        }
        for future in waiting:
            future.add_done_callback(finished.put)
        while waiting:
            try:
                future = finished.get(timeout=POLL_SECONDS)
            except queue.Empty:
                self._watch_workers()
            else:
                self._last_seen = time.monotonic()
                yield self._done(waiting.pop(future), future)

    def _done(self, cell: Cell, future: Any) -> Done:
        from distributed import KilledWorker

        try:
            with self._connected():
                answer = future.result()
        except KilledWorker:
            return Done(cell, cell.failure(Failed("it killed every worker that tried it", fault=Fault.CRASH)))
        except (ImportError, AttributeError):  # a worker that joined late may lack this release
            self.check_workers()
            raise
        if isinstance(answer, str):
            _compare(answer, release(), "a worker")
        return Done(cell, *answer)

    def _watch_workers(self) -> None:
        """The first worker may wait long in a queue. When all have gone, their jobs have probably expired."""
        with self._connected():
            has_workers = bool(self._client.nthreads())
        if has_workers:
            self._last_seen = time.monotonic()
        elif self._last_seen is not None and time.monotonic() - self._last_seen > PATIENCE_SECONDS:
            raise OSError(
                f"the cluster has had no workers for {PATIENCE_SECONDS / 60:g} minutes; finished cells are kept, so "
                "start new workers with a longer walltime, and run the same command again"
            )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, OSError):
            raise OSError(
                f"lost the Dask scheduler at {self._address}; finished cells are kept, so run the same command again"
            ) from None


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask; install rfbounds with the extra: pip install '.[cluster]'"
        ) from None
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # every failure is reported here, in one line
    try:
        # Dask warns of mismatched versions, which are refused here in one line.
        with warnings.catch_warnings(action="ignore"):
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}); give an address such as tcp://HOST:8786"
        ) from None
    with client:
        yield Cluster(client, address)


def release() -> str:
    versions = {name: package_version(name) for name in PACKAGES}
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"{_versions(versions | {'python': python})}, source {source_digest()[:8]}"


def _versions(packages: Mapping[str, str | None]) -> str:
    python = ".".join(str(packages["python"]).split(".")[:2])
    return ", ".join(
        [f"Python {python}", *(f"{name} {packages.get(name) or 'missing'}" for name in PACKAGES)]
    )


def _compare(theirs: str, ours: str, who: str) -> None:
    if theirs != ours:
        raise InputError(
            f"{who} has {theirs}, but this is {ours}; install the same release and versions on every worker"
        )


def _payload(cell: Cell, seed: int) -> bytes:
    import cloudpickle  # it comes with Dask

    return cloudpickle.dumps(partial(run_cell, cell, seed, keep_going=True))


def _run_on_worker(expected: str, payload: bytes) -> Any:
    """A worker can join at any time, so each task checks it. One that differs answers with what it has."""
    return pickle.loads(payload)() if release() == expected else release()


def _memory_limit(dask_worker: Any) -> int:
    return dask_worker.memory_manager.memory_limit or 0
