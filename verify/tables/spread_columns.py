"""Where a table has the spread of its means: in columns of their own, or in cells such as 0.31 ± 0.09."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import listed
from rfbounds.datasets._decimal_mark import decimal_mark
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.formulas.formula import STEP
from verify.formulas.names import symbol_name
from verify.tables.columns import ValueColumns, measured_in
from verify.tables.spread import Spread
from verify.verdicts.intervals import Array

PLUS_MINUS = r"±|\+/?-|\{\\pm\}|\\pm"
LATEX_PADDING = r"\$|~|\\[,;:! ]"


class SpreadOptions(NamedTuple):
    """Each names a column, or is a formula in them. `runs` may be a number."""

    std: str | None = None
    stderr: str | None = None
    runs: str | None = None


def with_plus_minus_split(
    table: Table, wanted: Sequence[str], options: SpreadOptions, decimal: str | None
) -> tuple[Table, SpreadOptions]:
    """Give what follows the ± in a wanted column a column of its own, and return options that name it."""
    keys = {name_key(symbol_name(name)) for name in wanted}
    is_split = False
    for column, name in enumerate(table.names):
        if name_key(symbol_name(name)) not in keys or pd.api.types.is_numeric_dtype(
            table.frame.iloc[:, column]
        ):
            continue
        cells = pd.Series(table.text(column), table.frame.index)
        bare = cells.str.replace(LATEX_PADDING, " ", regex=True)
        parts = bare.str.split(PLUS_MINUS, n=1, expand=True, regex=True).fillna("")
        if parts.shape[1] == 1:
            continue
        if not any(options):
            raise InputError(
                f"{table.where}: what is the ± in {name}? For the standard deviation of N runs give --runs N, "
                f"and for a standard error --stderr {name!r}"
            )
        if is_split:
            raise InputError(
                f"{table.where} has a ± in two of the columns in --value, but only one can have a spread"
            )
        spread, is_split = f"spread of {name}", True
        table = table.with_column(name, parts[0]).with_column(spread, parts[1])
        if (
            not decimal and bare.str.contains(",").any()
        ):  # these cells settle the mark for the other columns too
            mark = decimal_mark(parts.apply(lambda part: part.str.strip()), table.where, table.unit)
            table = replace(
                table, frame=table.written() if table.written else table.frame, decimal=mark, mark_set_by=None
            )
        if name_key(options.stderr or "") == name_key(name):
            options = options._replace(stderr=spread)
        elif not options.stderr and name_key(options.std or name) == name_key(name):
            options = options._replace(std=spread)
    return table, options


def spread_in(
    table: Table, measured: ValueColumns, options: SpreadOptions, settings: Collection[int]
) -> Spread | None:
    """Return the spread of the value in each row, if the options give that of the column of means in it."""
    if not any(options):
        return None
    if len(measured.values) > 1:
        raise InputError(
            f"{measured.name!r} names several columns of trials, so it takes no --std or --stderr"
        )
    column = _column_of_means(table, measured, settings)
    means = table.numbers(column, may_be_infinite=True)

    def numbers(text: str | None, least: float) -> Array | None:
        if text is None:
            return None
        found = measured_in(table, text, ())
        if column in found.columns:
            raise InputError(
                f"{text!r} holds the mean itself; give its spread in the units of {table.label(column)}"
            )
        if (is_bad := ~(found.values[0] >= least) & np.isfinite(means)).any():
            raise InputError(
                f"{table.place(int(is_bad.argmax()))} has a mean, so {text} must be at least {least}"
            )
        return np.where(np.isfinite(means), found.values[0], least)

    is_count = options.runs is not None and options.runs.isdecimal()
    runs = np.array(options.runs, float) if is_count else numbers(options.runs, 2)
    spread = Spread.of(means, std=numbers(options.std, 0), stderr=numbers(options.stderr, 0), runs=runs)
    if measured.name == table.label(column):
        return spread
    # A formula moves with the mean by its slope there.
    step = STEP * np.nanmax(np.abs(means[np.isfinite(means)]), initial=STEP)
    moved = table.with_column(table.names[column], pd.Series(means + step, table.frame.index))
    with np.errstate(invalid="ignore"):
        slopes = (measured_in(moved, measured.name, ()).values[0] - measured.values[0]) / step
    return spread.scaled(np.nan_to_num(np.abs(slopes)))


def _column_of_means(table: Table, measured: ValueColumns, settings: Collection[int]) -> int:
    """Return the one column in the value that is neither a setting nor constant."""
    others = [column for column in measured.columns if column not in settings] or measured.columns
    varying = [column for column in others if table.frame.iloc[:, column].nunique() > 1] or others
    if len(varying) > 1:
        raise InputError(
            f"{measured.name!r} combines {listed(list(map(table.label, varying)))}, but a spread belongs to one "
            "column of means; give the result and its spread columns of their own"
        )
    return varying[0]
