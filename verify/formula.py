"""A formula as people type it, such as `m * n^(ζ-1)`. It is parsed and interpreted, never executed."""

import ast
import keyword
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

from rfbounds.model.validation import suggestion
from verify.typesetting import GREEK, to_latex

MAX_LENGTH = 500
MAX_DEPTH = 40

FUNCTIONS: dict[str, Callable[..., float]] = {
    "sqrt": math.sqrt,
    "log": lambda x: math.log(x),
    "ln": lambda x: math.log(x),
    "log2": math.log2,
    "log10": math.log10,
    "exp": math.exp,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "min": min,
    "max": max,
}
CONSTANTS = {"pi": math.pi, "e": math.e}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
_SIGNS = {
    "−": "-",
    "–": "-",
    "×": "*",
    "·": "*",
    "⋅": "*",
    "≤": "<=",
    "≥": ">=",
    "{": "(",
    "}": ")",
    "^": "**",
}
_SPELLINGS = {
    r"(?<!\w)r['′]": "r_prime",
    r"(‖|\|\|)\s*f\*\s*(‖|\|\|)": "f_norm",
    r"Tr\s*(\(Σ(_m)?\)|Σ(_m)?)": "trace",
}


def symbol_name(text: str) -> str:
    """Return the one spelling of a name: ζ is zeta, `γ_0` is gamma0, and `Batch size` is Batch_size."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = re.sub(r"\W+", "_", "".join(GREEK.get(letter, letter) for letter in text))
    return re.sub(r"(?<=[a-zA-Z])_(?=\d+$)", "", text.strip("_"))


class Formula:
    """Numbers, names, + - * / ^, a few functions, and `a if m <= n else b`."""

    def __init__(self, text: object, *, is_test: bool = False) -> None:
        """With `is_test` it is a comparison, whose value is 1 or 0."""
        if isinstance(text, bool) or not isinstance(text, str | Real):
            raise ValueError(f"a formula must be text such as 'n^-1', got {type(text).__name__}")
        self.text = " ".join(str(text).split())
        if len(self.text) > MAX_LENGTH:
            raise ValueError(f"a formula may have {MAX_LENGTH} characters, got {len(self.text)}; shorten it")
        try:
            self._tree = ast.parse(_as_python(self.text), mode="eval").body
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            raise self._error("cannot be read; check the brackets, and write products with *") from None
        self._names: set[str] = set()
        self._check(self._tree, 0, is_test)

    @property
    def names(self) -> list[str]:
        """The symbols that `value` needs. pi and e have their usual values unless they are given."""
        return sorted(self._names - CONSTANTS.keys())

    def mentions(self, name: str) -> bool:
        return name in self._names

    def require(self, known: Collection[str]) -> None:
        """Refuse any symbol that is not among the known ones."""
        for name in self.names:
            if name not in known:
                hint = suggestion(name, known)
                raise self._error(f"has the unknown symbol {name!r}{hint}; it can use {', '.join(known)}")

    def value(self, /, **values: Any) -> float:
        self.require(values)
        try:
            return self._finite(self._tree, CONSTANTS | values)
        except (ArithmeticError, ValueError) as error:
            at = ", ".join(f"{name} = {values[name]:g}" for name in self.names)
            fault = "is too large to compute" if isinstance(error, OverflowError) else "is undefined"
            raise self._error(f"{fault}{' at ' + at if at else ''}; check its powers and divisions") from None

    def positive_value(self, /, **values: Any) -> float:
        """Evaluate a bound on a rate, which has no meaning unless it is above 0."""
        if (number := self.value(**values)) <= 0:
            at = ", ".join(f"{name} = {values[name]:g}" for name in self.names)
            raise self._error(f"is {number:g}{' at ' + at if at else ''}; a rate's bound must be above 0")
        return number

    def latex(self) -> str:
        return to_latex(self._tree)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"the formula {self.text!r} {problem}")

    def _check(self, node: ast.expr, depth: int, is_test: bool = False) -> None:
        if depth > MAX_DEPTH:
            raise self._error(f"is nested more than {MAX_DEPTH} deep; simplify it")
        children: list[ast.expr] = []
        match node:
            case ast.Compare(left, ops, rest) if is_test and all(type(op) in _OPERATORS for op in ops):
                children = [left, *rest]
            case ast.BoolOp(_, tests) if is_test:
                for test in tests:
                    self._check(test, depth + 1, is_test=True)
            case _ if is_test:
                raise self._error("needs a comparison, such as m <= n, for its condition")
            case ast.Constant(value) if type(value) in (int, float):
                pass
            case ast.Name(name):
                node.id = symbol_name(name)
                self._names.add(node.id)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                children = [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                children = [operand]
            case ast.IfExp(test, body, otherwise):
                self._check(test, depth + 1, is_test=True)
                children = [body, otherwise]
            case ast.Call(ast.Name(name), arguments, []):
                self._check_call(name, len(arguments))
                children = arguments
            case _:
                raise self._error("may hold only numbers, symbols, + - * / ^, functions and if-else")
        for child in children:
            self._check(child, depth + 1)

    def _check_call(self, name: str, count: int) -> None:
        if name == "O":
            raise self._error("has O(...); write the bound without it")
        if name not in FUNCTIONS:
            hint = suggestion(name, FUNCTIONS) or " (for a product, write *)"
            raise self._error(f"calls the unknown function {name!r}{hint}; it can use {', '.join(FUNCTIONS)}")
        several = name in ("min", "max")
        if count < 2 if several else count != 1:
            raise self._error(
                f"gives {name} {count} arguments; it takes {'two or more' if several else 'one'}"
            )

    def _finite(self, node: ast.expr, values: Mapping[str, Any]) -> float:
        number = float(self._evaluate(node, values))
        if not math.isfinite(number):
            raise OverflowError
        return number

    def _evaluate(self, node: ast.expr, values: Mapping[str, Any]) -> float:
        def of(child: ast.expr) -> float:
            return self._finite(child, values)

        match node:
            case ast.Constant(int() | float() as value):
                return value
            case ast.Name(name):
                return values[name]
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](of(left), of(right))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](of(operand))
            case ast.Call(ast.Name(name), arguments):
                return FUNCTIONS[name](*map(of, arguments))
            case ast.IfExp(test, body, otherwise):
                return of(body if of(test) else otherwise)
            case ast.BoolOp(joiner, tests):
                return (all if isinstance(joiner, ast.And) else any)(map(of, tests))
            case ast.Compare(left, ops, rest):
                sides = [of(side) for side in (left, *rest)]
                return all(_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
        raise AssertionError(node)


def _as_python(text: str) -> str:
    for pattern, name in _SPELLINGS.items():
        text = re.sub(pattern, name, text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"^({raised[0]})", text)
    text = "".join(_SIGNS.get(sign, sign) for sign in unicodedata.normalize("NFKC", text))
    text = re.sub(r"√\s*(\w+(?:\.\d+)?)", r"√(\1)", text).replace("√", "sqrt")
    if "#" in text:  # Python would drop the rest as a comment
        raise ValueError(text)
    return re.sub(r"\w+", lambda word: word[0] + "_" * _is_reserved(word[0]), text)


def _is_reserved(word: str) -> bool:
    return keyword.iskeyword(word) and word not in ("if", "else", "and", "or")
