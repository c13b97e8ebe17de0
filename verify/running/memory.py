"""How much memory this run may use, in bytes."""

import contextlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@cache
def for_all_processes() -> int:
    """Return the machine's memory, or the lowest limit of the container, the job and the groups above it."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):  # it is absent, or says "max"
            limits.append(int(path.read_text()))
    return min(limits)


def peak_so_far() -> int:
    """Return the most that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def taken_since(earlier_peak: int) -> int:
    """Return what has been held and freed since then, if that set a new peak, and otherwise 0."""
    peak = peak_so_far()
    return peak - psutil.Process().memory_info().rss if peak > earlier_peak else 0


def left_to_one_process() -> int:
    """Return what `ulimit -v` and `ulimit -d` leave. They count address space, of which the libraries take much."""
    if sys.platform != "linux":
        return sys.maxsize
    process = psutil.Process()
    used = process.memory_info()
    limits = (
        (process.rlimit(psutil.RLIMIT_AS)[0], used.vms),
        (process.rlimit(psutil.RLIMIT_DATA)[0], used.data),
    )
    return min(sys.maxsize if limit < 0 else max(0, limit - taken) for limit, taken in limits)


def _limit_files() -> Iterator[Path]:
    """Each line names a hierarchy's controllers, none in version 2, and this process's group in it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        own = PurePosixPath(group.lstrip("/"))
        for each in (own, *own.parents):
            if not controllers:
                yield CGROUPS / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUPS / "memory" / each / "memory.limit_in_bytes"
