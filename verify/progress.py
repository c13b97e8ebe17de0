"""Progress with the time left, on stderr."""

import time
from collections.abc import Sequence

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from verify.running.cells import Cell
from verify.running.execute import Finished
from verify.running.forecast import duration
from verify.terminal import console, say

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw


def with_progress(stage: str, cells: Sequence[Cell], finished: Finished) -> Finished:
    """Pass finished cells through, and show how much of the forecast work is left."""
    errors = console(stderr=True)
    total, done = sum(cell.seconds for cell in cells), 0.0
    started = logged = time.monotonic()
    columns = (TextColumn(stage), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"))
    if not errors.is_terminal:
        say(f"{stage}: {len(cells)} cells, about {duration(total)} of work for one core")
    with Progress(*columns, console=errors, disable=not errors.is_terminal) as bar:
        task = bar.add_task("", total=total)
        for item in finished:
            yield item
            done, now = done + item[0].seconds, time.monotonic()
            left = f"about {duration((now - started) * max(total - done, 0) / done)} left"
            bar.update(task, completed=done, description=left)
            if not errors.is_terminal and now - logged >= LOG_SECONDS:
                logged = now
                say(f"{stage}: {done / total:.0%}, {left}")
        bar.update(task, completed=total, description=f"done in {duration(time.monotonic() - started)}")
