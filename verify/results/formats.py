"""The stored results: results.json and measurements.csv."""

import csv
import io
import json
import platform
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rfbounds.errors import InputError
from verify.results.records import FORMAT, StudyRecord, plain

PACKAGES = ("rfbounds", "numpy", "scipy", "sympy", "matplotlib", "mlxtend")
CSV_START = "experiment,trial,"

Trial = tuple[str, Mapping[str, Any], int, Mapping[str, Any]]  # experiment, setting, trial and values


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


def to_csv(rows: Iterable[Trial]) -> str:
    """Return one row a trial: its experiment, its setting, and a column for each quantity."""
    rows = list(rows)
    settings = dict.fromkeys(name for _, setting, _, _ in rows for name in setting)
    quantities = sorted({name for _, _, _, values in rows for name in values})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, _header(settings, quantities)))
    for (experiment, setting), trials in groupby(rows, key=lambda row: row[:2]):
        cells = [as_text(_flat(plain(setting.get(name)))) for name in settings]
        for _, _, trial, values in trials:
            numbers = {name: value for name, value in values.items() if isinstance(value, float)}
            status = next(
                (type(values[name]).__name__.lower() for name in values if name not in numbers), "ok"
            )
            writer.writerow([experiment, trial, *cells, *map(numbers.get, quantities), status])
    return text.getvalue()


def _header(settings: Iterable[str], quantities: Iterable[str]) -> list[str]:
    """A name that is taken gets its kind in front, as in measured.spectrum."""
    names = CSV_START.split(",")[:2]
    for kind, group in (("setting", settings), ("measured", quantities)):
        for name in group:
            names.append(f"{kind}.{name}" if name in (*names, "status") else name)
    return [*names, "status"]


def _flat(value: Any) -> Any:
    """A vector is named by its length and a checksum; results.json has its values."""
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
