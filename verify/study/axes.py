"""The axes of a search: from their ranges, aligned with its condition, and refused if they leave nothing to judge."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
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
        check.positive("its start", first)
        return Axis(name, 1 if last else -1, first)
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
    """Shorten one axis's first step, so that its doublings land on the edge of a condition such as d <= n.

    A bound is often weakest just there.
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
            second = whole_if_so(float(f"{edge * axis.start / axis.value(k):.9g}"))
            shifted = replace(axis, second=second)
            keeps_its_kind = isinstance(second, int) or not isinstance(axis.value(0), int)
            is_new = second not in (axis.value(0), axis.value(1))
            if keeps_its_kind and is_new and is_inside(base, axis.name, shifted.value(k + 1)):
                return (*search.axes[:i], shifted, *search.axes[i + 1 :])
            return search.axes
    return search.axes


def _edge(is_inside: Callable[[float], bool], one: float, other: float) -> float:
    """By bisection between two values, of which just one is inside."""
    for _ in range(50):
        middle = (one + other) / 2
        one, other = (middle, other) if is_inside(middle) == is_inside(one) else (one, middle)
    return one


def check_region(search: Search) -> None:
    """Refuse a condition that leaves no setting, or leaves a rate no variable that can tend to its limit."""
    condition = search.probe(search.start).condition
    if not condition or condition.inputs:
        return

    def is_met(spots: Iterable[Spot]) -> bool:
        for spot in dict.fromkeys(spots):
            with suppress(InputError):
                if condition.formula.value(search.point(search.values(spot)).values):
                    return True
        return False

    if not is_met(search.spots or _scattered(search.axes)):
        raise InputError(f"{search.when!r} is false at every setting that was tried, so the region is empty")
    if search.is_rate and not search.spots and not is_met(_far_out(search)):
        raise InputError(
            f"{search.when!r} lets no variable reach its limit, and on a bounded region any rate holds; "
            "drop that cap, or state the constant with at_most or at_least"
        )


def _far_out(search: Search) -> Iterator[Spot]:
    """Yield spots where some open variable is as far out as the model's settings go."""
    ends = {i: _furthest_position(search, i) for i in search.open}
    yield tuple(min(ends.values()) * bool(axis.sign) for axis in search.axes)
    yield from (
        (*spot[:i], end, *spot[i + 1 :]) for spot in _scattered(search.axes) for i, end in ends.items()
    )


def _furthest_position(search: Search, i: int) -> int:
    """With the other variables at their starts. If the model has no such setting, they must move too."""
    for position in range(FURTHEST, ALIGNED_AT, -1):
        with suppress(InputError):
            search.point(search.values(tuple(position * (k == i) for k in range(len(search.axes)))))
            return position
    return FURTHEST


def _scattered(axes: Sequence[Axis]) -> list[Spot]:
    """Near the start first. The stream is fixed, since this decides only whether the input is refused."""
    rng = np.random.default_rng(0)
    spots: list[Spot] = []
    for reach in (2, 8, FURTHEST):
        ends = [len(axis.levels) - 1 if axis.levels else reach for axis in axes]
        spots += product(*((0, end) for end in ends))
        spots += map(tuple, rng.integers(np.add(ends, 1), size=(TRIES // 3, len(axes))).tolist())
    return spots
