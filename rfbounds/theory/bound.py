"""A bound is one sympy expression; its value, exponent and typeset form are derived from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from rfbounds.errors import InputError
from rfbounds.model import validation as check
from rfbounds.model.steps import checked_schedule
from rfbounds.theory import symbols as s

_MEASURED = {s.r_prime, s.trace, s.f_norm}
_KNOWN = {symbol.name: symbol for symbol in (s.n, s.m, s.d, s.gamma0, s.zeta, s.tau, *_MEASURED)}
_TYPESET = {s.r_prime: "r'", s.trace: r"\mathrm{Tr}\,\Sigma_m", s.f_norm: r"\Vert{f^*}\Vert"}


def typeset(expression: sympy.Basic) -> str:
    """Return LaTeX in the field's notation."""
    text = sympy.latex(expression, symbol_names=_TYPESET, order="old", parenthesize_super=False)
    return text.replace(r"-1 + \zeta", r"\zeta - 1")


@dataclass(frozen=True)
class Bound:
    """An upper bound, up to a hidden constant, that is claimed wherever `condition` is true."""

    expression: sympy.Expr
    condition: sympy.Basic = sympy.true

    @cached_property
    def rate(self) -> "Bound":
        """The bound without the factors that hold a measured constant."""
        factors = sympy.Mul.make_args(self.expression)
        return Bound(sympy.Mul(*(factor for factor in factors if not factor.free_symbols & _MEASURED)))

    def where(self, regime: sympy.Basic) -> "Bound":
        """Return the branch for one regime, `m <= n` or `m > n`."""
        return Bound(self.expression.xreplace({regime: sympy.true, ~regime: sympy.false}), self.condition)

    @property
    def names(self) -> list[str]:
        """The symbols that `value` needs."""
        return list(self._compiled[0])

    def value(self, /, **values: ArrayLike) -> float:
        """Evaluate the bound. `trace` is one number, or its values over several draws of W."""
        given = {name: _checked(name, value) for name, value in values.items()}
        names, evaluate = self._compiled
        if missing := [name for name in names if name not in given]:
            raise InputError(f"the bound needs {', '.join(missing)}; pass each as a keyword")
        value, allowed = evaluate(*(given[name] for name in names))
        if not np.all(allowed):
            raise InputError(
                f"the bound needs {self.condition}, which fails at gamma0 = {values.get('gamma0')}; "
                "theory.max_step_size gives the limit"
            )
        return float(np.mean(value))

    def exponent(self, along: str = "n", *, to_zero: bool = False, **ties: Any) -> Any:
        """Return the power of `along` in the rate, as it grows or tends to 0.

        `ties` gives the path, as numbers or sympy expressions: `exponent("n", m=2 * symbols.n, zeta=0.5)`.
        The answer is a float, or an expression in the symbols left free.
        """
        variable = _KNOWN[check.one_of("symbol", along, _KNOWN)]
        path = {_KNOWN[name]: _tie(name, tie) for name, tie in ties.items()}
        rate = self.rate.expression.subs(path)
        if rate.has(sympy.Piecewise):
            raise InputError(f"the regime is open along {along}; tie m to n, as in m=2 * symbols.n")
        power = sympy.powsimp(sympy.expand(variable * rate.diff(variable) / rate))
        if power.has(variable):
            power = sympy.limit(power, variable, 0 if to_zero else sympy.oo)
        return float(power) if power.is_number else power

    def latex(self) -> str:
        rest, cases = self.expression.as_independent(sympy.Piecewise, as_Add=False)
        return r" \times ".join(typeset(part) for part in (rest, cases) if part != 1) or "1"

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    @cached_property
    def _compiled(self) -> tuple[list[str], Callable[..., Any]]:
        free = sorted(self.expression.free_symbols | self.condition.free_symbols, key=str)
        function = sympy.lambdify(free, (self.expression, self.condition), [{"Mean": np.mean}, "numpy"])
        return [symbol.name for symbol in free], function


def _checked(name: str, value: Any) -> Any:
    if check.one_of("symbol", name, _KNOWN) == "zeta":
        return checked_schedule(1.0, value)[1]
    if name == "trace":
        traces = check.finite_array(name, value, 0, 1)
        check.positive(name, traces.min())
        return traces
    return (check.non_negative if name in ("tau", "f_norm") else check.positive)(name, value)


def _tie(name: str, tie: Any) -> sympy.Expr:
    check.one_of("symbol", name, _KNOWN)
    return tie if isinstance(tie, sympy.Expr) else sympy.Rational(str(_checked(name, tie)))
