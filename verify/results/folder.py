"""The output folder. Files are replaced atomically, and a file that rfbounds did not write is never touched."""

import contextlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from rfbounds.errors import InputError
from verify.results.formats import CSV_START
from verify.results.records import GENERATOR

INDEX, RESULTS, MEASUREMENTS, FIGURES = "index.html", "results.json", "measurements.csv", "figures"
FIGURE_LIST, CELLS = ".drawn.json", ".cells"
COUNTEREXAMPLES, STUDY_MARK = "counterexamples", f"# Written by {GENERATOR}."

# Each kind of file says near its start, or for a PDF near its end, that rfbounds wrote it.
_MARKS = {
    ".html": f'<meta name="generator" content="{GENERATOR}">',
    ".json": f'"generator": ?"{GENERATOR}"',
    ".csv": f"^{CSV_START}(.*,)?status\r?\n",
    ".toml": f"^{STUDY_MARK}",
    ".svg": f"<dc:title>{GENERATOR}</dc:title>",
    ".pdf": rf"/Creator \({GENERATOR}\)",
}


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, so that a reader sees the old one or the new one and never half of either.

    A file that need not survive a power cut is written faster without `durable`.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def is_foreign(path: Path) -> bool:
    """Say whether something is at this path that rfbounds did not write."""
    if not path.is_file() or path.is_symlink():
        return os.path.lexists(path)
    with path.open("rb") as file:
        content = file.read(-1 if path.suffix == ".pdf" else 65536)
    return not re.search(_MARKS[path.suffix].encode(), content)


def prepare(folder: Path, names: Collection[str] = (INDEX, RESULTS, MEASUREMENTS)) -> None:
    """Make the folder, and refuse it now if the files could not be written later."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            if is_foreign(folder / name):
                raise InputError(
                    f"{folder / name} was not written by rfbounds; move it or choose another --out"
                )
        for place in (folder, folder / FIGURES, folder / CELLS):
            place.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        cause = f"{error.filename} is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write to {folder}: {cause}; choose another --out") from None


def locked(folder: Path) -> FileLock:
    """Held while a run writes its outputs, so that they all come from one run. It dies with its process."""
    return FileLock(folder / CELLS / "lock")


def replace_files(place: Path, files: dict[str, bytes]) -> list[Path]:
    """Write the files, and remove those left from an earlier run. Return the paths that had to be skipped."""
    if not files and not place.exists():
        return []
    place.mkdir(exist_ok=True)
    earlier = set()
    with contextlib.suppress(OSError, ValueError, TypeError):
        earlier = set(json.loads((place / FIGURE_LIST).read_bytes()))
    skipped = [place / name for name in files if is_foreign(place / name)]
    for name, content in files.items():
        if place / name not in skipped:
            write_atomically(place / name, content, durable=False)
    for path in list(place.iterdir()):
        if path.name in earlier and path.name not in files and not is_foreign(path):
            path.unlink(missing_ok=True)
    write_atomically(place / FIGURE_LIST, json.dumps(sorted(files)))
    return skipped
