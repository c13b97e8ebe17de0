"""Run cells on a Dask cluster."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from rfbounds.errors import InputError
from verify.results.formats import package_version
from verify.running.cells import Cell, Failed
from verify.running.execute import Done, Finished, run_cell
from verify.running.fingerprint import source_digest

CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._release = client, address, _release_function()

    def check_workers(self) -> list[int]:
        """Refuse workers that would compute other numbers. Return each one's memory limit, or 0 for none."""
        for address, theirs in self._client.run(self._release).items():
            self._compare(theirs, f"the worker at {address}")
        return list(
            self._client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit or 0).values()
        )

    def execute(self, cells: Sequence[Cell], seed: int) -> Finished:
        """Yield each cell as it finishes. Dask reruns the cells of a worker that dies."""
        from distributed import KilledWorker, as_completed

        release, ours = self._release, self._release()

        def task(payload: bytes) -> Any:
            # A worker can join at any time, so each task checks it before it unpacks any of our classes.
            if (theirs := release()) != ours:
                return theirs
            return pickle.loads(payload)()

        waiting = {
            self._client.submit(task, _payload(cell, seed), pure=False, priority=-rank): cell
            for rank, cell in enumerate(cells)
        }
        for future in as_completed(list(waiting), loop=self._client.loop):
            cell = waiting.pop(future)
            try:
                answer = future.result()
            except KilledWorker:
                answer = (
                    [cell.failure(Failed("it killed every worker that tried it"))] * len(cell.trials),
                    0.0,
                )
            except (CancelledError, OSError):
                raise OSError(
                    f"lost the Dask scheduler at {self._address}; finished cells are kept, "
                    "so run the same command again"
                ) from None
            if isinstance(answer, str):
                self._compare(answer, "a worker")
            yield Done(cell, *answer)

    def _compare(self, theirs: str, who: str) -> None:
        if theirs != (ours := self._release()):
            raise InputError(
                f"{who} has {theirs}, but this is {ours}; install the same release on every worker"
            )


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
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}); give an address such as tcp://HOST:8786"
        ) from None
    with client:
        yield Cluster(client, address)


def release() -> str:
    return f"rfbounds {package_version('rfbounds')} (source {source_digest()[:8]})"


def _payload(cell: Cell, seed: int) -> bytes:
    import cloudpickle  # it comes with Dask

    return cloudpickle.dumps(partial(run_cell, cell, seed, keep_going=True))


def _release_function() -> Callable[[], str]:
    """A nested function travels as code, so it also runs on a worker that has no rfbounds."""

    def probe() -> str:
        try:
            from verify.running.cluster import release
        except ImportError as error:
            return f"no working rfbounds ({error})"
        return release()

    return probe
