"""Build a tree's nodes. The shapes decide what a product, a power or a function means, and must fit."""

from collections.abc import Sequence

from rfbounds.errors import InputError
from rfbounds.model.validation import suggestion
from verify.formulas.tree import (
    ONE,
    TRUE,
    UNKNOWN,
    UNSIZED,
    ZERO,
    Node,
    Shape,
    conjuncts,
    number,
    substituted,
)
from verify.formulas.writing import as_plain

OF_A_NUMBER = (
    *("sqrt", "log", "ln", "log2", "log10", "exp", "abs", "floor", "ceil", "round", "sign", "factorial"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan"),
)
OF_TWO_NUMBERS = ("binomial", "root", "logarithm")
OF_A_SQUARE_MATRIX = ("trace", "det", "lambda_max", "lambda_min")
OF_ARRAYS = ("norm", "frobenius_norm", "nuclear_norm", "dot", "transpose", "diag", "identity")
FUNCTIONS = (*OF_A_NUMBER, "min", "max", "mean", *OF_TWO_NUMBERS, *OF_A_SQUARE_MATRIX, *OF_ARRAYS)
MIRRORS = {">": "<", ">=": "<=", "≻": "≺", "⪰": "⪯"}
INFINITY = Node("infinity")  # only as the end of a range, or the index of a norm


def plus(*terms: Node) -> Node:
    total = terms[0]
    for term in terms[1:]:
        total, term = _alike(total, term, "adds")
        total = Node("add", (*(total.args if total.op == "add" else [total]), term), shape=total.shape)
    return total


def negative(node: Node) -> Node:
    return Node("negate", (node,), shape=node.shape)


def minus(left: Node, right: Node) -> Node:
    return plus(left, negative(right))


def shifted(node: Node, by: int) -> Node:
    """Return a position so much further on, with no needless terms."""
    base, offset = without_offset(node)
    if base == ZERO or not offset + by:
        return whole_number(offset + by) if base == ZERO else base
    return plus(base, whole_number(offset + by))


def without_offset(node: Node) -> tuple[Node, int]:
    """Split t + 1 into t and 1."""
    terms = node.args if node.op == "add" else (node,)
    numbers = [_signed_whole(each) for each in terms]
    rest = [term for term, whole in zip(terms, numbers, strict=True) if whole is None]
    return plus(*rest) if rest else ZERO, sum(filter(None, numbers))


def whole_number(value: int) -> Node:
    return negative(number(-value)) if value < 0 else number(value)


def times(*factors: Node) -> Node:
    product = factors[0]
    for factor in factors[1:]:
        if product.shape and factor.shape:
            product = _matrix_product(product, factor)
        else:
            earlier = product.args if product.op == "multiply" else (product,)
            product = Node("multiply", (*earlier, factor), shape=product.shape or factor.shape)
    return product


def over(top: Node, bottom: Node) -> Node:
    _need_numbers("divides by", bottom)
    return Node("divide", (top, bottom), shape=top.shape)


def power(base: Node, exponent: Node) -> Node:
    _need_numbers("has as an exponent", exponent)
    if not base.shape:
        return Node("power", (base, exponent))
    base = _square(base, "a power")
    if _signed_whole(exponent) == -1:
        return Node("inverse", (base,), shape=base.shape)
    return Node("matrix_power", (base, exponent), shape=base.shape)


def call(name: str, *arguments: Node) -> Node:
    """Return a function by its name in a plain formula."""
    if name not in FUNCTIONS:
        hint = suggestion(name, FUNCTIONS) or " (for a product, write *)"
        raise InputError(f"calls the unknown function {name!r}{hint}; it can use {', '.join(FUNCTIONS)}")
    if name in ("min", "max") and len(arguments) < 2:
        raise InputError(f"gives {name} {len(arguments)} arguments; it takes two or more")
    counts = (2,) if name in (*OF_TWO_NUMBERS, "dot") else (1, 2) if name == "norm" else (1,)
    if name not in ("min", "max") and len(arguments) not in counts:
        raise InputError(
            f"gives {name} {len(arguments)} arguments; it takes {'two' if 2 in counts else 'one'}"
        )
    name, first = "log" if name == "ln" else name, arguments[0]
    if name in OF_ARRAYS:
        return _of_arrays(name, *arguments)
    if name in OF_A_SQUARE_MATRIX:
        return Node(name, (_square(first, name),))
    if first.shape and name == "sqrt":
        return power(first, over(ONE, number(2)))
    if first.shape and name in ("exp", "log"):
        return Node(f"matrix_{name}", (_square(first, name),), shape=first.shape)
    if name != "mean":
        _need_numbers(f"takes {name} of", *arguments)
    return Node(name, arguments, shape=first.shape)


def compared(left: Node, sign: str, right: Node) -> Node:
    """Return a test. Arrays may be equal, and symmetric matrices in Loewner's order; a 0 beside one is its like."""
    if ZERO in (left, right) and (array := left if left.shape else right).shape:
        left, right = (times(ZERO, array) if each == ZERO else each for each in (left, right))
    left, right = _alike(left, right, "compares")
    if MIRRORS.get(sign, sign) in ("≺", "⪯"):
        _square(left, sign)
    elif left.shape and sign != "==":
        raise InputError(rf"has {sign} between arrays; compare their entries, or write \preceq for matrices")
    return Node("equal_arrays" if left.shape and sign == "==" else sign, (left, right))


def every(*tests: Node) -> Node:
    parts = tuple(dict.fromkeys(part for test in tests for part in conjuncts(test)))
    return parts[0] if len(parts) == 1 else Node("and", parts)


def cases(test: Node, body: Node, otherwise: Node) -> Node:
    body, otherwise = _alike(body, otherwise, "has as cases")
    return Node("cases", (test, body, otherwise), shape=body.shape)


def entry(array: Node, position: Node, first: int = 1) -> Node:
    _need_numbers("has as an index", position)
    if not array.shape:
        raise InputError(f"has an index on the number {as_plain(array)}")
    return Node("entry", (array, position), first, array.shape[1:])


def reduction(op: str, term: Node, index: str, first: Node, last: Node, test: Node = TRUE) -> Node:
    _need_numbers("has as a limit", first, last)
    if op == "prod" and term.shape:
        _square(term, "the product")
    elif op != "sum":
        _need_numbers(f"takes {op.removesuffix('_over')} of", term)
    return Node(op, (term, test, first, last), index, term.shape)


def described(shape: Shape) -> str:
    sizes = " × ".join(map(as_plain, shape))
    if UNKNOWN in shape or UNSIZED in shape:
        return "a vector" if len(shape) == 1 else "a matrix"
    return ("a number", f"a vector of length {sizes}", f"a {sizes} matrix", f"a {sizes} array")[
        min(len(shape), 3)
    ]


def _of_arrays(name: str, first: Node, second: Node | None = None) -> Node:
    rank = len(first.shape)
    if name == "identity":
        return Node(name, (first,), shape=(first, first))
    if name == "dot" and second:
        first, second = _alike(first, second, "takes the inner product of")
        return Node("dot", (_flat(first), _flat(second))) if rank else times(first, second)
    if name == "transpose" and rank in (1, 2):
        shape = (ONE, *first.shape) if rank == 1 else first.shape[::-1]
        return Node("row" if rank == 1 else name, (first,), shape=shape)
    if name == "diag" and rank == 1:
        return Node(name, (first,), shape=first.shape * 2)
    if name == "norm" and rank == 1:
        if second == INFINITY:
            return Node("max_norm", (first,))
        return Node("p_norm", (first, second)) if second and second != number(2) else Node(name, (first,))
    if name == "norm" and rank == 2 and second in (None, number(2)):
        return Node("operator_norm", (first,))
    if name == "norm" and rank == 2:
        raise InputError(
            r"has a matrix norm whose index has several meanings; write \|A\|_{op}, \|A\|_F or \|A\|_*"
        )
    if name in ("frobenius_norm", "nuclear_norm") and rank == 2:
        return Node(name, (first,))
    raise InputError(f"takes {name} of {as_plain(first)}, which is {described(first.shape)}")


def _flat(array: Node) -> Node:
    return Node("flat", (array,), shape=(UNKNOWN,)) if len(array.shape) == 2 else array


def _matrix_product(left: Node, right: Node) -> Node:
    if len(left.shape) == 1 and len(right.shape) == 2 and right.shape[0] == ONE:
        return Node("outer", (left, right), shape=(*left.shape, right.shape[1]))
    if len(left.shape) == 2 and len(right.shape) <= 2:
        left, right = _sized(left, right.shape[0]), _sized(right, left.shape[1])
        if _agree(left.shape[1:], right.shape[:1]):
            shape = (left.shape[0], *right.shape[1:])
            product = Node("matmul" if len(shape) == 2 else "apply", (left, right), shape=shape)
            return Node("only_entry", (_flat(product),)) if set(shape) == {ONE} else product
    hint = (
        r"; for an inner product write \langle x, y \rangle"
        if len(left.shape) == len(right.shape) == 1
        else ""
    )
    raise InputError(f"multiplies {_with_shape(left)} by {_with_shape(right)}{hint}")


def _alike(left: Node, right: Node, verb: str) -> tuple[Node, Node]:
    if left.shape and right.shape:
        left, right = _sized(left, right.shape[0]), _sized(right, left.shape[0])
    if not _agree(left.shape, right.shape):
        hint = (
            "; for a multiple of the identity, write I"
            if {len(left.shape), len(right.shape)} == {0, 2}
            else ""
        )
        raise InputError(f"{verb} {_with_shape(left)} and {_with_shape(right)}{hint}")
    return left, right


def _sized(node: Node, size: Node) -> Node:
    return substituted(node, {UNSIZED.value: size}) if UNSIZED in node.shape else node


def _agree(first: Sequence[Node], second: Sequence[Node]) -> bool:
    return len(first) == len(second) and all(
        a == b or UNKNOWN in (a, b) for a, b in zip(first, second, strict=True)
    )


def _square(node: Node, what: str) -> Node:
    if len(node.shape) != 2 or not _agree(node.shape[:1], node.shape[1:]):
        raise InputError(f"needs a square matrix for {what}, and has {_with_shape(node)}")
    return node


def _need_numbers(verb: str, *nodes: Node) -> None:
    for node in nodes:
        if node.shape:
            raise InputError(f"{verb} {_with_shape(node)}, where only a number can stand")


def _with_shape(node: Node) -> str:
    return f"{as_plain(node)} ({described(node.shape)})"


def _signed_whole(node: Node) -> int | None:
    if node.op == "negate":
        return None if (value := _signed_whole(node.args[0])) is None else -value
    return int(node.value) if node.op == "number" and node.value.denominator == 1 else None
