"""Limits and logs, told apart from exact values at doubling sizes."""

import numpy as np
import pytest
from scipy.special import zeta

from verify import check_rate
from verify.verdicts.rates.extrapolation import lengthening, limit

N = 2.0 ** np.arange(4, 21)
X = np.log(N)


def partial_sums(power):
    return zeta(power) - zeta(power, N + 1)


@pytest.mark.parametrize("power", [1.02, 1.1, 1.5])
def test_the_limit_of_a_series_against_the_zeta_function(power):
    assert limit(X, partial_sums(power)) == pytest.approx(zeta(power), rel=1e-3)


def test_a_limit_that_is_neared_like_one_over_a_log():
    values = 1 - 1 / X
    assert abs(limit(X, values) - 1) < (1 - values[-1]) / 10


@pytest.mark.parametrize("power", [0.25, 0.5, 0.75])
def test_the_gains_of_a_power_of_a_log_lengthen_as_raabe_has_it(power):
    assert lengthening(X, X**power)[-1] == pytest.approx(1 / (1 - power), rel=0.01)
    assert limit(X, X**power) == np.inf


@pytest.mark.parametrize("count", [7, 11, 17])
@pytest.mark.parametrize(
    "values",
    [partial_sums(1.05), partial_sums(1.2), 1 - N**-0.1, 3 - N**-0.05 - N**-0.5],
    ids=["t^-1.05", "t^-1.2", "n^-0.1", "two terms"],
)
def test_a_slow_limit_is_not_violated(values, count):
    assert check_rate(N[:count], values[:count], "1", exact=True).verdict != "violated"


@pytest.mark.parametrize("count", [7, 11, 17])
@pytest.mark.parametrize("values", [X, X**0.5, 1 + X**2], ids=["log", "its root", "its square"])
def test_a_log_is_violated(values, count):
    assert check_rate(N[:count], values[:count], "1", exact=True).verdict == "violated"


@pytest.mark.parametrize("count", [5, 6, 8])
@pytest.mark.parametrize("power", [0.02, 0.1, 0.5])
def test_a_limit_is_not_violated_while_its_slope_is_still_steep(power, count):
    n = 2.0 ** np.arange(1, count + 1)
    assert check_rate(n, 1 - n**-power, "1", exact=True).verdict != "violated"


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_limit_is_no_log(seed):
    noise = np.random.default_rng(seed).lognormal(0, 0.01, (len(N), 32))
    assert check_rate(N, (1 - N[:, None] ** -0.1) * noise, "1").verdict != "violated"
    assert check_rate(N, X[:, None] * noise, "1").verdict == "violated"
