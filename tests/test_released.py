"""All that release 0.1.0 documented still works. Its pages and examples in released/ are never edited."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from verify import rates
from verify.report.__main__ import main as redraw

RELEASE = Path(__file__).parent / "released" / "0.1.0"
VERDICTS = {
    "first_study": ["holds"],
    "wrong_bound": ["violated"],
    "tail_averaging": ["holds"] * 2,
    "bach_moulines": ["holds"] * 3,
    "own_data": ["holds"],
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (RELEASE / "docs" / page).read_text("utf-8"), re.DOTALL)


def commands():
    lines = [
        line
        for page in sorted((RELEASE / "docs").iterdir())
        for b in blocks(page.name, "sh")
        for line in b.split("\n")
    ]
    return [
        line.removeprefix("python -m verify.rates ")
        for line in lines
        if line.startswith("python -m verify.rates")
    ]


def verdicts(*arguments):
    status = rates.main([*arguments, "--out", "out"])
    return status, [check["verdict"] for check in json.loads(Path("out/results.json").read_bytes())["checks"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the pages name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASE / "examples", "examples")
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 3))
    pd.DataFrame(X, columns=list("abc")).assign(quality=X[:, 0] + rng.standard_normal(120)).to_csv(
        "wine.csv", index=False
    )
    runs = [(n, n, zeta, n**zeta * rng.lognormal(0, 0.1)) for zeta in (0, 0.5) for n in (8, 16, 32, 64) * 20]
    pd.DataFrame(runs, columns=["n", "m", "zeta", "risk"]).to_csv("runs.csv", index=False)


@pytest.mark.parametrize("name", VERDICTS)
def test_example_study(name):
    assert verdicts(f"examples/{name}.toml") == (int("violated" in VERDICTS[name]), VERDICTS[name])


@pytest.mark.parametrize(
    ("name", "printed"), [("monte_carlo", ["holds (tight)", "violated"]), ("own_learner", ["2 hold"])]
)
def test_example_script(capsys, name, printed):
    runpy.run_path(f"examples/{name}.py")
    output = capsys.readouterr().out
    assert all(text in output for text in printed)


@pytest.mark.parametrize("page", ["python.md", "predictions.md", "kernels.md", "data.md"])
def test_python_snippets(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names.keys() & {"results", "problem", "fast", "data"}


@pytest.mark.parametrize("command", commands())
def test_command(command):
    arguments = shlex.split(command, comments=True)
    if "--scheduler" in arguments or arguments == [
        "--samplers"
    ]:  # a cluster that is not there, and a long run
        assert rates.main([*arguments, "--dry-run"]) == 0
        return
    assert rates.main(arguments) == 0
    assert redraw([str(next(Path("reports").rglob("results.json")).parent)]) == 0


def test_study_snippets():
    Path("mnist.toml").write_text(blocks("claims.md", "toml")[0], "utf-8")
    assert verdicts("mnist.toml") == (0, ["holds"])
    Path("cases.toml").write_text("".join(blocks("guide.md", "toml")[:2]), "utf-8")
    status, found = verdicts("cases.toml")
    assert (status, len(found)) == (0, 4)
    Path("data.toml").write_text(blocks("data.md", "toml")[0], "utf-8")
    assert rates.main(["data.toml", "--dry-run"]) == 0


def test_every_documented_key_and_quantity():
    page = (RELEASE / "docs" / "study-files.md").read_text("utf-8")
    table = page.split("measured quantities:")[1].split("\n\n")[1]
    names = [name for row in table.split("\n")[2:] for name in re.findall("`(.*?)`", row.split(" | ")[0])]
    claims = "".join(f'[[claims]]\nquantity = "{name}"\nat_most = 1e9\n' for name in names)
    Path("all.toml").write_text(
        'format = 1\nseed = 3\ntrials = 4\nnote = ""\ndata = {path = "wine.csv", target = "quality", profile = false}\n'
        '[problem]\nm = 4\nactivation = "tanh"\ntarget = "labels"\ngamma0 = 0.1\nzeta = 0.5\ntau = 0\n'
        'init = "min-norm"\ninit_noise = 0.5\noutput = "tail"\ntail = 0.3\n'
        'batch = 1\nepochs = 1\nmomentum = 0\nsampler = "iid"\n'
        f"noise_draws = 2\ncovariance_samples = 50\n[sweep]\nn = [20]\nto_zero = false\n{claims}",
        "utf-8",
    )
    status, found = verdicts("all.toml")
    assert (status, len(found)) == (0, len(names))
    assert len(names) == 18
