"""The axes of a search: from their ranges, aligned with its condition, and refused if they leave no region."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.checks.search import Axis, Search, Spot
from verify.models.model import Kind
from verify.study.points import whole_if_so

MAX_VARIABLES, LEVELS, MAX_LEVELS = 6, 9, 100
FURTHEST, TRIES = 24, 2000  # how far out, and how often, a region is tried before it is called empty
ALIGNED_AT = 4  # doublings of the other variables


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
        kind in (None, Kind.ANY) and all(isinstance(v, int) and v > 0 for v in stated)
    )
    if len(numbers) < 2:
        raise InputError(f"its two ends are both {first:g}; put a fixed value in [problem]")
    if len(stated) == 2:
        low, high = numbers
        numbers = (np.geomspace if 0 < 8 * low <= high else np.linspace)(low, high, LEVELS).tolist()
    levels = dict.fromkeys(round(value) if is_whole else float(f"{value:.12g}") for value in numbers)
    return Axis(name, 0, next(iter(levels)), tuple(levels))


def aligned(search: Search) -> tuple[Axis, ...]:
    """Move one start by less than a doubling, so that the doublings land on the edge of a condition such as d <= n.

    A bound is often weakest just there, and a rate does not depend on where it starts.
    """
    condition = search.probe(search.start).condition
    if not condition or condition.inputs:
        return search.axes

    def is_inside(values: Mapping[str, float], name: str, value: float) -> bool:
        numbers = {**search.start.points[0].values, **values, name: value}
        try:
            return bool(condition.formula.value(numbers))
        except InputError:
            return False

    named = [i for i in reversed(search.open) if search.axes[i].name in condition.formula.names]
    for i in named if len(named) > 1 else ():
        axis, base = (
            search.axes[i],
            search.values(tuple(ALIGNED_AT * bool(each.sign) for each in search.axes)),
        )
        inside = [is_inside(base, axis.name, axis.value(k)) for k in range(FURTHEST)]
        for k in np.flatnonzero(np.diff(inside))[:1].tolist():
            edge = _edge(partial(is_inside, base, axis.name), axis.value(k), axis.value(k + 1))
            start = whole_if_so(float(f"{edge * axis.start / axis.value(k):.9g}"))
            moved = replace(axis, start=start)
            is_kept = isinstance(start, int) or not isinstance(axis.start, int)
            if is_kept and start != axis.value(1) and is_inside(base, axis.name, moved.value(k)):
                return (*search.axes[:i], moved, *search.axes[i + 1 :])
            return search.axes
    return search.axes


def _edge(is_inside: Callable[[float], bool], one: float, other: float) -> float:
    """By bisection between two values, of which just one is inside."""
    for _ in range(50):
        middle = (one + other) / 2
        one, other = (middle, other) if is_inside(middle) == is_inside(one) else (one, middle)
    return one


def refuse_if_empty(search: Search) -> None:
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
