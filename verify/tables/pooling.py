"""Find the columns of a table that tell settings apart, though their rows would be averaged as trials."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import listed
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.verdicts.rates.scale import MIN_SIZES

TRIAL_WORDS = (
    *("trial", "seed", "run", "rep", "repeat", "replicate", "repetition", "replication", "fold"),
    *("restart", "realization", "realisation", "simulation", "sim", "draw", "chain", "rng"),
)
_COUNT = r"(.* )?(per|n|num|of) "  # as in samples_per_run
_SUFFIX = "id|idx|index|no|nr|num|number|name"
_TRIAL_NAME = re.compile(
    rf"(?!{_COUNT})(\w+ )*(({'|'.join(TRIAL_WORDS)})( ?({_SUFFIX}))?|seeds|random state)"
)
FEW_VALUES = 10


def trial_columns(table: Table) -> list[int]:
    """Return the columns that name a trial, such as seed, run_id or cv.fold; those with a plain name first."""
    keys = list(map(name_key, table.names))
    plain = [keys.index(word) for word in TRIAL_WORDS if word in keys]
    return plain + [
        i for i, name in enumerate(table.names) if i not in plain and _TRIAL_NAME.fullmatch(_words(name))
    ]


def check_pooling(
    table: Table, trials: pd.DataFrame, swept: list[int], used: Collection[int], *, pool: bool
) -> None:
    """Refuse a column that is crossed with the sizes, unless `pool` is set. Note any other that looks like a setting.

    `trials` gives each one's `row` in the table, its `case`, and its sizes under the columns `swept`.
    """
    rows = trials.drop_duplicates("row")
    points = pd.DataFrame({"case": rows["case"], "point": rows.groupby(["case", *swept]).ngroup()})
    if not points["point"].duplicated().any():
        return

    def labels(column: int) -> np.ndarray:
        return table.codes(column)[rows["row"]]

    def runs_by(columns: list[int]) -> pd.Series:
        keys = points.assign(**{f"column {column}": labels(column) for column in columns})
        return keys.groupby([name for name in keys if name != "point"]).ngroup()

    naming = trial_columns(table)
    numbering = [column for column in naming if not _words(table.names[column]).endswith("name")]
    if numbering and points.assign(run=runs_by(numbering)).duplicated().any():
        naming = numbering  # a run's name that shares its seeds with other names is that of a method
    points["run"] = runs_by(naming)
    settings = []
    for column in sorted(set(range(len(table.names))) - {*used, *naming}):
        cells = points.assign(label=labels(column))
        counts = cells.groupby("point")["label"].nunique()
        if counts.max() == 1:
            continue
        is_crossed = any(_is_setting(case) for _, case in cells.groupby("case"))
        if is_crossed and not pool:
            settings.append(table.label(column))
        elif is_crossed or (cells["label"].nunique() <= FEW_VALUES and 2 * counts.sum() <= len(cells)):
            table.notes.append(f"pooled rows that differ in {table.label(column)}")
    _refuse(table, settings, "rows at one size", "trials")


def check_counting(table: Table, columns: Iterable[int], runs: np.ndarray) -> None:
    """Refuse to number the rows of a run that holds several methods or splits, before any size is known."""
    few = (each for each in columns if 1 < table.frame.iloc[:, each].nunique() <= FEW_VALUES)
    counts = {table.label(each): pd.crosstab(runs, table.labels(each)[0]) for each in few}
    settings = [name for name, each in counts.items() if ((each >= MIN_SIZES).sum(axis=1) > 1).any()]
    _refuse(table, settings, "the rows to be counted", "one run")


def _refuse(table: Table, settings: list[str], rows: str, pooled: str) -> None:
    if settings:
        raise InputError(
            f"{table.where}: {rows} differ in {listed(settings)}, which looks like a setting. Judge each value apart "
            f"with --group {settings[0]!r}, keep one with --where, or say with --pool that they are {pooled}"
        )


def _is_setting(cells: pd.DataFrame) -> bool:
    return _is_balanced(cells) or (_is_crossed(cells) and not _is_outcome(cells))


def _is_crossed(cells: pd.DataFrame) -> bool:
    """Return whether most rows have one of several labels that each recur at most of the points.

    A measurement, such as a running time, takes new values at each.
    """
    labels = cells.groupby("label")["point"].agg(["nunique", "size"])
    recurring = labels[(2 * labels["nunique"] > cells["point"].nunique()) & (labels["size"] > 1)]
    return len(recurring) > 1 and 2 * recurring["size"].sum() > len(cells)


def _is_balanced(cells: pd.DataFrame) -> bool:
    """Return whether most points have several labels, each in equally many rows, as with two schedules of a step."""
    sizes = cells.groupby(["point", "label"]).size().groupby("point").agg(["min", "max", "size"])
    is_even = (sizes["size"] > 1) & (sizes["min"] > 1) & (sizes["min"] == sizes["max"])
    return bool(is_even.mean() > 0.75)


def _is_outcome(cells: pd.DataFrame) -> bool:
    """Return whether each run has one row at a point, and some run changes its label, as with `converged`."""
    if cells.duplicated(["point", "run"]).any():
        return False
    return bool((cells.groupby("run")["label"].nunique() > 1).any())


def _words(name: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
