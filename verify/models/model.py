"""The one interface that every model has, built-in or a user's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from rfbounds.errors import InputError
from verify.results.records import Glossary
from verify.results.verdict import Status
from verify.running.cells import Experiment, Setting
from verify.verdicts.intervals import Rows

Resolved = tuple[Setting, Mapping[str, Any]]


class Kind(Enum):
    """What a setting takes."""

    SIZE = auto()  # a whole number; one from a formula is rounded
    NUMBER = auto()
    VECTOR = auto()  # a list, or a formula in j = 1..d
    SCHEDULE = auto()  # a number, or a formula in the step t
    CHOICE = auto()  # a name, a switch or a function; never a formula
    ANY = auto()  # whatever the study gives


class Point(NamedTuple):
    """A setting to measure at. `x` is its place among others, and `values` has every number known there by name."""

    x: float
    setting: Setting
    values: Mapping[str, Any]


Points = Sequence[Point]


@dataclass(frozen=True)
class Output:
    """What an experiment calls `name`, at one setting for each of some points, or for just the first few.

    on_the_side: it gets the few trials of a constant, and not the claim's. `trials` fixes their number.
    """

    experiment: Experiment
    name: str
    settings: Sequence[Setting]
    on_the_side: bool = False
    trials: int | None = None


@dataclass(frozen=True)
class Combined:
    """A function of some outputs, each as an array of shape (points, trials)."""

    function: Callable[..., Rows]
    outputs: Sequence[Output]


@dataclass(frozen=True)
class Quantity:
    """Something that a formula can name. Each function takes some points, and may refuse them with InputError.

    source: where its trials come from.
    reference: its expected values, if they are known there.
    pooled: what stands for it in a bound, which takes the largest mean as one constant. The assumption
        `bounded_by` says whether that is fair.
    untrained: the quantity that gives it before any training. One that `starts_at_zero` has none.
    leaves_out: a part of the error that it does not count, of which a reader is told if it is the larger.
    """

    source: Callable[[Points], Output | Combined]
    reference: Callable[[Points], Output | None] = lambda points: None
    pooled: Callable[[Points], Output] | None = None
    bounded_by: str = ""
    untrained: str = ""
    starts_at_zero: bool = False
    leaves_out: Callable[[Points], Output | None] = lambda points: None


class Assessment(NamedTuple):
    """What is known of an assumption, and the measured value that says so."""

    status: Status
    value: str


@dataclass(frozen=True)
class Assumption:
    """A condition on some points. `assess` takes the trials of each output, as an array (points, trials)."""

    name: str
    assess: Callable[..., Assessment]
    outputs: Sequence[Output] = ()


@dataclass(frozen=True)
class Bounded:
    """The assumption that an output does not grow. If it is `alone`, there is no sweep on which it could."""

    name: str
    output: Output
    alone: bool = False


Assumptions = Callable[[Points], Iterable[Assumption | Bounded]]


@dataclass(frozen=True, kw_only=True)
class Model:
    """Settings and a random stream in, named quantities out.

    name: that of a built-in model.
    settings, defaults: what a study can set, and the values that need not be set.
    resolve: checks one point's values. It returns the setting to measure at, and any numbers that follow.
    derived: the names of those numbers.
    quantities: the first is the default. `unlisted` takes any other name, where only a run can tell them.
    assumptions: by the names that a claim can list. `assumptions = true` takes them all.
    horizon: how far in n its quantities' reference curves go.
    idle: settings that have no effect unless another has a certain value.
    single_run: the settings under which a trial is one run, where it could otherwise average several.
    is_continuous: no quantity takes a rare value beside a usual one, so trials that agree are exact.
    notation: what its settings and quantities mean.
    """

    name: str = ""
    settings: Mapping[str, Kind]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    resolve: Callable[[Mapping[str, Any]], Resolved] = lambda values: (Setting(values), {})
    derived: tuple[str, ...] = ()
    quantities: Mapping[str, Quantity]
    unlisted: Callable[[str], Quantity] | None = None
    assumptions: Mapping[str, Assumptions] = field(default_factory=dict)
    horizon: int = 10**4
    idle: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    single_run: Mapping[str, Any] = field(default_factory=dict)
    is_continuous: bool = False
    notation: Glossary | None = None

    @property
    def measures(self) -> bool:
        """Whether it has any quantity. A claim on formulas alone needs none."""
        return bool(self.quantities or self.unlisted)

    def quantity(self, name: str) -> Quantity:
        return self.unlisted(name) if self.unlisted else self.quantities[name]


def output(experiment: Experiment, name: str, points: Points) -> Output:
    """Return what an experiment gives at the points' own settings."""
    return Output(experiment, name, [point.setting for point in points])


def measured_by(
    experiment: Experiment, *names: str, family: str = "", needs: Iterable[str] = ()
) -> dict[str, Quantity]:
    """Return quantities that an experiment gives directly, as `family.name` if there is a family."""

    def quantity(name: str) -> Quantity:
        def source(points: Points) -> Output:
            require(points[0].setting, *needs)
            return output(experiment, name, points)

        return Quantity(source)

    return {f"{family}.{name}" if family else name: quantity(name) for name in names}


def given(name: str, is_met: bool | None, value: str) -> Assumption:
    """Return an assumption that the settings alone decide; with None, one that cannot be known."""
    status = {True: Status.MET, False: Status.NOT_MET, None: Status.UNKNOWN}[is_met]
    return Assumption(name, lambda: Assessment(status, value))


def require(values: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if name not in values:
            raise InputError(f"{name} is not set; give it a value in [problem], or tie it to another setting")


def only(values: Mapping[str, Any], names: Iterable[str]) -> Setting:
    return Setting({name: values[name] for name in names if name in values})
