"""Finished cells on disk, so that a run can be resumed or extended."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from verify.results.folder import write_atomically
from verify.running.cells import Cell, Diverged, Failed, Job, Outcome, Undrawn, Value, Values
from verify.running.fingerprint import LIBRARIES, digest, source_digest
from verify.running.measurements import Measurements
from verify.running.opened_files import Stamps, have_changed

Trials = dict[int, Values]  # at one setting, by their numbers
Stored = dict[str, Trials]  # by the digest of their setting


class Store:
    """One file a cell, named by what it measured and then by a checksum of its content.

    Files never change once written, so any number of runs can share the folder.
    """

    def __init__(
        self, folder: Path, seed: int, warn: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        self._folder = folder / digest((source_digest(), str(seed), *map(version, LIBRARIES)))
        self._warn, self._read_only = warn, read_only
        self._said: set[str] = set()
        self._loaded: dict[str, Stored] = {}  # by group; a group's files are read once
        self._inputs: dict[str, dict[str, str]] = defaultdict(dict)  # the files that each group's model read
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._folder.glob("*-*.json")):
            self._files[path.name.split("-")[0]].append(path)

    def trials(self, cell: Cell, job: Job) -> Trials:
        """Return all that is stored at the setting of one of the cell's jobs."""
        return self._stored(_group(cell)).get(digest(job.setting), {})

    def save(self, cell: Cell, outcome: Outcome, inputs: Stamps) -> None:
        group = _group(cell)
        self._inputs[group] |= inputs
        new: Stored = defaultdict(dict)
        for trial, row in zip(cell.trials, outcome, strict=True):
            for job, values in zip(cell.jobs, row, strict=True):
                if not any(isinstance(value, Failed) for value in values.values()):
                    new[digest(job.setting)][trial] = dict(values)
        _merge(self._stored(group), new)
        self._files[group].append(self._write(group, new))

    def restore(self, cells: Iterable[Cell], data: Measurements) -> list[Cell]:
        """Put every stored trial into `data`, and return what is left to run."""
        left = (replace(cell, trials=self._restore(cell, data)) for cell in cells)
        return [cell for cell in left if cell.trials]

    def discard(self, cell: Cell, quantities: Mapping[Job, Collection[str]]) -> None:
        """Forget every trial of these quantities, at the settings of the cell's jobs."""
        for job, names in quantities.items():
            for values in self.trials(cell, job).values():
                for name in names:
                    values.pop(name, None)
        if not self._read_only:
            group = _group(cell)
            rest = self._write(group, self._stored(group))
            for path in set(self._files[group]) - {rest}:
                path.unlink(missing_ok=True)
            self._files[group] = [rest]

    def _restore(self, cell: Cell, data: Measurements) -> tuple[int, ...]:
        jobs = [(job, self.trials(cell, job)) for job in cell.jobs]
        missing = []
        for trial in cell.trials:
            if any(name not in stored.get(trial, ()) for job, stored in jobs for name in job.quantities):
                missing.append(trial)
                continue
            for job, stored in jobs:
                values = {name: stored[trial][name] for name in job.quantities}
                data.put(cell.experiment, job.setting, trial, values)
        return tuple(missing)

    def _write(self, group: str, stored: Stored) -> Path:
        rows = [
            [setting, trial, {name: _encoded(value) for name, value in values.items()}]
            for setting, trials in stored.items()
            for trial, values in trials.items()
            if values
        ]
        content = json.dumps({"rows": rows, "inputs": self._inputs[group]}).encode()
        path = self._folder / f"{group}-{digest(content)}.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        except OSError as error:
            raise OSError(
                f"cannot store a cell in {self._folder.parent}: {error.strerror}; finished cells are kept, so "
                "make room and run the same command again"
            ) from None
        return path

    def _stored(self, group: str) -> Stored:
        if group not in self._loaded:
            self._loaded[group] = {}
            for path in self._files[group]:
                _merge(self._loaded[group], self._read(group, path))
        return self._loaded[group]

    def _read(self, group: str, path: Path) -> Stored:
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # another run has discarded it
            return {}
        except OSError:
            content = b""
        if not path.stem.endswith(digest(content)):
            return self._drop(path, f"warning: the stored cell {path} is damaged, so it is computed again")
        cell = json.loads(content)
        if have_changed(cell["inputs"]):
            return self._drop(
                path, "note: a file that the model reads has changed, so its trials are computed again"
            )
        self._inputs[group] |= cell["inputs"]
        stored: Stored = defaultdict(dict)
        for setting, trial, values in cell["rows"]:
            stored[setting][trial] = {name: _decoded(value) for name, value in values.items()}
        return stored

    def _drop(self, path: Path, why: str) -> Stored:
        self._say_once(why)
        if not self._read_only:
            path.unlink(missing_ok=True)
        return {}

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._warn(text)


def _merge(stored: Stored, new: Stored) -> None:
    for setting, trials in new.items():
        for trial, values in trials.items():
            stored.setdefault(setting, {}).setdefault(trial, {}).update(values)


def _group(cell: Cell) -> str:
    experiment = cell.experiment
    company = sorted(map(digest, cell.jobs)) if experiment.joint else []
    return digest((experiment.name, experiment.code, digest(cell.shared), *company))


def _encoded(value: Value) -> Any:
    if isinstance(value, Diverged):
        return vars(value)
    return [value] if isinstance(value, Undrawn) else value


def _decoded(stored: Any) -> Value:
    if isinstance(stored, dict):
        return Diverged(**stored)
    return Undrawn(*stored) if isinstance(stored, list) else stored
