"""Where a table has the spread of its means: in columns of their own, or in cells such as 0.31 ± 0.09."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.formulas.names import symbol_name
from verify.tables.columns import ValueColumns, as_formula, measured_in
from verify.tables.spread import Spread
from verify.verdicts.intervals import Array

PLUS_MINUS = r"±|\+/?-|\\pm"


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
    for column, name in enumerate(table.names):
        if name_key(symbol_name(name)) not in keys or pd.api.types.is_numeric_dtype(
            table.frame.iloc[:, column]
        ):
            continue
        cells = pd.Series(table.text(column), table.frame.index)
        parts = cells.str.split(PLUS_MINUS, n=1, expand=True, regex=True).fillna("")
        if parts.shape[1] == 1:
            continue
        if not any(options):
            raise InputError(
                f"{table.where}: what is the ± in {name}? For the standard deviation of N runs give --runs N, "
                f"and for a standard error --stderr {name!r}"
            )
        spread = f"spread of {name}"
        table = table.with_column(name, parts[0]).with_column(spread, parts[1])
        if not decimal and cells.str.contains(",").any():
            table = replace(table, mark_set_by=[])
        if name_key(options.stderr or "") == name_key(name):
            return table, options._replace(stderr=spread)
        is_std = not options.stderr and name_key(options.std or name) == name_key(name)
        return table, options._replace(std=spread) if is_std else options
    return table, options


def spread_in(table: Table, measured: ValueColumns, options: SpreadOptions) -> Spread | None:
    """Return the spread of each row, if the options give one."""
    if not any(options):
        return None
    if len(measured.values) > 1:
        raise InputError(
            f"{measured.name!r} names several columns of trials, so it takes no --std or --stderr"
        )
    (means,), spread = measured.values, options.std or options.stderr
    if spread and not as_formula(spread) and not _keeps_its_units(table, measured):
        raise InputError(f"--value {measured.name!r} rescales the mean, so write its spread as a formula too")

    def numbers(text: str | None, filler: float) -> Array | None:
        if text is None:
            return None
        column, *_ = measured_in(table, text, ()).values
        if (is_missing := ~np.isfinite(column) & np.isfinite(means)).any():
            raise InputError(f"{table.place(int(is_missing.argmax()))} has a mean, but no number for {text}")
        return np.where(np.isfinite(means), column, filler)

    is_count = options.runs is not None and options.runs.isdecimal()
    runs = np.array(options.runs, float) if is_count else numbers(options.runs, 2)
    return Spread.of(means, std=numbers(options.std, 0), stderr=numbers(options.stderr, 0), runs=runs)


def _keeps_its_units(table: Table, measured: ValueColumns) -> bool:
    """Return whether the value is a column, perhaps negated and shifted, so that it has that column's spread."""
    formula = None if measured.name in table.names else as_formula(measured.name)
    terms = sympy.Add.make_args(formula.expression) if formula else ()
    return not formula or any(term.is_Symbol or (-term).is_Symbol for term in terms)
