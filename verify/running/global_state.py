"""What a trial shares with the rest of its process: the global random generators, and the thread pools."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the thread limit reaches it too)
from threadpoolctl import ThreadpoolController


def loaded_packages() -> frozenset[str]:
    """Return the names of the loaded packages, apart from the standard library."""
    return _packages(len(sys.modules))


@lru_cache(maxsize=1)
def _packages(modules: int) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in list(sys.modules)) - sys.stdlib_module_names


@lru_cache(maxsize=1)
def _thread_pools(packages: frozenset[str]) -> ThreadpoolController:
    """A controller knows only the libraries that were loaded before it was made."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold every loaded library to one thread. BLAS sums in another order on more, which changes the last bits."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(_thread_pools(loaded_packages()).limit(limits=1))
        yield


@contextmanager
def generators_restored() -> Iterator[None]:
    """Leave the caller's global generators as they were."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield


def seed_generators(seed: int, trial: int) -> None:
    """Give each global generator a stream of its own for this trial."""
    words = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(b"global"), trial)).generate_state(5)
    np.random.seed(words[:2])  # noqa: NPY002
    random.seed(words[2:4].tobytes())
    if torch := sys.modules.get("torch"):
        torch.manual_seed(int(words[4]))
