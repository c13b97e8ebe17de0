"""Read a study, from a file or a dict. Nothing in a file is ever executed."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rfbounds.datasets._files import BACKSLASHES, decode, read_bytes
from rfbounds.errors import InputError
from rfbounds.model.validation import brief, one_of, whole
from verify.claims.places import StudyError, at, line_of
from verify.profile.advice import Pilot
from verify.profile.data_set import UserData
from verify.profile.sizes import DISTRIBUTION_ROWS, profile_keys
from verify.report.layout import ClaimLayout
from verify.results.paths import named_texts
from verify.study.compiling import compile_claims
from verify.study.papers import paper_study
from verify.study.presets import Deferred, apply_preset, deferred
from verify.study.schema import ANCHORS, BUDGET, StudySpec, lower_keys, validated
from verify.study.study import Study

LIBRARY = Path(str(files("verify"))) / "library"
THEOREMS = LIBRARY / "theorems"
MAX_BYTES = 2**18
INNER_SECTIONS = {"claims", "checks", "given", "figures", "tables"}
_DECIMAL_COMMAS = r"[^#\"']*=\s*\[\s*\d+(,\d+)?(,\s+\d+(,\d+)?)+\s*\]"  # as in [0,5, 1,5]
_STRING_OR_COMMENT = r'''"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|'{3}[\s\S]*?'{3}|'[^'\n]*'|#.*'''
# TOML wants a key such as ζ or γ0 in quotes. Strings and comments are matched first, and so left alone.
_GREEK_KEY = rf"{_STRING_OR_COMMENT}|(?<!\w)(?P<key>[α-ω][\w₀]*)(?=[ \t]*=)"
# Nobody means a backspace or a form feed. A tab or a new line may be meant, unless it begins one of these.
_COMMANDS = (
    "tau|theta|times|text[a-z]*|tilde|top|to|tfrac|nu|nabla|neq|rho|right[a-z]*|rangle|rfloor|rceil|rVert"
)
_ESCAPE = rf"\\(?:(?P<command>[bf][a-zA-Z]+|(?:{_COMMANDS})(?![a-zA-Z]))|.)"


@dataclass(frozen=True)
class Reader:
    """What the caller adds to a study: a preset, and top-level keys, such as a model, that replace its own.

    `trials` replaces every number of trials in the study, and with it the study's own budget.
    `with_deferred` adds the claims that only another preset runs, at this preset's sizes.
    `paths` replace, by their settings' names, those that a counterexample's file gives only in part.
    """

    preset: str | None = None
    overrides: Mapping[str, Any] | None = None
    trials: int | None = None
    with_deferred: bool = False
    paths: Mapping[str, str] | None = None
    is_included: bool = False

    def read(self, path: Path) -> Study:
        if path.suffix.lower() == ".tex" and not self.is_included:
            if self.preset or self.trials or self.paths or set(self.overrides or ()) - {"budget"}:
                raise InputError("a paper takes a budget and a seed, but no model, preset, trials or paths")
            return paper_study(path).with_budget((self.overrides or {}).get("budget"))
        raw, lines = parsed(path)
        hints, texts = _eaten_commands(lines), {name: (holder, key) for name, holder, key in named_texts(raw)}
        for name, whole_path in (self.paths or {}).items():
            holder, key = texts[one_of("setting for --path", name, texts)]
            holder[key] = whole_path
        try:
            study = self.build(raw, path.parent, path.stem)
        except StudyError as error:
            line = line_of(error.place, lines)
            hint = f"; {hints[line]}" if line in hints else ""
            raise InputError(f"{path}, line {line}: {error}{hint}" if line else f"{path}: {error}") from None
        warnings = (f"warning: {path}, line {line}: {hint}" for line, hint in hints.items())
        return replace(study, inputs=(path, *study.inputs), warnings=(*warnings, *study.warnings))

    def lemma(self, text: str, best: str | None) -> Study:
        """Return the study of one lemma."""
        for name, value in (("lemma", text), ("best", best or "")):
            if not isinstance(value, str):
                raise InputError(f"{name} must be text, got {brief(value)}")
        claim = {"id": "lemma", "lemma": text, "featured": True} | ({} if best is None else {"best": best})
        try:
            return self.build({"title": "A lemma", "claims": [claim]}, Path())
        except StudyError as error:
            raise InputError(
                error.problem.removesuffix(" (in the claim 'lemma')")
                if "lemma" in error.place
                else str(error)
            ) from None

    def build(self, raw: Mapping[str, Any], folder: Path, name: str = "") -> Study:
        """Compile a study from its keys. `folder` anchors relative paths."""
        with at():
            stated = lower_keys(raw) | dict(self.overrides or {})
            filled, preset = apply_preset(stated, self.preset)
        spec = validated(self._with_trials(filled))
        added = deferred(stated, spec) if self.with_deferred else Deferred({}, {})
        for index in added.claims:
            spec.claims[index].only = True
        data = _data(spec, folder)
        if spec.include and self.is_included:
            raise StudyError(("include",), "an included file cannot include others; list them in the first")
        indices = [index for index, claim in enumerate(spec.claims) if claim.only]
        compiled, readings = compile_claims(spec, data)
        claims = [
            replace(claim, deferred_to=added.claims.get(index, ""))
            for index, claim in zip(indices, compiled, strict=True)
        ]
        pilots: tuple[Pilot, ...] = ()
        if data and spec.data and spec.data.profile:
            profile = partial(self._profile, data.sampled(DISTRIBUTION_ROWS), data, spec)
            first = {claim.id: claim for claim in profile({})}
            claims += first.values()
            pilots = (Pilot(first["data.choice"].figures, first["data.held-out"].figures[0], profile),)
        warnings = data.warnings if data else ()
        inputs = tuple(data.files.values()) if data else ()
        overrides = {**(self.overrides or {}), "budget": spec.budget}
        for file in (*spec.include, *added.files):
            included = replace(self, overrides=overrides, paths=None, is_included=True).read(folder / file)
            claims += [
                replace(
                    claim,
                    topic=claim.topic or included.title,
                    deferred_to=claim.deferred_to or added.files.get(file, ""),
                )
                for claim in included.layout
            ]
            inputs += included.inputs
            warnings += included.warnings
            readings += included.readings
            pilots += included.pilots
            preset = (included.description["preset"] or {}) | preset
        _check_ids(claims, len(spec.claims))
        if self.preset and not preset and not self.is_included:
            raise StudyError((), f"there is no preset {self.preset!r}, since the study has no [presets]")
        study = Study(
            title=spec.title or name or (f"Random features on {data.raw.name}" if data else "A study"),
            note=" ".join(filter(None, (spec.note, data.description if data else ""))),
            layout=tuple(claims),
            seed=spec.seed,
            warnings=warnings,
            readings=tuple(readings),
            pilots=pilots,
            inputs=inputs,
            description={"preset": preset or None, "definition": _keys(spec), "data": data and data.record},
        )
        return study.with_budget(spec.budget)

    def _profile(
        self, sampled: UserData, data: UserData, spec: StudySpec, advice: Mapping[str, Any]
    ) -> list[ClaimLayout]:
        """Return the claims that profile a data set, of which a large one is `sampled`."""
        trials = spec.trials if "trials" in spec.model_fields_set else None
        budget = BUDGET if spec.budget is None and not trials else spec.budget
        sizes = profile_keys(data, lower_keys(spec.problem), trials, bool(spec.claims), advice)
        keys = parsed(LIBRARY / "profile.toml")[0] | sizes | {"budget": budget}
        return compile_claims(validated(self._with_trials(apply_preset(keys, None)[0])), sampled)[0]

    def _with_trials(self, study: dict[str, Any]) -> dict[str, Any]:
        if self.trials is None:
            return study
        return _without_trials(study) | {
            "trials": whole("trials", self.trials),
            "budget": (self.overrides or {}).get("budget"),
        }


def _without_trials(section: Any) -> Any:
    if isinstance(section, list):
        return list(map(_without_trials, section))
    if not isinstance(section, Mapping):
        return section
    kept = {key: value for key, value in lower_keys(section).items() if key != "trials"}
    return kept | {key: _without_trials(kept[key]) for key in kept.keys() & INNER_SECTIONS}


def library_entries() -> dict[str, Path]:
    """Return the study file of each published theorem."""
    return {path.stem: path for path in sorted(THEOREMS.glob("*.toml"))}


def library_entry(name: str) -> Path:
    """Return the file of a theorem, or of one of its claims, whose id begins with the theorem's name."""
    return library_entries()[one_of("theorem", name.partition(".")[0], library_entries())]


def library_study(name: str, reader: Reader) -> Study:
    """Return one theorem or one claim, or with the name "all" every theorem, each to be run as it is alone."""
    if name != "all":
        study = reader.read(library_entry(name))
        return study.selected([name]) if "." in name else study
    files = [path.name for path in library_entries().values()]
    study = reader.build({"title": "The library of theorems", "include": files}, THEOREMS)
    layout = tuple(replace(each, group=each.group or each.id.partition(".")[0]) for each in study.layout)
    return replace(study, layout=layout)


def parsed(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Return a file's keys, and its lines."""
    text = decode(read_bytes(path, MAX_BYTES), path).replace("\xa0", " ")
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        if re.search(r"\d,\d", line) and re.match(_DECIMAL_COMMAS, line):
            raise InputError(
                f"{path}, line {number}: a comma with no space may be a decimal comma; use points, as in [0.5, 1]"
            )
    quoted = re.sub(_GREEK_KEY, lambda found: f'"{found["key"]}"' if found["key"] else found[0], text)
    try:
        return tomllib.loads(quoted), lines
    except (ValueError, RecursionError) as error:
        advice = 'put formulas and names in straight quotes, as in m = "2*n", and write decimals with a point'
        if (place := re.search(r"at line (\d+)", str(error))) and "\\" in lines[int(place[1]) - 1]:
            advice = BACKSLASHES
        raise InputError(f"{path} is not valid TOML: {error}; {advice}") from None


def _eaten_commands(lines: list[str]) -> dict[int, str]:
    """Return a hint for each line on which TOML takes the start of a LaTeX command for an escape."""
    text = "\n".join(lines)
    hints: dict[int, str] = {}
    for string in re.finditer(_STRING_OR_COMMENT, text):
        for escape in re.finditer(_ESCAPE, string[0]) if string[0].startswith('"') else ():
            if command := escape["command"]:
                line = text.count("\n", 0, string.start() + escape.start()) + 1
                hint = f"in double quotes \\{command[0]} is a control code, so use single quotes, as in '\\{command}'"
                hints.setdefault(line, hint)
    return hints


def _data(spec: StudySpec, folder: Path) -> UserData | None:
    if not spec.data:
        return None
    if "data" in map(str.lower, spec.problem):
        raise StudyError(("problem", "data"), "is also given by the [data] section; keep one")
    with at("data"):
        return UserData(spec.data, folder)


def _check_ids(claims: list[ClaimLayout], stated: int) -> None:
    if not claims:
        raise StudyError((), "the study has nothing to check; add [[claims]] or [data]")
    taken = set(ANCHORS)
    for i, claim in enumerate(claims):
        if claim.id in taken:
            raise StudyError(
                ("claims", i, "id") if i < stated else (), f"{claim.id!r} is taken; choose another id"
            )
        taken.add(claim.id)


def _keys(value: Any) -> Any:
    """Return a study's keys, with every default filled in."""
    if isinstance(value, list):
        return list(map(_keys, value))
    return {key: _keys(item) for key, item in value} if isinstance(value, BaseModel) else value
