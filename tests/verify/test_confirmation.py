from verify.checks.base import Claim, Study
from verify.checks.rate import RateCheck
from verify.checks.series import FRESH, Sweep
from verify.running.cells import Cost, Experiment, Setting
from verify.study import run_study


def test_a_violation_that_fresh_draws_do_not_repeat_is_not_reported():
    def fluke(jobs, seed, trial):
        return [{"y": float(job.setting["n"] if trial < FRESH else 1)} for job in jobs]

    experiment = Experiment("fluke", fluke, lambda jobs: Cost(0.001))
    sweep = Sweep(experiment, tuple(Setting(n=n) for n in (1, 2, 4, 8)), "n", 4)
    claim = Claim(id="fluke", title="", checks=(RateCheck(case={}, measured=sweep.series("y")),))
    (check,) = run_study(Study(title="", claims=(claim,)))[0]["checks"]
    assert (check["verdict"], check["confirmed"]) == ("inconclusive", False)
