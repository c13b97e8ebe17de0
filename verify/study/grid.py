"""Where one check, figure or table of a study is measured: its settings, its domain and its trials."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.claims.claim import Measurement
from verify.claims.design import design_of
from verify.claims.domains import Region, Sweep
from verify.claims.places import Place, StudyError, at
from verify.claims.regions import MAX_VARIABLES
from verify.claims.settings import Entries, Entry, StatedSettings
from verify.claims.unknowns import families_at
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.models.model import Kind, Model
from verify.study.domains import direction, open_end, sweep_values, swept, variable_of
from verify.study.inheritance import Item
from verify.study.schema import STATEMENTS, CheckSpec, Scope
from verify.study.unknowns import unknown_of
from verify.verdicts.sequential import EXACT_TRIALS, FIRST_TRIALS, Sampling

BLAMED = ("quantity", "axis", "when", "assumptions", "probability", "references", "for_all")  # for bad input


class Grid:
    """Values are layered: constants, the problem, the domain's ties, and last the changes of a case or claim."""

    def __init__(
        self,
        model: Model,
        item: Item[Scope],
        given: Entries,
        problem: Mapping[str, Any],
        budget: float | None,
    ) -> None:
        """`given` holds the constants, and what a data set brings. `budget` is None unless it is stated."""
        self.model, self._item, self._budget = model, item, budget
        self._check = item.spec if isinstance(item.spec, CheckSpec) else CheckSpec.model_construct()
        self._place = item.place("for_all" if self._check.for_all else "sweep")
        ties = dict(self._check.for_all or item.spec.sweep)
        self._to_zero = next((ties.pop(key) for key in list(ties) if key.lower() == "to_zero"), None)
        if not isinstance(self._to_zero, bool | None):
            raise StudyError(
                (*self._place, "to_zero"), f"must be true or false, got {check.brief(self._to_zero)}"
            )
        if self._check.for_all:
            keys = [key for key, value in ties.items() if isinstance(value, list | tuple | Mapping)]
            if not 1 <= len(keys) <= MAX_VARIABLES:
                raise StudyError(
                    self._place,
                    f"give from 1 to {MAX_VARIABLES} ranges, such as n = [16, inf]; got {len(keys)}",
                )
        else:
            keys = [swept(ties, self._place)[0]]
        sizes = str([list(value.values()) for value in ties.values() if isinstance(value, Mapping)])
        as_typed = {*given, *re.findall(r"\w+", sizes)}
        self._ranges = {
            key if key in as_typed else _spelled(key, list(model.settings)): ties.pop(key) for key in keys
        }
        self._keys = list(
            dict.fromkeys([*model.settings, *given, *(self._ranges if self._check.for_all else ())])
        )
        self._base = given | self.entries(problem, ("problem",)) | self.entries(ties, self._place)

    def entries(self, values: Mapping[str, Any], place: Place) -> Entries:
        """Return some of the study's values under the model's own spellings, and refuse unknown ones."""
        result: Entries = {}
        for key, value in values.items():
            name = _spelled(key, self._keys)
            # The problem may hold a value that the domain replaces; a formula only if other claims can use it.
            is_replaced = place == ("problem",) and (not isinstance(value, str) or self._place != ("sweep",))
            if name in self._ranges and not is_replaced:
                role = "ranges in [for_all]" if self._check.for_all else "is the swept variable"
                raise StudyError((*place, name), f"{role}, so it cannot also be set here")
            if name not in self._keys:
                keys = f"{', '.join(self.model.settings)}, and those of [constants]"
                raise StudyError(
                    (*place, name), f"unknown key{check.suggestion(name, self._keys)}; the keys are {keys}"
                )
            if name in result:
                raise StudyError((*place, name), "is given twice; keep one")
            result[name] = Entry(value, (*place, name))
        return result

    def settings(self, changes: Entries) -> StatedSettings:
        entries = self._base | changes | {name: Entry(None, (*self._place, name)) for name in self._ranges}
        if self._check.is_of_single_runs:
            where = self._item.place("probability")
            entries |= {name: Entry(value, where) for name, value in self.model.single_run.items()}
        return StatedSettings(self.model, entries)

    def measurement(self, changes: Entries, variants: tuple[StatedSettings, ...] = ()) -> Measurement:
        """Return the item's quantity on its domain, with these changes to its settings."""
        settings, stated = self.settings(changes), getattr(self._item.spec, "quantity", None)
        with self._item.at("quantity"):
            quantity = self._item.formula(
                next(iter(self.model.quantities), "value") if stated is None else stated
            )
        domain = self._region(settings.entries) if self._check.for_all else self._sweep(settings.entries)
        measurement = Measurement(
            settings=settings,
            quantity=quantity,
            domain=domain,
            sampling=self._sampling(),
            variants=variants,
            places={key: self._item.place(key) for key in BLAMED},
        )
        if isinstance(domain, Sweep):
            self._check_points(measurement, domain)
        return measurement

    def _sweep(self, entries: Entries) -> Sweep:
        ((variable, listed),) = self._ranges.items()
        kind, limit = self.model.settings.get(variable), open_end(listed, self._check.is_rate)
        with at(*self._place, variable):
            if kind in (Kind.CHOICE, Kind.VECTOR):
                raise InputError("only a number can be swept; put this list in [cases]")
            values = sweep_values(listed, limit, entries)
        with self._item.at("axis"):
            axis = Formula(self._item.spec.axis) if self._item.spec.axis else None
        to_zero = self._to_zero if limit is None else limit == 0
        return Sweep(
            variable=variable,
            positions=tuple({variable: value} for value in sorted(values)),
            to_zero=direction(values, kind, bool(self.model.unlisted)) if to_zero is None else to_zero,
            is_open=limit is not None and self._check.is_rate,
            axis=None if axis and any(name in self.model.quantities for name in axis.names) else axis,
        )

    def _check_points(self, measurement: Measurement, sweep: Sweep) -> None:
        with at(*self._place, sweep.variable):
            points = design_of(measurement).points
            is_same_problem = len({point.setting for point in points}) < len(points)
            if is_same_problem and self._check.probability is None:  # with one, δ may be what is swept
                raise InputError(
                    "two of its values give the same problem; tie a setting to it, or spread them out. "
                    f"After its random stream, the model takes {', '.join(self.model.settings)}"
                )
        if any(low.x >= high.x for low, high in pairwise(points)):
            raise StudyError(self._item.place("axis"), f"must rise with {sweep.variable}")

    def _region(self, entries: Entries) -> Region:
        variables, unknowns = [], []
        for name, stated in self._ranges.items():
            kind = self.model.settings.get(name)
            with at(*self._place, name):
                if not isinstance(stated, Mapping):
                    variables.append(variable_of(name, stated, kind))
                elif kind in (Kind.SIZE, Kind.NUMBER, Kind.SCHEDULE):
                    raise InputError("is a number in this model, so it takes a range such as [16, inf]")
                else:
                    unknowns.append(unknown_of(name, stated))
        self._refuse_idle(entries, {name for each in unknowns for name in each.size_names})
        region = Region(tuple(variables), unknowns=tuple(unknowns))
        with at(*self._place):
            families = families_at(region.unknowns, region.position(region.start), self.model, entries)
        return replace(region, example={name: each.setting(each.typical) for name, each in families.items()})

    def _refuse_idle(self, entries: Entries, in_sizes: set[str]) -> None:
        """Refuse a variable that nothing uses, since it would be reported as covered."""
        stated = [getattr(self._check, key) for key in (*STATEMENTS, "quantity", "probability", "when")]
        if any(map(callable, stated)):
            return
        texts = [
            text for text in (*stated, *(entry.value for entry in entries.values())) if isinstance(text, str)
        ]
        used = {symbol_name(word) for text in texts for word in re.findall(r"[^\W\d][^\W²³¹⁰⁴-⁹]*", text)}
        for name in self._ranges.keys() - used - in_sizes - self.model.settings.keys():
            hint = check.suggestion(name, self.model.settings)
            raise StudyError(
                (*self._place, name), f"is no setting of the model{hint}, and no formula uses it"
            )

    def _sampling(self) -> Sampling:
        """Return the trials. What is stated is used as given, unless a budget is stated too."""
        may_grow = isinstance(self._item.spec, CheckSpec) and self._budget != 0
        is_stated, trials = self._item.states("trials"), self._item.spec.trials
        if not is_stated and self._check.exact:
            trials = EXACT_TRIALS
        elif not is_stated and may_grow:
            trials = FIRST_TRIALS
        is_open = any(open_end(listed, self._check.is_rate) is not None for listed in self._ranges.values())
        return Sampling(
            trials=trials,
            side_trials=self._item.spec.side_trials,
            chooses_trials=not is_stated,
            is_searched=bool(self._check.for_all),
            is_fresh=self._check.fresh and not self._check.for_all,
            may_add_trials=may_grow and not self._check.exact and (bool(self._budget) or not is_stated),
            may_extend=may_grow and not self._check.for_all and (bool(self._budget) or is_open),
        )


def _spelled(key: str, known: list[str]) -> str:
    return key if key in known else next((name for name in known if name.lower() == key.lower()), key)
