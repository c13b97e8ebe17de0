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
from verify.formulas.parser import OPAQUE, parse
from verify.formulas.printing import as_latex, as_text, compiled

CONSTANTS = {"pi": math.pi, "e": math.e}  # unless a study gives these names other values
STEP = 1e-6  # relative, for the derivative by a mean

Values = Mapping[str, Any]  # numbers, or arrays that broadcast to shape (points, trials)


class UndefinedError(InputError):
    """A formula has no usable value at some setting or measurement."""


class Formula:
    """Numbers, names, + - * / ^, a few functions, `mean(x)` over the trials, and `a if m <= n else b`."""

    def __init__(self, text: object, *, is_test: bool = False) -> None:
        """With `is_test` it is a comparison, whose value is 1 or 0."""
        if isinstance(text, bool) or not isinstance(text, str | Real):
            raise InputError(f"a formula must be text such as 'n^-1', got {type(text).__name__}")
        self.text = " ".join(str(text).split())
        self.expression = parse(self.text, is_test)
        self.symbols = sorted(symbol.name for symbol in self.expression.free_symbols)
        self.names = [name for name in self.symbols if name not in CONSTANTS]  # these must be given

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
        given = tuple(values.get(name, CONSTANTS.get(name)) for name in self.symbols)
        if not all(isinstance(value, int | float) for value in given):
            self.require([name for name, value in values.items() if isinstance(value, int | float)])
        number = _value(self.expression, tuple(zip(self.symbols, given, strict=True)))
        if not math.isfinite(number):
            raise self.undefined({name: values[name] for name in self.names})
        return number

    def at_means(self, values: Values) -> Array:
        """The value at each point with every measured name at its mean, shape (points,); NaN where it has none."""
        return _at_means(self.expression, self._arrays(values))[:, 0]

    def by_trial(self, values: Values) -> Array:
        """The value in each trial, shape (points, trials); NaN where it has none.

        A `mean(x)` spreads its error over the trials, to first order, so that the rules can see it.
        """
        return _by_trial(self.expression, self._arrays(values))

    def undefined(self, values: Mapping[str, float]) -> UndefinedError:
        at = ", ".join(f"{name} = {value:g}" for name, value in values.items())
        fault = f"is undefined at {at}" if at else "is undefined"
        return UndefinedError(f"the formula {self.text!r} {fault}; check its powers and divisions")

    def latex(self) -> str:
        return as_latex(self.expression)

    def __str__(self) -> str:
        return as_text(self.expression)

    def _arrays(self, values: Values) -> dict[str, Array]:
        given = {name: values.get(name, CONSTANTS.get(name)) for name in self.symbols}
        return {name: np.array(value, dtype=float, ndmin=2) for name, value in given.items()}


@lru_cache(maxsize=4096)
def _value(expression: sympy.Basic, values: tuple[tuple[str, float], ...]) -> float:
    """A study asks for the same ties at the same sizes in case after case."""
    return _at_means(expression, {name: np.array([[value]], float) for name, value in values}).item()


def _evaluate(expression: sympy.Basic, values: Mapping[str, Array]) -> Array:
    names, function = compiled(expression)
    with np.errstate(all="ignore"):
        result = function(*np.broadcast_arrays(*(values[name] for name in names)))
    return np.array(result, dtype=float, ndmin=2)


def _without_means(expression: sympy.Basic, values: Values) -> tuple[sympy.Basic, dict[str, Array]]:
    """Put a new symbol for each outermost mean(x). Return the result, and each such symbol's trials of x."""
    means = sympy.ordered(expression.atoms(OPAQUE["mean"]))
    symbols = {mean: sympy.Symbol(f"mean {i}") for i, mean in enumerate(means)}
    outer = expression.xreplace(symbols)
    return outer, {s.name: _by_trial(mean.args[0], values) for mean, s in symbols.items() if outer.has(s)}


def _centres(values: Mapping[str, Array]) -> dict[str, Array]:
    return {name: rows.mean(axis=1, keepdims=True) for name, rows in values.items()}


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
