"""Files of each released format stay usable. The files in the format-N folders are never edited."""

import json
import shutil
from pathlib import Path

import pytest
from markupsafe import escape

from verify.report.__main__ import main as redraw

FORMAT_1 = Path(__file__).parent / "format-1"


def test_stored_results_are_drawn_whole(tmp_path):
    stored = Path(shutil.copy(FORMAT_1 / "results.json", tmp_path))
    assert redraw([str(tmp_path), "--jobs", "1"]) == 0
    page, results = (tmp_path / "index.html").read_text(encoding="utf-8"), json.loads(stored.read_bytes())
    assert all(f'id="{claim["id"]}"' in page for claim in results["claims"])
    assert all(escape(check["reason"]) in page for check in results["checks"])
    assert all(escape(claim["note"]) in page for claim in results["claims"])
    assert "<dt>Variance</dt>" in page
    assert page.count("data-verdict=") == len(results["checks"])
    assert page.index("Our own checks") < page.index('id="attention.baseline"')
    assert "--claims variance.noise --seed 0 --out=reports/rerun-variance-noise" in page
    assert stored.read_bytes() == (FORMAT_1 / "results.json").read_bytes()


@pytest.mark.parametrize("name", ["search", "table", "data", "witness", "function", "means"])
def test_every_kind_of_stored_results_opens_whole(tmp_path, name):
    stored = Path(shutil.copy(FORMAT_1 / f"results-{name}.json", tmp_path / "results.json"))
    assert redraw([str(tmp_path), "--jobs", "1"]) == 0
    page, results = (tmp_path / "index.html").read_text(encoding="utf-8"), json.loads(stored.read_bytes())
    assert all(f'id="{claim["id"]}"' in page for claim in results["claims"])
    assert all(escape(check["reason"]) in page for check in results["checks"])
    assert page.count("data-verdict=") == len(results["checks"])
    assert list((tmp_path / "figures").glob("*.svg"))


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("search", ["violated", "holds", "holds", "holds"]),
        *((name, ["violated"]) for name in ("counterexample", "witness", "function")),
    ],
)
def test_a_stored_study_keeps_its_verdicts(cli, name, verdicts):
    assert [check["verdict"] for check in cli(FORMAT_1 / f"study-{name}.toml").checks] == verdicts


def test_a_stored_study_runs(cli):
    run = cli(FORMAT_1 / "study.toml")
    assert (run.status, len(run.checks)) == (0, 10)
    assert len({check["claim"] for check in run.checks if check["verdict"] == "holds"}) == 5
