"""Paths as they may stand in a report, which people send to blind review."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path, PurePath
from typing import Any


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


def seen_from(folder: Path, path: str) -> str:
    """Return the way from a folder to a file. A way into the home folder would name the user, so it starts at ~."""
    folder, home = folder.resolve(), Path.home()
    if Path(path).is_relative_to(home) and not folder.is_relative_to(home):
        return Path("~", Path(path).relative_to(home)).as_posix()
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # Windows has no way from one drive to another
        return shareable(path)


def without_local_path(text: str) -> str:
    """Return the text, unless it is an absolute path. A short one, such as /train/loss, must be in a real folder."""
    path = PurePath(text)
    if not path.is_absolute() or len(path.parts) < 3:
        return text
    return shareable(text) if len(path.parts) > 3 or path.suffix or os.path.isdir(path.parent) else text


def with_paths(value: Any, paths: Collection[str]) -> Any:
    """Return a study's keys with each of these paths in place of its shareable form."""
    if isinstance(value, Mapping):
        return {key: with_paths(each, paths) for key, each in value.items()}
    if isinstance(value, list):
        return [with_paths(each, paths) for each in value]
    if not isinstance(value, str) or os.path.isabs(value):
        return value
    tail = PurePath(value.removeprefix("~/")).parts
    return next((path for path in paths if tail and PurePath(path).parts[-len(tail) :] == tail), value)
