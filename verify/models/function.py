"""A plain function as a model: `simulate(rng, n, d)` returns a number, or a dict of them."""

import inspect
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.streams import stream
from rfbounds.model.validation import brief, non_negative, suggestion
from verify.checks.path import Path
from verify.checks.series import Series, measure
from verify.formulas.formula import CONSTANTS
from verify.formulas.names import spellings, symbol_name
from verify.models.model import Kind, Model, Quantity, only, require
from verify.models.user_code import FileFunction, noting
from verify.results.records import Glossary
from verify.running.cells import Cost, Diverged, Experiment, Job, ModelError, Setting, Undrawn, Value, Values

STEP = "t"  # picks one entry of a whole run
_KINDS = {"int": Kind.SIZE, "float": Kind.NUMBER, "str": Kind.CHOICE, "bool": Kind.CHOICE}


def function_model(
    source: Callable[..., Any] | FileFunction,
    cost: Callable[..., float] | None = None,
    ranges: Mapping[str, tuple[float, float]] = {},
    *,
    is_users: bool = False,
) -> Model:
    """The function's attributes `cost` and `reference`, if it has them, take its settings too. So does `cost`.

    `ranges` gives the least and the most that some settings may be.
    """
    simulation = _Simulation(source, cost)
    function, parameters = simulation.function, simulation.parameters()
    defaults = {
        name: each.default.item() if isinstance(each.default, np.generic) else each.default
        for name, each in parameters.items()
        if each.default is not each.empty
    }
    picks_step = STEP not in parameters
    experiment = Experiment(
        simulation.name,
        simulation.run,
        simulation.cost if cost or hasattr(function, "cost") else None,
        free=(STEP,) if picks_step else (),
        is_users=is_users,
        code=simulation.code,
    )
    expected = Experiment(
        f"{simulation.name}.reference",
        simulation.reference,
        exact=True,
        is_users=is_users,
        code=simulation.code,
    )

    def resolve(values: Mapping[str, Any]) -> tuple[Setting, dict[str, Any]]:
        require(values, *parameters)
        for name, (least, most) in ranges.items():
            if not least <= values[name] <= most:
                raise InputError(f"{name} must lie from {least:g} to {most:g}, got {values[name]:g}")
        # A default that no study could give, such as an array, stays with the function.
        given = [name for name in parameters if not _is_opaque_default(values[name], parameters[name])]
        return only(values, [*given, STEP]), {}

    def quantity(name: str) -> Quantity:
        return lambda path: measure(path, experiment, name)

    def reference(name: str, path: Path) -> Series | None:
        return measure(path, expected, name) if hasattr(function, "reference") else None

    return Model(
        settings={STEP: Kind.SIZE} | {name: _kind(each) for name, each in parameters.items()},
        quantities={},
        resolve=resolve,
        defaults=defaults,
        unlisted=quantity,
        notation=Glossary(
            title=f"The model {simulation.name}",
            terms={spellings(name): f"a setting of {simulation.name}" for name in parameters},
        ),
        reference=reference,
    )


def _kind(parameter: inspect.Parameter) -> Kind:
    """By its annotation, or else by a default that is text or a switch."""
    annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return _KINDS.get(annotation, Kind.CHOICE if isinstance(parameter.default, str | bool) else Kind.ANY)


def _is_opaque_default(value: Any, parameter: inspect.Parameter) -> bool:
    return value is parameter.default and not isinstance(value, int | float | str)


def _position(rng: np.random.Generator) -> object:
    """Return something that changes whenever the generator is drawn from or spawns another."""
    source: Any = rng.bit_generator
    return source.state, source.seed_seq.n_children_spawned


def _undrawn(values: Values) -> Values:
    return {name: Undrawn(value) if isinstance(value, float) else value for name, value in values.items()}


class _Simulation:
    """Calls the function, wherever its cells run, and checks what it returns."""

    def __init__(self, source: Callable[..., Any] | FileFunction, cost: Callable[..., float] | None) -> None:
        self._source, self._cost = source, cost
        self._folder = os.getcwd()
        self.code = source.digest if isinstance(source, FileFunction) else ""
        self.name = source.name if isinstance(source, FileFunction) else getattr(source, "__name__", "model")
        self._keywords = {name: parameter.name for name, parameter in self.parameters().items()}

    @property
    def function(self) -> Any:
        return self._source.load() if isinstance(self._source, FileFunction) else self._source

    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those after the random stream, by their names in a study."""
        listed = list(inspect.signature(self.function).parameters.values())
        named = [each for each in listed if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        if not listed or listed[0].kind == listed[0].KEYWORD_ONLY or "rng" in (p.name for p in listed[1:]):
            raise InputError(f"{self.name} must take the random stream first, as in {self.name}(rng, n, d)")
        return {symbol_name(each.name): each for each in named if each is not listed[0]}

    def run(self, jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
        rng = stream(seed, "function", trial)
        unused = _position(rng)
        with self._at(jobs[0].setting):
            returned = self.function(rng, **self._arguments(jobs[0].setting))
        values = [self._values(returned, job) for job in jobs]
        return values if _position(rng) != unused else list(map(_undrawn, values))

    def reference(self, jobs: Sequence[Job], seed: int, trial: int) -> list[Values]:
        """A quantity that it leaves out has no curve."""
        with self._at(jobs[0].setting, ".reference"):
            returned = self.function.reference(**self._arguments(jobs[0].setting))
        return [dict.fromkeys(job.quantities, math.inf) | self._values(returned, job, ()) for job in jobs]

    def cost(self, jobs: Sequence[Job]) -> Cost:
        with self._at(jobs[0].setting, ".cost"):
            seconds = (self._cost or self.function.cost)(**self._arguments(jobs[0].setting))
        return Cost(non_negative(f"{self.name}.cost at {jobs[0].setting}", seconds))

    def _arguments(self, setting: Setting) -> dict[str, Any]:
        return {keyword: setting[name] for name, keyword in self._keywords.items() if name in setting}

    def _at(self, setting: Setting, attribute: str = "") -> AbstractContextManager[None]:
        where = f"{self.name}{attribute} at {setting}"
        if isinstance(self._source, FileFunction):
            return self._source.running(where)
        return noting(where, self._folder)

    def _values(self, returned: Any, job: Job, needed: Sequence[str] | None = None) -> Values:
        """Every number that was returned is kept, so that a later claim can use it too."""
        named = returned if isinstance(returned, Mapping) else {"value": returned}
        entries = {symbol_name(str(name)): entry for name, entry in named.items()}
        for name in job.quantities if needed is None else needed:
            if name not in entries:
                raise ModelError(
                    f"{self.name} at {job.setting} returned {', '.join(entries) or 'nothing'}, but the study "
                    f"needs {name!r}{suggestion(name, [*entries, *job.setting])}; name what is measured in "
                    "quantity, and other symbols in [constants]"
                )
        values = {}
        for name, entry in entries.items():
            try:
                values[name] = self._number(entry, job.setting)
            except InputError as error:
                if name in job.quantities:
                    raise ModelError(f"{self.name} at {job.setting} returned {name} {error}") from None
        for name, value in values.items():
            if (meaning := job.setting.get(name, CONSTANTS.get(name, value))) != value:
                raise ModelError(
                    f"{self.name} at {job.setting} returned {name}, but in a formula {name} is {meaning}; "
                    "return it under another name"
                )
        return values

    def _number(self, entry: Any, setting: Setting) -> Value:
        try:
            numbers = np.asarray(entry)
        except ValueError:
            raise InputError("with rows of unequal length; return one number") from None
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"= {brief(entry)}; return a real number")
        step = setting.get(STEP) if STEP not in self._keywords else None
        if step is None and numbers.size == 1:
            number = numbers.item()
        elif step is None and numbers.shape == (setting.get("n"),):
            number = numbers[-1]
        elif step is None:
            raise InputError(f"of shape {numbers.shape}; return one number, or one for each of the n steps")
        elif numbers.ndim == 0:
            number = numbers.item()
        elif numbers.ndim == 1 and 1 <= step <= len(numbers):
            number = numbers[step - 1]
        else:
            raise InputError(
                f"of shape {numbers.shape}; return one number for each step from 1 to t = {step}"
            )
        if math.isnan(number):
            raise InputError("= nan; return a number, or inf for a run that blew up")
        return Diverged() if math.isinf(number) else float(number)
