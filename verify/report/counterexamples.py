"""The study file of a counterexample, which shows a search's violation as a plain sweep."""

import os
import tomllib
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import tomli_w

from verify.claims.domains import Sweep
from verify.claims.settings import StatedSettings
from verify.report.layout import CaseLayout
from verify.results.ledger import STUDY_MARK
from verify.results.records import plain

DATA_FILES = ("path", "labels")  # the keys of [data] that may name one


def study_of(layout: CaseLayout, sweep: Sweep) -> str:
    """Return a study file with the case's claim on this sweep; empty if it would have to hold a function or a table."""
    claim, model = layout.claim, layout.claim.model
    if not isinstance(claim.settings, StatedSettings) or claim.bound.function:
        return ""
    order = -1 if sweep.to_zero else 1
    first = sweep.positions[::order][0]
    progress = f"({sweep.variable} / {first[sweep.variable]!r})"
    ties = {
        name: f"{first[name]!r} * {progress}^({Fraction(power).limit_denominator(36)})"
        for name, power in sweep.tied.items()
    }
    # By the data set, and by a statement on single runs
    implied = (("data",), claim.places.get("probability"))
    stated = {
        name: entry.value for name, entry in claim.settings.entries.items() if entry.place not in implied
    }
    entries = {name: value for name, value in {**stated, **first, **ties}.items() if name != sweep.variable}
    study = {
        "title": "A counterexample",
        "model": model.name,
        "data": dict(layout.data),
        "constants": {name: value for name, value in entries.items() if name not in model.settings},
        "problem": {name: value for name, value in entries.items() if name in model.settings},
        "sweep": {sweep.variable: sweep.values[::order], "to_zero": bool(sweep.to_zero)},
        "claims": [_claim_keys(layout)],
    }
    try:
        text = tomli_w.dumps({key: value for key, value in study.items() if value})
    except TypeError:
        return ""
    return f"{STUDY_MARK}{'' if model.name else ' Run it with your --model.'}\n{text}"


def _claim_keys(layout: CaseLayout) -> dict[str, Any]:
    claim, bound = layout.claim, layout.claim.bound
    keys = {
        "id": "counterexample",
        bound.key: bound.formula.text,
        "quantity": claim.quantity.text,
        "probability": bound.probability.text if bound.probability and not bound.of_median else None,
        "statistic": "median" if bound.of_median else None,
        "exact": claim.exact or None,
        "when": claim.when and claim.when.text,
        "assumptions": list(claim.assumptions) or None,
        "predict_to": bound.predict_to,
    }
    return {key: value for key, value in keys.items() if value is not None}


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
    """Return the study with these keys, under its first line, which is a comment."""
    return text and f"{text.splitlines()[0]}\n{tomli_w.dumps(study)}"
