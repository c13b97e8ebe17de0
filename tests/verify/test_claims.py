"""Each claim at a small size against its expected verdict, and false twins that must be caught."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from verify.checks.bounds import Limit
from verify.claims import talk_study
from verify.claims.presets import PRESETS
from verify.experiments import problems
from verify.formula import Formula
from verify.verdicts.verdict import contradicts

from rfbounds import Problem, theory
from rfbounds.model import samplers
from rfbounds.model.activations import Activation
from rfbounds.theory.symbols import n
from verify.running.runner import Runner
from verify.study import run_study, select

STUDY = talk_study("quick")
JUDGED = [claim.id for claim in STUDY.claims if claim.checks]


def of(quick, claim):
    return [check for check in quick.checks if check["claim"] == claim]


def verdicts(claim_id, keep=lambda check: True, **changes):
    (claim,) = select(STUDY, [claim_id]).claims
    checks = tuple(replace(check, **changes) for check in claim.checks if keep(check))
    results, _ = run_study(replace(STUDY, claims=(replace(claim, checks=checks),)))
    return {check["verdict"] for check in results["checks"]}


@pytest.mark.parametrize("claim", JUDGED)
def test_claim_reaches_its_expected_verdicts(quick, claim):
    checks = of(quick, claim)
    if not {check["expected"] for check in checks} <= {check["verdict"] for check in checks}:
        # The quick preset has too few trials to put some predictions inside their allowance.
        patient = talk_study(replace(PRESETS["quick"], fit_trials=128))
        checks += run_study(select(patient, [claim]), Runner(jobs=2))[0]["checks"]
    assert [check["reason"] for check in checks if contradicts(check["verdict"], check["expected"])] == []
    assert {check["expected"] for check in checks} <= {check["verdict"] for check in checks}


def test_every_violation_is_confirmed_and_explained(quick):
    violated = [check for check in quick.checks if check["verdict"] == "violated"]
    assert violated
    assert all(check["confirmed"] and check["because"] for check in violated)


def test_the_measured_exponent_of_tau_stands_beside_the_printed_one(quick):
    for check in of(quick, "variance.noise"):
        assert (check["details"]["exponent"], check["details"]["bound_exponent"]) == pytest.approx((2, 4))
    assert {check["details"]["tightness"] for check in of(quick, "repaired.noise")} == {"tight"}


def test_eigenvalues_are_counted(quick):
    counts = {c["case"]["activation"]: c["details"]["count"] for c in of(quick, "spectrum.two-eigenvalues")}
    assert counts == {"relu": 2, "tanh": 1, "cos_sin": 3}


def test_a_random_target_makes_the_bias_bound_vacuous(quick):
    flags = {(c["case"]["target"], c["details"]["vacuous"]) for c in of(quick, "bias.rate")}
    assert ("random", True) in flags
    assert ("mean", True) not in flags


def test_the_variance_peak_follows_the_step_size(quick):
    peaks = {c["case"]["gamma0"]: c["details"]["peak"] for c in of(quick, "shape.variance-unimodal")}
    assert peaks[0.1][1] < peaks[1.0][0] <= peaks[1.0][1] < 200


def test_each_broken_assumption_is_named_and_still_drawn(quick):
    *outside, diverged = of(quick, "assumptions.outside")
    failed = [[row["name"] for row in c["assumptions"] if row["status"] == "not met"] for c in outside]
    assert failed == [["the data are sub-exponential"], ["σ is Lipschitz"], ["γ₀ r′ Tr Σ < 1"]]
    assert all(check["plot"]["curves"] for check in outside)
    assert 0 < diverged["details"]["safe_gamma0"] < diverged["case"]["gamma0"]


def test_twin_with_a_wrong_exponent():
    wrong = theory.Bound(n**-2)
    assert verdicts("variance.under", bound=Limit(wrong)) == {"violated"}


def test_twin_with_a_wrong_constant():
    assert verdicts("moments.identity", lambda c: c.kind == "inequality", bound=Limit(Formula("0.1"))) == {
        "violated"
    }


def test_twin_with_a_wrong_prediction():
    check = select(STUDY, ["prediction.linear"]).claims[0].checks[0]
    doubled = replace(check.other, combine=lambda values: 2 * values)
    assert verdicts("prediction.linear", lambda other: other is check, other=doubled) == {"violated"}


def test_twin_with_the_wrong_shape():
    assert verdicts("shape.bias-decreasing", lambda c: c.case["target"] == "random", direction=1) == {
        "violated"
    }


def test_twin_with_the_peak_in_the_wrong_place():
    assert verdicts("mnist.min-norm-peak", at=0.25) == {"violated"}


@pytest.mark.parametrize("claim", ["spectrum.lambda1", "spectrum.lambda2", "covariance.trace"])
def test_twin_without_the_factor_one_over_root_m(monkeypatch, claim):
    scaled = Activation.features
    monkeypatch.setattr(Activation, "features", lambda self, Z: scaled(self, Z) * np.sqrt(Z.shape[1]))
    assert verdicts(claim, lambda check: check.case["activation"] == "relu") == {"violated"}


@pytest.mark.parametrize(
    ("claim", "verdict"), [("spectrum.structure", "violated"), ("spectrum.two-eigenvalues", "inconclusive")]
)
def test_twin_with_correlated_rows_of_W(monkeypatch, claim, verdict):
    def neighbours_overlap(rng, m, d):
        rows = rng.standard_normal((m + 1, d))
        return (rows[:-1] + rows[1:]) / np.sqrt(2)

    monkeypatch.setattr(problems, "Problem", partial(Problem, sampler=neighbours_overlap))
    assert verdicts(claim, lambda check: check.kind != "rate" and check.case["activation"] == "relu") == {
        verdict
    }


def test_twin_with_frequencies_of_one_length(monkeypatch):
    def on_a_sphere(rng, m, d):
        W = samplers.orthogonal(rng, m, d)
        return W * np.sqrt(d) / np.linalg.norm(W, axis=1, keepdims=True)

    monkeypatch.setitem(samplers.SAMPLERS, "orthogonal", on_a_sphere)
    assert verdicts("kernel.unbiased", lambda c: (c.panel, c.label) == ("orthogonal", "gaussian")) == {
        "violated"
    }


def test_the_expectation_never_feeds_the_verdict():
    assert verdicts("spectrum.lambda2", expected="violated") == {"holds"}
