"""Each kind of statement beside a false twin: lower bounds, single runs, exponentials, logs and spectra."""

import runpy
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from verify import assert_rate, check_rate, check_study
from verify.formulas.formula import Formula

EXAMPLES = Path(__file__).parents[2] / "examples"
N = [32, 64, 128, 256, 512, 1024]


def sample_mean(rng, n):
    return {"error": abs(rng.standard_normal()) / np.sqrt(n)}


def verdicts(*claims, model=sample_mean, **keys):
    study = {"model": model, "sweep": {"n": N}, "claims": [{"quantity": "error"} | claim for claim in claims]}
    return [check["verdict"] for check in check_study(study | keys).checks]


@pytest.mark.parametrize(
    ("key", "true", "false"),
    [
        ("lower_rate", "1/n", "1"),
        ("exact_rate", "n^-0.5", "1/n"),
        ("exact_rate", "n^-0.5", "1"),
        ("at_least", "0.4/sqrt(n)", "1.5/sqrt(n)"),
    ],
)
@pytest.mark.parametrize("more", [{}, {"statistic": "median"}], ids=str)
def test_lower_bounds(key, true, false, more):
    assert verdicts({key: true} | more, {key: false} | more) == ["holds", "violated"]


def test_a_lower_bounds_constant_is_the_smallest_ratio():
    result = assert_rate(N, [3 / n + 100 / n**2 for n in N], "1/n", statement="lower_rate")
    assert result.constant == pytest.approx(3 + 100 / 1024)


def test_a_tail_bound_with_delta_swept():
    claims = (
        {"at_most": bound, "probability": "1 - delta"}
        for bound in ("sqrt(2 * log(2/delta) / n)", "sqrt(log(1/delta) / n) / 2")
    )
    keys = {"sweep": {"delta": [0.2, 0.1, 0.05, 0.02]}, "problem": {"n": 100}}
    assert verdicts(*claims, **keys) == ["holds", "violated"]


def test_runs_with_no_failure_confirm_only_a_delta_above_their_limit():
    rows = np.random.default_rng(0).random((len(N), 100))
    limit = 1 - 0.002 ** (1 / 100)
    got = [check_rate(N, rows, "1", statement="at_most", probability=1 - f * limit) for f in (1.01, 0.99)]
    assert [result.verdict for result in got] == ["holds", "inconclusive"]


def rarely_large(rng, n):
    return {"error": rng.lognormal(0, 0.2) * (1 if rng.random() < 0.2 else 1 / n)}


def test_a_rate_can_hold_for_most_runs_and_fail_for_a_few():
    claims = [{"rate": "1/n", "statistic": "median"}, {"rate": "1/n", "probability": 0.9}, {"rate": "1/n"}]
    assert verdicts(*claims, model=rarely_large, trials=200) == ["holds", "violated", "violated"]


def test_a_quantile_that_the_trials_cannot_place_says_how_many_would():
    result = check_rate(N, lambda n, rng: rng.random() / n, "1/n", probability=0.99)
    assert (result.verdict, result.reason[-26:]) == ("inconclusive", "It needs about 400 trials.")


def test_a_claim_about_single_runs_gets_one_draw_of_the_noise():
    """With one feature, a run's Variance is its mean times χ²₁, whose median is 0.45."""
    problem = {"m": 1, "d": 4, "activation": "tanh", "gamma0": 0.5}
    claims = [{"quantity": "variance", "at_most": 1} | more for more in ({}, {"statistic": "median"})]
    mean, median = check_study(
        {"problem": problem, "sweep": {"n": [400]}, "trials": 400, "claims": claims}
    ).checks
    (curve,), (exact,) = (
        [curve for curve in check["plot"]["curves"] if curve["role"] == "measured"]
        for check in (median, mean)
    )
    assert curve["low"][0] < stats.chi2.median(1) * exact["high"][0]
    assert curve["high"][0] < 0.75 * exact["low"][0]


def test_single_runs_from_the_command_line(cli, tmp_path):
    rng = np.random.default_rng(0)
    rows = [(n, 0.1, sample_mean(rng, n)["error"]) for n in N for _ in range(1500)]
    pd.DataFrame(rows, columns=["n", "delta", "error"]).to_csv(tmp_path / "runs.csv", index=False)
    table = ("--measurements", tmp_path / "runs.csv", "--value=error", "--along=n", "--probability=1 - delta")
    for more, status in ((("--inequality", "--bound=1/sqrt(n)"), 1), (("--bound=1/sqrt(n)", "--strict"), 0)):
        assert cli(*table, *more).status == status


@pytest.mark.parametrize(
    ("bound", "verdict", "tightness"),
    [("0.9^t", "holds", "tight"), ("exp(-t/20)", "holds", "loose"), ("0.89^t", "violated", None)],
)
@pytest.mark.parametrize("t", [np.arange(1, 200), np.arange(100, 150, 10)], ids=["dense", "sparse"])
def test_an_exponential_rate_gives_its_contraction_on_semilog_axes(t, bound, verdict, tightness):
    result = check_rate(t, 0.9**t + 5 * 0.6**t, bound, along="t")
    assert (result.verdict, result.tightness) == (verdict, tightness)
    assert result.contraction == pytest.approx(0.9)
    axes = result.figure().axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "log")


def test_a_power_is_no_exponential():
    t = np.arange(1, 300)
    assert check_rate(t, t**-2.0, "0.95^t", along="t").verdict == "violated"
    assert check_rate(t, 0.95**t, "t^-2", along="t").verdict == "holds"


@pytest.mark.parametrize(
    ("power", "sigma", "line", "code"),
    [
        (1, 0.01, "violated", "log.found"),
        (0, 0.01, "holds (tight)", "log.none"),
        (-1, 0.01, "holds.", "log.spare"),
        (0, 0.2, "holds up to log factors", "log.open"),
    ],
)
def test_a_log_factor_is_judged_where_the_noise_allows(power, sigma, line, code):
    n = 16 * 2.0 ** np.arange(8)
    noise = np.random.default_rng(0).lognormal(0, sigma, (8, 16))
    noise /= noise.mean(axis=1, keepdims=True)  # so that its size decides, and not its luck
    result = check_rate(n, (n * np.log(n) ** power)[:, None] * noise, "n")
    assert code in result.codes
    assert f": {line}" in repr(result)
    assert abs(result.log_power - power) <= 4 * result.log_power_stderr


@pytest.mark.parametrize(
    "bound",
    [lambda n: 1 / n, lambda size: 1 / size, [1 / n for n in N[::-1]], pd.Series({n: 1 / n for n in N})],
)
def test_a_bound_may_be_a_function_or_an_array(bound):
    result = assert_rate(N[::-1], [3 / n for n in N[::-1]], bound, tight=True)
    assert (result.constant, result.bound_exponent) == (pytest.approx(3), -1)


def test_a_studys_bound_may_be_a_function_of_its_constants():
    claims = [{"rate": lambda n, power: n**power}, {"rate": [1 / n for n in N]}]
    assert verdicts(*claims, constants={"power": -0.5}) == ["holds", "violated"]


SPECTRUM = {"l": (1, 0.5, 0.25, 0.125), "d": 4}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sum(l[i]^2 for i in 2..d)", 0.25 + 0.0625 + 0.015625),
        ("sum(l[i] for i in d+1..d)", 0),
        ("max(i for i in 1..d if l[i] >= 0.3)", 2),
        ("max(i for i in 1..d if l[i] >= 3)", 0),
        ("min(i for i in 1..d if l[i] < 0)", 5),
        ("min(k for k in 0..d-1 if sum(l[i] for i in k+1..d) / l[k+1] < 1.6)", 2),
        ("sum(i for i in 1..100) / l[d]", 5050 * 8),
    ],
)
def test_sums_and_extremes(text, value):
    formula = Formula(text)
    assert formula.value(SPECTRUM) == Formula(str(formula)).value(SPECTRUM) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("l[0]", "check its indices"),
        ("max(i for i in 1..9 if l[i] > 0)", "check its indices"),
        ("sum(u[i] for i in 1..d)", "unknown symbol"),
        ("sum(l)", "needs an index"),
        ("sum(i for i in l)", "one index with its range"),
        ("sum(i for i in 1..10^9)", "shorten its range"),
        ("sum(sum(i for i in 1..k) for k in 1..10^6)", "shorten its range"),
    ],
)
def test_a_bad_sum_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Formula(text).value(SPECTRUM)


def test_zous_theorem_as_typed_equals_its_formula_in_numpy():
    study = tomllib.loads((EXAMPLES / "zou.toml").read_text(encoding="utf-8"))
    study["claims"].append({"quantity": "risk", "at_most": "s^2 * D / 50"})
    results = check_study(study, model=runpy.run_path(str(EXAMPLES / "zou.py"))["simulate"])
    assert [check["verdict"] for check in results.checks] == ["holds", "holds", "violated"]
    n, g, s, j = 500, 0.1, 0.5, np.arange(1, 51)
    spectrum, u, head = j**-2.0, 1 / j, j**-2.0 >= 1 / (g * n)
    D = head.sum() / n + n * g**2 * np.sum(spectrum[~head] ** 2)
    B = np.where(head, u**2 / (spectrum * g**2 * n**2), spectrum * u**2).sum()
    S = np.where(head, u**2 / (g * n), spectrum * u**2).sum()
    (drawn,) = (curve for curve in results.checks[0]["plot"]["curves"] if curve["role"] == "bound")
    assert drawn["y"][0] == pytest.approx(2 * B + 2 * (6 * S + s**2) * D / (1 - 3 * g * spectrum.sum()))


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"rate": "1/n", "probability": 95}, "between 0 and 1"),
        ({"rate": "1/n", "probability": "1 - delta"}, "unknown symbol 'delta'"),
        ({"shape": "decreasing", "probability": 0.9}, "probability goes with"),
        ({"rate": "1/n", "probability": 0.9, "exact": True}, "exact values have no quantile"),
        ({"rate": [1, 2]}, "as many sizes"),
        ({"rate": lambda n, d: 1}, "the bound takes d"),
    ],
)
def test_bad_statements(claim, message):
    with pytest.raises(ValueError, match=message):
        verdicts(claim)
