"""The plot of a lemma's two sides along one of its numbers, through the point that the search ended with."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from verify.formulas.building import compared, every
from verify.formulas.names import display_name
from verify.formulas.tree import TRUE, Node
from verify.formulas.values import balls
from verify.formulas.values.interpreter import evaluated
from verify.formulas.values.work import work_of
from verify.lemmas.lemma import Lemma, Step
from verify.report.words.lemmas import Stated, values_words
from verify.results.records import Curve, Plot
from verify.verdicts.intervals import Array

POINTS = 241
BESIDE = 4  # widths of the failing part that are shown on each side of it
WHOLE_BESIDE = 12
MOST_SECONDS = 0.5
_DISTANCES = 2.0 ** np.arange(-44, 4, 0.25)


@np.errstate(all="ignore")
def sides_plot(lemma: Lemma, step: Step, stated: Stated | None) -> Plot:
    """Return it with the failing part marked. It has no curves if the lemma has arrays, or no number can move alone."""
    plot = Plot(x_label="", y_label="", log_x=False, log_y=False, marks=[], curves=[])
    if not stated or step.left.shape or any(each.ndim for each in stated.values()):
        return plot
    values = {name: np.array(balls.as_float(each.item())) for name, each in stated.items()}
    hypotheses = every(TRUE, *lemma.hypotheses)
    trees = (hypotheses, compared(step.left, step.sign, step.right), step.left, step.right)
    for variable in sorted(lemma.unknowns, key=lambda each: each.is_whole):
        name, here = variable.name, float(values[variable.name])
        furthest = {each: 20 * abs(float(value)) + WHOLE_BESIDE for each, value in values.items()}
        if work_of(trees, furthest).of(POINTS) > MOST_SECONDS:
            continue

        def along(tree: Node, x: Array, name: str = name) -> Array:
            return np.broadcast_to(evaluated(tree, values | {name: x[None]}), (1, len(x)))[0]

        x = _window(here, variable.is_whole, *(lambda x, tree=tree: along(tree, x) for tree in trees[:2]))
        is_inside, is_met, left, right = (along(each, x) for each in trees)
        if len(x) > 1 and np.isfinite(left + right).sum() > 1:
            others = values_words({each: value for each, value in stated.items() if each != name})
            curves = [
                Curve(role=role, label=label, x=x, y=np.where(is_inside == 1, y, np.nan))  # type: ignore[arg-type]
                for role, label, y in (("left", "left side", left), ("bound", "right side", right))
            ]
            is_clear = np.abs(left - right) > 1e-12 * np.abs(right)
            failing = _stretches(x, (is_inside == 1) & (is_met == 0) & is_clear, 0.5 * variable.is_whole)
            label = display_name(name) + (f", at {others}" if others else "")
            changes: Mapping[str, object] = {
                "x_label": label,
                "y_label": "The two sides",
                "curves": curves,
                "failing": failing,
            }
            return plot.model_copy(update={**changes, "marks": [(here, f"{here:.6g}")]})
    return plot


def _window(
    here: float, is_whole: bool, is_inside: Callable[[Array], Array], is_met: Callable[[Array], Array]
) -> Array:
    """Return values around the failing part, or else around this one, as far as the hypotheses allow."""
    scale, ends = abs(here) or 1, []
    for way in (-1, 1):
        x = here + way * (np.unique(np.ceil(scale * _DISTANCES)) if is_whole else scale * _DISTANCES)
        inside = np.logical_and.accumulate(is_inside(x) == 1)
        failing = inside & np.logical_and.accumulate(is_met(x) == 0)
        ends.append((x[inside][-1] if inside.any() else here, x[failing][-1] if failing.any() else here))
    (low, first), (high, last) = ends
    width = min(BESIDE * (last - first), 2 * scale) if last - first > 1e-9 * scale else 2 * scale
    width = max(width, WHOLE_BESIDE) if is_whole else width
    low, high = (
        max(low, first - width, here - 4 * max(scale, width)),
        min(high, last + width, here + 4 * max(scale, width)),
    )
    if high - low <= 1e-11 * scale or not math.isfinite(high - low):
        return np.array([here])
    x = np.append(np.linspace(low, high, POINTS), here)
    return np.unique(x.round() if is_whole else x)


def _stretches(x: Array, is_marked: Array, margin: float) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False))
    return [(float(x[start] - margin), float(x[stop - 1] + margin)) for start, stop in edges.reshape(-1, 2)]
