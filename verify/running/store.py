"""Finished cells on disk, so that a run can be resumed or extended."""

import base64
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from verify.results.folder import write_atomically
from verify.running.cells import Cell, Experiment, Query
from verify.running.columns import EMPTY, Column, Columns, Cost, Diverged, Failed
from verify.running.execute import Done
from verify.running.fingerprint import LIBRARIES, checksum, digest, source_digest
from verify.running.opened_files import have_changed
from verify.running.samples import Samples

UNSAVED_SECONDS = 0.1  # of finished work that a kill may cost; brief cells share a file

Stored = dict[str, Columns]  # by the digest of their setting


class Store:
    """Files of finished cells, named by their experiment and then by a checksum of their content.

    Files never change once written, so any number of runs can share the folder.
    """

    def __init__(
        self, folder: Path, seed: int, warn: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        self._folder = folder / digest((source_digest(), str(seed), *map(version, LIBRARIES)))
        self._warn, self._read_only = warn, read_only
        self._said: set[str] = set()
        # These four are by experiment.
        self._loaded: dict[str, Stored] = {}
        self._unsaved: dict[str, Stored] = defaultdict(dict)
        self._inputs: dict[str, dict[str, str]] = defaultdict(dict)  # the files that its model has read
        self._files: dict[str, list[Path]] = defaultdict(list)
        self._unsaved_seconds = 0.0
        for path in sorted(self._folder.glob("*-*.json")):
            self._files[path.name.split("-")[0]].append(path)

    def columns(self, cell: Cell, query: Query) -> Columns:
        """Return all that is stored at the setting of one of the cell's queries."""
        return self._stored(_name(cell.experiment)).get(_key(cell, query), {})

    def add(self, done: Done) -> None:
        """Keep a cell's columns, unless it failed. They reach the disk soon, and at the latest with `flush`."""
        name = _name(done.cell.experiment)
        new = {
            _key(done.cell, query): columns
            for query, columns in zip(done.cell.queries, done.columns, strict=True)
            if not any(isinstance(each, Failed) for c in columns.values() for each in c.failures.values())
        }
        _merge(self._stored(name), new)
        for (
            key,
            columns,
        ) in new.items():  # every file repeats the first timing, so their order does not matter
            timed = {q: replace(each, cost=self._loaded[name][key][q].cost) for q, each in columns.items()}
            _merge(self._unsaved[name], {key: timed})
        self._inputs[name] |= done.inputs
        self._unsaved_seconds += done.seconds
        if self._unsaved_seconds >= UNSAVED_SECONDS:
            self.flush()

    def flush(self) -> None:
        unsaved, self._unsaved = self._unsaved, defaultdict(dict)
        self._unsaved_seconds = 0.0
        for name, stored in unsaved.items():
            if stored:
                self._files[name].append(self._write(name, stored))

    def restore(self, cells: Iterable[Cell], samples: Samples) -> list[Cell]:
        """Put every stored trial into `samples`, and return what is left to run."""
        return [replace(cell, trials=trials) for cell in cells for trials in self._restore(cell, samples)]

    def rewrite(self, experiment: Experiment) -> None:
        """Replace the experiment's files by one, after some of its `columns` were emptied."""
        if not self._read_only:
            name = _name(experiment)
            self._unsaved.pop(name, None)
            whole = self._write(name, self._stored(name))
            for path in set(self._files[name]) - {whole}:
                path.unlink(missing_ok=True)
            self._files[name] = [whole]

    def _restore(self, cell: Cell, samples: Samples) -> Iterator[range]:
        """Yield the trials that lack any of the cell's quantities, and restore the others."""
        stored = {
            query: {name: self.columns(cell, query).get(name, EMPTY) for name in query.quantities}
            for query in cell.queries
        }
        gaps = (
            gap
            for columns in stored.values()
            for each in columns.values()
            for gap in each.missing(cell.trials)
        )
        start = cell.trials.start
        for gap in [*_joined(gaps), range(cell.trials.stop, cell.trials.stop)]:
            for query, columns in stored.items() if start < gap.start else ():
                parts = {name: column.part(range(start, gap.start)) for name, column in columns.items()}
                samples.add(cell.experiment, query.setting, parts)
            if gap:
                yield gap
            start = gap.stop

    def _write(self, name: str, stored: Stored) -> Path:
        entries = {
            key: {q: _encoded(column) for q, column in columns.items()} for key, columns in stored.items()
        }
        content = json.dumps({"columns": entries, "inputs": self._inputs[name]}).encode()
        path = self._folder / f"{name}-{checksum(content)}.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        except OSError as error:
            raise OSError(
                f"cannot store a cell in {self._folder.parent}: {error.strerror}; finished cells are kept, so "
                "make room and run the same command again"
            ) from None
        return path

    def _stored(self, name: str) -> Stored:
        if name not in self._loaded:
            self._loaded[name] = {}
            for path in self._files[name]:
                _merge(self._loaded[name], self._read(name, path))
        return self._loaded[name]

    def _read(self, name: str, path: Path) -> Stored:
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # another run has discarded it
            return {}
        except OSError:
            content = b""
        if not path.stem.endswith(checksum(content)):
            return self._drop(path, f"warning: the stored cell {path} is damaged, so it is computed again")
        file = json.loads(content)
        if have_changed(file["inputs"]):
            return self._drop(
                path, "note: a file that the model reads has changed, so its trials are computed again"
            )
        self._inputs[name] |= file["inputs"]
        return {
            key: {q: _decoded(**each) for q, each in columns.items()}
            for key, columns in file["columns"].items()
        }

    def _drop(self, path: Path, why: str) -> Stored:
        self._say_once(why)
        if not self._read_only:
            path.unlink(missing_ok=True)
        return {}

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._warn(text)


def _joined(stretches: Iterable[range]) -> list[range]:
    """Return their union, as ascending ranges that do not touch."""
    union: list[range] = []
    for each in sorted(stretches, key=lambda each: each.start):
        if union and each.start <= union[-1].stop:
            union[-1] = range(union[-1].start, max(union[-1].stop, each.stop))
        else:
            union.append(each)
    return union


def _merge(stored: Stored, new: Stored) -> None:
    for key, columns in new.items():
        have = stored.setdefault(key, {})
        for name, column in columns.items():
            have[name] = have.get(name, EMPTY).merged(column)


def _name(experiment: Experiment) -> str:
    return digest((experiment.name, experiment.code))


def _key(cell: Cell, query: Query) -> str:
    if not cell.experiment.joint:
        return digest(query.setting)
    return digest((digest(query.setting), *sorted(map(digest, cell.queries))))


def _encoded(column: Column) -> dict[str, Any]:
    return {
        "trials": base64.b64encode(column.trials.astype("<i8").tobytes()).decode(),
        "values": base64.b64encode(column.values.astype("<f8").tobytes()).decode(),
        "diverged": {trial: vars(cause) for trial, cause in column.failures.items()},
        "precision": column.precision,
        "uses_rng": column.uses_rng,
        "cost": column.cost,
    }


def _decoded(
    trials: str, values: str, diverged: dict[str, Any], cost: list[float] | None, **rest: Any
) -> Column:
    return Column(
        np.frombuffer(base64.b64decode(trials), "<i8"),
        np.frombuffer(base64.b64decode(values), "<f8"),
        {int(trial): Diverged(**cause) for trial, cause in diverged.items()},
        cost=Cost(*cost) if cost else None,
        **rest,
    )
