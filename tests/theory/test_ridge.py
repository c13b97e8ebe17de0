import numpy as np
import pytest
from scipy.linalg import expm

from rfbounds import Problem, empirics, theory
from rfbounds.theory import fixed_data
from rfbounds.theory.isotropic import powers
from tests.oracles import assert_within_error

MODES = np.arange(1.0, 1001)


@pytest.mark.parametrize(
    ("ratio", "lam", "risk"),
    [
        (0.5, 0, 0.25),
        (1.25, 0, 1.2),
        (5, 0, 0.8625),
        (0.5, 0.1, 0.176784),
        (1, 0.1, 0.441130),
        (1, 0, np.inf),
    ],
)
def test_linear_reference_values(ratio, lam, risk):
    assert theory.linear_ridge_risk(ratio, lam, tau=0.5) == pytest.approx(risk, abs=5e-7)


def test_powers_of_relu_by_hand():
    assert powers("relu")[0] == pytest.approx((1 / (2 * np.pi), 0.25, 0.25 - 1 / (2 * np.pi)))


@pytest.mark.parametrize(
    ("activation", "m", "n", "lam", "rest", "risk"),
    [
        ("relu", 0.5, 3, 0, 0, (0.809974, 0.05)),
        ("relu", 6, 3, 0, 0, (0.172627, 0.330577)),
        ("relu", 3, 3, 0.01, 0, (0.282620, 0.198817)),
        ("relu", 4, 2, 0.1, 0.5, (0.956227, 0.057494)),
        ("tanh", 4, 2, 0, 0, (0.073157, 0.443745)),
        ("relu", 2, 2, 0, 0, (np.inf, np.inf)),
    ],
)
def test_random_features_reference_values(activation, m, n, lam, rest, risk):
    got = theory.random_features_risk(
        n=50 * n, m=50 * m, d=50, activation=activation, lam=lam / 50, tau=0.5, nonlinear_power=rest
    )
    assert (got.noiseless, got.noise) == pytest.approx(risk, abs=5e-7)


@pytest.mark.parametrize(
    ("m", "lam", "risk"), [(30, 0, 0.3130), (150, 0, 0.7805), (400, 0.01, 0.1016), (100, 0, np.inf)]
)
def test_power_law_reference_values(m, lam, risk):
    assert theory.spectrum_risk(MODES**-1.5, MODES**-2, n=100, m=m, lam=lam, tau=0.5).total == pytest.approx(
        risk, abs=5e-5
    )


@pytest.mark.parametrize(("p", "lam"), [(50, 0), (300, 0), (100, 0.1), (100, 0)])
def test_a_flat_spectrum_gives_the_linear_formula(p, lam):
    mse = theory.fixed_features_risk(np.ones(p), np.full(p, 1 / p), n=100, residual=0.25, lam=lam)
    assert mse == pytest.approx(0.25 + theory.linear_ridge_risk(p / 100, lam, tau=0.5))


def test_sources_against_their_reference_values_and_a_simulation():
    sources = theory.random_features_risk(n=2, m=1, d=1, tau=0.5).sources
    listed = {
        "bias": 0.2006,
        "W": 0.2473,
        "X": 0.03607,
        "W+X": 0.4118,
        "X+noise": 0.04495,
        "W+X+noise": 0.2050,
    }
    assert sources == pytest.approx(listed | {"noise": 0, "W+noise": 0}, rel=3e-4)
    measured = empirics.variance_by_source(Problem(n=200, m=100, d=100, target="linear", tau=0.5), 100, lam=0)
    for name, estimate in measured.items():
        assert estimate.stderr < 0.015
        assert abs(estimate.mean - sources[name]) <= 4 * estimate.stderr + 0.05 * sources[name]  # finite size


def test_the_sources_of_sgd_sum_to_its_error():
    problem = Problem(n=40, m=8, d=4, target="linear", gamma0=0.5)
    total = empirics.Estimate(
        sum(term.samples for term in empirics.variance_by_source(problem, 200).values())
    )
    risk = empirics.decompose(problem, 400, seed=1, parts=["excess", "approximation"])
    truth = empirics.Estimate(risk.excess.samples + risk.approximation.samples)
    assert_within_error(total, truth.mean, 0.03, truth.stderr)


@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
def test_gradient_methods_against_the_loop_and_the_matrix_exponential(shape):
    rng = np.random.default_rng(0)
    Phi, y, theta = rng.standard_normal(shape), rng.standard_normal(shape[0]), np.zeros(shape[1])
    for _ in range(17):
        theta += 0.2 * Phi.T @ (y - Phi @ theta) / len(y)
    assert theory.gradient_descent(Phi, y, 0.2, 17) == pytest.approx(theta)
    end = np.linalg.pinv(Phi) @ y
    assert theory.gradient_flow(Phi, y, 1.5) == pytest.approx(end - expm(-1.5 * Phi.T @ Phi / len(y)) @ end)
    with pytest.raises(ValueError, match="diverges"):
        theory.gradient_descent(Phi, y, 50, 3)


def table():
    X = np.random.default_rng(0).standard_normal((400, 30))
    y = np.sign(X[:, 0])
    return X[:120], y[:120], X[120:], y[120:]


@pytest.mark.parametrize(
    ("activation", "m", "lam"), [("cos_sin", 25, 0), ("cos_sin", 150, 0), ("relu", 120, 1e-3)]
)
def test_fixed_data_against_many_draws_of_W(activation, m, lam):
    (X, y, X_test, y_test), rng, errors = table(), np.random.default_rng(1), []
    problem = Problem(n=1, m=m, d=30, activation=activation)
    for _ in range(150):
        W = rng.standard_normal((m, 30))
        theta = empirics.ridge(problem.features(X, W), y, lam).theta
        errors.append(
            [np.mean((problem.features(a, W) @ theta - b) ** 2) for a, b in ((X_test, y_test), (X, y))]
        )
    predicted = theory.fixed_data_risk(X, y, X_test, y_test, m=m, activation=activation, lam=lam)
    for want, got in zip(predicted, map(empirics.Estimate, np.array(errors).T), strict=True):
        assert abs(got.mean - want) <= 4 * got.stderr + 0.03 * want + 1e-9  # finite size
        assert got.stderr <= 0.02 * want + 1e-9


def test_fixed_data_outside_its_domain(monkeypatch):
    assert theory.fixed_data_risk(*table(), m=60).test == np.inf
    monkeypatch.setattr(fixed_data, "MAX_STEPS", 1)
    with pytest.raises(ArithmeticError, match="not found"):
        theory.fixed_data_risk(*table(), m=100)


@pytest.mark.parametrize(("d", "scale"), [(2, 1.0), (30, 1e-3)])
def test_a_nearly_singular_kernel_has_no_min_norm_prediction(d, scale):
    X, y, X_test, y_test = table()
    with pytest.raises(ArithmeticError, match="close to singular"):
        theory.fixed_data_risk(scale * X[:, :d], y, scale * X_test[:, :d], y_test, m=200)


@pytest.mark.parametrize("m", [30, 120, 200])
def test_enough_linear_features_give_least_squares(m):
    X, y, X_test, y_test = table()
    want = np.mean((X_test @ np.linalg.lstsq(X, y)[0] - y_test) ** 2)
    got = theory.fixed_data_risk(X, y, X_test, y_test, m=m, activation="identity")
    assert got.test == pytest.approx(want, rel=1e-3)
