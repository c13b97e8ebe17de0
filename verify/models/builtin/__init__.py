"""The built-in models. Each is one file with a `MODEL`; those whose names begin with _ hold what they share."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

from rfbounds.model.validation import one_of
from verify.models.model import Model
from verify.results.records import Glossary


def model_names() -> list[str]:
    return [module.name.replace("_", "-") for module in iter_modules(__path__) if module.name[0] != "_"]


def built_in(name: str) -> Model:
    """`random-features` is the model in random_features.py."""
    return _loaded(
        one_of("model", name, model_names(), "name your own on the command line: --model sim.py:simulate")
    )


@cache
def _loaded(name: str) -> Model:
    model = import_module(f"{__name__}.{name.replace('-', '_')}").MODEL
    glossaries = tomllib.loads(files(__name__).joinpath("notation.toml").read_text("utf-8"))["glossary"]
    own = next((each for each in glossaries if name in each["models"]), None)
    return replace(model, notation=Glossary.model_validate(own)) if own else model
