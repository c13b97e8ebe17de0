"""What the command line shows: messages on stderr, and the verdict table on stdout."""

import sys
import traceback
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rfbounds.errors import InputError

if TYPE_CHECKING:
    from verify.results.records import StudyRecord

STYLES = {"holds": "green", "violated": "red", "diverged": "red", "inconclusive": "yellow"}


def console(*, stderr: bool = False) -> Console:
    """Markup is off, because it would eat text such as E[x]."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_command(action: Callable[[], int]) -> int:
    """Run a command. Bad input gets one line and exit status 2, a bug its traceback and 3, and Ctrl-C 130."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # Greek letters must not crash a narrow code page
    try:
        return action()
    except (InputError, OSError) as error:
        say("\n".join([f"error: {' '.join(str(error).split())}", *getattr(error, "__notes__", ())]))
        return 2
    except KeyboardInterrupt:
        say("Interrupted. Finished cells are kept: the same command resumes.")
        return 130
    except Exception:
        say(f"{traceback.format_exc()}This is a bug in rfbounds, not a verdict. Finished cells are kept.")
        return 3


def print_verdicts(results: "StudyRecord") -> None:
    from verify.report.findings import exponent_range

    table = Table(
        "claim",
        "verdicts",
        "measured exponent",
        "predicted limit",
        box=None,
        pad_edge=False,
        header_style="bold",
    )
    for claim, checks in results.by_claim():
        parts = []
        for verdict, count in Counter(check.verdict for check in checks).most_common():
            is_expected = all(check.expected == verdict for check in checks if check.verdict == verdict)
            remark = " (expected)" if is_expected and verdict in ("violated", "diverged") else ""
            parts.append(Text(f"{count} {verdict}{remark}", STYLES.get(verdict, "")))
        if checks:
            table.add_row(
                claim.id,
                Text(", ").join(parts),
                exponent_range(checks),
                exponent_range(checks, "predicted_exponent"),
            )
    if table.rows:
        console().print(table)


def print_drifts(results: "StudyRecord") -> None:
    for claim in results.claims:
        for drift in claim.drifts:
            print(f"{claim.id}: {drift.text}")
