"""A sympy expression as plain text. Equal expressions print alike."""

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from verify.formulas.symbolic import SEQUENCE, Element, Reduction


def as_text(expression: sympy.Basic) -> str:
    """Return the expression in the grammar of formulas, so that it parses again."""
    return _Text().doprint(_with_decimals(expression))


def _with_decimals(expression: sympy.Basic) -> sympy.Basic:
    """Write 21/20 as 1.05 again, but leave 3/4 and n/8 as they are."""
    fractions = (number for number in expression.atoms(sympy.Rational) if number.q % 5 == 0)
    return expression.xreplace({x: sympy.Float(x) for x in fractions if 10**18 % x.q == 0})


class _Text(StrPrinter):
    def _as_ordered_terms(self, expression: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        return sorted(expression.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())

    def _print_Float(self, number: sympy.Float) -> str:
        return f"{float(number):.15g}"

    def _print_Exp1(self, number: sympy.Basic) -> str:
        return "exp(1)"  # a study may give e another value

    def _print_Relational(self, test: sympy.Rel) -> str:
        return f"{self._print(test.lhs)} {test.rel_op} {self._print(test.rhs)}"

    def _print_And(self, tests: sympy.And) -> str:
        each = (f"({self._print(t)})" if isinstance(t, sympy.Or) else self._print(t) for t in tests.args)
        return " and ".join(each)

    def _print_Or(self, tests: sympy.Or) -> str:
        return " or ".join(map(self._print, tests.args))

    def _print_BooleanTrue(self, truth: sympy.Basic) -> str:
        return "0 < 1"

    def _print_BooleanFalse(self, truth: sympy.Basic) -> str:
        return "1 < 0"

    def _print_Pow(self, power: sympy.Pow, rational: bool = False) -> str:
        if power.exp in (-1, sympy.S.Half, -sympy.S.Half):
            return super()._print_Pow(power)
        exponent = self._print(power.exp).replace(" + ", "+").replace(" - ", "-")
        is_bare = power.exp.is_Atom and "/" not in exponent
        base = self.parenthesize(power.base, PRECEDENCE["Pow"])
        return f"{base}^{exponent}" if is_bare else f"{base}^({exponent})"

    def _print_Function(self, call: sympy.Function) -> str:
        if call.func.__name__ != "cases":
            return super()._print_Function(call)
        test, body, otherwise = map(self._print, call.args)
        return f"({body} if {test} else {otherwise})"

    def _print_Element(self, entry: Element) -> str:
        return f"{entry.args[0].name.removesuffix(SEQUENCE)}[{self._print(entry.args[1])}]"

    def _print_Reduction(self, reduction: Reduction) -> str:
        term, index, first, last, test = map(self._print, reduction.args)
        condition = "" if reduction.args[-1] == sympy.true else f" if {test}"
        return f"{reduction.word}({term} for {index} in {first}..{last}{condition})"
