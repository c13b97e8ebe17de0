"""The weighted rows that stand in for a large table."""

import numpy as np
import pytest

from rfbounds import Problem, empirics, predict, theory
from rfbounds.datasets import Dataset
from rfbounds.empirics.draw import Draw
from rfbounds.prediction import Measured
from verify import check_study


@pytest.fixture(scope="module")
def with_outliers():
    X = np.random.default_rng(0).standard_normal((100_000, 4))
    y = X[:, 0].copy()
    X[[123, 45_678]] *= 200
    return Dataset(X, y)


def test_weighted_rows_act_as_repeated_ones():
    """Equal rows make the sample exact: 2 long ones, and 18 that stand for 198."""
    X = np.vstack([[9.0, -7.0], [-6.0, 8.0], np.tile([1.0, 0.5], (198, 1))])
    whole = Dataset(X, np.r_[3.0, -4.0, np.ones(198)])
    smaller = whole.stand_in(40, np.random.default_rng(0))
    assert len(smaller.X) == 40
    full, part = (
        Problem(n=50, m=2, data=data, activation="tanh", gamma0=0.1, tau=0.5) for data in (whole, smaller)
    )
    W = np.array([[1.0, 2.0], [-1.0, 0.5]])
    assert theory.covariance(part, W) == pytest.approx(theory.covariance(full, W))
    assert theory.expected_trace(part) == pytest.approx(theory.expected_trace(full))
    assert predict(part, 2).excess.mean == pytest.approx(predict(full, 2).excess.mean)
    ours, theirs = (Measured(Draw(problem, 0, 0)).stable_step for problem in (part, full))
    assert ours == pytest.approx(theirs, rel=1e-6)
    is_long = np.concatenate([batch.X[:, 0] != 1 for batch in Draw(part, 0, 0).fresh("X", 100_000)])
    assert abs(is_long.mean() - 0.01) < 4 * np.sqrt(0.01 * 0.99 / 100_000)


def test_the_profile_gives_the_stable_step_of_the_whole_table(with_outliers):
    results = check_study({"data": {"path": with_outliers}, "problem": {"n": 50, "m": 8}, "trials": 4})
    claims = {claim["id"]: claim for claim in results.record["claims"]}
    stable = next(row[1] for row in claims["data.step-sizes"]["tables"][0]["rows"] if "Stable" in row[0])
    problem = Problem(n=50, m=8, data=with_outliers.standardized("columns"))
    whole = np.array([Measured(Draw(problem, 0, trial)).stable_step for trial in range(8)])
    assert abs(float(stable.split()[0]) - whole.mean()) < whole.std(ddof=1) / np.sqrt(8)
    assert "the largest γ₀" in claims["data.choice"]["summary"]


def test_the_fourth_moment_constant_sees_a_rare_long_row():
    X = np.random.default_rng(0).standard_normal((20_000, 4))
    X[0] *= 100
    W = np.random.default_rng(1).standard_normal((4, 4))
    along_it = X @ np.linalg.solve(X.T @ X, X[0])
    kurtosis = np.mean(along_it**4) / np.mean(along_it**2) ** 2
    problem = Problem(
        n=1, m=4, activation="identity", data=Dataset(X).stand_in(2000, np.random.default_rng(2))
    )
    found = empirics.fourth_moments(problem, W=W).r_prime
    assert found.stderr < 0.05 * kurtosis
    assert abs(found.mean - kurtosis) <= 4 * found.stderr + 0.02 * kurtosis  # the stand-in is a sample too
