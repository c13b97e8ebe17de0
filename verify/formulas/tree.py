"""A formula as an unsimplified tree, in which each node knows its shape."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from rfbounds.errors import InputError

MAX_NODES = 20_000  # once every definition is written out
MAX_HEIGHT = 140  # which keeps each walk of a tree within Python's stack
REDUCTIONS = ("sum", "prod", "max_over", "min_over", "all")

Shape = tuple["Node", ...]  # the size along each axis; none for a number


@dataclass(frozen=True, eq=False)
class Node:
    """An operation on some arguments. Most are rows of the table of operations; the interpreter knows these:

    number, symbol: `value` is a Fraction, or a name.
    entry: an array and a position, which counts from `value`.
    sum, prod, max_over, min_over, all: a term, a test that picks terms, and the first and last value of the
        index that `value` names.
    recurrence: a step, a position, and the first terms. `value` names the sequence and the step's index, and
        gives the position of the first term.
    threshold: a gap that falls or rises with the positive symbol that `value` names. It is where the gap is 0.
    named: a definition's body, and how its use was written: as a `name`, an entry of one, or a `call`.
    cases: a test, and the values where it is true and where it is false. A test's own value is 1, 0 or NaN.
    """

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None
    shape: Shape = ()
    symbols: frozenset[str] = field(init=False, repr=False)  # the names that it leaves free
    count: int = field(init=False, repr=False)
    height: int = field(init=False, repr=False)
    _hash: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        free = [each.symbols - set(self.bound_in(i)) for i, each in enumerate(self.args)]
        derived = {
            "symbols": frozenset([self.value] if self.op == "symbol" else ()).union(*free),
            "count": 1 + sum(each.count for each in self.args),
            "height": 1 + max((each.height for each in self.args), default=0),
            "_hash": hash((self.op, self.args, self.value)),
        }
        vars(self).update(derived)
        if self.count > MAX_NODES or self.height > MAX_HEIGHT:
            raise InputError(
                f"has over {MAX_NODES:,} operations, or {MAX_HEIGHT} inside each other, when written out; simplify it"
            )

    def bound_in(self, argument: int) -> tuple[str, ...]:
        """Return the names that it binds within one of its arguments."""
        if self.op in REDUCTIONS and argument < 2:
            return (self.value,)
        if self.op in ("threshold", "recurrence") and argument == 0:
            return (self.value,) if self.op == "threshold" else self.value[:2]
        return ()

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Node) or self._hash != other._hash:
            return self is other
        return (self.op, self.value, self.shape, self.args) == (
            other.op,
            other.value,
            other.shape,
            other.args,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, (self.op, self.args, self.value, self.shape)  # a hash is not the same in another process

    def walk(self) -> Iterator["Node"]:
        """Yield itself and all under it."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.args)

    def has(self, *ops: str) -> bool:
        return any(each.op in ops for each in self.walk())


def number(value: int | str | Fraction) -> Node:
    return Node("number", value=Fraction(value))


def symbol(name: str, shape: Shape = ()) -> Node:
    return Node("symbol", value=name, shape=shape)


ZERO, ONE = number(0), number(1)
TRUE = Node("and")
NO_VALUE = Node("divide", (ZERO, ZERO))
UNSIZED = symbol("size of I")  # of an identity matrix, until it meets another array
UNKNOWN = symbol("any size")  # of an array whose size only its values show


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """Return it with trees in place of some free symbols, in its sizes too. No index catches a symbol of theirs."""
    if node.op == "symbol" and node.value in values:
        return values[node.value]
    if not values or not (node.args or node.shape):
        return node
    if node.op in REDUCTIONS:
        used = (values[name].symbols for name in node.symbols & values.keys())
        if node.value in (taken := frozenset().union(*used)):
            node = _with_index_renamed(node, taken)
    args = tuple(
        substituted(each, {name: value for name, value in values.items() if name not in node.bound_in(i)})
        for i, each in enumerate(node.args)
    )
    return replace(node, args=args, shape=tuple(substituted(each, values) for each in node.shape))


def rewritten(node: Node, rule: Callable[[Node], Node | None]) -> Node:
    """Return it with the outermost parts replaced for which the rule gives a tree."""
    if (new := rule(node)) is not None:
        return new
    return replace(node, args=tuple(rewritten(each, rule) for each in node.args)) if node.args else node


def conjuncts(test: Node) -> list[Node]:
    return [part for each in test.args for part in conjuncts(each)] if test.op == "and" else [test]


def unused_name(name: str, taken: frozenset[str] | set[str]) -> str:
    return unused_name(f"{name}_prime", taken) if name in taken else name


def _with_index_renamed(reduction: Node, taken: frozenset[str]) -> Node:
    term, test, *ends = reduction.args
    index = unused_name(reduction.value, taken | term.symbols | test.symbols)
    term, test = (substituted(each, {reduction.value: symbol(index)}) for each in (term, test))
    return replace(reduction, args=(term, test, *ends), value=index)


def is_whole(node: Node, wholes: Container[str]) -> bool:
    """Return whether it only adds and multiplies whole numbers and these symbols."""
    if node.op in ("add", "negate", "multiply"):
        return all(is_whole(each, wholes) for each in node.args)
    return (
        node.value.denominator == 1 if node.op == "number" else node.op == "symbol" and node.value in wholes
    )
