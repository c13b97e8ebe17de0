"""Text that is filled in from samples: a claim's summary, its recommendation, and the cells of its tables."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rfbounds.model.estimate import plus_minus
from verify.claims.assumptions import mean_words
from verify.claims.series import Series
from verify.formulas.names import display_name
from verify.referee.judge import UNMEASURED, unmeasured
from verify.report.layout import AssessedCell, ClaimLayout, FigureLayout, Recommendation, TableCell
from verify.report.words.sentences import words
from verify.running.samples import Samples
from verify.verdicts.intervals import Array, per_row

FIELD = r"\{([^{}]+)\}"


class Best(NamedTuple):
    figure: int
    point: int


def summary_of(layout: ClaimLayout, samples: Samples) -> str:
    summary, samples = layout.summary, samples.with_gaps()
    try:
        if isinstance(summary, Recommendation):
            return _recommended(summary, layout.figures, samples)
        return _filled(summary.text, (_lowest(each, samples) for each in summary.fields)) if summary else ""
    except UNMEASURED as error:
        return words(unmeasured(error).reasons)


def cell_text(cell: TableCell, samples: Samples) -> str | list[str]:
    try:
        if isinstance(cell, AssessedCell):
            return getattr(cell.assumption.assess(samples), cell.shows)
        return mean_words(cell.table(samples)[0]) if isinstance(cell, Series) else cell
    except UNMEASURED as error:
        return words(unmeasured(error).reasons)


def best_point(figures: Sequence[FigureLayout], samples: Samples) -> Best | None:
    """Return where the mean is lowest. A point next to one that blew up is too near the edge to recommend."""
    candidates = {}
    for index, figure in enumerate(figures):
        means = per_row(np.mean, figure.measured.rows(samples.with_gaps()))
        for point, mean in enumerate(means):
            if np.isfinite(means[max(0, point - 1) : point + 2]).all():
                candidates[Best(index, point)] = mean
    return min(candidates, key=candidates.__getitem__, default=None)


def _recommended(summary: Recommendation, figures: Sequence[FigureLayout], samples: Samples) -> str:
    """Fill in the text at the best point. The cautions that are true there come first."""
    if (best := best_point(figures, samples)) is None:
        return "No setting can be recommended: each blew up, or lies next to one that did."
    cautions = [
        text
        for text, test in summary.cautions[best.figure].items()
        if test.at_means(samples)[best.point] == 1
    ]
    advice = _filled(
        summary.text, (_mean_of(each.rows(samples)[best.point]) for each in summary.fields[best.figure])
    )
    return " ".join([*cautions, advice, *_at_the_edge(best, figures)])


def _at_the_edge(best: Best, figures: Sequence[FigureLayout]) -> list[str]:
    """Return a sentence if the best point has the largest or smallest value tried, of the sweep or of a case."""
    design = figures[best.figure].measured.design
    chosen = design.points[best.point].values
    edges = []
    for name in (design.variable, *figures[best.figure].case):
        tried = [point.values.get(name) for each in figures for point in each.measured.design.points]
        numbers = {value for value in tried if isinstance(value, int | float)}
        if len(numbers) > 1 and chosen.get(name) in (min(numbers), max(numbers)):
            edges.append(
                f"the {'largest' if chosen[name] == max(numbers) else 'smallest'} {display_name(name)}"
            )
    return (
        [f"The advice is at {' and '.join(edges)} tried, so a better choice may lie beyond."] if edges else []
    )


def _mean_of(row: Array) -> str:
    """Return the mean with its error. A setting is one number, with none."""
    return mean_words(row) if len(row) > 1 else plus_minus(row[0])


def _filled(text: str, values: Iterator[str]) -> str:
    return re.sub(FIELD, lambda field: next(values), text)


def _lowest(series: Series, samples: Samples) -> str:
    table = series.table(samples)
    means = table.mean(axis=1)
    if np.isnan(means).all():
        return "no finite value"
    best, variable = int(np.nanargmin(means)), series.design.variable
    if np.ptp(means) == 0:
        return mean_words(table[best])
    return f"{mean_words(table[best])} at {display_name(variable)} = {series.design.points[best].values[variable]:g}"
