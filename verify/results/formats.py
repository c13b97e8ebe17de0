"""The stored results: results.json and measurements.csv."""

import csv
import io
import json
import platform
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from rfbounds.errors import InputError
from verify.results.records import FORMAT, StudyRecord, plain

PACKAGES = ("rfbounds", "numpy", "scipy", "sympy", "matplotlib", "mlxtend")
CSV_START = "experiment,trial,"


class Trials(NamedTuple):
    """The trials at one setting: each quantity's trial numbers and values, and the status of those that lack one."""

    experiment: str
    setting: Mapping[str, Any]
    values: Mapping[str, tuple[np.ndarray, np.ndarray]]
    statuses: Mapping[int, str]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: package_version(name) for name in PACKAGES}


def to_json(results: StudyRecord) -> str:
    """Return the results with one claim or check a line, which keeps the file small and easy to grep."""

    def dump(value: Any) -> str:
        return json.dumps(value, allow_nan=False, ensure_ascii=False)

    fields = [
        f"{dump(key)}: "
        + ("[\n" + ",\n".join(map(dump, value)) + "\n]" if isinstance(value, list) else dump(value))
        for key, value in results.as_dict().items()
    ]
    return "{" + ",\n".join(fields) + "}\n"


def read_results(path: Path) -> StudyRecord:
    try:
        results = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give a folder that rfbounds wrote") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); run the study again") from None
    if not isinstance(results, dict) or "format" not in results:
        raise InputError(f"{path} is not an rfbounds results file; give a folder that rfbounds wrote")
    if results["format"] != FORMAT:
        raise InputError(
            f"{path} has format {results['format']!r}, but this release reads {FORMAT}; upgrade rfbounds"
        )
    try:
        return StudyRecord.model_validate(results)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged ({place}: {fault['msg']}); run the study again") from None


def to_csv(blocks: Iterable[Trials]) -> str:
    """Return one row a trial: its experiment, its setting, and a column for each quantity."""
    blocks = list(blocks)
    settings = dict.fromkeys(name for block in blocks for name in block.setting)
    quantities = sorted({name for block in blocks for name in block.values})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, _header(settings, quantities)))
    for block in blocks:
        trials = np.unique(np.concatenate([numbers for numbers, _ in block.values.values()]))
        table = np.full((len(quantities), len(trials)), None)
        for name, (numbers, values) in block.values.items():
            known = ~np.isnan(values)
            table[quantities.index(name), trials.searchsorted(numbers[known])] = values[known]
        cells = (repeat(as_text(_flat(plain(block.setting.get(name))))) for name in settings)
        statuses = map(block.statuses.get, trials.tolist(), repeat("ok"))
        writer.writerows(zip(repeat(block.experiment), trials.tolist(), *cells, *table, statuses))
    return text.getvalue()


def _header(settings: Iterable[str], quantities: Iterable[str]) -> list[str]:
    """Return the columns' names. One that is taken gets its kind in front, as in measured.spectrum."""
    names = CSV_START.split(",")[:2]
    for kind, group in (("setting", settings), ("measured", quantities)):
        for name in group:
            names.append(f"{kind}.{name}" if name in (*names, "status") else name)
    return [*names, "status"]


def _flat(value: Any) -> Any:
    """Name a vector by its length and a checksum; results.json has its values."""
    return (
        f"{len(value)} values #{zlib.crc32(repr(value).encode()):08x}" if isinstance(value, list) else value
    )


def as_text(value: Any) -> Any:
    """Keep text that a spreadsheet would run as a formula as text."""
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


@cache
def package_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
