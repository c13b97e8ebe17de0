"""The library of published theorems: one study file each."""

from pathlib import Path

from rfbounds.model.validation import one_of
from verify.checks.check import Study
from verify.study.reading import LIBRARY, Reader

ALL = "all"
THEOREMS = LIBRARY / "theorems"


def entries() -> dict[str, Path]:
    return {path.stem: path for path in sorted(THEOREMS.glob("*.toml"))}


def entry(name: str) -> Path:
    return entries()[one_of("theorem", name, entries())]


def library_study(name: str, reader: Reader) -> Study:
    """One theorem, or all of them as one study."""
    if name != ALL:
        return reader.read(entry(name))
    return reader.build(
        {"title": "The library of theorems", "include": [path.name for path in entries().values()]}, THEOREMS
    )
