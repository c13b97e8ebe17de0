"""A user's function gets all that a built-in model has."""

import shlex
import sys

import numpy as np
import pytest

from rfbounds import InputError
from verify import check_study
from verify.models import builtin, user_code
from verify.running.workers import stop_lone_worker

SIMULATION = """\
import numpy as np

def simulate(rng, n, d, method="mean"):
    with open(LOG, "a") as log:
        log.write(f"{n}\\n")
    error = np.sum(rng.standard_normal((n, d)).mean(axis=0) ** 2)
    return {"error": error, "Root error": error**0.5, "notes": "no number"}
"""
STUDY = """\
trials = 12
[sweep]
n = [16, 64, 256, 1024]
[cases]
d = [20, 40]
[[claims]]
quantity = "error"
rate = "sqrt(d/n)"
"""
SIZES = {"sweep": {"n": [16, 64, 256, 1024]}}
RECHECKS = 2 * 4  # one stored trial at each setting


@pytest.fixture
def own(tmp_path):
    """Write a model and a study, and return the arguments that run them."""

    def write(*swaps, study=STUDY, name="sim.py"):
        text = SIMULATION.replace("LOG", repr(str(tmp_path / "calls")))
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text)
        (tmp_path / "study.toml").write_text(study)
        (tmp_path / "calls").write_text("")
        return tmp_path / "study.toml", "--model", f"{tmp_path / name}:simulate"

    return write


@pytest.fixture
def calls(tmp_path, cli, own):
    """A worker repeats the cell in which it first imports the model, so that is got out of the way."""
    cli(*own(), "--dry-run")
    (tmp_path / "calls").write_text("")
    return lambda: len((tmp_path / "calls").read_text().split())


def test_cases_are_judged_and_stored_trials_are_reused(cli, own, calls):
    first = cli(*own())
    assert (first.status, calls()) == (0, 2 * 4 * 12)
    assert [(check["case"], check["verdict"]) for check in first.checks] == [
        ({"d": 20}, "holds"),
        ({"d": 40}, "holds"),
    ]
    assert (cli(*own()).checks, calls()) == (first.checks, RECHECKS)
    cli(*own(study=STUDY.replace("12", "13")))
    assert calls() == RECHECKS + 2 * 4


def test_another_claim_uses_what_was_already_returned(cli, own, calls):
    cli(*own())
    assert (cli(*own(study=STUDY.replace('"error"', '"Root_error^2"'))).status, calls()) == (0, RECHECKS)


def test_workers_give_the_same_numbers_even_if_the_file_is_called_verify(cli, own, tmp_path):
    assert cli(*own(name="verify.py"), "--jobs", 2, out=tmp_path / "two").checks == cli(*own()).checks


def test_a_violation_is_confirmed_on_fresh_draws_and_its_command_reruns_it(
    cli, own, calls, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = cli(*own(study=STUDY.replace("sqrt(d/n)", "d/n^2")))
    assert (result.status, calls()) == (1, 2 * 2 * 4 * 12)
    assert [(check["verdict"], check["confirmed"]) for check in result.checks] == [("violated", True)] * 2
    command = (result.out / "index.html").read_text("utf-8").split("Rerun: <code>")[1].split("</code>")[0]
    assert cli(*shlex.split(command)[3:]).checks == result.checks


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("file", "statement"),
    [
        ("helper.py", "from helper import power"),
        ("tools/inner/helper.py", "from tools.inner.helper import power"),
    ],
)
def test_the_key_covers_the_modules_beside_the_file(cli, own, tmp_path, file, statement, jobs):
    arguments = own("    return {", f"    {statement}\n    error *= n**power\n    return {{")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    exponents = []
    for power in (0, 1):
        (tmp_path / file).write_text(f"power = {power}")
        exponents.append(cli(*arguments, "--jobs", jobs).checks[0]["details"]["exponent"])
    assert exponents[1] == pytest.approx(exponents[0] + 1)


def test_the_key_covers_a_module_from_elsewhere(cli, own, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "lib")
    arguments = own("import numpy", "from far import power\nimport numpy", "** 2)", "** 2) * n**power")
    exponents = []
    for power in ("0", "1.0"):
        (tmp_path / "lib" / "far.py").write_text(f"power = {power}")
        user_code._imported.cache_clear()  # as in a new process
        stop_lone_worker()
        exponents.append(cli(*arguments).checks[0]["details"]["exponent"])
        del sys.modules["far"]
    assert exponents[1] == pytest.approx(exponents[0] + 1)


def test_the_key_covers_the_file_and_no_other_beside_it(cli, own, calls, tmp_path):
    exponent = cli(*own()).checks[0]["details"]["exponent"]
    (tmp_path / "plot.py").write_text("colour = 'red'")
    cli(*own())
    assert calls() == RECHECKS
    assert cli(*own("** 2)", "** 2) * n")).checks[0]["details"]["exponent"] == pytest.approx(exponent + 1)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_error_gets_its_setting_and_its_own_traceback(cli, own, jobs):
    result = cli(*own("    error =", "    int('x' if n == 256 else 1)\n    error ="), "--jobs", jobs)
    _timing, message, *traceback = result.stderr.splitlines()
    assert result.status == 2
    assert all(text in message for text in ("simulate at n=256, d=", "raised ValueError"))
    assert [line.split(",")[1:] for line in traceback if "File" in line] == [[" line 6", " in simulate"]]


@pytest.mark.parametrize(
    ("swaps", "message"),
    [
        (
            ('"error": error', '"error": np.ones((2, 3))'),
            "n=16, d=20, method=mean returned error of shape (2, 3)",
        ),
        (('"error": error', '"error": np.ones(d)'), "returned error of shape (20,)"),
        (('"notes": "no number"', '"e": 0.1'), "in a formula e is 2.718"),
        (('"notes": "no number"', '"d": 0.1'), "in a formula d is 20"),
        (('"no number"}', '""}\nsimulate.cost = lambda **_: np.inf'), "simulate.cost at n=16"),
        (('"error": error', '"error": None'), "returned error = None"),
        (('"error": error', '"error": np.nan'), "inf for a run that blew up"),
        (('"error": error', '"errors": error'), "needs 'error' (did you mean 'errors'?)"),
        (("def simulate", "def simulation"), "no function 'simulate' (did you mean 'simulation'?)"),
        (("rng, n", "*, n"), "must take the random stream"),
        (("d, method", "d, k, method"), "k is not set"),
        (("n, d,", "n, dim,"), "cases d: unknown key"),
        (("import numpy", "import numpi"), "No module named 'numpi'"),
        (("import numpy as np", "raise SystemExit(0)"), "raised SystemExit"),
        (("def simulate", "de simulate"), "SyntaxError"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_faulty_model_is_bad_input(cli, own, swaps, message):
    result = cli(*own(*swaps))
    assert (result.status, message in result.stderr) == (2, True), result.stderr
    assert "bug in rfbounds" not in result.stderr


def test_a_study_file_never_runs_code(refused, own, calls):
    study, _, model = own("import numpy as np", "raise SystemExit('ran')")
    study.write_text(f"model = {model!r}\n{STUDY}")
    assert "--model" in refused(study)


def test_a_dry_run_times_two_trials_at_each_point(cli, own, calls):
    result = cli(*own(), "--dry-run")
    assert (result.status, calls(), result.out.exists()) == (0, 2 * 2 * 4, False)
    assert "simulate at n=1024, d=40" in result.stdout


def test_a_declared_cost_spares_the_pilot(cli, own, calls):
    result = cli(
        *own('"no number"}', '"no number"}\nsimulate.cost = lambda n, d, method: n / 12'), "--dry-run"
    )
    assert calls() == 0
    assert "about 45 min" in result.stdout  # 2 * (16 + 64 + 256 + 1024) seconds


def test_from_python_the_functions_own_error_is_raised():
    with pytest.raises(ZeroDivisionError) as raised:
        check_study(SIZES | {"model": lambda rng, n: 1 / (n - 64), "claims": [{"rate": 1}]})
    assert "n=64" in raised.value.__notes__[0]


def test_settings_arrive_as_the_function_would_expect():
    seen = set()

    def simulate(rng, n, d, k: int, lr, method, L=2, beta_1=0.9, *, weights=None):
        seen.add((n, d, k, lr, method, L, beta_1, weights))
        return 1.0

    problem = {"d": "n/2", "k": "n/3", "lr": "1/(L*n)", "method": "heavy-ball", "β1": 0.5, "weights": [1, 2]}
    check_study({"model": simulate, "problem": problem, "sweep": {"n": [16]}, "claims": [{"at_most": "L"}]})
    assert list(map(repr, seen)) == ["(16, 8, 5, 0.03125, 'heavy-ball', 2, 0.5, (1, 2))"]


def running_mean(rng, n):
    running_mean.calls += 1
    return np.sum(np.cumsum(rng.standard_normal((n, 20)), axis=0) ** 2, axis=1) / np.arange(1, n + 1) ** 2


def test_a_whole_run_serves_every_step():
    running_mean.calls, steps = 0, [1, 16, 64, 256, 1024]
    spec = {"model": running_mean, "claims": [{"equals": "20/t", "allowance": 0.3}], "trials": 64}
    (whole,) = check_study(spec | {"problem": {"n": 1024}, "sweep": {"t": steps}}).checks
    assert (whole["verdict"], running_mean.calls) == ("holds", 64)
    (apart,) = check_study(spec | {"sweep": {"n": steps}, "claims": [{"at_most": "40/n"}]}).checks
    assert apart["plot"]["curves"][0]["y"] == pytest.approx(whole["plot"]["curves"][0]["y"])
    with pytest.raises(InputError, match="from 1 to t = 1024"):
        check_study(spec | {"problem": {"n": 1000}, "sweep": {"t": steps}})


def test_an_infinite_value_is_a_divergence():
    (check,) = check_study(
        SIZES | {"model": lambda rng, n: np.inf if n > 100 else 1, "claims": [{"rate": 1}]}
    ).checks
    assert (check["verdict"], check["reason"]) == ("diverged", "It blew up at n = 256.")


def test_a_reference_curve_stops_a_transient_being_called_a_violation():
    def simulate(rng, n):
        return min(n, 1024) * rng.lognormal(0, 0.01)

    spec = SIZES | {"model": simulate, "claims": [{"rate": 1}]}
    assert check_study(spec).checks[0]["verdict"] == "violated"
    simulate.reference = lambda n: min(n, 1024)
    assert check_study(spec).checks[0]["verdict"] == "inconclusive"


def test_a_returned_quantity_can_be_an_assumption():
    spec = SIZES | {"model": lambda rng, n: {"error": 1 / n, "load": n / 100}}
    claims = [{"quantity": "error", "rate": "1/n", "when": f"load < {limit}"} for limit in (1, 20)]
    assert [check["verdict"] for check in check_study(spec | {"claims": claims}).checks] == [
        "out-of-scope",
        "holds",
    ]


def test_a_new_built_in_model_is_one_file(monkeypatch, tmp_path, request):
    page = (request.config.rootpath / "docs" / "development.md").read_text(encoding="utf-8")
    model, study = (page.split(f"```{language}\n")[1].split("```")[0] for language in ("python", "toml"))
    (tmp_path / "sample_mean.py").write_text(model, encoding="utf-8")
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("verify.models.builtin.sample_mean"))
    assert [check["verdict"] for check in check_study(tmp_path / "study.toml").checks] == ["holds"]
