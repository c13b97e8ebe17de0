"""Trials that are identical at every point are one run, however often it was repeated."""

import numpy as np

from verify.checks.check import Check
from verify.checks.series import needs_of
from verify.running.measurements import Measurements
from verify.verdicts.slopes import is_noiseless

IDENTICAL = (
    "The trials are identical at every point, so they count as one run. If it is random, draw everything from rng, "
    "with no seed of its own; if it is not, say so with exact or --exact."
)


def distinct_runs(check: Check, data: Measurements) -> Measurements:
    """Return the measurements to judge the check on: the first trial alone, if the others only repeat it.

    An event that never happens gives identical trials too. So 0s and 1s all count, unless they ignored `rng`.
    """
    if check.is_exact:
        return data
    needs = [
        need for need in needs_of((check.drawing.measured, check.statement)) if not need.experiment.exact
    ]
    gaps = data.with_gaps()
    rows = [gaps.get(need) for need in needs]
    repeated = [row for row in rows if len(row) > 1]
    if not repeated or not is_noiseless(repeated):
        return data
    are_events = all(np.isin(row, (0, 1)).all() for row in rows) and not any(map(data.ignored_rng, needs))
    return data if are_events else data.first_trial_only()
