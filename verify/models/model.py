"""The one interface that every model has, built-in or a user's."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from rfbounds.errors import InputError
from verify.checks.assumption import Assumption
from verify.checks.check import Reading
from verify.checks.path import Path
from verify.checks.series import Series, measure
from verify.results.records import Glossary
from verify.running.cells import Experiment, Setting

Quantity = Callable[[Path], Series]
Resolved = tuple[Setting, Mapping[str, Any]]
Assumptions = Callable[[Path], Iterable[Assumption]]


class Kind(Enum):
    """What a setting takes."""

    SIZE = auto()  # a whole number; one from a formula is rounded
    NUMBER = auto()
    VECTOR = auto()  # a list, or a formula in j = 1..d
    SCHEDULE = auto()  # a number, or a formula in the step t
    CHOICE = auto()  # a name, a switch or a function; never a formula
    ANY = auto()  # whatever the study gives


class Pooled(NamedTuple):
    """How such a constant is measured, and the assumption that one number will do."""

    quantity: Quantity
    is_bounded: Assumptions


@dataclass(frozen=True, kw_only=True)
class Model:
    """Settings and a random stream in, named quantities out.

    settings, defaults: what a study can set, and the values that need not be set.
    resolve: checks one point's values. It returns the setting to measure at, and any numbers that follow.
    quantities: the first is the default. `unlisted` takes any other name, where only a run can tell them.
    pooled: those that a bound takes as one number for the whole path.
    assumptions: by the names that a claim can list. `assumptions = true` takes them all.
    reference: a quantity's expected curve, if it is known on this path. It goes as far in n as `horizon`.
    untrained: the quantity that stands for each risk before any training. Others `start_at_zero`.
    idle: settings that have no effect unless another has a certain value.
    single_run: the settings under which a trial is one run, where it could otherwise average several.
    is_continuous: no quantity takes a rare value beside a usual one, so trials that agree are exact.
    remarks: what a reader should be told of a bound on these quantities.
    notation: what its settings and quantities mean.
    """

    settings: Mapping[str, Kind]
    quantities: Mapping[str, Quantity]
    resolve: Callable[[Mapping[str, Any]], Resolved] = lambda values: (Setting(values), {})
    defaults: Mapping[str, Any] = field(default_factory=dict)
    unlisted: Callable[[str], Quantity] | None = None
    pooled: Mapping[str, Pooled] = field(default_factory=dict)
    assumptions: Mapping[str, Assumptions] = field(default_factory=dict)
    reference: Callable[[str, Path], Series | None] = lambda name, path: None
    horizon: int = 10**4
    untrained: Mapping[str, str] = field(default_factory=dict)
    start_at_zero: tuple[str, ...] = ()
    idle: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    single_run: Mapping[str, Any] = field(default_factory=dict)
    is_continuous: bool = False
    remarks: Callable[[Collection[str], Path], Iterable[Reading]] = lambda names, path: ()
    notation: Glossary | None = None


def measured_by(
    experiment: Experiment, *names: str, family: str = "", needs: Iterable[str] = ()
) -> dict[str, Quantity]:
    """Quantities that an experiment gives at the path's own settings, as `family.name` if there is a family."""

    def quantity(name: str) -> Quantity:
        def series(path: Path) -> Series:
            require(path.settings[0], *needs)
            return measure(path, experiment, name)

        return series

    return {f"{family}.{name}" if family else name: quantity(name) for name in names}


def require(values: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if name not in values:
            raise InputError(f"{name} is not set; give it a value in [problem], or tie it to another setting")


def only(values: Mapping[str, Any], names: Iterable[str]) -> Setting:
    return Setting({name: values[name] for name in names if name in values})
