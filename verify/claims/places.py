"""Where in a study a fault lies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rfbounds.errors import InputError
from verify.formulas.names import symbol_name
from verify.running.cells import ModelError

Place = tuple[str | int, ...]


class StudyError(InputError):
    """Bad input at a `place` in a study, such as ("claims", 0, "rate")."""

    def __init__(self, place: Place, problem: str) -> None:
        words = [f"number {part + 1}" if isinstance(part, int) else part for part in place]
        super().__init__(f"{' '.join(words)}: {problem}" if words else problem)
        self.place = place
        self.problem = problem

    def in_claim(self, name: str) -> "StudyError":
        return StudyError(self.place, f"{self.problem} (in the claim {name!r})")


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Give a place to any bad input that has none yet, unless a user's own code is at fault."""
    try:
        yield
    except (StudyError, ModelError):
        raise
    except InputError as error:
        raise StudyError(place, str(error)) from error


def line_of(place: Place, lines: list[str]) -> int | None:
    """Follow the keys down the file. tomllib keeps no positions."""
    keys = [_key(line) for line in lines]
    found = None
    name = ""
    for part in place:
        name = name if isinstance(part, int) else part.lower()
        for _ in range(part if isinstance(part, int) else 1):
            if name not in keys[found or 0 :]:
                return found
            found = keys.index(name, found or 0) + 1
    return found


def _key(line: str) -> str:
    if line.lstrip().startswith("#"):
        return ""
    return symbol_name(re.split(r"[=\]]", line)[0].rpartition(".")[2]).lower()
