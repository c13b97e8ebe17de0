"""A figure's numbers as CSV, digit for digit."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import product, zip_longest
from typing import Any

from verify.report.figures.drawings import Drawn, Witness
from verify.results.formats import as_text
from verify.results.records import Plot, RatioMap


def figure_csv(drawn: Drawn) -> bytes:
    _, content = drawn
    text = io.StringIO()
    if isinstance(content, Witness):
        rows = _witness_rows(content)
    else:
        rows = _map_rows(content) if isinstance(content, RatioMap) else _curve_rows(content)
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode()


def _curve_rows(plots: list[tuple[str, Plot]]) -> Iterator[Iterable[Any]]:
    """Yield each point of each curve, with the setting that a search chose there."""
    names = list(dict.fromkeys(name for _, plot in plots for name in plot.settings))
    ours = ("case", "curve", "role", "x", "y", "low", "high", "x_name", "y_name")
    yield (*ours, *(f"setting.{name}" if name in ours else name for name in names))
    for case, plot in plots:
        measured: list[float] = next((curve.x for curve in plot.curves if curve.role == "measured"), [])
        settings = dict(
            zip(measured, zip_longest(*(plot.settings.get(name, ()) for name in names)), strict=False)
        )
        for curve in plot.curves:
            for point in zip_longest(curve.x, curve.y, curve.low or (), curve.high or ()):
                setting = settings.get(point[0], [None] * len(names))
                yield (case, curve.label, curve.role, *point, plot.x_label, plot.y_label, *setting)


def _witness_rows(witness: Witness) -> Iterator[Iterable[Any]]:
    def entries(name: str, value: Any) -> Iterator[tuple[str, float]]:
        if isinstance(value, dict):
            for key, part in value.items():
                yield from entries(name if key == "array" else f"{name}.{key}", part)
        elif isinstance(value, list):
            for index, part in enumerate(value):
                yield from entries(f"{name}[{index}]", part)
        else:
            yield name, value

    yield ("entry", "value")
    for name, value in witness.stated.items():
        yield from entries(name, value)


def _map_rows(found: RatioMap) -> Iterator[Iterable[Any]]:
    """Yield each cell's worst ratio after the setting at which it was measured, which need not be the cell's centre."""
    centre = (f"centre of the cell in {label}" for label in (found.x_label, found.y_label))
    yield (*found.settings, "ratio to the bound", "on the path", *centre)
    for (j, y), (i, x) in product(enumerate(found.y), enumerate(found.x)):
        setting = (table[j][i] for table in found.settings.values())
        yield (*setting, found.ratios[j][i], (i, j) in found.path, x, y)
