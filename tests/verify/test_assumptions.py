import numpy as np
import pytest

from rfbounds import Problem
from verify import check_assumptions


def statuses(problems):
    return {name: status for name, status, _ in check_assumptions(problems, trials=6).rows}


def test_a_problem_in_scope_meets_them_all():
    assert check_assumptions([Problem(n=n, m=n // 2, d=n, gamma0=0.1) for n in (16, 32, 64, 128)]).met


def test_one_size_cannot_show_growth():
    unknown = [
        name for name, status in statuses(Problem(n=40, m=16, d=32, gamma0=0.1)).items() if status != "met"
    ]
    assert len(unknown) == 5
    assert all("bounded" in name or "grow" in name for name in unknown)


def test_orthogonal_rows_are_outside_the_theorem():
    assert (
        statuses(Problem(n=8, m=4, d=4, sampler="orthogonal"))["W has independent Gaussian rows"] == "not met"
    )


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("‖f*‖ is bounded", lambda n: Problem(n=n, m=n // 2, d=n // 2, target="linear")),
        ("n, m and d grow in proportion", lambda n: Problem(n=n, m=8, d=8)),
        (
            "‖E xxᵀ‖ is bounded",
            lambda n: Problem(n=n, m=n // 2, spectrum=np.append(n / 4, np.ones(n // 2 - 1))),
        ),
        ("|x|²/d is bounded", lambda n: Problem(n=n, m=n // 2, spectrum=np.full(n // 2, n))),
    ],
)
def test_growth_is_judged_along_the_sweep(name, problem):
    assert statuses([problem(n) for n in (16, 32, 64, 128)])[name] == "not met"


@pytest.mark.parametrize(
    ("activation", "status"), [(np.sign, "not met"), (np.square, "not met"), (np.abs, "met")]
)
def test_lipschitz(activation, status):
    assert statuses(Problem(n=8, m=4, d=4, activation=activation))["σ is Lipschitz"] == status


def test_laplace_data_are_sub_exponential():
    assert statuses(Problem(n=8, m=4, d=4, data="laplace"))["the data are sub-exponential"] == "met"
