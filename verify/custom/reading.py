"""Read a study file. Nothing in it is ever executed."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

from rfbounds.datasets._files import decode, read_bytes
from verify.checks.base import Study
from verify.claims.samplers import samplers_study
from verify.custom.building import build_study
from verify.custom.data import UserData
from verify.custom.profile import training_rows
from verify.custom.schema import DataSpec, Place, StudyError
from verify.experiments.problems import MNIST
from verify.formula import symbol_name
from verify.running.cells import Setting

MAX_BYTES = 2**18
_DECIMAL_COMMAS = r"[^#\"']*=\s*\[\s*\d+(,\d+)?(,\s+\d+(,\d+)?)+\s*\]"  # as in [0,5, 1,5]
# TOML wants a key such as ζ or γ0 in quotes. Strings and comments are matched first, and so left alone.
_GREEK_KEY = r'''"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*|(?<!\w)(?P<key>[α-ω][\w₀]*)(?=[ \t]*=)'''


def read_study(path: Path) -> Study:
    text = decode(read_bytes(path, MAX_BYTES), path).replace("\xa0", " ")
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        if re.search(r"\d,\d", line) and re.match(_DECIMAL_COMMAS, line):
            raise ValueError(
                f"{path}, line {number}: a comma with no space may be a decimal comma; use points, as in [0.5, 1]"
            )
    try:
        raw = tomllib.loads(
            re.sub(_GREEK_KEY, lambda found: f'"{found["key"]}"' if found["key"] else found[0], text)
        )
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = 'put formulas and names in straight quotes, as in m = "2*n", and write decimals with a point'
        raise ValueError(f"{path} is not valid TOML: {error}; {advice}") from None
    try:
        return build_study(raw, path.parent, path.stem, arguments=(str(path),))
    except StudyError as error:
        where = _line_of(error.place, lines)
        raise ValueError(f"{path}{f', line {where}' if where else ''}: {error}") from None


def data_study(source: str | None, target: str | None, *, samplers: bool) -> Study:
    """The study of a data set alone: its profile, or how the kernel samplers do on it."""
    arguments = tuple(f"--{name}={value}" for name, value in (("data", source), ("target", target)) if value)
    spec = DataSpec(path=source or MNIST, target=target)
    if not samplers:
        return build_study({"data": dict(spec)}, Path(), "", arguments)
    data = UserData(spec, Path())
    base = data.held_out(Setting(n=training_rows(data)))
    return replace(samplers_study(base, data.raw.name, data.description, arguments), warnings=data.warnings)


def _line_of(place: Place, lines: list[str]) -> int | None:
    """Follow the keys down the file. tomllib keeps no positions."""
    found, start, last = None, 0, ""
    for part in place:
        name, repeats = (last, part) if isinstance(part, int) else (part, 1)
        for _ in range(repeats):
            line = next((i for i in range(start, len(lines)) if _key(lines[i]) == name.lower()), None)
            if line is None:
                return found
            found = start = line + 1
        last = name
    return found


def _key(line: str) -> str:
    return "" if line.lstrip().startswith("#") else symbol_name(re.split(r"[=\]]", line)[0]).lower()
