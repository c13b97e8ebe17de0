"""What the command line shows: messages on stderr, and the verdicts on stdout."""

import sys
import traceback
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from rfbounds.errors import InputError
from rfbounds.model.text import SPELLED_OUT, printable

STYLES = {"holds": "green", "violated": "red", "diverged": "red", "inconclusive": "yellow"}


def console(*, stderr: bool = False) -> Console:
    """Markup is off, because it would eat text such as E[x]."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def run_command(action: Callable[[], int]) -> int:
    """Run a command. Bad input gets one line and exit status 2, a bug its traceback and 3, and Ctrl-C 130."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors=SPELLED_OUT)  # Greek letters must not crash a narrow code page
    try:
        return action()
    except (InputError, OSError) as error:
        say("\n".join([f"error: {' '.join(str(error).split())}", *getattr(error, "__notes__", ())]))
        return 2
    except MemoryError as error:
        say(
            f"error: out of memory ({error}); finished cells are kept, so choose smaller sizes or fewer --jobs"
        )
        return 2
    except KeyboardInterrupt:
        say("Interrupted. Finished cells are kept: the same command resumes.")
        return 130
    except Exception:
        say(f"{traceback.format_exc()}This is a bug in rfbounds, not a verdict. Finished cells are kept.")
        return 3


def show(text: str) -> None:
    """Print to stdout. On a terminal the verdicts are coloured."""
    line = Text(printable(text))
    for verdict, style in STYLES.items():
        line.highlight_regex(rf"\d+ {verdict}", style)
    console().print(line, soft_wrap=True)
