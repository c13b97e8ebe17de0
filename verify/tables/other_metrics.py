"""Tell the rows of a log that belong to another metric from runs that were lost. In doubt, a run was lost."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rfbounds.datasets._table import Table

FEWEST_SIZES = 3  # at which another metric is logged alone
FEWEST_STEPS = 20  # of a log in which a pattern counts


def rows_of_other_metrics(table: Table, log: pd.DataFrame, used: Collection[int]) -> np.ndarray:
    """`log` gives each row's `case`, `run` and `size`, whether it `has_value`, and whether that `is_blank`.

    A blank row is another metric's if it has a measurement that never shares a row with the value, or if it has
    any measurement and the value comes at every k-th step.
    """
    theirs = np.zeros(len(log), dtype=bool)
    if not log["is_blank"].any() or not log["has_value"].any():
        return theirs
    may_be = log["is_blank"].to_numpy() & _leaves_no_gap(log)
    is_periodic = _is_periodic(log)
    for column in set(range(len(table.names))) - set(used):
        numbers = table.written_numbers(column)
        is_filled = np.isfinite(numbers)
        is_measured = np.any(numbers[is_filled] % 1)  # and not a seed or an exit status
        is_apart = not (is_filled & log["has_value"]).any()
        is_metric = is_apart and log["size"][is_filled & may_be].nunique() >= FEWEST_SIZES
        if is_measured and (is_metric or is_periodic):
            theirs |= is_filled & may_be
    return theirs | (may_be & _values_among(log, ["case", "run", "size"]).eq(1).to_numpy() & theirs.any())


def _leaves_no_gap(log: pd.DataFrame) -> np.ndarray:
    """Its run has its one value at this size, or no run has any there and this one's values go on beyond it."""
    logged = log[log["has_value"]].groupby(["case", "run"])["size"]
    next_due = logged.agg(lambda sizes: 2 * sizes.max() - np.unique(sizes)[-2:][0]).rename("next_due")
    goes_on = log["size"] < log.join(next_due, on=["case", "run"])["next_due"]
    is_between = (_values_among(log, ["case", "size"]) == 0) & goes_on
    return ((_values_among(log, ["case", "run", "size"]) == 1) | is_between).to_numpy()


def _values_among(log: pd.DataFrame, keys: list[str]) -> pd.Series:
    return log.groupby(keys)["has_value"].transform("sum")


def _is_periodic(log: pd.DataFrame) -> bool:
    """The steps are evenly spaced and so are those with a value, apart from the first and the last."""
    steps, logged = np.unique(log["size"].dropna()), np.unique(log["size"][log["has_value"]].dropna())
    gaps = [np.diff(each[1:-1]) for each in (steps, logged)]
    return len(steps) >= FEWEST_STEPS and all(len(each) > 1 and np.allclose(each, each[0]) for each in gaps)
