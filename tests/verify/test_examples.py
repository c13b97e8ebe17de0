import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
VERDICTS = {
    "first_study": ["holds"],
    "wrong_bound": ["violated"],
    "tail_averaging": ["holds"] * 2,
    "bach_moulines": ["holds"] * 3,
    "averaging": ["holds", "holds", "violated"],
    "zou": ["holds", "holds"],
    "own_data": ["holds"],
    "least_squares": ["holds", "holds"],
}


@pytest.mark.long
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_study(cli, path):
    model = path.with_suffix(".py")
    result = cli(path, *(["--model", f"{model}:simulate"] if model.exists() else []))
    assert [check["verdict"] for check in result.checks] == VERDICTS[path.stem]
    assert result.status == ("violated" in VERDICTS[path.stem])


def test_table_of_measurements(cli):
    result = cli(
        "--measurements", EXAMPLES / "runs.csv", "--value=risk", "--along=n", "--bound=d/n", "--group=d"
    )
    assert [check["verdict"] for check in result.checks] == ["holds", "holds"]


@pytest.mark.parametrize(
    ("name", "printed"), [("monte_carlo", ["holds (tight)", "violated"]), ("own_learner", ["2 hold"])]
)
def test_script(capsys, name, printed):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    output = capsys.readouterr().out
    assert all(text in output for text in printed)
