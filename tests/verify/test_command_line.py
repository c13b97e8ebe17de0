import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from verify.report.__main__ import main as redraw
from verify.study.reading import LIBRARY

SPECTRUM = LIBRARY / "talk" / "spectrum.toml"
SMALL = (SPECTRUM, "--preset", "quick", "--claims", "spectrum.lambda2")


def test_the_default_run_succeeds_and_says_where_the_report_is(talk):
    assert talk.run.returncode == 0
    assert talk.run.stdout.splitlines()[-1] == f"Report: {talk.out / 'index.html'}"
    assert "bias.rate" in talk.run.stdout
    assert "Measuring" in talk.run.stderr


def test_the_results_record_the_study(talk):
    assert (talk.results["format"], talk.results["seed"]) == (1, 0)
    assert talk.results["study"]["preset"]["name"] == "standard"
    assert {"python", "numpy", "rfbounds"} <= talk.results["versions"].keys()


def test_the_table_of_trials_reproduces_a_stored_mean(talk):
    check = next(check for check in talk.checks if check["claim"] == "variance.under")
    setting = {name: str(value) for name, value in check["settings"][-1].items()} | {"sampler": ""}
    with (talk.out / "measurements.csv").open(encoding="utf-8") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["experiment"] == "risk" and setting.items() <= row.items()
        ]
    values = [float(row["variance"]) for row in rows if int(row["trial"]) < check["trials"]]
    assert len(values) == check["trials"]
    assert sum(values) / len(values) == pytest.approx(check["plot"]["curves"][0]["y"][-1])


def test_a_claim_alone_on_one_worker_gives_the_same_numbers(talk, cli):
    alone = cli("--claims", "variance.noise,spectrum.lambda").checks
    assert alone == [check for check in talk.checks if check["claim"] in {c["claim"] for c in alone}]


def test_another_seed_gives_other_numbers(cli):
    assert cli(*SMALL).checks != cli(*SMALL, "--seed", 1).checks


def test_list_runs_nothing(cli):
    result = cli("--list")
    assert result.status == 0
    assert "bias.rate" in result.stdout
    assert not result.out.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--claims", "bias.rat3"), "did you mean 'bias.rate'"),
        (("--claims", " ,"), "names no claim"),
        (("--preset", "huge"), "'huge'"),
        (("--model", "sim.py:simulate"), "--model needs a study file"),
        (("--seed", "-1"), "at least 0, got '-1'"),
        (("--jobs", "0"), "at least 1, got '0'"),
    ],
)
def test_bad_arguments_get_one_line(refused, arguments, message):
    assert message in refused(*arguments)


def test_an_unwritable_folder_is_refused_before_any_work(refused, tmp_path):
    (tmp_path / "file").touch()
    assert "choose another --out" in refused(*SMALL, out=tmp_path / "file" / "out")


@pytest.mark.parametrize("name", ["index.html", "results.json", "measurements.csv"])
def test_a_file_of_the_users_is_never_replaced(refused, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in refused(*SMALL, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_rerun_removes_its_stale_figures_and_keeps_other_files(cli):
    figures = cli(*SMALL).out / "figures"
    (figures / "mine.svg").write_text("<svg/>")
    cli(SPECTRUM, "--preset", "quick", "--claims", "spectrum.lambda1")
    assert {path.name.split("_")[0] for path in figures.glob("[!.]*")} == {"mine.svg", "spectrum-lambda1"}


def test_the_console_script_is_not_hidden_by_a_users_own_verify_py(tmp_path):
    (tmp_path / "verify.py").write_text("raise SystemExit('the wrong verify')")
    command = [Path(sys.executable).with_name("rfbounds"), *SMALL, "--jobs", "2"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, encoding="utf-8", check=False)
    assert run.returncode == 0, run.stderr
    assert json.loads((tmp_path / "reports/results.json").read_bytes())["study"]["command"].startswith(
        "rfbounds "
    )


def test_a_contradiction_exits_1(cli, tmp_path):
    (tmp_path / "study.toml").write_text('expect = "violated"\n' + SPECTRUM.read_text("utf-8"), "utf-8")
    result = cli(tmp_path / "study.toml", *SMALL[1:])
    assert result.status == 1
    assert "The study expected the verdict violated." in result.stdout


def test_the_report_is_drawn_again_from_the_results_alone(cli):
    out = cli(*SMALL).out
    page = (out / "index.html").read_bytes()
    (out / "index.html").unlink()
    (out / "measurements.csv").unlink()
    assert redraw([str(out)]) == 0
    assert (out / "index.html").read_bytes() == page


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "not an rfbounds results file"),
        (json.dumps({"format": 99}), "upgrade"),
        ('{"format": 1}', "damaged"),
    ],
)
def test_redrawing_refuses_what_it_cannot_read(tmp_path, capsys, content, message):
    (tmp_path / "results.json").write_text(content)
    assert redraw([str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
