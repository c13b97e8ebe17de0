"""The study file of a counterexample, which shows a search's violation as a plain sweep."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any

import tomli_w

from verify.claims.claim import Claim
from verify.claims.domains import Scatter, Sweep
from verify.claims.regions import without_equations
from verify.claims.settings import StatedSettings
from verify.formulas.formula import Formula
from verify.formulas.names import display_position
from verify.formulas.tree import number, substituted
from verify.formulas.writing import as_plain
from verify.referee.sequential import Conclusion
from verify.report.layout import CaseLayout
from verify.report.words.phrases import joined
from verify.results.ledger import STUDY_MARK
from verify.results.paths import named_texts, seen_from
from verify.results.records import plain
from verify.running.instances import as_stated

DATA_FILES = ("path", "labels")  # the keys of [data] that may name one


def study_of(layout: CaseLayout, conclusion: Conclusion, seed: int) -> str:
    """Return a study file with the case's claim on a sweep, or at one setting, and the draws that showed it.

    It is empty if it would have to hold a function or a table. One instance cannot show a rate, so there the
    file states that a constant which served the first sizes does not suffice.
    """
    assert conclusion.counterexample
    found, is_noise_free, constant = conclusion.counterexample
    claim, model = without_equations(layout.claim), layout.claim.model
    if is_noise_free:
        claim = replace(claim, exact=True, statement=replace(claim.bound, probability=None, of_median=False))
    if not isinstance(claim.settings, StatedSettings) or claim.bound.function:
        return ""
    values, sweep = _along(found) if isinstance(found, Sweep) else _at_one_setting(found)
    # By the data set, and by a statement on single runs
    implied = (("data",), claim.places.get("probability"))
    stated = {
        name: entry.value for name, entry in claim.settings.entries.items() if entry.place not in implied
    }
    entries = {
        name: value
        for name, value in {**stated, **values}.items()
        if name not in sweep or name not in model.settings
    }
    keys, size = _claim_keys(claim, conclusion.check.claim.known), conclusion.check.design.size
    numbers = {name: each for name, each in found.positions[0].items() if isinstance(each, Real)}
    if fixed := {name: each for name, each in numbers.items() if name not in sweep and values[name] == each}:
        keys["label"] = display_position(fixed)
    if isinstance(found, Scatter) and claim.bound.is_rate:
        key = "at_most" if claim.bound.sides[0] > 0 else "at_least"
        keys[key] = f"{constant:.3g} * ({keys.pop(claim.bound.key)})"
    study = {
        "title": "A counterexample",
        "model": model.name,
        **({} if claim.exact else {"seed": seed, "trials": size.trials, "fresh": bool(size.stream)}),
        "data": dict(layout.data),
        "constants": {name: value for name, value in entries.items() if name not in model.settings},
        "problem": {name: value for name, value in entries.items() if name in model.settings},
        "sweep": sweep,
        "claims": [keys],
    }
    try:
        text = tomli_w.dumps({key: value for key, value in study.items() if value})
    except TypeError:
        return ""
    return f"{STUDY_MARK}{'' if model.name else ' Run it with your --model.'}\n{text}"


def _along(sweep: Sweep) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the values and ties of the variables, and the [sweep]."""
    order = -1 if sweep.to_zero else 1
    first = sweep.positions[::order][0]
    progress = f"({sweep.variable} / {first[sweep.variable]!r})"
    ties = {
        name: f"{first[name]!r} * {progress}^({Fraction(power).limit_denominator(36)})"
        for name, power in sweep.tied.items()
    }
    for name in (sweep.variable, *sweep.listed) if sweep.listed else ():
        first = {**first, f"listed_{name}": [position[name] for position in sweep.positions]}
    choice = f"for i in 1..{len(sweep.positions)} if listed_{sweep.variable}[i] == {sweep.variable}"
    ties |= {name: f"max(listed_{name}[i] {choice})" for name in sweep.listed}
    first = {name: as_stated(value) for name, value in first.items()}
    return {**first, **ties}, {sweep.variable: sweep.values[::order], "to_zero": bool(sweep.to_zero)}


def _at_one_setting(found: Scatter) -> tuple[dict[str, Any], dict[str, Any]]:
    values = {name: as_stated(value) for name, value in found.positions[0].items()}
    numbers = (name for name, value in values.items() if isinstance(value, Real))
    name = next(numbers, found.along)
    return {name: 1} | values, {name: [values.get(name, 1)]}


def _claim_keys(claim: Claim, known: Mapping[str, float]) -> dict[str, Any]:
    """`known` are the constants that the search measured once. They are put in as numbers, so that none changes."""
    bound, numbers = claim.bound, {name: number(repr(value)) for name, value in known.items()}

    def text(formula: Formula) -> str:
        return (
            as_plain(substituted(formula.tree, numbers)) if numbers.keys() & formula.names else formula.text
        )

    measured = joined([f"{name} = {value}" for name, value in known.items()])
    keys = {
        "id": "counterexample",
        "note": f"The search measured {measured}." if known else None,
        bound.key: text(bound.formula),
        "quantity": claim.quantity.text,
        "probability": bound.probability.text if bound.probability and not bound.of_median else None,
        "statistic": "median" if bound.of_median else None,
        "exact": claim.exact or None,
        "when": claim.when and text(claim.when),
        "assumptions": list(claim.assumptions) or None,
        "predict_to": bound.predict_to,
    }
    return {key: value for key, value in keys.items() if value is not None}


def shareable_study(text: str, folder: Path | None = None) -> str:
    """Return the study with no absolute path in it. Those of its data set are as seen from the `folder`, if given."""
    if not text:
        return ""
    stated = tomllib.loads(text)
    study = plain(stated)
    for key in DATA_FILES:
        if folder and os.path.isabs(path := stated.get("data", {}).get(key, "")):
            study["data"][key] = seen_from(folder, path)
    note = "".join(
        f"# Run it with --path {json.dumps(f'{name}=FILE')}, for the whole path.\n"
        for name in paths_to_give(text)
    )
    return f"{text.splitlines()[0]}\n{note}{tomli_w.dumps(study)}"


def paths_to_give(text: str) -> dict[str, str]:
    """Return the paths among a study's settings whose shareable form does not lead to them, by their names."""
    texts = {name: holder[key] for name, holder, key in named_texts(tomllib.loads(text))}
    return {
        name: each for name, each in texts.items() if os.path.abspath(plain(each)) != os.path.abspath(each)
    }
