"""A table with several swept columns, searched on the points that it has."""

from collections.abc import Sequence

import numpy as np

from rfbounds.errors import InputError
from verify.claims.domains import Axis, Closed, Region
from verify.claims.regions import MAX_VARIABLES
from verify.claims.settings import ListedSettings
from verify.models.model import Model, Resolved
from verify.models.table import table_model
from verify.report.layout import CaseLayout, ClaimLayout
from verify.report.words.statements import throughout
from verify.running.cells import Setting
from verify.running.columns import Columns
from verify.study.compiling import sides_of
from verify.study.study import Study
from verify.tables.single import CLAIM, Group, SingleBound
from verify.verdicts.intervals import Array
from verify.verdicts.rates.scale import MIN_SIZES, MIN_SPAN, spans_enough, tends_to_zero

MAX_POINTS = 5000


def search_on_table(claim: SingleBound, names: Sequence[str], groups: Sequence[Group]) -> Study:
    """Return the study that searches each group, whose symbols give each point's value of every name."""
    if len(names) > MAX_VARIABLES or sum(len(group.rows) for group in groups) > MAX_POINTS:
        raise InputError(
            f"a search takes up to {MAX_VARIABLES} columns and {MAX_POINTS:,} combinations of them"
        )
    if claim.floor:
        raise InputError("a floor is fitted along one column; put the others in --group")
    measured: dict[Setting, Columns] = {}
    for group in groups:
        settings = (setting for setting, _ in _points(group, names).values())
        measured.update(zip(settings, group.columns(claim.value), strict=True))
    model, recorded = table_model(claim.value, measured)
    cases = tuple(each for group in groups for each in sides_of(_case(claim, names, model, group)))
    title, statement = throughout(*claim.wording(), list(names))
    layout = ClaimLayout(id=CLAIM, title=title, statement=statement, featured=True, cases=cases)
    return Study(title=title, layout=(layout,), recorded=recorded)


def _points(group: Group, names: Sequence[str]) -> dict[tuple[float, ...], Resolved]:
    return {
        tuple(values[name] for name in names): (Setting(group.case, **{n: values[n] for n in names}), values)
        for values in group.symbols
    }


def _case(claim: SingleBound, names: Sequence[str], model: Model, group: Group) -> CaseLayout:
    points = _points(group, names)
    columns = zip(names, np.array(list(points)).T, strict=True)
    region = Region(
        tuple(_variable(name, np.unique(column), claim) for name, column in columns), tuple(points)
    )
    if claim.stated.is_rate and not region.axes:
        raise InputError(
            f"a rate needs a column with at least {MIN_SIZES} values spanning a factor of {MIN_SPAN}"
        )
    return claim.case(group, ListedSettings(model, points), region)


def _variable(name: str, values: Array, claim: SingleBound) -> Axis | Closed:
    """Return a column as an open variable, or as a closed one if it could not show a rate."""
    if not spans_enough(values):
        return Closed(name, tuple(values.tolist()))
    has_one_side = values.max() <= 1 or values.min() >= 1
    sign = -1 if tends_to_zero(values, None if has_one_side else claim.to_zero) else 1
    levels = tuple(values[::sign].tolist())
    return Axis(name, sign, levels[0], levels)
