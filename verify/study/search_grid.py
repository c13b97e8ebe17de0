"""A study's [for_all], resolved into points, and written out again as a plain sweep."""

import pathlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomli_w

from rfbounds.model.validation import suggestion
from verify.checks.path import Path, Point
from verify.formulas.names import symbol_name
from verify.models.model import Model
from verify.results.ledger import STUDY_MARK
from verify.study.axes import MAX_VARIABLES, axis_of
from verify.study.grid import Grid
from verify.study.items import Item
from verify.study.places import StudyError, at
from verify.study.points import Entries, Entry, resolve
from verify.study.schema import STATEMENTS, CheckSpec, DataSpec, StudySpec

KEPT = (*STATEMENTS, "quantity", "probability", "statistic", "exact", "when", "assumptions", "predict_to")


class SearchGrid(Grid):
    """Its paths have one point, where every variable starts, and can `locate` any other."""

    def __init__(
        self,
        model: Model,
        item: Item[CheckSpec],
        given: Entries,
        problem: Mapping[str, Any],
        study: StudySpec,
        data_files: Mapping[str, pathlib.Path],
    ) -> None:
        self._data_files = {key: str(path) for key, path in data_files.items()}
        self._study, self._where = study, item.place("for_all")
        ranges = {key: value for key, value in item.spec.for_all.items() if isinstance(value, list | tuple)}
        if not 1 <= len(ranges) <= MAX_VARIABLES:
            problem_with = f"give from 1 to {MAX_VARIABLES} ranges, such as n = [16, inf]; got {len(ranges)}"
            raise StudyError(self._where, problem_with)
        self.axes = []
        for key, stated in ranges.items():
            name = key if key in given else self._spelled(key, list(model.settings))
            with at(*self._where, key):
                self.axes.append(axis_of(name, stated, model.settings.get(name)))
        self._starts = {axis.name: Entry(axis.start, (*self._where, axis.name)) for axis in self.axes}
        problem = {name: value for name, value in problem.items() if name not in self._starts}
        ties = {key: value for key, value in item.spec.for_all.items() if key not in ranges}
        first = self.axes[0]
        swept = item.changed(sweep={first.name: [first.start], **ties})
        super().__init__(model, swept, given | self._starts, problem, study.budget, self._where)

    def path(self, changes: Entries) -> Path:
        for name in changes.keys() & self._starts.keys():
            raise StudyError(changes[name].place, "ranges in [for_all], so it cannot also be set here")
        entries = self.layered(changes)
        self._refuse_idle(entries)

        def locate(values: Mapping[str, float]) -> Point:
            here = {name: self._starts[name]._replace(value=value) for name, value in values.items()}
            return Point(1, *resolve(self._model, entries | here))

        path = super().path(changes | self._starts)
        return replace(path, rule=None, locate=locate, to_zero=False, may_extend=False)

    def _refuse_idle(self, entries: Entries) -> None:
        """A variable that nothing uses would be reported as covered."""
        stated = [
            *(getattr(self._item.spec, key) for key in KEPT),
            *(entry.value for entry in entries.values()),
        ]
        if any(map(callable, (getattr(self._item.spec, key) for key in STATEMENTS))):
            return
        used = {
            symbol_name(word)
            for text in stated
            if isinstance(text, str)
            for word in re.findall(r"[^\W\d][^\W²³¹⁰⁴-⁹]*", text)
        }
        for name in self._starts.keys() - used - self._model.settings.keys():
            hint = suggestion(name, self._model.settings)
            raise StudyError(
                (*self._where, name), f"is no setting of the model{hint}, and no formula uses it"
            )

    def _data_section(self, data: DataSpec) -> dict[str, Any]:
        return data.model_dump(exclude_unset=True, exclude_none=True) | self._data_files | {"profile": False}

    def as_sweep(
        self, case: Mapping[str, Any], fixed: Mapping[str, Any], variable: str, values: list[float]
    ) -> str:
        """A study file with the same claim on one path; empty if it would have to hold a function."""
        stated = {name: entry.value for name, entry in self._base.items() if entry.place != ("data",)}
        entries = {name: value for name, value in {**stated, **case, **fixed}.items() if name != variable}
        spec, data = self._item.spec, self._study.data
        claim = {
            key: getattr(spec, key)
            for key in KEPT
            if self._item.states(key) and getattr(spec, key) is not None
        }
        study = {
            "title": "A counterexample",
            **({"model": spec.model} if isinstance(spec.model, str) else {}),
            **({"data": self._data_section(data)} if data else {}),
            "constants": {name: value for name, value in entries.items() if name not in self._model.settings},
            "problem": {name: value for name, value in entries.items() if name in self._model.settings},
            "sweep": {variable: values, "to_zero": values[-1] < values[0]},
            "claims": [{"id": "counterexample", **claim}],
        }
        try:
            text = tomli_w.dumps({key: value for key, value in study.items() if value})
        except TypeError:
            return ""
        return f"{STUDY_MARK}{'' if 'model' in study else ' Run it with your --model.'}\n{text}"
