"""The study of a table of measurements, with one row or one cell a trial, or one row a mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rfbounds.datasets._reading import TableOptions, read_table
from rfbounds.datasets._table import Table
from rfbounds.errors import InputError
from verify.formulas.formula import may_be_latex, plain_form, reading
from verify.formulas.names import symbol_name
from verify.results.records import Glossary
from verify.study.study import Study
from verify.tables.columns import as_formula, columns_of, measured_in, without_floor
from verify.tables.groups import Roles, groups_of
from verify.tables.regions import search_on_table
from verify.tables.rows import ROW, selected
from verify.tables.single import SingleBound
from verify.tables.spread_columns import SpreadOptions, spread_in, with_plus_minus_split


@dataclass(frozen=True, kw_only=True)
class RowOptions:
    """Which rows are judged, and which together.

    groups: columns whose values are judged apart. where: tests that a row must pass.
    pool: rows that differ in a setting are trials of one experiment.
    drop_lost: the runs that have a value are judged without the others.
    fit: the name in the value of an unknown floor.
    """

    groups: Sequence[str] = ()
    where: Sequence[str] = ()
    pool: bool = False
    drop_lost: bool = False
    fit: str | None = None
    spread: SpreadOptions = field(default_factory=SpreadOptions)


def table_study(path: Path, claim: SingleBound, rows: RowOptions, options: TableOptions) -> Study:
    """Return the study of a file. The claim's `along` names a column, or several to search."""
    named = [name.strip() for name in claim.along.split(",")]
    known = [] if may_be_latex(claim.value) else _named_in(claim.value)  # LaTeX is read by the columns' names
    table = read_table(path, [name for name in (*known, *named) if name not in (ROW, rows.fit)], options)
    claim, readings = _in_plain_form(claim, table, rows.fit)
    if rows.fit:
        value, floor = without_floor(claim.value, rows.fit)
        claim = replace(claim, value=value, label=claim.value, floor=floor)
    wanted = _named_in(claim.value)
    if rows.fit and symbol_name(rows.fit) in map(symbol_name, table.names):
        raise InputError(f"{table.where} has a column {rows.fit}, so --fit needs another name for the floor")
    table, spreading = with_plus_minus_split(table, wanted, rows.spread, options.decimal)
    table = selected(table, rows.where, wanted, named, rows.groups, rows.pool)
    swept = list(map(table.find, [claim.along] if claim.along in table.names else named))
    grouping = list(map(table.find, rows.groups))
    along = {"n" if claim.along.isdecimal() else symbol_name(claim.along): swept[0]}
    symbols = columns_of(table, claim.formulas, along) | (
        along if claim.stated.is_sought and len(swept) == 1 else {}
    )
    measured = measured_in(table, claim.value, [*swept, *grouping, *symbols.values()])
    is_one_column = [measured.name] == list(map(table.label, measured.columns))
    given = [*swept, *grouping, *(measured.columns if is_one_column else ())]
    if len(set(given)) < len(given):
        raise InputError("--value, --along and --group must name different columns")
    names = [_symbol_for(table, column, symbols) for column in swept] if len(swept) > 1 else []
    symbols |= dict(zip(names, swept, strict=False))
    spread = spread_in(table, measured, spreading, [*swept, *grouping, *symbols.values()])
    found = list(groups_of(table, measured, spread, Roles(swept, grouping, symbols), claim, rows.pool))
    claim = replace(
        claim,
        value=measured.name,
        along=table.label(swept[0]),
        drop_lost=rows.drop_lost,
        resolution=measured.resolution,
    )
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
        judged = replace(judged, title=f"{judged.title}, with {left_out}")
    return replace(
        study,
        title=judged.title,
        layout=(judged,),
        note=note,
        warnings=warnings,
        readings=tuple(readings),
        inputs=(path,),
    )


def _named_in(value: str) -> list[str]:
    """Return the names in a formula or a column's name. A pattern has none."""
    formula = as_formula(value)
    return formula.names if formula else [] if "*" in value else [value]


def _in_plain_form(claim: SingleBound, table: Table, fit: str | None) -> tuple[SingleBound, list[str]]:
    """Translate any LaTeX, with the table's columns as the symbols. A column's own name is left as it is."""
    known = {symbol_name(name) for name in (*table.names, *claim.along.split(","), fit) if name}
    value = claim.value if claim.value in table.names else plain_form(claim.value, known)
    translated, readings = claim.in_plain_form(known)
    return replace(translated, value=value), [*reading(claim.value, value), *readings]


def _symbol_for(table: Table, column: int, symbols: Mapping[str, int]) -> str:
    name = next((name for name in symbols if symbols[name] == column), symbol_name(table.label(column)))
    if symbols.get(name, column) != column:
        raise InputError(f"{table.label(column)} and {table.label(symbols[name])} are one symbol; rename one")
    return name
