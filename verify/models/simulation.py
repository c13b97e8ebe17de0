"""Call a model's function for some trials, wherever its cells run, and check what it returns."""

import inspect
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.streams import stream
from rfbounds.model.validation import brief, non_negative, suggestion
from verify.formulas.formula import CONSTANTS
from verify.formulas.names import symbol_name
from verify.models.arrays import with_precision
from verify.models.user_code import FileFunction, noting
from verify.running import memory
from verify.running.cells import ModelError, NumericalError, Query, Setting, blocks
from verify.running.columns import Column, Columns, Cost
from verify.running.costs import rounded_cost
from verify.running.global_state import seed_generators
from verify.running.instances import as_argument
from verify.verdicts.intervals import DOUBLE

RNG = "rng"
SIZE = "size"  # tells a batched function how many trials to return
OTHER_SEEDS = 12  # under all of which a few trials do not come out the same by chance
STEP = "t"  # picks one entry of a whole run


class Returned(NamedTuple):
    """One quantity from one call: a number, or from a batched function one for each trial."""

    values: float | np.ndarray
    precision: float = DOUBLE


class Call(NamedTuple):
    """What one call of the function gave for each query."""

    trials: range
    found: list[dict[str, Returned]]
    seconds: float
    uses_rng: bool


class Simulation:
    """A function (rng, settings...) that returns a number or a dict of them, or if it is batched, arrays."""

    def __init__(
        self, source: Callable[..., Any] | FileFunction, cost: Callable[..., float] | None, is_users: bool
    ) -> None:
        self._source, self._cost, self._is_users = source, cost, is_users
        self._folder = os.getcwd()
        self.code = source.digest if isinstance(source, FileFunction) else ""
        self.name = source.name if isinstance(source, FileFunction) else getattr(source, "__name__", "model")
        self.is_batched = is_batched(self.function)
        self._keywords = {name: parameter.name for name, parameter in self.parameters().items()}
        rng = inspect.signature(self.function).parameters.get(RNG)
        self._rng_by_name = rng is not None and rng.kind != rng.POSITIONAL_ONLY

    @property
    def function(self) -> Any:
        return self._source.load() if isinstance(self._source, FileFunction) else self._source

    def parameters(self) -> dict[str, inspect.Parameter]:
        """Return its settings, by their names in a study. The stream goes to `rng`, or else comes first."""
        listed = dict(inspect.signature(self.function).parameters)
        generator = listed.get(RNG, next(iter(listed.values()), None))
        if generator is None or (generator.name != RNG and generator.kind == generator.KEYWORD_ONLY):
            raise InputError(f"{self.name} must take the random stream, as in {self.name}(rng, n, d)")
        del listed[generator.name]
        if self.is_batched and listed.pop(SIZE, None) is None:
            raise InputError(needs_size(self.name))
        named = (
            each for each in listed.values() if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        )
        return {symbol_name(each.name): each for each in named}

    def sample(self, queries: Sequence[Query], seed: int, trials: range) -> list[Columns]:
        """Call it once a trial, or once a block. The queries differ at most in the step that they pick."""
        peak, call = memory.peak_so_far(), self._caller(queries)
        parts = blocks(trials) if self.is_batched else (range(trial, trial + 1) for trial in trials)
        calls = [call(seed, part) for part in parts]
        typical = sorted(calls, key=lambda each: each.seconds / len(each.trials))[(len(calls) - 1) // 2]
        cost = rounded_cost(typical.seconds, memory.taken_since(peak), len(typical.trials), self.is_batched)
        uses_rng = any(each.uses_rng for each in calls)
        if self.is_batched and not uses_rng and (varied := next(filter(_varies, calls), None)):
            repeats = (call(seed + k, varied.trials) for k in range(1, OTHER_SEEDS + 1))
            if all(_values(each) == _values(varied) for each in repeats):
                raise ModelError(
                    f"{self.name} returns the same trials in every call; "
                    "draw everything from rng, with no seed of its own"
                )
        return [
            _columns([each.found[i] for each in calls], trials, uses_rng, cost) for i in range(len(queries))
        ]

    def _caller(self, queries: Sequence[Query]) -> Callable[[int, range], Call]:
        function, setting = self.function, queries[0].setting
        uses_rng = False  # once it has, there is no need to look again

        def call(seed: int, trials: range) -> Call:
            nonlocal uses_rng
            if self._is_users:
                seed_generators(seed, trials.start)
            rng = stream(seed, "batch" if self.is_batched else "function", trials.start)
            unused = None if uses_rng else _position(rng)
            size = {SIZE: len(trials)} if self.is_batched else {}
            arguments = self._arguments(setting)  # anew, since the function may change an array in place
            with self._at(setting):
                started = time.perf_counter()
                if self._rng_by_name:
                    returned = function(rng=rng, **arguments, **size)
                else:
                    returned = function(rng, **arguments, **size)
                seconds = time.perf_counter() - started
            uses_rng = uses_rng or _position(rng) != unused
            return Call(
                trials,
                [self._quantities(returned, each, size.get(SIZE)) for each in queries],
                seconds,
                uses_rng,
            )

        return call

    def reference(self, queries: Sequence[Query], seed: int, trials: range) -> list[Columns]:
        """Call its attribute `reference`. A quantity that it leaves out has no curve."""
        ((setting, names),) = queries
        with self._at(setting, ".reference"):
            returned = self.function.reference(**self._arguments(setting))
        found = dict.fromkeys(names, Returned(math.inf)) | self._quantities(
            returned, queries[0], None, needed=()
        )
        return [_columns([found], trials, uses_rng=False)]

    def cost(self, queries: Sequence[Query]) -> Cost:
        setting = queries[0].setting
        with self._at(setting, ".cost"):
            seconds = (self._cost or self.function.cost)(**self._arguments(setting))
        return Cost(non_negative(f"{self.name}.cost at {setting}", seconds))

    def _arguments(self, setting: Setting) -> dict[str, Any]:
        return {
            keyword: as_argument(setting[name]) for name, keyword in self._keywords.items() if name in setting
        }

    def _at(self, setting: Setting, attribute: str = "") -> AbstractContextManager[None]:
        where = f"{self.name}{attribute} at {setting}"
        if isinstance(self._source, FileFunction):
            return self._source.running(where)
        return noting(where, self._folder) if self._is_users else nullcontext()

    def _quantities(
        self, returned: Any, query: Query, size: int | None, needed: Sequence[str] | None = None
    ) -> dict[str, Returned]:
        """Return every quantity that is a number, so that a later claim can use it too."""
        named = returned if isinstance(returned, Mapping) else {"value": returned}
        entries = {symbol_name(str(name)): entry for name, entry in named.items()}
        setting = query.setting
        for name in query.quantities if needed is None else needed:
            if name not in entries:
                raise ModelError(
                    f"{self.name} at {setting} returned {', '.join(entries) or 'nothing'}, but the study "
                    f"needs {name!r}{suggestion(name, [*entries, *setting])}; name what is measured in "
                    "quantity, and other symbols in [constants]"
                )
        found = {}
        for name, entry in entries.items():
            try:
                found[name] = self._numbers(entry, setting, size)
            except InputError as error:
                if name in query.quantities:
                    kind = NumericalError if isinstance(error, NumericalError) else ModelError
                    raise kind(f"{self.name} at {setting} returned {name} {error}") from None
        for name in found:
            meaning = setting.get(name, CONSTANTS.get(name))
            if meaning is not None and not np.array_equiv(meaning, found[name].values):
                raise ModelError(
                    f"{self.name} at {setting} returned {name}, but in a formula {name} is {meaning}; "
                    "return it under another name"
                )
        return found

    def _numbers(self, entry: Any, setting: Setting, size: int | None) -> Returned:
        if size is None and isinstance(entry, float) and not math.isnan(entry):
            return Returned(entry)
        try:
            numbers, precision = with_precision(entry)
        except InputError:
            raise
        except ValueError:
            raise InputError("with rows of unequal length; return one number") from None
        if numbers.dtype.kind not in "biuf":
            raise InputError(f"= {brief(entry)}; return a real number")
        if size is not None and numbers.shape[:1] != (size,):
            raise InputError(f"of shape {numbers.shape}; its first axis must have size = {size} trials")
        step = setting.get(STEP) if STEP not in self._keywords else None
        values = _at_step(numbers if size else numbers[None], step, setting.get("n")).astype(float)
        if np.isnan(values).any():
            lost = "masked, which is a lost trial" if np.ma.is_masked(entry) else "= nan"
            raise NumericalError(f"{lost}; return a number, or inf for a run that blew up")
        return Returned(values, precision)


def needs_size(name: str) -> str:
    return f"{name} is batched, so it must take the number of trials, as in simulate(rng, n, size)"


def is_batched(function: Any) -> bool:
    return bool(getattr(function, "batched", False)) or (
        isinstance(function, partial) and is_batched(function.func)
    )


def _at_step(runs: np.ndarray, step: int | None, n: Any) -> np.ndarray:
    """Return one number for each trial on the first axis: its only one, or else that of the step, or of step n."""
    shape = runs.shape[1:]
    if not shape or (step is None and math.prod(shape) == 1):
        return runs.reshape(len(runs))
    if step is None and shape == (n,):
        return runs[:, -1]
    if step is None:
        raise InputError(f"of shape {shape}; return one number, or one for each of the n steps")
    if len(shape) > 1 or not 1 <= step <= shape[0]:
        raise InputError(f"of shape {shape}; return one number for each step from 1 to t = {step}")
    return runs[:, step - 1]


def _varies(call: Call) -> bool:
    return any(len(set(values)) > 1 for values in _values(call))


def _values(call: Call) -> list[list[float]]:
    return [np.ravel(each.values).tolist() for found in call.found for each in found.values()]


def _columns(
    calls: Sequence[Mapping[str, Returned]], trials: range, uses_rng: bool, cost: Cost | None = None
) -> Columns:
    """Join the calls' numbers. A quantity that only some calls returned is dropped."""
    columns = {}
    for name in calls[0]:
        if all(name in each for each in calls):
            parts = [each[name] for each in calls]
            values = np.hstack([part.values for part in parts])
            column = Column.of_array(trials, values, max(part.precision for part in parts), uses_rng)
            columns[name] = replace(column, cost=cost)
    return columns


def _position(rng: np.random.Generator) -> object:
    """Return something that changes whenever the generator is drawn from or spawns another."""
    source: Any = rng.bit_generator
    return source.state, source.seed_seq.n_children_spawned
