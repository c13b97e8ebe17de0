"""The whole adaptive procedure on planted truths, run until 2% of wrong verdicts is ruled out."""

from itertools import count, islice

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import NOISES, TIGHTNESS, TRUTHS, WRONG, outcomes
from verify.results.verdict import contradicts
from verify.verdicts.intervals import mean_limits, median_limits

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
def test_a_clear_truth_is_decided(truth, noise):
    verdicts, tightness = zip(*islice(outcomes(truth, noise), 100), strict=True)
    assert verdicts.count(truth.right) >= stats.binom.ppf(1e-4, 100, truth.often)
    assert tightness.count(truth.tightness) >= stats.binom.ppf(1e-4, 100, TIGHTNESS)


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


def test_median_limits_match_the_sign_test():
    row = np.random.default_rng(0).standard_normal(25)
    assert np.ravel(median_limits([row], 0.025))[1:] == pytest.approx(
        stats.quantile_test(row).confidence_interval()
    )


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
