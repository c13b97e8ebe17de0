"""The models of the statements on all instances, at published counterexamples and at known equalities."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy import integrate, linalg, stats

from rfbounds.errors import InputError
from verify.models.builtin import (
    adam_moments,
    adam_regret,
    admm,
    convex,
    experts,
    psd_norms,
    psd_products,
    sparse_vector,
    submatrices,
    subset_sums,
)
from verify.models.builtin._formulas import function_of
from verify.running.instances import ConvexFunction

RNG = np.random.default_rng(0)


def unit(degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_adams_lemma_first_fails_at_59_steps():
    def ratio(T):
        found = adam_moments.add_up(None, np.arange(1, T + 1) ** -0.5, 0.1, 0.1)
        return found["total"] / (2 * found["length"] / ((1 - 0.01 / 0.1**0.5) * 0.9**0.5))

    assert ratio(58) < 1 < ratio(59)
    assert ratio(200) == pytest.approx(1.12, abs=0.005)


def test_adam_settles_at_the_worst_point_and_amsgrad_does_not():
    regrets = [
        adam_regret.play(None, 30_000, [3, -1, -1], 0.1, each)["regret"] for each in ("adam", "amsgrad")
    ]
    assert np.divide(regrets, 30_000) == pytest.approx([2 / 3, 0], abs=0.03)


def test_the_trace_of_the_inverse_gains_more_later():
    found = function_of("diminishing-returns")(
        None, W=np.diag([1, 10]), A=np.diag([0, 10]), B=np.outer([1, 3], [1, 3])
    )
    assert found["late_gain"] / found["early_gain"] == pytest.approx(1.83, abs=0.005)


def test_the_privacy_loss_equals_that_by_quadrature():
    noise, shift, signs = stats.laplace(scale=2), np.array([1, 1, -1, -1]), np.array([-1, -1, 1, 1])

    def probability(q):
        return integrate.quad(
            lambda r: noise.pdf(r) * noise.cdf(signs * (q - r)).prod(), -60, 60, points=[0]
        )[0]

    found = sparse_vector.compare(None, np.zeros(4), shift, signs)["privacy_loss"]
    assert found == pytest.approx(np.log(probability(0) / probability(shift)), abs=1e-3)
    assert found == pytest.approx(1.70, abs=0.005)


def test_admm_diverges_on_the_published_matrix():
    assert admm.iterate(None, [[1, 1, 1], [1, 1, 2], [1, 2, 2]])["radius"] == pytest.approx(1.0278, abs=5e-5)


def test_the_heavy_ball_falls_into_a_cycle():
    f = ConvexFunction((1 / 3.3, 2 / 3.3), (25, 1, 25))  # the published function, with its start scaled to 1
    distance = convex.descend(None, f, 30, step=1 / 9, momentum=4 / 9)["distance"]
    assert distance / (51 * (2 / 3) ** 30) == pytest.approx(737, abs=1)


@pytest.mark.parametrize("t", [1, 7])
def test_gradient_descent_attains_its_bound_on_a_huber_function(t):
    huber = ConvexFunction((1 / (2 * t + 1),), (1, 0))
    assert convex.descend(None, huber, t)["gap"] == pytest.approx(1 / (4 * t + 2))


def test_a_convex_function_is_the_integral_of_its_gradient():
    f = ConvexFunction((-1.0, 0.5, 2.0), (3.0, 1.0, 0.0, 2.0))
    for x in (-3, -0.5, 1, 4):
        assert f(x) == pytest.approx(integrate.quad(f.grad, 0, x)[0])
    assert f.grad(np.array([-2, 0, 1, 3])) == pytest.approx([-4, 0, 0.5, 2.5])


def test_the_traces_of_exponentials_equal_scipys():
    A, B, C = (2 * np.outer(unit(angle), unit(angle)) - np.eye(2) for angle in (0, 60, 120))
    found = function_of("exponentials")(None, A=np.array([A, B, C]))
    assert found["of_sum"] == pytest.approx(np.trace(linalg.expm(A + B + C)))
    assert found["of_product"] == pytest.approx(
        abs(np.trace(linalg.expm(A) @ linalg.expm(B) @ linalg.expm(C)))
    )


def test_the_subset_sums_of_numbers_are_the_coupon_collectors():
    """With n equal rates 1, the odd sums less the even are the harmonic number, and both add up to a known sum."""
    both = sum(Fraction(2**k - 1, k) for k in range(1, 5))
    harmonic = sum(Fraction(1, k) for k in range(1, 5))
    top = subset_sums.add_up(None, np.ones((4, 1, 1)))["top"]
    assert top == pytest.approx(float((both - harmonic) / (both + harmonic)))


def test_single_shuffling_loses_on_the_published_matrices():
    halves = [np.eye(2) / 4 + 0.75 * np.outer(unit(angle), unit(angle)) for angle in (0, 60, 120)]
    found = psd_products.multiply(None, np.array([np.kron(each, each) for each in halves]), 3)
    assert found["same_order"] / found["new_order"] == pytest.approx(1.169, abs=5e-4)


def test_the_mean_norm_of_products_equals_a_plain_loop():
    A = np.array([each @ each.T for each in RNG.standard_normal((3, 2, 2))])
    norms = [np.linalg.norm(first @ second, 2) for first, second in permutations(A, 2)]
    squares = [np.linalg.norm(each @ each, 2) for each in A]
    expected = {"without": np.mean(norms), "replaced": np.mean(norms + squares)}
    assert psd_norms.multiply(None, A, 2) == pytest.approx(expected)


def test_the_sharp_inequalities_are_attained():
    assert function_of("commutator")(None, A=[[0, 1], [0, 0]], B=[[0, 0], [1, 0]]) == {
        "commutator": 2,
        "first": 1,
        "second": 1,
    }
    forms = function_of("quadratic-forms")(None, A=np.diag([1, 4]), x=unit(45))
    assert forms["form"] * forms["inverse_form"] == pytest.approx(25 / 16)
    assert function_of("cumulants")(None, x=[0, 1], p=[0.5, 0.5], s=3)["cumulant"] == pytest.approx(
        np.log(np.cosh(1.5))
    )
    assert submatrices.choose(None, np.full((4, 1), 0.5))["inverse_norm"] == pytest.approx(2)


def test_the_divergences_equal_scipys():
    p, q = [0.5, 0.5, 0], [0.2, 0.3, 0.5]
    assert function_of("divergences")(None, p=p, q=q) == pytest.approx({"TV": 0.5, "KL": stats.entropy(p, q)})


def test_the_leader_loses_every_round_and_hedge_about_half():
    losses = [[0.5, 0], *[[0, 1], [1, 0]] * 50]
    assert experts.play(None, losses, "leader")["regret"] == pytest.approx(50.25)
    lead = np.sqrt(8 * np.log(2) / 101) / 2
    assert experts.play(None, losses)["regret"] == pytest.approx(0.25 + 100 / (1 + np.exp(-lead)) - 50)


def test_a_model_of_formulas_takes_its_choice_and_checks_its_shapes():
    W, A, B = (each @ each.T for each in RNG.standard_normal((3, 3, 3)))
    gains = function_of("diminishing-returns")
    late = np.linalg.slogdet(W + A + B)[1] - np.linalg.slogdet(W + B)[1]
    assert gains(None, W=W, A=A, B=B, loss="log-det")["late_gain"] == pytest.approx(late)
    with pytest.raises(InputError, match=r"B must have the shape \(d, d\), got \(2, 2\)"):
        gains(None, W=W, A=A, B=np.eye(2))
