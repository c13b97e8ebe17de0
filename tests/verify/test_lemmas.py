"""Lemmas whose truth is known in closed form, each beside a false twin where it has one."""

import json
import math
import shutil
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest

from rfbounds.errors import InputError
from verify import assert_lemma, check_bound, check_lemma, check_study
from verify.rates import main

FILTER = r"For $x \in [0,1]$ and integers $n \ge 1$, $x(1-x)^n \le \frac{1}{3n}$."
SHORT = 2.0  # seconds of budget


def eigenvalues(matrix):
    return np.linalg.eigvalsh(matrix)


# A statement with a # in it, what makes it true and what false, and an independent test that a witness breaks that.
TWINS = [
    (
        r"For all $x \le #$, $e^x \le 1 + x + x^2$.",
        "1.79",
        "1.8",
        lambda x: x <= 1.8 and math.exp(x) > 1 + x + x * x,
    ),
    (r"For all integers $n \ge #$, $n^2 \le 2^n$.", "4", "1", lambda n: n == 3),
    (r"For $n \in \N$, $n! \le #^n$.", "n", "100", lambda n: n == 269),
    (r"For all $n \in \mathbb{Z}$, $n^# \ge n$.", "2", "3", lambda n: n**3 < n),
    (r"For $x \in [0, 10^{-5}]$, $e^x # 1 + x + x^2/2$.", r"\ge", r"\le", lambda x: 0 < x <= 1e-5),
    (r"For all $a, b > 0$, $a + b # 2\sqrt{ab}$.", r"\ge", ">", lambda a, b: a == b),
    (r"For $n \in \N$, $\sum_{k=1}^n k = #$.", "n(n+1)/2", "(n^2+1)/2", lambda n: n == 2),
    (
        r"Suppose $a, b, x \ge 0$ satisfy $x^2 \le ax + b$. Then $x \le # + \sqrt{b}$.",
        "a",
        "0.9a",
        lambda a, b, x: x * x <= (a * x + b) * (1 + 1e-12) and x > 0.9 * a + math.sqrt(b),
    ),
    (
        r"Let $a, b, c > 0$ with $a + b + c = 1$. Then $abc \le #$.",
        "1/27",
        "0.037",
        lambda a, b, c: a + b + c == pytest.approx(1, abs=1e-14) and a * b * c > 0.037,
    ),
    (
        r"Let $u, v \in \R^d$ be unit vectors. Then $\|u + v\| + \|u - v\| \le #$.",
        r"2\sqrt{2}",
        "2.8",
        lambda d, u, v: (
            np.allclose([u @ u, v @ v], 1, atol=1e-14) and np.linalg.norm([u + v, u - v], axis=1).sum() > 2.8
        ),
    ),
    (
        r"Let $a_1, \dots, a_n > 0$. Then $\left(\sum_i a_i\right)\left(\sum_i 1/a_i\right) \ge #$.",
        "n^2",
        "n^3/20",
        lambda n, a: n == 21 and a.sum() * (1 / a).sum() < n**3 / 20,
    ),
    (
        r"Let $p$ be a probability vector in $\R^k$. Then $\sum_i p_i^2 \ge #$.",
        "1/k",
        r"1/\sqrt{k}",
        lambda k, p: p.sum() == pytest.approx(1) and p.min() >= 0 and p @ p < k**-0.5,
    ),
    (
        r"Let $x_0 \in [0,1]$ and $x_{t+1} = x_t - x_t^2$. Then $x_t \le 1/#$ for all $t \ge 1$.",
        "(t+1)",
        "(2t)",
        lambda t, x0: reduce(lambda x, _: x - x * x, range(t), x0) > 1 / (2 * t),
    ),
    (
        r"Let $A, B$ be positive definite matrices with $A \preceq B$. Then $A^{#} \preceq B^{#}$.",
        "1/2",
        "3",
        lambda d, A, B: (
            eigenvalues(B - A)[0] > -1e-12 and eigenvalues(A)[0] > 0 > eigenvalues(B @ B @ B - A @ A @ A)[0]
        ),
    ),
    (
        r"For $A \in \R^{m \times n}$, $\|A\|_F \le # \|A\|$.",
        r"\sqrt{n}",
        "2",
        lambda m, n, A: np.linalg.norm(A) > 2 * np.linalg.norm(A, 2),
    ),
]


@pytest.mark.mostly_long(every=3)
@pytest.mark.parametrize(("text", "true", "false", "breaks"), TWINS)
def test_a_true_lemma_holds_and_its_twin_is_proved_false(text, true, false, breaks, capsys):
    held, broken = check_lemma(text.replace("#", true), budget=SHORT), check_lemma(text.replace("#", false))
    assert (held.verdict, held.proved, held.script) == ("holds", False, "")
    assert (broken.verdict, broken.proved) == ("violated", True)
    assert breaks(**broken.witness)
    exec(broken.script, {})
    assert "So the claim is false" in capsys.readouterr().out


def test_the_counterexample_is_the_first_and_has_few_digits():
    found = check_lemma(FILTER)
    assert found.witness == {"n": 5, "x": 0.17}
    assert "at n = 5 and x = 0.17 the sides are 0.06696 and 0.06667" in repr(found)
    assert "Hypotheses: x ≥ 0; x ≤ 1; n ≥ 1." in found.reading


def test_the_script_fails_at_a_point_that_is_no_counterexample():
    script = check_lemma(FILTER).script
    for value in ("0.3", "1.5"):
        with pytest.raises(AssertionError):
            exec(script.replace("0.17", value), {})


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_a_counterexample_with_hundreds_of_numbers_is_found(seed):
    """Carleman's constant is e. With 2 it first fails for some hundred terms, as Hardy's 4 does with 3."""
    text = r"For reals $a_1, \dots, a_n$, $\sum_{k=1}^n \big(\frac1k \sum_{j=1}^k a_j\big)^2 \le 3 \sum_{k=1}^n a_k^2$."
    found = check_lemma(text, seed=seed)
    a = found.witness["a"]
    assert found.proved
    assert np.sum((a.cumsum() / np.arange(1, len(a) + 1)) ** 2) > 3 * a @ a


def test_a_chain_names_its_first_false_step_and_whether_its_ends_compare():
    found = check_lemma(r"For $x \in [0,1]$, $x^2 \le x \le \sin x \le 1$.")
    assert found.proved
    assert "The first to fail is step 2" in repr(found)
    assert "The two ends still compare" in repr(found)


@pytest.mark.mostly_long(every=3)
@pytest.mark.parametrize(
    ("text", "best", "in_a_limit"),
    [
        (r"For $x \in [0,1]$, $1 - e^{-x} \ge Cx$.", 1 - 1 / math.e, False),
        (r"For $x > 0$, $\log(1+x) \le Cx$.", 1, True),
        (r"For $x > 0$, $\log x \le x + C$.", -1, False),
        (r"For $x \ge 0$, $\tanh x \le C$.", 1, True),
        (r"For $x > 0$, $x e^{-x/1000} \le C$.", 1000 / math.e, False),
        (r"For all reals $a, b$, $a^2 + b^2 \ge C ab$.", 2, False),
        (r"For $x \in [0,1]$, $\cos x \le e^{-C x^2}$.", 0.5, True),
        (r"Let $a, b > 0$ with $ab = 4$. Then $a + 9b \ge C$.", 12, False),
        (r"For $n \in \N$, $\sum_{k=1}^n 1/k^2 \le C$.", math.pi**2 / 6, True),
    ],
)
def test_the_best_constant(text, best, in_a_limit, capsys):
    found = check_lemma(text, best="C", budget=2 * SHORT)
    assert (found.verdict, found.proved, found.in_a_limit) == ("holds", False, in_a_limit)
    assert found.constant == pytest.approx(best, rel=1e-4)
    exec(found.script, {})
    assert "So the claim is false" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        r"There is a constant $c > 0$ such that $1 - e^{-x} \ge cx$ for all $x \ge 0$.",
        r"There is a constant $C$ such that $\|x\|_1 \le C \|x\|$ for all $x \in \R^d$.",
        r"There is a constant $C$ such that $1 \le C \log n$ for all $n \in \N$.",
        r"For all $x \in (0,1)$, $\log(1/x) \lesssim 1$.",
        r"For $m, n \ge 1$, $m \lesssim n + \sqrt{mn}$.",
        r"Let $d_1 = 1$ and $d_{t+1} = \frac{t}{t+1} d_t + \frac{1}{(t+1)^2}$. Then $d_t = O(1/t)$.",
    ],
)
def test_a_lemma_that_no_constant_serves_is_violated_and_not_proved(text):
    found = check_lemma(text, budget=2 * SHORT)
    assert (found.verdict, found.proved, found.constant) == ("violated", False, None)


@pytest.mark.parametrize(
    "claim", [r"n \ge 1$, $\sum_{k=1}^n 1/k = O(\log n)", r"n \ge 2$, $\sum_{k=1}^n 1/k \asymp \log n"]
)
def test_a_true_rate_holds(claim):
    assert assert_lemma(f"For integers ${claim}$.", budget=SHORT).constant == pytest.approx(1.5 / math.log(2))


def test_a_point_with_no_value_is_named_and_is_no_counterexample():
    found = check_lemma(r"For $x \in [0,1]$, $x \log x \le 0$.")
    assert found.verdict == "holds"
    assert "no value at x = 0" in found.reason
    assert check_lemma(r"For all real $x$, $\sqrt{x} \le 1 + x^2$.").verdict == "inconclusive"


def test_a_ratio_that_passes_the_bound_beyond_floating_point_does_not_hold():
    assert check_lemma(r"For $x > 20$, $\log\log\log x \le 2$.").verdict == "inconclusive"


def test_the_first_terms_of_an_endless_sequence_prove_nothing():
    """It is true: a concave sequence that falls once must end below 0."""
    text = r"Let $a_t \ge 0$ and $a_{t+2} - a_{t+1} \le a_{t+1} - a_t$ for all $t$. Then $a_T \ge a_1$."
    assert not check_lemma(text, budget=SHORT).proved


def test_hypotheses_that_nothing_meets_are_refused():
    with pytest.raises(InputError, match="nothing was checked"):
        check_lemma(r"Let $x > 3$ with $\sin x > 2$. Then $x \le 0$.")


def test_assert_lemma_shows_the_counterexample():
    with pytest.raises(AssertionError, match="proved so"):
        assert_lemma(FILTER)


def test_a_seed_fixes_the_result():
    text = r"Let $A, B, C$ be positive semidefinite. Then $\tr(ABC) \ge 0$."
    assert (
        repr(check_lemma(text, seed=3)) == repr(check_lemma(text, seed=3)) != repr(check_lemma(text, seed=4))
    )


@pytest.mark.drawn
def test_the_command_writes_a_report_a_script_and_a_paragraph(tmp_path, capsys):
    assert main(["--lemma", FILTER, "--out", str(tmp_path)]) == 1
    assert "False, and proved so" in capsys.readouterr().out
    (check,) = json.loads((tmp_path / "results.json").read_text())["checks"]
    assert check["details"]["proved"] is True
    ((start, stop),) = check["plot"]["failing"]
    assert [x * (1 - x) ** 5 for x in (start, stop)] == pytest.approx([1 / 15] * 2, rel=1e-3)
    assert "How it was read" in (tmp_path / "index.html").read_text()
    run = subprocess.run(
        [sys.executable, tmp_path / "counterexamples/lemma.py"], capture_output=True, text=True, check=True
    )
    assert "0.0669636" in run.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_paragraphs_compile(tmp_path):
    texts = [FILTER, *(TWINS[k][0].replace("#", TWINS[k][2]) for k in (4, 9, 13))]
    body = "\n".join(check_lemma(each).review for each in texts)
    (tmp_path / "review.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    assert not subprocess.run(
        ["pdflatex", "-halt-on-error", "review.tex"], cwd=tmp_path, capture_output=True
    ).returncode


def test_the_command_refuses_with_status_2(tmp_path, capsys):
    assert main(["--lemma", r"For large $n$, $n \le 2^n$.", "--out", str(tmp_path)]) == 2
    assert capsys.readouterr().err.startswith("error: the lemma has “large”")


def test_a_study_file_may_hold_lemmas(tmp_path):
    (study := tmp_path / "lemmas.toml").write_text(
        "[[claims]]\nlemma = '''For $x \\in [0,1]$, $x^2 \\le x \\le x/2$.'''\nexpect = 'violated'\n"
        "[[claims]]\nlemma = '''For $x \\in [0,1]$, $x - x^2 \\le C$.'''\nbest = 'C'\n"
    )
    assert main([str(study), "--out", str(tmp_path / "out"), "--budget", "3"]) == 0
    checks = json.loads((tmp_path / "out/results.json").read_text())["checks"]
    assert [each["verdict"] for each in checks] == ["holds", "violated", "violated", "holds"]
    assert checks[-1]["details"]["constant"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("for_all", "quantity", "true", "false"),
    [
        ({"d": [1, math.inf], "x": {"vector": "d"}}, "norm(x, 1)", "sqrt(d) * norm(x)", "3 * norm(x)"),
        (
            {"A": {"psd": 3, "count": 2}},
            "trace(A[1] * A[2])",
            "trace(A[1]) * trace(A[2])",
            "norm(A[1]) * norm(A[2])",
        ),
        ({"x": {"vector": 4, "range": [0, 0.6], "norm": 1}}, r"\sum_{i=1}^4 x_i", 2, 1.99),
        ({"A": {"symmetric": 2, "eigenvalues": [1, 3]}}, "det(A)", 9, 8.9),
        ({"Q": {"orthonormal": [3, 2]}}, "Q[1, 1] + Q[1, 2]", "sqrt(2)", 1.4),
    ],
)
def test_a_claim_on_its_own_unknowns_needs_no_model(for_all, quantity, true, false):
    claims = [{"quantity": quantity, "at_most": each} for each in (true, false)]
    checks = check_study({"for_all": for_all, "claims": claims}, budget=2 * SHORT).checks
    assert [(each["verdict"], each["details"]["proved"]) for each in checks] == [
        ("holds", False),
        ("violated", True),
    ]


def test_a_bound_on_a_model_may_use_its_matrices_and_its_replay_does_too(tmp_path):
    def model(rng, A):
        return np.abs(A).sum()

    options = {"for_all": {"A": {"matrix": [2, 2]}}, "statement": "at_most", "exact": True, "budget": 1}
    assert check_bound(model, "2 * frobenius_norm(A)", **options)
    found = check_bound(model, r"1.5 \|A\|_F", **options)
    (replay := tmp_path / "replay.toml").write_text(found.study)
    assert found.verdict == check_study(replay, model=model).checks[0]["verdict"] == "violated"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (r"For $x \ge 0$, $\log(1+x) < x$.", "violated"),
        (r"For $x > 0$, $\log(1+x) < x$.", "holds"),
        (r"For $x > 0$, $\log x < x/e$.", "inconclusive"),
        (r"For $x \in (0,1)$, $x^{100} > 0$.", "holds"),
        (r"For integers $n \ge 1$, $|\sin n| \ge 10^{-4}$.", "violated"),
        (r"For $x \ge 1$, $(\log x)^5 \lesssim x^{0.1}$.", "inconclusive"),
        (r"$e^\pi > \pi^e$.", "holds"),
        (r"Let $x = 2$. Then $x^2 < 4$.", "violated"),
    ],
)
def test_ties_late_turns_and_lemmas_with_no_unknown(text, verdict):
    assert check_lemma(text).verdict == verdict


def test_a_constant_is_followed_to_its_limit_or_else_left_open():
    assert check_lemma(r"For $n \in \N$, $2 - n^{-1/4} \le C$.", best="C").constant == pytest.approx(
        2, rel=1e-4
    )
    assert check_lemma(r"For $x \ge 1$, $\log x \le C x^{0.01}$.", best="C").verdict == "inconclusive"


@pytest.mark.parametrize(
    "text", [r"For $x \ge 100$, $\tanh x \ge 1$.", r"For $x \in (0, 10^{-20})$, $e^x \le 1 + x$."]
)
def test_the_script_sees_a_tiny_gap(text, capsys):
    exec(check_lemma(text).script, {})
    assert "So the claim is false" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        (r"For $x \in [0,1)$, $-\log(1-x) \le x + #$.", "x^2/(1-x)", "100 x^2"),
        (r"For $x \in (0.7,1)$, $# \le 5$.", r"\log(2 - x)", r"\log\log\frac{1}{1-x}"),
        (r"For $x \in (0, \pi/2)$, $\log # x \le 60 x$.", r"\sin", r"\tan"),
        (r"For $x, y \in (0,1)$, $-\log(# - xy) \le 60$.", "1.001", "1"),
        (r"For $x, y > 0$ with $x < y$, $\log\frac{y #}{y} \ge -60$.", "- x/2", "- x"),
        (r"For $x > 0$ with $x^2 < 2$, $-\log(# - x^2) \le 60$.", "2.001", "2"),
        (r"For $x \in [0, #$, $-\log(1 - x) \le 60$.", "0.999999999]", "1)"),
    ],
)
def test_a_lemma_that_fails_only_nearer_to_an_edge_than_floats_go_does_not_hold(text, true, false):
    """Each false one has a side that grows without limit, like a log, and passes the bound within 1e-26 of the edge."""
    assert check_lemma(text.replace("#", true), budget=SHORT).verdict == "holds"
    assert check_lemma(text.replace("#", false), budget=SHORT).verdict == "inconclusive"
