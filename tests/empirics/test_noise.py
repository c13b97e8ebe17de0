"""The label noise integrated out, against the plain loop and against draws of it."""

import numpy as np
import pytest

from rfbounds import Problem, empirics
from rfbounds.empirics.draw import Draw
from rfbounds.empirics.noise import is_worth_integrating
from rfbounds.model.steps import output_weights
from tests.oracles import sgd_iterates

NOISY = ["excess", "variance", "cross", "V1", "V2", "V3", "min_norm"]


@pytest.mark.parametrize(("m", "output"), [(5, "average"), (60, "average"), (5, "last"), (60, "tail")])
def test_variance_is_the_sum_over_a_unit_of_noise_in_each_sample(m, output):
    problem = Problem(n=40, m=m, d=6, zeta=0.3, tau=0.7, output=output)
    draw, weights = Draw(problem, 0, 0), output_weights(40, output)
    Phi = next(draw.training()).Phi
    errors = [weights @ sgd_iterates(Phi, 0.7 * unit, 0.25, 0.3, np.zeros(m)) for unit in np.eye(40)]
    want = sum(error @ draw.Sigma @ error for error in errors)
    assert empirics.decompose(problem, 1, parts="variance").variance.mean == pytest.approx(want, rel=1e-10)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"m": 40, "activation": "cos_sin", "zeta": 0.5, "tau": 2},
        {"activation": "cos_sin", "covariance_samples": 300},
        {"target": "linear", "tau": 0.3, "output": "tail"},
    ],
    ids=str,
)
def test_draws_of_the_noise_tend_to_the_integral_on_the_same_samples(changes):
    keys = {"n": 30, "m": 6, "d": 8} | changes
    options = {"trials": 30, "parts": NOISY, "covariance_samples": keys.pop("covariance_samples", None)}
    exact = empirics.decompose(Problem(**keys), **options)
    drawn = empirics.decompose(Problem(**keys), noise_draws=1000, **options)
    for name in NOISY:
        scale = exact.parts["excess" if name == "cross" else name].samples
        gaps = (drawn.parts[name].samples - exact.parts[name].samples) / scale
        error = gaps.std(ddof=1) / np.sqrt(len(gaps))
        assert error < 0.01
        assert abs(gaps.mean()) <= 4 * error + 1e-12, name


def test_it_is_far_more_precise_and_stated_draws_are_used_as_given():
    problem = Problem(n=128, m=256, d=64, gamma0=0.2)
    exact, drawn = (empirics.decompose(problem, 24, parts="variance", noise_draws=k) for k in (None, 8))
    assert exact.variance.stderr < drawn.variance.stderr / 5


def test_a_long_run_of_a_small_model_draws_its_noise():
    assert is_worth_integrating(512, 1024, 256, 1024)
    assert not is_worth_integrating(10_000, 16, 16, 16)


def test_divergence_is_seen_with_no_noise_drawn():
    with pytest.raises(empirics.DivergenceError):
        empirics.decompose(Problem(n=100, m=20, d=10, gamma0=20), 1, parts="variance")
