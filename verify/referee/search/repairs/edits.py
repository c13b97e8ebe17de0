"""The edits of a bound that a repair chooses from: a factor on one term or on the whole, or one more term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import sympy

from verify.claims.domains import Axis, Coordinates
from verify.formulas.formula import Formula
from verify.formulas.printing import as_text
from verify.formulas.symbolic import OPAQUE
from verify.referee.proposals import growing, needs_one
from verify.verdicts.intervals import Array

FACTOR = sympy.Symbol("repairs_factor")  # stands for any factor in a place
HALVES = (1 / 2, 1, 3 / 2, 2)
ALONE = (1 / 4, 1 / 3, 2 / 3, 3 / 4, 5 / 2, 3, 4)  # further powers, of a factor in one variable
MOST_VARIABLES = 3


class Factor(NamedTuple):
    """Powers of the open variables, or with `of_log` of one variable's logarithm."""

    powers: tuple[float, ...]
    of_log: bool = False

    @property
    def complexity(self) -> float:
        """One for each variable, and much more for a power that few bounds have."""
        return sum(1 if (2 * power) % 1 == 0 else 15 for power in self.powers if power)


@dataclass(frozen=True)
class Slot:
    """The bound with FACTOR in one place. There it is a new term, or else multiplies one."""

    template: sympy.Expr
    is_new_term: bool = False

    @cached_property
    def formula(self) -> Formula:
        return Formula.of(self.template)

    def scales_an_exponential(self, names: set[str]) -> bool:
        """Return whether FACTOR is in or beside an exponential in these variables, whose rate no power can mend."""
        products = (each for each in self.template.atoms(sympy.Mul) if FACTOR in each.args)
        beside = (power for each in products for power in each.atoms(sympy.Pow, sympy.exp))
        around = (power for power in self.template.atoms(sympy.Pow) if power.has(FACTOR))
        exponents = (power.as_base_exp()[1] for power in (*beside, *around))
        return any(str(symbol) in names for each in exponents for symbol in each.free_symbols)


@lru_cache(8)
def slots(bound: Formula) -> list[Slot]:
    """Return each of the bound's terms and branches, the whole, and the end of its sum: the smallest edits first."""
    whole = bound.expression
    units = min(abs(term.as_coeff_Mul()[0]) for term in sympy.Add.make_args(whole))
    return [*map(Slot, _within(whole)), Slot(whole * FACTOR), Slot(whole + units * FACTOR, is_new_term=True)]


@lru_cache(8)
def summands(bound: Formula) -> list[Slot]:
    """Return each term of a sum or a maximum, any of which may have a hidden constant of its own."""
    return list(map(Slot, _within(bound.expression, ("max",))))


@cache
def factors(count: int) -> list[Factor]:
    """Return the factors in so many variables. The first is 1."""
    signed = [sign * power for power in HALVES for sign in (1, -1)]
    found = [Factor((0,) * count)]
    for used in range(1, min(count, MOST_VARIABLES) + 1):
        powers = signed if used > 1 else [*signed, *ALONE, *(-power for power in ALONE)]
        for axes, chosen in product(combinations(range(count), used), product(powers, repeat=used)):
            found.append(Factor(tuple(dict(zip(axes, chosen, strict=True)).get(i, 0) for i in range(count))))
    logs = product(range(count), (1 / 2, 1, 2, -1 / 2, -1))
    return found + [Factor(tuple(power * (k == i) for k in range(count)), of_log=True) for i, power in logs]


def values_of(chosen: Sequence[Factor], axes: Sequence[Axis], points: Sequence[Coordinates]) -> Array:
    """Return each factor at each point of these axes, shape (points, factors)."""
    x = np.array(points, float).reshape(len(points), len(axes))
    logs = growing(axes, x)[1]
    powers, of_log = np.array([each.powers for each in chosen]), np.array([each.of_log for each in chosen])
    return np.exp(np.where(of_log, np.log(logs) @ powers.T, np.log(x) @ powers.T))


def edited(slot: Slot, factor: Factor, axes: Sequence[Axis]) -> str:
    """Return the bound with this factor in this place, as a paper would write it."""
    product_ = sympy.Integer(1)
    for axis, power in zip(axes, factor.powers, strict=True):
        base = sympy.Symbol(axis.name)
        if factor.of_log:
            base = sympy.log(base**axis.sign + int(needs_one(axis)), evaluate=False)
        product_ *= base ** sympy.Rational(Fraction(power).limit_denominator(12))

    def merged(term: sympy.Expr) -> sympy.Expr:
        split = sympy.Mul(*map(_split, sympy.Mul.make_args(term.xreplace({FACTOR: product_}))))
        return sympy.powsimp(split, combine="exp")

    whole = slot.template.replace(lambda part: part.is_Mul and FACTOR in part.args, merged)
    return as_text(whole.xreplace({FACTOR: product_}))


def _within(part: sympy.Expr, joins: tuple[str, ...] = ("max", "min", "cases")) -> Iterator[sympy.Expr]:
    """Yield the part with FACTOR on one term of a sum, or of one of these functions, wherever those stand."""
    has_terms = part.is_Add or part.func in [OPAQUE[name] for name in joins]
    if not (has_terms or part.is_Mul or part.is_Pow or part.func in (OPAQUE["min"], OPAQUE["cases"])):
        return
    for i, argument in enumerate(part.args):
        is_test = part.func == OPAQUE["cases"] and i == 0
        if not is_test and not (part.is_Pow and i == 1):
            for changed in (*([argument * FACTOR] if has_terms else []), *_within(argument, joins)):
                yield part.func(*part.args[:i], changed, *part.args[i + 1 :])


def _split(part: sympy.Expr) -> sympy.Expr:
    """Split a root such as sqrt(d/n), since the variables of a bound are positive."""
    if not part.is_Pow or not all(
        each.as_base_exp()[0].is_Atom for each in sympy.Mul.make_args(part.args[0])
    ):
        return part
    return sympy.powdenest(sympy.expand_power_base(part, force=True), force=True)
