import math

import pytest

from verify.formula import Formula
from verify.report.formulas import typeset

AT = {"n": 16, "m": 8, "zeta": 0.5, "gamma0": 0.25, "r_prime": 3, "trace": 0.5, "f_norm": 2, "lambda": 2}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("m * n^(zeta-1)", 2),
        ("m·n**(ζ−1)", 2),
        ("γ0 * n^{-1}", 1 / 64),
        ("γ₀ / √n", 1 / 16),
        ("-n^2", -256),
        ("2^3^2", 512),
        ("n⁻¹ + n²", 256.0625),
        ("sqrt(log(n) / n)", math.sqrt(math.log(16)) / 4),
        ("min(m, n) + max(1, 2, 3)", 11),
        ("m/n if m <= n else 1", 0.5),
        ("r′ * Tr Σ_m * ‖f*‖^2", 6),
        ("λ * pi", 2 * math.pi),
    ],
)
def test_formulas_as_people_write_them(text, value):
    formula = Formula(text)
    assert formula.value(**AT) == pytest.approx(value)
    assert typeset(formula.latex()).startswith(b"<svg")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "unknown function"),
        ("n.real", "may hold only"),
        ("[n][0]", "may hold only"),
        ("2n", "write products with"),
        ("n # comment", "cannot be read"),
        ("O(1/n)", "without it"),
        ("sqr(n)", "did you mean 'sqrt'"),
        ("zetta", "did you mean 'zeta'"),
        ("9^9^9", "too large"),
        ("1/(n-16)", "undefined at n = 16"),
        ("(-n)^0.5", "undefined"),
        ("n+" * 300 + "n", "500 characters"),
        ("-" * 60 + "n", "nested"),
    ],
)
def test_bad_formulas_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Formula(text).value(**AT)
