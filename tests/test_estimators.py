import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rfbounds import AveragedSGDRegressor, RandomFeatures
from rfbounds.kernels import Kernel
from tests.oracles import sgd_iterates

RNG = np.random.default_rng(0)
X = RNG.standard_normal((2000, 4))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        AveragedSGDRegressor(),
        RandomFeatures(),
        RandomFeatures(8, activation="tanh", sampler="orthogonal"),
        RandomFeatures(8, kernel="matern", sampler="leverage"),
        RandomFeatures(8, activation="cos_sin", sampler="nystrom"),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    assert any(result["status"] == "passed" for result in check_estimator(estimator))


def test_a_pipeline_learns_a_nonlinear_function():
    model = make_pipeline(StandardScaler(), RandomFeatures(200, random_state=0), AveragedSGDRegressor(1.0))
    assert (
        model.fit(X[:1500], np.abs(X[:1500, 0]) + X[:1500, 1]).score(
            X[1500:], np.abs(X[1500:, 0]) + X[1500:, 1]
        )
        > 0.8
    )


def test_the_automatic_step_against_the_plain_loop():
    want = sgd_iterates(X[:50], X[:50, 0], 1 / np.sum(X[:50] ** 2, axis=1).max(), 0, np.zeros(4))[:-1].mean(
        axis=0
    )
    assert AveragedSGDRegressor().fit(X[:50], X[:50, 0]).coef_ == pytest.approx(want)


def test_the_default_bandwidth_is_the_models():
    Z, kernel = (
        RandomFeatures(20_000, activation="cos_sin", random_state=0).fit_transform(X[:3]),
        Kernel(bandwidth=2),
    )
    assert np.all(
        np.abs(Z @ Z.T - kernel.exact(X[:3])) <= 4 * np.sqrt(kernel.variance(X[:3], columns=40_000)) + 1e-12
    )


def test_a_sampler_that_needs_a_kernel():
    with pytest.raises(ValueError, match="needs a kernel"):
        RandomFeatures(activation="tanh", sampler="nystrom").fit(X)
