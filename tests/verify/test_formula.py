import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfbounds import InputError
from verify.formulas.formula import Formula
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
        ("floor((n + 33) / 49) + floor(log10(1000 * n / 16))", 4),
        ("round(n / 32) + mean(m)", 9),
    ],
)
def test_formulas_as_people_write_them(text, value):
    formula = Formula(text)
    assert formula.value(AT) == pytest.approx(value)
    assert typeset(formula.latex()).tag == "svg"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "may hold only"),
        ("__import__(n)", "unknown function"),
        ("n.real", "unknown symbol 'n.real'"),
        ("(1).real", "may hold only"),
        ("n.__class__.mro()", "may hold only"),
        ("[n][0]", "may hold only"),
        ("2n", "write products with"),
        ("n # comment", "cannot be read"),
        ("O(1/n)", "without it"),
        ("sqr(n)", "did you mean 'sqrt'"),
        ("zetta", "did you mean 'zeta'"),
        ("9^9^9", "too large"),
        ("(2*n)^(9^9)", "too large"),
        ("exp(1e9 * log(3))", "too large"),
        ("exp(exp(exp(exp(9))))", "too large"),
        ("n^1000", "undefined at n = 16"),
        ("n/0", "undefined"),
        ("sqrt(-1) * n", "undefined"),
        ("1/(n-16)", "undefined at n = 16"),
        ("(-n)^0.5", "undefined"),
        ("n+" * 300 + "n", "500 characters"),
        ("-" * 60 + "n", "nested"),
    ],
)
def test_bad_formulas_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Formula(text).value(AT)


TEXTS = st.recursive(
    st.sampled_from(["n", "m", "zeta", "3", "0.7"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({}+{})",
                "({}*{})",
                "({}/{})",
                "({}**-zeta*{})",
                "max({},{})",
                "({} if {} < m else 2)",
                "sqrt({}/{})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@given(st.lists(TEXTS, min_size=8, max_size=8))
def test_values_against_python_itself(texts):
    for text in texts:
        assert Formula(text).value(AT) == pytest.approx(eval(text, {"sqrt": math.sqrt}, AT))


@pytest.mark.parametrize(
    "spellings",
    [
        ("variance", "1*variance", "variance/2 + 0.5*variance", "variance * n / n"),
        ("1/sqrt(n)", "n^-0.5", "n**(-1/2)", "√n / n"),
        ("m * n^(ζ-1)", "n^(-1 + zeta) * m"),
        ("max(m, n)", "max(n, m)"),
    ],
)
def test_equal_formulas_print_alike(spellings):
    assert len({(str(Formula(text)), Formula(text).latex()) for text in spellings}) == 1


def test_the_error_of_a_ratio_of_means_is_that_of_repeated_experiments():
    rng, runs, trials = np.random.default_rng(0), 4000, 200
    b = rng.lognormal(0, 0.3, (runs, trials))
    samples = Formula("mean(a) / mean(b)").by_trial({"a": b**2, "b": b})
    assert samples.mean(axis=1) == pytest.approx((b**2).mean(axis=1) / b.mean(axis=1))
    stated = samples.std(axis=1, ddof=1).mean() / np.sqrt(trials)
    assert stated == pytest.approx(samples.mean(axis=1).std(), rel=4 / np.sqrt(2 * runs))
