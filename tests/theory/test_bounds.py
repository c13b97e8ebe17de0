import numpy as np
import pytest
import sympy

from rfbounds import Problem, theory
from rfbounds.theory.symbols import m, n, zeta

AT = {"n": 100, "gamma0": 0.1, "zeta": 0.5, "r_prime": 4, "tau": 2, "f_norm": 3}


def test_values_by_hand():
    # Traces 0.5 and 1 make 1 - gamma0 r' Tr equal 0.8 and 0.6.
    at = {**AT, "trace": [0.5, 1.0]}
    assert theory.BIAS.value(**at) == pytest.approx(0.4 * 0.1 * 9 / np.sqrt((0.8**4 + 0.6**4) / 2))
    front = 0.4 * 4 / np.sqrt((0.64 + 0.36) / 2)
    assert theory.VARIANCE.value(**at, m=100) == pytest.approx(front * 100 * 0.1)
    assert theory.VARIANCE.value(**at, m=101) == pytest.approx(front * 0.1 * 4)
    assert theory.VARIANCE.where(m > n).value(**at) == pytest.approx(front * 0.1 * 4)


@pytest.mark.parametrize(
    ("name", "under", "over"),
    [
        ("B1", -0.75, -0.75),
        ("B2", -0.5, -1),
        ("B3", -0.75, -0.75),
        ("V1", 0.25, 0),
        ("V2", 0.25, 0),
        ("V3", 0.25, 0),
    ],
)
def test_exponents_of_the_parts(name, under, over):
    assert theory.PARTS[name].exponent(m=n / 2, zeta=0.25) == under
    assert theory.PARTS[name].exponent(m=2 * n, zeta=0.25) == over


def test_exponents_in_every_variable():
    assert sympy.simplify(theory.BIAS.exponent() - (zeta - 1)) == 0
    assert theory.VARIANCE.exponent(m=n / 2) == zeta
    assert theory.VARIANCE.exponent("tau", to_zero=True, m=2 * n) == 4
    assert theory.VARIANCE.exponent("gamma0", to_zero=True, m=n) == 1


def test_an_open_regime_has_no_exponent():
    with pytest.raises(ValueError, match="tie m to n"):
        theory.VARIANCE.exponent("n")


def test_the_step_limit_is_where_the_condition_fails():
    limit = theory.max_step_size(Problem(n=1, m=8, d=8), r_prime=7)
    at = {**AT, "r_prime": 7, "trace": 0.5}
    assert theory.BIAS.value(**{**at, "gamma0": 0.999 * limit}) > 0
    with pytest.raises(ValueError, match="max_step_size"):
        theory.BIAS.value(**{**at, "gamma0": 1.001 * limit})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"n": 4}, "needs zeta"),
        ({"n": 4, "zeta": 1}, "zeta must lie"),
        ({"n": 4, "zet": 0}, "did you mean 'zeta'"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(ValueError, match=message):
        theory.PARTS["B1"].value(**values)


def test_typeset_form_has_both_regimes():
    latex = theory.VARIANCE.latex()
    assert all(piece in latex for piece in (r"m \leq n", r"\mathbb{E}", r"\zeta - 1", "r'"))
