"""A function of one size and a random stream, as `check_rate` takes it, made into a model."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import real
from verify.models.arrays import is_foreign
from verify.models.function import function_model
from verify.models.model import Model
from verify.models.simulation import SIZE, is_batched, needs_size

Function = Callable[..., Any]


def model_of_size(function: Function) -> tuple[Model, str]:
    """Return the model, and the name of its setting that is the size."""
    return function_model(_as_model(function), is_users=True), "n" if is_batched(function) else SIZE


def _as_model(function: Function) -> Function:
    """Return a model for a function of the size and the random stream, in that order unless it names `rng`."""
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:  # some built-in functions do not say
        parameters = {}
    by_name = "rng" in parameters and parameters["rng"].kind != inspect.Parameter.POSITIONAL_ONLY
    if is_batched(function):
        return _as_batched_model(function, list(parameters))
    if SIZE in parameters and sum(each.default is each.empty for each in parameters.values()) > 2:
        raise InputError("a function that takes size and returns many trials needs function.batched = True")

    def call(rng: np.random.Generator, n: float) -> Any:
        if list(parameters)[:1] == ["rng"]:
            return function(rng, n)
        return function(n, rng=rng) if by_name else function(n, rng)

    def measurement(rng: np.random.Generator, size: float) -> Any:
        value = call(rng, size)
        if is_foreign(value) or np.ma.is_masked(value):
            return value  # which is checked as that of any model
        numbers = np.asarray(value)
        number = numbers.item() if numbers.size == 1 else value
        real(f"the function's value at size {size}", int(number) if isinstance(number, bool) else number)
        return value

    return measurement


def _as_batched_model(function: Function, parameters: list[str]) -> Function:
    if SIZE not in parameters or len(parameters) < 3:
        raise InputError(needs_size(getattr(function, "__name__", "the function")))
    along, generator = [name for name in parameters if name != SIZE][:2]
    if "rng" in parameters:
        along, generator = generator if along == "rng" else along, "rng"

    def model(rng: np.random.Generator, n: float, size: int) -> Any:
        return function(**{generator: rng, along: n, SIZE: size})

    vars(model).update(batched=True)
    model.__name__ = getattr(function, "__name__", "the function")
    return model
