"""Statements at the edges of what floating point and a ladder of values can show."""

import math
import tomllib
from math import inf, pi

import pytest

from verify import check_bound, check_study

UNIT, SIZES = (0.0, 1.0), (1, inf)
RATE, AT_LEAST, EQUALS = {"statement": "rate"}, {"statement": "at_least"}, {"statement": "equals"}

FALSE = {
    "a moving peak in a vector": (
        lambda rng, x, n: x[0] * (1 - x[0]) ** n,
        "n^-1.5",
        {"x": {"vector": 1, "range": [0, 1]}, "n": SIZES},
        RATE,
    ),
    "a moving peak in a distribution": (
        lambda rng, p, n: p[0] * p[1] ** n,
        "n^-1.5",
        {"p": {"distribution": 2}, "n": SIZES},
        RATE,
    ),
    "a peak near the end of a wide entry": (
        lambda rng, x: x[0] * math.exp(-x[0]),
        "0.3",
        {"x": {"vector": 1, "range": [0, 1e6]}},
        {},
    ),
    "a late wave": (lambda rng, n: (n > 5000) * (2 + math.sin(n)), "0.5", {"n": SIZES}, {}),
    "a remainder": (lambda rng, n: n % 10, "8", {"n": (1000, inf)}, {}),
    "growth at odd numbers": (lambda rng, n: n if n % 2 else 1, "1", {"n": SIZES}, RATE),
    "one small pair": (lambda rng, a, b: 1 + ((a, b) == (3, 5)), "1.5", dict.fromkeys("ab", (1, 100)), {}),
    "an equation in a size": (lambda rng, x, n: x, "0.5", {"x": UNIT, "n": SIZES}, {"when": "n == 8"}),
    "a negative setting": (lambda rng, x: x * x, "3", {"x": (-2.0, 1.0)}, {}),
}
TRUE = {
    "the last digit of an end": (lambda rng, x: math.cos(x), "pi/2 - x", {"x": (0.0, pi / 2)}, {}),
    "a zero at an end": (lambda rng, x: math.sin(pi * x), "pi * (1 - x)", {"x": UNIT}, {}),
    "a shifted sine": (
        lambda rng, x: math.sin(x + pi),
        "-sin(x)",
        {"x": (-2.0, 2.0)},
        EQUALS | {"allowance": 1e-6},
    ),
    "absorbed digits": (lambda rng, x: (x + 1e8) - 1e8, "x", {"x": UNIT}, {}),
    "a difference of roots": (lambda rng, n: (n + 1) ** 0.5 - n**0.5, "1 / (2 * sqrt(n))", {"n": SIZES}, {}),
    "compound interest": (lambda rng, n: (1 + 1 / n) ** n, "exp(1)", {"n": SIZES}, {}),
}
NOT_TRUE = {
    "a listed value overflows": (lambda rng, a: math.exp(a), "10", {"a": [1, 2, 1000]}, {}),
    "a listed value diverges": (lambda rng, a: inf if a == 3 else 0.5, "1", {"a": [1, 2, 3]}, {}),
    "half a range diverges": (lambda rng, x: inf if x > 0.5 else x, "1", {"x": UNIT}, {}),
    "a ratio beyond floating point": (
        lambda rng, lr, t: 1 / t + abs(1 - lr) ** t,
        "1 / t",
        {"lr": (0.5, 3.0), "t": (2000, inf)},
        RATE,
    ),
}


def judged(model, bound, region, more):
    usual = {"statement": "at_most", "exact": True, "budget": 5}
    return check_bound(model, bound, for_all=region, **usual | more)


@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_is_violated_and_so_is_its_replay(name):
    found = judged(*FALSE[name])
    assert found.verdict == "violated", found.reason
    assert check_study(tomllib.loads(found.study), model=FALSE[name][0]).checks[0]["verdict"] == "violated"


@pytest.mark.parametrize("name", TRUE)
def test_round_off_is_no_counterexample(name):
    found = judged(*TRUE[name])
    assert found.verdict == "holds", found.reason


@pytest.mark.parametrize("name", NOT_TRUE)
def test_a_claim_does_not_hold_where_its_quantity_blows_up(name):
    assert judged(*NOT_TRUE[name]).verdict in ("violated", "inconclusive")


@pytest.mark.parametrize("seed", range(3))
def test_a_few_zeros_do_not_break_the_mean_of_a_rare_large_value(seed):
    """The mean is 1 for every p."""
    more = AT_LEAST | {"exact": False, "seed": seed}
    assert (
        judged(lambda rng, p: (rng.random() < p) / p, "0.5", {"p": (0.001, 1.0)}, more).verdict != "violated"
    )


def test_many_zeros_break_a_lower_bound():
    more = AT_LEAST | {"exact": False, "budget": None}
    assert judged(lambda rng, a: rng.random() * (a > 1), "0.1", {"a": [1, 2, 3]}, more).verdict == "violated"
