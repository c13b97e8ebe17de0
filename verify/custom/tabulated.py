"""Judge a table of measurements, with one row a trial."""

import shlex
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rfbounds.datasets._layout import name_key
from rfbounds.datasets._table import Table, read_table
from verify.custom.records import Sample, results_of
from verify.formula import Formula, symbol_name
from verify.outcome import Results
from verify.verdicts.intervals import Array
from verify.verdicts.rate import check_span, tends_to_zero

TRIAL_NAMES = ("trial", "seed", "run", "rep", "repeat", "replicate")
MAX_GROUPS = 64


def judge_file(options: Namespace, say: Callable[[str], None]) -> Results:
    bound = Formula(options.bound)
    groups = [name.strip() for name in (options.group or "").split(",") if name.strip()]
    table = read_table(options.measurements, [options.value, options.along], decimal=options.decimal)
    samples = list(
        _Reader(table, options.value, options.along, groups, bound).samples(not options.inequality)
    )
    for note in table.notes:
        say(f"{table.where}: {note}")
    records = [
        s.inequality_record()
        if options.inequality
        else s.rate_record(s.rate(tends_to_zero(s.sizes, options.to_zero)))
        for s in samples
    ]
    flags = {
        name: getattr(options, name)
        for name in ("measurements", "value", "along", "bound", "group", "decimal")
    }
    command = [f"--{name}={value}" for name, value in flags.items() if value]
    if options.to_zero is not None:
        command.append("--to-zero" if options.to_zero else "--no-to-zero")
    if options.inequality:
        command.append("--inequality")
    note = (
        f"The trials come from {options.measurements.name}, so a violation could not be confirmed on fresh draws."
        + "".join(f" While reading, rfbounds {note}." for note in table.notes)
    )
    return results_of(samples, records, bound, note, shlex.join(["python", "-m", "verify.rates", *command]))


class _Reader:
    def __init__(self, table: Table, value: str, along: str, groups: list[str], bound: Formula) -> None:
        self._table, self._bound, self._lines = table, bound, table.frame.index.to_numpy()
        self._value, self._along = table.find(value), table.find(along)
        self._groups = [table.find(name) for name in groups]
        if len({self._value, self._along, *self._groups}) < 2 + len(groups):
            raise ValueError("--value, --along and --group must name different columns")
        self._symbols = self._bound_columns(along)
        self._numbers = {i: table.numbers(i) for i in (self._value, self._along, *self._symbols.values())}
        for column, numbers in self._numbers.items():
            if np.isnan(numbers).all():
                raise ValueError(
                    f"{table.where} has no values in {table.label(column)}; choose another column"
                )
        self._attempted: dict[tuple[Any, ...], set[float]] = defaultdict(set)  # sizes with a missing trial
        keys = [name_key(name) for name in table.names]
        self._trial = next((keys.index(name) for name in TRIAL_NAMES if name in keys), None)

    def samples(self, is_rate: bool) -> Iterator[Sample]:
        table, cases = self._table, self._cases()
        self._warn_of_pooling([rows for by_size in cases.values() for rows in by_size.values()])
        trials = None if self._trial is None else np.array(table.text(self._trial), dtype=str)
        for key, by_size in cases.items():
            case = {table.label(column): label for column, label in zip(self._groups, key, strict=True)}
            sizes = np.array(sorted(by_size))
            lost = tuple(sorted(self._attempted[key] - by_size.keys()))
            rows = [np.array(by_size[size]) for size in sizes]
            if trials is not None:
                rows = [index[np.argsort(trials[index], kind="stable")] for index in rows]
            paired = trials is not None and len({tuple(trials[index]) for index in rows}) == 1
            try:
                if is_rate:
                    check_span(sizes)
                evaluate = self._bound.positive_value if is_rate else self._bound.value
                bound = np.array([evaluate(**self._symbols_at(index)) for index in rows])
            except ValueError as error:
                where = "".join(f", {name} = {label}" for name, label in case.items())
                raise ValueError(f"{table.where}{where}: {error}") from None
            values = [self._numbers[self._value][index] for index in rows]
            yield Sample(
                table.label(self._value), table.label(self._along), sizes, values, bound, case, paired, lost
            )

    def _bound_columns(self, along: str) -> dict[str, int]:
        spelled = {symbol_name(name): i for i, name in enumerate(self._table.names) if name}
        spelled.setdefault("n" if along.isdecimal() else symbol_name(along), self._along)
        loose = {name_key(name): i for name, i in spelled.items()}
        found = {name: spelled.get(name, loose.get(name_key(name))) for name in self._bound.names}
        self._bound.require([*spelled, *(name for name, column in found.items() if column is not None)])
        return {
            name: spelled[name] for name in ("e", "pi") if name in spelled and self._bound.mentions(name)
        } | {name: column for name, column in found.items() if column is not None}

    def _cases(self) -> dict[tuple[Any, ...], dict[float, list[int]]]:
        """Return the row numbers of each case at each size."""
        labels = [self._labels(column) for column in self._groups]
        complete: Any = ~np.isnan(list(self._numbers.values())).any(axis=0)
        complete &= np.array([[label is not None for label in column] for column in labels], dtype=bool).all(
            axis=0
        )
        if not complete.all():
            lines = ", ".join(map(str, self._lines[~complete][:5])) + ", ..." * bool(np.sum(~complete) > 5)
            self._table.notes.append(
                f"dropped {np.sum(~complete)} of {len(complete)} rows with a missing value (line {lines}); if those "
                "are failed runs, the rest look better than the truth"
            )
        cases: dict[tuple[Any, ...], dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, size in enumerate(self._numbers[self._along].tolist()):
            key = tuple(column[row] for column in labels)
            if complete[row]:
                cases[key][size].append(row)
            elif not np.isnan(size):
                self._attempted[key].add(size)
        if not 1 <= len(cases) <= MAX_GROUPS:
            raise ValueError(
                f"{self._table.where} has {len(cases)} groups of complete rows; give from 1 to {MAX_GROUPS}"
            )
        return dict(sorted(cases.items()))

    def _labels(self, column: int) -> list[Any]:
        try:
            numbers = self._table.numbers(column).tolist()
        except ValueError:
            return self._table.text(column)
        return [None if np.isnan(x) else int(x) if x % 1 == 0 else x for x in numbers]

    def _symbols_at(self, rows: np.ndarray) -> dict[str, float]:
        for column in self._symbols.values():
            values: Array = self._numbers[column][rows]
            if (differs := values != values[0]).any():
                name, other = self._table.label(column), rows[differs.argmax()]
                raise ValueError(
                    f"the bound uses {name}, which is {values[0]:g} on line {self._lines[rows[0]]} but "
                    f"{values[differs][0]:g} on line {self._lines[other]} at the same size; add {name} to --group"
                )
        return {name: float(self._numbers[column][rows[0]]) for name, column in self._symbols.items()}

    def _warn_of_pooling(self, points: list[list[int]]) -> None:
        """Name each column that looks like a setting, yet differs between trials that are averaged."""
        used = {*self._numbers, *self._groups}
        for column, name in enumerate(self._table.names):
            if column not in used and name and name_key(name) not in TRIAL_NAMES:
                cells = np.array(self._table.text(column), dtype=str)
                counts = [len(set(cells[rows])) for rows in points]
                if max(counts) > 1 and len(set(cells)) <= 10 and 2 * sum(counts) <= sum(map(len, points)):
                    self._table.notes.append(f"pooled rows that differ in {name}; --group keeps them apart")
