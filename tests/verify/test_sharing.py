"""What a run writes can be sent on: it names no local path, and its files work where they are."""

import json
import shlex
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from verify import check_study
from verify.report.__main__ import main as redraw

ON_DATA = """\
trials = 8
budget = 1
[data]
path = {path!r}
target = 0
profile = false
[problem]
m = 4
[for_all]
n = [8, 64]
[[claims]]
at_most = "1e-9"
"""


@pytest.fixture(params=["home", "elsewhere"])
def private(request, tmp_path, monkeypatch):
    """A folder whose path has the user's name, seen from another working folder."""
    folder = tmp_path / "alice" / "project"
    folder.mkdir(parents=True)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder.parent if request.param == "home" else tmp_path / "other"))
    np.savetxt(folder / "table.csv", np.random.default_rng(0).standard_normal((40, 3)), delimiter=",")
    return folder


def leaks(out):
    shared = (out / name for name in ("index.html", "results.json", "measurements.csv", "verdicts.tex"))
    return [
        path.name for path in shared if any(word in path.read_text("utf-8") for word in ("alice/", "pytest-"))
    ]


def test_a_study_with_a_model_and_paths_among_its_settings(cli, private):
    (private / "sim.py").write_text(
        "def f(rng, n, file: str):\n    return rng.random() * len(open(file).read())"
    )
    inner = f"cases.file = [{str(private / 'table.csv')!r}]\nfor_all.n = [1, 4]\nclaims = [{{ at_most = 1 }}]"
    (private / "inner.toml").write_text(inner)
    (private / "study.toml").write_text(f"include = [{str(private / 'inner.toml')!r}]")
    run = cli(private / "study.toml", "--model", f"{private / 'sim.py'}:f")
    assert ([check["verdict"] for check in run.checks], leaks(run.out)) == (["violated"], [])
    (printed,) = (line for line in run.stdout.splitlines() if line.startswith("To replay"))
    (file,) = run.out.glob("counterexamples/*.toml")
    assert not any(word in file.read_text("utf-8") for word in ("alice/", "pytest-"))
    assert "--path" in file.read_text("utf-8")
    again = cli(*shlex.split(printed)[7:], out=run.out.parent / "again")
    assert (again.status, again.stderr.count("error")) == (1, 0)


@pytest.mark.parametrize("private", ["home"], indirect=True)
def test_the_way_to_a_data_set_does_not_name_the_user(cli, private):
    (private / "study.toml").write_text(ON_DATA.format(path="table.csv"))
    (file,) = cli(private / "study.toml").out.glob("counterexamples/*.toml")
    assert 'path = "~/project/table.csv"' in file.read_text("utf-8")


def test_a_table(cli, private):
    shutil.copy(Path(__file__).parent / "cases" / "lost.csv", private)
    run = cli("--measurements", private / "lost.csv", "--value", "loss", "--along", "n", "--bound", "1/n")
    assert (run.status, leaks(run.out)) == (0, [])


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_counterexample_on_a_data_set_runs_from_where_it_is_written(cli, private, tmp_path, is_absolute):
    path = str(private / "table.csv") if is_absolute else "table.csv"
    (private / "study.toml").write_text(ON_DATA.format(path=path))
    out = cli(private / "study.toml").out
    assert (leaks(out), redraw([str(out), "--jobs", "1"])) == ([], 0)
    (file,) = out.glob("counterexamples/*.toml")
    assert [check["verdict"] for check in cli(file, out=tmp_path / "again").checks] == ["violated"]


@pytest.mark.parametrize("private", ["home"], indirect=True)
def test_the_stored_command_runs_again(cli, private):
    (private / "study.toml").write_text(ON_DATA.format(path="table.csv"))
    first = cli(private / "study.toml")
    command = json.loads((first.out / "results.json").read_bytes())["study"]["command"]
    assert cli(*shlex.split(command)[3:]).checks == first.checks


def test_the_latex_table_compiles_with_any_sign_in_a_title(program, tmp_path):
    letters = map(chr, [*range(0x391, 0x3F6), *range(0x2010, 0x2C00), 0x1D53C, 0x1F600])
    signs = "".join(each for each in letters if "COPTIC" not in unicodedata.name(each, "COPTIC"))
    titles = ["x⊤y ≪ ⌊n⌋ ∀n → ∞", *(" ".join(signs[i : i + 40]) for i in range(0, len(signs), 40))]
    claims = [{"title": title, "at_most": 2} for title in titles]
    table = check_study(
        {"sweep": {"n": [1]}, "exact": True, "claims": claims}, model=lambda rng, n: 1
    ).to_latex()
    assert all(command in table for command in (r"$\top$", r"$\ll$", r"$\lfloor$", r"$\forall$", r"$\to$"))
    document = (
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{table}\\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, [line for line in run.stdout.splitlines() if line.startswith(b"!")]


def exported(cli, tmp_path, model, study):
    (tmp_path / "sim.py").write_text(model)
    (tmp_path / "study.toml").write_text(study)
    out = cli(tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:f").out
    return {path.stem: pd.read_csv(path) for path in out.glob("figures/*.csv")}


def test_a_figures_numbers_stand_beside_the_setting_at_which_they_were_measured(cli, tmp_path):
    study = "exact = true\nfor_all = { n = [4, inf], g = [0.5, 0] }\nclaims = [{ id = 'c', rate = '1/n' }]"
    tables = exported(cli, tmp_path, "def f(rng, n, g):\n    return 1 / (n * g)", study)
    cells = tables["c"].dropna(subset="ratio to the bound")
    assert (cells["g"] != cells["centre of the cell in g"]).any()
    assert cells["ratio to the bound"].tolist() == pytest.approx((1 / cells["g"]).tolist())
    path = tables["c_curve"].query("role == 'measured'")
    assert path["y"].tolist() == pytest.approx((1 / (path["n"] * path["g"])).tolist())


def test_a_figure_of_ranked_settings_exports_the_settings(cli, tmp_path):
    study = "exact = true\nfor_all = { a = [1, 5], b = [1, 3] }\nclaims = [{ id = 'c', at_most = 100 }]"
    ranked = exported(cli, tmp_path, "def f(rng, a: int, b: int):\n    return a * b", study)["c_curve"]
    ranked = ranked.query("role == 'measured'")
    assert ranked["x"].tolist() == [1, 2, 3, 4, 5]
    assert ranked["y"].tolist() == (ranked["a"] * ranked["b"]).tolist()


def test_two_paths_with_one_name_are_each_replayed(cli, tmp_path):
    for folder, number in (("a", 1), ("b", 5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.txt").write_text(str(number))
    (tmp_path / "sim.py").write_text(
        "def f(rng, n, top: str, bottom: str):\n    return int(open(top).read()) / int(open(bottom).read())"
    )
    problem = f"problem = {{ top = '{tmp_path}/b/x.txt', bottom = '{tmp_path}/a/x.txt' }}"
    (tmp_path / "study.toml").write_text(
        f"exact = true\n{problem}\nfor_all = {{ n = [1, 3] }}\nclaims = [{{ at_most = 2 }}]"
    )
    run = cli(tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:f")
    (printed,) = (line for line in run.stdout.splitlines() if line.startswith("To replay"))
    assert cli(*shlex.split(printed)[7:-1], out=tmp_path / "again").checks[0]["details"]["ratio"] == 2.5
