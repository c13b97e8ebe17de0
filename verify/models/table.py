"""Measurements that were made elsewhere: a model that cannot draw again."""

import math
from collections.abc import Mapping, Sequence

from verify.checks.path import Path
from verify.checks.series import Measured, Series
from verify.models.model import Model
from verify.running.cells import Diverged, Experiment, Job, Need, Setting, Values
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array


def table_model(column: str, trials: Mapping[Setting, Array]) -> tuple[Model, Measurements]:
    """Return the model, and all that it has measured. Its one quantity has a name that no column can have."""
    experiment = Experiment("measurements", _cannot_draw)
    data = Measurements()
    for setting, row in trials.items():
        for trial, value in enumerate(row.tolist()):
            data.put(experiment, setting, trial, {column: value if math.isfinite(value) else Diverged()})

    def series(path: Path) -> Series:
        return Measured(
            path, tuple(Need(experiment, each, column, len(trials[each])) for each in path.settings)
        )

    return Model(settings={}, quantities={"table.value": series}), data


def _cannot_draw(jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
    raise RuntimeError(f"a table has no trial {trial} at {jobs[0].setting}")
