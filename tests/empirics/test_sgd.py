import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import SGDRegressor

from rfbounds.empirics import DivergenceError, averaged_sgd
from tests.oracles import sgd_iterates


@st.composite
def runs(draw):
    n, p = draw(st.integers(1, 200)), draw(st.integers(1, 12))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    Phi = rng.uniform(-1, 1, (n, p)) / np.sqrt(p)
    return (
        Phi,
        rng.standard_normal(n),
        draw(st.floats(0.01, 1.5)),
        draw(st.floats(0, 0.99)),
        rng.standard_normal(p),
    )


@pytest.mark.parametrize(("zeta", "want"), [(0, 5 / 12), (0.5, 0.392259)])
def test_by_hand(zeta, want):
    assert averaged_sgd(np.ones((3, 1)), np.ones(3), gamma0=0.5, zeta=zeta) == pytest.approx([want], abs=1e-6)


@given(runs())
def test_every_output_equals_the_plain_loop(run):
    iterates, n = sgd_iterates(*run), len(run[1])
    weights = np.arange(1.0, n + 2)
    for options, want in [
        ({}, iterates[:-1].mean(axis=0)),
        ({"output": "last"}, iterates[-1]),
        ({"output": "tail", "tail": 0.25}, iterates[n * 3 // 4 : n].mean(axis=0)),
        ({"output": weights}, np.average(iterates, axis=0, weights=weights)),
        ({"output": weights[:-1]}, np.average(iterates[:-1], axis=0, weights=weights[:-1])),
    ]:
        np.testing.assert_allclose(averaged_sgd(*run, **options), want, rtol=0, atol=1e-10)


@given(runs())
def test_equals_scikit_learn_after_the_shift(run):
    Phi, y, gamma0, zeta, init = run

    def fit(average):
        model = SGDRegressor(
            penalty=None,
            fit_intercept=False,
            shuffle=False,
            max_iter=1,
            tol=None,
            learning_rate="invscaling",
            eta0=gamma0,
            power_t=zeta,
            average=average,
        )
        return model.fit(Phi, y, coef_init=init.copy()).coef_

    want = fit(True) - (fit(False) - init) / len(y)
    np.testing.assert_allclose(averaged_sgd(*run), want, rtol=0, atol=1e-10)


@given(runs())
def test_columns_are_separate_runs(run):
    Phi, y, *rest = run
    both = averaged_sgd(Phi, np.column_stack([y, y[::-1]]), *rest)
    np.testing.assert_allclose(both[:, 1], averaged_sgd(Phi, y[::-1], *rest), atol=1e-12)


def test_the_average_never_uses_the_last_sample():
    Phi = np.array([[1.0], [1.0], [1e9]])
    assert averaged_sgd(Phi, [1, 1, 1]) == pytest.approx([5 / 12])
    with pytest.raises(DivergenceError):
        averaged_sgd(Phi, [1, 1, 1], output="last")


@pytest.mark.parametrize(("gamma0", "n"), [(3, 100), (3, 5000), (1e9, 2), (1e200, 300)])
def test_divergence_is_named_with_a_step_that_works(gamma0, n):
    with pytest.raises(DivergenceError, match="diverged") as caught:
        averaged_sgd(np.ones((n, 1)), np.ones(n), gamma0=gamma0)
    safe = pickle.loads(pickle.dumps(caught.value)).safe_gamma0
    assert averaged_sgd(np.ones((n, 1)), np.ones(n), gamma0=safe) == pytest.approx([1 - 1 / n])


@pytest.mark.parametrize(("label", "init"), [(1e12, 0), (0, 1e12), (1e-12, 0), (0, 0)])
def test_the_scale_of_labels_or_start_is_not_divergence(label, init):
    got = averaged_sgd(np.ones((100, 1)), np.full(100, label), gamma0=1, init=[init])
    assert got == pytest.approx([0.99 * label + 0.01 * init], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2]}, "3 rows but y has 2"),
        ({"y": [1, np.nan, 2]}, r"y\[1\] is NaN"),
        ({"Phi": np.ones(3)}, "2-D"),
        ({"Phi": np.ones((0, 2)), "y": []}, "non-empty"),
        ({"Phi": np.ones((3, 2)) * 1j}, "real numbers"),
        ({"init": np.ones(3)}, "init must have shape"),
        ({"zeta": 1}, "zeta must lie"),
        ({"output": "mean"}, "unknown output"),
        ({"output": [1, -1, 1]}, "0 or more"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        averaged_sgd(**{"Phi": np.ones((3, 2)), "y": np.ones(3), **change})
