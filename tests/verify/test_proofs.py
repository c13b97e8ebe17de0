"""The prover, against mpmath and exact fractions."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from verify.formulas.formula import Formula
from verify.formulas.tree import TRUE, number
from verify.formulas.values.interpreter import evaluated
from verify.formulas.values.proof import Failure, Proof, disprove, exact_point, in_balls

MATRICES = {name: (number(3), number(3)) for name in "AB"} | {"v": (number(3),)}


def tree(text, is_test=False):
    return Formula(text, is_test=is_test, shapes=MATRICES).tree


def generated(rng, depth, functions):
    if not depth:
        return rng.choice(["x", "y", "x", "y", "2", "3"])
    left, right = (generated(rng, rng.randrange(depth), functions) for _ in range(2))
    forms = [
        "({} + {})",
        "({} - {})",
        "({} * {})",
        "({} / {})",
        "min({}, {})",
        "max({}, {})",
        "abs({})",
        "({})**2",
    ]
    return rng.choice(forms + [f"{name}({{}})" for name in functions]).format(left, right)


def generated_cases(count, functions):
    rng = random.Random(0)
    for _ in range(count):
        text = f"x + {generated(rng, 4, functions)}"
        yield text, {name: rng.randrange(-300, 300) / 100 for name in "xy"}


def as_mpf(value):
    mantissa, exponent = arb(value).mid().man_exp()
    return mpmath.ldexp(int(mantissa), int(exponent))


def test_rational_formulas_equal_their_exact_fractions():
    compared = 0
    for text, point in generated_cases(300, ()):
        try:
            exact = {name: Fraction(str(each)) for name, each in point.items()}
            want = eval(text.replace("/", "* Fraction(1) /"), {"Fraction": Fraction}, exact)
        except ZeroDivisionError:
            continue
        assert in_balls(tree(text), exact_point(point)).item() == fmpq(want.numerator, want.denominator), text
        compared += 1
    assert compared > 250


def test_balls_hold_mpmaths_value_and_floats_are_near_it():
    functions, compared = ("exp", "log", "sqrt", "sin", "cos", "tanh"), 0
    for text, point in generated_cases(400, functions):
        with mpmath.workdps(120), ctx.workprec(192):
            exact = {name: mpmath.mpf(str(each)) for name, each in point.items()}
            try:
                want = eval(
                    text.replace("/", "* one /"),
                    {name: getattr(mpmath, name) for name in functions},
                    exact | {"one": mpmath.mpf(1)},
                )
                found = arb(in_balls(tree(text), exact_point(point)).item())
            except (ZeroDivisionError, TypeError, ValueError):  # it has no real value
                continue
            if found.is_finite():
                assert abs(as_mpf(found) - want) <= as_mpf(found.rad()) + abs(want) * 1e-55 + 1e-100, text
                in_floats = evaluated(tree(text), {name: np.array(each) for name, each in point.items()})
                assert in_floats.item() == pytest.approx(float(want), rel=1e-6, abs=1e-6), text
                compared += 1
    assert compared > 250


def test_no_generated_identity_is_proved_false_and_each_is_once_it_is_off_by_a_little():
    proved = 0
    for text, point in generated_cases(150, ("exp", "sin", "tanh")):
        square = f"(({text}) + 1)**2"
        expanded = f"({text})**2 + 2*({text}) + 1"
        if len(square + expanded) > 450 or "/" in text:
            continue
        for sign in ("<=", ">=", "=="):
            assert (
                disprove(TRUE, tree(f"{square} {sign} {expanded}", True), exact_point(point))
                == Failure.NOT_BROKEN
            )
        off = tree(f"{square} <= {expanded} - 1e-60 * (1 + {square})", True)
        assert isinstance(disprove(TRUE, off, exact_point(point)), Proof), text
        proved += 1
    assert proved > 50


@pytest.mark.parametrize(
    ("text", "oracle"),
    [
        (
            "trace(exp(A) * exp(B))",
            lambda A, B, v: sum((mpmath.expm(A) * mpmath.expm(B))[i, i] for i in range(3)),
        ),
        ("lambda_min(A - B)", lambda A, B, v: min(mpmath.eigsy(A - B)[0])),
        ("norm(A * B)", lambda A, B, v: max(mpmath.svd_r(A * B, compute_uv=False))),
        ("nuclear_norm(A * B)", lambda A, B, v: sum(mpmath.svd_r(A * B, compute_uv=False))),
        ("dot(v, sqrt(A) * v)", lambda A, B, v: (v.T * mpmath.sqrtm(A) * v)[0]),
        ("dot(v, A^(-1/2) * v)", lambda A, B, v: (v.T * mpmath.sqrtm(A) ** -1 * v)[0]),
        ("dot(v, log(A) * v)", lambda A, B, v: (v.T * mpmath.logm(A) * v)[0]),
        ("det(A + B^-1)", lambda A, B, v: mpmath.det(A + B**-1)),
        ("norm(v, 3) + norm(v, inf)", lambda A, B, v: mpmath.norm(v, 3) + mpmath.norm(v, mpmath.inf)),
        (
            "sum(A[i, i] * sum(v[j] for j in 1..i) for i in 1..3)",
            lambda A, B, v: sum(A[i, i] * sum(v[: i + 1]) for i in range(3)),
        ),
    ],
)
def test_functions_of_matrices_in_both_arithmetics(text, oracle):
    rng = np.random.default_rng(0)
    for _ in range(4):
        A, B = (each @ each.T + np.eye(3) for each in rng.integers(-3, 4, (2, 3, 3)) / 2)
        point = {"A": A, "B": B, "v": rng.integers(1, 9, 3) / 4}
        with mpmath.workdps(70), ctx.workprec(192):
            want = mpmath.re(oracle(*(mpmath.matrix(each.tolist()) for each in point.values())))
            found = arb(in_balls(tree(text), exact_point(point)).item())
            assert abs(as_mpf(found) - want) <= as_mpf(found.rad()) + abs(want) * 1e-55
            assert as_mpf(found.rad()) < 1e-20 * abs(want)
        in_floats = evaluated(tree(text), {name: each[None, None] for name, each in point.items()})
        assert in_floats.item() == pytest.approx(float(want), rel=1e-10)


MOVABLE = [("x", ()), ("y", ()), ("z", ())]


@pytest.mark.parametrize(
    ("hypotheses", "claim", "point", "outcome"),
    [
        ("x + y == 0.3", "x + y > 0.3", (0.1, 0.2, 1), Proof),  # as decimals, and not as floats
        ("x + y == 0.3", "x + y <= 0.3", (0.1, 0.2, 1), Failure.NOT_BROKEN),
        ("x*y*z == 1", "x + y + z >= 3", (1.001, 0.998, 0.999), Failure.NOT_BROKEN),
        ("x^2 == 2", "x <= 1.4142135623730950", (1.4, 1, 1), Proof),
        ("x^2 == 2", "x >= 1.4142135623730950", (1.4, 1, 1), Failure.NOT_BROKEN),
        ("x^2 + y^2 == 0", "x <= 0", (1e-9, 1e-9, 1), Failure.OUTSIDE),  # it never changes sign
        ("1/x == 0", "x <= 0", (1e20, 1, 1), Failure.OUTSIDE),
        ("floor(x) == 0.5", "x <= 0", (1.0, 1, 1), Failure.OUTSIDE),
        ("x + y + z == 0 and x^2 + y^2 + z^2 == 1", "x*y*z <= 0.13", (0.82, -0.41, -0.4), Proof),
        (
            "x + y + z == 0 and x^2 + y^2 + z^2 == 1",
            "x*y*z <= 0.1361",
            (0.82, -0.41, -0.4),
            Failure.NOT_BROKEN,
        ),
        ("x > 1", "x < 0", (1.0, 1, 1), Failure.OUTSIDE),
        (
            "x >= 0",
            "log(x) > 0",
            (0.0, 1, 1),
            Failure.NOT_BROKEN,
        ),  # a side with no value is no counterexample
    ],
)
def test_hypotheses_are_met_exactly(hypotheses, claim, point, outcome):
    at = exact_point({name: float(each) for name, each in zip("xyz", point, strict=True)})
    found = disprove(tree(hypotheses, True), tree(claim, True), at, MOVABLE)
    assert isinstance(found, Proof) if outcome is Proof else found == outcome
