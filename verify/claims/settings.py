"""From a position, such as n = 64, to the model's setting there: by a study's formulas, or from a list."""

import math
import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.claims.places import Place, StudyError, at
from verify.formulas.formula import ONLY_LATEX, Formula, usable
from verify.formulas.names import display_position
from verify.formulas.symbolic import SEQUENCE
from verify.models.model import Kind, Model, Resolved
from verify.running.cells import MAX_SIZE, Setting
from verify.running.instances import ArraySetting, ConvexFunction, is_instance
from verify.verdicts.result import Position

MAX_VECTOR = 10**5
INDEX = "j"  # a formula in it gives a sequence, for j = 1..d


class Entry(NamedTuple):
    """A value or formula that a study gives, and where it does."""

    value: Any
    place: Place


Entries = dict[str, Entry]


@dataclass(frozen=True, eq=False)
class StatedSettings:
    """A model's settings as a study states them. `entries` has each variable too, whose value a position replaces."""

    model: Model
    entries: Entries
    _known: dict[tuple, Resolved] = field(default_factory=dict, init=False, repr=False)

    def at(self, position: Position) -> Resolved:
        """Return the setting and every known value. Raise InputError where the model has no such setting."""
        key = tuple(position.items())
        if key not in self._known:
            here = {name: self.entries[name]._replace(value=value) for name, value in position.items()}
            self._known[key] = resolve(self.model, self.entries | here)
        return self._known[key]


@dataclass(frozen=True, eq=False)
class ListedSettings:
    """The only settings that there are, as in a table, by the values of the variables in their order."""

    model: Model
    listed: Mapping[tuple[float, ...], Resolved]

    def at(self, position: Position) -> Resolved:
        if (key := tuple(position.values())) not in self.listed:
            raise InputError(f"the table has no row at {display_position(position)}")
        return self.listed[key]


Settings = StatedSettings | ListedSettings


def resolve(model: Model, entries: Entries) -> tuple[Setting, dict[str, Any]]:
    """Return one point's setting, and every value that is known there."""
    values = work_out(entries, model.settings, model.defaults)
    try:
        setting, derived = model.resolve({name: values[name] for name in values if name in model.settings})
    except InputError as error:
        named = [entries[word].place for word in str(error).replace(",", " ").split()[:2] if word in entries]
        raise StudyError(named[0] if named else ("problem",), str(error)) from error
    for name, (_, place) in entries.items():
        if name not in model.settings and (name in derived or name in model.quantities):
            raise StudyError(place, "is computed from the problem; choose another name")
        if name in model.idle and place[:1] != ("problem",):
            other, needed = model.idle[name]
            if setting.get(other) != needed:
                raise StudyError(place, f'has no effect without {other} = "{needed}"; set that too')
    return setting, {**derived, **values}


def work_out(entries: Entries, kinds: Mapping[str, Kind], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return each entry's value. A name that is no setting is a number, or a sequence if it is given as one."""
    values = {name: value for name, value in defaults.items() if name not in entries}
    known, own = {*entries, *defaults}, entries.keys() - kinds.keys()
    kinds, formulas = dict(kinds), {}
    for name, (value, place) in entries.items():
        if isinstance(value, Mapping) or is_instance(value):
            with at(*place):
                values[name] = _hashable(value)
            continue
        if name in own and isinstance(value, list | tuple | np.ndarray):
            with at(*place):
                values[name] = tuple(check.finite_array(name, value, 1).tolist())
            continue
        kind = kinds.setdefault(name, Kind.NUMBER)
        with at(*place):
            if not _is_formula(value, kind, {*known, INDEX}):
                values[name] = _literal(name, value, kind)
                continue
            formulas[name] = Formula(value)
        if INDEX in formulas[name].names and INDEX not in known and (kind == Kind.ANY or name in own):
            kinds[name] = Kind.VECTOR
    needs = {
        name: [symbol.removesuffix(SEQUENCE) for symbol in each.symbols]
        + (["d"] if kinds[name] == Kind.VECTOR else [])
        for name, each in formulas.items()
    }
    try:
        order = [name for name in TopologicalSorter(needs).static_order() if name in formulas]
    except CycleError as error:
        circle = error.args[1]
        raise StudyError(entries[circle[0]].place, f"it depends on itself: {' → '.join(circle)}") from None
    for name in order:
        with at(*entries[name].place):
            values[name] = _worked_out(name, formulas[name], kinds[name], values)
    return values


def _is_formula(value: Any, kind: Kind, known: Collection[str]) -> bool:
    if not isinstance(value, str) or kind == Kind.CHOICE:
        return False
    if kind != Kind.ANY:
        return True
    if re.search(rf"{ONLY_LATEX}|^O\(", value):  # a study's LaTeX is translated by now, so this is text
        return False
    try:
        names = Formula(value).names
    except InputError:
        return False
    return not names or any(name.removesuffix(SEQUENCE) in known for name in names)


def _literal(name: str, value: Any, kind: Kind) -> Any:
    if kind == Kind.ANY and isinstance(value, int) and abs(value) > MAX_SIZE:
        raise InputError(
            f"a size may be at most {MAX_SIZE:,}, got {value:,}; if {name} is no size, annotate it as {name}: float"
        )
    if kind not in (Kind.SIZE, Kind.NUMBER, Kind.SCHEDULE):
        return _hashable(value)
    if isinstance(value, list):
        raise InputError("takes one value; put a list in [sweep] or [cases]")
    number = check.real(name, value)
    if kind != Kind.SIZE:
        return number
    if number % 1 or abs(number) > MAX_SIZE:
        raise InputError(f"must be a whole number of at most {MAX_SIZE:,}, got {number:g}")
    return int(number)


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if isinstance(value, Mapping) and value.keys() == {"array"}:
        return ArraySetting.of(check.finite_array("array", value["array"], _depth(value["array"])))
    if isinstance(value, Mapping) and value.keys() == {"knots", "curvatures"}:
        return _convex_function(**value)
    if not isinstance(value, Hashable):
        raise InputError(f"takes a number, text or a list, got {check.brief(value)}")
    return value


def _depth(nested: Any) -> int:
    return 1 + _depth(nested[0]) if isinstance(nested, list | tuple | np.ndarray) and len(nested) else 0


def _convex_function(knots: Any, curvatures: Any) -> ConvexFunction:
    places = check.finite_array("knots", knots, 1) if knots != [] else np.empty(0)
    values = check.finite_array("curvatures", curvatures, 1)
    if len(values) != len(places) + 1 or values.min() < 0 or (np.diff(places) < 0).any():
        raise InputError("needs ascending knots, and one more curvature than knots, none of them negative")
    return ConvexFunction(tuple(places.tolist()), tuple(values.tolist()))


def _worked_out(name: str, formula: Formula, kind: Kind, values: dict[str, Any]) -> Any:
    if kind == Kind.VECTOR:
        return _vector(name, formula, values)
    if kind == Kind.SCHEDULE and "t" in formula.names:
        return formula.with_numbers(
            {known: value for known, value in values.items() if known != "t"}, keeping="t"
        )
    number = formula.value(values)
    if kind == Kind.SIZE:
        return _literal(name, math.floor(number + 0.5) if formula.names else number, kind)
    return whole_if_so(number) if kind == Kind.ANY else number


def whole_if_so(number: float) -> float:
    """Return a whole number as an int, so that a model can use it as a size."""
    return int(number) if number % 1 == 0 and abs(number) <= MAX_SIZE else number


def _vector(name: str, formula: Formula, values: dict[str, Any]) -> tuple[float, ...]:
    numbers = usable(values)
    if "d" not in numbers:
        raise InputError(f"{name} is a formula in {INDEX} = 1..d, so d must be given too")
    d = check.whole("d", whole_if_so(numbers["d"]))
    if d > MAX_VECTOR:
        raise InputError(f"{name} as a formula allows d up to {MAX_VECTOR:,}, got {d}")
    formula.require([*numbers, INDEX])
    entries = np.broadcast_to(formula.at_means({**numbers, INDEX: np.arange(1, d + 1)[:, None]}), d)
    if not np.isfinite(entries).all():
        raise formula.undefined({INDEX: int(np.isfinite(entries).argmin()) + 1})
    return tuple(entries.tolist())
