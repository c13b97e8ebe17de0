import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rfbounds import Problem, empirics, theory
from rfbounds.datasets import Dataset
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.paths import Paths
from rfbounds.empirics.targets import LinearTarget
from rfbounds.model.covariance import mean_covariance
from rfbounds.model.filters import Filter
from rfbounds.model.problem import schedule
from tests.oracles import assert_within_error, averaged_path

NAMES = ("bias", "B1", "B2", "B3", "variance", "V1", "V2", "V3")
# From an independent simulation, whose standard errors are under 2%.
REFERENCE = {
    (100, 0): (2.617e-3, 1.65e-4, 1.23e-5, 2.459e-3, 1.010e-2, 1.85e-4, 5.32e-5, 1.083e-2),
    (100, 0.5): (4.222e-2, 8.8e-5, 8.5e-6, 4.235e-2, 3.14e-3, 2.96e-6, 6.1e-7, 3.18e-3),
    (400, 0): (2.574e-3, 9.3e-5, 3.31e-6, 2.498e-3, 7.42e-3, 9.1e-5, 1.90e-5, 7.89e-3),
}


def problems(targets=("mean", "random", "worst"), inits=("zero",)):
    return st.builds(
        Problem,
        n=st.integers(2, 90),
        m=st.integers(1, 8),
        d=st.integers(3, 8),
        activation=st.sampled_from(["relu", "cos_sin", "erf", "identity"]),
        target=st.sampled_from(targets),
        gamma0=st.floats(0.01, 0.2),
        zeta=st.floats(0, 0.9),
        tau=st.floats(0, 2),
        init=st.sampled_from(inits),
    )


ANY = problems(("mean", "random", "worst", "linear"), ("zero", "min-norm"))


def paths_of(problem, trial=0):
    return Paths(problem, Draw(problem, 0, trial), 2, lambda: mean_covariance(problem))


@pytest.mark.parametrize(("m", "zeta"), REFERENCE)
def test_reference_values(m, zeta):
    risk = empirics.decompose(Problem(n=200, m=m, d=100, zeta=zeta), trials=600 if zeta else 100)
    for name, want in zip(NAMES, REFERENCE[m, zeta], strict=True):
        assert_within_error(getattr(risk, name), want, 0.04, truth_stderr=0.02 * want)


def assert_paths_equal_their_recursions(problem):
    paths = paths_of(problem)
    Phi = np.vstack([batch.Phi for batch, _ in paths.labelled()])
    xi = np.vstack([Y for _, Y in paths.labelled()]) - (Phi @ paths.target.theta)[:, None]
    pushes, steps = Phi[:, :, None] * xi[:, None, :], schedule(problem)[0]
    for names, contractions in {
        ("bias", "var"): [np.outer(phi, phi) for phi in Phi],
        ("bX", "vX"): [theory.covariance(problem, paths.draw.W)] * problem.n,
        ("bXW", "vXW"): [theory.expected_covariance(problem)] * problem.n,
    }.items():
        bias = averaged_path(contractions, paths.start, np.zeros(problem.n), steps)
        variance = averaged_path(contractions, np.zeros_like(pushes[0]), pushes, steps)
        for name, want in zip(names, (bias, variance), strict=True):
            np.testing.assert_allclose(getattr(paths, name), want, atol=1e-10 * (1 + np.abs(want).max()))


@given(ANY)
def test_six_paths_against_their_recursions(problem):
    assert_paths_equal_their_recursions(problem)


@pytest.mark.parametrize("kept", [0, 10**9])
def test_six_paths_across_chunks(kept, monkeypatch):
    monkeypatch.setattr("rfbounds.empirics.draw.KEPT_ENTRIES", kept)
    assert_paths_equal_their_recursions(Problem(n=2500, m=3, d=4, activation="cos_sin", zeta=0.3))


@given(ANY)
def test_the_error_is_bias_plus_variance_on_every_path(problem):
    paths = paths_of(problem)
    np.testing.assert_allclose(
        paths.error, paths.bias + paths.var, atol=1e-10 * (1 + np.abs(paths.start).max())
    )


@given(problems())
def test_in_the_span_excess_is_bias_plus_variance(problem):
    risk = empirics.decompose(problem, trials=2)
    assert risk.excess.samples == pytest.approx(risk.bias.samples + risk.variance.samples, rel=1e-9)


@given(ANY)
def test_the_cross_term_closes_the_sum(problem):
    risk = empirics.decompose(problem, trials=2)
    assert risk.excess.mean == pytest.approx(risk.bias.mean + risk.variance.mean + risk.cross.mean, rel=1e-7)


@given(problems())
def test_root_variance_is_at_most_the_sum_of_its_parts_roots(problem):
    risk = empirics.decompose(problem, trials=2)
    assert risk.variance.mean**0.5 <= sum(getattr(risk, name).mean ** 0.5 for name in NAMES[5:]) + 1e-12


def test_root_bias_is_at_most_the_sum_of_its_parts_roots():
    risk = empirics.decompose(Problem(n=100, m=30, d=20), trials=100)
    assert risk.bias.mean**0.5 < sum(getattr(risk, name).mean ** 0.5 for name in NAMES[1:4])


@given(st.integers(0, 2**32), st.floats(0.05, 0.5), st.floats(0, 0.9))
def test_orthogonal_splits_hold_over_all_sequences(seed, gamma0, zeta):
    """Bias = B1 + |bX|^2 and Variance = V1 + |vX|^2, with 3 points, 4 steps and nothing sampled."""
    points = np.random.default_rng(seed).uniform(-1, 1, (3, 2))
    Sigma, start = points.T @ points / 3, np.array([1.0, -2.0])
    values, vectors = np.linalg.eigh(Sigma)
    gain = Filter(values, *schedule(Problem(n=4, m=2, d=2, gamma0=gamma0, zeta=zeta)))
    bX = vectors @ (gain.start * (start @ vectors))[:, None]
    totals = np.zeros(6)
    for sequence in itertools.product(range(3), repeat=4):
        Phi = points[list(sequence)]
        bias = empirics.averaged_sgd(Phi, np.zeros((4, 1)), gamma0, zeta, init=start)
        var = empirics.averaged_sgd(Phi, np.eye(4), gamma0, zeta)  # unit noise: one column a step
        vX = vectors @ (gain.gains(slice(0, 4)) * (Phi @ vectors)).T
        totals += [np.sum(V * (Sigma @ V)) / 81 for V in (bias, bias - bX, bX, var, var - vX, vX)]
    assert totals[0] == pytest.approx(totals[1] + totals[2])
    assert totals[3] == pytest.approx(totals[4] + totals[5])
    assert totals[5] == pytest.approx(np.sum((values * gain.gains(slice(0, 4))) ** 2))


@given(problems(("mean", "random")))
def test_variance_is_linear_in_tau_squared(problem):
    one, two = (empirics.decompose(dataclasses.replace(problem, tau=t), 1, parts="variance") for t in (1, 2))
    assert two.variance.mean == pytest.approx(4 * one.variance.mean)


def test_the_worst_target_beats_every_other_eigenvector():
    problem = Problem(n=300, m=6, d=5, target="worst")
    paths = paths_of(problem)
    Sigma, steps = paths.draw.Sigma, schedule(problem)[0]
    left = averaged_path([Sigma] * 300, np.linalg.eigh(Sigma)[1], np.zeros(300), steps)
    assert paths.draw.risk(paths.bX) == pytest.approx(np.diag(left.T @ Sigma @ left).max())


@pytest.mark.parametrize("activation", ["relu", "cos_sin", "erf", "exp"])
@pytest.mark.parametrize(
    ("target", "weights"), [("linear", (1, 0, 0)), (LinearTarget((0.5, -1, 2)), (0.5, -1, 2))]
)
def test_a_linear_target_against_a_large_regression(activation, target, weights):
    problem = Problem(n=5, m=4, activation=activation, spectrum=[0.8, 0.4, 0.2], target=target)
    paths = paths_of(problem)
    X = np.random.default_rng(0).standard_normal((200_000, 3)) * np.sqrt(problem.spectrum)
    Phi = problem.features(X, paths.draw.W)
    residual = X @ weights - Phi @ paths.target.theta
    assert_within_error(empirics.Estimate(residual**2), paths.target.approximation, 0.02)
    normal = Phi * residual[:, None]
    assert np.all(np.abs(normal.mean(axis=0)) < 4 * normal.std(axis=0) / np.sqrt(len(X)))


def test_labels_are_fitted_by_least_squares_on_the_whole_table():
    rng = np.random.default_rng(0)
    table = Dataset(rng.standard_normal((1500, 3)), rng.standard_normal(1500))
    problem = Problem(n=20, m=5, data=table)
    paths = paths_of(problem)
    theta, (error,), *_ = np.linalg.lstsq(problem.features(table.X, paths.draw.W), table.y)
    np.testing.assert_allclose(paths.target.theta, theta, atol=1e-9)
    assert paths.target.approximation == pytest.approx(error / 1500)


def test_a_callable_target_in_the_span_has_no_approximation_error():
    problem = Problem(n=50, m=6, d=3, activation="identity", data="laplace", target=lambda X: X @ [1, 2, 3])
    risk = empirics.decompose(problem, trials=2)
    assert risk.approximation.mean < 1e-10
    assert risk.excess.mean == pytest.approx(risk.bias.mean + risk.variance.mean)


def test_monte_carlo_covariance_gives_the_same_risk():
    problem = Problem(n=50, m=10, d=10)
    exact, sampled = (empirics.decompose(problem, 40, covariance_samples=k) for k in (None, 10_000))
    for name in ("bias", "variance", "B1", "V3"):
        ratio = empirics.Estimate(sampled.parts[name].samples / exact.parts[name].samples)
        assert ratio.stderr > 0
        assert_within_error(ratio, 1, 0.01)


def test_parts_change_no_number_and_skip_needless_work(monkeypatch):
    problem = Problem(n=50, m=10, d=10)
    whole = empirics.decompose(problem, 3)
    monkeypatch.delattr(np.linalg, "eigh")
    some = empirics.decompose(problem, 3, parts=["bias", "variance"])
    assert (some.bias.mean, some.variance.mean) == (whole.bias.mean, whole.variance.mean)
    with pytest.raises(AttributeError, match="add it to parts"):
        _ = some.B1


@pytest.mark.parametrize("part", ["excess", "bias", "variance", "B2", "B3", "V3"])
def test_divergence_is_never_a_number(part):
    with pytest.raises(empirics.DivergenceError):
        empirics.decompose(Problem(n=100, m=10, d=10, gamma0=40), parts=part)
