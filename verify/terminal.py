"""What the command line shows: progress on stderr, and the verdict table on stdout."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table

if TYPE_CHECKING:
    from verify.running.cells import Cell

T = TypeVar("T")
LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw
STYLES = {"holds": "green", "violated": "red", "diverged": "red", "inconclusive": "yellow"}


def console(*, stderr: bool = False) -> Console:
    """Markup is off, because it would eat text such as E[x]."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_command(action: Callable[[], int]) -> int:
    """Run a command, turning bad input into one line and exit status 2, and Ctrl-C into 130."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # Greek letters must not crash a narrow code page
    try:
        return action()
    except (ValueError, OSError) as error:
        say(f"error: {' '.join(str(error).split())}")
        return 2
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130


def with_progress(
    stage: str, cells: Sequence["Cell"], finished: Iterator[tuple["Cell", T]]
) -> Iterator[tuple["Cell", T]]:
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


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def print_verdicts(results: dict[str, Any]) -> None:
    from rich.text import Text

    from verify.report.findings import by_claim, exponent_range

    table = Table("claim", "verdicts", "measured exponent", box=None, pad_edge=False, header_style="bold")
    for claim, checks in by_claim(results):
        counts = Counter(check["verdict"] for check in checks)
        parts = [
            Text(f"{count} {verdict}" + " (expected)" * _expected(checks, verdict), STYLES.get(verdict, ""))
            for verdict, count in counts.most_common()
        ]
        if checks:
            table.add_row(claim["id"], Text(", ").join(parts), exponent_range(checks))
    if table.rows:
        console().print(table)


def _expected(checks: list[dict[str, Any]], verdict: str) -> bool:
    failing = [check for check in checks if check["verdict"] == verdict]
    return verdict in ("violated", "diverged") and all(check["expected"] == verdict for check in failing)
