import numpy as np
import pytest

from verify import check_rate, check_study
from verify.verdicts.rates.reference import in_light_of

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
    measured, *_, predicted = check_study(TRAP | {"claims": [claim]}).checks[0]["plot"]["curves"]
    assert predicted["y"] == pytest.approx(measured["y"], rel=0.1)  # the allowance of prediction.matrix-free


@pytest.mark.parametrize(
    ("measured", "reference", "verdict", "tightness"),
    [
        (N, np.minimum(N, 256), "inconclusive", None),
        (N, N, "violated", None),
        (N, 2 * np.minimum(N, 256), "violated", None),
        (N**0, np.maximum(N / 256, 1), "inconclusive", None),
        (N**0, np.minimum(256 / N, 1), "holds", "loose"),
        (1 / N, 1 / np.minimum(N, 256), "holds", "tight"),
        (1 / N, 2 / np.minimum(N, 256), "holds", "loose"),
    ],
    ids=["levels off", "keeps rising", "disagrees", "rises later", "falls later", "stops falling", "is off"],
)
def test_what_a_reference_curve_can_change(measured, reference, verdict, tightness):
    rate = in_light_of(check_rate(N[:5], measured[:5]), N, reference, N**0)
    assert (rate.verdict, rate.tightness) == (verdict, tightness)


def test_a_reference_curve_never_makes_a_rate_hold():
    rows = np.tile([0.2, 0.6, 1.4, 1.8], (5, 1))
    rows[-1] = rows[-1, ::-1]
    undecided = check_rate(N[:5], rows)
    assert undecided.verdict == in_light_of(undecided, N, N**0, N**0).verdict == "inconclusive"


def test_without_a_curve_slopes_that_still_drift_leave_tightness_unknown():
    assert check_rate(N[:7], 1 + 100 / N[:7]).tightness == "unknown"
    assert check_rate(N[:7], 1 / N[:7]).tightness == "loose"


def test_a_true_rate_is_not_violated_in_its_transient():
    """Bach and Moulines (2013) prove the rate 1/n for this problem."""
    study = {
        "problem": {"activation": "cos_sin", "m": 16, "d": 16},
        "sweep": {"n": [16, 64, 256, 1024, 4096]},
        "cases": {"gamma0": [0.05, 0.25]},
        "claims": [{"rate": "1/n"}],
    }
    for check in check_study(study).checks:
        assert check["verdict"] != "violated"
        assert check["details"]["predicted_exponent"] == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("quantity", ["variance", "2 * variance / tau^2"])
def test_a_transient_exponent_is_not_called_tight(quantity):
    study = {
        "problem": {"m": "n", "d": "n/2", "gamma0": 0.2},
        "sweep": {"n": [32, 64, 128, 256, 512]},
        "claims": [{"quantity": quantity, "rate": rate} for rate in ("n^-0.25", "1")],
    }
    transient, limit = check_study(study).checks
    assert transient["details"]["exponent"] < -0.2
    assert transient["verdict"] == "inconclusive"
    assert (limit["verdict"], limit["details"]["tightness"]) == ("holds", "tight")


@pytest.mark.parametrize(
    ("problem", "sweep", "more"),
    [
        ({"m": "n/2", "d": "n/2"}, {"n": [32, 64, 128, 256]}, {}),
        ({"n": "2*m", "d": "m"}, {"m": [16, 32, 64, 128]}, {}),
        ({"n": "2*k^2", "m": "n/2", "d": "n/2"}, {"k": [2, 4, 8, 12, 16]}, {}),
        ({"m": "n/2", "d": "n/2"}, {"n": [32, 64, 128, 256]}, {"largest_over": [{"m": "n/2"}, {"m": "n/4"}]}),
    ],
    ids=["n", "m", "a new symbol", "variants"],
)
def test_the_limit_speaks_whatever_drives_n(problem, sweep, more):
    """The Variance tends to a constant, so a log factor is not tight."""
    claims = [{"quantity": "variance", "rate": rate} | more for rate in ("1", "log(n)")]
    checks = check_study({"problem": problem | {"gamma0": 0.2}, "sweep": sweep, "claims": claims}).checks
    assert [check["verdict"] for check in checks] == ["holds", "holds"]
    assert [check["details"]["tightness"] == "tight" for check in checks] == [True, False]


@pytest.mark.parametrize(("bound", "vacuous"), [("10", True), ("0.1", False)])
def test_an_inequality_is_vacuous_above_the_untrained_risk(bound, vacuous):
    """The untrained risk is near 1/(2 pi)."""
    (check,) = check_study(TRAP | {"claims": [{"quantity": "bias", "at_most": bound}]}).checks
    assert (check["verdict"], check["details"]["vacuous"]) == ("holds", vacuous)
