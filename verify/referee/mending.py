"""A bound with other exponents, and the repair of a plain sweep."""

from collections.abc import Mapping
from fractions import Fraction

import sympy

from rfbounds.errors import InputError
from verify.checks.check import Check
from verify.checks.rate import BigO
from verify.formulas.formula import Formula
from verify.formulas.names import symbol_name
from verify.formulas.printing import as_text
from verify.referee import judge
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements

POWERS = (1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1.0, 5 / 4, 3 / 2, 2.0, 5 / 2, 3.0, 4.0)
SHORT_BY = 0.03  # a power may fall so far short of a measured slope, which has its noise
MEASURED = "This is measured, not proved."


def mended(bound: Formula, exponents: Mapping[str, float], constant: float = 1) -> str:
    factors = (f" * {name}^({Fraction(power).limit_denominator(12)})" for name, power in exponents.items())
    product = Formula(f"{constant!r} * ({bound.text}){''.join(factors)}").expression
    return as_text(sympy.powsimp(product.replace(_is_power_of_variables, _split), combine="exp"))


def _split(power: sympy.Expr) -> sympy.Expr:
    return sympy.powdenest(sympy.expand_power_base(power, force=True), force=True)


def _is_power_of_variables(part: sympy.Basic) -> bool:
    """As in sqrt(d/n). The variables of a bound are positive, so such a root can be split."""
    return bool(
        part.is_Pow and all(each.as_base_exp()[0].is_Atom for each in sympy.Mul.make_args(part.args[0]))
    )


def repair_of_sweep(check: Check, first: Measurements, fresh: Measurements) -> str | None:
    """Where a violated rate's slope has settled: the next simple power, if it holds on the fresh draws."""
    statement, measured = check.statement, check.drawing.measured
    if (
        not isinstance(statement, BigO)
        or len(statement.sides) > 1
        or statement.bound.given
        or not check.with_bound
    ):
        return None
    rate, path = statement.rate(measured, first), measured.path
    if rate.exponent is None or rate.is_drifting or rate.contraction or path.along != path.variable:
        return None
    turn = statement.sides[0] * (-1 if path.to_zero else 1)
    exponents = (rate.exponent, rate.exponent if rate.predicted_exponent is None else rate.predicted_exponent)
    slope = max(turn * (exponent - rate.bound_exponent) for exponent in exponents)
    for power in [power for power in POWERS if power >= slope - SHORT_BY][:1]:
        try:
            bound = mended(statement.bound.formula, {symbol_name(path.variable): turn * power})
            if judge.examine(check.with_bound(bound), fresh).judgement.verdict == Verdict.HOLDS:
                return bound
        except InputError:  # it grew too long
            pass
    return None
