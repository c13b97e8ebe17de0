"""Every theorem of the library at a small size, beside a false twin of it."""

from pathlib import Path

import pytest

from verify.running.recheck import CheckedStore
from verify.running.sampler import Sampler
from verify.study.reading import THEOREMS, Reader, library_entries, parsed
from verify.study.schema import STATEMENTS
from verify.study.study import run_study


def checks_of(study, store):
    trials = 48 if any("probability" in claim or "equals" in claim for claim in study["claims"]) else 8
    built = Reader(overrides={"budget": 0, "side_trials": 2}, trials=trials).build(study, THEOREMS)
    return run_study(built, Sampler(store=store)).record.checks


def false_twin(study, claim, details):
    """A rate with the quantity made to grow, an inequality with a tenth of the room it needs, or twice an equality."""
    (key,) = claim.keys() & {*STATEMENTS}
    if key.endswith("rate"):
        variable = next(
            iter(claim.get("for_all") or claim.get("sweep") or study.get("for_all") or study["sweep"])
        )
        return claim | {"quantity": f"({claim['quantity']}) * {variable}^2"}
    factor = 2 if key == "equals" else details.ratio / 10
    return claim | {key: f"{factor} * ({claim[key]})"}


@pytest.mark.long
@pytest.mark.parametrize("name", library_entries())
def test_a_theorem_is_not_contradicted_and_its_false_twin_is_caught(name, tmp_path):
    study, store = parsed(library_entries()[name])[0], CheckedStore(tmp_path, 0, print)
    checks = checks_of(study, store)
    for check in checks:
        allowed = ["violated"] if check.expected == "violated" else ["holds", "inconclusive"]
        assert check.verdict in allowed, f"{check.claim}: {check.reason}"
    true = next(check for check in checks if check.expected == "holds")
    claim = next(claim for claim in study["claims"] if claim["id"] == true.claim)
    assert (
        checks_of(study | {"claims": [false_twin(study, claim, true.details)]}, store)[0].verdict
        == "violated"
    )


@pytest.mark.long
def test_the_whole_library_at_full_size_gets_its_expected_verdicts(cli):
    run = cli("--library", "all", "--jobs", "2")
    assert run.status == 0, run.stdout
    undecided = [check["claim"] for check in run.checks if check["verdict"] != check["expected"]]
    assert set(undecided) <= {"tsigler-bartlett.variance"}  # with a penalty it is still in its transient


def test_the_library_is_listed_printed_and_run(cli, refused, tmp_path):
    assert [line.split()[0] for line in cli("--library").stdout.splitlines()] == list(library_entries())
    (tmp_path / "mine.toml").write_text(cli("--library", "majority-vote", "--print").stdout, encoding="utf-8")
    assert cli(tmp_path / "mine.toml").checks == cli("--library", "majority-vote").checks
    assert "did you mean 'zou'" in refused("--library", "zuo")
    assert "--print needs --library" in refused("--print")


def test_all_theorems_make_one_study_that_the_docs_list(cli):
    ids = [line.split()[0] for line in cli("--library", "all", "--list").stdout.splitlines()]
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    assert len(library_entries()) >= 25
    assert [id_ for id_ in ids if f"| `{id_}` |" not in page] == []


def test_zous_two_bounds_fit_in_30_lines():
    assert len(library_entries()["zou"].read_text(encoding="utf-8").splitlines()) <= 30
