"""Measurements that were made elsewhere: a model that cannot draw again."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from verify.models.model import Combined, Model, Output, Points, Quantity, output
from verify.running.cells import Experiment, Setting
from verify.running.columns import Columns
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, Rows

VALUE = "table.value"  # its one quantity, with a name that no column can have
STD, RUNS = "table.std", "table.runs"  # stand beside a value that is a mean
MOST_STAND_INS = 10_000


def table_model(name: str, measured: Mapping[Setting, Columns]) -> tuple[Model, Samples]:
    """Return the model, and all that it has measured: at each setting the trials of `name`, or their summary."""
    experiment = Experiment("measurements", None)
    samples = Samples()
    for setting, columns in measured.items():
        samples.add(experiment, setting, columns)
    is_summary = STD in next(iter(measured.values()), ())

    def source(points: Points) -> Output | Combined:
        if is_summary:
            return Combined(stand_ins, [output(experiment, each, points) for each in (name, STD, RUNS)])
        return output(experiment, name, points)

    return Model(settings={}, quantities={VALUE: Quantity(source)}), samples


def stand_ins(means: Array, stds: Array, runs: Array) -> Rows:
    """Return trials with exactly these means and standard errors, for the rules to read. They are never stored.

    Those of a positive mean are skewed like a lognormal's quantiles, since errors are, and that widens their limits.
    """
    shuffler, rows = np.random.default_rng(0), []
    for mean, std, total in zip(means[:, 0], stds[:, 0], runs[:, 0], strict=True):
        count = int(min(total, MOST_STAND_INS))
        shape = ndtri((shuffler.permutation(count) + 0.5) / count)
        if mean > 0 and (sigma := np.sqrt(np.log1p((std / mean) ** 2))):
            shape = np.expm1(sigma * shape)
        rows.append(mean + std * np.sqrt(count / total) * (shape - shape.mean()) / shape.std(ddof=1))
    return rows
