"""From a formula as people type it, such as `m * n^(ζ-1)`, to sympy. The text is never executed."""

import ast
import keyword
import operator
import re
import sys
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy

from rfbounds.errors import InputError
from rfbounds.model.validation import suggestion
from verify.formulas.indexed import MAX_NESTING, REDUCTIONS, SEQUENCE, Element
from verify.formulas.names import symbol_name

MAX_DEPTH = 40
# sympy works out powers of exact numbers at once, so larger ones than these become floats.
MAX_EXACT, MAX_EXACT_POWER = 10**18, 1000

# sympy is told nothing about these. It would round log10(1000) down, and compare max's arguments in pairs.
OPAQUE = {
    name: sympy.Function(name, commutative=True)
    for name in ("log2", "log10", "abs", "floor", "ceil", "round", "min", "max", "mean", "cases")
}
FUNCTIONS = {
    "sqrt": sympy.sqrt,
    "log": sympy.log,
    "ln": sympy.log,
    "exp": sympy.exp,
    "sin": sympy.sin,
    "cos": sympy.cos,
} | {name: function for name, function in OPAQUE.items() if name != "cases"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_RELATIONS = {ast.Lt: sympy.Lt, ast.LtE: sympy.Le, ast.Gt: sympy.Gt, ast.GtE: sympy.Ge, ast.Eq: sympy.Eq}
_SIGNS = str.maketrans("−–×·⋅{}", "--***()") | str.maketrans({"≤": "<=", "≥": ">=", "^": "**"})
_SPELLINGS = {
    r"(?<!\w)r['′]": "r_prime",
    r"(‖|\|\|)\s*f\*\s*(‖|\|\|)": "f_norm",
    r"Tr\s*(\(Σ(_m)?\)|Σ(_m)?)": "trace",
}


@lru_cache(maxsize=1024)
def parse(text: str, is_test: bool) -> sympy.Basic:
    """Return the expression, or with `is_test` the comparison."""
    try:
        tree = _tree(text)
        return _test(tree, 0) if is_test else _expression(tree, 0)
    except InputError as error:
        raise InputError(f"the formula {text!r} {error}") from None


def respelled(text: str) -> str:
    """Return the text without needless brackets, and otherwise as it stands."""
    return ast.unparse(_tree(text)).replace(" ** ", "^").replace(" * ", "*").replace(" / ", "/")


def _tree(text: str) -> ast.expr:
    for pattern, name in _SPELLINGS.items():
        text = re.sub(pattern, name, text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"^({raised[0]})", text)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = re.sub(r"√\s*(\w+(?:\.\d+)?)", r"√(\1)", text).replace("√", "sqrt")
    reserved = "|".join(set(keyword.kwlist) - {"if", "else", "and", "or"})
    text = re.sub(rf"\b({reserved})\b", r"\1_", text)
    text = re.sub(r"\bfor_\s+(\w+)\s+in_\b", r"for \1 in", text)
    text = text.replace("|", "?").replace("..", " | ")  # Python has no ranges, but | binds as loosely
    text = text.replace("#", "?")  # Python would drop the rest as a comment
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise InputError(
            "cannot be read; check the brackets, and write products with *, or put LaTeX in $…$"
        ) from None


def _test(node: ast.expr, depth: int) -> sympy.Basic:
    match node:
        case ast.Compare(left, signs, rest) if all(type(sign) in _RELATIONS for sign in signs):
            sides = [_expression(side, depth + 1) for side in (left, *rest)]
            return sympy.And(*(_RELATIONS[type(sign)](*sides[i : i + 2]) for i, sign in enumerate(signs)))
        case ast.BoolOp(joiner, tests):
            join = sympy.And if isinstance(joiner, ast.And) else sympy.Or
            return join(*(_test(test, depth + 1) for test in tests))
    raise InputError("needs a comparison, such as m <= n, for its condition")


def _expression(node: ast.expr, depth: int) -> sympy.Expr:
    if depth > MAX_DEPTH:
        raise InputError(f"is nested more than {MAX_DEPTH} deep; simplify it")

    def of(child: ast.expr) -> sympy.Expr:
        return _expression(child, depth + 1)

    match node:
        case ast.Constant(value) if type(value) in (int, float):
            result = sympy.oo if value == float("inf") else sympy.Rational(repr(value))
        case ast.Name(name):
            result = sympy.Symbol(symbol_name(name))
        case ast.Attribute(ast.Name(family), name):
            result = sympy.Symbol(f"{symbol_name(family)}.{symbol_name(name)}")
        case ast.BinOp(base, ast.Pow(), power):
            result = of(base) ** _inexact_above(MAX_EXACT_POWER, of(power))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            first = _expression(left, depth) if _is_same_chain(left, sign) else of(left)
            result = _OPERATORS[type(sign)](first, of(right))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](of(operand))
        case ast.IfExp(test, body, otherwise):
            result = OPAQUE["cases"](_test(test, depth + 1), of(body), of(otherwise))
        case ast.Subscript(ast.Name(name), position):
            result = Element(sympy.Symbol(symbol_name(name) + SEQUENCE), of(position))
        case ast.Call(ast.Name(name), [ast.GeneratorExp(term, loops)], []) if name in REDUCTIONS:
            result = _reduction(name, term, loops, depth + 1)
        case ast.Call(ast.Name(name), arguments, []):
            result = _call(name, [of(argument) for argument in arguments])
        case _:
            raise InputError("may hold only numbers, symbols, + - * / ^, functions and if-else")
    return _computable(_inexact_above(MAX_EXACT, result))


def _is_same_chain(left: ast.expr, sign: ast.operator) -> bool:
    """Return whether both are links of one flat sum or product. Python nests a + b + c as (a + b) + c."""
    chains = ({ast.Add, ast.Sub}, {ast.Mult, ast.Div})
    return isinstance(left, ast.BinOp) and any({type(left.op), type(sign)} <= chain for chain in chains)


def _reduction(name: str, term: ast.expr, loops: list[ast.comprehension], depth: int) -> sympy.Expr:
    match loops:
        case [ast.comprehension(ast.Name(index), ast.BinOp(first, ast.BitOr(), last), tests)]:
            result = REDUCTIONS[name](
                _expression(term, depth),
                sympy.Symbol(symbol_name(index)),
                _expression(first, depth),
                _expression(last, depth),
                sympy.And(*(_test(test, depth) for test in tests)),
            )
        case _:
            raise InputError(f"needs one index with its range, as in {name}(l[i] for i in 1..d)")
    if result.nesting > MAX_NESTING:
        raise InputError(f"nests sums more than {MAX_NESTING} deep; name the inner ones in [constants]")
    if result.has(OPAQUE["mean"]):
        raise InputError(f"has a mean inside {name}; take it outside")
    return result


def _call(name: str, arguments: list[sympy.Expr]) -> sympy.Expr:
    if name == "O":
        raise InputError("has O(...) around a part; write the bound without it")
    if name == "sum":
        raise InputError("needs an index for its sum, as in sum(l[i] for i in 1..d)")
    if name not in FUNCTIONS:
        hint = suggestion(name, FUNCTIONS) or " (for a product, write *)"
        raise InputError(f"calls the unknown function {name!r}{hint}; it can use {', '.join(FUNCTIONS)}")
    if name in ("min", "max"):
        if len(arguments) < 2:
            raise InputError(f"gives {name} {len(arguments)} arguments; it takes two or more")
        return FUNCTIONS[name](*sympy.ordered(arguments))
    if len(arguments) != 1:
        raise InputError(f"gives {name} {len(arguments)} arguments; it takes one")
    return FUNCTIONS[name](_inexact_above(MAX_EXACT_POWER, arguments[0]) if name == "exp" else arguments[0])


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
