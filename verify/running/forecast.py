"""What a set of cells will cost, and whether it fits in memory."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import psutil
from rich.filesize import decimal as size

from rfbounds.errors import InputError
from verify.running.cells import Cell

PROCESS_BYTES = 200_000_000  # Python with its libraries loaded
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_memory() -> int:
    """The machine's memory in bytes, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for path in CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def peak_memory(cells: Sequence[Cell], jobs: int) -> int:
    largest = sorted((cell.memory for cell in cells), reverse=True)[:jobs]
    return sum(largest) + PROCESS_BYTES * (jobs + (jobs > 1))


def workers_that_fit(cells: Sequence[Cell], jobs: int, memory: int) -> int:
    """Return how many of the workers can run at once. Refuse cells that even one could not hold."""
    if (needed := peak_memory(cells, 1)) > memory:
        raise InputError(
            f"{max(cells, key=lambda cell: cell.memory)} needs about {size(needed)} of memory, but there is "
            f"{size(memory)}; choose smaller sizes"
        )
    while peak_memory(cells, jobs) > memory:
        jobs -= 1
    return jobs


def describe(cells: Sequence[Cell], stored: int, jobs: int) -> Iterator[str]:
    """The lines of a dry run."""
    groups = defaultdict(list)
    for cell in cells:
        groups[str(cell)].append(cell)
    yield f"{'cells':>6} {'trials':>7} {'time':>8} {'memory':>9}  measurement"
    for name, group in groups.items():
        trials, seconds = sum(len(cell.trials) for cell in group), sum(cell.seconds for cell in group)
        yield f"{len(group):>6} {trials:>7} {duration(seconds):>8} {size(max(c.memory for c in group)):>9}  {name}"
    longest = max((cell.seconds for cell in cells), default=0)
    wall = max(longest, sum(cell.seconds for cell in cells) / jobs)
    yield (
        f"{len(cells)} cells to run and {stored} already stored: about {duration(wall)} and "
        f"{size(peak_memory(cells, jobs))} on {jobs} worker(s). Confirming violations and drawing add to this."
    )


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 0.1):.2g} s" if seconds < 3 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.3g} h"
