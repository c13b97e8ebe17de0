"""A study's sweep, resolved into paths."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.checks.path import Path, Point
from verify.formulas.formula import Formula
from verify.models.model import Kind, Model
from verify.study.items import Item
from verify.study.places import Place, StudyError, at
from verify.study.points import Entries, Entry, resolve, whole_if_so
from verify.study.schema import CheckSpec, Scope
from verify.verdicts.inquiry import EXACT_TRIALS, FIRST_TRIALS

MAX_POINTS, MAX_DOUBLINGS = 100, 30
FIRST_POINTS = 5  # of an open sweep that gives only its start


def swept(sweep: Mapping[str, Any], place: Place) -> tuple[str, list[Any] | dict[str, Any]]:
    """Return the one key that holds a list or a range."""
    keys = [name for name, value in sweep.items() if isinstance(value, list | dict)]
    if len(keys) != 1:
        got = " and ".join(keys) or "none"
        raise StudyError(
            place, f"give one list, such as n = [16, 32, 64, 128], got {got}; other lists go in [cases]"
        )
    return keys[0], sweep[keys[0]]


def _open_end(listed: list[Any] | dict[str, Any], is_rate: bool) -> float | None:
    """The limit of an open sweep: inf or 0. Only in a rate is a listed 0 no value to measure at."""
    if isinstance(listed, dict):
        return listed["to"] if set(listed) == {"from", "to"} and listed["to"] in (0, math.inf) else None
    return listed[-1] if listed and (listed[-1] == math.inf or (is_rate and listed[-1] == 0)) else None


class Grid:
    """Values are layered: constants, the problem, the sweep's ties, and last the changes of a case or claim."""

    def __init__(
        self,
        model: Model,
        item: Item[Scope],
        given: Entries,
        problem: Mapping[str, Any],
        budget: float | None,
        place: Place | None = None,
    ) -> None:
        """`given` holds the constants, and what a data set brings. `budget` is None unless it is stated."""
        self._budget = budget
        self._model, self._item, self._place = model, item, place or item.place("sweep")
        self._keys = [*model.settings, *(name for name in given if name not in model.settings)]
        ties = dict(item.spec.sweep)
        self._to_zero = next((ties.pop(key) for key in list(ties) if key.lower() == "to_zero"), None)
        if not isinstance(self._to_zero, bool | None):
            raise StudyError(
                (*self._place, "to_zero"), f"must be true or false, got {check.brief(self._to_zero)}"
            )
        key, self._listed = swept(ties, self._place)
        del ties[key]
        self._check = item.spec if isinstance(item.spec, CheckSpec) else CheckSpec.model_construct()
        self._is_rate = self._check.is_rate
        self._limit = _open_end(self._listed, self._is_rate)
        self._variable = key if key in given else self._spelled(key, list(model.settings))
        self._base = given | self.entries(problem, ("problem",)) | self.entries(ties, self._place)
        with at(*item.place("axis")):
            axis = Formula(item.spec.axis) if item.spec.axis else None
        self._axis = None if axis and any(name in model.quantities for name in axis.names) else axis

    def entries(self, values: Mapping[str, Any], place: Place) -> Entries:
        result: Entries = {}
        for key, value in values.items():
            name = self._spelled(key, self._keys)
            # The problem may hold a value that the sweep replaces; a formula only if other claims can use it.
            is_replaced = place == ("problem",) and (not isinstance(value, str) or self._place != ("sweep",))
            if name == self._variable and not is_replaced:
                raise StudyError((*place, name), "is the swept variable, so it cannot also be set here")
            if name not in self._keys:
                keys = f"{', '.join(self._model.settings)}, and those of [constants]"
                hint = check.suggestion(name, self._keys)
                raise StudyError((*place, name), f"unknown key{hint}; the keys are {keys}")
            if name in result:
                raise StudyError((*place, name), "is given twice; keep one")
            result[name] = Entry(value, (*place, name))
        return result

    def layered(self, changes: Entries) -> Entries:
        entries = self._base | changes
        if self._check.is_of_single_runs:
            where = self._item.place("probability")
            entries |= {name: Entry(value, where) for name, value in self._model.single_run.items()}
        return entries

    def path(self, changes: Entries) -> Path:
        entries, place = self.layered(changes), (*self._place, self._variable)

        def rule(value: float) -> Point:
            setting, values = resolve(self._model, entries | {self._variable: Entry(value, place)})
            with at(*self._item.place("axis")):
                return Point(self._axis.value(values) if self._axis else value, setting, values)

        with at(*place):
            values = self._values(entries)
            points = tuple(map(rule, sorted(values)))
            is_same_problem = len({point.setting for point in points}) < len(points)
            if is_same_problem and self._check.probability is None:  # with one, δ may be what is swept
                raise InputError(
                    "two of its values give the same problem; tie a setting to it, or spread them out. "
                    f"After its random stream, the model takes {', '.join(self._model.settings)}"
                )
        if any(low.x >= high.x for low, high in pairwise(points)):
            raise StudyError(self._item.place("axis"), f"must rise with {self._variable}")
        # What is stated is used as given, unless a budget is stated too.
        may_grow = isinstance(self._item.spec, CheckSpec) and self._budget != 0
        is_stated, trials = self._item.states("trials"), self._item.spec.trials
        if not is_stated and self._check.exact:
            trials = EXACT_TRIALS
        elif not is_stated and may_grow:
            trials = FIRST_TRIALS
        return Path(
            variable=self._variable,
            along=str(self._axis or self._variable),
            points=points,
            trials=trials,
            side_trials=self._item.spec.side_trials,
            to_zero=self._direction(values),
            rule=rule,
            chooses_trials=not is_stated,
            is_open=self._limit is not None and self._is_rate,
            may_add_trials=may_grow and not self._check.exact and (bool(self._budget) or not is_stated),
            may_extend=may_grow and (bool(self._budget) or self._limit is not None),
        )

    @staticmethod
    def _spelled(key: str, known: list[str]) -> str:
        return key if key in known else next((name for name in known if name.lower() == key.lower()), key)

    def _values(self, entries: Entries) -> list[float]:
        if self._model.settings.get(self._variable) in (Kind.CHOICE, Kind.VECTOR):
            raise InputError("only a number can be swept; put this list in [cases]")
        listed = self._listed
        if self._limit is not None:
            listed = [listed["from"]] if isinstance(listed, dict) else listed[:-1]
        if isinstance(listed, dict):
            return self._doublings(listed, entries)
        if not 1 <= len(listed) <= MAX_POINTS:
            raise InputError(f"give from 1 to {MAX_POINTS} values, got {len(listed)}")
        values = [self._number(value, entries) for value in listed]
        if self._limit is not None:
            factor = 2 if self._limit else 0.5
            end = check.positive("the start of an open sweep", (max if self._limit else min)(values))
            values += [whole_if_so(end * factor**k) for k in range(1, FIRST_POINTS - len(values) + 1)]
        if len(set(values)) < len(values):
            raise InputError(f"its values must be distinct, got {check.brief(self._listed)}")
        return values

    def _doublings(self, ends: dict[str, Any], entries: Entries) -> list[float]:
        if set(ends) != {"from", "to"}:
            raise InputError(f"a range is written {{ from = 16, to = 512 }}, got {check.brief(ends)}")
        first, last = (self._number(ends[end], entries) for end in ("from", "to"))
        doublings = math.log2(check.positive("to", last)) - math.log2(check.positive("from", first))
        if abs(doublings) > MAX_DOUBLINGS:
            raise InputError(f"a range may span {MAX_DOUBLINGS} doublings, got {abs(doublings):.0f}")
        factor = 2 if doublings > 0 else 0.5
        return [whole_if_so(first * factor**k) for k in range(math.floor(abs(doublings) + 1e-9) + 1)]

    def _number(self, value: Any, entries: Entries) -> float:
        """A formula here can use whatever is given as a plain number."""
        if not isinstance(value, str):
            check.real("each value", value)
            return value
        return whole_if_so(Formula(value).value({name: entry.value for name, entry in entries.items()}))

    def _direction(self, values: list[float]) -> bool | None:
        """Whether the variable tends to 0. Sizes grow, and anything else tends to 0 if its list descends."""
        kind = self._model.settings.get(self._variable)
        if self._limit is not None:
            return self._limit == 0
        if self._to_zero is not None or kind == Kind.SIZE:
            return bool(self._to_zero)
        if values == sorted(values, reverse=True):
            is_users_size = self._model.unlisted and min(values) >= 1  # perhaps, listed from the largest
            return None if is_users_size else True
        may_be_size = kind not in (Kind.NUMBER, Kind.SCHEDULE) and all(value % 1 == 0 for value in values)
        return False if may_be_size else None
