"""What the command line shows: messages on stderr, and the verdicts on stdout."""

import os
import sys
import traceback
from collections.abc import Callable
from typing import IO

from rich.console import Console
from rich.text import Text

from rfbounds.errors import InputError
from rfbounds.model.text import SPELLED_OUT, printable

STYLES = {"holds": "green", "violated": "red", "diverged": "red", "inconclusive": "yellow"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with status 1, which is ours for a contradicted claim."""
        _discard(self.file)


def _discard(stream: IO[str]) -> None:
    """Its reader has left, as `head` does. The run goes on, since its report is still to be written."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def console(*, stderr: bool = False) -> Console:
    """Markup is off, because it would eat text such as E[x]."""
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def write(text: str, stream: IO[str]) -> None:
    """Exactly as it is."""
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        _discard(stream)


def say(text: str) -> None:
    write(f"{printable(text)}\n", sys.stderr)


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
    except KeyboardInterrupt as interrupt:
        running = getattr(interrupt, "__notes__", ())
        say(" ".join(["Interrupted.", *running, "Finished cells are kept: the same command resumes."]))
        return 130
    except Exception:
        say(f"{traceback.format_exc()}This is a bug in rfbounds, not a verdict. Finished cells are kept.")
        return 3


def show(text: str) -> None:
    """Print to stdout. On a terminal the verdicts are coloured."""
    line = Text(printable(text))
    for verdict, style in STYLES.items():
        line.highlight_regex(rf"(?<=: ){verdict}\b", style)
    console().print(line, soft_wrap=True)
