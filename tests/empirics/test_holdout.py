import numpy as np
import pytest

from rfbounds import Problem
from rfbounds.datasets import Dataset
from rfbounds.empirics.holdout import Split, Width
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from tests.oracles import sgd_iterates

RNG = np.random.default_rng(0)
TABLE = Dataset(RNG.normal(5, 3, (50, 6)), RNG.standard_normal(50))


@pytest.mark.parametrize("m", [4, 15, 25])
def test_a_width_of_the_sweep_equals_a_fit_from_scratch(m):
    problem, widest = (Problem(n=30, m=k, data=TABLE, activation="cos_sin", gamma0=1) for k in (m, 40))
    split = Split([problem, widest], 0, 0)
    assert sorted(split.y) == sorted(TABLE.y)
    assert np.mean(split.X[:30] ** 2) == pytest.approx(1)
    Phi = problem.features(split.X, draw_weights(problem, stream(0, "W", 0)))
    fitted = np.linalg.pinv(Phi[:30]) @ split.y[:30]
    averaged = sgd_iterates(Phi[:30], split.y[:30], 1, 0, np.zeros(2 * m))[:-1].mean(axis=0)
    width = Width(split, m)
    for got, theta in ((width.min_norm_error(), fitted), (width.sgd_error(problem), averaged)):
        assert got == pytest.approx(np.mean((Phi[30:] @ theta - split.y[30:]) ** 2), rel=1e-7)


def test_some_rows_must_be_held_out():
    with pytest.raises(ValueError, match="no test rows"):
        Split([Problem(n=50, m=3, data=TABLE)], 0, 0)
