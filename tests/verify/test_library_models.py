"""The library's models against independent oracles."""

import numpy as np
import pytest
from scipy import stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from rfbounds.empirics.learners import gradient_steps, logistic_fit
from rfbounds.empirics.least_squares import ridge_theta
from rfbounds.empirics.linear import DATA, FEATURES, LinearDraw, LinearModel
from rfbounds.theory.isotropic import powers
from rfbounds.theory.logistic import logistic_error
from verify import check_study
from verify.models.builtin import adam, effective_dimension, matrix_products, quadratic

J = np.arange(1.0, 9)
SPECTRUM, TARGET = J**-2, 1 / J


def draw(trial=0, **keys):
    return LinearDraw(LinearModel(spectrum=SPECTRUM, target=TARGET, **keys), 0, trial)


def verdicts(problem, *claims, model="linear", **keys):
    study = {
        "model": model,
        "problem": {"d": 8, "spectrum": "j^-2", "target": "1/j"} | problem,
        "sweep": {"n": [40]},
    }
    return [check["verdict"] for check in check_study(study | {"claims": list(claims)} | keys).checks]


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("data", DATA)
def test_the_exact_risk_is_the_mean_square_on_samples(data, features):
    one = draw(data=data, features=features, m=3)
    ((Phi, Y),) = one.samples(40_000, 1)
    theta = np.linspace(1, -1, one.p)
    squares = (Phi @ theta - Y[:, 0]) ** 2
    assert abs(
        one.mean_square(one.in_coordinates(theta[:, None])[:, 0] - TARGET) - squares.mean()
    ) <= 4 * stats.sem(squares)
    left = (Phi @ np.linalg.lstsq(Phi, Y[:, 0])[0] - Y[:, 0]) ** 2
    assert abs(one.approximation() - left.mean()) <= 4 * stats.sem(left) + 1e-12


@pytest.mark.parametrize("features", ["sketched", "sampled"])
def test_random_features_estimate_the_kernel_without_bias(features):
    x = np.sqrt(SPECTRUM)
    estimates = [
        np.sum(
            (x @ draw(trial, features=features, m=2).sketch)
            * (x * J @ draw(trial, features=features, m=2).sketch)
        )
        for trial in range(2000)
    ]
    assert abs(np.mean(estimates) - SPECTRUM @ J) <= 4 * stats.sem(estimates)


def test_ridge_in_the_eigenfunctions_is_kernel_ridge():
    ((Phi, Y),) = draw(data="fourier").samples(30, 1)
    theirs = KernelRidge(alpha=20 * 0.01, kernel="precomputed").fit(Phi[:20] @ Phi[:20].T, Y[:20])
    assert Phi[20:] @ ridge_theta(Phi[:20], Y[:20], 0.01) == pytest.approx(
        theirs.predict(Phi[20:] @ Phi[:20].T)
    )


@pytest.mark.parametrize("n", [5, 200])
def test_the_logistic_fit_equals_scikit_learns_and_descent_reaches_it(n):
    ((Phi, Y),) = draw(is_logistic=True).samples(n, 0)
    theirs = LogisticRegression(C=1 / (n * 0.05), fit_intercept=False, tol=1e-12).fit(Phi, Y[:, 0]).coef_[0]
    assert logistic_fit(Phi, Y[:, 0], 0.05) == pytest.approx(theirs, abs=1e-6)
    last = gradient_steps([(Phi, Y)] * 500, np.ones(500), np.eye(501)[-1], lam=0.05, is_logistic=True)
    assert last[:, 0] == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("more", [{}, {"lam": 0.1}, {"batch": 4}], ids=str)
def test_sgd_on_a_schedule_follows_the_recursion_of_its_second_moments(more):
    """For Gaussian data, the mean and the squared error of each coordinate obey a closed recursion."""
    lam, batch = more.get("lam", 0), more.get("batch", 1)
    mean, square = -TARGET, TARGET**2
    for t in range(1, 40 // batch + 1):
        g = 0.3 / np.sqrt(t + 1)
        keep, pull = 1 - g * (SPECTRUM + lam), -g * lam * TARGET
        noise = g**2 / batch * SPECTRUM * (SPECTRUM * square + SPECTRUM @ square + 1)
        mean, square = keep * mean + pull, keep**2 * square + 2 * keep * pull * mean + pull**2 + noise
    claims = ({"equals": factor * float(SPECTRUM @ square), "allowance": 0.05} for factor in (1, 1.2))
    assert verdicts({"step": "0.3 / sqrt(t + 1)", "output": "last"} | more, *claims) == ["holds", "violated"]


@pytest.mark.parametrize(
    "learner",
    [{"learner": "min-norm"}, {"learner": "gd", "step": 1.0, "steps": 200, "output": "last"}],
    ids=str,
)
def test_least_squares_has_the_inverse_wisharts_risk(learner):
    claim = {"equals": "d / (n - d - 1)", "allowance": 0.1}
    assert verdicts({"spectrum": "0.5"} | learner, claim) == ["holds"]


def test_the_logistic_risk_falls_like_that_of_maximum_likelihood():
    problem = {"spectrum": "1", "d": 4, "learner": "ridge", "lam": 1e-6, "loss": "logistic"}
    assert verdicts(problem, {"equals": "d / (2*n)", "allowance": 0.2}, sweep={"n": [500]}) == ["holds"]


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({}, "step is not set"),
        ({"step": "1/(t - 3)"}, "at every t"),
        ({"learner": "ridge", "step": 0.1}, "step has no effect"),
        ({"step": 0.1, "batch": 100}, "batch must be at most"),
        ({"step": 0.1, "m": 3}, "m needs features"),
        ({"step": 0.1, "skip": 40}, "skip must be under"),
        ({"learner": "min-norm", "loss": "logistic"}, "lam above 0"),
        ({"step": 0.1, "target": [1, 2]}, "8 entries"),
    ],
)
def test_a_bad_linear_problem_is_refused(problem, message):
    with pytest.raises(ValueError, match=message):
        verdicts(problem, {"at_most": 1})


@pytest.mark.parametrize(("m", "lam", "error"), [(50, 1e-3, 0.324), (100, 1e-5, 0.245), (400, 1e-4, 0.163)])
def test_the_logistic_prediction_gives_its_reference_values(m, lam, error):
    W, ((_, linear, rest),) = np.random.default_rng(0).standard_normal((m, 100)), powers("tanh")
    x = np.maximum(np.linalg.eigvalsh(W @ W.T / 100), 0)
    assert logistic_error(x, n=300, d=100, linear=linear, rest=rest, lam=lam) == pytest.approx(
        error, rel=0.02
    )


@pytest.mark.parametrize("lam", [1e-2, 1e-5, 1e-10])
def test_the_effective_dimension_equals_its_closed_form_for_b_2(lam):
    a = np.pi * np.sqrt(0.1 / lam)
    assert effective_dimension.add_up(None, lam, 0.1, 2)["dimension"] == pytest.approx(
        (a / np.tanh(a) - 1) / 2
    )


def test_a_small_model_refuses_a_setting_out_of_its_range():
    with pytest.raises(ValueError, match="gap must lie from 0 to 1"):
        check_study(
            {
                "model": "bandit",
                "problem": {"gap": -0.5},
                "sweep": {"n": [8]},
                "claims": [{"quantity": "regret", "at_most": 1}],
            }
        )


def test_the_counterexamples_give_their_known_values():
    ratios = [
        each["without"] / each["replaced"]
        for each in (matrix_products.multiply(None, n, n) for n in (4, 5, 6))
    ]
    assert ratios == pytest.approx([0.889, 1.1875, 1.408], abs=5e-4)
    assert adam.play(None, 30_000)["regret"] / 30_000 == pytest.approx(2 / 3, abs=0.01)


def test_gradient_descent_shrinks_each_mode_geometrically():
    curvatures = np.geomspace(0.1, 1, quadratic.D)
    assert quadratic.descend(None, 7, 10)["gap"] == pytest.approx(
        np.mean(curvatures * (1 - curvatures) ** 14) / 2
    )


def test_the_reference_curve_of_ridge_regression_against_its_simulation():
    problem = {"d": 40, "spectrum": "1/j", "target": "1/j", "learner": "ridge", "lam": 0.01}
    study = {"model": "linear", "problem": problem, "sweep": {"n": [400, 1600]}, "trials": 48}
    (check,) = check_study(study | {"claims": [{"quantity": "excess", "at_most": 1}]}).checks
    curves = {curve["role"]: curve for curve in check["plot"]["curves"]}
    mean, predicted = (np.array(curves[role]["y"]) for role in ("measured", "predicted"))
    stderr = (curves["measured"]["high"] - mean) / 2
    assert (stderr < 0.03 * mean).all()
    assert (np.abs(mean - predicted) < 4 * stderr).all()
