"""Where an index runs, if a formula does not say it in full; and which terms the dots in a_1 + … + a_n stand for."""

from collections.abc import Iterator, Sequence

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.building import MIRRORS, shifted, without_offset
from verify.formulas.symbolic import in_sympy
from verify.formulas.tree import (
    ONE,
    TRUE,
    UNKNOWN,
    Node,
    is_whole,
    number,
    rewritten,
    substituted,
    symbol,
    unused_name,
)
from verify.formulas.writing import as_plain

FIRST_TRIED = (1, 0, 2, 3)  # values of the index at the first of some terms before dots
MOST_GUESSES = 12  # parts of the last term that are tried as its index


def over_indices(op: str, term: Node, indices: Sequence[str], conditions: Sequence[Node]) -> Node:
    """Return the reduction over every choice of the indices that meets the conditions and for which the entries exist.

    A sum keeps to the limits that it states, and has no value if they go beyond a sequence.
    """
    waiting = list(conditions)
    for count in range(len(indices), 0, -1):
        index, outer = indices[count - 1], indices[: count - 1]
        own = [each for each in waiting if index in each.symbols or not outer]
        waiting = [each for each in waiting if each not in own]
        stated = [_limit(each, index) for each in own]
        firsts, lasts = (
            [limit for found, limit in filter(None, stated) if found == way] for way in (">=", "<=")
        )
        implied = list(zip(*entry_ranges(term, index), strict=True)) or [(), ()]
        # In 1 <= i < j <= n, the outer index has its last value through the inner.
        lasts = lasts or (
            [term.args[3]] if term.op == op and not implied[1] and index not in term.args[3].symbols else []
        )
        firsts, lasts = (
            [*given, *(found if op == "all" or not given else ())]
            for given, found in zip((firsts, lasts), implied, strict=True)
        )
        if not lasts:
            raise InputError(
                f"does not say where the index {index} ends; write it as in {index} = 1, \\dots, n"
            )
        tests = [each for each, limit in zip(own, stated, strict=True) if not limit]
        ends = extreme("max", firsts or [ONE]), extreme("min", lasts)
        term = building.reduction(op, term, index, *ends, building.every(*tests) if tests else TRUE)
    return term


def entry_ranges(term: Node, index: str) -> Iterator[tuple[Node, Node]]:
    """Yield the first and the last value of an index for which an entry exists, for each entry that has it."""
    if index not in term.symbols:
        return
    if term.op == "entry" and term.args[0].shape and (size := term.args[0].shape[0]) != UNKNOWN:
        base, offset = without_offset(term.args[1])
        if base == symbol(index):
            yield building.whole_number(term.value - offset), shifted(size, term.value - 1 - offset)
    for i, each in enumerate(term.args[:1] if term.op == "named" else term.args):
        if index not in term.bound_in(i):
            yield from entry_ranges(each, index)
    if term.op in ("sum", "prod", "max_over", "min_over"):  # as in the sum of a_s up to s = t
        base, offset = without_offset(term.args[3])
        for _, last in entry_ranges(term.args[0], term.value) if base == symbol(index) else ():
            yield building.whole_number(without_offset(term.args[2])[1] - 1 - offset), shifted(last, -offset)


def with_dots(op: str, before: Sequence[Node], last: Node) -> list[Node]:
    """Return the terms before some dots, with a reduction up to the `last` in place of those that it continues."""
    index = unused_name("k", frozenset().union(*(each.symbols for each in (*before, last))))
    places = sorted(
        {each: None for each in last.walk() if each.symbols and not each.shape}, key=lambda each: each.count
    )
    for start in range(max(0, len(before) - len(FIRST_TRIED)), len(before)):
        parts = (each for each in before[start].walk() if each.symbols and not each.shape)
        firsts = [*map(number, FIRST_TRIED), *list(dict.fromkeys(parts))[:MOST_GUESSES]]
        for place in places[:MOST_GUESSES]:
            term = rewritten(last, lambda node, place=place: symbol(index) if node == place else None)  # type: ignore[misc]
            for first in firsts if _may_count(last, place) else ():
                if all(
                    _is_term(each, term, index, shifted(first, k)) for k, each in enumerate(before[start:])
                ):
                    return [*before[:start], building.reduction(op, term, index, first, place)]
    raise InputError(
        rf"has dots before {as_plain(last)} whose terms cannot be told; write them with \sum or \prod"
    )


def _may_count(term: Node, place: Node) -> bool:
    """Return whether a part could be an index: it is in every position, or else the term has none."""
    positions = [each.args[1] for each in term.walk() if each.op == "entry"]
    return not positions or any(place in position.walk() for position in positions)


def _is_term(given: Node, term: Node, index: str, value: Node) -> bool:
    try:
        return in_sympy(given) == in_sympy(substituted(term, {index: value}))
    except InputError:  # it has no value there
        return False


def _limit(condition: Node, index: str) -> tuple[str, Node] | None:
    """Return the condition as index >= limit or index <= limit. A strict one is so only if the limit is whole."""
    if condition.op not in ("<", "<=", ">", ">=") or symbol(index) not in condition.args:
        return None
    low, high = condition.args[:: -1 if condition.op in MIRRORS else 1]
    way, other = (-1, high) if low == symbol(index) else (1, low)
    if index in other.symbols:
        return None
    if condition.op in ("<", ">"):
        rounded = (
            other if is_whole(other, other.symbols) else building.call("floor" if way > 0 else "ceil", other)
        )
        other = shifted(rounded, way)
    return ">=" if way > 0 else "<=", other


def extreme(name: str, limits: Sequence[Node]) -> Node:
    """Return the largest or the smallest. Of those that differ by a number, one is enough."""
    offsets: dict[Node, list[int]] = {}
    for base, offset in map(without_offset, limits):
        offsets.setdefault(base, []).append(offset)
    kept = [shifted(base, (max if name == "max" else min)(each)) for base, each in offsets.items()]
    return kept[0] if len(kept) == 1 else building.call(name, *kept)
