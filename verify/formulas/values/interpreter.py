"""Work a tree out in some arithmetic, for a whole batch at once.

A value's axes are: one for each index that is open, the innermost first; those of the batch; and its own.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

import numpy as np

from rfbounds.errors import InputError
from verify.formulas.operations import OPERATIONS
from verify.formulas.tree import NO_VALUE, REDUCTIONS, TRUE, Node
from verify.formulas.values.arithmetics import Arithmetic, Floats

MAX_RANGE, MAX_TERMS = 10**6, 10**8
TERMS_AT_ONCE = 2**21
THRESHOLD_DOUBLINGS = 40  # either side of 1, within which a threshold is sought
THRESHOLD_STEPS = 58  # which leave it with all the digits of a float
_JOINERS = {"sum": "add", "prod": "multiply", "max_over": "maximum", "min_over": "minimum"}
_SCALING = ("multiply", "divide")  # may take a number beside an array

Values = Mapping[str, np.ndarray]


def evaluated(tree: Node, values: Values, arithmetic: Arithmetic | None = None) -> np.ndarray:
    with np.errstate(all="ignore"):
        return Interpreter(values, arithmetic or Floats())(tree)


class Interpreter:
    """Remembers each node's values. What does not depend on the names that are its own, it leaves to the `outer`."""

    def __init__(
        self, own: Values, arithmetic: Arithmetic, outer: "Interpreter | None" = None, count: int = 0
    ) -> None:
        """With a `count`, its own name is an index that takes so many values."""
        self._own, self._arithmetic, self._outer = own, arithmetic, outer
        self._axes: int = (outer._axes if outer else arithmetic.batch_axes) + bool(
            count
        )  # before a value's own
        self._terms: int = (outer._terms if outer else 1) * (count or 1)
        self._known: dict[Node, np.ndarray] = {}

    def __call__(self, node: Node) -> np.ndarray:
        if self._outer and node.symbols.isdisjoint(self._own):
            return self._outer(node)
        if (values := self._known.get(node)) is None:
            values = np.asarray(self._work_out(node))
            missing = self._arithmetic.batch_axes + len(node.shape) - values.ndim
            self._known[node] = values = values[(None,) * missing] if missing > 0 else values
        return values

    def _work_out(self, node: Node) -> np.ndarray:
        arithmetic = self._arithmetic
        match node.op:
            case "number":
                return arithmetic.array(node.value)
            case "symbol":
                return arithmetic.rounded(node, self._own[node.value])
            case "named":
                return self(node.args[0])
            case "identity":
                return arithmetic.array(np.eye(int(arithmetic.whole(self(node.args[0])).flat[0])))
            case "entry":
                table = np.moveaxis(self(node.args[0]), -1 - len(node.shape), 0)
                return self._taken(table, arithmetic.whole(self(node.args[1])) - node.value, len(node.shape))
            case "cases":
                test = _with_axes(self(node.args[0]), len(node.shape))
                chosen = np.where(test == 1, self(node.args[1]), self(node.args[2]))
                return np.where(np.isnan(test), arithmetic.no_value, chosen)
            case "recurrence":
                return self._recurrence(node)
            case "threshold":
                return self._threshold(node)
            case op if op in REDUCTIONS:
                return arithmetic.rounded(node, self._reduction(node))
        arguments = list(map(self, node.args))
        if node.shape and node.op in _SCALING:
            arguments = [
                _with_axes(values, len(node.shape) - len(each.shape))
                for each, values in zip(node.args, arguments, strict=True)
            ]
        elif node.op == "equal_arrays" and len(node.args[0].shape) == 2:
            arguments = list(map(OPERATIONS["flat"].floats, arguments))
        return arithmetic.rounded(node, np.asarray(arithmetic.function(node.op)(*arguments)))

    def _limits(self, reduction: Node) -> tuple[np.ndarray, np.ndarray]:
        first, last = map(self, reduction.args[2:])
        whole = self._arithmetic.whole
        return _collapsed(whole(first, "ceil")), _collapsed(whole(last, "floor"))

    def _with_index(self, name: str, first: np.ndarray, steps: range, count: int) -> "Interpreter":
        index = first + _with_axes(np.arange(steps.start, steps.stop, steps.step), self._axes)
        return Interpreter({name: self._arithmetic.array(index)}, self._arithmetic, self, count)

    def _reduction(self, node: Node) -> np.ndarray:
        (term, test, *_), (first, last) = node.args, self._limits(node)
        count, rank = _longest(first, last), len(node.shape)
        if count * self._terms > MAX_TERMS:
            raise InputError(f"a nested sum may have {MAX_TERMS:.0e} terms at one point; shorten its ranges")
        if node.op == "prod" and rank:
            return self._ordered_product(node, first, last)
        varying = self._varying((term.symbols | test.symbols) - {node.value})
        # Partial sums are read off one running total, if only one limit moves and the terms do not move with it.
        spans = last - first
        has_one_moving_limit = count and min(first.size, last.size) == 1 < spans.size
        are_apart = math.prod(np.broadcast_shapes(varying, spans.shape)) == math.prod(varying) * spans.size
        if test == TRUE and node.op != "all" and has_one_moving_limit and are_apart:
            start, way = (first, 1) if first.size == 1 else (last, -1)
            inner = self._with_index(node.value, start, range(0, way * count, way), count)
            terms = self._aligned(inner(term), count, rank)
            totals = self._arithmetic.joiner(_JOINERS[node.op]).accumulate(terms)
            return self._unless_empty(node, self._taken(totals, spans, rank), last < first, first, last)
        others = np.broadcast_shapes(varying, first.shape, last.shape)
        stride = max(1, TERMS_AT_ONCE // math.prod(others))
        parts = [
            self._part(node, first, last, range(start, min(count, start + stride)))
            for start in range(0, count, stride)
        ] or [self._part(node, first, last, range(1))]
        total = self._joined(node.op, np.array(np.broadcast_arrays(*(each for each, _ in parts))))
        is_empty = np.logical_and.reduce(np.broadcast_arrays(*(each for _, each in parts)))
        return self._unless_empty(node, total, is_empty, first, last)

    def _ordered_product(self, node: Node, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Return a product of matrices, with the first on the left."""
        steps = range(_longest(first, last) or 1)
        inner = self._with_index(node.value, first, steps, len(steps))
        terms = self._aligned(inner(node.args[0]), len(steps), 2)
        is_kept = (_with_axes(np.array(steps), self._axes) <= last - first) & (inner(node.args[1]) == 1)
        return reduce(
            np.matmul,
            np.where(_with_axes(is_kept, 2), terms, self._arithmetic.array(np.eye(terms.shape[-1]))),
        )

    def _part(
        self, node: Node, first: np.ndarray, last: np.ndarray, steps: range
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the reduction over some steps from the first, and where it has no term among them."""
        inner, rank = self._with_index(node.value, first, steps, _longest(first, last) or 1), len(node.shape)
        terms = self._aligned(inner(node.args[0]), len(steps), rank)
        is_inside = _with_axes(np.array(steps), self._axes) <= last - first
        passes = np.where(is_inside, inner(node.args[1]), 0)
        if (passes != 1).any():
            mask = _with_axes(passes, rank)
            if node.op == "all":
                terms = OPERATIONS["or"].floats(terms, 1 - mask)
            else:
                terms = np.where(mask == 1, terms, self._neutral(node.op, terms, mask))
                terms = np.where(np.isnan(mask), self._arithmetic.no_value, terms)
        return self._joined(node.op, terms), (passes == 0).all(axis=0)

    def _neutral(self, op: str, terms: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return what may stand for the terms that are left out. For an extreme, that is any term that is kept."""
        if op in ("sum", "prod"):
            return self._arithmetic.array(Fraction(op == "prod"))
        terms, mask = np.broadcast_arrays(terms, mask)
        return np.take_along_axis(terms, (mask == 1).argmax(axis=0)[None], axis=0)

    def _joined(self, op: str, terms: np.ndarray) -> np.ndarray:
        if op == "all":
            return np.where((terms == 0).any(axis=0), 0, terms.min(axis=0))
        return self._arithmetic.joiner(_JOINERS[op]).reduce(terms)

    def _unless_empty(
        self, node: Node, total: np.ndarray, is_empty: np.ndarray, first: np.ndarray, last: np.ndarray
    ) -> np.ndarray:
        """Where no index passes the test, "the largest i such that" is the one before the first."""
        if not (is_empty.any() or np.isnan(last - first).any()):
            return total
        term, rank = node.args[0], len(node.shape)
        if node.op in ("max_over", "min_over"):
            beyond = first - 1 if node.op == "max_over" else last + 1
            empty = beyond if (term.op, term.value) == ("symbol", node.value) else np.full(1, np.nan)
        else:
            empty = np.full(1, float(node.op != "sum"))
        is_void = is_empty | np.isnan(last - first)
        empty = _with_axes(np.where(np.isnan(last - first), np.nan, empty), rank)
        return np.where(
            _with_axes(is_void, rank), empty if node.op == "all" else self._arithmetic.array(empty), total
        )

    def _varying(self, names: frozenset[str]) -> tuple[int, ...]:
        """Return the shape of the axes along which these symbols vary, taking an array to vary in the whole batch."""
        shapes = []
        for name in names:
            owner = self
            while owner._outer and name not in owner._own:
                owner = owner._outer
            shapes.append(owner._own[name].shape[: owner._axes])
        return np.broadcast_shapes(*shapes)

    def _aligned(self, terms: np.ndarray, count: int, rank: int) -> np.ndarray:
        terms = terms[(None,) * (self._axes + 1 + rank - terms.ndim)]
        return np.broadcast_to(terms, (count, *terms.shape[1:]))

    def _taken(self, table: np.ndarray, places: np.ndarray, rank: int) -> np.ndarray:
        """Return the entries along a table's first axis at these places from 0. One that it lacks has no value."""
        if places.size == 1 and 0 <= (place := places.item()) < len(table):
            return table[int(place)]
        places = _collapsed(places)
        exists = (places >= 0) & (places < len(table))
        steps = np.where(exists, places, 0).astype(int)
        while table.ndim > 1 + rank + self._arithmetic.batch_axes and table.shape[1] == 1:
            table = table[:, 0]
        inner = table.ndim - 1 - rank
        if math.prod(steps.shape[max(0, steps.ndim - inner) :]) == 1:
            taken = table[steps.reshape(steps.shape[: max(0, steps.ndim - inner)])]
        else:
            steps = _with_axes(steps[(None,) * (1 + max(0, inner - steps.ndim))], rank)
            taken = np.take_along_axis(
                table[(slice(None), *(None,) * (steps.ndim - table.ndim))], steps, axis=0
            )[0]
        return taken if exists.all() else np.where(_with_axes(exists, rank), taken, self._arithmetic.no_value)

    def _recurrence(self, node: Node) -> np.ndarray:
        (name, index, start), (step, position, *firsts) = node.value, node.args
        places, rank = self._arithmetic.whole(self(position)) - start, len(node.shape)
        count = max(len(firsts), _longest(np.zeros(1), places))
        terms = np.broadcast_arrays(*map(self, firsts))
        batch = np.broadcast_shapes(
            terms[0].shape[: terms[0].ndim - rank],
            self._varying(step.symbols - {name, index}),
            self(NO_VALUE).shape,
        )
        table = np.full((count, *batch, *terms[0].shape[terms[0].ndim - rank :]), self._arithmetic.no_value)
        for k in range(count):
            own = {
                name: np.moveaxis(table, 0, len(batch)),
                index: self._arithmetic.array(Fraction(start + k)),
            }
            table[k] = terms[k] if k < len(firsts) else Interpreter(own, self._arithmetic, self)(step)
        return self._taken(table, places, rank)

    def _threshold(self, node: Node) -> np.ndarray:
        """Bisect in logs, in floats alone. A gap that never changes sign gives the end at which it is nearer to 0."""

        def gap(doublings: np.ndarray) -> np.ndarray:
            return Interpreter({node.value: 2.0**doublings}, self._arithmetic, self)(node.args[0])

        low, high = (np.array(float(way * THRESHOLD_DOUBLINGS)) for way in (-1, 1))
        way = np.sign(np.nan_to_num(gap(high / 8) - gap(low / 8), nan=0.0))
        for _ in range(THRESHOLD_STEPS):
            middle = (low + high) / 2
            found = way * gap(middle)
            is_above = np.where(np.isnan(found), middle > 0, found > 0)
            low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
        return np.where(way == 0, np.nan, 2.0**low)


def _with_axes(values: np.ndarray, count: int) -> np.ndarray:
    return values.reshape(values.shape + (1,) * count)


def _collapsed(wholes: np.ndarray) -> np.ndarray:
    """Return whole numbers without those of their axes along which they repeat."""
    for axis, size in enumerate(wholes.shape):
        if size > 1 and ((first := wholes.take([0], axis)) == wholes).all():
            wholes = first
    return wholes


def _longest(first: np.ndarray, last: np.ndarray) -> int:
    count = np.fmax.reduce(last - first + 1, axis=None, initial=0)
    if count > MAX_RANGE:
        raise InputError(f"an index may take {MAX_RANGE:,} values, got {count:.3g}; shorten its range")
    return int(count)
