"""Models as people write them: in packages, with files and processes of their own, and crashing."""

import os
import signal
import subprocess
import sys
import time
from math import inf
from pathlib import Path

import numpy as np
import pytest

from rfbounds import InputError
from verify import check_bound, check_study
from verify.running.workers import stop_lone_worker

STUDY = 'trials = 8\nsweep.n = [16, 64, 256, 1024]\nclaims = [{ rate = "1/n" }]\n'
NOISE = "rng.gamma(100, 0.01)"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Write files into the working folder, which has a study."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in {"study.toml": STUDY, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def command(*arguments):
    return [sys.executable, "-m", "verify.rates", "study.toml", *map(str, arguments)]


def verdicts(run):
    return [check["verdict"] for check in run.checks]


@pytest.mark.parametrize(
    "power",
    ['float(open("power.py").read()[8:])', 'importlib.import_module("pow" + "er").power'],
    ids=["a data file", "a module imported by a computed name"],
)
def test_stored_trials_do_not_outlive_what_they_came_from(cli, folder, power):
    def run(value):
        folder({"sim.py": f"import importlib\ndef f(rng, n):\n    return {NOISE} / n ** {power}"})
        if value:
            Path("power.py").write_text(f"power = {value}")
        stop_lone_worker()  # as between two commands
        return cli("study.toml", "--model", "sim.py:f")

    first, again, changed, changed_again = map(run, ["1", None, "0.0", None])
    assert (verdicts(first), verdicts(changed)) == (["holds"], ["violated"])
    assert ("reusing" in again.stderr, "computed again" in changed.stderr) == (True, True)
    assert ("reusing" in changed_again.stderr, changed_again.checks) == (True, changed.checks)


def test_a_change_to_a_file_counts_though_few_trials_show_it(cli, folder):
    power = "float(open('p').read()) ** (rng.random() < 0.01)"
    model = f"def f(rng, n):\n    return {NOISE} / n ** {power}"
    folder({"sim.py": model, "p": "1"})
    cli("study.toml", "--model", "sim.py:f")
    folder({"p": "0.5"})
    said = cli("study.toml", "--model", "sim.py:f").stderr
    assert ("has changed" in said, "reusing" in said) == (True, False)


def test_a_change_that_no_file_shows_is_found_by_a_trial(cli, folder, monkeypatch):
    folder({"sim.py": f"import os\ndef f(rng, n):\n    return {NOISE} / n ** float(os.environ['POWER'])"})
    found = []
    for power in "10":
        monkeypatch.setenv("POWER", power)
        stop_lone_worker()
        found += verdicts(cli("study.toml", "--model", "sim.py:f"))
    assert found == ["holds", "violated"]


def test_one_trial_of_a_rare_event_does_not_vouch_for_the_rest(cli, folder):
    study = "trials = 200\nsweep.n = [1]\nclaims = [{ at_most = 0.06 }]"
    model = "def f(rng, n):\n    return rng.random() < float(open('p').read())"
    found = []
    for chance in ("0.001", "0.2"):
        folder({"study.toml": study, "sim.py": model, "p": chance})
        found += verdicts(cli("study.toml", "--model", "sim.py:f"))
    assert found == ["holds", "violated"]


def test_a_timing_beside_the_quantity_does_not_spoil_its_stored_trials(cli, folder):
    folder(
        {"sim.py": f"import time\ndef f(rng, n):\n    return {{'value': {NOISE} / n, 'at': time.time() % 9}}"}
    )
    assert ["reusing" in cli("study.toml", "--model", "sim.py:f").stderr for _ in range(3)] == [
        False,
        True,
        True,
    ]


PACKAGE = {
    "pkg/__init__.py": "SCALE = 2",
    "pkg/noise.py": f"def noise(rng):\n    return {NOISE}",
    "pkg/models/__init__.py": "",
    "pkg/models/sim.py": (
        "from .. import SCALE\nfrom ..noise import noise\ndef f(rng, n):\n    return SCALE * noise(rng) / n"
    ),
}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("model", ["pkg/models/sim.py:f", "pkg.models.sim:f"])
def test_a_model_in_a_package(cli, folder, model, jobs):
    folder(PACKAGE)
    (check,) = cli("study.toml", "--model", model, "--jobs", jobs).checks
    assert (check["verdict"], round(check["details"]["constant"])) == ("holds", 2)


def test_a_package_needs_no_init_file(cli, folder):
    sim = "from .noise import noise\ndef f(rng, n):\n    return noise(rng) / n"
    folder({"loose/noise.py": PACKAGE["pkg/noise.py"], "loose/sim.py": sim})
    assert verdicts(cli("study.toml", "--model", "loose/sim.py:f")) == ["holds"]


def test_a_module_that_is_nowhere_is_refused(refused, folder):
    folder(PACKAGE)
    assert "no file or module pkg.nothing" in refused("study.toml", "--model", "pkg.nothing:f")


PROCESSES = f"""\
import multiprocessing, joblib
def square(x):
    return x * x
def f(rng, n):
    with multiprocessing.Pool(1) as pool:
        assert pool.map(square, [2]) == [4]
    if n == 16:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.map(square, [2]) == [4]
    assert joblib.Parallel(2)(joblib.delayed(square)(x) for x in (2, 3)) == [4, 9]
    return {NOISE} / n
"""


@pytest.mark.long
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_model_may_start_processes(folder, jobs):
    folder({"sim.py": PROCESSES})
    run = subprocess.run(
        command("--model", "sim.py:f", "--jobs", jobs), capture_output=True, timeout=120, check=False
    )
    assert (run.returncode, b": holds." in run.stdout) == (0, True), run.stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_model_may_change_the_working_folder(cli, folder, tmp_path, jobs):
    trial = f"    open('file').close()\n    os.chdir('..')\n    return {NOISE} / n"
    model = f"import os\nos.chdir('data')\ndef f(rng, n):\n{trial}"
    folder({"sim.py": model, "data/file": ""})
    assert verdicts(cli("study.toml", "--model", "sim.py:f", "--jobs", jobs, out=Path("here"))) == ["holds"]
    assert (Path.cwd(), (tmp_path / "here" / "index.html").exists()) == (tmp_path, True)


def test_so_may_a_function_from_python(folder, tmp_path):
    folder({})
    check_study("study.toml", model=lambda rng, n: os.chdir("..") or rng.random())
    assert Path.cwd() == tmp_path


def test_the_thread_limit_reaches_a_library_that_the_trial_loads(folder):
    model = (
        "def f(rng, n):\n    import sklearn.ensemble, threadpoolctl\n    pools = threadpoolctl.threadpool_info()\n"
        "    assert 'openmp' in [pool['user_api'] for pool in pools]\n"
        "    return max(pool['num_threads'] for pool in pools)"
    )
    folder({"sim.py": model, "study.toml": "exact = true\nsweep.n = [1]\nclaims = [{ at_most = 1 }]"})
    environment = os.environ | {"OMP_NUM_THREADS": "4"}
    run = subprocess.run(
        command("--model", "sim.py:f", "--jobs", 1), env=environment, capture_output=True, check=False
    )
    assert (run.returncode, b": holds." in run.stdout) == (0, True), run.stderr


@pytest.mark.mostly_long(every=2)
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_model_that_aborts_is_reported(cli, folder, jobs):
    folder({"sim.py": f"import os\ndef f(rng, n):\n    return os._exit(6) if n == 64 else {NOISE} / n"})
    run = cli("study.toml", "--model", "sim.py:f", "--jobs", jobs)
    assert (run.status, "f at n=64 failed: its worker died" in run.stderr) == (2, True)


@pytest.mark.long
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_abort_prints_no_dump(folder, jobs, monkeypatch):
    monkeypatch.delenv("PYTHONFAULTHANDLER", raising=False)
    folder({"sim.py": f"import os\ndef f(rng, n):\n    return os.abort() if n == 64 else {NOISE} / n"})
    run = subprocess.run(
        command("--model", "sim.py:f", "--jobs", jobs), capture_output=True, text=True, check=False
    )
    assert (run.returncode, run.stderr.count("its worker died")) == (2, 1)
    assert not any(words in run.stderr for words in ("Fatal Python error", "most recent call"))


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_names_the_setting_that_was_running(folder, jobs):
    stuck = "    if n == 1024:\n        open('stuck', 'w').close()\n        time.sleep(600)\n"
    folder({"sim.py": f"import time\ndef f(rng, n):\n{stuck}    return {NOISE} / n"})
    with subprocess.Popen(
        command("--model", "sim.py:f", "--jobs", jobs),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not Path("stuck").exists() and run.poll() is None:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=60)[1]
    assert (run.returncode, "f at n=1024" in said, "Traceback" in said) == (130, True, False)


def test_running_out_of_memory_is_the_edge_of_the_region(cli, folder):
    model = "import numpy as np\ndef f(rng, n, d):\n    np.empty(2**55 * (n > 4096))\n    return rng.chisquare(d) / n"
    folder(
        {
            "sim.py": model,
            "study.toml": 'for_all = { n = [128, inf], d = [10, inf] }\nclaims = [{ rate = "d/n" }]',
        }
    )
    run = cli("study.toml", "--model", "sim.py:f")
    (check,) = run.checks
    assert (run.status, check["verdict"], check["details"]["region"]["n"]) == (0, "holds", [128, 4096])
    assert "would not fit in memory" in check["reason"]


@pytest.mark.parametrize("power", [0.25, 1])
def test_a_false_bound_does_not_hold_for_lack_of_memory(power):
    def model(rng, n, d):
        np.empty(2**55 * (n > 1024))
        return rng.gamma(100, 0.01) * n**power

    assert not check_bound(model, "1", for_all={"n": (128, inf), "d": (10, inf)})


@pytest.mark.parametrize("sizes", [[16, 10**12], {"from": 2**10, "to": 2**35}], ids=str)
def test_the_limit_on_a_size_needs_no_annotation(sizes):
    def takes_a_number(rng, n: float):
        return 1 / n

    study = {"sweep": {"n": sizes}, "exact": True, "claims": [{"at_most": "1"}]}
    with pytest.raises(InputError, match="at most 1,000,000,000"):
        check_study(study, model=lambda rng, n: pytest.fail("it ran"))
    assert check_study(study, model=takes_a_number)


def test_numpys_integers_are_integers():
    two, eight, sixteen = np.array([2, 8, 16])

    def model(rng, n, d=two):
        return rng.gamma(100, 0.01) * d / n

    region = {"n": (sixteen, inf)}
    assert check_bound(
        model, "k*d/n", for_all=region, constants={"k": two}, trials=eight, budget=eight, seed=two
    )
    assert check_study(
        {"sweep": {"n": 2 ** np.arange(4, 9)}, "claims": [{"rate": two}]}, model=model, trials=eight
    )
