"""The work of a tree, counted from its operations and sizes. No clock is read, so it is the same on any machine."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from verify.formulas.tree import REDUCTIONS, UNKNOWN, Node
from verify.formulas.values.interpreter import MAX_RANGE, evaluated

# Seconds on one core of an ordinary machine
CALL, SLOW_CALL = 8e-6, 7e-5  # for one operation on a whole batch
ENTRY, SLOW_ENTRY = 2.5e-9, 1.2e-8  # of its result
FACTORING, FACTORING_A_CUBE = 2e-6, 4e-9  # for one matrix, and for each of its size cubed
IN_BALLS = 2000  # times as long as a slow entry

_QUICK = (
    "add",
    "negate",
    "multiply",
    "divide",
    "entry",
    "row",
    "transpose",
    "outer",
    "abs",
    "named",
    "symbol",
)
_FACTORED = (
    *("det", "inverse", "matrix_power", "matrix_exp", "matrix_log", "operator_norm", "nuclear_norm"),
    *("lambda_min", "lambda_max", "≺", "⪯", "≻", "⪰"),
)
_THRESHOLD_CALLS = 60


class Work(NamedTuple):
    """Seconds: `fixed` ones for a batch, and those for `each` point in it."""

    fixed: float = 0.0
    each: float = 0.0

    def of(self, count: float) -> float:
        return self.fixed + count * self.each

    @property
    def in_balls(self) -> float:
        return 3 * self.fixed + IN_BALLS * self.each / 4


def work_of(trees: tuple[Node, ...], numbers: Mapping[str, float]) -> Work:
    """Return the work of them all, where the sizes and limits have these values; infinite past the longest range."""
    counting = _counting(trees)
    return _work_of(trees, tuple((name, value) for name, value in numbers.items() if name in counting))


@lru_cache(maxsize=256)
def _counting(trees: tuple[Node, ...]) -> frozenset[str]:
    nodes = (node for tree in trees for node in tree.walk())
    parts = (part for node in nodes for part in (*node.shape, *_limits(node)))
    return frozenset().union(*(each.symbols for each in parts))


def _limits(node: Node) -> tuple[Node, ...]:
    return node.args[2:] if node.op in REDUCTIONS else node.args[1:2] if node.op == "recurrence" else ()


@lru_cache(maxsize=4096)
def _work_of(trees: tuple[Node, ...], numbers: tuple[tuple[str, float], ...]) -> Work:
    counter = _Counter(dict(numbers))
    for tree in trees:
        counter.visit(tree, {}, 1)
    return Work(counter.fixed, counter.each)


class _Counter:
    def __init__(self, numbers: dict[str, float]) -> None:
        self._numbers = numbers
        self._seen: set[Node] = set()
        self.fixed = self.each = 0.0

    def visit(self, node: Node, counts: Mapping[str, float], calls: float) -> None:
        """Add a node that is worked out so many times, for every value of those of the open indices that it has."""
        if node in self._seen or node.op == "name":
            return
        self._seen.add(node)
        copies = calls * math.prod(count for name, count in counts.items() if name in node.symbols)
        arrays = (node, *(node.args[:2] if node.op != "entry" and node.op not in REDUCTIONS else ()))
        entries = max(math.prod(map(self._value, each.shape)) for each in arrays)
        is_slow = node.op in (*REDUCTIONS, *_FACTORED) or (
            node.op == "entry" and not node.symbols.isdisjoint(counts)
        )
        self.fixed += calls * (SLOW_CALL if is_slow else 3 * CALL if node.op == "entry" else CALL)
        self.each += copies * entries * (ENTRY if node.op in _QUICK else SLOW_ENTRY)
        if node.op in _FACTORED:
            self.each += copies * (
                FACTORING + entries * (10 * SLOW_ENTRY + math.sqrt(entries) * FACTORING_A_CUBE)
            )
        if node.op in (*REDUCTIONS, "recurrence"):
            last = self._value(_limits(node)[-1])
            count = max(1, last - (self._value(node.args[2]) if node.op in REDUCTIONS else 1) + 1)
            index = node.bound_in(0)[-1]
            self._numbers[index] = last  # so that an inner range is counted at its longest
            count = count if count <= MAX_RANGE else math.inf
            if node.op == "recurrence":
                self.visit(node.args[0], counts, calls * count)
            counts = {**counts, index: count}
        for each in node.args[:1] if node.op == "named" else node.args:
            self.visit(each, counts, calls * (_THRESHOLD_CALLS if node.op == "threshold" else 1))

    def _value(self, node: Node) -> float:
        if node == UNKNOWN or not node.symbols <= self._numbers.keys():
            return 1
        if node.op == "symbol":
            return self._numbers[node.value]
        return float(
            np.nan_to_num(
                evaluated(node, {name: np.array(float(self._numbers[name])) for name in node.symbols}).item(),
                nan=1,
            )
        )
