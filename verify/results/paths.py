"""Paths as they may stand in a report, which people send to blind review."""

import os
from collections.abc import Iterator, Mapping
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
    if text.startswith("file:///"):
        return shareable(text.removeprefix("file://"))
    path = PurePath(text)
    if not path.is_absolute() or len(path.parts) < 3:
        return text
    return shareable(text) if len(path.parts) > 3 or path.suffix or os.path.isdir(path.parent) else text


def named_texts(study: Mapping[str, Any]) -> Iterator[tuple[str, Any, str | int]]:
    """Yield each text among a study's settings: its name, such as files[2], what holds it, and its key there."""

    def within(name: str, holder: Any, key: str | int) -> Iterator[tuple[str, Any, str | int]]:
        if isinstance(holder[key], str):
            yield name, holder, key
        elif isinstance(holder[key], list):
            for k in range(len(holder[key])):
                yield from within(f"{name}[{k + 1}]", holder[key], k)

    for section in (study.get(each) for each in ("problem", "constants")):
        for name in section if isinstance(section, dict) else ():
            yield from within(name, section, name)
