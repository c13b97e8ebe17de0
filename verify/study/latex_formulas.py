"""The formulas of a study's keys, with any that are in LaTeX put into the plain grammar."""

import re
from collections.abc import Callable, Collection, Iterator, MutableMapping, MutableSequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from rfbounds.errors import InputError
from verify.claims.places import Place, StudyError
from verify.formulas.formula import Formula, may_be_latex, plain_form, reading
from verify.formulas.names import symbol_name
from verify.formulas.symbolic import SEQUENCE
from verify.models.model import Kind, Model
from verify.study.schema import STATEMENTS, Scope, StudySpec
from verify.study.unknowns import shapes_of

STATED = {*STATEMENTS, "quantity", "when", "probability"} - {"shape"}
VARIED = {"sweep", "for_all", "cases", "set", "largest_over"}
NAMING = {*VARIED, "problem", "constants"}
FORMULA_KEYS = {*STATED, *NAMING, "at", "axis", "only", "predicted", "references", "parts"}


class KeyValue(NamedTuple):
    """One value under a `key` of ours, which `holder[name]` reads and writes."""

    key: str
    place: Place
    holder: Any
    name: str | int

    @property
    def value(self) -> Any:
        return self.holder[self.name]


def translate_latex(study: StudySpec, model_of: Callable[[Any], Model]) -> list[str]:
    """Rewrite the study's formulas in place, and return how each was read."""
    pairs = list(_key_values(vars(study), ()))
    typed = [
        each
        for each in pairs
        if each.key in FORMULA_KEYS and isinstance(each.value, str) and may_be_latex(each.value)
    ]
    if not typed:
        return []
    known, choices = _names(pairs, NAMING) | {"j", "t"}, {"name"}
    for scope in (study, *(each.value for each in pairs if isinstance(each.value, Scope))):
        if scope is study or "model" in scope.model_fields_set:
            with suppress(InputError):  # it is refused later, with its place
                model = model_of(scope.model)
                known |= {*model.settings, *model.quantities, *model.derived}
                choices |= {name for name, kind in model.settings.items() if kind == Kind.CHOICE}
    readings = []
    for pair in typed:
        if pair.key not in NAMING:
            plain = _of_a_formula(study, pair, known)
        elif not choices.isdisjoint(pair.place[-2:]) or not (plain := _of_a_setting(pair.value, known)):
            continue
        readings += reading(pair.value, plain)
        pair.holder[pair.name] = plain
    return list(dict.fromkeys(readings))


def _of_a_formula(study: StudySpec, pair: KeyValue, known: Collection[str]) -> str:
    section, index, *_ = (*pair.place, None)
    claim = study.claims[index] if section == "claims" and isinstance(index, int) else None
    try:
        return plain_form(pair.value, known, shapes_of(study, (claim and claim.for_all) or study.for_all))
    except InputError as cause:
        error = StudyError(pair.place, str(cause))
        raise (error.in_claim(claim.id) if claim and claim.id else error) from None


def _of_a_setting(text: str, known: Collection[str]) -> str:
    """Return nothing unless it is a formula in the known symbols, since a setting may be any text, such as a path."""
    with suppress(InputError):
        formula = Formula(plain := plain_form(text, known))
        if text.count("$") in (0, 2) and not formula.is_big_o:
            formula.require([*known, *(name + SEQUENCE for name in known)])
            return plain
    return ""


def stated_constants(study: StudySpec) -> Collection[str]:
    """Return the constants that a reader meets: those in a statement or in another of them, which nothing varies."""
    pairs = list(_key_values(vars(study), ()))
    texts = [each.value for each in pairs if each.key in STATED and isinstance(each.value, str)]
    found: set[str] = set()
    while texts:
        for name in set(map(symbol_name, re.findall(r"\w+", texts.pop()))) & study.constants.keys() - found:
            found.add(name)
            texts.append(str(study.constants[name]))
    return found - _names(pairs, VARIED)


def _names(pairs: list[KeyValue], keys: Collection[str]) -> set[str]:
    return {
        symbol_name(each.name) for each in pairs if each.key in keys and isinstance(each.name, str)
    } - set(keys)


def _key_values(holder: Any, place: Place, key: str = "") -> Iterator[KeyValue]:
    for index in list(holder) if isinstance(holder, MutableMapping) else range(len(holder)):
        value, here = holder[index], (*place, index)
        yield KeyValue(key or str(index), here, holder, index)
        if isinstance(value, BaseModel):
            yield from _key_values(vars(value), here)
        elif isinstance(value, MutableMapping | MutableSequence):
            yield from _key_values(value, here, key or str(index))
