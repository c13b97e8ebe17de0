"""The columns of a table of measurements that a formula, a pattern or a filter means."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import sympy

from rfbounds.datasets._columns import listed
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from rfbounds.model.validation import Array
from verify.claims.claim import Floor
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.tables.labelled import are_summaries
from verify.verdicts.rates.floor import NEAR_ROUND_OFF


def columns_of(table: Table, formulas: Sequence[Formula], more: Mapping[str, int] = {}) -> dict[str, int]:
    """Each symbol's column: the one spelled as typed, else with the same symbol, else with a name like it."""
    typed = {word for formula in formulas for word in re.findall(r"[^\W\d]\w*", formula.text)}
    named = {column: name for column, name in enumerate(table.names) if name}
    needed = {name for formula in formulas for name in formula.names}
    found: dict[str, int] = {}
    for symbol in sorted({*needed, *map(symbol_name, typed.intersection(table.names))}):
        same = [column for column, name in named.items() if symbol_name(name) == symbol]
        exact = [column for column in same if named[column] in typed]
        alike = [column for column, name in named.items() if name_key(symbol_name(name)) == name_key(symbol)]
        best = exact or same or ([more[symbol]] if symbol in more else alike)
        if len(best) > 1:
            raise InputError(
                f"{table.where}: in a formula, {symbol} could be any of the columns "
                f"{listed([named[column] for column in best])}; use just one, spelled exactly, or rename them"
            )
        if best and any(symbol in formula.symbols for formula in formulas):
            found[symbol] = best[0]
    for formula in formulas:
        formula.require(dict.fromkeys([*found, *more, *map(symbol_name, named.values())]))
    return found


def as_formula(text: str) -> Formula | None:
    """None if the text can only be a name or a pattern."""
    try:
        formula = Formula(text)
    except InputError:
        return None
    return formula if formula.names and not formula.is_symbol else None


class ValueColumns(NamedTuple):
    """What `--value` names: one array of `values` for each trial in a row, and the `columns` that they come from.

    resolution: under this a value is the round-off of a subtraction.
    """

    name: str
    values: list[Array]
    columns: list[int]
    resolution: float = 0.0


def measured_in(table: Table, text: str, others: Sequence[int]) -> ValueColumns:
    """The text is a column's name, or else a formula in the columns, or else a pattern for one column a trial."""
    is_spelled = _separated(text) in map(_separated, table.names)
    formula = None if is_spelled else as_formula(text)
    symbols = {name_key(symbol_name(name)) for name in table.names}
    if formula and set(map(name_key, formula.names)) <= symbols:
        return _row_by_row(table, formula)
    is_named = name_key(text) in map(name_key, table.names)
    pattern = text.replace("[", "[[]")
    matching = [
        i for i, name in enumerate(table.names) if fnmatchcase(name, pattern) and name and i not in others
    ]
    if matching and not is_named:
        if are_summaries(labels := [table.names[i] for i in matching]):
            raise InputError(
                f"{table.where}: {listed(labels)} look like summaries, not trials; name the mean in --value, "
                "and its spread with --std and --runs, or with --stderr"
            )
        values = [table.numbers(column, may_be_infinite=True) for column in matching]
        table.notes.append(f"took each of {listed([table.names[i] for i in matching])} as a trial")
        if len({each.tobytes() for each in values}) < len(values):
            table.notes.append(
                "found some of those columns identical; if they are copies, the errors are too small"
            )
        return ValueColumns(text, values, matching)
    if formula and not is_named:
        try:
            columns_of(table, [formula])  # which says what is unknown
        except InputError as error:
            raise InputError(f"{error}. If it is an unknown floor, name it with --fit") from None
    column = table.find(text)
    return ValueColumns(table.label(column), [table.numbers(column, may_be_infinite=True)], [column])


def _separated(name: str) -> str:
    """test-error may name the column Test_Error, but -score and a - b name none."""
    return re.sub(r"[\s_\-]", "_", name).casefold()


def without_floor(text: str, name: str) -> tuple[str, Floor]:
    """Split a value such as "loss - c" into what is measured, and the floor that is to be fitted."""
    formula, unknown = as_formula(text), sympy.Symbol(symbol_name(name))
    for sign in (1, -1):
        rest = formula.expression + sign * unknown if formula else unknown
        if not rest.has(unknown):
            return Formula.of(rest).text, Floor(name, sign)
    raise InputError(
        f"--fit {name} needs a --value in one column, such as 'loss - {name}' or '{name} - accuracy', got {text!r}"
    )


def row_columns(table: Table, formula: Formula) -> dict[str, int]:
    if formula.tree.has("mean"):
        raise InputError(f"{formula.text!r} is worked out row by row, so it cannot take a mean")
    return columns_of(table, [formula])


def _row_by_row(table: Table, formula: Formula) -> ValueColumns:
    columns = row_columns(table, formula)
    inputs = {name: table.numbers(column, may_be_infinite=True)[None] for name, column in columns.items()}
    values, stacked = formula.by_trial(inputs)[0], np.vstack(list(inputs.values()))
    if (is_undefined := ~np.isfinite(values) & np.isfinite(stacked).all(axis=0)).any():
        row = is_undefined.argmax()
        fault = formula.undefined({name: column[0, row] for name, column in inputs.items()})
        raise InputError(f"{table.place(row)}: {fault}")
    resolution = _resolution(formula, inputs, values) if formula.is_smooth else 0.0
    values = np.where(np.isinf(stacked).any(axis=0), np.inf, values)
    return ValueColumns(formula.text, [values], list(columns.values()), resolution)


def _resolution(formula: Formula, inputs: Mapping[str, Array], values: Array) -> float:
    """Return the size of the values that a change in their inputs' last digits could wipe out; 0 if there are none."""
    with np.errstate(invalid="ignore"):
        moved = (
            formula.by_trial({**inputs, name: inputs[name] * (1 + NEAR_ROUND_OFF)})[0] for name in inputs
        )
        change = np.sum([np.abs(each - values) for each in moved], axis=0)
    return float(change[(np.abs(values) <= change) & np.isfinite(change)].max(initial=0))
