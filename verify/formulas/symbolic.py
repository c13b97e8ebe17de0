"""A tree in sympy, which gives a scalar bound's rays, its repairs and its printed forms. No value comes from it."""

import sys
from collections.abc import Callable
from typing import Any

import sympy

from rfbounds.errors import InputError
from verify.formulas.tree import REDUCTIONS, Node

SEQUENCE = "[]"  # ends the symbol of a sequence, or of any other array
# sympy works out powers of exact numbers at once, so larger ones than these become floats.
MAX_EXACT, MAX_EXACT_POWER = 10**18, 1000
MOST_NODES = 600  # of a tree that is given to sympy, which is slow on more

# sympy is told nothing about these. It would round log10(1000) down, and compare max's arguments in pairs.
OPAQUE = {
    name: sympy.Function(name, commutative=True)
    for name in ("log2", "log10", "abs", "floor", "ceil", "round", "min", "max", "mean", "cases")
}
_KNOWN: dict[str, Callable[..., Any]] = {
    "add": sympy.Add,
    "negate": lambda x: -x,
    "divide": lambda a, b: a / b,
    "power": lambda base, exponent: base ** _inexact_above(MAX_EXACT_POWER, exponent),
    "root": lambda base, degree: base ** _inexact_above(MAX_EXACT_POWER, 1 / degree),
    "exp": lambda x: sympy.exp(_inexact_above(MAX_EXACT_POWER, x)),
    "logarithm": lambda x, base: sympy.log(x) / sympy.log(base),
    "pi": lambda: sympy.Symbol("pi"),
    **{name: getattr(sympy, name) for name in ("sqrt", "log", "sin", "cos")},
    **{"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne},
    **{"and": sympy.And, "or": sympy.Or},
}
_NOT_SYMBOLIC = ("recurrence", "threshold", "all")


class Element(sympy.Expr):
    """Its arguments are a sequence's symbol and a position."""

    is_commutative = True


class Reduction(sympy.Expr):
    """Its arguments are a term, the index, its first and last value, and a test that picks the terms."""

    is_commutative = True
    word: str

    @property
    def free_symbols(self) -> set[sympy.Basic]:
        term, index, first, last, test = self.args
        return (term.free_symbols | test.free_symbols) - {index} | first.free_symbols | last.free_symbols


class SumOver(Reduction):
    word = "sum"


class ProdOver(Reduction):
    word = "prod"


class MaxOver(Reduction):
    word = "max"


class MinOver(Reduction):
    word = "min"


_REDUCTIONS = dict(zip(REDUCTIONS, (SumOver, ProdOver, MaxOver, MinOver), strict=False))


def is_scalar(node: Node) -> bool:
    """Return whether it has only numbers and entries of sequences, so that sympy's commuting symbols mean the same."""

    def has_only_numbers(part: Node) -> bool:
        if part.op == "entry" and part.args[0].op == "symbol":
            return not part.shape and part.value == 1 and has_only_numbers(part.args[1])
        parts = part.args[:1] if part.op == "named" else part.args
        return not part.shape and part.op not in _NOT_SYMBOLIC and all(map(has_only_numbers, parts))

    return node.count <= MOST_NODES and has_only_numbers(node)


def in_sympy(node: Node) -> sympy.Basic:
    """Return it simplified. Refuse a part that has no symbols, and no value that floating point can hold."""
    if node.op == "named":
        return in_sympy(node.args[0])
    arguments = list(map(in_sympy, node.args))
    if node.op == "number":
        result = sympy.Rational(*node.value.as_integer_ratio())
    elif node.op == "symbol":
        result = sympy.Symbol(node.value + (SEQUENCE if node.shape else ""))
    elif node.op == "entry":
        result = Element(*arguments)
    elif node.op == "multiply":
        result = arguments[0]
        for factor in arguments[1:]:
            result = _inexact_above(MAX_EXACT, result * factor)
    elif node.op in _REDUCTIONS:
        term, test, first, last = arguments
        result = _REDUCTIONS[node.op](term, sympy.Symbol(node.value), first, last, test)
    else:
        function = _KNOWN.get(node.op) or OPAQUE.get(node.op) or sympy.Function(node.op, commutative=True)
        result = function(*(sympy.ordered(arguments) if node.op in ("min", "max") else arguments))
    return _computable(_inexact_above(MAX_EXACT, result)) if isinstance(result, sympy.Expr) else result


def _inexact_above(limit: int, expression: sympy.Expr) -> sympy.Expr:
    large = [number for number in expression.atoms(sympy.Rational) if max(abs(number.p), number.q) > limit]
    return expression.xreplace({number: sympy.Float(number) for number in large})


def _computable(expression: sympy.Expr) -> sympy.Expr:
    numbers = [expression.evalf()] if expression.is_number else expression.atoms(sympy.Number)
    if expression.has(sympy.zoo, sympy.nan) or not all(number.is_extended_real for number in numbers):
        raise InputError("is undefined; check its powers and divisions")
    if any(abs(number) > sys.float_info.max for number in numbers):
        raise InputError("is too large to compute; check its powers and divisions")
    return expression
