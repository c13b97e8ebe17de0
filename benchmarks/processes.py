"""Time a command and watch its memory."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the resident memory summed over the process and its workers
    status: int


def run_python(*arguments: str, folder: Path | None = None) -> Usage:
    """Packages in `folder` hide the installed ones."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (child, *child.children(recursive=True))))
            time.sleep(0.1)
    return Usage(time.perf_counter() - started, peak / 1e6, child.returncode)
