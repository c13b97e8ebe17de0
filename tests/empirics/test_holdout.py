import numpy as np
import pytest

from rfbounds import Problem
from rfbounds.datasets import Dataset
from rfbounds.empirics.holdout import Split, Width, split_rows
from rfbounds.model.problem import draw_weights
from rfbounds.model.streams import stream
from tests.oracles import sgd_iterates

RNG = np.random.default_rng(0)
TABLE = Dataset(RNG.normal(5, 3, (44, 6))[np.arange(50) % 44], RNG.standard_normal(50))  # 6 rows repeat


@pytest.mark.parametrize("m", [4, 15, 25])
def test_a_width_of_the_sweep_equals_a_fit_from_scratch(m):
    start = np.arange(2.0 * m) / m
    problem = Problem(n=30, m=m, data=TABLE, activation="cos_sin", gamma0=1, init=start)
    widest = Problem(n=30, m=40, data=TABLE, activation="cos_sin")
    split = Split([problem, widest], 0, 0)
    X, y = split_rows(problem, 0, 0)
    assert sorted(y) == sorted(TABLE.y)
    assert np.mean(X[:30] ** 2) == pytest.approx(1)
    Phi = problem.features(X, draw_weights(problem, stream(0, "W", 0)))
    fitted = np.linalg.pinv(Phi[:30], rtol=1e-12) @ y[:30]
    averaged = sgd_iterates(Phi[:30], y[:30], 1, 0, start)[:-1].mean(axis=0)
    width = Width(split, m)
    for got, theta in ((width.min_norm_error(), fitted), (width.sgd_error(problem), averaged)):
        assert got == pytest.approx(np.mean((Phi[30:] @ theta - y[30:]) ** 2), rel=1e-7)


def test_a_width_does_not_depend_on_the_widths_before_it():
    widest = Problem(n=30, m=40, data=TABLE, activation="cos_sin")
    swept = [width.min_norm_error() for width in Split([widest], 0, 0).widths([40, 5, 20, 30])]
    split = Split([widest], 0, 0)
    assert swept[::-1] == pytest.approx([Width(split, m).min_norm_error() for m in (40, 30, 20, 5)], rel=1e-8)


def test_some_rows_must_be_held_out():
    with pytest.raises(ValueError, match="no test rows"):
        Split([Problem(n=50, m=3, data=TABLE)], 0, 0)
