"""The study file of a counterexample, with its paths made fit for where it goes."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path

import tomli_w

from verify.results.records import plain

DATA_FILES = ("path", "labels")  # the keys of [data] that may name one


def shareable_study(text: str) -> str:
    """Return the study with no absolute path in it."""
    return _with_keys(text, plain(tomllib.loads(text)))


def study_in(folder: Path, text: str) -> str:
    """Return the study with the paths of its data set as seen from this folder."""
    study = tomllib.loads(text)
    data = study.get("data", {})
    for key in DATA_FILES:
        if os.path.isabs(data.get(key, "")):
            with suppress(ValueError):  # Windows has no way from one drive to another
                data[key] = Path(os.path.relpath(data[key], folder.resolve())).as_posix()
    return _with_keys(text, study)


def _with_keys(text: str, study: dict) -> str:
    """Keep the first line, which is a comment."""
    return text and f"{text.splitlines()[0]}\n{tomli_w.dumps(study)}"
