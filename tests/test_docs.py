import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from verify import check_study, rates
from verify.study import schema
from verify.study.reading import Reader

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


@pytest.mark.long
@pytest.mark.parametrize("page", ["guide.md", "python.md", "search.md", "theory.md", "lemmas.md"])
def test_the_python_in_the_docs_runs(page):
    code = blocks(page, "python")
    assert code
    exec("\n".join(code), {})


def test_the_readme_opens_with_a_lemma_and_what_it_prints(capsys, tmp_path):
    _, *arguments = shlex.split(blocks("../README.md", "sh")[0])
    rates.main([*arguments, f"--out={tmp_path}"])
    assert capsys.readouterr().out.startswith(blocks("../README.md", "text")[0])


def test_the_guide_shows_the_examples_as_they_are():
    guide = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
    assert [path.name for path in (ROOT / "examples").glob("*.toml") if path.name not in guide] == []
    for name in ("averaging.py", "averaging.toml"):
        assert (ROOT / "examples" / name).read_text(encoding="utf-8") in guide


@pytest.mark.long
def test_the_readme_shows_what_its_example_prints(capsys):
    """How far a search goes depends on the model's cost, so that is stated here, as on an idle machine."""
    cost = "error.cost = lambda n, d: 5e-4 + n * d * (1e-8 + d * 3e-11) + d**3 * 3e-10\n"
    exec(blocks("../README.md", "python")[0].replace("found =", f"{cost}found =", 1), {})
    shown, printed = blocks("../README.md", "text")[1].splitlines(), capsys.readouterr().out.splitlines()
    assert printed[:2] == shown[:2]
    assert [line for line in printed if line.startswith(("At ", "Repair"))] == [
        line for line in shown if line.startswith(("At ", "Repair"))
    ]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], file


def test_the_study_of_several_parts_runs_as_it_says():
    results = check_study(tomllib.loads(blocks("study-files.md", "toml")[1]))
    assert [check["verdict"] for check in results.checks] == ["holds", "violated"]
    (claim,) = results.record["claims"]
    assert (len(claim["figures"]), len(claim["tables"][0]["rows"])) == (1, 5)


def test_every_key_of_a_study_file_is_documented():
    page = (ROOT / "docs" / "study-files.md").read_text("utf-8")
    sections = (schema.StudySpec, schema.ClaimSpec, schema.FigureSpec, schema.TableSpec)
    keys = {key for section in sections for key in section.model_fields}
    assert {key for key in keys if not re.search(rf"`[\[\w.]*\b{key}\b", page)} == set()


def test_the_mnist_study_in_the_docs_is_valid(tmp_path):
    (tmp_path / "study.toml").write_text(blocks("library.md", "toml")[0], encoding="utf-8")
    assert len(Reader().read(tmp_path / "study.toml").layout) == 1


def commands():
    pages = ("data.md", "guide.md", "theory.md", "library.md", "running.md", "tables.md")
    lines = (line for page in pages for block in blocks(page, "sh") for line in block.splitlines())
    return [line.split(" > ")[0] for line in lines if line.startswith("rfbounds ")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the pages name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    rng = np.random.default_rng(0)
    wine = pd.DataFrame(rng.standard_normal((120, 3)), columns=list("abc"))
    wine.assign(quality=wine["a"] + rng.standard_normal(120)).to_csv("wine.csv", index=False)
    runs = [
        (n, n, zeta, n**zeta * (1 + n**-0.5) * rng.lognormal(0, 0.01))
        for zeta in (0, 0.5)
        for n in (8, 16, 32, 64, 128) * 20
    ]
    pd.DataFrame(runs, columns=["n", "m", "zeta", "risk"]).to_csv("runs.csv", index=False)


@pytest.mark.long
@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("command", commands())
def test_the_commands_in_the_docs_run(command):
    """Those that are long, need a cluster, or are run by the examples' own tests are only planned."""
    _, *arguments = shlex.split(command, comments=True)
    is_planned = {"--scheduler", "--model"} & {*arguments} or arguments in (
        ["--samplers"],
        ["--library", "zou"],
        ["--library", "all"],
    )
    assert rates.main([*arguments, "--dry-run"] if is_planned else arguments) == 0


@pytest.mark.usefixtures("folder")
def test_the_snippets_on_data_run():
    names = {}
    exec("\n".join(blocks("data.md", "python")), names)
    assert names["data"].columns == ("a", "b", "c")
    Path("data.toml").write_text(blocks("data.md", "toml")[0], "utf-8")
    assert rates.main(["data.toml", "--dry-run"]) == 0
