"""Each case of the built-in study against its own expected verdict, and false twins that must be caught."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from rfbounds import theory
from rfbounds.model import samplers
from rfbounds.model.activations import Activation
from verify.formulas.formula import Formula
from verify.referee.loop import run_study
from verify.running.runner import Runner
from verify.study.reading import LIBRARY, Reader, parsed, select
from verify.study.schema import STATEMENTS

TOPICS = [parsed(path)[0] for path in sorted((LIBRARY / "talk").glob("*.toml"))]
CLAIMS = {claim["id"]: (topic, claim) for topic in TOPICS for claim in topic["claims"]}
JUDGED = [id_ for id_, (_, claim) in CLAIMS.items() if claim.keys() & {*STATEMENTS, "checks"}]

WITH_APPROXIMATION = "linear target, with approximation error"
# The cases that the standard preset cannot decide on seed 0. They alone may be inconclusive.
UNDECIDED = {
    "bias.B1": ["ReLU, m = 2n, ζ = 0", "cos_sin, m = n/2, ζ = 0", "cos_sin, m = 2n, ζ = 0"],
    "bias.B2": ["cos_sin, m = 2n, ζ = 0.5", "cos_sin, m = 2n, ζ = 0.75"],
    "theorem-2022.root-n": ["activation = relu"],
    "variance.V2": ["cos_sin, m = n/2, ζ = 0.75"],
    "mnist.sgd-peak": ["SGD from 0, ζ = 0.75"],
    "shape.bias-decreasing": [
        "ReLU, random target, ζ = 0",
        "Odd activations, mean target, tanh",
        *(f"ReLU, {WITH_APPROXIMATION}, ζ = {zeta}" for zeta in (0.25, 0.5, 0.75)),
        *(f"cos_sin, {WITH_APPROXIMATION}, ζ = {zeta}" for zeta in (0, 0.25, 0.5, 0.75)),
    ],
    "moments.r-prime": ["Averaged over W, cos_sin, m = 2n"],
    "prediction.sgd": ["ReLU, ζ = 0.5"],
    "prediction.variance-sources": ["Ridge: the gap of each term, bias"],
}


@pytest.fixture(scope="module")
def standard():
    """The checks of the default run, by claim."""
    by_claim = defaultdict(list)
    for check in run_study(Reader().read(LIBRARY / "talk.toml"), Runner(jobs=2))[0].checks:
        by_claim[check.claim].append(check)
    return by_claim


def twin(claim_id, keep=lambda check: True, **changes):
    """The verdicts of a claim at the quick preset, with some of its keys changed."""
    topic, claim = CLAIMS[claim_id]
    study = select(Reader("quick").build(topic | {"claims": [claim | changes]}, LIBRARY), [claim_id])
    kept = replace(study.claims[0], checks=tuple(filter(keep, study.claims[0].checks)))
    return {check.verdict for check in run_study(replace(study, claims=(kept,)), Runner())[0].checks}


def is_relu(check):
    return check.drawing.measured.path.settings[0]["activation"] == "relu"


@pytest.mark.parametrize("claim", JUDGED)
def test_each_case_gets_its_own_expected_verdict(standard, claim):
    assert any(check.verdict == check.expected for check in standard[claim])
    for check in standard[claim]:
        may_be_open = check.case_name in UNDECIDED.get(claim, ())
        allowed = [check.expected, "inconclusive"] if may_be_open else [check.expected]
        assert check.verdict in allowed, f"{check.case_name}: {check.reason}"


def test_every_judged_claim_is_tested(standard):
    assert {claim for claim, checks in standard.items() if checks} == set(JUDGED)


def test_the_bias_rate_holds_on_both_sides_of_m_equals_n_and_with_cos_sin(standard):
    holding = {(c.case["activation"], c.case["m/n"]) for c in standard["bias.rate"] if c.verdict == "holds"}
    assert holding == {("relu", 0.5), ("relu", 2), ("cos_sin", 0.5), ("cos_sin", 2)}


def test_every_violation_is_confirmed_and_explained(standard):
    violated = [check for checks in standard.values() for check in checks if check.verdict == "violated"]
    assert violated
    assert all(check.confirmed and check.because for check in violated)


@pytest.mark.parametrize(
    ("claim", "bound", "widths"),
    [
        ("theorem.bias", theory.BIAS, (8, 200)),
        ("theorem.variance", theory.VARIANCE, (8, 64, 65)),
        ("bias.rate", theory.BIAS, (8, 200)),
        ("bias.step-size", theory.BIAS, (8, 200)),
        ("variance.under", theory.VARIANCE, (8, 64)),
        ("variance.over", theory.VARIANCE, (65, 200)),
        ("variance.noise", theory.VARIANCE, (65, 200)),
        ("variance.step-size", theory.VARIANCE, (8, 64, 65)),
        *((f"bias.{part}", theory.PARTS[part], (8, 200)) for part in ("B1", "B2", "B3")),
        *((f"variance.{part}", theory.PARTS[part], (8, 64, 65)) for part in ("V1", "V2", "V3")),
    ],
)
def test_the_typed_bounds_equal_those_of_theory(claim, bound, widths):
    typed = Formula(CLAIMS[claim][1]["rate"])
    for m in widths:
        values = dict(n=64, m=m, gamma0=0.1, zeta=0.3, tau=0.7, r_prime=3, f_norm=1.5, trace=[0.4, 0.9])  # noqa: C408
        assert typed.at_means(values) == pytest.approx(bound.value(**values), rel=1e-12)


def test_the_measured_exponent_of_tau_stands_beside_the_printed_one(standard):
    for check in standard["variance.noise"]:
        assert (check.details.exponent, check.details.bound_exponent) == pytest.approx((2, 4))
    assert {check.details.tightness for check in standard["repaired.noise"]} == {"tight"}


def test_the_search_names_the_path_that_breaks_each_bound(standard):
    paths = {
        claim: standard[claim][0].details.path
        for claim in ("theorem.bias", "theorem.variance", "repaired.variance")
    }
    assert list(paths.values()) == [{"gamma0": -1}, {"tau": -1}, {"n": 1, "gamma0": -1}]


def test_eigenvalues_are_counted(standard):
    counts = {check.label: check.details.count for check in standard["spectrum.two-eigenvalues"]}
    assert counts == {"ReLU": 2, "tanh": 1, "cos_sin": 3}


def test_a_random_target_makes_the_bias_bound_vacuous(standard):
    flags = {(check.case["target"], check.details.vacuous) for check in standard["bias.rate"]}
    assert ("random", True) in flags
    assert ("mean", True) not in flags


def test_tightness_is_that_of_the_limit(standard):
    """A simulation to n = 32,768 gives the Variance the slope −0.01 at ζ = 0, and the Bias −1.96 at ζ = 0.5."""

    def tightness(claim, zeta):
        return {check.details.tightness for check in standard[claim] if check.case["zeta"] == zeta}

    assert tightness("variance.under", 0) == tightness("variance.over", 0) == {"tight"}
    assert tightness("bias.rate", 0.5) == tightness("bias.rate", 0.75) == {"loose"}


def test_a_variance_bound_is_never_vacuous_but_may_not_fall(standard):
    details = [check.details for check in standard["variance.under"] + standard["variance.over"]]
    assert {(each.vacuous, each.bound_falls) for each in details} == {(False, False)}


def test_the_variance_peak_follows_the_step_size(standard):
    peaks = {check.case["gamma0"]: check.details.peak for check in standard["shape.variance-unimodal"]}
    assert peaks[0.1][1] < peaks[1.0][0] <= peaks[1.0][1] < 200


def test_each_broken_assumption_is_named_and_still_drawn(standard):
    *outside, diverged = standard["assumptions.outside"]
    failed = [[row.name for row in check.assumptions if row.status == "not met"] for check in outside]
    assert failed == [["the data are sub-exponential"], ["σ is Lipschitz"], ["γ₀ r′ Tr Σ < 1"]]
    assert all(check.plot.curves for check in outside)
    assert 0 < diverged.details.safe_gamma0 < diverged.case["gamma0"]


def test_twin_with_a_wrong_exponent():
    assert twin("variance.under", rate="n^-2") == {"violated"}


def test_twin_with_a_wrong_constant():
    wrong = CLAIMS["moments.identity"][1]["checks"][2] | {"at_most": 0.1}
    assert twin("moments.identity", checks=wrong) == {"violated"}


def test_twin_with_a_wrong_prediction():
    assert twin("prediction.linear", equals="2 * predicted.linear") == {"violated"}


def test_twin_with_the_wrong_shape():
    assert twin("shape.bias-decreasing", shape="increasing", checks={"set": {"target": "random"}}) == {
        "violated"
    }


def test_twin_with_the_peak_in_the_wrong_place():
    assert twin("mnist.min-norm-peak", at=0.25) == {"violated"}


@pytest.mark.parametrize("claim", ["spectrum.lambda1", "spectrum.lambda2", "covariance.trace"])
def test_twin_without_the_factor_one_over_root_m(monkeypatch, claim):
    scaled = Activation.features
    monkeypatch.setattr(Activation, "features", lambda self, Z: scaled(self, Z) * np.sqrt(Z.shape[1]))
    assert twin(claim, is_relu) == {"violated"}


@pytest.mark.parametrize(
    ("claim", "verdict"), [("spectrum.structure", "violated"), ("spectrum.two-eigenvalues", "inconclusive")]
)
def test_twin_with_correlated_rows_of_W(monkeypatch, claim, verdict):
    def neighbours_overlap(rng, m, d):
        rows = rng.standard_normal((m + 1, d))
        return (rows[:-1] + rows[1:]) / np.sqrt(2)

    monkeypatch.setitem(samplers.SAMPLERS, "iid", neighbours_overlap)
    assert twin(claim, lambda check: check.statement.kind != "rate" and is_relu(check)) == {verdict}


def test_twin_with_frequencies_of_one_length(monkeypatch):
    def on_a_sphere(rng, m, d):
        W = samplers.orthogonal(rng, m, d)
        return W * np.sqrt(d) / np.linalg.norm(W, axis=1, keepdims=True)

    def is_orthogonal_gaussian(check):
        return (check.drawing.panel, check.drawing.label) == ("orthogonal", "gaussian")

    monkeypatch.setitem(samplers.SAMPLERS, "orthogonal", on_a_sphere)
    assert twin("kernel.unbiased", is_orthogonal_gaussian) == {"violated"}


def test_the_expectation_never_feeds_the_verdict():
    assert twin("spectrum.lambda2", expect="violated") == {"holds"}
