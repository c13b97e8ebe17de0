"""The worker processes, which first measure and then draw."""

import signal

from joblib import Parallel


def pool(jobs: int, return_as: str = "generator_unordered") -> Parallel:
    """Calls with the same number of jobs reuse the same processes."""
    return Parallel(n_jobs=jobs, return_as=return_as, batch_size=1, initializer=_leave_ctrl_c_to_the_parent)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
