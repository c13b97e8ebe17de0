"""An item's cases, each resolved into the subject that is measured."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.checks.path import Path
from verify.formulas.formula import Formula
from verify.formulas.names import display_name, symbol_name
from verify.models.model import Model
from verify.results.paths import without_local_path
from verify.results.records import plain
from verify.study.grid import Grid
from verify.study.items import Item, Layer
from verify.study.places import Place, StudyError
from verify.study.points import Entries
from verify.study.schema import Scope
from verify.verdicts.inquiry import Look


class Choice(NamedTuple):
    """One value of one key of [cases]: a plain value, or a named table of several."""

    key: str
    changes: dict[str, Any]
    name: str
    caption: str
    place: Place
    is_first: bool


Case = tuple[Choice, ...]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A model along a path, and the case that it stands for. `rival` and `variants` are paths with changes."""

    model: Model
    path: Path
    case: Mapping[str, Any] = field(default_factory=dict)
    panel: str = ""
    label: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    rival: Path | None = None
    variants: tuple[Path, ...] = ()

    def at_look(self, look: Look) -> "Subject":
        rival = self.rival and self.rival.at_look(look)
        variants = tuple(path.at_look(look) for path in self.variants)
        return replace(self, path=self.path.at_look(look), rival=rival, variants=variants)

    def extended(self, values: list[float]) -> "Subject":
        variants = tuple(path.extended(values) for path in self.variants)
        return replace(self, path=self.path.extended(values), variants=variants)

    def filled(self, template: str) -> str:
        """Put in the case's name or value for each {key}."""
        words = {name: _short(value) for name, value in self.path.points[0].values.items()} | dict(self.names)
        return re.sub(r"\{(\w+)\}", lambda key: words[one_of("name", symbol_name(key[1]), words)], template)


def count_cases(layer: Layer) -> int:
    return math.prod(len(_listed(values)) for values in layer.spec.cases.values())


def cases_of(layer: Layer) -> Iterator[Case]:
    """Every combination of the layer's lists."""
    place = (*layer.place, "cases")
    choices = (
        [_choice(key, value, place, i == 0) for i, value in enumerate(_listed(values))]
        for key, values in layer.spec.cases.items()
    )
    return product(*choices)


def subject_of(model: Model, grid: Grid, item: Item[Scope], case: Case) -> Subject | None:
    """Return None for a case that `only` leaves out, or that `set` makes the same as an earlier one."""
    of_case: Entries = {}
    fixed: Entries = {}
    for spec, place in item.layers:
        fixed |= grid.entries(spec.set, (*place, "set"))
    beats = getattr(item.spec, "beats", None)
    captions = []
    for choice in case:
        entries = grid.entries(choice.changes, choice.place)
        of_case |= entries
        is_replaced = entries and entries.keys() <= fixed.keys() and not isinstance(beats, dict)
        if not is_replaced:
            captions.append(choice.caption)
        elif not choice.is_first:
            return None
    changes = of_case | fixed
    path = grid.path(changes)
    with item.at("only"):
        if isinstance(item.spec.only, str) and not _is_kept(Formula(item.spec.only, is_test=True), path):
            return None
    rival = grid.path(of_case | grid.entries(beats, item.place("beats"))) if isinstance(beats, dict) else None
    variants = (
        grid.entries(each, item.place("largest_over")) for each in getattr(item.spec, "largest_over", ())
    )
    *outer, inner = captions or [""]
    return Subject(
        model=model,
        path=path,
        case={name: entry.value for name, entry in changes.items()},
        panel=", ".join(outer),
        label=inner,
        names={choice.key: choice.name for choice in case},
        rival=rival,
        variants=tuple(grid.path(changes | each) for each in variants),
    )


def described(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{display_name(name)} = {plain(value)}" for name, value in changes.items())


def _is_kept(test: Formula, path: Path) -> bool:
    answers = {test.value(point.values) for point in path.points}
    if len(answers) > 1:
        raise InputError(f"picks whole cases, but changes with {path.variable}; shorten the sweep instead")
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
