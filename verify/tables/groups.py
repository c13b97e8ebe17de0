"""The rows of a table, sorted into groups, sizes and runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfbounds.datasets._columns import category, listed
from rfbounds.datasets._numbers import parse
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.report.words.statements import described
from verify.tables.columns import ValueColumns
from verify.tables.dense import condensed
from verify.tables.other_metrics import rows_of_other_metrics
from verify.tables.pooling import check_pooling, trial_columns
from verify.tables.single import Group, SingleBound
from verify.tables.spread import Spread
from verify.verdicts.rates.scale import MIN_SIZES
from verify.verdicts.result import because

MAX_GROUPS = 64
EMPTY = "(empty)"
UNNAMED = -1  # the run of a row that names none

Labels = dict[str, str | float]


class Roles(NamedTuple):
    """The columns that are swept, that tell groups apart, and that the bound's symbols mean."""

    swept: list[int]
    grouping: list[int]
    symbols: dict[str, int]


def groups_of(
    table: Table,
    measured: ValueColumns,
    spread: Spread | None,
    columns: Roles,
    claim: SingleBound,
    pool: bool,
) -> Iterator[Group]:
    """Yield each group. With several swept columns, its sizes are those of the first."""
    swept, is_rate = columns.swept, claim.stated.is_rate
    cases, case_numbers = _cases(table, columns.grouping)
    frame = _trials(table, measured, columns, case_numbers)
    if is_rate and columns.grouping:
        frame["case"] = frame["case"].mask(_is_stray(frame, cases, swept[0]))
    _note_gaps(table, frame, measured.name)
    complete = frame.dropna().sort_values("run", kind="stable")
    if not 1 <= (count := complete["case"].nunique()) <= MAX_GROUPS:
        raise InputError(f"{table.where} has {count} groups of complete rows; give from 1 to {MAX_GROUPS}")
    if lost := set(frame.dropna(subset=swept)["case"].dropna().unique()) - set(complete["case"].unique()):
        raise InputError(
            f"{table.where} has no complete row for {described(cases[int(min(lost))])}; write inf for a run that "
            "diverged, or leave that group out with --where"
        )
    if spread and (is_repeat := complete.duplicated(["case", *swept])).any():
        raise InputError(
            f"{table.place(complete['row'][is_repeat].min())} is a second mean at its size; "
            "tell the two apart with --group, or keep one with --where"
        )
    used = {*measured.columns, *swept, *columns.grouping, *columns.symbols.values()}
    check_pooling(table, complete, swept, used, pool=pool)
    lost_runs = frame.drop(complete.index)
    is_named_run = lost_runs["value"].isna() & (lost_runs["run"] != UNNAMED)
    lost_runs = lost_runs[lost_runs[swept].notna().all(axis=1) | is_named_run]
    if is_rate and len(swept) == 1 and frame[swept[0]].max() > 1:
        lost_runs = lost_runs[lost_runs[swept[0]] != 0]  # a rate has no place for step 0
    for number, rows in complete.groupby("case"):
        has_no_group = lost_runs["case"].isna() & lost_runs["value"].isna()
        its_lost = lost_runs[(lost_runs["case"] == number) | has_no_group]
        group = _group(table, rows, spread, columns, claim)
        yield replace(group, case=cases[int(number)], lost=len(its_lost), lost_at=_places(table, its_lost))


def _group(
    table: Table, rows: pd.DataFrame, spread: Spread | None, columns: Roles, claim: SingleBound
) -> Group:
    swept, remarks = columns.swept, []
    _check_symbols(table, rows, columns)
    if len(swept) == 1 and not spread:
        total = rows[swept[0]].nunique()
        rows, kept = condensed(rows, swept[0], columns.symbols, claim.stated, claim.exact)
        remarks = (
            [because("table.condensed", kept=kept, total=total, count=rows[swept[0]].nunique())]
            if kept
            else []
        )
    points = [point for _, point in rows.groupby(swept)]
    named = np.unique(rows["run"])
    is_paired = named[-1] != UNNAMED and not rows.duplicated([*swept, "run"]).any()
    is_paired = is_paired and len(named) < 2 * max(map(len, points))
    return Group(
        sizes=[point[swept[0]].iloc[0].item() for point in points],
        symbols=[
            {name: float(point[column].iloc[0]) for name, column in columns.symbols.items()}
            for point in points
        ],
        rows=[point["value"].to_numpy() for point in points],
        runs=[named.searchsorted(point["run"]) for point in points] if is_paired else (),
        paired=bool(is_paired) and not spread,
        spread=spread and spread.at([point["row"].iloc[0] for point in points]),
        remarks=tuple(remarks),
    )


def _trials(table: Table, measured: ValueColumns, columns: Roles, cases: np.ndarray) -> pd.DataFrame:
    """One row a trial: its `row` in the table, `case`, `run` number and `value`, and its numbers by their columns."""
    numbers = {column: table.numbers(column) for column in (*columns.swept, *columns.symbols.values())}
    runs = next(map(table.codes, trial_columns(table)), np.full(len(cases), UNNAMED))
    rows = pd.DataFrame({"row": range(len(cases)), "case": cases, "run": runs}).join(pd.DataFrame(numbers))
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
    if (count := len(measured.values)) > 1:  # each column is a run
        runs = (runs - UNNAMED) * count
    each = (rows.assign(value=value, run=runs + k)[~is_theirs] for k, value in enumerate(measured.values))
    return pd.concat(each, ignore_index=True)


def _cases(table: Table, grouping: Sequence[int]) -> tuple[list[Labels], np.ndarray]:
    """Return the distinct combinations of labels in their order, and each row's place among them."""
    if not grouping:
        return [{}], np.zeros(len(table.frame), int)
    columns = [[cell or EMPTY for cell in table.text(column)] for column in grouping]
    for column, labels in zip(grouping, columns, strict=True):
        if set(labels) == {EMPTY}:
            raise InputError(f"{table.where} has no values in {table.label(column)}; choose another column")
    by_row = list(zip(*columns, strict=True))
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


def _check_symbols(table: Table, rows: pd.DataFrame, columns: Roles) -> None:
    """Refuse a symbol of the bound that has two values at one size."""
    for column in sorted(set(columns.symbols.values()) - set(columns.swept)):
        distinct = rows.drop_duplicates([*columns.swept, column])
        if len(clashing := distinct[distinct.duplicated(columns.swept, keep=False)]):
            pair = clashing.sort_values(columns.swept, kind="stable").iloc[:2]
            name, (first, other) = table.label(column), table.frame.index[pair["row"]]
            raise InputError(
                f"{table.where}: the bound uses {name}, which is {pair[column].iloc[0]:g} on {table.unit} {first} "
                f"but {pair[column].iloc[1]:g} on {table.unit} {other} at the same size; add {name} to --group"
            )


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
