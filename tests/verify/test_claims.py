"""Each case of the built-in study against its own expected verdict, and false twins that must be caught."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import tomli_w

from rfbounds import theory
from rfbounds.model import samplers
from rfbounds.model.activations import Activation
from verify import check_study
from verify.claims.check import check_of
from verify.claims.design import design_of
from verify.formulas.formula import Formula
from verify.results.records import StudyRecord
from verify.running.sampler import Sampler
from verify.study.reading import LIBRARY, Reader, parsed
from verify.study.runs import run_study
from verify.study.schema import STATEMENTS

TOPICS = {path.name: parsed(path)[0] for path in sorted((LIBRARY / "talk").glob("*.toml"))}
CLAIMS = {claim["id"]: (topic, claim) for topic in TOPICS.values() for claim in topic["claims"]}
JUDGED = [id_ for id_, (_, claim) in CLAIMS.items() if claim.keys() & {*STATEMENTS, "checks"}]
DEFAULT_TOPICS = [
    TOPICS[path.removeprefix("talk/")]
    for path in parsed(LIBRARY / "talk.toml")[0]["presets"]["standard"]["topics"]
]
BY_DEFAULT = [id_ for id_ in JUDGED if CLAIMS[id_][0] in DEFAULT_TOPICS and "only" not in CLAIMS[id_][1]]

# The cases that cannot be decided on seed 0, by default and among all cases. They alone may be inconclusive.
UNDECIDED = {"bias.B1": ["ReLU, m = 2n, ζ = 0"], "theorem-2022.root-n": ["activation = relu"]}
UNDECIDED_OF_ALL = {
    "prediction.variance-sources": ["Ridge: the gap of each term, bias"],
    "mnist.sgd-peak": ["SGD from 0, ζ = 0.75"],
    "moments.r-prime": ["Averaged over W, cos_sin, m/n = 0.5", "Averaged over W, cos_sin, m/n = 2"],
    "theorem-2022.root-n": ["activation = relu"],
    "prediction.sgd": ["ReLU, ζ = 0.5"],
    "shape.bias-decreasing": [
        "relu, mean target, ζ = 0",
        "Odd activations, mean target, tanh",
        "Odd activations, mean target, erf",
    ],
    "bias.B1": ["ReLU, m = 2n, ζ = 0", "cos_sin, m = n/2, ζ = 0", "cos_sin, m = 2n, ζ = 0"],
    "bias.B2": ["cos_sin, m = 2n, ζ = 0.5", "cos_sin, m = 2n, ζ = 0.75"],
    "variance.V2": ["cos_sin, m = 2n, ζ = 0.75"],  # the budget ends before its next look
}
ON_INSTANCES = "instances.toml"  # its searches need a budget of their own


def by_claim(results):
    checks = defaultdict(list)
    for check in StudyRecord(**results).checks:
        checks[check.claim].append(check)
    return checks


@pytest.fixture(scope="module")
def standard(talk):
    return by_claim(talk.results)


@pytest.fixture(scope="module")
def every_case(tmp_path_factory):
    """The claims and cases of the full preset, at the default's sizes."""
    folder = tmp_path_factory.mktemp("topics")
    for name, topic in TOPICS.items():
        presets = topic.get("presets", {"standard": {}})
        cases = {
            key: value for key, value in presets.get("full", {}).items() if isinstance(value, dict | bool)
        }
        whole = topic | {"presets": {"standard": presets["standard"] | cases}}
        (folder / name).write_text(tomli_w.dumps(whole), "utf-8")
    included = [name for name in TOPICS if name != ON_INSTANCES]
    (folder / "all.toml").write_text(tomli_w.dumps({"include": included, "budget": 160}), "utf-8")
    return by_claim(check_study(folder / "all.toml", jobs=2).record)


def assert_as_expected(checks, undecided):
    assert any(check.verdict == check.expected for check in checks)
    for check in checks:
        allowed = [check.expected, "inconclusive"] if check.case_name in undecided else [check.expected]
        assert check.verdict in allowed, f"{check.case_name}: {check.reason}"
        assert check.verdict != "violated" or (check.confirmed and check.because)


def twin(claim_id, keep=lambda claim: True, **changes):
    """The verdicts of a claim at the quick preset, with some of its keys changed."""
    topic, claim = CLAIMS[claim_id]
    study = Reader("quick").build(topic | {"claims": [claim | changes]}, LIBRARY)
    kept = replace(study.layout[0], cases=tuple(case for case in study.layout[0].cases if keep(case.claim)))
    return {check.verdict for check in run_study(replace(study, layout=(kept,)), Sampler()).record.checks}


def is_relu(claim):
    return design_of(claim).points[0].setting["activation"] == "relu"


@pytest.mark.parametrize("claim", BY_DEFAULT)
def test_each_default_case_gets_its_own_expected_verdict(standard, claim):
    assert_as_expected(standard[claim], UNDECIDED.get(claim, ()))


@pytest.mark.long
@pytest.mark.parametrize("claim", [id_ for id_ in JUDGED if CLAIMS[id_][0] != TOPICS[ON_INSTANCES]])
def test_each_further_case_gets_its_own_expected_verdict(every_case, claim):
    assert_as_expected(every_case[claim], UNDECIDED_OF_ALL.get(claim, ()))


@pytest.mark.long
@pytest.mark.parametrize("claim", TOPICS[ON_INSTANCES]["claims"], ids=lambda claim: claim["id"])
def test_no_spectrum_breaks_a_repaired_bound_but_one_breaks_its_false_twin(claim):
    """With a constant step the Bias ends up falling like 1/n², so a twin must be faster than that to be false."""
    first = claim | {"cases": {name: values[:1] for name, values in claim["cases"].items()}}
    twin = first | {"id": "twin", "rate": f"({claim['rate']}) / n^2"}
    true, false = check_study(TOPICS[ON_INSTANCES] | {"claims": [first, twin]}, budget=20).checks
    assert (true["verdict"] != "violated", false["verdict"]) == (True, "violated")


def test_every_statement_of_the_talk_is_judged_by_default(talk):
    assert {check["claim"] for check in talk.checks} == set(BY_DEFAULT)
    for topic, claim in (CLAIMS[id_] for id_ in set(JUDGED) - set(BY_DEFAULT)):
        assert claim.get("own", topic.get("own")), claim["id"]


@pytest.mark.parametrize("claim", ["bias.rate", "bias.B1", "variance.V3", "bias.step-size"])
def test_the_default_cases_cover_both_regimes_both_steps_and_both_activations(standard, claim):
    cases = [check.case for check in standard[claim]]
    assert {case["activation"] for case in cases} == {"relu", "cos_sin"}
    assert {case["m/n"] > 1 for case in cases} == {case["zeta"] > 0 for case in cases} == {False, True}


def test_a_claim_that_the_default_leaves_out_is_listed_and_can_be_run(cli, talk):
    listed = {line.split()[0]: line for line in cli("--list").stdout.splitlines()}
    assert listed.keys() == CLAIMS.keys()
    assert {id_ for id_, line in listed.items() if "--preset full" not in line} == {
        claim["id"] for claim in talk.results["claims"]
    }
    assert [check["verdict"] for check in cli("--claims", "attention.baseline").checks] == [
        "holds",
        "holds",
        "violated",
    ]
    assert "add <code>--claims prediction.comparison,prediction." in (talk.out / "index.html").read_text(
        "utf-8"
    )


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


def test_the_search_names_the_path_that_breaks_each_bound(standard):
    claims = ("theorem.bias", "theorem.variance", "theorem-2022.free-width")
    paths = [standard[claim][0].details.path for claim in claims]
    assert paths == [{"gamma0": -1}, {"tau": -1}, {"n": 1, "gamma0": -1}]


@pytest.mark.long
def test_eigenvalues_are_counted(every_case):
    counts = {check.label: check.details.count for check in every_case["spectrum.two-eigenvalues"]}
    assert counts == {"ReLU": 2, "tanh": 1, "cos_sin": 3}


@pytest.mark.long
def test_a_random_target_makes_the_bias_bound_vacuous(every_case):
    flags = {(check.case["target"], check.details.vacuous) for check in every_case["bias.rate"]}
    assert ("random", True) in flags
    assert ("mean", True) not in flags


@pytest.mark.long
def test_tightness_is_that_of_the_limit(every_case):
    """A simulation to n = 32,768 gives the Variance the slope −0.01 at ζ = 0, and the Bias −1.96 at ζ = 0.5."""

    def tightness(claim, zeta):
        return {check.details.tightness for check in every_case[claim] if check.case["zeta"] == zeta}

    assert tightness("variance.under", 0) == tightness("variance.over", 0) == {"tight"}
    assert tightness("bias.rate", 0.5) == tightness("bias.rate", 0.75) == {"loose"}


def test_a_variance_bound_is_never_vacuous_but_may_not_fall(standard):
    details = [check.details for check in standard["variance.under"] + standard["variance.over"]]
    assert {(each.vacuous, each.bound_falls) for each in details} == {(False, False)}


def test_the_variance_peak_follows_the_step_size(standard):
    peaks = {check.case["gamma0"]: check.details.peak for check in standard["shape.variance-unimodal"]}
    assert peaks[0.1][1] < peaks[1.0][0] <= peaks[1.0][1] < 200


@pytest.mark.long
def test_each_broken_assumption_is_named_and_still_drawn(every_case):
    *outside, diverged = every_case["assumptions.outside"]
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
    assert twin(
        "shape.bias-decreasing", shape="increasing", checks=CLAIMS["shape.bias-decreasing"][1]["checks"][0]
    ) == {"violated"}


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
    assert twin(claim, lambda each: not check_of(each).is_rate and is_relu(each)) == {verdict}


def test_twin_with_frequencies_of_one_length(monkeypatch):
    def on_a_sphere(rng, m, d):
        W = samplers.orthogonal(rng, m, d)
        return W * np.sqrt(d) / np.linalg.norm(W, axis=1, keepdims=True)

    monkeypatch.setitem(samplers.SAMPLERS, "orthogonal", on_a_sphere)
    assert twin("kernel.unbiased", checks={"set": {"sampler": "orthogonal"}}) == {"violated"}


def test_the_expectation_never_feeds_the_verdict():
    assert twin("spectrum.lambda2", expect="violated") == {"holds"}


def test_each_printed_bound_gets_one_repair(standard):
    repairs = {claim: standard[claim][0].details.repair for claim in ("theorem.bias", "theorem.variance")}
    values = dict(n=64, gamma0=0.1, zeta=0.3, tau=0.7, r_prime=3, f_norm=1.5, trace=[0.4, 0.9])  # noqa: C408
    for m in (8, 200):
        bias, variance = (Formula(each).at_means(values | {"m": m}) for each in repairs.values())
        assert bias == pytest.approx(theory.BIAS.value(**values, m=m) / 0.1**2)
        assert variance == pytest.approx(
            theory.VARIANCE.value(**values, m=m) / (0.1 * 0.7**2 if m > 64 else 1)
        )
    assert all(
        check.details.region for checks in standard.values() for check in checks if check.details.repair
    )
