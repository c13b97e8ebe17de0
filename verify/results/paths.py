"""Paths as they may stand in a report, which people send to blind review."""

import os
from pathlib import Path, PurePath


def shareable(path: str | PurePath) -> str:
    """Return a relative path as it is, and any other from the working folder, from ~, or by its name alone."""
    whole, home, here = Path(os.path.abspath(os.path.expanduser(path))), Path.home(), Path.cwd()
    if whole.is_relative_to(home) and not here.is_relative_to(
        home
    ):  # even a relative path would name the user
        return Path("~", whole.relative_to(home)).as_posix()
    if not os.path.isabs(path):
        return PurePath(path).as_posix()
    if whole.is_relative_to(here) and here.name:
        return whole.relative_to(here).as_posix()
    return Path("~", whole.relative_to(home)).as_posix() if whole.is_relative_to(home) else whole.name


def without_local_path(text: str) -> str:
    """Return the text, unless it is an absolute path. A short one, such as /train/loss, must be in a real folder."""
    path = PurePath(text)
    if not path.is_absolute() or len(path.parts) < 3:
        return text
    return shareable(text) if len(path.parts) > 3 or path.suffix or os.path.isdir(path.parent) else text
