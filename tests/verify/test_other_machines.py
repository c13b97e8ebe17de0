"""Memory limits as schedulers set them, closed pipes, and the ways in which Windows differs."""

import io
import os
import subprocess
import sys

import pytest

from rfbounds import Problem
from verify import check_assumptions, check_rate, check_study
from verify.running import memory


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu:/other\n4:cpuacct,memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("0::/", "memory.max"),
    ],
)
def test_the_limit_of_a_group_above_the_process_counts(tmp_path, monkeypatch, membership, file):
    (tmp_path / file).parent.joinpath("step_0").mkdir(parents=True)
    (tmp_path / file).write_text("123000000\n")
    (tmp_path / file).parent.joinpath("step_0", "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    assert memory.for_all_processes.__wrapped__() == 123_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")
def test_a_study_too_large_for_ulimit_is_refused(tmp_path):
    (tmp_path / "study.toml").write_text(
        'problem = { m = 12000, d = 8 }\nsweep.n = [12000]\nclaims = { quantity = "min_norm", at_most = 1 }'
    )
    limits = "ulimit -v 3000000; OPENBLAS_NUM_THREADS=1"
    command = f"{limits} '{sys.executable}' -m verify.rates study.toml --jobs 1 --dry-run"
    run = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 2, run.stderr
    assert float(run.stderr.split("but there is ")[1].split(" GB")[0]) < 3.3


def into_a_closed_pipe(folder, *arguments, stderr=subprocess.PIPE):
    """As `rfbounds ... | head` finds it once head has its lines."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as stdout:
        command = [sys.executable, "-m", "verify.rates", *arguments]
        return subprocess.run(command, cwd=folder, stdout=stdout, stderr=stderr, check=False)


@pytest.mark.mostly_long(every=2)
@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
@pytest.mark.parametrize(("bound", "status", "stderr"), [(9, 0, subprocess.PIPE), (-9, 1, subprocess.STDOUT)])
def test_a_closed_pipe_costs_neither_the_report_nor_the_exit_status(tmp_path, bound, status, stderr):
    (tmp_path / "study.toml").write_text(
        f'model = "coins"\nsweep.n = [5]\nclaims = {{ quantity = "deviation", at_most = {bound} }}'
    )
    run = into_a_closed_pipe(tmp_path, "study.toml", "--jobs", "1", stderr=stderr)
    assert (tmp_path / "reports" / "index.html").exists()
    assert run.returncode == status


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
@pytest.mark.parametrize("arguments", [["--library"], ["--library", "zou", "--print"]])
def test_a_listing_into_a_closed_pipe_is_no_error(tmp_path, arguments):
    run = into_a_closed_pipe(tmp_path, *arguments)
    assert (run.returncode, run.stderr) == (0, b"")


def test_results_print_to_a_cp1252_stream(monkeypatch):
    coins = {
        "model": "coins",
        "title": "ζ ≤ 误",
        "sweep": {"n": [4]},
        "claims": {"quantity": "deviation", "at_most": 9},
    }
    results = [
        check_rate([1, 2, 4, 8], [8, 4, 2, 1], "1/n"),
        check_study(coins),
        check_assumptions(Problem(n=8, m=4, d=4)),
    ]
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    print(*results)
    text = stream.buffer.getvalue().decode("cp1252")
    assert all(words in text for words in ("n -> inf", r"zeta <= \u8bef", "gamma0 r' Tr Sigma < 1"))


@pytest.mark.parametrize("path", [r"data\train.csv", r"C:\Users\me\set.csv"])
def test_a_windows_path_in_double_quotes_gets_a_hint(refused, tmp_path, path):
    (tmp_path / "study.toml").write_text(f'[data]\npath = "{path}"\n')
    assert "in single quotes" in refused(tmp_path / "study.toml")
