"""The columns of a table of measurements that a formula, a pattern or a filter means."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from rfbounds.datasets._columns import listed
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import parse
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from rfbounds.model.validation import Array
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.formulas.parser import OPAQUE

_LABEL_TEST = r"""(?P<column>[^<>!=]+?)\s*(?P<sign>==?|!=)\s*(?:(["'])(?P<quoted>.*)\3|(?P<bare>[^<>=]*))"""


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
    return formula if formula.names and not formula.expression.is_Symbol else None


class ValueColumns(NamedTuple):
    """What `--value` names: one array of `values` for each trial in a row, and the `columns` that they come from."""

    name: str
    values: list[Array]
    columns: list[int]


def measured_in(table: Table, text: str, others: Sequence[int]) -> ValueColumns:
    """The text is a column's name, or else a formula in the columns, or else a pattern for one column a trial."""
    is_spelled = _separated(text) in map(_separated, table.names)
    formula = None if is_spelled else as_formula(text)
    symbols = {name_key(symbol_name(name)) for name in table.names}
    if formula and set(map(name_key, formula.names)) <= symbols:
        columns = _row_columns(table, formula)
        return ValueColumns(text, [_row_by_row(table, formula, columns)], list(columns.values()))
    is_named = name_key(text) in map(name_key, table.names)
    pattern = text.replace("[", "[[]")
    matching = [
        i for i, name in enumerate(table.names) if fnmatchcase(name, pattern) and name and i not in others
    ]
    if matching and not is_named:
        values = [table.numbers(column, may_be_infinite=True) for column in matching]
        table.notes.append(f"took each of {listed([table.names[i] for i in matching])} as a trial")
        if len({each.tobytes() for each in values}) < len(values):
            table.notes.append(
                "found some of those columns identical; if they are copies, the errors are too small"
            )
        return ValueColumns(text, values, matching)
    if formula and not is_named:
        columns_of(table, [formula])  # which says what is unknown
    column = table.find(text)
    return ValueColumns(table.label(column), [table.numbers(column, may_be_infinite=True)], [column])


def _separated(name: str) -> str:
    """test-error may name the column Test_Error, but -score and a - b name none."""
    return re.sub(r"[\s_\-]", "_", name).casefold()


def filtered(table: Table, tests: Sequence[str], measured: Sequence[str]) -> Table:
    """Keep the rows that pass every test: a column's label, as in split=val, or a comparison of numbers.

    A comparison cannot drop a row for lack of a `measured` value, since that is a lost run.
    """
    for text in tests:
        is_plain = not re.search(r"\sor\s|\(", text)
        for test in (
            re.split(r"""\s+and\s+(?=[^"']*(?:["'][^"']*["'][^"']*)*$)""", text) if is_plain else [text]
        ):
            kept = _passes(table, test.strip(), measured)
            if not kept.any():
                raise InputError(f"{table.where} has no row with {test}; change --where")
            table.notes.append(f"kept {kept.sum()} of {len(kept)} rows, those with {test}")
            table = table.rows(kept)
    return table


def _passes(table: Table, test: str, measured: Sequence[str]) -> np.ndarray:
    label = re.fullmatch(_LABEL_TEST, test)
    names = set(map(name_key, table.names))
    if label and name_key(label["column"]) in names:
        column = table.find(label["column"])
        cells = np.array(table.text(column), dtype=object)
        wanted = label["bare"] if label["quoted"] is None else label["quoted"]
        is_same = cells == wanted
        if not is_same.any() and label["quoted"] is None and (number := parse(wanted, ".")) is not None:
            is_same = table.written_numbers(column) == number
        if is_same.any():
            return ~is_same if label["sign"] == "!=" else is_same
        if label["quoted"] is not None or not (as_formula(wanted) or name_key(wanted) in names):
            if label["sign"] == "!=":
                return ~is_same
            raise InputError(
                f"{table.where} has no {label['column']} {wanted!r}; it has {listed(sorted(set(cells)))}"
            )
    elif label and label["sign"] == "=":
        table.find(label["column"])
    formula = Formula(test, is_test=True)
    inputs = {}
    for name, column in _row_columns(table, formula).items():
        table.numbers(column, may_be_infinite=True)  # which refuses text among them
        inputs[name] = table.written_numbers(column)[None]
    passes = np.broadcast_to(formula.by_trial(inputs)[0] == 1, len(table.frame))
    lost = (np.isnan(inputs[name][0]) for name in inputs.keys() & map(symbol_name, measured))
    return np.any([passes, *lost], axis=0)


def _row_columns(table: Table, formula: Formula) -> dict[str, int]:
    if formula.expression.has(OPAQUE["mean"]):
        raise InputError(f"{formula.text!r} is worked out row by row, so it cannot take a mean")
    return columns_of(table, [formula])


def _row_by_row(table: Table, formula: Formula, columns: Mapping[str, int]) -> Array:
    inputs = {name: table.numbers(column, may_be_infinite=True)[None] for name, column in columns.items()}
    values, stacked = formula.by_trial(inputs)[0], np.vstack(list(inputs.values()))
    if (is_undefined := ~np.isfinite(values) & np.isfinite(stacked).all(axis=0)).any():
        row = is_undefined.argmax()
        fault = formula.undefined({name: column[0, row] for name, column in inputs.items()})
        raise InputError(f"{table.place(row)}: {fault}")
    return np.where(np.isinf(stacked).any(axis=0), np.inf, values)
