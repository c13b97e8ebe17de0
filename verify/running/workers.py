"""The worker processes, which first measure and then draw."""

import signal
from collections.abc import Iterator
from importlib import import_module

from joblib import Parallel, delayed


def pool(jobs: int, return_as: str = "generator_unordered") -> Parallel:
    """Calls with the same number of jobs reuse the same processes."""
    return Parallel(
        n_jobs=jobs,
        return_as=return_as,
        batch_size=1,
        pre_dispatch="8 * n_jobs",
        initializer=_leave_ctrl_c_to_the_parent,
    )


def warm_up(jobs: int, module: str) -> Iterator[None]:
    """Start the workers and have them import a module, while the caller goes on. Exhaust the result to wait."""
    return pool(jobs)(delayed(_load)(module) for _ in range(jobs if jobs > 1 else 0))


def _load(module: str) -> None:
    import_module(module)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
