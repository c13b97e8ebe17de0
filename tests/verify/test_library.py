"""Every theorem of the library at a small size, beside a false twin of it."""

import math
import re
from pathlib import Path
from unittest.mock import ANY

import pytest

from verify import check_lemma, check_study
from verify.running.recheck import CheckedStore
from verify.running.sampler import Sampler
from verify.study.reading import THEOREMS, Reader, library_entries, library_study, parsed
from verify.study.runs import run_study
from verify.study.schema import STATEMENTS
from verify.study.unknowns import KINDS


def checks_of(study, store):
    trials = 48 if any("probability" in claim or "equals" in claim for claim in study["claims"]) else 8
    built = Reader(overrides={"budget": 0, "side_trials": 2}, trials=trials).build(study, THEOREMS)
    return run_study(built, Sampler(store=store)).record.checks


def ranges_of(study, claim):
    return claim.get("for_all") or claim.get("sweep") or study.get("for_all") or study["sweep"]


def false_twin(study, claim, ratio):
    """A rate with the quantity made to grow, an inequality with a tenth of the room it needs, or twice an equality."""
    (key,) = claim.keys() & {*STATEMENTS}
    if key.endswith("rate"):
        ranges = ranges_of(study, claim)
        variable = next((name for name in ranges if ranges[name] == [ANY, math.inf]), next(iter(ranges)))
        return claim | {"quantity": f"({claim['quantity']}) * {variable}^2"}
    factor = 2 if key == "equals" else ratio * (10 if key == "at_least" else 0.1)
    return claim | {key: f"{factor} * ({claim[key]})"}


def is_on_instances(study, claim):
    return any(isinstance(each, dict) and each.keys() & KINDS for each in ranges_of(study, claim).values())


STUDIES = {name: parsed(path)[0] for name, path in library_entries().items()}
CLAIMS = {claim["id"]: (study, claim) for study in STUDIES.values() for claim in study["claims"]}
LEMMAS = [id_ for id_, (_, claim) in CLAIMS.items() if "lemma" in claim]
ON_INSTANCES = [id_ for id_ in CLAIMS if id_ not in LEMMAS and is_on_instances(*CLAIMS[id_])]
OTHERS = [
    name
    for name, study in STUDIES.items()
    if not any(c["id"] in (*LEMMAS, *ON_INSTANCES) for c in study["claims"])
]


@pytest.mark.long
@pytest.mark.parametrize("id_", ON_INSTANCES)
def test_a_search_over_instances_breaks_a_false_theorem_and_a_true_ones_false_twin(id_):
    study, claim = CLAIMS[id_]
    if claim.get("expect") == "violated":
        assert check_study(study | {"claims": [claim]}).checks[0]["verdict"] == "violated"
        return
    (check,) = check_study(
        study | {"claims": [claim]}, budget=5 if claim.get("exact", study.get("exact")) else 15
    ).checks
    assert check["verdict"] == "holds", check["reason"]
    twin = false_twin(study, claim, check["details"]["ratio"])
    assert check_study(study | {"claims": [twin]}, budget=5).checks[0]["verdict"] == "violated"


@pytest.mark.long
@pytest.mark.parametrize("id_", [each for each in LEMMAS if "expect" not in CLAIMS[each][1]])
def test_a_true_lemmas_false_twin_is_caught(id_):
    head, sign, bound = re.fullmatch(
        r"(.*)(\\le|\\lesssim) ([^$]*)\$\.", CLAIMS[id_][1]["lemma"], re.DOTALL
    ).groups()
    factor = "1/n" if sign == r"\lesssim" else "0.3"
    assert check_lemma(rf"{head}{sign} ({factor}) \left({bound}\right)$.", budget=10).verdict == "violated"


@pytest.mark.long
@pytest.mark.parametrize("name", OTHERS)
def test_a_theorem_is_not_contradicted_and_its_false_twin_is_caught(name, tmp_path):
    study, store = STUDIES[name], CheckedStore(tmp_path, 0, print)
    checks = checks_of(study, store)
    for check in checks:
        allowed = ["violated"] if check.expected == "violated" else ["holds", "inconclusive"]
        assert check.verdict in allowed, f"{check.claim}: {check.reason}"
    true = next(check for check in checks if check.expected == "holds")
    claim = next(claim for claim in study["claims"] if claim["id"] == true.claim)
    assert (
        checks_of(study | {"claims": [false_twin(study, claim, true.details.ratio)]}, store)[0].verdict
        == "violated"
    )


@pytest.mark.long
def test_the_rest_of_the_library_at_full_size_gets_its_expected_verdicts(cli):
    rest = ",".join(id_ for id_ in CLAIMS if id_ not in ON_INSTANCES)
    run = cli("--library", "all", "--claims", rest, "--jobs", "2")
    assert run.status == 0, run.stdout
    undecided = [check["claim"] for check in run.checks if check["verdict"] != check["expected"]]
    false_lemmas = [
        check for check in run.checks if check["claim"] in LEMMAS and check["expected"] == "violated"
    ]
    assert [check["details"]["proved"] for check in false_lemmas] == [True] * 3
    assert set(undecided) <= {
        "tsigler-bartlett.variance",
        "caponnetto-de-vito",
    }  # both are still in a transient


def test_the_library_is_listed_printed_and_run(cli, refused, tmp_path):
    assert [line.split()[0] for line in cli("--library").stdout.splitlines()] == list(library_entries())
    (tmp_path / "mine.toml").write_text(
        cli("--library", "effective-dimension", "--print").stdout, encoding="utf-8"
    )
    assert cli(tmp_path / "mine.toml").checks == cli("--library", "effective-dimension").checks
    assert "did you mean 'zou'" in refused("--library", "zuo")
    assert "--print needs --library" in refused("--print")


def test_all_theorems_make_one_study_that_the_docs_list(cli):
    ids = [line.split()[0] for line in cli("--library", "all", "--list").stdout.splitlines()]
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    assert len(library_entries()) >= 25
    assert [id_ for id_ in ids if f"| `{id_}` |" not in page] == []


def test_zous_two_bounds_fit_in_30_lines():
    assert len(library_entries()["zou"].read_text(encoding="utf-8").splitlines()) <= 30


def test_a_picked_claim_gets_the_budget_that_it_has_alone():
    picked = library_study("all", Reader()).selected(["zou-tail.upper"])
    assert (picked.budget, picked.for_searches) == (30, 30)


def test_a_claims_id_picks_it_from_the_library(cli, refused):
    (check,) = cli("--library", "golden-thompson.three").checks
    assert (check["claim"], check["details"]["proved"]) == ("golden-thompson.three", True)
    assert "did you mean 'golden-thompson.three'" in refused("--library", "golden-thompson.tree")


@pytest.mark.long
def test_a_theorem_among_others_gets_the_result_that_it_has_alone(cli, tmp_path):
    picked = "admm.three", "heavy-ball"
    together = cli("--library", "all", "--claims", ",".join(picked), "--jobs", "2").checks
    alone = [cli("--library", each, out=tmp_path / each).checks[0] for each in picked]
    assert [each["details"] for each in together] == [each["details"] for each in alone]
