"""Nothing in the output folder is ever lost."""

import errno
import json
import re
import shlex
import shutil
from html import unescape
from pathlib import Path

import pytest

from verify import check_study, rates
from verify.report.__main__ import main as redraw
from verify.results import folder

STUDY = 'model = "coins"\ntrials = 4\nsweep.n = [4, 8]\n[[claims]]\nid = "{}"\nquantity = "deviation"\nat_most = 9\n'
FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def study(tmp_path):
    def write(claim):
        path = tmp_path / f"{claim}.toml"
        path.write_text(STUDY.format(claim))
        return path

    return write


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".cells" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


def test_an_input_is_never_written_over(cli, refused, study):
    out = cli(study("a")).out
    before = contents(out)
    table = (
        "--measurements",
        out / "measurements.csv",
        "--value=deviation",
        "--along=n",
        "--bound=9",
        "--inequality",
    )
    assert "is this run's input" in refused(*table)
    assert contents(out) == before
    assert cli(*table, out=out / "again").status == 0


def test_a_counterexample_that_is_run_into_its_own_folder_stays(cli, study):
    path = study("a")
    path.write_text(
        path.read_text().replace("sweep.n = [4, 8]", "for_all.n = [4, inf]\nbudget = 1").replace("9", "-1")
    )
    (file,) = (cli(path).out / "counterexamples").iterdir()
    text = file.read_text()
    assert cli(file).checks[0]["verdict"] == "violated"
    assert file.read_text() == text


@pytest.mark.parametrize("has_report", [False, True])
def test_a_users_table_is_not_taken_for_ours_by_its_header(cli, refused, study, tmp_path, has_report):
    out = cli(study("a")).out if has_report else tmp_path
    (out / "measurements.csv").write_text("experiment,trial,loss,status\nmine,0,1.5,ok\n")
    assert "measurements.csv was not written by rfbounds" in refused(study("a"), out=out)
    assert "mine" in (out / "measurements.csv").read_text()


def test_a_figure_that_the_user_edited_is_kept(cli, study):
    figure = cli(study("a")).out / "figures" / "a.svg"
    edited = figure.read_bytes() + b"<!-- edited -->"
    figure.write_bytes(edited)
    assert "a.svg is your file" in cli(study("a")).stderr
    cli(study("b"))
    assert figure.read_bytes() == edited


def test_a_second_study_sets_the_first_aside_where_it_can_be_drawn_again(cli, study):
    first = contents(cli(study("a")).out)
    assert "set aside" not in cli(study("a")).stderr
    second = cli(study("b"))
    assert f"python -m verify.report {second.out / 'earlier' / '1'}" in second.stderr
    assert redraw([str(second.out / "earlier" / "1")]) == 0
    assert contents(second.out / "earlier" / "1") == first
    assert "earlier/2" in cli(study("a")).stderr


def test_a_folder_of_the_first_release_is_set_aside_too(cli, study, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copy(FORMAT_1 / "results.json", tmp_path / "out")
    (tmp_path / "out" / "measurements.csv").write_text("experiment,trial,n,status\n")
    before = contents(tmp_path / "out")
    assert contents(cli(study("a")).out / "earlier" / "1") == before


def test_the_rerun_command_has_its_own_folder_and_takes_names_that_begin_with_a_dash(
    study, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    study("-a")
    assert rates.main(["./-a.toml", "--jobs=1"]) == 0
    before = contents(tmp_path / "reports")
    command = unescape(re.search("Rerun: <code>(.*?)</code>", before["index.html"].decode())[1])
    assert rates.main([*shlex.split(command.removeprefix("python -m verify.rates")), "--jobs=1"]) == 0
    assert before.items() <= contents(tmp_path / "reports").items()
    assert json.loads((tmp_path / "reports/rerun-a/results.json").read_bytes())["checks"][0]["claim"] == "-a"


@pytest.mark.parametrize("writes", range(10))
def test_a_full_disk_leaves_the_old_report_whole(cli, study, monkeypatch, writes):
    out = cli(study("a")).out
    before, results = contents(out), check_study(study("b"))
    room, write = iter(range(writes)), folder.write_atomically

    def write_until_full(*args, **keys):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*args, **keys)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_atomically", write_until_full)
        with pytest.raises(OSError, match="No space"):
            results.write(out)
    assert contents(out) == before
    assert cli(study("b")).status == 0


def test_a_table_left_open_in_a_spreadsheet_does_not_cost_the_run(cli, study, monkeypatch):
    out, replace = cli(study("a")).out, Path.replace

    def as_on_windows(path, target):
        if target == out / "measurements.csv":
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        run = cli(study("b"), "--seed=1")
    assert (run.status, run.checks[0]["claim"]) == (0, "b")
    assert f"the new one is {out / 'measurements-2.csv'}" in run.stderr
    assert cli(study("b"), "--seed=1").status == 0
    assert (out / "measurements.csv").read_bytes() == (out / "measurements-2.csv").read_bytes()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_gets_its_report(cli, study, monkeypatch, code):
    def flock(*args):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    monkeypatch.setattr(folder, "LOCK_SECONDS", 0.1)
    run = cli(study("a"))
    assert (run.status, (run.out / "index.html").exists()) == (0, True)
