"""A study's [sweep] or [for_all], as the domain of a claim."""

import math
from collections.abc import Mapping
from typing import Any

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from verify.claims.domains import Axis, Closed
from verify.claims.places import Place, StudyError
from verify.claims.settings import Entries, whole_if_so
from verify.formulas.formula import Formula
from verify.models.model import Kind

MAX_POINTS = 100
MAX_DOUBLINGS = 30
FIRST_POINTS = 5  # of an open sweep that gives only its start

Listed = list[Any] | dict[str, Any]  # some values, or a range {from, to}


def swept(sweep: Mapping[str, Any], place: Place) -> tuple[str, Listed]:
    """Return the one key that holds a list or a range."""
    keys = [name for name, value in sweep.items() if isinstance(value, list | dict)]
    if len(keys) != 1:
        got = " and ".join(keys) or "none"
        raise StudyError(
            place, f"give one list, such as n = [16, 32, 64, 128], got {got}; other lists go in [cases]"
        )
    return keys[0], sweep[keys[0]]


def open_end(listed: Listed, is_rate: bool) -> float | None:
    """Return the limit of an open sweep: inf or 0. Only in a rate is a listed 0 no value to measure at."""
    if isinstance(listed, dict):
        return listed["to"] if set(listed) == {"from", "to"} and listed["to"] in (0, math.inf) else None
    return listed[-1] if listed and (listed[-1] == math.inf or (is_rate and listed[-1] == 0)) else None


def sweep_values(stated: Listed, limit: float | None, entries: Entries) -> list[float]:
    """Return the values of a sweep in their stated order; of an open one, the first few."""
    listed = stated
    if limit is not None:
        listed = [stated["from"]] if isinstance(stated, dict) else stated[:-1]
    if isinstance(listed, dict):
        return _doublings(listed, entries)
    if not 1 <= len(listed) <= MAX_POINTS:
        raise InputError(f"give from 1 to {MAX_POINTS} values, got {len(listed)}")
    values = [_number(value, entries) for value in listed]
    if limit is not None:
        factor = 2 if limit else 0.5
        end = check.positive("the start of an open sweep", (max if limit else min)(values))
        values += [whole_if_so(end * factor**k) for k in range(1, FIRST_POINTS - len(values) + 1)]
    if len(set(values)) < len(values):
        raise InputError(f"its values must be distinct, got {check.brief(stated)}")
    return values


def direction(values: list[float], kind: Kind | None, is_users: bool) -> bool | None:
    """Return whether a listed variable tends to 0. Sizes grow, and anything else shrinks if its list descends."""
    if kind == Kind.SIZE:
        return False
    if values == sorted(values, reverse=True):
        return None if is_users and min(values) >= 1 else True  # perhaps a size, listed from the largest
    may_be_size = kind not in (Kind.NUMBER, Kind.SCHEDULE) and all(value % 1 == 0 for value in values)
    return False if may_be_size else None


def variable_of(name: str, stated: Any, kind: Kind | None) -> Axis | Closed:
    """Return one range of [for_all]. A pair is open if it ends in inf or 0, and a longer list gives its values."""
    if kind in (Kind.CHOICE, Kind.VECTOR):
        raise InputError("a list of values goes in [cases], and all vectors are written { vector = 3 }")
    if not 2 <= len(stated) <= MAX_POINTS:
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
    values = dict.fromkeys(round(value) if is_whole else float(value) for value in numbers)
    return Closed(name, tuple(values), is_range=len(stated) == len(values) == 2)


def _doublings(ends: dict[str, Any], entries: Entries) -> list[float]:
    if set(ends) != {"from", "to"}:
        raise InputError(f"a range is written {{ from = 16, to = 512 }}, got {check.brief(ends)}")
    first, last = (_number(ends[end], entries) for end in ("from", "to"))
    doublings = math.log2(check.positive("to", last)) - math.log2(check.positive("from", first))
    if abs(doublings) > MAX_DOUBLINGS:
        raise InputError(f"a range may span {MAX_DOUBLINGS} doublings, got {abs(doublings):.0f}")
    factor = 2 if doublings > 0 else 0.5
    return [whole_if_so(first * factor**k) for k in range(math.floor(abs(doublings) + 1e-9) + 1)]


def _number(value: Any, entries: Entries) -> float:
    """Return a number, or the value of a formula in whatever is given as a plain number."""
    if not isinstance(value, str):
        check.real("each value", value)
        return value
    return whole_if_so(Formula(value).value({name: entry.value for name, entry in entries.items()}))
