"""What the built-in models' symbols mean, as library/notation.toml says."""

import tomllib
from functools import cache
from importlib.resources import files

from verify.results.records import Glossary


@cache
def glossary_of(model: str) -> Glossary | None:
    glossaries = tomllib.loads(files("verify").joinpath("library/notation.toml").read_text("utf-8"))[
        "glossary"
    ]
    return next((Glossary.model_validate(each) for each in glossaries if model in each["models"]), None)
