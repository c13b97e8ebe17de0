"""The stored results: results.json and measurements.csv."""

import csv
import io
import json
import math
import platform
import zlib
from collections.abc import Iterable, Mapping
from importlib.metadata import PackageNotFoundError, version
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
GENERATOR = "rfbounds"
PACKAGES = ("rfbounds", "numpy", "scipy", "sympy", "matplotlib", "mlxtend")
CSV_START = "experiment,trial,"

Record = dict[str, Any]
Trial = tuple[str, Mapping[str, Any], int, Mapping[str, Any]]  # experiment, setting, trial and values


def new_results(study: Record, seed: int | None, claims: list[Record], checks: list[Record]) -> Record:
    versions = {"python": platform.python_version()} | {name: package_version(name) for name in PACKAGES}
    header = {"format": FORMAT, "generator": GENERATOR, "study": study, "seed": seed, "versions": versions}
    return plain(header | {"claims": claims, "checks": checks})


def plain(value: Any) -> Any:
    """Return value as strict JSON data. A number that is not finite becomes null, and a function its name."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return str(getattr(value, "__name__", value))


def to_json(results: Record) -> str:
    """Return the results with one claim or check a line, which keeps the file small and easy to grep."""

    def dump(value: Any) -> str:
        return json.dumps(value, allow_nan=False, ensure_ascii=False)

    fields = [
        f"{dump(key)}: "
        + ("[\n" + ",\n".join(map(dump, value)) + "\n]" if isinstance(value, list) else dump(value))
        for key, value in results.items()
    ]
    return "{" + ",\n".join(fields) + "}\n"


def read_results(path: Path) -> Record:
    try:
        results = json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(
            f"cannot read {path}: {error.strerror}; give a folder that verify.rates wrote"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}); run verify.rates again") from None
    if not isinstance(results, dict) or "format" not in results:
        raise ValueError(f"{path} is not an rfbounds results file; give a folder that verify.rates wrote")
    if results["format"] != FORMAT:
        raise ValueError(
            f"{path} has format {results['format']!r}, but this release reads {FORMAT}; upgrade rfbounds"
        )
    return results


def to_csv(rows: Iterable[Trial]) -> str:
    """Return one row a trial: its experiment, its setting, and a column for each quantity."""
    rows = list(rows)
    settings = dict.fromkeys(name for _, setting, _, _ in rows for name in setting)
    quantities = sorted({name for _, _, _, values in rows for name in values})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([_cell(name) for name in (*CSV_START.split(",")[:2], *settings, *quantities, "status")])
    for (experiment, setting), trials in groupby(rows, key=lambda row: row[:2]):
        cells = [_cell(_flat(plain(setting.get(name)))) for name in settings]
        for _, _, trial, values in trials:
            numbers = {name: value for name, value in values.items() if isinstance(value, float)}
            status = next(
                (type(values[name]).__name__.lower() for name in values if name not in numbers), "ok"
            )
            writer.writerow([experiment, trial, *cells, *map(numbers.get, quantities), status])
    return text.getvalue()


def _flat(value: Any) -> Any:
    """A vector is named by its length and a checksum; results.json has its values."""
    return (
        f"{len(value)} values #{zlib.crc32(repr(value).encode()):08x}" if isinstance(value, list) else value
    )


def _cell(value: Any) -> Any:
    """Keep text that a spreadsheet would run as a formula as text."""
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def package_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
