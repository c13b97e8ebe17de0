"""Nothing is measured twice, and nothing is lost."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
import pytest

from rfbounds import Problem, empirics
from rfbounds.empirics import decomposition, draw
from verify.models.builtin import _risk as risk
from verify.running import execute, store
from verify.running.cells import Cell, EachTrial, Experiment, Query, Setting
from verify.running.columns import Cost, Failed

STUDY = """\
trials = {trials}
[problem]
m = {m}
d = 8
[sweep]
n = [64, 128, 256, 512]
[cases]
zeta = [0, 0.5]
[[claims]]
quantity = "bias"
shape = "decreasing"
[[claims]]
quantity = "V1"
at_most = "1"
"""


@pytest.fixture
def study(tmp_path):
    def write(trials=6, m=8, before=""):
        (tmp_path / "study.toml").write_text(STUDY.format(trials=trials, m=m) + before)
        return tmp_path / "study.toml"

    return write


@pytest.fixture
def draws(monkeypatch):
    """The (n, trial) of every draw of the features."""
    seen = []
    monkeypatch.setattr(
        risk,
        "Draw",
        lambda p, seed, trial, more: seen.append((p.n, trial)) or draw.Draw(p, seed, trial, more),
    )
    return seen


def outputs(out):
    return [(out / name).read_bytes() for name in ("results.json", "measurements.csv", "index.html")]


def cells(out):
    return sorted(out.glob(".cells/*/*.json"))


def start(path, out):
    command = [sys.executable, "-m", "verify.rates", path, "--out", out, "--jobs", "2"]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def test_claims_and_cases_share_each_draw(cli, study, draws):
    cli(study())
    assert sorted(draws) == [(n, trial) for n in (64, 128, 256, 512) for trial in range(6)]


def test_nothing_is_decomposed_unless_it_is_needed(monkeypatch):
    monkeypatch.setattr(draw, "eigensystem", lambda *arguments: pytest.fail("decomposed"))
    problem = Problem(n=9, m=4, d=4)
    assert empirics.decompose(problem, 2, parts=["bias", "variance", "B3"]).bias.mean > 0
    assert empirics.decompose(problem, 2, parts=["V3"], noise_draws=8).V3.mean > 0


def test_memory_does_not_hold_the_samples(monkeypatch):
    monkeypatch.setattr(draw, "KEPT_ENTRIES", 1000)
    tracemalloc.start()
    empirics.decompose(Problem(n=50_000, m=128, d=4), 1, parts="excess")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 50_000 * 128 / 4


def test_more_trials_reuse_the_earlier_ones(cli, study, draws, tmp_path):
    cli(study(trials=6))
    draws.clear()
    extended = cli(study(trials=8)).out
    assert {trial for _, trial in draws} == {6, 7}
    assert outputs(extended) == outputs(cli(study(trials=8), out=tmp_path / "fresh").out)


@pytest.mark.parametrize("change", ["setting", "seed", "source", "data"])
def test_a_change_never_reuses_a_stale_cell(cli, study, draws, tmp_path, monkeypatch, change):
    table, section = (
        np.random.default_rng(0).standard_normal((30, 9)),
        '[data]\npath = "t.npy"\ntarget = 0\nprofile = false\n',
    )
    np.save(tmp_path / "t.npy", table)
    cli(study(before=section))
    draws.clear()
    if change == "source":
        monkeypatch.setattr(store, "source_digest", lambda: "edited")
    table[0, 1] += change == "data"
    np.save(tmp_path / "t.npy", table)
    cli(study(m=8 + (change == "setting"), before=section), "--seed", int(change == "seed"))
    assert len({pair for pair in draws if pair[1] < 6}) == 24


def test_the_key_covers_the_code_that_measures_and_not_the_reports(tmp_path):
    def digest_after_editing(file):
        with (tmp_path / file).open("a") as source:
            source.write("# edited\n")
        code = "from verify.running.fingerprint import source_digest; print(source_digest())"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    for package in ("rfbounds", "verify"):
        shutil.copytree(Path(__file__).parents[2] / package, tmp_path / package)
    files = (
        "verify/report/figures.py",
        "verify/verdicts/rate.py",
        "verify/models/builtin/_risk.py",
        "rfbounds/empirics/sgd.py",
    )
    colours, rules, model, numerics = map(digest_after_editing, files)
    assert colours == rules
    assert len({rules, model, numerics}) == 3


def test_a_damaged_cell_is_recomputed_with_a_warning(cli, study):
    out = cli(study()).out
    before, victim = outputs(out), cells(out)[0]
    victim.write_text(victim.read_text().replace("true", "false"))
    assert "is damaged" in cli(study(), "--dry-run").stderr
    assert victim.exists()
    assert "is damaged" in cli(study()).stderr
    assert outputs(out) == before


def test_a_full_disk_stops_the_run_and_keeps_what_is_stored(cli, study, monkeypatch, tmp_path):
    def fsync(descriptor):
        if len(cells(tmp_path / "out")) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(store, "UNSAVED_SECONDS", 0)
        patch.setattr(os, "fsync", fsync)
        stopped = cli(study())
    assert (stopped.status, "No space left" in stopped.stderr) == (2, True)
    resumed = cli(study())
    assert "reusing 2 stored cells" in resumed.stderr
    assert outputs(resumed.out) == outputs(cli(study(), out=tmp_path / "fresh").out)


@pytest.mark.long
@pytest.mark.drawn
@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_and_kill_then_two_runs_at_once_end_like_an_unbroken_run(cli, study, tmp_path):
    path, out = study(trials=64, m=128), tmp_path / "broken"
    for sent, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        stored = len(cells(out))
        with start(path, out) as run:
            while len(cells(out)) == stored and run.poll() is None:
                time.sleep(0.01)
            os.killpg(run.pid, sent)
            assert "Traceback" not in run.communicate()[1]
        assert run.returncode == status
    for run in [start(path, out), start(path, out)]:
        assert "reusing" in run.communicate()[1]
        assert run.returncode == 0
    assert outputs(out) == outputs(cli(path).out)


@pytest.mark.long
def test_workers_end_with_a_killed_parent(study, tmp_path):
    with start(study(trials=640, m=128), tmp_path / "out") as run:
        while not cells(tmp_path / "out") and run.poll() is None:
            time.sleep(0.01)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        try:
            run.communicate(timeout=60)  # its pipes close only when every child has ended
        finally:
            for child in filter(psutil.Process.is_running, children):
                child.kill()
    assert len(children) >= 2


def test_running_out_of_memory_is_not_a_contradiction(cli, study, monkeypatch):
    monkeypatch.setitem(decomposition.QUANTITIES, "bias", lambda paths: np.empty(2**59))
    run = cli(study())
    assert (run.status, "Traceback" in run.stderr, "ran out of memory" in run.stderr) == (2, False, True)


def test_one_failing_cell_does_not_lose_the_others(cli, study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(decomposition.QUANTITIES, "bias", lambda paths: 1 / (paths.problem.n - 512))
        broken = cli(study())
    assert broken.status == 1
    assert "n=512" in broken.stderr
    assert "Traceback" in broken.stderr
    assert "ZeroDivisionError" in broken.checks[-1]["reason"]
    assert "holds" not in {check["verdict"] for check in broken.checks}
    mended = cli(study())
    assert (mended.status, "reusing 3 stored cells" in mended.stderr) == (0, True)


def test_a_cell_that_kills_its_worker_fails_alone():
    def run(queries, seed, trial):
        return [{"y": 1.0}] if trial != 1 else os._exit(1)

    experiment = Experiment("fatal", EachTrial(run))
    work = [Cell(experiment, (Query(Setting(), ("y",)),), range(k, k + 1), Cost(0)) for k in range(6)]
    columns = {
        done.cell.trials[0]: done.columns[0]["y"] for done in execute.execute(work, 0, 2, keep_going=True)
    }
    assert isinstance(columns.pop(1).failures[1], Failed)
    assert {trial: column.values.item() for trial, column in columns.items()} == dict.fromkeys(
        (0, 2, 3, 4, 5), 1.0
    )


def test_a_dry_run_forecasts_and_writes_nothing(cli, study, draws):
    result = cli(study(), "--dry-run")
    assert (result.status, draws, result.out.exists()) == (0, [], False)
    assert "risk at n=512" in result.stdout
    assert " MB on 1 worker" in result.stdout
