"""A formula: one sympy expression, which gives its values and its printed forms."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import sympy

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, suggestion
from verify.formulas.from_latex import from_latex
from verify.formulas.indexed import SEQUENCE, is_sequence, worked_out
from verify.formulas.parser import OPAQUE, parse
from verify.formulas.printing import as_latex, as_text, compiled
from verify.formulas.rounding import snapped

CONSTANTS = {"pi": math.pi, "e": math.e}  # unless a study gives these names other values
STEPWISE = ("floor", "ceil", "round", "min", "max", "cases")
MAX_LENGTH = 500
ONLY_LATEX = r"[\\$\a\x08\f\v]|_\{"  # with the control codes that a lost backslash leaves
STEP = 1e-6  # relative, for the derivative by a mean

Values = Mapping[str, Any]  # numbers, or arrays that broadcast to shape (points, trials)


class UndefinedError(InputError):
    """A formula has no usable value at some setting or measurement."""


def usable(values: Values) -> dict[str, Any]:
    """Those of a point's values that a formula can use, by their symbols: numbers, and sequences of them."""
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return numbers | {name + SEQUENCE: value for name, value in values.items() if is_sequence(value)}


def may_be_latex(text: str) -> bool:
    return bool(re.search(rf"{ONLY_LATEX}|\^\s*{{|^\s*O\s*\(", text))


def plain_form(text: str, known: Collection[str] = ()) -> str:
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
        plain = from_latex(text, known)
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
            symbols = parse(" ".join(_without_big_o(text).split()), is_test).free_symbols
            return not known or {each.name.removesuffix(SEQUENCE) for each in symbols} <= {*known, *CONSTANTS}
    return False


def _without_big_o(text: str) -> str:
    """Return what stands inside an O(…) that encloses all of it, or else the text."""
    inner = re.fullmatch(r"\s*O\s*\((.*)\)\s*", text, re.DOTALL)
    depths = accumulate({"(": 1, ")": -1}.get(sign, 0) for sign in (inner[1] if inner else ""))
    return inner[1] if inner and min(depths, default=0) >= 0 else text


class Formula:
    """Numbers, names, + - * / ^, a few functions, `mean(x)` over the trials, `a if m <= n else b`, and sums."""

    def __init__(self, text: object, *, is_test: bool = False) -> None:
        """With `is_test` it is a comparison, whose value is 1 or 0."""
        if isinstance(text, bool) or not isinstance(text, str | Real):
            raise InputError(f"a formula must be text such as 'n^-1', got {type(text).__name__}")
        plain = plain_form(str(text))
        inner = _without_big_o(plain)
        self.is_big_o = inner != plain
        self.text = " ".join(inner.split())
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"a formula may have {MAX_LENGTH} characters, got {len(self.text)}; shorten it")
        self._take(parse(self.text, is_test))

    @classmethod
    def of(cls, expression: sympy.Basic) -> "Formula":
        """Return the formula of an expression that we have built, which may be longer than a user's."""
        formula = cls.__new__(cls)
        formula.text = as_text(expression)
        formula.is_big_o = False
        formula._take(expression)
        return formula

    def _take(self, expression: sympy.Basic) -> None:
        self.expression = expression
        self.symbols = sorted(symbol.name for symbol in self.expression.free_symbols)
        self.names = [name for name in self.symbols if name not in CONSTANTS]  # these must be given
        self.sequences = [name for name in self.names if name.endswith(SEQUENCE)]

    @property
    def is_smooth(self) -> bool:
        """Whether it has no step or corner, where different measurements could give one value."""
        return not self.expression.has(*(OPAQUE[name] for name in STEPWISE))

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
        number = _value(self.expression, tuple(zip(self.symbols, given, strict=True)))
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
        return _at_means(self.expression, self._arrays(values))[:, 0]

    def by_trial(self, values: Values) -> Array:
        """The value in each trial, shape (points, trials); NaN where it has none.

        A `mean(x)` spreads its error over the trials, to first order, so that the rules can see it.
        """
        return _by_trial(self.expression, self._arrays(values))

    def undefined(self, values: Mapping[str, float]) -> UndefinedError:
        at = ", ".join(f"{name} = {value:g}" for name, value in values.items() if not name.endswith(SEQUENCE))
        fault = f"is undefined at {at}" if at else "is undefined"
        suspects = "indices, powers and divisions" if self.sequences else "powers and divisions"
        return UndefinedError(f"the formula {self.text!r} {fault}; check its {suspects}")

    def latex(self) -> str:
        return as_latex(self.expression)

    def __str__(self) -> str:
        return as_text(self.expression)

    def _arrays(self, values: Values) -> dict[str, Array]:
        given = {name: values.get(name, CONSTANTS.get(name)) for name in self.symbols}
        return {name: np.array(value, dtype=float, ndmin=2) for name, value in given.items()}


@lru_cache(maxsize=4096)
def _value(expression: sympy.Basic, values: tuple[tuple[str, Any], ...]) -> float:
    """A study asks for the same ties at the same sizes in case after case."""
    arrays = {name: np.array(value, float, ndmin=2) for name, value in values}
    return snapped(_at_means(expression, arrays)).item()


def _evaluate(expression: sympy.Basic, values: Mapping[str, Array]) -> Array:
    expression, values = worked_out(expression, values, _evaluate)
    names, function = compiled(expression)
    with np.errstate(all="ignore"):
        result = function(*np.broadcast_arrays(*(values[name] for name in names)))
    result = np.array(result, dtype=float, ndmin=2)
    if expression.is_Relational:  # a comparison with a side that has no value is neither true nor false
        return np.where(
            np.isnan(_evaluate(expression.lhs, values)) | np.isnan(_evaluate(expression.rhs, values)),
            np.nan,
            result,
        )
    return result


def _without_means(expression: sympy.Basic, values: Values) -> tuple[sympy.Basic, dict[str, Array]]:
    """Put a new symbol for each outermost mean(x). Return the result, and each such symbol's trials of x."""
    outer, averaged = _split_at_means(expression)
    return outer, {name: _by_trial(inner, values) for name, inner in averaged.items()}


@lru_cache(maxsize=1024)
def _split_at_means(expression: sympy.Basic) -> tuple[sympy.Basic, dict[str, sympy.Basic]]:
    means = sympy.ordered(expression.atoms(OPAQUE["mean"]))
    symbols = {mean: sympy.Symbol(f"mean {i}") for i, mean in enumerate(means)}
    outer = expression.xreplace(symbols)
    return outer, {symbol.name: mean.args[0] for mean, symbol in symbols.items() if outer.has(symbol)}


def _centres(values: Mapping[str, Array]) -> dict[str, Array]:
    return {
        name: rows if name.endswith(SEQUENCE) else rows.mean(axis=1, keepdims=True)
        for name, rows in values.items()
    }


def _at_means(expression: sympy.Basic, values: dict[str, Array]) -> Array:
    outer, averaged = _without_means(expression, values)
    return _evaluate(outer, _centres(values | averaged))


def _by_trial(expression: sympy.Basic, values: Values) -> Array:
    outer, averaged = _without_means(expression, values)
    known = {**values, **_centres(averaged)}
    result = _evaluate(outer, known)
    for name, rows in averaged.items():
        with np.errstate(all="ignore"):
            step = STEP * np.abs(rows).mean(axis=1, keepdims=True)
            above, below = (_evaluate(outer, known | {name: known[name] + move}) for move in (step, -step))
            slope = (above - below).mean(axis=1, keepdims=True) / (2 * step)
            result = result + np.where(rows == known[name], 0, slope * (rows - known[name]))
    return result
