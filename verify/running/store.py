"""Finished cells on disk, so that a run can be resumed or extended."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from verify.results.folder import write_atomically
from verify.running.cells import Cell, Diverged, Failed, Outcome, Value
from verify.running.fingerprint import LIBRARIES, digest, source_digest
from verify.running.measurements import Measurements

Key = tuple[str, int, str]  # a setting's digest, a trial and a quantity


class Store:
    """One file a cell, named by what it measured and then by a checksum of its content.

    Files never change once written, so any number of runs can share the folder.
    """

    def __init__(
        self, folder: Path, seed: int, warn: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        self._folder = folder / digest((source_digest(), str(seed), *map(version, LIBRARIES)))
        self._warn, self._read_only = warn, read_only

    def save(self, cell: Cell, outcome: Outcome) -> None:
        settings = [digest(job.setting) for job in cell.jobs]
        rows = [
            [setting, trial, {name: vars(v) if isinstance(v, Diverged) else v for name, v in values.items()}]
            for trial, row in zip(cell.trials, outcome, strict=True)
            for setting, values in zip(settings, row, strict=True)
            if not any(isinstance(value, Failed) for value in values.values())
        ]
        content = json.dumps(rows).encode()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / f"{_group(cell)}-{digest(content)}.json", content)
        except OSError as error:
            raise OSError(
                f"cannot store a cell in {self._folder.parent}: {error.strerror}; finished cells are kept, so "
                "make room and run the same command again"
            ) from None

    def restore(self, cells: Iterable[Cell], data: Measurements) -> list[Cell]:
        """Put every stored trial into `data`, and return what is left to run."""
        files, loaded, left = defaultdict(list), {}, []
        for path in sorted(self._folder.glob("*-*.json")):
            files[path.name.split("-")[0]].append(path)
        for cell in cells:
            if (group := _group(cell)) not in loaded:
                loaded[group] = self._load(files[group])
            if missing := _restore(cell, loaded[group], data):
                left.append(replace(cell, trials=missing))
        return left

    def _load(self, paths: list[Path]) -> dict[Key, Value]:
        stored = {}
        for path in paths:
            try:
                content = path.read_bytes()
            except OSError:
                content = b""
            if not path.stem.endswith(digest(content)):
                self._warn(f"warning: the stored cell {path} is damaged, so it is computed again")
                if not self._read_only:
                    path.unlink(missing_ok=True)
                continue
            for setting, trial, values in json.loads(content):
                stored.update({(setting, trial, name): _value(value) for name, value in values.items()})
        return stored


def _restore(cell: Cell, stored: dict[Key, Value], data: Measurements) -> tuple[int, ...]:
    if not stored:
        return cell.trials
    jobs = [(job, digest(job.setting)) for job in cell.jobs]
    missing = []
    for trial in cell.trials:
        if any((key, trial, name) not in stored for job, key in jobs for name in job.quantities):
            missing.append(trial)
            continue
        for job, key in jobs:
            values = {name: stored[key, trial, name] for name in job.quantities}
            data.put(cell.experiment, job.setting, trial, values)
    return tuple(missing)


def _group(cell: Cell) -> str:
    experiment = cell.experiment
    company = sorted(map(digest, cell.jobs)) if experiment.joint else []
    return digest((experiment.name, experiment.code, digest(cell.shared), *company))


def _value(stored: Any) -> Value:
    return Diverged(**stored) if isinstance(stored, dict) else stored
