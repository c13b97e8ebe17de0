"""Statements whose truth is known in closed form."""

from math import ceil, cos, e, inf, log2

import numpy as np
import pytest

from benchmarks.statements import outcome
from verify import check_bound, check_rate

UNIT, FALSE, TRUE = (0.0, 1.0), {"violated"}, {"holds"}
NOT_FALSE, NOT_TRUE = {"holds", "inconclusive"}, {"violated", "inconclusive"}


def at_most(model, bound, region, **more):
    return lambda: check_bound(model, bound, statement="at_most", exact=True, for_all=region, **more)


def rate(model, bound, region, exact=True):
    return lambda: check_bound(model, bound, exact=exact, for_all=region)


def kl(p, q):
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


def powers(n, s):
    return (np.arange(1.0, n + 1) ** -s).sum()


def series(s):
    def model(rng, n):
        return powers(n, s)

    model.cost = lambda n: 5e-4 + 2e-8 * n
    return model


def hodges(rng, n, mu):
    mean = mu + rng.standard_normal() / n**0.5
    return (mean * (abs(mean) > n**-0.25) - mu) ** 2


def hardy(rng, a, T):
    return ((np.cumsum(a) / np.arange(1, T + 1)) ** 2).sum() / (a @ a)


def bernstein(rng, n, p):
    x = rng.random(n) < p
    return p - x.mean() - np.sqrt(2 * x.var(ddof=1) * np.log(40) / n)


def three_points(rng, x, p, n):
    counts = rng.multinomial(n, p)
    mean = counts @ x / n
    return {"deviation": p @ x - mean, "V": counts @ (x - mean) ** 2 / (n - 1)}


def sgd(rng, T, mu):
    w = radius = 0.5 / mu
    for t, noise in enumerate(rng.choice((-0.5, 0.5), T - 1), 1):
        w = min(radius, max(-radius, w - (mu * w + noise) / (mu * t)))
    return w * w


def count_min(rng, eps, delta):
    items = int(1 / eps) - 1
    return (rng.integers(ceil(2 / eps), size=(ceil(-log2(delta)), items)) == 0).sum(axis=1).min() / items


bernstein.cost = lambda n, p: 5e-4 + 1e-8 * n
sgd.cost = lambda T, mu: 5e-4 + 1e-6 * T
count_min.cost = lambda eps, delta: 5e-4 + 5e-8 / eps


def often(model, bound, probability, region, **more):
    return lambda: check_bound(
        model, bound, statement="at_most", probability=probability, for_all=region, **more
    )


def buggy(rng, x):
    return np.ones(2) @ np.ones(3) if x[0] > 0.9 else x[1] ** 2 / 2


ONE, SEVEN = {"vector": 1}, [1, 2, 3, 4, 5, 6, 7]
LAWS = {"x": {"vector": 3, "range": [0, 1]}, "p": {"distribution": 3}, "n": [10, 30, 100]}
SIZES = 2 ** np.arange(4, 15)

CASES = {
    # The worst point lies between the values tried.
    "x log(1/x) reaches 1/e": (
        FALSE,
        at_most(lambda rng, x: x * np.log(1 / x), "0.3678", {"x": (0.01, 1.0)}),
    ),
    "xy(1-x-y) reaches 1/27": (
        FALSE,
        at_most(lambda rng, x, y: x * y * (1 - x - y), "0.0369", {"x": UNIT, "y": UNIT}),
    ),
    "Pinsker's 2 is sharp": (
        FALSE,
        at_most(
            lambda rng, p, q: 2.01 * (p - q) ** 2 - kl(p, q), "0", {"p": (0.01, 0.99), "q": (0.01, 0.99)}
        ),
    ),
    "3^2 > 2^3": (FALSE, at_most(lambda rng, n: n * n * 0.5**n, "1", {"n": (1, inf)})),
    # It moves towards an end of a closed range as another variable grows.
    "x(1-x)^n nears 1/(en)": (
        FALSE,
        at_most(lambda rng, x, n: x * (1 - x) ** n, "1/(3*n)", {"x": UNIT, "n": (1, inf)}),
    ),
    "and stays under it": (
        TRUE,
        at_most(lambda rng, x, n: x * (1 - x) ** n, f"1/({e}*n)", {"x": UNIT, "n": (1, inf)}),
    ),
    "so its rate is 1/n": (
        FALSE,
        rate(lambda rng, x, n: x * (1 - x) ** n, "1/n^2", {"x": UNIT, "n": (1, inf)}),
    ),
    "ridge bias is lam/4 at s = lam": (
        FALSE,
        rate(lambda rng, s, lam: s * lam**2 / (s + lam) ** 2, "lam^2", {"s": UNIT, "lam": (1.0, 0)}),
    ),
    "no linear rate without curvature": (
        FALSE,
        rate(lambda rng, h, t: h * (1 - h) ** (2 * t), "exp(-t/10)", {"h": UNIT, "t": (1, inf)}),
    ),
    "the worst gap costs sqrt(T)": (
        FALSE,
        rate(lambda rng, g, T: g * T * np.exp(-T * g * g), "log(T)", {"g": UNIT, "T": (4, inf)}),
    ),
    "Hodges' estimator, at mu = n^-1/4": (
        FALSE,
        rate(hodges, "1/n", {"n": (4, inf), "mu": UNIT}, exact=False),
    ),
    "Bernstein needs its 1/n, at p = 1/n": (FALSE, often(bernstein, "0", 0.95, {"n": (200, inf), "p": UNIT})),
    # A noisy model has no noise at p = 0 and p = 1. That is no reason to leave the rest undecided.
    "Hellinger risk": (
        TRUE,
        rate(
            lambda rng, n, p: ((rng.binomial(n, p) / n) ** 0.5 - p**0.5) ** 2,
            "1/n",
            {"n": (4, inf), "p": UNIT},
            exact=False,
        ),
    ),
    "SGD has no noise at T = 2": (
        TRUE,
        lambda: check_bound(sgd, "4/(mu^2*T)", statement="at_most", for_all={"T": (2, inf), "mu": (1.0, 0)}),
    ),
    # The bound is random too. It fails with probability 0.27 for Bernoulli(0.123) and n = 10, in the runs where V = 0.
    "empirical Bernstein with 1/3 for 7/3": (
        FALSE,
        often(three_points, "sqrt(2*V*log(40)/n) + log(40)/(3*n)", 0.95, LAWS, quantity="deviation"),
    ),
    # The worst ratio still rises at the largest size. It passes 3 at T = 672, and tends to 4.
    "Hardy's constant is 4": (NOT_TRUE, at_most(hardy, "3", {"a": {"vector": "T"}, "T": (1, inf)})),
    # The ratio has a limit, and nears it slowly.
    "a convergent series": (NOT_FALSE, rate(series(1.1), "1", {"n": (4, inf)})),
    "a sum of steps": (NOT_FALSE, rate(series(0.9), "n^0.1", {"n": (4, inf)})),
    "the same on a sweep": (
        NOT_FALSE,
        lambda: check_rate(SIZES, [powers(n, 1.2) for n in SIZES], "1", exact=True),
    ),
    "but the harmonic series diverges": (FALSE, rate(series(1), "1", {"n": (4, inf)})),
    # Only round-off breaks these.
    "log(1+x) <= x": (NOT_FALSE, at_most(lambda rng, x: np.log(1 + x / 3), "x/3", {"x": (1.0, 0)})),
    "Pinsker near 1/2": (NOT_FALSE, at_most(lambda rng, x: -kl(0.5 + x, 0.5), "-2*x^2", {"x": (0.3, 0)})),
    # An unused vector changes nothing, and nothing that was asked for is skipped.
    "a floor, beside a vector": (
        FALSE,
        rate(lambda rng, n, x: 1 / n + 1e-6, "1/n", {"n": (4, inf), "x": ONE}),
    ),
    "one listed pair of 49": (
        FALSE,
        at_most(lambda rng, a, b, x: 2 if a == b == 4 else 0.5, "1", {"a": SEVEN, "b": SEVEN, "x": ONE}),
    ),
    "a listed size over the limit": (
        NOT_TRUE,
        at_most(lambda rng, d, x: d / 300, "1", {"d": [2, 3, 400], "x": {"vector": "d"}}),
    ),
    # A bug in the model is an error, and a sound model meets none of ours.
    "a shape error": ({"error"}, at_most(buggy, "1", {"x": {"vector": 2, "range": [-1, 1]}})),
    "the count-min sketch": (
        NOT_FALSE,
        often(count_min, "eps", "1 - delta", {"eps": (0.1, 0), "delta": (0.02, 0.3)}),
    ),
    # A condition may be an equation.
    "AM-GM with 3.01": (
        FALSE,
        at_most(
            lambda rng, a, b, c: 3.01 / (a + b + c), "1", dict.fromkeys("abc", (0.1, 10.0)), when="a*b*c == 1"
        ),
    ),
}


def at_least(model, bound, region, **more):
    return lambda: check_bound(model, bound, statement="at_least", exact=True, for_all=region, **more)


def on_average(model, bound, region, **more):
    return lambda: check_bound(model, bound, statement="at_most", for_all=region, **more)


def equals(model, other, allowance, region, exact=True):
    return lambda: check_bound(
        model, other, statement="equals", allowance=allowance, exact=exact, for_all=region
    )


def adagrad(rng, a):
    totals = np.cumsum(a)
    return np.sum(a / np.sqrt(totals), where=totals > 0) / np.sqrt(totals[-1])


def squared_error(rng, n, p):
    return (rng.binomial(n, p) / n - p) ** 2


ANY_VECTOR, CAPPED = {"x": {"vector": 3}}, {"x": {"vector": 4, "range": [0, 0.6], "norm": 1}}
CASES |= {
    # Near 0 these lose every digit, and are then smooth.
    "1 - exp(-x) >= x/2": (TRUE, at_least(lambda rng, x: 1 - np.exp(-x), "x/2", {"x": UNIT})),
    "but not 0.64x": (FALSE, at_least(lambda rng, x: 1 - np.exp(-x), "0.64*x", {"x": UNIT})),
    "(1 - cos x)/x^2 >= 0.45": (TRUE, at_least(lambda rng, x: (1 - cos(x)) / x**2, "0.45", {"x": UNIT})),
    "1 - cos x <= x^2/2": (TRUE, at_most(lambda rng, x: 1 - cos(x), "x^2/2", {"x": (-3.0, 3.0)})),
    "but not 0.4999x^2": (FALSE, at_most(lambda rng, x: 1 - cos(x), "0.4999*x^2", {"x": (-3.0, 3.0)})),
    "(1 + 1/n)^n <= e": (TRUE, at_most(lambda rng, n: (1 + 1 / n) ** n, "e", {"n": (1, inf)})),
    "a difference of roots": (
        TRUE,
        at_most(lambda rng, n: (n + 1) ** 0.5 - n**0.5, "1/(2*sqrt(n))", {"n": (1, inf)}),
    ),
    # Whole numbers, and peaks between the doublings of an open variable
    "n^2 <= 2^n from 4 on": (TRUE, at_most(lambda rng, n: n * n, "2^n", {"n": (4, inf)})),
    "one whole number of 100": (FALSE, at_most(lambda rng, n: 2 if n == 37 else 0.5, "1", {"n": (1, 100)})),
    "n exp(-n/1500) reaches 551.8": (
        FALSE,
        at_most(lambda rng, n: n * np.exp(-n / 1500), "551.5", {"n": (1, inf)}),
    ),
    "x log(1/x) as x shrinks": (FALSE, at_most(lambda rng, x: x * np.log(1 / x), "0.3678", {"x": (1.0, 0)})),
    "a peak that moves to 1": (
        FALSE,
        rate(lambda rng, x, n: x**n * (1 - x), "n^-1.5", {"x": UNIT, "n": (1, inf)}),
    ),
    "a peak that moves to 1/2": (
        FALSE,
        rate(lambda rng, x, n: abs(x - 0.5) * np.exp(-n * (x - 0.5) ** 2), "1/n", {"x": UNIT, "n": (1, inf)}),
    ),
    # Instances
    "a vector may be large": (FALSE, at_most(lambda rng, x: abs(x[0]), "1e5", ANY_VECTOR)),
    "larger than any that is tried": (
        NOT_TRUE,
        at_most(lambda rng, x: abs(x[0]), "1e30", ANY_VECTOR, budget=5),
    ),
    "or small": (FALSE, at_most(lambda rng, x: abs(x[0]) ** 0.5 / (1e-9 + abs(x[0])), "1e4", ANY_VECTOR)),
    "a range and a norm are both met": (
        TRUE,
        at_most(lambda rng, x: x.max() + abs(x @ x - 1), "0.6", CAPPED, budget=3),
    ),
    "and both are reached": (FALSE, at_most(lambda rng, x: x[:3].sum(), "1.73", CAPPED)),
    "a moving peak beside a vector": (
        FALSE,
        at_most(lambda rng, x, n, v: x * (1 - x) ** n, "1/(3*n)", {"x": UNIT, "n": (1, inf), "v": ONE}),
    ),
    "two open variables beside a vector": (
        FALSE,
        rate(
            lambda rng, n, d, x: d / n * abs(x[0]),
            "sqrt(d)/n",
            {"n": (4, inf), "d": (2, inf), "x": {"vector": 2, "norm": 1}},
        ),
    ),
    # Where the ratio is heading
    "AdaGrad's sum nears its bound": (
        TRUE,
        at_most(adagrad, "2", {"a": {"vector": "T", "range": [0, inf]}, "T": (1, inf)}),
    ),
    "a slow limit of 1": (TRUE, at_most(lambda rng, n: 1 - n**-0.1, "1", {"n": (2, inf)})),
    "a slow limit of 1.01": (NOT_TRUE, at_most(lambda rng, n: 1.01 * (1 - n**-0.1), "1", {"n": (2, inf)})),
    "log(1/x) has no bound": (NOT_TRUE, at_most(lambda rng, x: -np.log(x), "100", {"x": UNIT})),
    "no value on half of the range": (NOT_TRUE, at_most(lambda rng, x: np.sqrt(x - 0.5), "1", {"x": UNIT})),
    # Equations
    "AM-GM": (
        TRUE,
        at_least(
            lambda rng, a, b, c: a + b + c,
            "3",
            dict.fromkeys("abc", (0.1, 10.0)),
            when="a*b*c == 1",
            budget=10,
        ),
    ),
    "a measured equation": (
        FALSE,
        at_most(
            lambda rng, x: {"value": x @ x, "total": x.sum()},
            "0.99",
            {"x": {"vector": 3, "range": [0, 1]}},
            when="total == 1",
        ),
    ),
    "the sine of a double angle": (
        TRUE,
        equals(lambda rng, x: np.sin(2 * x), "2*sin(x)*cos(x)", 1e-9, {"x": (-4.0, 4.0)}),
    ),
    "sin x is x to within 1.5%, not 1%": (
        FALSE,
        equals(lambda rng, x: np.sin(x), "x", 0.01, {"x": (0.0, 0.3)}),
    ),
    "the mean of a chi-square": (
        TRUE,
        equals(lambda rng, n: rng.chisquare(n), "n", 0.2, {"n": (4, inf)}, exact=False),
    ),
    # Noise
    "a variance that is 0 at both ends": (
        TRUE,
        on_average(squared_error, "2*p*(1-p)/n", {"n": (4, inf), "p": [0, 0.1, 0.5, 1]}),
    ),
    "a rare value of 1": (
        FALSE,
        rate(lambda rng, n: 1 if rng.random() < 0.1 else 1 / n, "1/n", {"n": (4, inf)}, exact=False),
    ),
}
SLOW = ("Hardy", "AdaGrad", "two open", "count-min", "Bernstein needs", "AM-GM with", "Hodges", "Hellinger")


@pytest.mark.mostly_long(every=4)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.long if name.startswith(SLOW) else ()) for name in CASES]
)
def test_an_elementary_statement_gets_its_verdict(name):
    right, check = CASES[name]
    if right == {"error"}:
        with pytest.raises(ValueError, match="matmul"):
            check()
    else:
        found = check()
        assert found.verdict in right, found.reason


@pytest.mark.mostly_long(every=7)
@pytest.mark.parametrize("seed", range(20))
def test_a_generated_statement_gets_its_verdict(seed):
    """Twenty seeds in a row have every kind: true and false, exact and noisy."""
    fact, _, answer = outcome(seed)
    assert fact == "right", answer
