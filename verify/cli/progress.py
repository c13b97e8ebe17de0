"""Progress with the time left, on stderr."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from verify.cli.terminal import console, say
from verify.running.forecast import duration

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw
QUIET_SECONDS = 3  # of forecast work, under which nothing is shown

T = TypeVar("T")


def with_progress(
    stage: str, noun: str, seconds: Sequence[float], finished: Iterable[T], seconds_of: Callable[[T], float]
) -> Iterator[T]:
    """Pass the finished parts through, and show how much of the forecast work is left."""
    total = sum(seconds)
    if total < QUIET_SECONDS:
        yield from finished
        return
    errors = console(stderr=True)
    columns = (
        TextColumn(stage),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    if not errors.is_terminal:
        say(f"{stage}: {len(seconds)} {noun}, about {duration(total)} of work for one core")
    with Progress(*columns, console=errors, disable=not errors.is_terminal) as bar:
        bar.add_task(stage, total=total)
        (task,) = bar.tasks
        logged = time.monotonic()
        for done in finished:
            yield done
            bar.advance(task.id, seconds_of(done))
            if not errors.is_terminal and task.time_remaining and time.monotonic() - logged >= LOG_SECONDS:
                logged = time.monotonic()
                say(f"{stage}: {task.percentage:.0f}%, about {duration(task.time_remaining)} left")
        bar.update(task.id, completed=total)
