import math

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from rfbounds import InputError
from verify import check_study
from verify.formulas.formula import Formula
from verify.report.pages.typesetting import typeset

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
        ("1 + O(1/n)", "without it"),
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
    assert len({str(Formula(text)) for text in spellings}) == 1


def test_the_error_of_a_ratio_of_means_is_that_of_repeated_experiments():
    rng, runs, trials = np.random.default_rng(0), 4000, 200
    b = rng.lognormal(0, 0.3, (runs, trials))
    samples = Formula("mean(a) / mean(b)").by_trial({"a": b**2, "b": b})
    assert samples.mean(axis=1) == pytest.approx((b**2).mean(axis=1) / b.mean(axis=1))
    stated = samples.std(axis=1, ddof=1).mean() / np.sqrt(trials)
    assert stated == pytest.approx(samples.mean(axis=1).std(), rel=4 / np.sqrt(2 * runs))


@pytest.mark.parametrize("power", [2, 3, 5, 7])
def test_roots_and_logs_of_whole_powers_are_whole(power):
    for root in range(2, 200):
        at = {"n": root**power, "k": root, "l": tuple(range(1, 200))}
        for text in (
            "floor(n^(1/P))",
            "ceil(n^(1/P))",
            "n^(1/P)",
            "l[n^(1/P)]",
            "sum(1 for i in 1..n^(1/P))",
        ):
            assert Formula(text.replace("P", str(power))).value(at) == root
        assert Formula("floor(log(n)/log(k)) + ceil(log(n)/log(k))").value(at) == 2 * power
        assert Formula(f"k <= n^(1/{power}) <= k", is_test=True).value(at)
        assert Formula(f"floor((n-1)^(1/{power}))").value(at) == root - 1 or root**power > 1e12


@pytest.mark.parametrize("text", ["max(2, 3)^50", "abs(3)^50", "floor(3)^50", "n^50", "1/min(3, 4)^-50"])
def test_integer_powers_do_not_wrap(text):
    assert Formula(text).value({"n": 3}) == pytest.approx(3**50)


def test_a_flat_sum_is_not_nested():
    assert Formula(" + ".join(["n"] * 125)).value(AT) == 125 * 16
    assert Formula("*".join("nm" * 60)).value({"n": 2, "m": 0.5}) == 1
    with pytest.raises(InputError, match="nested"):
        Formula("(" * 30 + "n" + "+1)*m" * 30)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("sum(l[i] for i in 1..d)^2", r"{\left(\sum_{i = 1}^{d} {l}_{i}\right)}^{2}"),
        ("trace^2", r"{\left(\mathrm{Tr}\,\Sigma_m\right)}^{2}"),
        ("1/trace^2", r"\frac{1}{{\left(\mathrm{Tr}\,\Sigma_m\right)}^{2}}"),
        ("n/trace", r"\frac{n}{\mathrm{Tr}\,\Sigma_m}"),
    ],
)
def test_the_power_of_a_sum_is_typeset_outside_it(text, latex):
    assert Formula(text).latex() == latex


def compounds(parts):
    test = st.builds("{} {} {}".format, parts, st.sampled_from(["<", "<=", "==", ">", ">="]), parts)
    shapes = ["{0}", "{0} and {1}", "{0} or {1}", "({0} or {1}) and {2}", "{0} and {1} or {2}", "1 < 2"]
    condition = st.builds(str.format, st.sampled_from(shapes), test, test, test)
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*/^"), parts),
        st.builds(
            "{}({})".format, st.sampled_from(["exp", "log", "sqrt", "abs", "floor", "mean", "-"]), parts
        ),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        st.builds("({} if {} else {})".format, parts, condition, parts),
        st.builds("sum(l[i] * {} for i in 1..3 if {})".format, parts, condition),
    )


@settings(max_examples=300)
@given(
    st.recursive(
        st.sampled_from(["n", "m", "λ", "e", "pi", "1", "2", "0.3", "1e-7"]), compounds, max_leaves=9
    )
)
def test_a_formula_prints_in_our_grammar_and_parses_back(text):
    at = {"n": 3.7, "m": 1.3, "lambda": 0.6, "e": 2.2, "l": (1.0, 2.0, 4.0)}
    try:
        formula = Formula(text)
        value = formula.value(at)
    except InputError:
        reject()
    assert Formula(str(formula)).value(at) == pytest.approx(value)
    if not formula.sequences:
        assert Formula(formula.with_numbers(at | {"n": None}, keeping="n")).value(at) == pytest.approx(value)


@pytest.mark.parametrize(
    "step",
    [
        "0.1 if 5 < t <= 20 else 0.01",
        "0.1 if t == 1 else 0.01",
        "0.1/log(exp(1)+t)",
        "0.1 if n > 8 else 0.1/t",
    ],
)
def test_any_formula_can_be_a_schedule(step):
    study = {"model": "linear", "problem": {"d": 2, "step": step}, "sweep": {"n": [32]}}
    assert check_study(study | {"claims": [{"at_most": 10}]})


@pytest.mark.parametrize(
    ("line", "status"),
    [(r'rate = "\beta/n"', 2), (r'rate = "\gamma/n"', 2), (r'rate = "\tau/n"', 2), (r'title = "\theta"', 0)],
)
def test_latex_in_double_quotes_gets_the_hint_about_single_ones(cli, tmp_path, line, status):
    claim = line if "rate" in line else f"{line}\nat_most = 9"
    (tmp_path / "s.toml").write_text(
        f'model = "coins"\nsweep.n = [8, 16, 32, 64]\nquantity = "deviation"\n[[claims]]\n{claim}'
    )
    run = cli(tmp_path / "s.toml")
    assert (run.status, "single quotes" in run.stderr) == (status, True)
