"""Operations on numbers that are known for certain: exact fractions for as long as can be, and else Arb's balls.

A value that does not exist, or that the precision leaves open, is NaN. So is a test that is not certain.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

Ball = Any  # an fmpq or an arb, whose declared types do not mix in arithmetic

NAN = arb("nan")
MOST_BITS = 8192  # of a fraction, beyond which it becomes a ball
HIGHEST_ROOT = 64  # that is looked for among the fractions


def exactly(value: int | float | Fraction) -> fmpq:
    """Return a number as it is printed: 0.1 is a tenth."""
    return fmpq(*Fraction(repr(float(value)) if isinstance(value, float) else value).as_integer_ratio())


def is_finite(x: Ball) -> bool:
    return isinstance(x, fmpq) or x.is_finite()


def as_float(x: Ball) -> float:
    if isinstance(x, fmpq) and abs(x) < 2**1000:
        return int(x.p) / int(x.q)  # which is rounded to the nearest
    return float(arb(x).mid()) if is_finite(x) else math.nan


def tidied(x: Any) -> Ball:
    """Return a ball of no width as a fraction, and a fraction that has grown too long as a ball."""
    if not isinstance(x, arb):
        return fmpq(x) if fmpq(x).height_bits() <= MOST_BITS else arb(x)
    if x.is_finite() and x.is_exact():
        mantissa, exponent = x.man_exp()
        if abs(exponent) <= MOST_BITS:
            return mantissa * fmpq(2) ** int(exponent)
    return x


def each(function: Callable[..., Any], count: int = 1) -> np.ufunc:
    """Return a function of so many balls as one of arrays. It has no value where an argument has none."""
    return np.frompyfunc(lambda *xs: tidied(function(*xs)) if all(map(is_finite, xs)) else NAN, count, 1)


def by_arb(method: str) -> np.ufunc:
    return each(lambda x: getattr(arb(x), method)())


def sign(x: Ball) -> float:
    """Return -1, 0 or 1 if that is certain."""
    if not is_finite(x):
        return math.nan
    return 1 if x > 0 else -1 if x < 0 else 0 if x == 0 else math.nan


def comparison(*signs: int) -> Callable[[Any, Any], np.ndarray]:
    """Return the test that the difference has one of these signs."""

    def test(a: Any, b: Any) -> np.ndarray:
        found = np.frompyfunc(sign, 1, 1)(a - b).astype(float)
        return np.where(np.isnan(found), np.nan, np.isin(found, signs))

    return test


def _is_exact(x: Ball) -> bool:
    return isinstance(x, fmpq)


def _is_whole(x: Ball) -> bool:
    return isinstance(x, fmpq) and x.q == 1


def _power(x: Ball, p: Ball) -> Ball:
    if sign(x) == 0:
        return {1: fmpq(0), 0: fmpq(1)}.get(sign(p), NAN)  # type: ignore[call-overload]
    if _is_exact(x) and _is_exact(p) and p.q <= HIGHEST_ROOT and (p.q == 1 or x > 0):
        base = fmpq(x.p.root(int(p.q)), x.q.root(int(p.q))) if p.q > 1 else x
        if base ** int(p.q) == x and (abs(base) == 1 or base.height_bits() * abs(p.p) <= MOST_BITS):
            return base ** int(p.p % 2 if abs(base) == 1 else p.p)
    if _is_whole(p) and abs(p) < 2**62:
        return arb(x) ** int(p.p)
    return (p * arb(x).log()).exp() if x > 0 else NAN


def _root(x: Ball, degree: Ball) -> Ball:
    if not degree > 0:
        return NAN
    is_odd = _is_whole(degree) and degree.p % 2
    return -_power(-x, 1 / degree) if is_odd and x < 0 else _power(x, 1 / degree)


def _logarithm(x: Ball, base: Ball) -> Ball:
    found = arb(x).log() / arb(base).log()
    if isinstance(x, fmpq) and isinstance(base, fmpq) and found.is_finite():
        nearest = fmpq(round(as_float(found)))
        if sign(_power(base, nearest) - x) == 0:
            return nearest
    return found


def _floor(x: Ball) -> Ball:
    found = x.floor()
    return found if isinstance(found, fmpz) or found.is_exact() else NAN


def _factorial(n: Ball) -> Ball:
    if _is_whole(n) and 0 <= n <= 500:
        return fmpq(math.factorial(int(n.p)))
    return arb(n + 1).gamma() if n >= 0 else NAN


def _binomial(n: Ball, k: Ball) -> Ball:
    if _is_whole(n) and _is_whole(k) and 0 <= n <= MOST_BITS:
        return fmpq(math.comb(int(n.p), int(k.p)) if k >= 0 else 0)
    return arb(n + 1).gamma() * arb(k + 1).rgamma() * arb(n - k + 1).rgamma()


def _larger(a: Ball, b: Ball) -> Ball:
    return a if a >= b else b if b >= a else arb(a).max(arb(b))


add, multiply = each(operator.add, 2), each(operator.mul, 2)
divide = each(lambda a, b: a / b if sign(b) in (-1, 1) else NAN, 2)
power, root, logarithm = each(_power, 2), each(_root, 2), each(_logarithm, 2)
sqrt = each(lambda x: _power(x, fmpq(1, 2)))
floor, ceil = each(_floor), each(lambda x: -_floor(-x))
factorial, binomial = each(_factorial), each(_binomial, 2)
maximum, minimum = each(_larger, 2), each(lambda a, b: -_larger(-a, -b), 2)
signum = each(lambda x: NAN if math.isnan(sign(x)) else int(sign(x)))
root_of_square = each(lambda x: _power(x, fmpq(1, 2)) if x >= 0 else arb(0).union(arb(abs(x).upper()).sqrt()))


def norm(x: np.ndarray) -> np.ndarray:
    return root_of_square(add.reduce(x * x, axis=-1))


def p_norm(x: np.ndarray, p: np.ndarray) -> np.ndarray:
    return root(add.reduce(power(np.abs(x), p[..., None]), axis=-1), p)
