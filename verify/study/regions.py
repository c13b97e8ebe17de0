"""From a claim on a region to its search."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from verify.checks.path import Path
from verify.checks.search import Axis, Probe, Search
from verify.checks.series import Exact, Series
from verify.formulas.formula import Formula
from verify.results.verdict import Verdict
from verify.study import bounds, quantities
from verify.study.axes import aligned, check_region
from verify.study.cases import Subject
from verify.study.checks import build_check, statement_key
from verify.study.exhibits import build_drawing, quantity_of
from verify.study.items import Item
from verify.study.places import StudyError
from verify.study.schema import CheckSpec
from verify.verdicts.judgement import Side

ONE_SIDED = {Side.UPPER: "rate", Side.LOWER: "lower_rate"}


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
    if spec.is_rate and spec.when and not more.get("spots"):
        axes = aligned(_search(item, subject, tuple(axes), more))
    if key != "exact_rate":
        searches = [_search(item, subject, tuple(axes), more)]
    else:
        searches = []
        for side, name in ONE_SIDED.items():
            label = ", ".join(filter(None, (subject.label, f"{side.name.lower()} side")))
            one_side = item.changed(**{name: spec.exact_rate})
            searches.append(_search(one_side, replace(subject, label=label), tuple(axes), more))
    with item.at("when"):
        check_region(searches[0])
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
