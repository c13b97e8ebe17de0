"""The record of which files in a folder rfbounds wrote. Any other file is the user's, and so is an edited one."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from verify.results.formats import CSV_START
from verify.results.records import GENERATOR

INDEX, RESULTS, MEASUREMENTS, LATEX = "index.html", "results.json", "measurements.csv", "verdicts.tex"
FIGURES, COUNTEREXAMPLES, LEDGER = "figures", "counterexamples", ".written.json"
STUDY_MARK = f"# Written by {GENERATOR}."
_NAME = rf"(({FIGURES}|{COUNTEREXAMPLES})/)?[\w-]+\.\w+"

# Release 0.1.0 kept no record, and a copy may have lost it. Such files are known by their marks.
_MARKS = {
    INDEX: f'<meta name="generator" content="{GENERATOR}">',
    RESULTS: f'"generator": ?"{GENERATOR}"',
    MEASUREMENTS: f"^{CSV_START}(.*,)?status\r?\n",
    f"{COUNTEREXAMPLES}/*.toml": f"^{STUDY_MARK}",
    f"{FIGURES}/*.svg": f"<dc:title>{GENERATOR}</dc:title>",
    f"{FIGURES}/*.pdf": rf"/Creator \({GENERATOR}\)",
}


class Ledger:
    """Each name has the digests that its file may have: two while it is being replaced."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            stored = TypeAdapter(dict[str, list[str]]).validate_json((folder / LEDGER).read_bytes())
        except (FileNotFoundError, ValidationError):
            stored = {name: [_digest((folder / name).read_bytes())] for name in _marked(folder)}
        self._digests = {name: digests for name, digests in stored.items() if re.fullmatch(_NAME, name)}

    @property
    def names(self) -> list[str]:
        return list(self._digests)

    def owns(self, name: str) -> bool:
        path = self._folder / name
        is_listed = name in self._digests and path.is_file() and not path.is_symlink()
        return is_listed and _digest(path.read_bytes()) in self._digests[name]

    def is_foreign(self, name: str) -> bool:
        return os.path.lexists(self._folder / name) and not self.owns(name)

    def text(self, files: Mapping[str, bytes], keeping: list[str]) -> bytes:
        """The record of these files, and of the present ones that are kept."""
        digests = {name: list(self._digests[name]) for name in keeping}
        for name, content in files.items():
            digests.setdefault(name, []).append(_digest(content))
        return json.dumps(digests, sort_keys=True).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _marked(folder: Path) -> list[str]:
    found = [
        path.relative_to(folder).as_posix()
        for pattern, mark in _MARKS.items()
        for path in folder.glob(pattern)
        if path.is_file() and re.search(mark.encode(), path.read_bytes())
    ]
    return found if RESULTS in found else [name for name in found if name != MEASUREMENTS]
