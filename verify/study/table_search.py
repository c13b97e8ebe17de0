"""A table with several swept columns, searched on the points that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rfbounds.errors import InputError
from verify.checks.check import Claim, Study
from verify.checks.path import Path, Point
from verify.checks.search import Axis, Search
from verify.models.model import Model
from verify.models.table import table_model
from verify.running.cells import Setting
from verify.study.axes import MAX_VARIABLES
from verify.study.cases import Subject, described
from verify.study.items import Item, Layer
from verify.study.places import StudyError
from verify.study.regions import build_searches
from verify.study.single import CLAIM, Bounded, Group
from verify.study.wording import throughout
from verify.verdicts.intervals import Array
from verify.verdicts.scale import MIN_SIZES, MIN_SPAN, spans_enough, tends_to_zero

MAX_POINTS = 5000


def search_on_table(claim: Bounded, names: Sequence[str], groups: Sequence[Group]) -> Study:
    """A group's symbols give each point's value of every name."""
    if len(names) > MAX_VARIABLES or sum(len(group.rows) for group in groups) > MAX_POINTS:
        raise InputError(
            f"a search takes up to {MAX_VARIABLES} columns and {MAX_POINTS:,} combinations of them"
        )
    trials: dict[Setting, Array] = {}
    for group in groups:
        trials |= {
            point.setting: row for point, row in zip(_points(group, names).values(), group.rows, strict=True)
        }
    model, recorded = table_model(claim.value, trials)
    try:
        searches = tuple(each for group in groups for each in _searches(claim, names, model, group))
    except StudyError as error:
        raise InputError(error.problem) from None
    title, statement = throughout(*claim.wording(), list(names))
    whole = Claim(id=CLAIM, title=title, statement=statement, featured=True, searches=searches)
    return Study(title=title, claims=(whole,), recorded=recorded)


def _points(group: Group, names: Sequence[str]) -> dict[tuple[float, ...], Point]:
    return {
        tuple(values[name] for name in names): Point(
            1, Setting(group.case, **{n: values[n] for n in names}), values
        )
        for values in group.symbols
    }


def _searches(claim: Bounded, names: Sequence[str], model: Model, group: Group) -> list[Search]:
    points = _points(group, names)
    axes = [
        _axis(name, np.unique(column), claim)
        for name, column in zip(names, np.array(list(points)).T, strict=True)
    ]
    if claim.spec.is_rate and not any(axis.sign for axis in axes):
        raise InputError(
            f"a rate needs a column with at least {MIN_SIZES} values spanning a factor of {MIN_SPAN}"
        )

    def locate(values: Mapping[str, float]) -> Point:
        if (key := tuple(values[name] for name in names)) not in points:
            raise InputError(f"the table has no row at {described(values)}")
        return points[key]

    first = next(iter(points.values()))
    path = Path(
        variable=names[0], along=names[0], points=(first,), trials=0, paired=group.paired, locate=locate
    )
    subject = Subject(model=model, path=path, case=group.case, label=described(group.case))
    spots = tuple(
        tuple(axis.levels.index(value) for axis, value in zip(axes, key, strict=True)) for key in points
    )
    searches = build_searches(Item(type(claim.spec), [Layer(claim.spec, ())]), subject, axes, spots=spots)
    doubt, note = claim.on_lost_runs(group)
    return [replace(search, doubt=doubt, note=note) for search in searches]


def _axis(name: str, values: Array, claim: Bounded) -> Axis:
    """A column that could not show a rate is a closed range."""
    if not spans_enough(values):
        return Axis(name, 0, float(values[0]), tuple(values.tolist()))
    has_one_side = values.max() <= 1 or values.min() >= 1
    sign = -1 if tends_to_zero(values, None if has_one_side else claim.to_zero) else 1
    levels = tuple(values[::sign].tolist())
    return Axis(name, sign, levels[0], levels)
