"""The built-in models that are only formulas, from library/models.toml."""

import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model.validation import one_of
from verify.formulas.formula import Formula
from verify.formulas.tree import symbol
from verify.formulas.values.interpreter import evaluated

SECONDS = 2e-4  # of one call


@cache
def listed() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files("verify") / "library" / "models.toml").read_text(encoding="utf-8"))


def function_of(name: str) -> Callable[..., dict[str, float]]:
    """Return the model as a function (rng, settings...)."""
    stated = listed()[name]
    shapes = {key: tuple(map(symbol, sizes)) for key, sizes in stated["settings"].items() if sizes}
    choice = next((key for key in stated if key not in ("settings", "quantities")), "")

    def function(rng: np.random.Generator, **values: Any) -> dict[str, float]:
        options = stated.get(choice)
        texts = (
            options[one_of(choice, values.get(choice, next(iter(options))), options)]
            if options
            else stated["quantities"]
        )
        batch = _with_sizes(stated["settings"], values)
        return {
            key: evaluated(Formula(text, shapes=shapes).tree, batch).item() for key, text in texts.items()
        }

    parameters = [Parameter(key, Parameter.KEYWORD_ONLY) for key in ("rng", *stated["settings"])]
    parameters += (
        [Parameter(choice, Parameter.KEYWORD_ONLY, default=next(iter(stated[choice])))] if choice else []
    )
    function.__name__ = name
    vars(function).update(__signature__=Signature(parameters), cost=lambda **values: SECONDS)
    return function


def _with_sizes(settings: Mapping[str, list[str]], values: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the values and their sizes, each as a batch of one."""
    found: dict[str, Any] = {}
    for name, sizes in settings.items():
        found[name] = array = np.asarray(values[name], float)
        if array.ndim != len(sizes) or any(
            found.setdefault(*each) != each[1] for each in zip(sizes, array.shape, strict=True)
        ):
            raise InputError(f"{name} must have the shape ({', '.join(sizes)}), got {array.shape}")
    return {name: np.array(each, float)[None, None] for name, each in found.items()}
