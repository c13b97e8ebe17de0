"""Presets: named sets of values, for which a study writes "$name", or ${name} within text."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rfbounds.model.validation import one_of
from verify.claims.places import Place, StudyError, at
from verify.study.schema import StudySpec, lower_keys

DEFAULT = "standard"


def apply_preset(raw: Mapping[str, Any], name: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the study with the preset's values put in, and those values with its name.

    The default preset is `standard`, or else the first. The others need give only what differs from it.
    """
    study = lower_keys(raw)
    presets = study.pop("presets", {})
    if not isinstance(presets, Mapping) or not all(isinstance(each, Mapping) for each in presets.values()):
        raise StudyError(("presets",), "should hold one table for each preset, as in [presets.quick]")
    if not presets:
        return _filled(study, None, ()), {}
    default = DEFAULT if DEFAULT in presets else next(iter(presets))
    chosen = one_of("preset", name or default, presets)
    for preset, given in presets.items():
        for key in given:
            with at("presets", preset, key):
                one_of(f"value of the preset {default}", key, presets[default])
    values = _filled({**presets[default], **presets[chosen]}, None, ())
    return _filled(study, values, ()), {**values, "name": chosen}


class Deferred(NamedTuple):
    """What a preset leaves out and another one runs, each with that other preset: claims by index, and files."""

    claims: dict[int, str]
    files: dict[str, str]


def deferred(raw: Mapping[str, Any], spec: StudySpec) -> Deferred:
    """Return what the other presets add to `spec`, which is the study under the chosen one."""
    found = Deferred({}, {})
    study = lower_keys(raw)
    for name in study.get("presets", {}):
        other = apply_preset(study, name)[0]
        files = other.get("include", [])
        for file in files if isinstance(files, list) else ():
            if file not in spec.include:
                found.files.setdefault(str(file), name)
        claims = other.get("claims", [])
        for index, claim in enumerate(claims if isinstance(claims, list) else [claims]):
            if spec.claims[index:] and not spec.claims[index].only and lower_keys(claim).get("only"):
                found.claims.setdefault(index, name)
    return found


def _filled(value: Any, values: Mapping[str, Any] | None, place: Place) -> Any:
    """Put in the preset's values, and turn every kind of sequence from Python into a list, as a file would give."""
    if isinstance(value, Mapping):
        return {key: _filled(item, values, (*place, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_filled(item, values, (*place, i)) for i, item in enumerate(value)]
    if values is not None and isinstance(value, str):
        with at(*place):
            if re.fullmatch(r"\$[a-zA-Z_]\w*", value):
                return values[one_of("preset value", value[1:], values)]
            return re.sub(r"\$\{(\w+)\}", lambda name: str(values.get(name[1], name[0])), value)
    return value.tolist() if hasattr(value, "tolist") else value
