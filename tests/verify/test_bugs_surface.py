"""A bug must never pass for bad input, for an unknown assumption, or for a verdict."""

import pytest

from rfbounds.empirics import decomposition
from verify import check_study
from verify.claims import assumptions, settings
from verify.referee import rules

STUDY = """\
[problem]
m = "n/2"
d = "n/2"
gamma0 = 0.1
[sweep]
n = [8, 16, 32, 64]
[[claims]]
quantity = "bias"
rate = "1"
assumptions = true
"""


def bug(*arguments, **keywords):
    raise ValueError("operands could not be broadcast")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


@pytest.mark.parametrize(
    "place", [(settings, "resolve"), (rules, "judge_rate"), (assumptions, "judge_rate")], ids=str
)
def test_a_value_error_of_ours_gets_its_traceback(cli, study, monkeypatch, place):
    monkeypatch.setattr(*place, bug)
    result = cli(study)
    assert (result.status, "Traceback" in result.stderr, (result.out / "results.json").exists()) == (
        3,
        True,
        False,
    )
    with pytest.raises(ValueError, match=r"^operands"):
        check_study(study)


def test_a_claim_cannot_hold_while_an_assumption_failed_to_be_measured(cli, study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("rfbounds.empirics.conditions.data_statistics", bug)
        broken = cli(study)
    assert (broken.status, broken.checks[0]["verdict"], "Traceback" in broken.stderr) == (
        1,
        "inconclusive",
        True,
    )
    assert cli(study).checks[0]["verdict"] == "holds"


def test_a_quantity_that_is_not_finite_cannot_hold(cli, study, monkeypatch):
    monkeypatch.setitem(decomposition.QUANTITIES, "bias", lambda paths: float("nan"))
    study.write_text(STUDY.replace("rate", "at_most"))
    assert cli(study).checks[0]["verdict"] == "inconclusive"
