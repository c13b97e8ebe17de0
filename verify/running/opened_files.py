"""The files that a user's model has read, so that its stored trials are dropped when one of them changes."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

INSTALLED = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    *(str(files(package)) for package in ("rfbounds", "verify")),
)
_NO_DATA = (*INSTALLED, "/proc/", "/sys/")

Stamps = Mapping[str, str]  # each file's size and time of change, by its path

_is_watching = ContextVar("is_watching", default=False)
_opened: dict[str, str] = {}  # by this process so far, since a model may read a file once and keep it


@contextmanager
def watching() -> Iterator[None]:
    """Note each file that Python opens for reading. What compiled code opens by itself is not seen."""
    _install_hook()
    token = _is_watching.set(True)
    try:
        yield
    finally:
        _is_watching.reset(token)


def opened() -> Stamps:
    """Paths under the home folder begin with ~, so that no stored file holds the user's name."""
    home = Path.home()
    return {
        str("~" / Path(path).relative_to(home)) if Path(path).is_relative_to(home) else path: stamp
        for path, stamp in _opened.items()
    }


def have_changed(stamps: Stamps) -> bool:
    """A file that is not here says nothing: it may be temporary, or on a cluster's worker."""
    return any(_stamp(os.path.expanduser(path)) not in (stamp, None) for path, stamp in stamps.items())


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _is_watching.get() or isinstance(arguments[0], int):
        return
    path, is_written = os.path.abspath(os.fsdecode(arguments[0])), arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not is_written and not path.startswith(_NO_DATA) and (stamp := _stamp(path)):
        _opened[path] = stamp


def _stamp(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"
