import re
import tomllib
from pathlib import Path

import pytest

from verify import check_study
from verify.study import schema
from verify.study.reading import Reader

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


@pytest.mark.parametrize("page", ["python.md", "predictions.md", "kernels.md"])
def test_the_python_in_the_docs_runs(page):
    code = blocks(page, "python")
    assert code
    exec("\n".join(code), {})


def test_the_guide_shows_the_examples_as_they_are():
    examples = {path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob("*.toml")}
    assert examples <= set(blocks("guide.md", "toml"))
    for name in ("averaging.py", "least_squares.py"):
        assert (ROOT / "examples" / name).read_text(encoding="utf-8") in blocks("guide.md", "python")


def test_the_study_of_several_parts_runs_as_it_says():
    results = check_study(tomllib.loads(blocks("study-files.md", "toml")[1]))
    assert [check["verdict"] for check in results.checks] == ["holds", "violated"]
    (claim,) = results.record["claims"]
    assert (len(claim["figures"]), len(claim["tables"][0]["rows"])) == (1, 5)


def test_every_key_of_a_study_file_is_documented():
    page = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("study-files.md", "report.md"))
    sections = (schema.StudySpec, schema.ClaimSpec, schema.FigureSpec, schema.TableSpec)
    keys = {key for section in sections for key in section.model_fields}
    assert {key for key in keys if not re.search(rf"`[\[\w.]*\b{key}\b", page)} == set()


def test_the_mnist_study_in_the_docs_is_valid(tmp_path):
    (tmp_path / "study.toml").write_text(blocks("claims.md", "toml")[0], encoding="utf-8")
    assert len(Reader().read(tmp_path / "study.toml").claims) == 1
