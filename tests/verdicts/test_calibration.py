"""A small run of the calibration benchmark, with its targets widened by the sampling error."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import other_rows, rate_rows, shares
from verify.results.verdict import contradicts
from verify.verdicts.intervals import mean_limits, median_limits

RUNS = 100


@pytest.mark.parametrize(
    "row", [*rate_rows(), *other_rows()], ids=lambda row: f"{row.rule}: {row.truth}, {row.noise}"
)
def test_planted_truth(row):
    measured = shares(row, RUNS)
    for name, relation, target in row.targets:
        low, high = np.array(stats.binom.interval(0.9999, RUNS, target)) / RUNS
        assert measured[name] <= high if relation == "≤" else measured[name] >= low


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
