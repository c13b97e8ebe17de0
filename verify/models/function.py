"""A plain function as a model: `simulate(rng, n, d)` returns a number, or a dict of them."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from verify.formulas.names import spellings
from verify.models.model import Kind, Model, Quantity, Resolved, only, output, require
from verify.models.simulation import STEP, Simulation
from verify.models.user_code import FileFunction
from verify.results.records import Glossary
from verify.running.cells import Experiment

_KINDS = {"int": Kind.SIZE, "float": Kind.NUMBER, "str": Kind.CHOICE, "bool": Kind.CHOICE}


def function_model(
    source: Callable[..., Any] | FileFunction,
    cost: Callable[..., float] | None = None,
    ranges: Mapping[str, tuple[float, float]] = {},
    *,
    is_users: bool = False,
) -> Model:
    """Return the model that calls this function.

    `cost` takes its settings, as its own attributes `cost` and `reference` do.
    `ranges` gives the least and the most that some settings may be.
    """
    simulation = Simulation(source, cost, is_users)
    function, parameters = simulation.function, simulation.parameters()
    defaults = {
        name: each.default.item() if isinstance(each.default, np.generic) else each.default
        for name, each in parameters.items()
        if each.default is not each.empty
    }
    picks_step = STEP not in parameters
    # Stored trials are filed under this name, and two built-in models may call their functions alike.
    name = simulation.name if is_users else f"{function.__module__.rpartition('.')[2]}.{simulation.name}"
    experiment = Experiment(
        name,
        simulation.sample,
        simulation.cost if cost or hasattr(function, "cost") else None,
        free=(STEP,) if picks_step else (),
        is_batched=simulation.is_batched,
        is_users=is_users,
        code=simulation.code,
    )
    expected = Experiment(
        f"{name}.reference",
        simulation.reference,
        exact=True,
        is_users=is_users,
        code=simulation.code,
    )

    def resolve(values: Mapping[str, Any]) -> Resolved:
        require(values, *parameters)
        for name, (least, most) in ranges.items():
            if not least <= values[name] <= most:
                raise InputError(f"{name} must lie from {least:g} to {most:g}, got {values[name]:g}")
        # A default that no study could give, such as an array, stays with the function.
        given = [name for name in parameters if not _is_opaque_default(values[name], parameters[name])]
        return only(values, [*given, STEP]), {}

    def quantity(name: str) -> Quantity:
        source = partial(output, experiment, name)
        return (
            Quantity(source, partial(output, expected, name))
            if hasattr(function, "reference")
            else Quantity(source)
        )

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
    )


def _kind(parameter: inspect.Parameter) -> Kind:
    """Return what it takes: by its annotation, or else by a default that is text or a switch."""
    annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return _KINDS.get(annotation, Kind.CHOICE if isinstance(parameter.default, str | bool) else Kind.ANY)


def _is_opaque_default(value: Any, parameter: inspect.Parameter) -> bool:
    return value is parameter.default and not isinstance(value, int | float | str)
