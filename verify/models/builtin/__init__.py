"""The built-in models. Each is one file with a `MODEL`; those whose names begin with _ hold what they share."""

from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from rfbounds.model.validation import one_of
from verify.models.builtin._formulas import function_of, listed
from verify.models.function import function_model
from verify.models.model import Model
from verify.results.glossaries import glossary_of


def built_in(name: str) -> Model:
    """Return the model of this name: `random-features` is that in random_features.py."""
    names = [module.name.replace("_", "-") for module in iter_modules(__path__) if module.name[0] != "_"]
    one_of(
        "model",
        name,
        sorted([*names, *listed()]),
        "name your own on the command line: --model sim.py:simulate",
    )
    model = (
        function_model(function_of(name))
        if name in listed()
        else import_module(f"{__name__}.{name.replace('-', '_')}").MODEL
    )
    return replace(model, name=name, notation=glossary_of(name) or model.notation)
