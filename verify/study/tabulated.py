"""The study of a table of measurements, with one row a trial."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table, read_table
from rfbounds.errors import InputError
from verify.checks.check import Study
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.formulas.parser import OPAQUE
from verify.results.records import Glossary
from verify.study.single import Bounded, Group
from verify.study.table_search import search_on_table

TRIAL_NAMES = ("trial", "seed", "run", "rep", "repeat", "replicate")
MAX_GROUPS = 64


class _Columns(NamedTuple):
    value: int
    swept: list[int]
    grouping: list[int]
    symbols: dict[str, int]


def table_study(path: Path, claim: Bounded, groups: list[str], decimal: str | None) -> Study:
    """The claim's `along` names a column, or several to search. Its `value` is a column, or a formula in them."""
    formula, listed = _as_formula(claim.value), [name.strip() for name in claim.along.split(",")]
    table = read_table(path, [*(formula.names if formula else [claim.value]), *listed], decimal=decimal)
    swept = list(map(table.find, [claim.along] if claim.along in table.names else listed))
    grouping, value = list(map(table.find, groups)), _value_column(table, claim.value, formula)
    if len({value, *swept, *grouping}) < 1 + len(swept) + len(groups):
        raise InputError("--value, --along and --group must name different columns")
    symbols = _bound_columns(table, claim, swept[0])
    names = [
        next((name for name in symbols if symbols[name] == i), symbol_name(table.label(i))) for i in swept
    ]
    symbols |= dict(zip(names, swept, strict=True)) if len(swept) > 1 else {}
    numbers = {column: table.numbers(column) for column in (*swept, *symbols.values())}
    numbers[value] = table.numbers(value, may_be_infinite=True)
    frame = pd.DataFrame(numbers | {column: _labels(table, column) for column in grouping}, table.frame.index)
    _note_gaps(table, frame)
    found = list(_groups(table, frame, _Columns(value, swept, grouping, symbols)))
    claim = replace(claim, value=table.label(value), along=table.label(swept[0]))
    try:
        study = claim.on_table(found) if len(swept) == 1 else search_on_table(claim, names, found)
    except InputError as error:
        raise InputError(f"{table.where}: {error}") from None
    note = f"The trials come from {path.name}, so a violation could not be confirmed on fresh draws."
    note += "".join(f" While reading, rfbounds {text}." for text in table.notes)
    warnings = tuple(f"{table.where}: {text}" for text in table.notes)
    terms = {name: f"the column “{table.label(column)}”" for name, column in symbols.items()}
    notation = (Glossary(title=path.name, terms={claim.value: "what was measured"} | terms),)
    claims = tuple(replace(each, notation=notation) for each in study.claims)
    return replace(study, claims=claims, note=note, warnings=warnings, inputs=(path,))


def _groups(table: Table, frame: pd.DataFrame, columns: _Columns) -> Iterator[Group]:
    """With several swept columns, a group's sizes are those of the first."""
    value, swept, grouping, symbols = columns
    trials = _trial_names(table)
    complete = frame.assign(trial=trials or "").dropna().sort_values("trial", kind="stable")
    _note_pooling(table, complete, [*swept, *grouping])
    cases = complete.groupby(grouping) if grouping else [((), complete)]
    if complete.empty or len(cases) > MAX_GROUPS:
        count = 0 if complete.empty else len(cases)
        raise InputError(f"{table.where} has {count} groups of complete rows; give from 1 to {MAX_GROUPS}")
    for key, rows in cases:
        points = dict(iter(rows.groupby(swept)))
        attempted = frame.loc[(frame[grouping] == list(key)).all(axis=1), swept].dropna()
        yield Group(
            sizes=[size for size, *_ in points],
            symbols=[_symbols_at(table, point, symbols) for point in points.values()],
            rows=[point[value].to_numpy() for point in points.values()],
            case={table.label(column): _shown(label) for column, label in zip(grouping, key, strict=True)},
            paired=bool(trials) and len({tuple(point["trial"]) for point in points.values()}) == 1,
            lost=[
                size for size, *_ in sorted(set(attempted.itertuples(index=False, name=None)) - points.keys())
            ],
        )


def _as_formula(text: str) -> Formula | None:
    try:
        formula = Formula(text)
    except InputError:
        return None
    return formula if formula.names and not formula.expression.is_Symbol else None


def _value_column(table: Table, text: str, formula: Formula | None) -> int:
    """A formula gets a column of its own, unless a column has that very name or its symbols are no columns."""
    if formula is None or text in table.names:
        return table.find(text)
    columns = _columns_of(table, formula)
    if name_key(text) in map(name_key, table.names) and not columns.keys() >= set(formula.names):
        return table.find(text)
    formula.require(columns)
    used = [name for name in formula.symbols if name in columns]
    inputs = {name: table.numbers(columns[name], may_be_infinite=True)[None] for name in used}
    if formula.expression.has(OPAQUE["mean"]):
        raise InputError("--value is worked out row by row, so it cannot take a mean")
    values, stacked = formula.by_trial(inputs)[0], np.vstack(list(inputs.values()))
    if (is_undefined := ~np.isfinite(values) & np.isfinite(stacked).all(axis=0)).any():
        row = is_undefined.argmax()
        fault = formula.undefined({name: column[0, row] for name, column in inputs.items()})
        raise InputError(f"{table.where}, line {table.frame.index[row]}: {fault}")
    return table.add(text, np.where(np.isinf(stacked).any(axis=0), np.inf, values))


def _columns_of(table: Table, formula: Formula, more: Mapping[str, int] = {}) -> dict[str, int]:
    """Every column by its symbol, and also by any looser spelling that the formula has for it."""
    spelled = {**more, **{symbol_name(name): i for i, name in enumerate(table.names) if name}}
    loose = {name_key(name): i for name, i in spelled.items()}
    return {name: loose[name_key(name)] for name in formula.names if name_key(name) in loose} | spelled


def _bound_columns(table: Table, claim: Bounded, along: int) -> dict[str, int]:
    used: dict[str, int] = {}
    for formula in claim.formulas:
        columns = _columns_of(
            table, formula, {"n" if claim.along.isdecimal() else symbol_name(claim.along): along}
        )
        formula.require(columns)
        used |= {name: columns[name] for name in formula.symbols if name in columns}
    return used


def _labels(table: Table, column: int) -> Any:
    try:
        return table.numbers(column)
    except InputError:
        return table.text(column)


def _shown(label: Any) -> Any:
    return int(label) if isinstance(label, float) and label % 1 == 0 else label


def _trial_names(table: Table) -> list[str] | None:
    keys = [name_key(name) for name in table.names]
    return next((list(map(str, table.text(keys.index(name)))) for name in TRIAL_NAMES if name in keys), None)


def _symbols_at(table: Table, point: pd.DataFrame, symbols: dict[str, int]) -> dict[str, float]:
    for column in symbols.values():
        if len(values := point[column].drop_duplicates()) > 1:
            name = table.label(column)
            first, other = values.index[:2]
            raise InputError(
                f"{table.where}: the bound uses {name}, which is {values[first]:g} on line {first} but "
                f"{values[other]:g} on line {other} at the same size; add {name} to --group"
            )
    return {name: float(point[column].iloc[0]) for name, column in symbols.items()}


def _note_gaps(table: Table, frame: pd.DataFrame) -> None:
    for column in frame.columns[frame.isna().all()]:
        raise InputError(f"{table.where} has no values in {table.label(column)}; choose another column")
    if len(lines := frame.index[frame.isna().any(axis=1)]):
        listed = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        table.notes.append(
            f"dropped {len(lines)} of {len(frame)} rows with a missing value (line {listed}); if those "
            "are failed runs, the rest look better than the truth"
        )


def _note_pooling(table: Table, rows: pd.DataFrame, point: list[int]) -> None:
    """Name each column that looks like a setting, yet differs between trials that are averaged."""
    for column, name in enumerate(table.names):
        if column not in rows and name and name_key(name) not in TRIAL_NAMES:
            cells = pd.Series(map(str, table.text(column)), table.frame.index)[rows.index]
            counts = cells.groupby([rows[key] for key in point]).nunique()
            if counts.max() > 1 and cells.nunique() <= 10 and 2 * counts.sum() <= len(rows):
                table.notes.append(f"pooled rows that differ in {name}; --group keeps them apart")
