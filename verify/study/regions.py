"""From [for_all] to the axes of a search, and from a claim on them to the search itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.checks.path import Path
from verify.checks.search import Axis, Probe, Search, Spot
from verify.checks.series import Exact, Series
from verify.formulas.formula import Formula
from verify.models.model import Kind
from verify.results.verdict import Verdict
from verify.study import bounds, quantities
from verify.study.cases import Subject
from verify.study.checks import build_check, statement_key
from verify.study.exhibits import build_drawing, quantity_of
from verify.study.items import Item
from verify.study.places import StudyError
from verify.study.schema import CheckSpec
from verify.verdicts.judgement import Side

MAX_VARIABLES, LEVELS, MAX_LEVELS = 6, 9, 100
FURTHEST, TRIES = 24, 2000  # how far out, and how often, a region is tried before it is called empty
ONE_SIDED = {Side.UPPER: "rate", Side.LOWER: "lower_rate"}


def axis_of(name: str, stated: Any, kind: Kind | None) -> Axis:
    """A pair that ends in inf or 0 is open. Any other pair is a closed range, and a longer list gives its values."""
    if kind in (Kind.CHOICE, Kind.VECTOR):
        raise InputError("only a number can range; put this list in [cases]")
    if not 2 <= len(stated) <= MAX_LEVELS:
        raise InputError(
            f"give a start and a limit, such as [16, inf], or a range; got {check.brief(stated)}"
        )
    first, last = stated[0], stated[-1]
    if len(stated) == 2 and (last == math.inf or (last == 0 and check.real("its start", first) > 0)):
        return Axis(name, 1 if last else -1, check.positive("its start", first))
    numbers = sorted({check.real("each value", value) for value in stated})
    is_whole = kind == Kind.SIZE or (
        kind != Kind.NUMBER and all(isinstance(v, int) and v > 0 for v in stated)
    )
    if len(numbers) < 2:
        raise InputError(f"its two ends are both {first:g}; put a fixed value in [problem]")
    if len(stated) == 2:
        low, high = numbers
        numbers = (np.geomspace if 0 < 8 * low <= high else np.linspace)(low, high, LEVELS).tolist()
    levels = dict.fromkeys(round(value) if is_whole else float(f"{value:.12g}") for value in numbers)
    return Axis(name, 0, next(iter(levels)), tuple(levels))


def build_searches(
    item: Item[CheckSpec], subject: Subject, axes: Sequence[Axis], **more: Any
) -> list[Search]:
    """Θ is two searches, one for each side."""
    key, spec = statement_key(item), item.spec
    if key not in bounds.SIDES or spec.given or spec.largest_over or spec.axis:
        raise StudyError(
            item.place("for_all"),
            f"goes with {', '.join(bounds.SIDES)}, and without given, largest_over or axis",
        )
    if not isinstance(getattr(spec, key), str | int | float) and not callable(getattr(spec, key)):
        raise StudyError(item.place(key), "must be a formula here, since a search chooses its own points")
    if spec.is_rate and not any(axis.sign for axis in axes):
        raise StudyError(
            item.place("for_all"), "a rate needs a variable that tends to a limit, such as n = [16, inf]"
        )
    if key != "exact_rate":
        searches = [_search(item, subject, tuple(axes), more)]
    else:
        searches = []
        for side, name in ONE_SIDED.items():
            label = ", ".join(filter(None, (subject.label, f"{side.name.lower()} side")))
            one_side = item.changed(**{name: spec.exact_rate})
            searches.append(_search(one_side, replace(subject, label=label), tuple(axes), more))
    with item.at("when"):
        _refuse_if_empty(searches[0])
    return searches


def _search(
    item: Item[CheckSpec], subject: Subject, axes: tuple[Axis, ...], more: Mapping[str, Any]
) -> Search:
    spec, key = item.spec, statement_key(item)
    stated, drawing = getattr(spec, key), build_drawing(item, subject)
    _probe(item, subject, subject.path)  # any fault in the formulas shows now

    def amended(bound: str | None, when: str | None) -> Search:
        return _search(item.changed(**{key: bound or stated}, when=when or spec.when), subject, axes, more)

    search = Search(
        axes=axes,
        side=bounds.SIDES[key][0],
        is_rate=spec.is_rate,
        is_exact=spec.exact,
        bound=None if callable(stated) else Formula(stated),
        when=spec.when,
        start=subject.path,
        shown={
            "case": subject.case,
            "panel": ", ".join(dict.fromkeys(filter(None, (drawing.panel, drawing.label)))),
            "y_label": drawing.y_label,
            "expected": Verdict(spec.expect),
            "because": spec.because,
        },
        probe=partial(_probe, item, subject),
        check_on=lambda path: build_check(item.changed(record=None), replace(subject, path=path)),
        amended=amended,
        **more,
    )
    with item.at("assumptions"):
        path = search.diagonal(subject.path.trials) if spec.assumptions else subject.path
        assumptions = quantities.assumptions_of(subject.model, path, spec.assumptions)
    return replace(search, pooled=_pooled(search, subject), assumptions=tuple(assumptions))


def _probe(item: Item[CheckSpec], subject: Subject, path: Path) -> Probe:
    spec, here = item.spec, replace(subject, path=path)
    measured: Series = quantities.series_of(subject.model, path, quantity_of(item, here))
    with item.at(spec.statements[0]):
        bound = bounds.stated_bound(spec, here)
    with item.at("when"):
        condition = (
            quantities.bound_of(subject.model, path, Formula(spec.when, is_test=True)) if spec.when else None
        )
    with item.at("probability"):
        probability = bounds.probability_of(spec, here)
    return Probe(Exact(path, measured) if spec.exact else measured, bound, condition, probability)


def _pooled(search: Search, subject: Subject) -> dict[str, Series]:
    probe = search.probe(search.start)
    names = sorted({*probe.bound.pooled, *(probe.condition.pooled if probe.condition else ())})
    return {name: subject.model.pooled[name].quantity(search.diagonal(search.start.trials)) for name in names}


def _refuse_if_empty(search: Search) -> None:
    condition = search.probe(search.start).condition
    if not condition or condition.inputs:
        return
    for spot in search.spots or _scattered(search.axes):
        try:
            if condition.formula.value(search.point(search.values(spot)).values):
                return
        except InputError:
            continue
    raise InputError(f"{search.when!r} is false at every setting that was tried, so the region is empty")


def _scattered(axes: Sequence[Axis]) -> list[Spot]:
    """Near the start first. The stream is fixed, since this decides only whether the input is refused."""
    rng = np.random.default_rng(0)
    spots: list[Spot] = []
    for reach in (2, 8, FURTHEST):
        ends = [len(axis.levels) - 1 if axis.levels else reach for axis in axes]
        spots += product(*((0, end) for end in ends))
        spots += map(tuple, rng.integers(np.add(ends, 1), size=(TRIES // 3, len(axes))).tolist())
    return spots
