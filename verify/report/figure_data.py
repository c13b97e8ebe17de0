"""A figure's numbers as CSV, digit for digit."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from verify.report.panels import Drawn, Witness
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
    yield ("case", "curve", "role", "x", "y", "low", "high", "x_name", "y_name")
    for case, plot in plots:
        for curve in plot.curves:
            points = zip_longest(curve.x, curve.y, curve.low or (), curve.high or ())
            yield from (
                (case, curve.label, curve.role, *point, plot.x_label, plot.y_label) for point in points
            )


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
    yield (found.x_label, found.y_label, "ratio to the bound", "on the path")
    for j, y in enumerate(found.y):
        yield from ((x, y, found.ratios[j][i], (i, j) in found.path) for i, x in enumerate(found.x))
