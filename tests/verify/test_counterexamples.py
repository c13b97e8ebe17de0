"""What a reader is told of a violation: one ordinary point, how the ratio grows, and what a repair changes."""

import re
import tomllib
from math import inf

import numpy as np
import pytest

from verify import check_bound, check_rate, check_study
from verify.formulas.formula import Formula
from verify.report.words.phrases import ratio_with_error, with_error
from verify.report.words.repairs import change_words, in_print


def noisy(rng, T, mu):
    return rng.lognormal(0, 0.2) / (mu * T)


def details(result):
    return result._results.checks[0]["details"]


@pytest.mark.parametrize("statement", ["rate", "at_most"])
def test_the_example_is_ordinary_and_true_and_a_replay_has_the_same_numbers(statement):
    found = check_bound(noisy, "4/T", statement=statement, for_all={"T": (4, inf), "mu": (1, 0)})
    example = details(found)["example"]
    T, mu = example["at"].values()
    assert T <= 16
    assert 1e-3 <= mu < 1 / 4
    assert mu == float(f"{mu:.2g}")
    assert example["bound"] == 4 / T
    assert abs(example["value"] - np.exp(0.02) / (mu * T)) <= 4 * example["stderr"]
    (again,) = check_study(tomllib.loads(found.study), model=noisy).checks
    assert again["verdict"] == "violated"
    assert again["details"]["example"] | {"at": example["at"]} == example
    assert len(again["settings"]) > 3
    assert details(found)["grows"].startswith("grows like 1/μ as μ shrinks")


def test_a_replay_of_the_talks_bound_prints_the_numbers_of_its_first_screen(talk, cli):
    sides = re.search(r"Variance (is .* against a bound of \S+)", talk.run.stdout)[1]
    assert sides in cli(talk.out / "counterexamples" / "theorem-variance.toml").stdout


def test_the_example_of_a_lower_bound_is_under_it():
    sizes = 2.0 ** np.arange(3, 12)
    found = check_rate(sizes, sizes**-2, "1/n", statement="lower_rate", exact=True)
    example = details(found)["example"]
    assert (example["at"], example["value"], example["bound"]) == ({"n": 128}, 128**-2, 1 / 128)
    both_sides = check_rate(sizes, 100 / sizes, "n^-0.5", statement="exact_rate", exact=True)
    assert details(both_sides)["example"]["at"] == {"n": 1024}
    assert (
        "that ratio is 0.0884 times what it was near the start"
        in both_sides._results._outline.sections[0].finding.gist
    )


def test_settings_that_are_only_ranked_are_not_called_a_path():
    found = check_bound(
        lambda rng, n, k: k / n, "3/n", statement="at_most", exact=True, for_all={"n": (1, inf), "k": [1, 2]}
    )
    (panel,) = found._results._outline.panels
    assert "They are no path" in panel.caption(list(panel.drawings)[-1])


@pytest.mark.parametrize(
    ("stated", "repair", "words"),
    [
        ("gamma0 * n^(zeta-1)", "n^(zeta-1)/gamma0", "1/γ₀ in place of γ₀"),
        ("sqrt(d/n)", "d/n + sqrt(d/n)", "a further term d/n"),
        ("4*G^2/T", "4*G^2/(T*mu)", "a further factor 1/μ"),
        ("g * (m if m <= n else lam^2)", "g * (m if m <= n else 1)", "1 in place of λ²"),
        ("1/n + d/n^2", "1/n + d^2/n^2", "d² in place of d"),
        ("1/sqrt(n) + 1/n", "1/sqrt(n) + d/n", "d/n in place of 1/n"),
        ("1/n^2", "1/n", ""),
    ],
)
def test_a_repair_says_what_it_changes(stated, repair, words):
    assert change_words(Formula(stated), repair) == words


def test_a_repair_is_not_printed_as_code():
    assert in_print("4*G^2/(T*mu) + sqrt(mean((1 - lam)^4))") == "4 G²/(T μ) + √(E((1 − λ)⁴))"
    found = check_bound(noisy, "1/T", for_all={"T": (4, inf), "mu": (1, 0)})
    assert r"$\frac{1}{T \, \mu}$" in found.to_latex()


def test_a_figure_from_python_has_a_title():
    found = check_rate([8, 16, 32, 64], [1 / 8, 1 / 16, 1 / 32, 1 / 64], "1/n", exact=True)
    assert [text.get_text() for text in found.figure().texts] == ["measurement is O(1/n) as n → ∞"]


def test_a_number_has_no_more_digits_than_matter():
    assert with_error(15.99584, 0.00005) == "16.00 ± 0.01"
    assert with_error(0.31, 0.02) == "0.31 ± 0.02"
    assert ratio_with_error(1.00042, 0.000002) == "1.00042 ± 0.00004"


def test_too_few_runs_are_called_that():
    rows = np.full((1, 12), 0.5) + np.arange(12) / 100
    found = check_rate([8], rows, "2", statement="at_most", probability=0.95)
    assert re.match(
        r"There are too few runs .* 0 of 12 runs break the bound, so the true share is at most 40%",
        found.reason,
    )
    assert "It takes 4 trials" in check_rate([8], [[0.2, 0.3]], "2", statement="at_most").reason


def test_no_sentence_of_the_default_run_contradicts_its_check(talk):
    for check in talk.checks:
        assert not (check["details"].get("tightness") == "tight" and "log.spare" in check["codes"])
        if "rate.noisy" in check["codes"]:
            is_flat = check["details"]["interval"][1] - check["details"]["bound_exponent"] <= 0.1
            assert ("needs more than 95% certainty" in check["reason"]) == is_flat


@pytest.mark.parametrize("exact", [True, False])
def test_a_floor_is_repaired_by_a_constant_and_its_late_rise_gets_no_power_that_it_lacks(exact):
    found = check_bound(
        lambda rng, n: (1 / n + 1e-6) * (1 if exact else rng.lognormal(0, 0.1)),
        "1/n",
        for_all={"n": (4, inf)},
        exact=exact,
    )
    assert found.repair == "1"
    assert details(found)["grows"] in ("grows like n as n grows", "grows as n grows")
    assert "e+0" not in found.reason


@pytest.mark.parametrize(
    ("model", "bound", "statement", "words"),
    [
        (lambda rng, n, d: 1 / (n * d), "1/n", "lower_rate", "falls like 1/d as d grows"),
        (lambda rng, n, d: 0.5**n, "(1/3)^n", "rate", "grows exponentially as n grows"),
        (lambda rng, n, d: np.log(n) ** 2, "1", "rate", "grows by a power of the logarithm as n grows"),
    ],
)
def test_the_ratio_is_said_to_do_what_it_does(model, bound, statement, words):
    found = check_bound(
        model, bound, statement=statement, exact=True, for_all={"n": (4, inf), "d": (2, inf)}, budget=2
    )
    assert details(found)["grows"] == words


def test_a_rate_over_instances_shows_and_replays_the_instance_of_its_example():
    def model(rng, v, n):
        return v[0] * np.exp(-n * v[0])

    region = {"v": {"vector": 1, "range": [0, 1]}, "n": (4, inf)}
    found = check_bound(model, "1/n^2", exact=True, for_all=region, budget=2)
    example = details(found)["example"]
    (v,), n = example["at"]["v"]["array"], example["at"]["n"]
    assert f"v = [{v:.12g}]" in found.reason
    assert example["value"] == pytest.approx(model(None, [v], n))
    (again,) = check_study(tomllib.loads(found.study), model=model).checks
    assert (again["verdict"], again["details"]["example"]["value"]) == ("violated", example["value"])


def test_a_quantile_and_a_gap_are_named():
    region = {"T": (4, inf), "mu": [0.25, 1]}
    found = check_bound(noisy, "2/T", statement="at_most", probability=0.9, for_all=region, budget=2)
    assert "the 90% quantile of the quantity is" in found.reason
    (again,) = check_study(tomllib.loads(found.study), model=noisy).checks
    assert again["details"]["example"]["value"] == details(found)["example"]["value"]
    assert again["label"] == "μ = 0.25"
    equality = check_bound(
        lambda rng, T, mu: T / mu, "T", statement="equals", allowance=0.1, exact=True, for_all=region
    )
    assert ("the gap between the sides is" in equality.reason, equality.repair) == (True, None)


def test_the_example_of_an_exact_rate_names_the_quantile_that_it_shows():
    sizes = 2.0 ** np.arange(3, 10)
    rows = np.random.default_rng(0).lognormal(0, 0.3, (7, 400)) / sizes[:, None] ** 2
    example = details(check_rate(sizes, rows, "1/n", statement="exact_rate", probability=0.9))["example"]
    row = rows[sizes.tolist().index(example["at"]["n"])]
    assert np.mean(row <= example["value"]) == pytest.approx(example["quantile"], abs=1 / 400)
