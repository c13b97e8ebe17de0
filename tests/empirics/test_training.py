from dataclasses import replace

import numpy as np
import pytest

from rfbounds import Problem, empirics, predict
from rfbounds.datasets import Dataset
from rfbounds.empirics.holdout import Split, Width
from rfbounds.empirics.training import train

BASE = Problem(n=11, m=3, d=2, gamma0=0.3, zeta=0.25)


def sgd_learner(Phi, Y, theta0):
    return empirics.averaged_sgd(Phi, Y, BASE.gamma0, BASE.zeta, theta0)


@pytest.mark.parametrize(
    ("batch", "epochs", "momentum"), [(1, 3, 0), (4, 1, 0), (1, 1, 0.5), (4, 2, 0.5), (99, 5, 0)]
)
def test_variants_against_the_two_term_recursion(batch, epochs, momentum):
    rng = np.random.default_rng(0)
    Phi, y, shuffler = rng.standard_normal((11, 3)) / 2, rng.standard_normal(11), np.random.default_rng(1)
    path = [np.ones(3)] * 2
    for order in [np.arange(11)] + [shuffler.permutation(11) for _ in range(epochs - 1)]:
        for rows in np.split(order, range(batch, 11, batch)):
            gradient = np.mean([(Phi[i] @ path[-1] - y[i]) * Phi[i] for i in rows], axis=0)
            path.append(
                path[-1] - 0.3 * (len(path) - 1) ** -0.25 * gradient + momentum * (path[-1] - path[-2])
            )
    for output, want in (("average", np.mean(path[1:-1], axis=0)), ("last", path[-1])):
        problem = replace(BASE, batch=batch, epochs=epochs, momentum=momentum, output=output)
        assert train(problem, Phi, y[:, None], np.ones((3, 1)), np.random.default_rng(1))[
            :, 0
        ] == pytest.approx(want)


def test_sgd_as_a_learner_gets_the_same_bias_and_variance():
    problems = (BASE, replace(BASE, learner=sgd_learner))
    ours, theirs = (empirics.decompose(problem, 3, noise_draws=8) for problem in problems)
    assert "B1" not in theirs.parts
    for name in ("bias", "variance", "excess"):
        assert theirs.parts[name].samples == pytest.approx(ours.parts[name].samples)


def test_sgd_as_a_learner_gets_the_same_held_out_error():
    rng = np.random.default_rng(0)
    problem = replace(
        BASE, activation="cos_sin", data=Dataset(rng.random((30, 2)), rng.random(30)), init=np.arange(6.0)
    )
    width = Width(Split([replace(problem, m=7, init="zero")], 0, 0), 3)
    assert width.sgd_error(replace(problem, learner=sgd_learner)) == pytest.approx(width.sgd_error(problem))


def test_a_function_can_draw_the_data():
    drawn = replace(BASE, data=lambda rng, n, d: rng.standard_normal((n, d)))
    ours = empirics.decompose(BASE, 2, covariance_samples=500).excess.samples
    assert empirics.decompose(drawn, 2, covariance_samples=500).excess.samples == pytest.approx(ours)


def test_momentum_that_diverges_is_named():
    with pytest.raises(empirics.DivergenceError):
        empirics.decompose(Problem(n=300, m=8, d=8, gamma0=5, momentum=0.9), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: replace(BASE, momentum=1), "momentum must lie"),
        (lambda: empirics.decompose(replace(BASE, batch=2), parts="V1"), "plain SGD alone"),
        (lambda: predict(replace(BASE, epochs=2)), "cover plain SGD"),
        (lambda: empirics.decompose(replace(BASE, learner=lambda Phi, Y, theta0: Y)), "learner must return"),
        (
            lambda: empirics.decompose(replace(BASE, data=lambda rng, n, d: np.ones((n, 9)))),
            "must return shape",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
