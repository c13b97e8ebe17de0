"""The whole adaptive procedure on planted truths, run until 2% of wrong verdicts is ruled out."""

from itertools import count, islice

import numpy as np
import pytest
from scipy import stats

from benchmarks import tables
from benchmarks.calibration import NOISES, TIGHTNESS, TRUTHS, WRONG, outcomes
from verify.results.verdict import contradicts
from verify.verdicts.intervals import binomial_limits, mean_limits, quantile_limits, standard_errors
from verify.verdicts.quantiles import pseudo_values

MOST_RUNS, ODDS = 4000, 20
LOGNORMAL, _, SKEWED, _, ALMOST_NONE = NOISES


def is_under_twice_the_stated_rate(errors):
    """Wald's sequential test. Errors at twice the rate pass it at most once in ODDS times."""
    evidence = 0
    for is_wrong in islice(errors, MOST_RUNS):
        evidence += np.log(1 / 2 if is_wrong else (1 - WRONG) / (1 - 2 * WRONG))
        if evidence > np.log(ODDS):
            return True
    return False


def named(value):
    return f"{value.rule}: {value.name}" if hasattr(value, "rule") else value.name


@pytest.mark.long
@pytest.mark.parametrize(
    ("truth", "noise"),
    [
        (truth, noise)
        for truth in TRUTHS
        for noise in (NOISES if truth.rule == "rate" else [SKEWED])
        if not truth.is_clear
    ],
    ids=named,
)
def test_a_truth_at_the_edge_of_its_claim_is_seldom_got_wrong(truth, noise):
    assert is_under_twice_the_stated_rate(verdict == truth.wrong for verdict, _ in outcomes(truth, noise))


@pytest.mark.parametrize("truth", [truth for truth in TRUTHS if truth.is_clear], ids=named)
@pytest.mark.parametrize("noise", [LOGNORMAL, ALMOST_NONE], ids=named)
@pytest.mark.parametrize("runs", [12, pytest.param(100, marks=pytest.mark.long)])
def test_a_clear_truth_is_decided(truth, noise, runs):
    verdicts, tightness = zip(*islice(outcomes(truth, noise), runs), strict=True)
    assert verdicts.count(truth.right) >= stats.binom.ppf(1e-4, runs, truth.often)
    if truth.tightness:
        assert tightness.count(truth.tightness) >= stats.binom.ppf(1e-4, runs, TIGHTNESS)


def planted(kind, *words):
    chosen = [
        each for each in tables.PLANTED if each.kind == kind and all(word in each.name for word in words)
    ]
    assert chosen
    return chosen


@pytest.mark.long
@pytest.mark.parametrize(
    "table",
    [
        *planted("few runs", "every step", "squared"),
        *planted("few runs", "every step", "drift", "-1.15"),
        *planted("few runs", "× doublings", "20 dimensions", "-1.15"),
        *planted("few runs", "1 × five doublings", "-1.15"),
        *planted("exact", "without"),
        *planted("summary", "10 ", "χ²₁", "+0.15"),
        *planted("ragged", "10 × doublings", "20 dimensions", "+0.15"),
        *planted("fitted floor", "1 ×", "second term", "+0.15"),
        *planted("scattered", "claimed +0"),
        *planted("floor"),
        *planted("plateau", "150"),
        *planted("log factor", "30%"),
    ],
    ids=named,
)
def test_a_table_is_seldom_got_wrong(table):
    assert is_under_twice_the_stated_rate(outcome.is_wrong for outcome in table.outcomes())


@pytest.mark.parametrize("table", planted("few runs", "every step", "-1.5"), ids=named)
def test_the_interval_of_a_few_runs_covers_the_exponent(table):
    covered = sum(outcome.is_covered for outcome in islice(table.outcomes(), 100))
    assert covered >= stats.binom.ppf(0.01, 100, tables.COVERAGE)


@pytest.mark.long
@pytest.mark.parametrize("table", [each for each in tables.PLANTED if each.must_decide], ids=named)
def test_a_clear_table_is_decided(table):
    right = list(islice((each.is_right for each in table.outcomes() if each.is_right is not None), 60))
    assert sum(right) >= stats.binom.ppf(0.001, 60, tables.DECIDED)


@pytest.mark.parametrize(("rate", "least", "most"), [(2 * WRONG, 0, 1 / ODDS), (WRONG / 2, 0.99, 1)])
def test_the_test_of_the_error_rate_can_fail(rate, least, most):
    rng = np.random.default_rng(0)
    passed = sum(is_under_twice_the_stated_rate(rng.random() < rate for _ in count()) for _ in range(200))
    assert stats.binom.ppf(1e-4, 200, least) <= passed <= stats.binom.isf(1e-4, 200, most)


def test_symmetric_trials_get_students_interval():
    row = np.array([-3.0, -1, 0, 1, 3]) + 10
    assert np.ravel(mean_limits([row], 0.025))[1:] == pytest.approx(
        stats.t.interval(0.95, 4, 10, stats.sem(row))
    )


@pytest.mark.parametrize("share", [0.5, 0.1, 0.9])
def test_quantile_limits_match_the_sign_test(share):
    row = np.random.default_rng(0).standard_normal(75)
    assert np.ravel(quantile_limits([row], 0.025, [share]))[1:] == pytest.approx(
        stats.quantile_test(row, p=share).confidence_interval()
    )


@pytest.mark.parametrize("hits", [0, 3, 24])
def test_binomial_limits_match_the_exact_test(hits):
    limits = binomial_limits(np.array([hits]), np.array([24]), 0.025)
    assert np.ravel(limits)[1:] == pytest.approx(stats.binomtest(hits, 24).proportion_ci())


def test_a_quantiles_error_is_that_of_its_asymptotic_law():
    rows = np.random.default_rng(0).exponential(size=(100, 2000))
    errors = standard_errors([pseudo_values(row, 0.9) for row in rows])
    expected = np.sqrt(0.9 * 0.1 / 2000) / 0.1  # over the density there
    assert 1 - 4 * stats.sem(errors) / expected <= errors.mean() / expected <= 1.1


@pytest.mark.parametrize(
    ("verdict", "expected", "fails", "fails_if_strict"),
    [
        ("holds", "holds", False, False),
        ("violated", "violated", False, False),
        ("violated", "holds", True, True),
        ("holds", "violated", True, True),
        ("diverged", "holds", True, True),
        ("inconclusive", "holds", False, True),
    ],
)
def test_which_verdicts_fail_a_run(verdict, expected, fails, fails_if_strict):
    assert (contradicts(verdict, expected), contradicts(verdict, expected, strict=True)) == (
        fails,
        fails_if_strict,
    )
