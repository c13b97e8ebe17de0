"""A study's sweep and cases, resolved into settings."""

import math
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any, NamedTuple

from rfbounds.datasets import Dataset
from rfbounds.model import validation as check
from verify.checks.series import Sweep
from verify.custom.quantities import MEASURED
from verify.custom.schema import Place, StudyError, StudySpec, at
from verify.experiments.problems import ARGUMENTS, problem_of, setting_of
from verify.experiments.risk import RISK
from verify.formula import Formula
from verify.running.cells import Setting

MAX_POINTS, MAX_SETTINGS, MAX_SIZE, MAX_SPECTRUM = 100, 5000, 10**9, 10**5
WHOLE = ("n", "m", "d", "batch", "epochs", "noise_draws", "covariance_samples")
NUMERIC = (*WHOLE, "gamma0", "zeta", "tau", "init_noise", "tail", "momentum")
KEYS = tuple(dict.fromkeys((*ARGUMENTS, *NUMERIC)))
_NEEDS = {"tail": ("output", "tail"), "init_noise": ("init", "min-norm")}


class Entry(NamedTuple):
    value: Any
    place: Place


Entries = dict[str, Entry]


class Grid:
    """Values are layered: constants, the problem, the sweep's ties, the case, and last a claim's own."""

    def __init__(self, spec: StudySpec, data: Dataset | None) -> None:
        self._trials, self._constants, sweep = spec.trials, set(spec.constants), dict(spec.sweep)
        if clash := self._constants & {*KEYS}:
            raise StudyError(("constants", min(clash)), "is a setting of the problem; move it to [problem]")
        for section in ("constants", "sweep"):
            if clash := {"p", *MEASURED} & set(getattr(spec, section)):
                raise StudyError((section, min(clash)), "is computed from the problem; choose another name")
        self.to_zero = sweep.pop("to_zero", None)
        if not isinstance(self.to_zero, bool | None):
            raise StudyError(("sweep", "to_zero"), f"must be true or false, got {check.brief(self.to_zero)}")
        swept = [name for name, value in sweep.items() if isinstance(value, list)]
        if len(swept) != 1:
            got = " and ".join(swept) or "none"
            raise StudyError(
                ("sweep",),
                f"give one list, such as n = [16, 32, 64, 128], got {got}; other lists go in [cases]",
            )
        self.along, listed = swept[0], sweep.pop(swept[0])
        self.values = self._checked_values(listed)
        if self.to_zero is None and (self.along in WHOLE or listed == self.values[::-1]):
            self.to_zero = self.along not in WHOLE
        self._cases = {
            name: value if isinstance(value, list) else [value] for name, value in spec.cases.items()
        }
        self.entries(self._cases, "cases")
        self._base = {name: Entry(value, ("constants", name)) for name, value in spec.constants.items()}
        self._base |= {"data": Entry(data, ("data",))} if data else {}
        self._base |= self.entries(spec.problem, "problem") | self.entries(sweep, "sweep")
        self.size = len(self.values) * math.prod(map(len, self._cases.values()))
        if not 0 < self.size * len(spec.claims) <= MAX_SETTINGS:
            count = f"{self.size * len(spec.claims):,} settings (points × cases × claims)"
            raise StudyError(("cases",), f"the study has {count}, and must have from 1 to {MAX_SETTINGS:,}")

    def entries(self, values: Mapping[str, Any], *place: str | int) -> Entries:
        for name, value in values.items():
            if name == self.along and (place != ("problem",) or isinstance(value, str)):
                raise StudyError((*place, name), "is the swept variable, so it cannot also be set here")
            if name not in (*KEYS, *self._constants):
                hint = check.suggestion(name, [*KEYS, *sorted(self._constants)])
                keys = f"{', '.join(KEYS)}, and those of [constants]"
                raise StudyError((*place, name), f"unknown key{hint}; the keys are {keys}")
        return {name: Entry(value, (*place, name)) for name, value in values.items()}

    def cases(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self._cases, values, strict=True)) for values in product(*self._cases.values()))

    def sweep(self, changes: Entries, values: list[float] | None = None) -> Sweep:
        ticks = tuple(values or self.values)
        points = [
            resolve(self._base | changes | {self.along: Entry(x, ("sweep", self.along))}) for x in ticks
        ]
        settings, symbols = zip(*points, strict=True)
        if len(set(settings)) < len(settings):
            raise StudyError(
                ("sweep", self.along),
                "two of its values give the same problem; tie a setting to it, or spread them out",
            )
        return Sweep(RISK, settings, self.along, self._trials, bool(self.to_zero), ticks, symbols)

    def _checked_values(self, listed: list[Any]) -> list[float]:
        with at("sweep", self.along):
            if self.along in KEYS and self.along not in NUMERIC:
                raise ValueError("only a number can be swept; put this list in [cases]")
            if not 1 <= len(listed) <= MAX_POINTS:
                raise ValueError(f"give from 1 to {MAX_POINTS} values, got {len(listed)}")
            values = [
                check.real("each value", Formula(x).value() if isinstance(x, str) else x) for x in listed
            ]
            if len(set(values)) < len(values):
                raise ValueError(f"its values must be distinct, got {check.brief(listed)}")
        return sorted(values)


def resolve(entries: Entries) -> tuple[Setting, dict[str, float]]:
    """Return one point's setting, and every number that a formula can use there."""
    data = entries["data"].value if "data" in entries else None
    numbers: dict[str, float] = {"d": data.X.shape[1]} if isinstance(data, Dataset) else {}
    numbers |= _numbers(
        {name: e for name, e in entries.items() if name in NUMERIC or name not in KEYS}, numbers
    )
    arguments = {name: entry.value for name, entry in entries.items() if name in KEYS} | numbers
    for name in ("n", "m"):
        if name not in numbers:
            raise StudyError(("problem",), f'{name} is not set; give it a number, or tie it as in m = "2*n"')
    try:
        if isinstance(arguments.get("spectrum"), str):
            formula, d = Formula(arguments["spectrum"]), check.whole("d", numbers.get("d"))
            if d > MAX_SPECTRUM:
                raise ValueError(f"spectrum as a formula allows d up to {MAX_SPECTRUM:,}, got {d}")
            arguments["spectrum"] = [formula.value(**numbers | {"j": j}) for j in range(1, d + 1)]
        problem = problem_of(arguments)
        extras = {
            name: check.whole(name, numbers[name])
            for name in ("noise_draws", "covariance_samples")
            if name in numbers
        }
    except ValueError as error:
        named = [entries[word].place for word in str(error).replace(",", " ").split()[:2] if word in entries]
        raise StudyError(named[0] if named else ("problem",), str(error)) from error
    for name, (other, needed) in _NEEDS.items():
        varied = name in entries and entries[name].place[:1] != ("problem",)
        if varied and not (isinstance(getattr(problem, other), str) and getattr(problem, other) == needed):
            raise StudyError(entries[name].place, f'has no effect without {other} = "{needed}"; set that too')
    symbols = {name: getattr(problem, name) for name in (*NUMERIC, "p") if hasattr(problem, name)}
    return Setting(setting_of(problem), **extras), numbers | symbols


def _numbers(entries: Entries, given: dict[str, float]) -> dict[str, float]:
    formulas, numbers = {}, dict(given)
    for name, (value, place) in entries.items():
        with at(*place):
            if isinstance(value, list):
                raise ValueError("takes one value; put a list in [sweep] or [cases]")
            formulas[name] = Formula(value if isinstance(value, str) else check.real(name, value))
            formulas[name].require([*given, *entries])
    try:
        order = list(
            TopologicalSorter({name: formula.names for name, formula in formulas.items()}).static_order()
        )
    except CycleError as error:
        circle = error.args[1]
        raise StudyError(entries[circle[0]].place, f"it depends on itself: {' → '.join(circle)}") from None
    for name in (name for name in order if name in formulas):
        with at(*entries[name].place):
            number = formulas[name].value(**numbers)
            if name in WHOLE and (abs(number) > MAX_SIZE or (number % 1 and not formulas[name].names)):
                raise ValueError(f"must be a whole number of at most {MAX_SIZE:,}, got {number:g}")
            numbers[name] = math.floor(number + 0.5) if name in WHOLE else number
    return numbers
