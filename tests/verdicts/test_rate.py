import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify import check_rate

N = 32.0 * 2 ** np.arange(7)


def noisy(means, trials=32, seed=0, sigma=0.3):
    return means[:, None] * np.random.default_rng(seed).lognormal(
        -(sigma**2) / 2, sigma, (len(means), trials)
    )


@pytest.mark.parametrize(
    ("bound", "verdict", "tightness"),
    [("n^-1", "holds", "tight"), ("n^-0.5", "holds", "loose"), ("n^-1.5", "violated", None)],
)
@pytest.mark.parametrize(
    "samples",
    [noisy(3 / N), 3 / N, [row[: 20 + i] for i, row in enumerate(noisy(3 / N))]],
    ids=["paired", "exact", "ragged"],
)
def test_verdicts_on_a_planted_rate(samples, bound, verdict, tightness):
    rate = check_rate(N, samples, bound)
    assert (rate.verdict, rate.tightness) == (verdict, tightness)


def test_the_exponent_is_the_least_squares_slope_and_the_constant_the_largest_ratio():
    samples = noisy(3 / N)
    rate, means = check_rate(N, samples, "1/n"), samples.mean(axis=1)
    assert rate.exponent == pytest.approx(np.polyfit(np.log(N[2:]), np.log(means[2:]), 1)[0])
    assert rate.constant == pytest.approx(max(means * N))


def test_the_interval_covers_the_exponent_95_times_in_100():
    runs = 400
    intervals = [check_rate(N, noisy(1 / N, seed=seed)).interval for seed in range(runs)]
    covered = np.mean([low <= -1 <= high for low, high in intervals])
    assert abs(covered - 0.95) <= 4 * np.sqrt(0.95 * 0.05 / runs)


@given(st.floats(1e-9, 1e9), st.permutations(range(7)))
def test_units_and_order_do_not_matter(scale, order):
    samples, order = noisy(N**-0.8), list(order)
    rate, plain = check_rate(N[order], scale * samples[order], "1/n"), check_rate(N, samples, "1/n")
    assert rate.verdict == plain.verdict
    assert rate.interval == pytest.approx(plain.interval)


def test_a_variable_that_tends_to_zero():
    tau = 1 / N
    verdicts = [
        check_rate(tau, noisy(tau**2), f"τ^{k}", along="tau", to_zero=True).verdict for k in (1, 2, 4)
    ]
    assert verdicts == ["holds", "holds", "violated"]


def test_constants_may_be_tied_to_the_size():
    rate = check_rate(N, noisy(N**0.5), "m * n^(ζ-1)", constants={"m": "2*n", "zeta": 0.5})
    assert (rate.verdict, rate.bound_exponent) == ("holds", 0.5)


def test_a_ratio_that_levels_off_is_not_violated():
    assert check_rate(N, N / (N + 300)).verdict == "inconclusive"


def test_trials_without_a_mean_are_inconclusive():
    samples = np.random.default_rng(0).pareto(0.7, (7, 64)) / N[:, None] ** 2
    assert "heavy-tailed" in check_rate(N, samples, "1/n").reason


def test_zeros_stay_in_the_mean():
    samples = noisy(1 / N, trials=64)
    samples[:, ::2] = 0
    assert check_rate(N, samples, "1/n").mean == pytest.approx(samples.mean(axis=1))


@pytest.mark.parametrize(
    ("sizes", "samples", "bound", "message"),
    [
        (N[:3], noisy(N[:3]), "1", "at least 4 sizes"),
        ([10, 11, 12, 13], noisy(N[:4]), "1", "factor of 8"),
        (N, noisy(N[:5]), "1", "7 sizes but samples has 5"),
        (N, np.full((7, 3), np.nan), "1", "nan or masked, a lost run"),
        (N, noisy(N), "1/m", "unknown symbol 'm'"),
        (N, noisy(N), "n - 64", "must be above 0"),
    ],
)
def test_bad_input(sizes, samples, bound, message):
    with pytest.raises(ValueError, match=message):
        check_rate(sizes, samples, bound)
