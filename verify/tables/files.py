"""The study of a table of measurements, with one row or one cell a trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import category, listed
from rfbounds.datasets._numbers import parse
from rfbounds.datasets._reading import TableOptions, read_table
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.formulas.names import symbol_name
from verify.report.layout import Summary
from verify.report.statements import described
from verify.results.records import Glossary
from verify.study.study import Study
from verify.tables.columns import ValueColumns, as_formula, columns_of, filtered, measured_in
from verify.tables.other_metrics import rows_of_other_metrics
from verify.tables.pooling import check_pooling, trial_columns
from verify.tables.regions import search_on_table
from verify.tables.single import Group, SingleBound
from verify.verdicts.scale import MIN_SIZES

MAX_GROUPS = 64
EMPTY = "(empty)"

Labels = dict[str, str | float]


@dataclass(frozen=True, kw_only=True)
class RowOptions:
    """Which rows are judged, and which together.

    groups: columns whose values are judged apart. where: tests that a row must pass.
    pool: rows that differ in a setting are trials of one experiment.
    drop_lost: the runs that have a value are judged without the others.
    """

    groups: Sequence[str] = ()
    where: Sequence[str] = ()
    pool: bool = False
    drop_lost: bool = False


class _Columns(NamedTuple):
    swept: list[int]
    grouping: list[int]
    symbols: dict[str, int]


def table_study(path: Path, claim: SingleBound, rows: RowOptions, options: TableOptions) -> Study:
    """Return the study of a file. The claim's `along` names a column, or several to search."""
    formula, named = as_formula(claim.value), [name.strip() for name in claim.along.split(",")]
    wanted = formula.names if formula else [] if "*" in claim.value else [claim.value]
    table = filtered(read_table(path, [*wanted, *named], options), rows.where, wanted)
    swept = list(map(table.find, [claim.along] if claim.along in table.names else named))
    grouping = list(map(table.find, rows.groups))
    symbols = columns_of(
        table, claim.formulas, {"n" if claim.along.isdecimal() else symbol_name(claim.along): swept[0]}
    )
    measured = measured_in(table, claim.value, [*swept, *grouping, *symbols.values()])
    is_one_column = [measured.name] == list(map(table.label, measured.columns))
    given = [*swept, *grouping, *(measured.columns if is_one_column else ())]
    if len(set(given)) < len(given):
        raise InputError("--value, --along and --group must name different columns")
    names = [_symbol_for(table, column, symbols) for column in swept] if len(swept) > 1 else []
    symbols |= dict(zip(names, swept, strict=False))
    found = list(
        _groups(table, measured, _Columns(swept, grouping, symbols), claim.stated.is_rate, rows.pool)
    )
    claim = replace(claim, value=measured.name, along=table.label(swept[0]), drop_lost=rows.drop_lost)
    try:
        study = search_on_table(claim, names, found) if names else claim.on_table(found)
    except InputError as error:
        raise InputError(f"{table.where}: {error}") from None
    note = f"The trials come from {path.name}, so a violation could not be confirmed on fresh draws."
    note += "".join(f" While reading, rfbounds {text}." for text in table.notes)
    warnings = tuple(f"{table.where}: {text}" for text in table.notes)
    terms = {name: f"the column “{table.label(column)}”" for name, column in symbols.items()}
    notation = (Glossary(title=path.name, terms={claim.value: "what was measured"} | terms),)
    (judged,) = study.layout
    judged = replace(judged, notation=notation)
    if rows.drop_lost and (lost := sum(group.lost for group in found)):
        left_out = f"lost runs left out ({lost:,} value{'s' if lost > 1 else ''})"
        summary = "With lost runs left out, the verdict speaks only for the rest."
        judged = replace(judged, title=f"{judged.title}, with {left_out}", summary=Summary(summary))
    return replace(study, title=judged.title, layout=(judged,), note=note, warnings=warnings, inputs=(path,))


def _symbol_for(table: Table, column: int, symbols: Mapping[str, int]) -> str:
    name = next((name for name in symbols if symbols[name] == column), symbol_name(table.label(column)))
    if symbols.get(name, column) != column:
        raise InputError(f"{table.label(column)} and {table.label(symbols[name])} are one symbol; rename one")
    return name


def _groups(
    table: Table, measured: ValueColumns, columns: _Columns, is_rate: bool, pool: bool
) -> Iterator[Group]:
    """With several swept columns, a group's sizes are those of the first."""
    swept, _, symbols = columns
    cases, case_numbers = _cases(table, columns.grouping)
    frame = _trials(table, measured, columns, case_numbers)
    if is_rate:
        frame["case"] = frame["case"].mask(_is_stray(frame, cases, swept[0]))
    _note_gaps(table, frame, measured.name)
    complete = frame.dropna().sort_values("trial", kind="stable")
    if not 1 <= (count := complete["case"].nunique()) <= MAX_GROUPS:
        raise InputError(f"{table.where} has {count} groups of complete rows; give from 1 to {MAX_GROUPS}")
    if lost := set(frame.dropna(subset=swept)["case"].dropna()) - set(complete["case"]):
        raise InputError(
            f"{table.where} has no complete row for {described(cases[int(min(lost))])}; write inf for a run that "
            "diverged, or leave that group out with --where"
        )
    used = {*measured.columns, *swept, *columns.grouping, *symbols.values()}
    check_pooling(table, complete, swept, used, pool=pool)
    lost_runs = frame.drop(complete.index)
    is_named_run = lost_runs["value"].isna() & (lost_runs["trial"] != "")
    lost_runs = lost_runs[lost_runs[swept].notna().all(axis=1) | is_named_run]
    if is_rate and len(swept) == 1 and frame[swept[0]].max() > 1:
        lost_runs = lost_runs[lost_runs[swept[0]] != 0]  # a rate has no place for step 0
    for number, rows in complete.groupby("case"):
        points = dict(iter(rows.groupby(swept)))
        has_no_group = lost_runs["case"].isna() & lost_runs["value"].isna()
        its_lost = lost_runs[(lost_runs["case"] == number) | has_no_group]
        yield Group(
            sizes=[size for size, *_ in points],
            symbols=[_symbols_at(table, point, symbols) for point in points.values()],
            rows=[point["value"].to_numpy() for point in points.values()],
            case=cases[int(number)],
            paired=bool(rows["trial"].any())
            and len({tuple(point["trial"]) for point in points.values()}) == 1,
            lost=len(its_lost),
            lost_at=_places(table, its_lost),
        )


def _trials(table: Table, measured: ValueColumns, columns: _Columns, cases: np.ndarray) -> pd.DataFrame:
    """One row a trial: its `row` in the table, `case`, `trial` name and `value`, and its numbers by their columns."""
    numbers = {column: table.numbers(column) for column in (*columns.swept, *columns.symbols.values())}
    names = next(map(table.text, trial_columns(table)), [""] * len(cases))
    rows = pd.DataFrame({"row": range(len(cases)), "case": cases, "trial": names}).join(pd.DataFrame(numbers))
    has_value = np.asarray(~np.isnan(measured.values).all(axis=0))
    is_blank = ~has_value
    if is_blank.any():  # a NaN that was written is a run that failed
        is_blank &= np.isin([table.text(column) for column in measured.columns], ["", "null", "NA"]).any(
            axis=0
        )
    log = rows.assign(size=numbers[columns.swept[0]], has_value=has_value, is_blank=is_blank)
    is_theirs = rows_of_other_metrics(table, log, [*measured.columns, *numbers, *columns.grouping])
    if is_theirs.any():
        table.notes.append(f"skipped {is_theirs.sum()} rows that log another metric")
    each = (
        rows.assign(value=value, trial=rows["trial"] + (f" {k}" if len(measured.values) > 1 else ""))[
            ~is_theirs
        ]
        for k, value in enumerate(measured.values)
    )
    return pd.concat(each, ignore_index=True)


def _cases(table: Table, grouping: Sequence[int]) -> tuple[list[Labels], np.ndarray]:
    """Return the distinct combinations of labels in their order, and each row's place among them."""
    columns = [[cell or EMPTY for cell in table.text(column)] for column in grouping]
    for column, labels in zip(grouping, columns, strict=True):
        if set(labels) == {EMPTY}:
            raise InputError(f"{table.where} has no values in {table.label(column)}; choose another column")
    by_row = list(zip(*columns, strict=True)) or [()] * len(table.frame)
    distinct = sorted(set(by_row), key=lambda labels: [_rank(label, table.decimal) for label in labels])
    shown = [_shown(set(labels) - {EMPTY}, table.decimal) for labels in columns]
    cases = [
        {
            table.label(column): each.get(label, label)
            for column, each, label in zip(grouping, shown, labels, strict=True)
        }
        for labels in distinct
    ]
    places = {labels: place for place, labels in enumerate(distinct)}
    return cases, np.array([places[labels] for labels in by_row])


def _is_stray(frame: pd.DataFrame, cases: Sequence[Labels], swept: int) -> pd.Series:
    """An empty label or NA is a group if it has a sweep of its own, and otherwise a missing value."""
    sizes = frame.groupby("case")[swept].transform("nunique")
    doubtful = [
        k for k, case in enumerate(cases) if any(x == EMPTY or not category(str(x)) for x in case.values())
    ]
    return frame["case"].isin(doubtful) & (sizes < min(MIN_SIZES, sizes.max()))


def _rank(label: str, decimal: str) -> tuple[float, str]:
    number = parse(label, decimal)
    return (np.inf if number is None or np.isnan(number) else number), label


def _shown(labels: set[str], decimal: str) -> Mapping[str, str | float]:
    """Labels are text. They are stored as numbers only if they all differ as such, and read the same."""
    numbers = {label: _rank(label, decimal)[0] for label in labels}
    is_plain = len(set(numbers.values())) == len(labels) and all(
        abs(number) < 2**53 and label.replace(decimal, ".") in (repr(number), f"{number:.0f}")
        for label, number in numbers.items()
    )
    if not is_plain:
        return {label: label for label in labels}
    return {label: int(number) if number % 1 == 0 else number for label, number in numbers.items()}


def _symbols_at(table: Table, point: pd.DataFrame, symbols: dict[str, int]) -> dict[str, float]:
    for column in symbols.values():
        if len(distinct := point.drop_duplicates(column)) > 1:
            name, (first, other) = table.label(column), table.frame.index[distinct["row"].iloc[:2]]
            raise InputError(
                f"{table.where}: the bound uses {name}, which is {distinct[column].iloc[0]:g} on {table.unit} {first} "
                f"but {distinct[column].iloc[1]:g} on {table.unit} {other} at the same size; add {name} to --group"
            )
    return {name: float(point[column].iloc[0]) for name, column in symbols.items()}


def _note_gaps(table: Table, frame: pd.DataFrame, measured: str) -> None:
    for column in frame.columns[frame.isna().all()]:
        name = measured if column == "value" else table.label(column)
        raise InputError(f"{table.where} has no values in {name}; choose another column")
    if len(gaps := frame[frame.isna().any(axis=1)]):
        table.notes.append(
            f"found {len(gaps)} of {len(frame)} rows with a missing value ({_places(table, gaps)})"
        )


def _places(table: Table, trials: pd.DataFrame) -> str:
    return f"{table.unit} {listed(table.frame.index[sorted(set(trials['row']))].tolist(), 5)}"
