import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rfbounds.empirics import min_norm, ridge
from rfbounds.empirics.least_squares import min_norm_theta


def test_a_small_singular_value_is_kept():
    fit = min_norm(np.diag([1, 1e-8]), [1, 1])
    assert fit.theta == pytest.approx([1, 1e8])
    assert (fit.rank, fit.condition) == (2, pytest.approx(1e8))


def test_a_singular_matrix_gets_the_shortest_fit():
    fit = min_norm(np.ones((2, 2)), [1, 3])
    assert fit.theta == pytest.approx([1, 1])
    assert fit.rank == 1


def test_zero_features():
    fit = min_norm(np.zeros((3, 2)), [1, 2, 3])
    assert (fit.theta.tolist(), fit.rank, fit.condition) == ([0, 0], 0, np.inf)


@pytest.mark.parametrize("p", [5, 20, 50])
def test_against_scikit_learn_and_the_pseudo_inverse(p):
    rng = np.random.default_rng(p)
    Phi, Y = rng.standard_normal((20, p)), rng.standard_normal((20, 3))
    peer = Ridge(alpha=20 * 0.3, fit_intercept=False).fit(Phi, Y)
    np.testing.assert_allclose(ridge(Phi, Y, 0.3).theta, peer.coef_.T, atol=1e-10)
    for theta in (min_norm(Phi, Y).theta, min_norm_theta(Phi, Y)):
        np.testing.assert_allclose(theta, np.linalg.pinv(Phi) @ Y, atol=1e-8)


@pytest.mark.parametrize("smallest", [1e-3, 1e-7, 0])
def test_the_fast_path_gives_way_when_ill_conditioned(smallest):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.standard_normal((size, 3)))[0] for size in (3, 6))
    Phi, y = (left * [1, 0.5, smallest]) @ right.T, rng.standard_normal((3, 1))
    np.testing.assert_allclose(min_norm_theta(Phi, y), min_norm(Phi, y).theta, rtol=1e-8)


def test_a_negative_ridge_is_refused():
    with pytest.raises(ValueError, match="lam must be 0 or more"):
        ridge(np.eye(2), [1, 1], -1)


@pytest.mark.parametrize("shape", [(30, 12), (12, 30), (20, 20)])
@pytest.mark.parametrize("condition", [10, 1e6])
def test_every_fast_path_equals_the_pseudo_inverse(shape, condition):
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    Phi, Y = left * np.geomspace(1, 1 / condition, min(shape)) @ right, rng.standard_normal((shape[0], 3))
    want = np.linalg.pinv(Phi) @ Y
    assert np.linalg.norm(min_norm_theta(Phi, Y) - want) <= 1e-8 * np.linalg.norm(want)
