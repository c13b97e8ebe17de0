"""Lemmas with random variables, whose means and tails are known in closed form."""

import math

import numpy as np
import pytest
from scipy import stats

from verify import check_lemma
from verify.claims.regions import probe_at
from verify.lemmas.compiling import claims_of
from verify.lemmas.text.reading import read_lemma
from verify.running.sampler import Sampler
from verify.verdicts.sequential import SampleSize

NORMAL = r"Let $X \sim \mathcal{N}(0,1)$"
SHORT = 3.0  # seconds of budget


@pytest.mark.parametrize(
    ("given", "side", "value"),
    [
        (r"$X \sim \mathcal{N}(1, 4)$", r"\E[X^2]", 5),
        (r"$X$ be normal with mean $0$ and variance $9$", r"\E|X|", 3 * math.sqrt(2 / math.pi)),
        (r"$X \sim \mathrm{Exp}(2)$", r"\E|X - \E X|", 1 / math.e),
        (r"$X \sim \mathrm{Bin}(10, 0.3)$", r"P(X \le 2)", stats.binom.cdf(2, 10, 0.3)),
        (r"$X \sim \mathrm{Bin}(10, 0.5)$", r"\Pr(|X/10 - 0.5| \ge 0.2)", 2 * stats.binom.cdf(3, 10, 0.5)),
        (r"$X \sim \mathrm{Bin}(10, 0.5)$", r"\Pr(0.1 X - 0.3 > 0)", stats.binom.sf(3, 10, 0.5)),
        (r"$X \sim \mathrm{Bernoulli}(0.2)$", r"\mathrm{Var}(X)", 0.16),
        (r"$U_1, \dots, U_4$ be i.i.d. uniform on $[0,1]$", r"\mathrm{Var}(\max_i U_i)", 4 / 150),
        (r"$X_1, \dots, X_3$ be i.i.d. Rademacher", r"\E|\sum_i X_i|", 1.5),
        (r"$X_1, \dots, X_3$ be i.i.d. $\mathcal{N}(0,2)$", r"\sum_{i=1}^3 \E[X_i^2]", 6),
        (r"$x \sim \mathcal{N}(0, 2I_3)$", r"\E[\|x - \E x\|^2]", 6),
        (r"$X, Y$ be independent standard normal", r"\E[\max(X, Y)]", 1 / math.sqrt(math.pi)),
    ],
)
def test_a_side_is_sampled_at_its_true_value(given, side, value):
    ((_, claim),) = claims_of(read_lemma(rf"Let {given}. Then ${side} \le 1/2$."))
    probe, sampler = probe_at(claim, {}, SampleSize(6144)), Sampler()
    sampler.fetch(probe.requests)
    (row,) = probe.measured.rows(sampler.samples)
    assert abs(np.mean(row) - value) < 4 * stats.sem(row)


@pytest.mark.mostly_long(every=3)
@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        (NORMAL + r" and $t > 0$. Then $\Pr(X \ge t) \le e^{-t^2/#}$.", "2", "1"),
        (r"Let $X \sim \mathrm{Exp}(1)$. Then $\E|X - \E X| \le #$.", "0.8", "0.7"),
        (r"Let $p \in [0,1]$ and $X \sim \mathrm{Bin}(8, p)$. Then $\mathrm{Var}(X) \le #$.", "2.5", "1.6"),
        (
            NORMAL
            + r" and $\delta \in (0,1)$. With probability at least $1 - \delta$, $X \le \sqrt{# \log(1/\delta)}$.",
            "2",
            "0.5",
        ),
        (r"Let $X_1, \dots, X_n$ be i.i.d. Rademacher. Then $\E|\sum_i X_i| \lesssim n^{#}$.", "1/2", "1/4"),
        (NORMAL + r". With probability at least $#$, $X \le 1$ and $X \ge -1$.", "0.6", "0.8"),
        (r"Let $X \sim \mathrm{Bernoulli}(0.9)$. With probability at least $1/2$, $X # 1$.", r"\le", "<"),
    ],
)
def test_a_true_lemma_holds_and_its_false_twin_is_violated_but_not_proved(text, true, false):
    assert check_lemma(text.replace("#", true), budget=SHORT).verdict == "holds"
    found = check_lemma(text.replace("#", false), budget=SHORT)
    assert (found.verdict, found.proved, found.script) == ("violated", False, "")


def test_the_witness_of_a_tail_bound_breaks_it_and_the_result_says_how_far_it_saw():
    found = check_lemma(NORMAL + r" and $t > 0$. Then $\Pr(X \ge t) \le e^{-t^2}$.", budget=SHORT)
    assert stats.norm.sf(found.witness["t"]) > math.exp(-(found.witness["t"] ** 2))
    assert "rarer than 0.001" in found.reason


def test_a_mean_that_rests_on_unseen_draws_cannot_hold():
    """It is false from s = 5.3 on, where no sample comes near the true mean."""
    text = NORMAL + r" and $s > 0$. Then $\E e^{sX} \le 100 e^{s^2/3}$."
    assert check_lemma(text, budget=SHORT).verdict == "inconclusive"


def test_a_coin_that_never_shows_in_a_sample_breaks_nothing():
    text = r"Let $p \in (0,1)$ and $X \sim \mathrm{Bernoulli}(p)$. Then $\E[X/p] \ge 1/2$."
    assert check_lemma(text, budget=SHORT).verdict == "holds"


@pytest.mark.parametrize("seed", range(6))
def test_a_jump_at_a_sampled_mean_is_no_violation(seed):
    """S² is 4, its mean, half of the time, so the probability is 5/8 but looks like 1/8 on half of the seeds."""
    text = r"Let $X_1, \dots, X_4$ be i.i.d. Rademacher and $S = \sum_i X_i$. Then $\Pr(S^2 \ge \E[S^2]) \ge 1/4$."
    assert check_lemma(text, budget=1, seed=seed).verdict != "violated"


@pytest.mark.long
def test_the_covariance_bound_is_repaired_by_its_missing_term():
    text = r"Let $x_1, \dots, x_n$ be i.i.d. $\mathcal{N}(0, I_d)$. "
    text += r"Then $\E\norm{\frac1n \sum_i x_i x_i^\top - I} \lesssim \sqrt{d/n}$."
    assert check_lemma(text).repair == "d/n + sqrt(d/n)"


@pytest.mark.mostly_long(every=3)
@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        # The first is false from t = 3.8 on, and the second from t = 9.3.
        (NORMAL + r" and $t > 0$. Then $\Pr(X \ge t) \le 100 e^{-#t^2}$.", "0.5", "1"),
        (r"Let $X \sim \mathrm{Exp}(1)$ and $t > 0$. Then $\Pr(X \ge t) \le 100 e^{-#t}$.", "1", "1.5"),
        (NORMAL + r" and $t \ge 3$. Then $\Pr(X \ge t) \le #$.", "0.2 e^{-t^2/2}", "20 e^{-t^2}"),
        (
            NORMAL
            + r" and $\delta \in (0,1)$. With probability at least $1-\delta$, $X \le \sqrt{#\log(100/\delta)}$.",
            "2",
            "1",
        ),
    ],
)
def test_a_tail_bound_that_fails_just_out_of_sight_does_not_hold(text, true, false):
    assert check_lemma(text.replace("#", true), budget=SHORT).verdict == "holds"
    found = check_lemma(text.replace("#", false), budget=SHORT)
    assert found.verdict == "inconclusive"
    assert "is gaining on the bound" in found.reason


def test_a_bound_that_is_out_of_sight_everywhere_does_not_hold():
    found = check_lemma(NORMAL + r" and $t \ge 4$. Then $\Pr(X \ge t) \le e^{-t^2}$.", budget=SHORT)
    assert found.verdict == "inconclusive"
    assert "as sampling needs it to be" in found.reason


def test_a_bound_near_one_holds_of_a_probability_that_is_far_from_it():
    text = NORMAL + r" and $t \in [0, 0.04]$. Then $\Pr(X \ge t) \le e^{-t^2/2}$."
    assert check_lemma(text, budget=SHORT).verdict == "holds"


@pytest.mark.parametrize(("factor", "verdict"), [(3, "holds"), (1e-5, "violated")])
def test_one_small_probability_is_judged_as_it_is_stated(factor, verdict):
    text = NORMAL + rf". Then $\Pr(X \ge 3.5) \le {factor * stats.norm.sf(3.5):.12f}$."
    assert check_lemma(text).verdict == verdict
