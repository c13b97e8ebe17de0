"""How a lemma's words are read, and what is refused."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rfbounds.errors import InputError
from verify.lemmas.compiling import claims_of
from verify.lemmas.text.reading import read_lemma
from verify.report.words.lemmas import reading_of


def parts(text, **options):
    lines = (line.removesuffix(".").partition(": ") for line in reading_of(read_lemma(text, **options)))
    return {name: rest for name, _, rest in lines}


@pytest.mark.parametrize(
    ("text", "hypotheses"),
    [
        (r"Let $a$, $b$, and $c$ be positive numbers. Then $abc \ge 0$.", "a > 0; b > 0; c > 0"),
        (r"For $a$, $b > 0$, $a + b \ge a$.", "a > 0; b > 0"),
        (r"For all $0 < a, b < 1$ we have $ab < 1$.", "0 < a; 0 < b; a < 1; b < 1"),
        (r"For $a > 0, b < 1$ we have $ab < a$.", "a > 0; b < 1"),
        (r"The inequality $\log x \le x$ holds for all $x > 0$.", "x > 0"),
        (r"\[ e^x \geq x \quad \text{for all } x \in [0, \infty). \]", "x ≥ 0"),
        (r"$\forall x \in \R^+: x \ge 0$", "x > 0"),
        (r"Lemma 3 (Roots). If $x \geq 0$ and $x \le y$, then $\sqrt x \le \sqrt y$.", "x ≥ 0; x ≤ y"),
        (r"Let $x > e$. Then $\log x > 1$.", "x > exp(1)"),
        (r"Let $y \in \{\pm 1\}$. Then $y^2 \le 1$.", "y = -1 or y = 1"),
        (r"For $k \in \{1, \dots, n\}$, $\binom{n}{k} \ge 1$.", "k ≥ 1; k ≤ n"),
        (r"Let $x_i \ge 0$, $i = 1, \dots, n$. Then $\sum_i x_i \ge 0$.", "x[i] ≥ 0 for i = 1, …, n; n ≥ 1"),
        (
            r"Suppose that for all $t \le T$, we have $r_t \le 1$. Then $\sum_{t=1}^T r_t \le T$.",
            "r[t] ≤ 1 for t = 1, …, T; T ≥ 1",
        ),
        (
            r"Let $a_1 \ge \dots \ge a_n \ge 0$. Then $a_1 \ge a_n$.",
            "a[i] ≥ a[i + 1] for i = 1, …, n - 1; a[i] ≥ 0 for i = 1, …, n; n ≥ 1",
        ),
        (
            r"Let $a_1, \dots, a_n$ be reals, and let $k \le n$ satisfy $a_k \ge 0$. Then $\max_i a_i \ge 0$.",
            "k ≤ n; a[k] ≥ 0; k ≥ 1",
        ),
        (r"Let $x_1, \dots, x_T \in \R$. Then $x_t \le \max_s x_s$.", "T ≥ 1; t ≥ 1; t ≤ T"),
        (r"For any matrix $A \succ 0$ and vector $v$, $v^T A v \ge 0$.", "A ≻ 0; d ≥ 1"),
        (
            r"Let $(a_t)$ satisfy $a_t \le 1$ for all $t \ge 1$. Then $\sum_{s=1}^t a_s \le t$ for all $t \ge 1$.",
            "a[t′] ≤ 1 for t′ = 1, …, t; t ≥ 1",
        ),
        (
            r"Let $a_1, \dots, a_n$ be real with $\sum_{i=1}^k a_i \le k$ for all $k \le n$. Then $a_1 \le 1$.",
            "sum(a[i] for i in 1..k) ≤ k for k = 1, …, n; n ≥ 1",
        ),
        (r"Let $a_i > 0$ for $i = 1, 2$. Then $a_1 + a_2 > 0$.", "a[i] > 0 for i = 1, …, 2"),
        (
            r"Let $a_1 = 1$ and $a_{n+1} \ge a_n$ for all $n$. Then $a_T \ge 1$.",
            "a[1] = 1; a[n + 1] ≥ a[n] for n = 1, …, max(T, 1) - 1; T ≥ 1",
        ),
        (r"Let $a, b$ be real and let $c = a - b$ be positive. Then $a > b$.", "c > 0"),
        (r"Let $n \in \N$ be such that $n/2$ is an integer. Then $n \ge 2$.", "n > 0; floor(n/2) = n/2"),
        (r"Let $a \le 1$ and $b \le 1$ be positive. Then $ab \le 1$.", "a ≤ 1; a > 0; b ≤ 1; b > 0"),
        (r"Let $x$ be real. For all positive $y > x$, $y \ge 0$.", "y > x; y > 0"),
        (r"Let $\eta_t = 1/t$ for $t \ge 4$. Then $\eta_t \le 1/4$.", "t ≥ 4"),
        (r"Let $x_0 = 2$ and $x_{t+1} = x_t/2$ for $t \ge 0$. Then $x_t \le 1$ for all $t$.", "t ≥ 0"),
        (r"Every $x > 0$ satisfies $x^2 < x$.", "x > 0"),
        (r"If $\mathbf{0} \preceq A$, then $\tr A \ge 0$.", "0 ⪯ A; d ≥ 1"),
        ("% rfbounds: $x \\ge 2$\nFor $x > 0$, $x^2 \\ge x$.", "x > 0; x ≥ 2"),
    ],
)
def test_no_hypothesis_is_lost_or_made_up(text, hypotheses):
    assert parts(text)["Hypotheses"] == hypotheses


@pytest.mark.parametrize(
    ("text", "wholes"),
    [
        (r"For integers $n \ge 1$ and $x > -1$, $(1+x)^n \ge 0$.", {"n"}),
        (r"For integers $n \ge 1$ and $k \ge 0$, $n^k \ge 1$.", {"n", "k"}),
        (r"Let $m \ge 1$ and $n \ge 2$ be integers. Then $mn \ge 2$.", {"m", "n"}),
        (r"Let $x > 0$ and let $n \ge 2$ be an integer. Then $x^n > 0$.", {"n"}),
        (r"For $n \ge 1$, $n^2 \ge n$.", set()),
        (r"For $n \ge 1$, $\sum_{k=1}^n k \ge n$.", {"n"}),
        (r"Let $A$ be an $m \times n$ matrix. Then $\|A\| \ge 0$.", {"m", "n"}),
        (r"For $\alpha > 0$ and $n \ge 1$, $\binom{n + \alpha}{n} \ge 1$.", {"n"}),
        (r"For $x > 0$, $\sum_{k=1}^{\lceil 1/x \rceil} x \ge \lfloor x \rfloor !$.", set()),
    ],
)
def test_which_numbers_are_whole(text, wholes):
    assert {each.name for each in read_lemma(text).variables if each.is_whole} == wholes


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (r"For $x > 0$, $x \le 2x$ and $x \le 3x$.", ["claim 1", "claim 2"]),
        (r"For $x > 0$, $x \le 2x \le 3x$.", ["step 1", "step 2", "the two ends"]),
        (r"For $x > 0$, $x \le 3x \ge 2x$.", ["step 1", "step 2"]),
        (
            r"For $x > 0$, \begin{align} x &\le 2x \\ &\overset{(a)}{=} x + x \label{b} \end{align}",
            ["step 1", "step 2", "the two ends"],
        ),
        (r"\begin{align} e^x &\ge 1 + x, \\ e^x &\ge x \end{align} for all $x$.", ["claim 1", "claim 2"]),
    ],
)
def test_each_comparison_of_a_claim_is_a_step(text, labels):
    assert [each.label for each in read_lemma(text).steps] == labels


def test_a_definition_may_follow_its_use_and_its_index_catches_no_argument():
    read = parts(r"For $n \in \N$, $\sum_{k=1}^n f(k) \ge 0$, where $f(m) := \sum_{k=1}^m k m$.")
    assert read["Definitions"] == "f(k) = sum(k′*k for k′ in 1..k)"


def test_a_lemma_may_bring_its_own_macros():
    text = r"\newcommand{\half}[1]{\frac{#1}{2}} \def\dom{[0,1]} For $x \in \dom$, $\half{x+1} \le 1$."
    assert parts(text)["Claim"] == "(x + 1)/2 ≤ 1"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (r"Under Assumption~\ref{a}, for $x > 0$ we have $x \le 1$.", "Assumption"),
        (r"For $0 < \eta \le 1$, $\eta M \le M$.", r"\$M\$, which it never declares"),
        (r"For all sufficiently large $n$, $n \le 2^n$.", "sufficiently large.*give the start"),
        (r"Let $n$ be an odd integer. Then $n^2 \ge 1$.", "“odd”"),
        (r"If $x < 0$ or $x > 1$, then $x^2 > x$.", "“or”"),
        (r"Let $f$ be a convex function. Then $f(0) \le 1$.", "“convex”"),
        (r"For $x > 0$, $x < 1$, $x^2 < x$.", "assumed or claimed"),
        (r"We have $\sin x \le x$ for $x \ge 0$ and $\sin x \ge x$ for $x \le 0$.", "assumed or claimed"),
        (r"If $x > 1$ then $x > 0$. If $x < 0$ then $x < 1$.", "between two claims"),
        (
            r"Let $a > 0$. There is a constant $C$ such that $\log x \le C x^a$ for all $x \ge 1$.",
            "depend on",
        ),
        (r"For $x > 0$ there is $y$ such that $y > x$.", "only a constant can"),
        (r"For $x \in [0,1]$, $x \le C$, where $C$ is a constant.", "any or some"),
        (r"Let $x \in \mathbb{Q}$. Then $x^2 \ge 0$.", "set .* is not known"),
        (r"Let $x > 0$. Then $\int_0^x t \le x$.", r"\\int"),
        (r"Let $A, B \in \R^{d \times d}$. Then $A \le B$.", "preceq"),
        (r"Let $x_1, \dots, x_n \in \{0, 1\}$. Then $\sum_i x_i \le n$.", "lists the values"),
        (r"Let $f(x) = f(x) + 1$. Then $f(1) \le 1$.", "in terms of itself"),
        (r"Let $x > 0$.", "no claim"),
        ("For x > 0, x >= 0.", "no formula"),
        ("For $x > 0$, $\frac{x}{2} < x$.", "lost a backslash"),
        (r"\def\a{\a\a} For $x > 0$, $\a \le x$.", "expands without end"),
        ("For $x > 0$, $" + "x + " * 1000 + r"x \ge 0$.", "may have 4,000"),
        ("For $x > 0$, $" + "(" * 100 + "x" + ")" * 100 + r" \ge 0$.", "nested"),
        (r"For $x > 0$, $\sum_{k=1}^{10^9} x^k \ge 0$.", "to work out"),
        (r"Let $x \in [2, 1]$. Then $x \le 0$.", "nothing meets"),
        (r"Let $a, b \ge 0$. If $a \le b + \eps$ for all $\eps > 0$, then $a \le b$.", "no search can meet"),
        (
            r"Let $y > 0$. Suppose that for all $x > 0$, $xy \le 1 + x^2$. Then $y \le 2$.",
            "no search can meet",
        ),
        (r"Let $x \ge 0$. Then $x \le 1 \implies x^2 \le x$.", "assumed or claimed"),
        (r"Let $x \ge 0$. Then $$e^x \le 1 + 2x, \qquad x \in [0,1].$$", "assumed or claimed"),
        (r"Let $x > 0$. Then $\log x \le x$, and if $x \ge 1$, $\log x \ge 1$.", "assumed or claimed"),
        (r"Let $x$ be real. If $x \ge 0$, then $e^x \ge 1$. Moreover, $x^3 \ge 0$.", "first claim alone"),
        (r"For integers $n \ge 1$ and $r \ge 0$, $(1+n)^r \ge 1 + nr$.", "whether .* is whole"),
        (r"For $n \in \N$, $(2n-1)!! \le 2^n n!$.", "double factorial"),
        (r"For positive integers $n$ and $x$ real, $x^{2n} \ge x$.", "both whole and real"),
        (r"For $x > 0$ and $n \in \N$, $\log (1+x)^n = n \log(1+x)$.", "two ways"),
        (r"Let $a > 0$. Then $\max_{0 \le x \le 1} a x(1-x) \ge a/4$.", "may be real"),
        (r"Let $a_1, \dots, a_T > 0$. Then $\sum_{t=2}^T a_t - a_{t-1} \le a_T$.", "outside its sum"),
        (r"Let $A$ be a symmetric matrix with $A > 0$. Then $\det A > 0$.", "succeq"),
        (r"For real $x$, $\{x\} < 1$.", "two ways"),
        (r"Let $X, Y \sim \mathcal{N}(0,1)$. Then $\E[XY] \le 1$.", "independent"),
        (r"Let $X$ be a random variable. Then $\E[X] \le 1$.", "no known law"),
        (r"Let $X \sim \mathrm{Exp}(1)$. Then $\E[X^{10}] \ge 3000000$.", "too rare"),
        (r"Let $X \sim \mathrm{Exp}(1)$ and $t > 0$. Then $e^t \Pr(X \ge t) \ge 1/2$.", "not alone"),
        (
            r"Let $X \sim \mathrm{Exp}(1)$. With probability at least $0.9$, for all $t \in [0,1]$, $X \ge t$.",
            "within an event",
        ),
        (
            r"Let $X \sim \mathrm{Exp}(1)$. Then $X \le 2$ with probability at least $0.8$, $X \le 3$ almost surely.",
            "which of its claims",
        ),
        (r"Let $X \sim \mathcal{N}(0,1)$ with $X > 0$. Then $\E[X] \le 1$.", "in a hypothesis"),
        (r"Let $X \sim \mathcal{N}(0,1)$ and $s > 0$. Then $\E e^{sX} \ge e^{s^2/3}$.", "too rare"),
        (r"For $x > 0$, $\E[x] \le x$.", "no law"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(text, named):
    with pytest.raises(InputError, match=named):
        claims_of(read_lemma(text))


WORDS = re.split(
    r"\|",
    "Let|For all|Then|and|,|.|be|positive|integers|matrices|a sequence|with|where|such that|symmetric|in|if|"
    "there is a constant|we have|unit vectors|i.i.d.|with probability at least|is|$|$$|{|}|\\|random|normal",
)
SIGNS = re.split(
    r"(?<!\\)\|",
    r"x|y|n|A|C|e|I|t|0|1|2|_|^|{|}|(|)|[|]|,|+|-|/|=|:=|<|\le|\ge|\in|\R|\N|\dots|\sum|\max|\frac|\sqrt|\log|x_t|x_1|"
    r"x_n|x_{t+1}|\preceq|\lesssim|\||\{|\}|\times|\top|\sim|\E|\Pr|\mathcal{N}|O|!|&|\\|\text{ for }|\infty|f(x)|\hat",
)
FORMULAS = [
    *(
        r"x > 0",
        r"x, y \in [0,1]",
        r"x_1, \dots, x_n",
        r"A \in \R^{n \times n}",
        r"n \ge 1",
        r"C > 0",
        r"t < n",
        "x",
    ),
    *(
        r"x_{t+1} = x_t/2",
        r"x_1 = 1",
        r"f(x) := x^2",
        r"x \le C y",
        r"A \preceq I",
        r"x_t = O(1/t)",
        r"x + y = 1",
    ),
    *(
        r"\sum_i x_i \le n",
        r"x \sim \mathcal{N}(0,1)",
        r"\E x \le 1",
        r"\|x\| \le 1",
        r"n = 2t",
        r"A = A^\top",
    ),
]
formula = st.one_of(
    st.sampled_from(FORMULAS),
    st.lists(st.sampled_from(SIGNS + FORMULAS), min_size=1, max_size=7).map(" ".join),
).map("${}$".format)
any_order = st.lists(st.one_of(st.sampled_from(WORDS), formula), max_size=12).map(" ".join)
in_order = st.tuples(formula, st.sampled_from(WORDS), formula, formula).map(
    lambda each: "Let {} {} {}. Then {}.".format(*each)
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.one_of(any_order, in_order, st.text(max_size=40)))
def test_any_text_gives_a_reading_or_an_input_error(text):
    try:
        lemma = read_lemma(text)
        claims = claims_of(lemma)
    except InputError as error:
        message = str(error)
    else:
        message = " ".join(reading_of(lemma))
        assert claims
    assert message.startswith("the lemma ") or "Claim: " in message
