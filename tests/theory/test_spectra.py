import numpy as np
import pytest
from scipy import integrate, stats

from rfbounds import Problem, empirics, theory
from rfbounds.datasets import Dataset
from rfbounds.model.activations import ACTIVATIONS
from rfbounds.model.laws import LAWS, Sphere
from tests.oracles import assert_within_error

SOURCES = {name: {"data": name} for name in LAWS} | {
    "spectrum": {"spectrum": np.linspace(0.2, 1.6, 20)},
    "table": {"data": Dataset(np.random.default_rng(0).uniform(-1, 2, (200, 20)))},
}
INFINITE = {("exp", "laplace"), ("exp", "student_t")}
PAIRS = [(a, s) for a in ACTIVATIONS for s in SOURCES if (a, s) not in INFINITE]


def problem(activation, source, m=6):
    return Problem(n=1, m=m, d=20, activation=activation, **SOURCES[source])


def test_reference_values():
    (top, once), (bulk, times) = theory.expected_spectrum(problem("relu", "gaussian", m=100))
    assert (once, times) == (1, 99)
    assert (100 * bulk, top - bulk) == pytest.approx((0.340845, 0.159155), abs=1e-6)
    values, counts = zip(*theory.expected_spectrum(problem("cos_sin", "sphere", m=100)), strict=True)
    assert counts == (1, 100, 99)
    assert values == pytest.approx((0.367879 + 0.00199788, 0.00432332, 0.00199788), rel=2e-6)


@pytest.mark.parametrize("activation", ["tanh", "erf", "identity", np.sign])
def test_an_odd_activation_has_one_eigenvalue(activation):
    assert [count for _, count in theory.expected_spectrum(problem(activation, "gaussian"))] == [6]


def test_one_row_has_no_bulk():
    assert theory.expected_spectrum(problem("relu", "gaussian", m=1)) == [(pytest.approx(0.5), 1)]


@pytest.mark.parametrize(("activation", "source"), PAIRS)
def test_expected_spectrum_against_monte_carlo(activation, source):
    case = problem(activation, source)
    exact = theory.expected_covariance(case)
    for block, (ones, bulk) in enumerate(empirics.expected_levels(case, trials=400, samples=128)):
        diagonal, off = exact[6 * block, 6 * block : 6 * block + 2]
        precision = 0.1 if activation == "exp" else 0.03
        assert_within_error(ones, diagonal + 5 * off, precision)
        assert_within_error(bulk, diagonal - off, precision)
    listed = [value for value, count in theory.expected_spectrum(case) for _ in range(count)]
    np.testing.assert_allclose(listed, np.linalg.eigvalsh(exact)[::-1], rtol=1e-9)


@pytest.mark.parametrize(
    ("activation", "source"), [pair for pair in PAIRS if pair[0] not in ("cos_sin", "tanh")]
)
def test_quadrature_agrees_with_the_closed_forms(activation, source):
    (function,) = ACTIVATIONS[activation].blocks
    assert theory.expected_covariance(problem(function, source)) == pytest.approx(
        theory.expected_covariance(problem(activation, source)), rel=1e-6, abs=1e-12
    )


@pytest.mark.parametrize("d", [1, 3, 1000])
@pytest.mark.parametrize(
    ("data", "coordinate"),
    [("laplace", stats.laplace(scale=0.5**0.5)), ("student_t", stats.t(4, scale=0.5**0.5))],
)
def test_radius_rule_against_a_product_of_integrals(data, coordinate, d):
    one = 2 * integrate.quad(lambda x: np.exp(-x * x / d) * coordinate.pdf(x), 0, np.inf, epsrel=1e-12)[0]
    assert LAWS[data](d).radius_mgf(-1) == pytest.approx(one**d, rel=2e-3 if data == "student_t" else 1e-6)


@pytest.mark.parametrize(("activation", "source"), PAIRS)
def test_closed_form_covariance_against_monte_carlo(activation, source):
    case, W = problem(activation, source), np.random.default_rng(1).standard_normal((6, 20))
    numerical = activation == "tanh" or (activation, source) in {
        *(("erf", s) for s in ("sphere", "laplace", "student_t")),
        *(("relu", s) for s in ("laplace", "student_t")),
        ("cos_sin", "student_t"),
    }
    if numerical and source != "table":
        with pytest.raises(ValueError, match=r"measure it with empirics\.covariance"):
            theory.covariance(case, W)
        return
    exact, sampled = theory.covariance(case, W), empirics.covariance(case, W, samples=100_000)
    assert np.all(np.diag(sampled.stderr) < (0.1 if activation == "exp" else 0.02) * np.diag(exact))
    assert np.all(np.abs(sampled.mean - exact) < 4.5 * sampled.stderr)


def test_sphere_series_against_the_density_of_one_coordinate():
    d = 400
    cosine = stats.beta((d - 1) / 2, (d - 1) / 2, loc=-1, scale=2)
    want = cosine.expect(lambda c: np.cos(np.sqrt(3 * d) * c))
    assert Sphere(d).mean_exponential(np.array([-3.0]))[0] == pytest.approx(want, rel=1e-7)


def test_monte_carlo_mean_covariance_and_trace():
    case = problem("cos_sin", "laplace")
    sampled = empirics.expected_covariance(case, trials=1000)
    z = (sampled.mean - theory.expected_covariance(case)) / sampled.stderr
    assert np.abs(z).max() < 4.5
    assert 0.6 < z.std() < 1.4
    assert_within_error(empirics.trace(problem("relu", "laplace")), 0.5, 0.02)


@pytest.mark.parametrize("change", [{"data": "laplace", "d": 50}, {"d": 4}])
def test_an_infinite_covariance_is_an_error(change):
    with pytest.raises(ValueError, match="infinite"):
        theory.expected_spectrum(Problem(n=1, m=4, activation="exp", **change))
