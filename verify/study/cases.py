"""An item's cases, each resolved into what is measured."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.claims.claim import Measurement
from verify.claims.design import Design, design_of
from verify.claims.domains import Region, Scatter
from verify.claims.places import Place, StudyError
from verify.claims.settings import Entries, StatedSettings
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.report.words.statements import described
from verify.results.paths import without_local_path
from verify.study.grid import Grid
from verify.study.inheritance import Item, Layer
from verify.study.schema import Scope


class Choice(NamedTuple):
    """One value of one key of [cases]: a plain value, or a named table of several."""

    key: str
    changes: dict[str, Any]
    name: str
    caption: str
    place: Place
    is_first: bool


Choices = tuple[Choice, ...]


@dataclass(frozen=True, kw_only=True)
class Case:
    """What is measured in one case, the `changes` that make it, and its names. `rival` has those of `beats`."""

    measurement: Measurement
    choices: Choices
    changes: Mapping[str, Any]
    panel: str
    label: str
    rival: StatedSettings | None

    @cached_property
    def design(self) -> Design:
        """Its first points; in a region, the start."""
        domain = self.measurement.domain
        points = Scatter([domain.first]) if isinstance(domain, Region) else domain
        return design_of(replace(self.measurement, domain=points))

    def filled(self, template: str, point: int = 0) -> str:
        """Put in the case's name, or its value at a point, for each {key}."""
        words = {name: _short(value) for name, value in self.design.points[point].values.items()}
        words |= {choice.key: choice.name for choice in self.choices}
        return re.sub(r"\{(\w+)\}", lambda key: words[one_of("name", symbol_name(key[1]), words)], template)


def count_cases(layer: Layer) -> int:
    return math.prod(len(_listed(values)) for values in layer.spec.cases.values())


def choices_of(layer: Layer) -> Iterator[Choices]:
    """Yield every combination of the layer's lists."""
    place = (*layer.place, "cases")
    choices = (
        [_choice(key, value, place, i == 0) for i, value in enumerate(_listed(values))]
        for key, values in layer.spec.cases.items()
    )
    return product(*choices)


def case_of(grid: Grid, item: Item[Scope], choices: Choices) -> Case | None:
    """Return the case; None if `only` leaves it out, or `set` makes it the same as an earlier one."""
    chosen: Entries = {}
    fixed: Entries = {}
    for spec, place in item.layers:
        fixed |= grid.entries(spec.set, (*place, "set"))
    beats = getattr(item.spec, "beats", None)
    captions = []
    for choice in choices:
        entries = grid.entries(choice.changes, choice.place)
        chosen |= entries
        is_replaced = entries and entries.keys() <= fixed.keys() and not isinstance(beats, dict)
        if not is_replaced:
            captions.append(choice.caption)
        elif not choice.is_first:
            return None
    changes = chosen | fixed
    variants = (
        grid.entries(each, item.place("largest_over")) for each in getattr(item.spec, "largest_over", ())
    )
    *outer, inner = captions or [""]
    case = Case(
        measurement=grid.measurement(changes, tuple(grid.settings(changes | each) for each in variants)),
        choices=choices,
        changes={name: entry.value for name, entry in changes.items()},
        panel=", ".join(outer),
        label=inner,
        rival=grid.settings(chosen | grid.entries(beats, item.place("beats")))
        if isinstance(beats, dict)
        else None,
    )
    with item.at("only"):
        is_kept = not isinstance(item.spec.only, str) or _is_kept(
            Formula(item.spec.only, is_test=True), case.design
        )
    return case if is_kept else None


def _is_kept(test: Formula, design: Design) -> bool:
    answers = {test.value(point.values) for point in design.points}
    if len(answers) > 1:
        raise InputError(f"picks whole cases, but changes with {design.variable}; shorten the sweep instead")
    return bool(answers.pop())


def _listed(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]


def _choice(key: str, value: Any, place: Place, is_first: bool) -> Choice:
    if not isinstance(value, dict):
        return Choice(key, {key: value}, _short(value), described({key: value}), place, is_first)
    changes = {symbol_name(name): item for name, item in value.items()}
    name = changes.pop("name", None)
    if not isinstance(name, str | None):
        raise StudyError((*place, key), f"a case's name must be text, got {name!r}")
    caption = described(changes) if name is None else name
    return Choice(key, changes, caption, caption, (*place, key), is_first)


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return without_local_path(str(getattr(value, "__name__", value)))
