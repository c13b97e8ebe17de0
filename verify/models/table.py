"""Measurements that were made elsewhere: a model that cannot draw again."""

from collections.abc import Mapping
from functools import partial

from verify.models.model import Model, Quantity, output
from verify.running.cells import Experiment, Setting
from verify.running.columns import Column
from verify.running.samples import Samples
from verify.verdicts.intervals import DOUBLE, Array

VALUE = "table.value"  # its one quantity, with a name that no column can have


def table_model(
    column: str, trials: Mapping[Setting, Array], precision: float = DOUBLE
) -> tuple[Model, Samples]:
    """Return the model, and all that it has measured."""
    experiment = Experiment("measurements", None)
    samples = Samples()
    for setting, row in trials.items():
        samples.add(experiment, setting, {column: Column.of_array(range(len(row)), row, precision)})
    return Model(settings={}, quantities={VALUE: Quantity(partial(output, experiment, column))}), samples
