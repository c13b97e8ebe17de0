import numpy as np
import pytest

from verify import check_rate, check_study
from verify.verdicts.rate import in_light_of

N = 16.0 * 2 ** np.arange(11)
TRAP = {"problem": {"m": 32, "d": 32, "gamma0": 0.2}, "sweep": {"n": [32, 64, 128, 256, 512]}, "trials": 64}


def test_a_true_bound_that_looks_violated_at_small_sizes_is_not_called_violated():
    claims = [{"quantity": "variance", "rate": "m/n", "predict_to": size} for size in (0, 10**4)]
    assert [check["verdict"] for check in check_study(TRAP | {"claims": claims}).checks] == [
        "violated",
        "inconclusive",
    ]


def test_the_verdict_and_the_curves_do_not_depend_on_spelling():
    spellings = [
        "variance",
        "1*variance",
        "variance / tau^2",
        "variance / f_norm",
        "(n * variance + variance) / (n + 1)",
    ]
    results = check_study(TRAP | {"claims": [{"quantity": text, "rate": "m/n"} for text in spellings]})
    plain, times_one, *others = results.checks
    assert times_one == plain | {"claim": "claim-2"}
    assert len({claim["title"] for claim in results.record["claims"][:2]}) == 1
    for check in others:
        assert (check["verdict"], check["details"]["vacuous"]) == ("inconclusive", False)
        for ours, theirs in zip(check["plot"]["curves"], plain["plot"]["curves"], strict=True):
            assert (ours["label"], ours["y"]) == (theirs["label"], pytest.approx(theirs["y"]))


def test_the_reference_curve_of_a_formula_in_several_quantities():
    claim = {"quantity": "excess + approximation + untrained / trace", "at_most": "1"}
    measured, _, predicted = check_study(TRAP | {"claims": [claim]}).checks[0]["plot"]["curves"]
    assert predicted["y"] == pytest.approx(measured["y"], rel=0.1)  # the allowance of prediction.matrix-free


@pytest.mark.parametrize(
    ("measured", "reference", "verdict"),
    [
        (N, np.minimum(N, 256), "inconclusive"),
        (N, N, "violated"),
        (N, 2 * np.minimum(N, 256), "violated"),
        (N**0, np.maximum(N / 256, 1), "holds"),
    ],
    ids=["levels off", "keeps rising", "disagrees", "cannot undo holds"],
)
def test_what_a_reference_curve_can_change(measured, reference, verdict):
    assert in_light_of(check_rate(N[:5], measured[:5]), N, reference, N**0).verdict == verdict
