from dataclasses import replace

import numpy as np
import pytest

from verify import check_rate
from verify.checks.base import Claim, Study
from verify.checks.bounds import Limit
from verify.checks.rate import RateCheck
from verify.checks.series import Sweep
from verify.experiments.risk import RISK
from verify.formula import Formula
from verify.predicted import further_sizes, limit_series
from verify.running.cells import Setting
from verify.study import run_study
from verify.verdicts.rate import in_light_of

N = 16.0 * 2 ** np.arange(11)


def test_a_true_bound_that_looks_violated_at_small_sizes_is_not_called_violated():
    def at(n):
        return Setting(n=n, m=32, d=32, gamma0=0.2, target="mean")

    sweep = Sweep(RISK, tuple(at(n) for n in (32, 64, 128, 256, 512)), "n", 64)
    bare = RateCheck(case={}, measured=sweep.series("variance"), bound=Limit(Formula("m/n")))
    guided = replace(
        bare,
        prediction=limit_series(
            sweep, "variance", replace(sweep, settings=tuple(map(at, further_sizes(512, 10**4))))
        ),
    )
    results, _ = run_study(Study(title="", claims=(Claim(id="trap", title="", checks=(bare, guided)),)))
    assert [check["verdict"] for check in results["checks"]] == ["violated", "inconclusive"]


@pytest.mark.parametrize(
    ("measured", "reference", "verdict"),
    [
        (N, np.minimum(N, 256), "inconclusive"),
        (N, N, "violated"),
        (N, 2 * np.minimum(N, 256), "violated"),
        (N**0, np.maximum(N / 256, 1), "holds"),
    ],
    ids=["levels off", "keeps rising", "disagrees", "cannot undo holds"],
)
def test_what_a_reference_curve_can_change(measured, reference, verdict):
    assert in_light_of(check_rate(N[:5], measured[:5]), N, reference, N**0).verdict == verdict
