from dataclasses import replace

import numpy as np
import pytest

from rfbounds import Problem, empirics, predict, step_sizes, variance_peak
from rfbounds.datasets import Dataset, mnist
from rfbounds.empirics.draw import Draw
from rfbounds.model.problem import schedule
from rfbounds.theory.isotropic import Isotropic
from tests.oracles import matrix_recursion, table_fourth

BASE = Problem(n=200, m=64, d=32, gamma0=0.5)
FORMULA_ERROR = 0.05


def assert_agree(predicted, measured, allowance=FORMULA_ERROR):
    assert measured.stderr < 0.04 * measured.mean
    error = np.hypot(predicted.stderr, measured.stderr)
    assert abs(predicted.mean - measured.mean) <= 4 * error + allowance * measured.mean


@pytest.mark.parametrize(
    ("m", "zeta", "variance"), [(100, 0, 0.010027), (100, 0.5, 0.003130), (400, 0, 0.007453)]
)
def test_matrix_free_reference_values(m, zeta, variance):
    got = predict(Problem(n=200, m=m, d=100, zeta=zeta), method="matrix-free").variance
    assert (got.mean, got.stderr) == pytest.approx((variance, 0), abs=5e-7)


def test_a_large_problem_goes_matrix_free_and_reaches_the_limit():
    got = predict(Problem(n=30_000, m=60_000, d=15_000))
    assert (got.method, round(got.variance.mean, 4)) == ("matrix-free", 0.0034)


def test_a_table_against_the_matrix_recursion():
    problem = Problem(
        n=50, m=12, data=Dataset(np.random.default_rng(0).standard_normal((300, 8))), gamma0=0.4
    )
    Phi = problem.features(problem.data.X, Draw(problem, 0, 0).W)
    exact = matrix_recursion(
        Phi.T @ Phi / 300, table_fourth(Phi), np.full(12, 12**-0.5), 1, *schedule(problem)
    )
    assert predict(problem, trials=1).excess.mean == pytest.approx(exact, rel=FORMULA_ERROR)


@pytest.mark.parametrize(
    "changes",
    [
        {"zeta": 0.5, "target": "worst"},
        {"activation": "cos_sin", "target": "linear"},
        {"activation": "tanh", "m": 16, "data": "laplace"},
        {"init": np.linspace(-1, 1, 64), "output": "tail"},
        {"data": mnist().standardized(), "d": None, "target": "labels", "tau": 0},
    ],
    ids=lambda changes: ",".join(changes),
)
def test_against_simulation(changes):
    problem = replace(BASE, **changes)
    predicted, measured = (
        predict(problem, 32),
        empirics.decompose(problem, 96, parts=["bias", "excess"], noise_draws=32),
    )
    assert_agree(predicted.excess, measured.excess)
    assert_agree(predicted.bias, measured.bias)


@pytest.mark.parametrize("m", [30, 300])
def test_a_min_norm_start_against_simulation(m):
    problem = replace(BASE, n=100, m=m, init="min-norm", init_noise=0.3)
    predicted = predict(problem, 8)
    assert_agree(predicted.excess, empirics.decompose(problem, 32, parts="excess").excess)
    with pytest.raises(AttributeError, match="min-norm start"):
        _ = predicted.bias


@pytest.mark.parametrize("activation", ["relu", "cos_sin"])
@pytest.mark.parametrize("target", ["mean", "random"])
def test_the_two_methods_agree(activation, target):
    problem = Problem(n=300, m=128, d=256, activation=activation, target=target, tau=0.3)
    assert_agree(
        predict(problem, method="matrix-free").excess, predict(problem, 12, method="spectrum").excess
    )


def test_the_predicted_parts_against_simulation():
    problem = Problem(n=512, m=256, d=256, gamma0=0.2)
    measured = empirics.decompose(problem, 24, parts=["B1", "B3", "V1", "V3"], noise_draws=32)
    for name, value in Isotropic(problem).risk(problem, parts=True).items():
        if name in measured.parts:
            got = measured.parts[name]
            assert abs(value - got.mean) <= 4 * got.stderr + {"1": 0.1, "3": FORMULA_ERROR}[name[1]] * value
            assert got.stderr < 0.1 * value


@pytest.mark.parametrize("method", ["spectrum", "matrix-free"])
def test_an_unstable_step_gives_infinity(method):
    assert predict(replace(BASE, gamma0=5), 2, method=method).excess.mean == np.inf


def test_one_long_row_makes_a_table_unstable():
    X = np.random.default_rng(0).standard_normal((200, 10))
    X[0] *= 30
    assert predict(Problem(n=50, m=20, data=Dataset(X), gamma0=0.1), 2).excess.mean == np.inf


@pytest.mark.parametrize(
    ("problem", "method", "message"),
    [
        (replace(BASE, target="linear"), "matrix-free", "needs one of the targets"),
        (replace(BASE, target="linear", m=10**6), "auto", "too many columns"),
        (replace(BASE, data="student_t"), "auto", "too heavy-tailed"),
        (replace(BASE, activation="exp"), "matrix-free", "too heavy-tailed"),
        (BASE, "matrixfree", "did you mean"),
        (Problem(n=600, m=50, data=mnist().standardized(), init="min-norm"), "auto", "only 1000 rows"),
    ],
)
def test_outside_the_domain(problem, method, message):
    with pytest.raises(ValueError, match=message):
        predict(problem, method=method)


def test_the_three_step_sizes():
    steps = step_sizes(BASE)
    assert steps.theorem.mean == pytest.approx(1 / (6.7 * 0.5), rel=0.15)
    assert steps.theorem.mean < steps.stable.mean < 2 / 0.5
    risks = [
        empirics.decompose(replace(BASE, gamma0=steps.best.mean * k), 32, parts="excess").excess
        for k in (0.4, 1, 2.5)
    ]
    for other in (risks[0], risks[2]):
        worse = empirics.Estimate(other.samples - risks[1].samples)
        assert worse.mean > 4 * worse.stderr


@pytest.mark.parametrize(("gamma0", "m"), [(1, 32), (0.5, 16), (0.1, 4)])
def test_the_variance_peak_reference_values(gamma0, m):
    assert variance_peak(Problem(n=200, m=1, d=100, gamma0=gamma0), [1, 2, 4, 8, 16, 32, 64]).m == m


@pytest.mark.parametrize("widths", [[2, 4], [64, 128]])
def test_the_end_of_the_widths_is_not_a_peak(widths):
    with pytest.raises(ValueError, match="where the widths end"):
        variance_peak(Problem(n=200, m=1, d=100, gamma0=0.5), widths, trials=4)
