"""A formula: one sympy expression, which gives its values and its printed forms."""

import math
from collections.abc import Collection, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import sympy

from rfbounds.errors import InputError
from rfbounds.model.validation import Array, suggestion
from verify.formulas.indexed import SEQUENCE, is_sequence, worked_out
from verify.formulas.parser import OPAQUE, parse
from verify.formulas.printing import as_latex, as_text, compiled
from verify.formulas.rounding import snapped

CONSTANTS = {"pi": math.pi, "e": math.e}  # unless a study gives these names other values
STEPWISE = ("floor", "ceil", "round", "min", "max", "cases")
STEP = 1e-6  # relative, for the derivative by a mean

Values = Mapping[str, Any]  # numbers, or arrays that broadcast to shape (points, trials)


class UndefinedError(InputError):
    """A formula has no usable value at some setting or measurement."""


def usable(values: Values) -> dict[str, Any]:
    """Those of a point's values that a formula can use, by their symbols: numbers, and sequences of them."""
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return numbers | {name + SEQUENCE: value for name, value in values.items() if is_sequence(value)}


class Formula:
    """Numbers, names, + - * / ^, a few functions, `mean(x)` over the trials, `a if m <= n else b`, and sums."""

    def __init__(self, text: object, *, is_test: bool = False) -> None:
        """With `is_test` it is a comparison, whose value is 1 or 0."""
        if isinstance(text, bool) or not isinstance(text, str | Real):
            raise InputError(f"a formula must be text such as 'n^-1', got {type(text).__name__}")
        self.text = " ".join(str(text).split())
        self._take(parse(self.text, is_test))

    @classmethod
    def of(cls, expression: sympy.Basic) -> "Formula":
        """Return the formula of an expression that we have built, which may be longer than a user's."""
        formula = cls.__new__(cls)
        formula.text = as_text(expression)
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
    means = sympy.ordered(expression.atoms(OPAQUE["mean"]))
    symbols = {mean: sympy.Symbol(f"mean {i}") for i, mean in enumerate(means)}
    outer = expression.xreplace(symbols)
    return outer, {s.name: _by_trial(mean.args[0], values) for mean, s in symbols.items() if outer.has(s)}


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
