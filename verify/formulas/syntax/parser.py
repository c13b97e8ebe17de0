"""From a formula as people type it, such as `m * n^(ζ-1)`, to its tree. The text is never executed."""

import ast
import keyword
import re
import unicodedata
from collections.abc import Callable, Mapping

from rfbounds.errors import InputError
from verify.formulas import building
from verify.formulas.names import symbol_name
from verify.formulas.tree import TRUE, UNKNOWN, Node, Shape, number, symbol

MAX_DEPTH = 40

_OPERATORS: dict[type, Callable[..., Node]] = {
    ast.Add: building.plus,
    ast.Sub: building.minus,
    ast.Mult: building.times,
    ast.Div: building.over,
    ast.Pow: building.power,
    ast.USub: building.negative,
    ast.UAdd: lambda node: node,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_REDUCTIONS = {"sum": "sum", "prod": "prod", "max": "max_over", "min": "min_over"}
_SIGNS = str.maketrans("−–×·⋅{}", "--***()") | str.maketrans({"≤": "<=", "≥": ">=", "^": "**"})
_SPELLINGS = {
    r"(?<!\w)r['′]": "r_prime",
    r"(‖|\|\|)\s*f\*\s*(‖|\|\|)": "f_norm",
    r"Tr\s*(\(Σ(_m)?\)|Σ(_m)?)": "trace",
}


def parse(text: str, is_test: bool, shapes: Mapping[str, Shape] = {}) -> Node:
    """Return the tree of a value, or of a comparison. A symbol with no shape is a number or a sequence."""
    parser, syntax = _Parser(shapes), _syntax(text)
    return parser.test(syntax, 0) if is_test else parser.value(syntax, 0)


def _syntax(text: str) -> ast.expr:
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


class _Parser:
    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        self._shapes = shapes

    def test(self, node: ast.expr, depth: int) -> Node:
        match node:
            case ast.Compare(left, signs, rest) if all(type(sign) in _RELATIONS for sign in signs):
                sides = [self.value(side, depth + 1) for side in (left, *rest)]
                pairs = zip(sides, signs, sides[1:], strict=False)
                return building.every(
                    *(building.compared(a, _RELATIONS[type(sign)], b) for a, sign, b in pairs)
                )
            case ast.BoolOp(joiner, tests):
                parts = tuple(self.test(test, depth + 1) for test in tests)
                return building.every(*parts) if isinstance(joiner, ast.And) else Node("or", parts)
        raise InputError("needs a comparison, such as m <= n, for its condition")

    def value(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise InputError(f"is nested more than {MAX_DEPTH} deep; simplify it")

        def of(child: ast.expr) -> Node:
            return self.value(child, depth + 1)

        match node:
            case ast.Constant(value) if type(value) in (int, float):
                if value == float("inf"):
                    raise InputError("is too large to compute; check its powers and divisions")
                return number(repr(value))
            case ast.Name(name):
                return symbol(symbol_name(name), self._shapes.get(symbol_name(name), ()))
            case ast.Attribute(ast.Name(family), name):
                return symbol(f"{symbol_name(family)}.{symbol_name(name)}")
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                first = self.value(left, depth) if _is_same_chain(left, sign) else of(left)
                return _OPERATORS[type(sign)](first, of(right))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](of(operand))
            case ast.IfExp(test, body, otherwise):
                return building.cases(self.test(test, depth + 1), of(body), of(otherwise))
            case ast.Subscript(ast.Name() | ast.Subscript() | ast.Call() | ast.BinOp() as array, position):
                return _entry(of(array), list(map(of, getattr(position, "elts", [position]))))
            case ast.Call(ast.Name(name), [ast.GeneratorExp(term, loops)], []) if name in _REDUCTIONS:
                return self._reduction(name, term, loops, depth + 1)
            case ast.Call(ast.Name("norm"), [vector, ast.Name("inf")], []):
                return building.call("norm", of(vector), building.INFINITY)
            case ast.Call(ast.Name(name), arguments, []):
                return _call(name, list(map(of, arguments)))
        raise InputError("may hold only numbers, symbols, + - * / ^, functions and if-else")

    def _reduction(self, name: str, term: ast.expr, loops: list[ast.comprehension], depth: int) -> Node:
        match loops:
            case [ast.comprehension(ast.Name(index), ast.BinOp(first, ast.BitOr(), last), tests)]:
                result = building.reduction(
                    _REDUCTIONS[name],
                    self.value(term, depth),
                    symbol_name(index),
                    self.value(first, depth),
                    self.value(last, depth),
                    building.every(*(self.test(test, depth) for test in tests)) if tests else TRUE,
                )
            case _:
                raise InputError(f"needs one index with its range, as in {name}(l[i] for i in 1..d)")
        if result.has("mean"):
            raise InputError(f"has a mean inside {name}; take it outside")
        return result


def _is_same_chain(left: ast.expr, sign: ast.operator) -> bool:
    """Return whether both are links of one flat sum or product. Python nests a + b + c as (a + b) + c."""
    chains = ({ast.Add, ast.Sub}, {ast.Mult, ast.Div})
    return isinstance(left, ast.BinOp) and any({type(left.op), type(sign)} <= chain for chain in chains)


def _entry(array: Node, positions: list[Node]) -> Node:
    if array.op == "symbol" and not array.shape:
        array = symbol(array.value, (UNKNOWN,))
    for position in positions:
        array = building.entry(array, position)
    return array


def _call(name: str, arguments: list[Node]) -> Node:
    if name == "O":
        raise InputError("has O(...) around a part; write the bound without it")
    if name in ("sum", "prod"):
        raise InputError(f"needs an index for its {name}, as in {name}(l[i] for i in 1..d)")
    return building.call(name, *arguments)
