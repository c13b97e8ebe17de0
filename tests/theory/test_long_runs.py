"""The recursion in blocks against the same recursion step by step."""

from dataclasses import replace

import numpy as np
import pytest

from rfbounds import Problem, predict
from rfbounds.theory import isotropic


def both(problem, monkeypatch):
    risks = []
    for stepwise in (0, np.inf):
        monkeypatch.setattr(isotropic, "STEPWISE", stepwise)
        risks.append(isotropic.Isotropic(problem).risk(problem, parts=True))
    return risks


@pytest.mark.parametrize("output", ["average", "last", "tail"])
@pytest.mark.parametrize("n", [1, 2, 17])
def test_blocks_of_one_step_are_exact(monkeypatch, n, output):
    blocked, stepped = both(Problem(n=n, m=20, d=10, zeta=0.3, output=output), monkeypatch)
    assert blocked == pytest.approx(stepped, rel=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"zeta": 0.5, "activation": "cos_sin"},
        {"zeta": 0.75, "target": "random"},
        {"m": 32, "d": 16, "gamma0": 1, "target": "worst"},
        {"zeta": 0.25, "output": "last"},
        {"zeta": 0.5, "output": "tail", "m": 100},
    ],
    ids=str,
)
def test_a_long_run_is_within_half_a_percent(monkeypatch, changes):
    blocked, stepped = both(replace(Problem(n=20_000, m=10_000, d=10_000), **changes), monkeypatch)
    assert blocked == pytest.approx(stepped, rel=0.005, abs=1e-30)


def test_the_variance_settles_as_all_sizes_grow_to_a_hundred_million():
    variances = [predict(Problem(n=n, m=n, d=n)).variance.mean for n in (10**6, 10**8)]
    assert variances[0] == pytest.approx(variances[1], rel=0.005)
