"""The rows that --where keeps, and their numbers for a log that has no column of steps."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import listed
from rfbounds.datasets._layout import name_key
from rfbounds.datasets._numbers import parse
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.tables.columns import as_formula, row_columns
from verify.tables.pooling import check_counting, trial_columns

ROW = "row"
_LABEL_TEST = r"""(?P<column>[^<>!=]+?)\s*(?P<sign>==?|!=)\s*(?:(["'])(?P<quoted>.*)\3|(?P<bare>.*))"""
_AND = r"""\s+and\s+(?=[^"']*(?:["'][^"']*["'][^"']*)*$)(?![^(]*\))"""  # outside quotes and brackets


def selected(
    table: Table,
    where: Sequence[str],
    measured: Sequence[str],
    along: Sequence[str],
    groups: Sequence[str],
    pool: bool,
) -> Table:
    """Keep the rows that pass every test: a column's label, as in split=val, or a comparison of numbers.

    If `row` is swept and is no column, it counts the rows with the wanted labels, within each run and group.
    """
    tests = [
        test.strip()
        for text in where
        for test in ([text] if re.search(r"\sor\s", text) else re.split(_AND, text))
    ]
    if ROW not in along or ROW in map(name_key, table.names):
        return _filtered(table, tests, measured)
    not_labels = set(map(name_key, (ROW, *measured)))
    of_labels = [
        test
        for test in tests
        if (found := re.fullmatch(_LABEL_TEST, test)) and name_key(found["column"]) not in not_labels
    ]
    table = _filtered(table, of_labels, measured)
    apart = [*map(table.find, (*groups, *set(along) - {ROW})), *trial_columns(table)]
    runs = pd.Series(1, table.frame.index).groupby(
        [table.labels(column)[0] for column in apart] or (lambda _: 0)
    )
    if not pool:
        others = (
            i for i, name in enumerate(table.names) if i not in apart and name_key(name) not in not_labels
        )
        check_counting(table, others, runs.ngroup().to_numpy())
    return _filtered(
        table.with_column(ROW, runs.cumsum()), [test for test in tests if test not in of_labels], measured
    )


def _filtered(table: Table, tests: Sequence[str], measured: Sequence[str]) -> Table:
    for test in tests:
        kept = _passes(table, test, measured)
        if not kept.any():
            raise InputError(f"{table.where} has no row with {test}; change --where")
        table.notes.append(f"kept {kept.sum()} of {len(kept)} rows, those with {test}")
        table = table.rows(kept)
    return table


def _passes(table: Table, test: str, measured: Sequence[str]) -> np.ndarray:
    """Return which rows pass. A comparison cannot drop one for lack of a `measured` value, since that is a lost run."""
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
        has_more_tests = re.search("[<>=]", re.sub(r"\[.*\]|\w\(.*\)", "", wanted))
        if label["quoted"] is not None or not (
            has_more_tests or as_formula(wanted) or name_key(wanted) in names
        ):
            if label["sign"] == "!=":
                return ~is_same
            raise InputError(
                f"{table.where} has no {label['column']} {wanted!r}; it has {listed(sorted(set(cells)))}"
            )
    elif label and label["sign"] == "=":
        table.find(label["column"])
    formula = Formula(test, is_test=True)
    inputs = {}
    for name, column in row_columns(table, formula).items():
        table.numbers(column, may_be_infinite=True)  # which refuses text among them
        inputs[name] = table.written_numbers(column)[None]
    passes = np.broadcast_to(formula.by_trial(inputs)[0] == 1, len(table.frame))
    lost = (np.isnan(inputs[name][0]) for name in inputs.keys() & map(symbol_name, measured))
    return np.any([passes, *lost], axis=0)
