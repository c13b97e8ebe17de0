"""More trials where noise is in the way, a longer path where range is, and advice for what is left."""

import json
import math
import shlex

import pytest
from scipy import stats

from verify import check_study

SIZES = [16, 32, 64, 128, 256]

NOISY = """\
def simulate(rng, n):
    return 0.9 + 0.5 * rng.standard_normal()
"""


def noisy(rng, n):
    return 0.9 + 0.5 * rng.standard_normal()


def slow_to_level_off(rng, n):
    return n / (n + 100) * (1 + 0.01 * rng.standard_normal())


def at_small_steps(rng, n):
    return slow_to_level_off(rng, 1 / n)


def costly(rng, n):
    return noisy(rng, n)


costly.cost = lambda n: 0.02
slow_to_level_off.cost = at_small_steps.cost = lambda n: 1e-4


def only_check(model, claim, sweep=SIZES, keys=(), **options):
    study = {"model": model, "sweep": {"n": sweep}, "claims": [claim], **dict(keys)}
    (check,) = check_study(study, **options).checks
    return check


def sizes(check):
    return [setting["n"] for setting in check["settings"]]


def test_noise_gets_more_trials_on_the_same_sweep():
    check = only_check(noisy, {"at_most": 1}, [1, 2])
    assert (check["verdict"], sizes(check)) == ("holds", [1, 2])
    assert check["trials"] > 100  # a margin of 0.2 deviations needs about (3 / 0.2)^2


@pytest.mark.parametrize(
    ("claim", "verdict", "trials"),
    [({"at_most": -9}, "violated", 12), ({"rate": "n^2"}, "holds", 24), ({"at_most": 100}, "holds", 48)],
)
def test_a_clear_claim_stops_early(claim, verdict, trials):
    check = only_check(lambda rng, n: 10 + noisy(rng, n), claim)
    assert (check["verdict"], check["trials"]) == (verdict, trials)


def test_rare_large_values_seldom_pass_unseen():
    """The mean is 1.5. All of 48 trials miss the spike 0.6% of the time, and all of 12 would 28% of the time."""

    def spiked(rng, n):
        return 0.5 + 0.05 * rng.standard_normal() + 10 * (rng.random() < 0.1)

    verdicts = [only_check(spiked, {"at_most": 1}, [1], seed=seed)["verdict"] for seed in range(60)]
    assert verdicts.count("holds") <= stats.binom.isf(1e-4, 60, 0.9**48)


@pytest.mark.parametrize(("keys", "options"), [({"trials": 20}, {}), ({"trials": 99}, {"trials": 20})])
def test_stated_trials_are_used_as_given_and_the_need_is_named(keys, options):
    check = only_check(noisy, {"at_most": 1}, [1, 2], keys, **options)
    assert (check["verdict"], check["trials"]) == ("inconclusive", 20)
    assert f"It needs about {check['next']['trials']:,} trials." in check["reason"]
    assert check["next"]["trials"] > 20


def test_a_stated_budget_lets_stated_trials_grow():
    assert only_check(noisy, {"at_most": 1}, [1, 2], {"trials": 20}, budget=100)["verdict"] == "holds"


@pytest.mark.parametrize(("budget", "trials"), [(0, 24), (0.1, 12), (0.5, 24), (1.5, 48)])
def test_the_budget_is_charged_in_forecast_cost(budget, trials):
    """A trial costs 0.02 s, so the second look is 0.48 s and the third 0.96 s."""
    assert only_check(costly, {"at_most": 9}, [1, 2], budget=budget)["trials"] == trials


def test_nothing_is_spent_on_a_check_that_the_budget_cannot_settle():
    """The mean lies on the bound, and 1.5 s would pay for two more looks."""
    check = only_check(costly, {"at_most": 0.9}, [1, 2], budget=1.5)
    assert (check["verdict"], check["trials"]) == ("inconclusive", 12)


def test_a_listed_sweep_is_used_as_given():
    check = only_check(slow_to_level_off, {"rate": 1})
    assert (check["verdict"], sizes(check), check["next"]["beyond"]) == ("inconclusive", SIZES, 256)


@pytest.mark.parametrize("sweep", [[16, math.inf], [*SIZES, math.inf], {"from": 16, "to": math.inf}])
def test_an_open_sweep_goes_on_until_the_ratio_levels_off(sweep):
    check = only_check(slow_to_level_off, {"rate": 1}, sweep)
    assert check["verdict"] == "holds"
    assert sizes(check) == [16 * 2**k for k in range(len(sizes(check)))]
    assert sizes(check)[-1] > 256


def test_an_open_sweep_can_tend_to_zero():
    check = only_check(at_small_steps, {"rate": 1}, [1 / 16, 0])
    assert (check["verdict"], check["details"]["to_zero"]) == ("holds", True)
    assert 0 < min(sizes(check)) < 1 / 256


def test_a_false_rate_on_an_open_sweep_is_violated():
    assert only_check(slow_to_level_off, {"rate": "1/n"}, [256, math.inf])["verdict"] == "violated"


def test_an_open_sweep_outlasts_a_transient_that_a_listed_one_calls_violated():
    def transient(rng, n):
        return slow_to_level_off(rng, n / 4)

    transient.cost = slow_to_level_off.cost
    assert only_check(transient, {"rate": 1})["verdict"] == "violated"
    assert only_check(transient, {"rate": 1}, [16, math.inf])["verdict"] != "violated"


@pytest.mark.parametrize(
    ("model", "claim", "why"),
    [
        (slow_to_level_off, {"rate": 1, "when": "n <= 512"}, "Not met: n <= 512"),
        (
            lambda rng, n: slow_to_level_off(rng, n) if n <= 512 else math.inf,
            {"rate": 1},
            "blew up at n = 1024",
        ),
    ],
)
def test_a_longer_sweep_that_cannot_be_judged_is_dropped_and_not_advised(model, claim, why):
    check = only_check(model, claim, budget=100)
    assert (check["verdict"], sizes(check)) == ("inconclusive", [*SIZES, 512])
    assert why in check["reason"]
    assert "sweep beyond" not in check["reason"]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "sim.py").write_text(NOISY)
    (tmp_path / "study.toml").write_text("[sweep]\nn = [1, 2]\n[[claims]]\nat_most = 1\n")
    return tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:simulate"


def test_the_printed_command_reuses_the_folder_and_decides_what_was_left(cli, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = cli(*files, "--trials", 20, out=tmp_path / "my report")
    (line,) = (line for line in first.stdout.splitlines() if line.startswith("To decide more: "))
    assert first.checks[0]["next"]["command"] in line.replace(f"{tmp_path}/", "")
    words = shlex.split(line)
    second = cli(*words[words.index(str(files[0])) :])
    assert "reusing" in second.stderr
    assert json.loads((first.out / "results.json").read_bytes())["checks"][0]["verdict"] == "holds"


def test_stored_cells_and_workers_change_no_number(cli, files, tmp_path):
    cli(*files, "--budget", 1)
    resumed, unbroken = cli(*files), cli(*files, "--jobs", 2, out=tmp_path / "unbroken")
    assert "reusing" in resumed.stderr
    assert resumed.checks == unbroken.checks


def test_stored_cells_do_not_stretch_the_budget(cli, files, tmp_path):
    cli(*files)
    assert cli(*files, "--budget", 1).checks == cli(*files, "--budget", 1, out=tmp_path / "new").checks


@pytest.mark.parametrize("budget", ["-1", "nan", "soon"])
def test_a_bad_budget_is_refused(refused, files, budget):
    assert "--budget" in refused(*files, f"--budget={budget}")
