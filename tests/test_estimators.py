import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rfbounds import AveragedSGDRegressor, RandomFeatures
from rfbounds.empirics import DivergenceError
from rfbounds.kernels import Kernel
from tests.oracles import sgd_iterates

RNG = np.random.default_rng(0)
X = RNG.standard_normal((2000, 4))
PLAIN = {"fit_intercept": False, "shuffle": False}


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
    model = make_pipeline(
        StandardScaler(), RandomFeatures(200, random_state=0), AveragedSGDRegressor(1.0, random_state=0)
    )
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
    assert AveragedSGDRegressor(**PLAIN).fit(X[:50], X[:50, 0]).coef_ == pytest.approx(want)


@pytest.mark.parametrize("output", ["average", "last"])
@pytest.mark.parametrize("zeta", [0, 0.5])
def test_partial_fit_in_pieces_against_the_plain_loop(output, zeta):
    iterates = sgd_iterates(X[:100], X[:100, 0] + 1, 0.05, zeta, np.zeros(4))
    model = AveragedSGDRegressor(0.05, zeta=zeta, output=output, **PLAIN).fit(X[:7], X[:7, 0] + 1)
    for rows in np.split(X[7:100], [1, 50]):
        model.partial_fit(rows, rows[:, 0] + 1)
    assert model.coef_ == pytest.approx(
        iterates[-1] if output == "last" else iterates[:-1].mean(axis=0), rel=1e-10
    )


@pytest.mark.parametrize("is_sorted", [False, True])
def test_on_diabetes_it_is_as_good_as_one_pass_of_scikit_learns(is_sorted):
    inputs, y = load_diabetes(return_X_y=True)
    inputs = StandardScaler().fit_transform(inputs)
    rows = np.argsort(y) if is_sorted else np.arange(len(y))

    def scores(make):
        return np.array([make(seed).fit(inputs[rows], y[rows]).score(inputs, y) for seed in range(20)])

    ours = scores(lambda seed: AveragedSGDRegressor(random_state=seed))
    gains = ours - scores(lambda seed: SGDRegressor(max_iter=1, tol=None, random_state=seed))
    assert gains.mean() > 4 * gains.std(ddof=1) / np.sqrt(len(gains))


@pytest.mark.parametrize("output", ["average", "tail"])
def test_the_intercept_absorbs_any_shift(output):
    y = np.column_stack([X @ [1, 2, 3, 4], X[:, 0]])
    plain, shifted = (AveragedSGDRegressor(output=output, random_state=0) for _ in range(2))
    predicted = shifted.fit(X + 50, y + 1e4).predict(X + 50)
    assert predicted - 1e4 == pytest.approx(plain.fit(X, y).predict(X), abs=1e-6)
    assert plain.score(X, y) > 0.99


def test_partial_fit_learns_the_intercept_a_row_at_a_time():
    model, y = AveragedSGDRegressor(), X[:, 0] + 100
    for row in range(500):
        model.partial_fit(X[[row]] + 5, y[[row]])
    assert model.score(X + 5, y) > 0.95


def test_partial_fit_notices_a_slow_blow_up():
    model = AveragedSGDRegressor(3.0, **PLAIN)
    with pytest.raises(DivergenceError):
        [model.partial_fit([[1.0]], [1.0]) for _ in range(20)]


@pytest.mark.parametrize("output", ["average", "tail"])
@pytest.mark.parametrize(
    "features", [{}, {"activation": "tanh"}, {"kernel": "gaussian", "sampler": "nystrom"}]
)
def test_sparse_single_precision_input_gives_the_dense_result(features, output, monkeypatch):
    rows = np.where(X[:200] > 0.5, X[:200], 0)
    packed, y = sparse.csc_array(rows.astype(np.float32)), X[:200, 1]
    dense = RandomFeatures(16, random_state=0, **features).fit_transform(rows)
    coefficients = AveragedSGDRegressor(output=output, random_state=0).fit(rows, y).coef_
    monkeypatch.setattr("rfbounds.estimators.BLOCK_VALUES", 100)
    mapped = RandomFeatures(16, random_state=0, **features).fit_transform(packed)
    model = AveragedSGDRegressor(output=output, random_state=0).fit(packed, y)
    assert mapped.dtype == model.predict(packed).dtype == np.float32
    assert mapped == pytest.approx(dense, abs=1e-4)
    assert model.coef_ == pytest.approx(coefficients, abs=1e-5)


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
