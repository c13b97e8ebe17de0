"""What the command line shows: messages on stderr, and the verdict table on stdout."""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from rich.console import Console
from rich.table import Table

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
        say("Interrupted. Finished cells are kept: the same command resumes.")
        return 130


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
