"""Bounds as papers print them, each against its plain form."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfbounds import InputError
from verify import check_bound, check_rate, check_study
from verify.formulas.formula import Formula, plain_form

KNOWN = (
    *(
        "n",
        "d",
        "m",
        "k",
        "T",
        "K",
        "L",
        "R",
        "C",
        "D",
        "G",
        "b",
        "c",
        "s",
        "p",
        "h",
        "mu",
        "tau",
        "zeta",
        "delta",
    ),
    *(
        "sigma",
        "kappa",
        "eta",
        "gamma0",
        "eps",
        "lam",
        "r_prime",
        "f_norm",
        "trace",
        "d_eff",
        "lambda_min",
        "beta1",
    ),
    *("beta2", "Delta", "risk", "batch_size", "theta_hat", "f_star", "L_max"),
)
EXAMPLES = Path(__file__).parents[2] / "examples"

BOUNDS = [
    (r"\frac{d}{n}", "d/n"),
    (r"$\frac{\sigma^2 d}{n}$", "sigma^2 * d / n"),
    (r"O\left(\frac{1}{\sqrt{n}}\right)", "1/sqrt(n)"),
    (r"\mathcal{O}\Big(\sqrt{\frac{d \log n}{n}}\Big)", "sqrt(d * log(n) / n)"),
    (r"\sqrt{\frac{\log(2/\delta)}{2n}}", "sqrt(log(2/delta) / (2*n))"),
    (r"\frac{\log^2 n}{n}", "log(n)^2 / n"),
    (r"\frac{s \log p}{n}", "s * log(p) / n"),
    (r"\sqrt{KT \log K}", "sqrt(K * T * log(K))"),
    (r"\sqrt{T \log\log T}", "sqrt(T * log(log(T)))"),
    (r"\sqrt{\frac{d}{n}} \vee \frac{d}{n}", "max(sqrt(d/n), d/n)"),
    (r"\frac{d}{n} \wedge 1", "min(d/n, 1)"),
    (r"\min\left\{1, \frac{k}{n}, \frac{1}{\sqrt{m}}\right\}", "min(1, k/n, 1/sqrt(m))"),
    (r"\max\{m, n\}^{-1/2}", "max(m, n)^(-1/2)"),
    (r"\gamma_0 r' n^{\zeta - 1} \|f^*\|^2", "gamma0 * r_prime * n^(zeta-1) * f_norm^2"),
    (r"\gamma_{0} r^{\prime} \tau^2 m n^{\zeta-1}", "gamma0 * r_prime * tau^2 * m * n^(zeta-1)"),
    (
        r"\frac{1}{\sqrt{\mathbb{E}[(1 - \gamma_0 r' \mathrm{Tr}(\Sigma_m))^4]}}",
        "1/sqrt(mean((1 - γ0*r′*Tr Σ)^4))",
    ),
    (r"n^{-\frac{bc}{bc+1}}", "n^(-b*c / (b*c + 1))"),
    (r"n^{-2s/(2s+d)}", "n^(-2*s / (2*s + d))"),
    (r"\left(1 - \frac{\mu}{L}\right)^T", "(1 - mu/L)^T"),
    (
        r"\bigg(\frac{\sqrt\kappa - 1}{\sqrt\kappa + 1}\bigg)^{2k}",
        "((sqrt(kappa) - 1) / (sqrt(kappa) + 1))^(2*k)",
    ),
    (r"\frac{2LR^2}{(k+1)^2}", "2 * L * R^2 / (k + 1)^2"),
    (r"2e^{-2n\varepsilon^2}", "2 * exp(-2 * n * eps^2)"),
    (r"\exp\!\big(-T/\kappa\big) + \tfrac{\sigma^2}{\mu T}", "exp(-T/kappa) + sigma^2 / (mu * T)"),
    (r"\frac{D^2}{2\eta} + \frac{\eta}{2} G^2 T", "D^2 / (2*eta) + eta * G^2 * T / 2"),
    (r"\lambda + \frac{d_{\mathrm{eff}}}{n}", "lam + d_eff / n"),
    (r"\dfrac{L_{\max}}{\lambda_{\min}} \cdot \log\frac{1}{\epsilon}", "L_max / lambda_min * log(1/eps)"),
    (r"\sqrt[3]{\frac{d}{n}}", "(d/n)^(1/3)"),
    (
        r"\frac{8 \ln T}{\Delta} + \left(1 + \frac{\pi^2}{3}\right)\Delta",
        "8*ln(T)/Delta + (1 + pi^2/3) * Delta",
    ),
    (r"\lceil \log_2 n \rceil \, h^{p+1}", "ceil(log2(n)) * h^(p + 1)"),
    (
        r"\frac12 \lvert 1 - \beta_1 \rvert \times \frac{\beta_1^2}{\sqrt{\beta_2}}",
        "abs(1-beta1) * beta1^2/sqrt(beta2)/2",
    ),
    (r"C \log n \log d", "C * log(n) * log(d)"),
    (r"(\log n)^{3/2} n^{-1}.", "log(n)^1.5 / n"),
    (r"\(\frac{risk}{batch_size}\)", "risk / batch_size"),
    (r"\text{risk} - \hat\theta f^\star", "risk - theta_hat * f_star"),
    (r"O(dn^{-1})", "d / n"),
    (r"d^2 n^{-1}", "d^2 / n"),
    (r"\frac{10\,000}{n} + d 2^{-k}", "10000/n + d * 2^-k"),
    (r"$2dn$", "2 * d * n"),
    (r"\frac{τ² d}{n}", "tau^2 * d / n"),
]


@pytest.mark.parametrize(("latex", "plain"), BOUNDS)
def test_a_bound_as_printed_equals_its_plain_form(latex, plain):
    read, meant = Formula(plain_form(latex, KNOWN)), Formula(plain)
    assert read.names == meant.names
    values = dict(zip(KNOWN, np.random.default_rng(0).uniform(3, 4, (len(KNOWN), 5, 1)), strict=True))
    values |= {name: values[name] / 10 for name in ("delta", "eps", "mu")}
    assert read.at_means(values) == pytest.approx(meant.at_means(values), rel=1e-12)


@pytest.mark.parametrize(
    ("latex", "first", "second"),
    [
        (r"\log n/d", "log(n)/d", "log(n/d)"),
        (r"\log 2n", "log(2)*n", "log(2*n)"),
        (r"$1/2n$", "1/2*n", "1/(2*n)"),
        (r"d/n \log n", "d/n*log(n)", "d/(n*log(n))"),
        (r"1 + n \vee d", "max(1 + n, d)", "1 + max(n, d)"),
        (r"\log n \wedge d", "min(log(n), d)", "log(min(n, d))"),
        (r"\sqrt{d \log n/n}", "log(n)/n", "log(n/n)"),
        (r"\mathbb{E}(n - d)^2", "mean(n - d)^2", "mean((n - d)^2)"),
        (r"\frac{dn}{2}", "dn", "d * n"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused_with_both(latex, first, second):
    with pytest.raises(InputError, match="could be read in two ways") as refusal:
        plain_form(latex, ["n", "d", "dn"])
    assert f"as {first} or as {second};" in str(refusal.value)


@pytest.mark.parametrize(
    ("latex", "says"),
    [
        (r"\tilde{O}(1/n)", "hides log factors"),
        (r"\frac{d(n)}{n}", "as a function of (n) or as a factor"),
        (r"2\frac{1}{2}", "with no sign before it"),
        (r"\frac{d}{n} \quad (3)", "with no sign before it"),
        (r"\min\{1,000, n\}", "has the number 000"),
        (r"\frac{d}{\mathcal{d}}", "in two fonts"),
        (r"\log^{(2)} n", "may mean that it is repeated"),
        (r"\mathcal{O}(d, n)", "has a comma"),
        ("$" + "n" * 490 + "$", "unknown symbol"),
        (r"\Omega(1/n)", "state it as lower_rate"),
        (r"\sum_{i=1}^d \lambda_i", r"sum(l[i] for i in 1..d)"),
        (r"\frac{d}{n", "check the brackets"),
        (r"\frac{x}{n}", "unknown symbol 'x'"),
        (r"\|n - d\|", "the norm of more than a symbol"),
        ("\frac{d}{n}", "lost a backslash"),
        ("\tau^{2}/n", "lost a backslash"),
        ("$" + "{" * 200 + "n" + "}" * 200, "nested more than 40 deep"),
    ],
)
def test_what_cannot_be_read_names_the_way_out(latex, says):
    with pytest.raises(InputError) as refusal:
        check_rate([1, 2, 4, 8], [8, 4, 2, 1], latex, constants={"d": 2})
    assert says in str(refusal.value)


@pytest.mark.parametrize("text", ["n^{-1}/2*d", "log(n)^{2}", "risk^{2} if n <= d else 1", "error^{2}"])
def test_plain_text_with_braces_keeps_its_meaning(text):
    assert plain_form(text, KNOWN) == text


PIECES = [
    *"nd12{}()[]^_/+-|',$ ",
    r"\frac",
    r"\sqrt",
    r"\log",
    r"\min",
    r"\vee",
    r"\hat",
    r"\|",
    r"\{",
    r"\mathrm",
    "\\",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_latex_is_read_or_refused(pieces):
    with suppress(InputError):
        assert "\\" not in Formula(plain_form("$" + "".join(pieces), KNOWN)).text


def test_a_hidden_constant_does_not_go_with_an_inequality():
    with pytest.raises(InputError, match="state it as rate and not as at_most"):
        check_rate([1, 2, 4, 8], [8, 4, 2, 1], r"O(\frac{1}{n})", statement="at_most")


def planted(rng, n, step):
    return {"error": step / n, "value": step / n}


def test_every_way_in_takes_latex_and_shows_how_it_was_read(cli):
    table = ("--measurements", EXAMPLES / "runs.csv", "--value", "risk", "--along", "n", "--group", "d")
    run = cli(*table, "--bound", r"O(\frac{d}{n})")
    assert r"The formula O(\frac{d}{n}) is read as O(d/n)." in run.stdout
    assert "is read as O(d/n)" in (run.out / "index.html").read_text("utf-8")
    assert run.checks == cli(*table, "--bound", "d/n").checks
    assert "is read as 1/n." in repr(check_rate([1, 2, 4, 8], [8, 4, 2, 1], r"\frac1n"))
    found = check_bound(
        planted, r"\frac{step}{n}", for_all={"n": (1, 64), "step": (0.1, 1)}, statement="at_most", exact=True
    )
    assert found
    assert "is read as step/n." in repr(found)


def test_a_study_takes_latex_in_every_formula():
    study = {
        "model": planted,
        "exact": True,
        "constants": {"lam": [2, 3], "c": r"\frac{\lambda_1}{4}"},
        "problem": {"step": r"$2c$"},
        "sweep": {"n": [4, 8, 16, 32]},
        "claims": [
            {
                "quantity": r"n \cdot \mathrm{error}",
                "equals": r"\lambda_{2} - 2",
                "allowance": 1e-9,
                "when": r"c \leq n",
            }
        ],
    }
    results = check_study(study)
    assert results
    assert len(results.record["study"]["readings"]) == 5


def test_comparisons_are_joined_by_lor_and_land_alone():
    assert plain_form(r"m \le n \lor d \le n", KNOWN) == "d <= n or m <= n"
    with pytest.raises(InputError, match="could be read in two ways"):
        plain_form(r"m \le n \vee d \le n", KNOWN)


@pytest.mark.parametrize("text", ["$HOME/n", "US$", r"data\train", "w_{t}", "out_{seed}.npy", "O(n)"])
def test_a_setting_that_is_text_reaches_the_model_as_it_is(text):
    def model(rng, n, label):
        return float(label == text)

    study = {
        "model": model,
        "exact": True,
        "problem": {"label": text},
        "sweep": {"n": [1]},
        "claims": [{"at_least": 1}],
    }
    assert check_study(study)


@pytest.mark.parametrize(
    ("text", "values", "want"),
    [
        (r"\lambda_{2^{k+1}}", {"lam": (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0), "k": 2}, 8),
        (r"\phi/\varphi", {"phi": 1, "varphi": 4}, 0.25),
        (r"\epsilon + \varepsilon", {"epsilon": 1, "varepsilon": 4}, 5),
        (r"T^2\,128", {"T": 3}, 1152),
    ],
)
def test_symbols_and_numbers_that_look_alike_are_kept_apart(text, values, want):
    assert Formula(plain_form(text, values)).value(values) == want


@pytest.mark.parametrize(
    ("text", "message"), [(r"\mathcal{H}\mathbf{H}", "two fonts"), (r"\lambda_k(n)", "two ways")]
)
def test_a_letter_in_two_fonts_and_a_function_of_an_entry_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        plain_form(text, ["lam", "k", "n", "H"])


def test_a_case_whose_test_has_no_value_has_none():
    with pytest.raises(InputError, match="undefined"):
        Formula("1 if 0 < log(a) < 1 else 2").value({"a": -1.0})
