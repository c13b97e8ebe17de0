"""A formula: its text, the tree that gives its values, and its printed forms."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import sympy

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, suggestion
from verify.formulas.printing import as_text
from verify.formulas.symbolic import SEQUENCE, in_sympy, is_scalar
from verify.formulas.syntax.from_latex import from_latex
from verify.formulas.syntax.parser import parse
from verify.formulas.syntax.symbols import Symbols
from verify.formulas.tree import Node, Shape, rewritten, symbol
from verify.formulas.values.floats import snapped
from verify.formulas.values.interpreter import evaluated
from verify.formulas.writing import as_plain, as_typeset

CONSTANTS = {"pi": math.pi, "e": math.e}  # unless a study gives these names other values
STEPWISE = ("floor", "ceil", "round", "min", "max", "cases")
MAX_LENGTH = 500
ONLY_LATEX = r"[\\$\a\x08\f\v]|_\{"  # with the control codes that a lost backslash leaves
STEP = 1e-6  # relative, for the derivative by a mean

# Numbers, or arrays that broadcast to shape (points, trials). A sequence is a tuple, or a list with one a point.
Values = Mapping[str, Any]


class UndefinedError(InputError):
    """A formula has no usable value at some setting or measurement."""


def usable(values: Values) -> dict[str, Any]:
    """Those of a point's values that a formula can use, by their symbols: numbers, and sequences of them."""
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return numbers | {name + SEQUENCE: value for name, value in values.items() if is_sequence(value)}


def is_sequence(value: Any) -> bool:
    """Return whether it is a tuple of numbers, or of such tuples."""
    if not (isinstance(value, tuple) and value):
        return False
    return all(isinstance(each, int | float) or is_sequence(each) for each in value[:2])


def may_be_latex(text: str) -> bool:
    return bool(re.search(rf"{ONLY_LATEX}|\^\s*{{|^\s*O\s*\(", text))


def plain_form(text: str, known: Collection[str] = (), shapes: Mapping[str, Shape] = {}) -> str:
    """Return the formula in the plain grammar. `known` tells a product of symbols in LaTeX from a longer name.

    Text that both grammars allow, such as n^{-1}, is plain unless only LaTeX makes sense of it.
    """
    if len(text) > MAX_LENGTH or not may_be_latex(text):
        return text
    if re.search(r"[\a\x08\f\v]|[\t\r](au|heta|imes|ext|ilde|frac|ho|ight)|\n(u\b|abla)", text):
        raise InputError(f"the formula {text!r} has lost a backslash; in Python write r'…', and in TOML '…'")
    is_only_latex = re.search(ONLY_LATEX, text)
    if not is_only_latex and _makes_sense(text, known):
        return text
    try:
        plain = from_latex(text, Symbols(known, shapes))
    except InputError as error:
        if is_only_latex or (not _makes_sense(text, ()) and "two ways" in str(error)):
            raise InputError(f"the formula {text} {str(error).removeprefix('the formula ')}") from None
        return text
    return plain if is_only_latex or _makes_sense(plain, known) or not _makes_sense(text, ()) else text


def reading(typed: str, plain: str) -> list[str]:
    """Return the sentence that shows how LaTeX was read, if it was."""
    return [f"The formula {typed} is read as {plain}."] if typed != plain else []


def _makes_sense(text: str, known: Collection[str]) -> bool:
    """Return whether it is a plain formula or comparison, in the known symbols if any are given."""
    for is_test in (False, True):
        with suppress(InputError):
            symbols = parse(" ".join(_without_big_o(text).split()), is_test).symbols
            return not known or symbols <= {*known, *CONSTANTS}
    return False


def _without_big_o(text: str) -> str:
    """Return what stands inside an O(…) that encloses all of it, or else the text."""
    inner = re.fullmatch(r"\s*O\s*\((.*)\)\s*", text, re.DOTALL)
    depths = accumulate({"(": 1, ")": -1}.get(sign, 0) for sign in (inner[1] if inner else ""))
    return inner[1] if inner and min(depths, default=0) >= 0 else text


class Formula:
    """Numbers, names, + - * / ^, a few functions, `mean(x)` over the trials, `a if m <= n else b`, and sums."""

    def __init__(self, text: object, *, is_test: bool = False, shapes: Mapping[str, Shape] = {}) -> None:
        """With `is_test` it is a comparison, whose value is 1 or 0. `shapes` are those of its vectors and matrices."""
        if isinstance(text, bool) or not isinstance(text, str | Real):
            raise InputError(f"a formula must be text such as 'n^-1', got {type(text).__name__}")
        plain = plain_form(str(text), shapes=shapes)
        inner = _without_big_o(plain)
        self.is_big_o = inner != plain
        self.text = " ".join(inner.split())
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"a formula may have {MAX_LENGTH} characters, got {len(self.text)}; shorten it")
        self._take(_tree_of(self.text, is_test, tuple(shapes.items())))

    @classmethod
    def of(cls, built: Node | sympy.Basic) -> "Formula":
        """Return the formula of a tree or an expression that we have built, which may be longer than a user's."""
        formula = cls.__new__(cls)
        formula.is_big_o = False
        if isinstance(built, Node):
            formula.text = as_plain(built)
            formula._take(built)
        else:
            formula.text, formula.expression = as_text(built), built
            formula._take(
                parse(formula.text, isinstance(built, sympy.logic.boolalg.Boolean) and not built.is_Symbol)
            )
        return formula

    def _take(self, tree: Node) -> None:
        self.tree = tree
        self.symbols = sorted(_symbols_of(tree))
        self.names = [name for name in self.symbols if name not in CONSTANTS]  # these must be given
        self.sequences = [name for name in self.names if name.endswith(SEQUENCE)]

    @cached_property
    def is_scalar(self) -> bool:
        """Whether its `expression` says what it does, so that it can be edited and tidied."""
        return is_scalar(self.tree)

    @cached_property
    def expression(self) -> sympy.Basic:
        return _expression_of(self.tree) if self.is_scalar else sympy.Symbol(self.text)

    @property
    def is_symbol(self) -> bool:
        """Whether it is one symbol, however that is spelled: 1*risk is risk."""
        return len(self.symbols) == 1 and self.expression == sympy.Symbol(self.symbols[0])

    @property
    def is_smooth(self) -> bool:
        """Whether it has no step or corner, where different measurements could give one value."""
        return not self.tree.has(*STEPWISE)

    def require(self, known: Collection[str]) -> None:
        """Refuse any symbol that is not among the known ones."""
        for name in self.names:
            if name not in known:
                raise InputError(
                    f"the formula {self.text!r} has the unknown symbol {name!r}{suggestion(name, known)}; "
                    f"it can use {', '.join(known)}"
                )

    def value(self, values: Values) -> float:
        """The value at one setting."""
        values = usable(values)
        self.require(values)
        given = tuple(values.get(name, CONSTANTS.get(name)) for name in self.symbols)
        number = _value(self.tree, tuple(zip(self.symbols, given, strict=True)))
        if not math.isfinite(number):
            raise self.undefined({name: values[name] for name in self.names})
        return number

    def with_numbers(self, values: Values, keeping: str) -> str:
        """The formula as text, with a number for every symbol but one."""
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        if self.sequences:
            raise InputError(f"a formula in {keeping} cannot hold a sequence; name that part in [constants]")
        self.require([*numbers, keeping])
        return as_text(
            self.expression.xreplace({sympy.Symbol(name): sympy.Float(x) for name, x in numbers.items()})
        )

    def at_means(self, values: Values) -> Array:
        """The value at each point with every measured name at its mean, shape (points,); NaN where it has none."""
        return _at_means(self.tree, self._arrays(values))[:, 0]

    def by_trial(self, values: Values) -> Array:
        """The value in each trial, shape (points, trials); NaN where it has none.

        A `mean(x)` spreads its error over the trials, to first order, so that the rules can see it.
        """
        return _by_trial(self.tree, self._arrays(values))

    def undefined(self, values: Mapping[str, float]) -> UndefinedError:
        at = ", ".join(f"{name} = {value:g}" for name, value in values.items() if not name.endswith(SEQUENCE))
        fault = f"is undefined at {at}" if at else "is undefined"
        suspects = "indices, powers and divisions" if self.sequences else "powers and divisions"
        return UndefinedError(f"the formula {self.text!r} {fault}; check its {suspects}")

    def latex(self) -> str:
        """As it was typed, so that it can be compared with the page that it came from."""
        return as_typeset(self.tree)

    def __str__(self) -> str:
        return as_text(self.expression) if self.is_scalar else self.text

    def _arrays(self, values: Values) -> dict[str, Any]:
        return _as_arrays({name: values.get(name, CONSTANTS.get(name)) for name in self.symbols})


@lru_cache(maxsize=1024)
def _tree_of(text: str, is_test: bool, shapes: tuple[tuple[str, Shape], ...]) -> Node:
    try:
        tree = parse(text, is_test, dict(shapes))
        if tree.shape:
            raise InputError("gives a vector or a matrix; take its norm, its trace or an entry")
        if is_scalar(tree):
            _expression_of(tree)  # which refuses a part that can have no value
    except InputError as error:
        raise InputError(f"the formula {text!r} {error}") from None
    return tree


_expression_of = lru_cache(maxsize=1024)(in_sympy)


@lru_cache(maxsize=1024)
def _symbols_of(tree: Node) -> frozenset[str]:
    return _marked(tree).symbols


@lru_cache(maxsize=1024)
def _marked(tree: Node) -> Node:
    """Return it with each array under its name among the values, which may differ from a number's."""

    def mark(node: Node) -> Node | None:
        is_array = node.op == "symbol" and node.shape and node.value in tree.symbols
        return symbol(node.value + SEQUENCE, node.shape) if is_array else None

    return rewritten(tree, mark)


@lru_cache(maxsize=4096)
def _value(tree: Node, values: tuple[tuple[str, Any], ...]) -> float:
    """A study asks for the same ties at the same sizes in case after case."""
    return snapped(_at_means(tree, _as_arrays(dict(values)))).item()


def _as_arrays(values: Values) -> dict[str, Any]:
    def as_array(name: str, value: Any) -> Any:
        if not name.endswith(SEQUENCE):
            return np.array(value, dtype=float, ndmin=2)
        return [
            np.array(each, dtype=float)[None, None]
            for each in (value if isinstance(value, list) else [value])
        ]

    return {name: as_array(name, value) for name, value in values.items()}


def _evaluate(tree: Node, values: Values) -> Array:
    """Return the values, shape (points, trials). Sequences may differ in length, so they go a point at a time."""
    tree = _marked(tree)
    used = {name: values[name] for name in tree.symbols}
    if not any(isinstance(each, list) and len(each) > 1 for each in used.values()):
        return evaluated(
            tree, {name: each[0] if isinstance(each, list) else each for name, each in used.items()}
        )

    def at(point: int, each: Any) -> Array:
        return each[point % len(each)] if isinstance(each, list) else each[point % len(each)][None]

    points = range(max(map(len, used.values())))
    rows = (evaluated(tree, {name: at(point, each) for name, each in used.items()}) for point in points)
    return np.concatenate(np.broadcast_arrays(*rows))


def _without_means(tree: Node, values: Values) -> tuple[Node, dict[str, Array]]:
    """Put a new symbol for each outermost mean(x). Return the result, and each such symbol's trials of x."""
    outer, averaged = _split_at_means(tree)
    return outer, {name: _by_trial(inner, values) for name, inner in averaged.items()}


@lru_cache(maxsize=1024)
def _split_at_means(tree: Node) -> tuple[Node, dict[str, Node]]:
    names: dict[Node, str] = {}

    def named(node: Node) -> Node | None:
        return symbol(names.setdefault(node.args[0], f"mean {len(names)}")) if node.op == "mean" else None

    return rewritten(tree, named), {name: inner for inner, name in names.items()}


def _centres(values: Values) -> dict[str, Any]:
    return {
        name: rows if isinstance(rows, list) else rows.mean(axis=1, keepdims=True)
        for name, rows in values.items()
    }


def _at_means(tree: Node, values: dict[str, Any]) -> Array:
    outer, averaged = _without_means(tree, values)
    return _evaluate(outer, _centres(values | averaged))


def _by_trial(tree: Node, values: Values) -> Array:
    outer, averaged = _without_means(tree, values)
    known = {**values, **_centres(averaged)}
    result = _evaluate(outer, known)
    for name, rows in averaged.items():
        with np.errstate(all="ignore"):
            step = STEP * np.abs(rows).mean(axis=1, keepdims=True)
            if outer.has("cases"):  # a jump within the mean's own error must show
                step = np.maximum(step, 3 * rows.std(axis=1, keepdims=True) / np.sqrt(rows.shape[1]))
            above, below = (_evaluate(outer, known | {name: known[name] + move}) for move in (step, -step))
            slope = (above - below).mean(axis=1, keepdims=True) / (2 * step)
            result = result + np.where(rows == known[name], 0, slope * (rows - known[name]))
    return result
