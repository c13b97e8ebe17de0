"""Rates that are found, tightness, and repairs by the same fit, on truths that are known in closed form."""

import json

import numpy as np
import pytest

from benchmarks.truths import STARTS, truth_of
from verify import check_bound, check_study, find_bound
from verify.verdicts.fitting import is_dominated

BOTH = {"n": (16, np.inf), "d": (2, np.inf)}


def noisy(rate):
    def model(rng, n, d):
        return rate(n, d) * (1 + 0.05 * rng.normal())

    model.cost = lambda n, d: 1e-4
    return model


@pytest.mark.parametrize(
    ("rate", "text"),
    [
        (lambda n, d: d / n + 2 * np.sqrt(d / n), "d/n + sqrt(d/n)"),
        (lambda n, d: max(d / n, np.sqrt(d / n)), "d/n + sqrt(d/n)"),
        (lambda n, d: 1e-9 * np.sqrt(np.log(d) / n), "sqrt(log(d)/n)"),
        (lambda n, d: n ** (-2 / 3) + 50 / n, "1/n^(2/3)"),
        (lambda n, d: d * np.log(n) / (n - 8), "d*log(n)/n"),
    ],
)
def test_the_simplest_rate_is_found(rate, text):
    found = find_bound(noisy(rate), for_all=BOTH)
    assert (found.bound, found.verdict) == (text, "holds")


@pytest.mark.mostly_long(every=4)
@pytest.mark.parametrize(("seed", "count"), [(500, 1), (500, 2), (501, 2), (500, 3)])
def test_a_generated_rate_is_found(seed, count):
    truth = truth_of(seed, count)
    found = find_bound(truth.model(), for_all={name: (STARTS[name], np.inf) for name in truth.names})
    assert truth.is_written_as(found.bound)


def test_the_constant_and_the_exponents_come_with_it():
    (term,) = find_bound(noisy(lambda n, d: 3 * d / n), for_all=BOTH).fitted_terms
    assert term["constant"] == pytest.approx(3, rel=4 * 0.05 / np.sqrt(8))
    assert [
        low < true < high for (_, low, high), true in zip(term["exponents"].values(), (-1, 1), strict=True)
    ] == [True] * 2


@pytest.mark.parametrize(
    ("rate", "said"),
    [
        (lambda n, d: d * n**-0.4, "The exponent along n is -0.400"),
        (lambda n, d: d * np.exp(-n / 50), "In n it decays exponentially, about as exp(-0.02*n)"),
        (lambda n, d: -1.0 / n, "No rate was fitted"),
    ],
)
def test_where_no_rate_fits_none_is_offered(rate, said):
    found = find_bound(noisy(rate), for_all=BOTH)
    assert (found.bound, found.verdict) == (None, "inconclusive")
    assert said in found.reason


def test_beside_a_closed_range_it_is_the_rate_of_the_worst_case():
    def model(rng, n, x):
        return x * (1 - x) ** n

    model.cost = lambda n, x: 1e-4
    assert (
        find_bound(model, for_all={"n": (4, np.inf), "x": (0.0, 1.0)}, exact=True, budget=10).bound == "1/n"
    )


def test_a_study_may_seek_the_rate_along_a_sweep():
    claim = {"quantity": "abs(deviation)", "rate": "?", "sweep": {"n": [16, np.inf]}}
    assert check_study({"model": "coins", "claims": [claim]}).checks[0]["details"]["fitted"] == "1/sqrt(n)"


def table(path, rate, sizes, widths=(1,)):
    rng = np.random.default_rng(0)
    rows = (
        f"{n},{d},{rate(n, d) * (1 + 0.05 * rng.normal())}" for n in sizes for d in widths for _ in range(8)
    )
    path.write_text("\n".join(["n,d,risk", *rows]))
    return "--measurements", path, "--value", "risk"


@pytest.mark.parametrize(
    ("along", "widths", "text"), [("n", [1], "1/n"), ("n,d", 2 ** np.arange(1, 8), "d/n")]
)
def test_a_table_with_no_bound_gets_its_rate_and_is_said_to_have_no_fresh_draws(
    cli, tmp_path, along, widths, text
):
    run = cli(*table(tmp_path / "t.csv", lambda n, d: d / n, 2 ** np.arange(4, 14), widths), "--along", along)
    assert json.loads((run.out / "results.json").read_bytes())["checks"][0]["details"]["fitted"] == text
    assert "no fresh draws" in run.stdout


def test_a_short_range_cannot_tell_a_log_from_a_small_power(cli, tmp_path):
    run = cli(*table(tmp_path / "t.csv", lambda n, d: np.log(n) / n, 2 ** np.arange(5, 10)), "--along", "n")
    assert "cannot tell a log from a small power" in run.checks[0]["reason"]
    assert run.checks[0]["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("bound", "tightness", "sharper"),
    [("d/n", "tight", None), ("d^2/sqrt(n)", "loose", "d/n"), ("d*log(n)/n", "loose", "d/n")],
)
def test_a_bound_that_holds_says_whether_it_is_tight(bound, tightness, sharper):
    found = check_bound(noisy(lambda n, d: d / n), bound, for_all=BOTH)
    assert (found.verdict, found.tightness, found.fitted) == ("holds", tightness, sharper)


def test_terms_with_other_hidden_constants_are_still_tight():
    found = check_bound(noisy(lambda n, d: d / n + 20 * np.sqrt(d / n)), "d/n + sqrt(d/n)", for_all=BOTH)
    assert found.tightness != "loose"


def test_a_theta_claim_that_fails_from_below_gets_the_sharper_rate():
    assert (
        check_bound(noisy(lambda n, d: d / n), "d^2/n", statement="exact_rate", for_all=BOTH).repair == "d/n"
    )


def test_a_repair_may_take_several_edits_and_names_what_was_held_fixed():
    assert (
        check_bound(noisy(lambda n, d: np.sqrt(np.log(d) / n)), "1/n", for_all=BOTH).repair
        == "sqrt(log(d)/n)"
    )

    def sgd(rng, T, mu, G):
        return G**2 / (mu**2 * T) * (1 + 0.05 * rng.normal())

    found = check_bound(sgd, "G^2/(mu*T)", for_all={"T": (16, np.inf), "mu": (1, 0)}, problem={"G": 2})
    assert found.repair == "G^2/(T*mu^2)"
    assert "with G = 2 held fixed" in found.reason


def test_a_probability_is_not_repaired_by_a_bound_over_1():
    def fails(rng, k, size):
        return rng.random(size) < min(1, k * k / 1e4)

    fails.batched, fails.cost = True, lambda k: 2e-6
    found = check_bound(fails, "0.01", statement="at_most", for_all={"k": (1, np.inf)}, budget=5)
    assert (found.verdict, found.repair) == ("violated", None)
    assert "No repair is offered, since" in found.reason


def test_a_term_is_dominated_by_a_mixture_of_others():
    """By the inequality of the means, sqrt(d/n) is O(d + 1/n), but not O(d/n) or O(1/n)."""
    root, d, over_n = np.array([[0, -0.5, 0.5, 0, 0], [0, 0, 1, 0, 0], [0, -1, 0, 0, 0]])
    assert is_dominated(root, np.array([d, over_n]))
    assert not is_dominated(root, np.array([d + over_n, over_n]))
