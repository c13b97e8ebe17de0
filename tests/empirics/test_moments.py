import numpy as np
import pytest
from scipy import stats

from rfbounds import Problem, empirics, theory
from rfbounds.datasets import Dataset
from rfbounds.empirics import concentration, conditions, moments
from rfbounds.model.estimate import Estimate
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from tests.oracles import assert_within_error


def sphere_r0(m):
    """The largest kurtosis of u.relu(z), over u = a e_1 + (1, ..., 1), from the cumulants of relu(z)."""
    m1, m2, m3, m4 = (stats.halfnorm.moment(k) / 2 for k in (1, 2, 3, 4))
    k2, k3 = m2 - m1**2, m3 - 3 * m2 * m1 + 2 * m1**3
    k4 = m4 - 4 * m3 * m1 - 3 * m2**2 + 12 * m2 * m1**2 - 6 * m1**4
    rest = np.linspace(-1, 1, 200_001)
    c1, c2, c3, c4 = (k * (1 + (m - 1) * rest**j) for j, k in enumerate((m1, k2, k3, k4), start=1))
    return np.max((c4 + 4 * c3 * c1 + 3 * c2**2 + 6 * c2 * c1**2 + c1**4) / (c2 + c1**2) ** 2)


@pytest.mark.parametrize("m", [1, 2, 8, 64])
def test_relu_on_the_sphere_against_cumulants(m):
    found, truth = empirics.fourth_moments(Problem(n=1, m=m, d=16, data="sphere"), trials=12).r0, sphere_r0(m)
    assert found.stderr < 0.02 * truth
    # A lower bound: never above the truth, and the search may stop 3% short.
    assert 0.97 * truth - 4 * found.stderr <= found.mean <= truth + 4 * found.stderr


def test_gaussian_features_have_kurtosis_3():
    W = np.random.default_rng(0).standard_normal((6, 10))
    found = empirics.fourth_moments(Problem(n=1, m=6, d=10, activation="identity"), trials=16, W=W)
    assert_within_error(found.r_prime, 3, 0.01)


def test_the_identity_case_for_gaussian_features():
    # E |phi|^2 (u.phi)^2 = Tr(Sigma) u.Sigma u + 2 u.Sigma^2 u, which is largest on the top eigenvector.
    W = np.diag([3.0, 1, 1, 1])
    found = empirics.fourth_moments(Problem(n=1, m=4, d=4, activation="identity"), trials=16, W=W)
    assert_within_error(found.identity_r_prime, 1 + 2 * 9 / 12, 0.02)
    assert_within_error(found.printed_identity_r_prime, 9 / 12, 0.03)


def test_the_witness_attains_the_score_on_other_samples():
    problem, rng = Problem(n=1, m=32, d=8), np.random.default_rng(0)
    W = rng.standard_normal((32, 8))
    found = empirics.fourth_moments(problem, trials=1, W=W)
    values = problem.features(rng.standard_normal((20 * 2 * moments.SCORING_PAIRS, 8)), W) @ found.witness
    repeats = [np.mean(part**4) / np.mean(part**2) ** 2 for part in np.split(values, 20)]
    assert min(repeats) > 4
    assert abs(found.r_prime.mean - np.mean(repeats)) <= 4 * np.std(repeats)


def test_a_table_with_as_many_features_as_rows_has_r_prime_equal_to_its_length():
    problem = Problem(n=1, m=8, data=Dataset(np.eye(8)), activation="identity")
    assert_within_error(empirics.fourth_moments(problem, W=np.eye(8)).r_prime, 8, 0.02)


def test_the_printed_reading_never_needs_more_than_1():
    assert 0.5 < moments.printed_r_prime(Problem(n=1, m=8, d=4), 0, 0) <= 1 + 1e-9


def test_norms_against_the_closed_form():
    problem = Problem(n=1, m=8, d=8)
    exact = [theory.covariance(problem, draw_weights(problem, stream(0, "W", t))) for t in range(200)]
    sampled = [concentration.covariance_norms(problem, 0, trial) for trial in range(200)]
    mean = theory.expected_covariance(problem)
    for name, norm in (("trace", np.trace), ("norm", lambda Sigma: np.linalg.norm(Sigma, 2))):
        assert_within_error(
            Estimate(np.array([s[name] / norm(S) for s, S in zip(sampled, exact, strict=True)])), 1, 0.01
        )
    ones = np.ones(8)
    truth = Estimate(np.array([ones @ S @ S @ ones for S in exact]) / (ones @ mean @ ones))
    assert_within_error(
        Estimate(np.array([s["second_moment"] for s in sampled])), truth.mean, 0.05, truth.stderr
    )


def test_the_sub_exponential_norm_of_known_laws():
    assert concentration.subexponential_norm(np.full(5, 3.0)) == pytest.approx(3 / np.log(2))
    assert concentration.subexponential_norm(np.array([0.0, -1.0])) == pytest.approx(1 / np.log(3))


def test_an_exponential_tail_has_shape_0():
    problem = Problem(n=1, m=1, d=8, data="laplace")
    shapes = Estimate(
        np.array([conditions.data_statistics(problem, 0, t)["tail_shape"] for t in range(30)]) + 1
    )
    assert_within_error(shapes, 1, 0.01)
