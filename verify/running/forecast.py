"""What a set of cells will cost, and whether it fits in memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from rich.filesize import decimal as size

from rfbounds.errors import InputError
from verify.running import memory
from verify.running.cells import Cell

PROCESS_BYTES = 200_000_000  # Python with its libraries loaded


def peak_memory(cells: Sequence[Cell], jobs: int) -> int:
    largest = sorted((cell.memory for cell in cells), reverse=True)[:jobs]
    return sum(largest) + PROCESS_BYTES * (jobs + (jobs > 1))


def workers_that_fit(cells: Sequence[Cell], jobs: int, limit: int) -> int:
    """Return how many of the workers can run at once. Refuse cells that even one could not hold."""
    if (needed := peak_memory(cells, 1)) > limit:
        raise InputError(
            f"{max(cells, key=lambda cell: cell.memory)} needs about {size(needed)} of memory, but there is "
            f"{size(limit)}; choose smaller sizes"
        )
    while peak_memory(cells, jobs) > limit:
        jobs -= 1
    return jobs


@cache
def room_for_one_worker() -> int:
    return min(memory.for_all_processes(), memory.left_to_one_process() + PROCESS_BYTES)


def local_workers(cells: Sequence[Cell], jobs: int) -> int:
    """Return how many of the workers fit in this machine's memory."""
    workers_that_fit(cells, 1, room_for_one_worker())
    return workers_that_fit(cells, jobs, memory.for_all_processes())


def describe(cells: Sequence[Cell], stored: int, jobs: int) -> Iterator[str]:
    """Yield the lines of a dry run."""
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
