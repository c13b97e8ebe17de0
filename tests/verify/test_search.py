"""The search: planted bounds, what it leaves out, its study files, tables, and the budget."""

import json
import tomllib
from itertools import product
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from benchmarks.planted_bounds import TRUTHS, Truth
from benchmarks.random_bounds import random_bound
from rfbounds import InputError
from verify import check_bound, check_rate, check_study
from verify.formulas.formula import Formula
from verify.running.cells import MAX_SIZE

EXAMPLES = Path(__file__).parents[2] / "examples"
N_AND_D = {"n": (16, inf), "d": (2, inf)}


def error(rng, n, d):
    return (np.sqrt(d / n) + d / n) * rng.lognormal(0, 0.2)


@pytest.mark.mostly_long(every=5)
@pytest.mark.parametrize(
    "truth", [t for t in TRUTHS if len(t.names) <= 3], ids=lambda t: f"{t.mean} vs {t.bound}"
)
def test_a_planted_bound_gets_its_verdict(truth):
    found = truth.search(seed=0)
    assert found.verdict == ("holds" if truth.is_true else "violated")
    assert truth.is_true or truth.is_broken_by(found)


def test_a_bound_that_holds_gives_its_constant_its_worst_setting_and_its_region():
    found = check_bound(error, "sqrt(d/n)", for_all=N_AND_D, when="d <= n")
    assert (found.verdict, found.path, found.repair) == ("holds", None, None)
    assert abs(found.constant - 2 * np.exp(0.02)) <= 4 * found.constant_stderr
    assert found.worst["d"] == found.worst["n"]
    assert [start for start, _ in found.region.values()] == [16, 2]
    assert all(MAX_SIZE / 2 < end <= MAX_SIZE for _, end in found.region.values())


def test_a_path_in_two_variables_with_its_slope_its_repair_and_its_map():
    found = check_bound(
        lambda rng, n, gamma0: rng.lognormal(0, 0.2) / (1 + gamma0 * n),
        "1/n",
        for_all={"n": (16, inf), "γ0": (1 / 16, 0)},
    )
    assert (found.verdict, found.path, found.repair) == ("violated", {"n": 1, "gamma0": -1}, "1/(gamma0*n)")
    assert found.slope == pytest.approx(1)
    assert "as n grows with γ₀ ∝ 1/n" in found.reason
    assert "measured, not proved" in found.reason
    line, _worst = found.figure().axes[0].lines
    assert np.ptp(line.get_xdata() + line.get_ydata()) < 1e-9  # in logs


def test_a_ratio_that_rises_to_its_constant_holds():
    found = check_bound(
        lambda rng, n, g: 1 / (1 + g * n), "1/(g*n)", for_all={"n": (16, inf), "g": (1 / 16, 0)}, exact=True
    )
    assert (found.verdict, found.constant) == ("holds", pytest.approx(1))


def test_a_term_that_takes_over_with_a_larger_constant_is_no_growth():
    def model(rng, n, d):
        return (0.1 * d**2 / np.sqrt(n) + 10) * rng.lognormal(0, 0.3)

    assert check_bound(model, "d^2/sqrt(n) + 1", for_all={"n": (16, inf), "d": (64, inf)})


@pytest.mark.mostly_long(every=8)
@pytest.mark.parametrize("seed", range(16))
def test_a_generated_bound_is_judged_alike_in_any_units(seed):
    _, truth = random_bound(seed)
    found, scaled = (truth._replace(bound=f"{unit} * ({truth.bound})").search(seed) for unit in (1, 10**6))
    assert found.verdict == ("holds" if truth.is_true else "violated")
    assert (scaled.verdict, scaled.path) == (found.verdict, found.path)
    assert truth.is_true or truth.is_broken_by(found)


def test_a_path_at_any_ratio_of_speeds_is_named():
    def model(rng, n, g):
        return n**0.4 * rng.lognormal(0, 0.2)

    found = check_bound(model, "sqrt(g*n^3) + 1/sqrt(g*n^3)", for_all={"n": (4, inf), "g": (1 / 64, 0)})
    assert (found.verdict, found.path) == ("violated", {"n": 1, "g": -3})


@pytest.mark.parametrize("factor", ["log(d)", "sqrt(log(d))"])
def test_a_dropped_log_is_violated_and_put_back(factor):
    truth = Truth(f"{factor}/sqrt(n) + g", "1/sqrt(n) + g", False)
    found = truth.search(seed=0)
    assert found.verdict == "violated"
    assert truth.is_sharply_mended_by(found)


def test_an_exact_dropped_log_is_violated_in_a_sweep_too():
    n = 16.0 * 2 ** np.arange(8)
    assert check_rate(n, np.log(n) / n, "1/n", exact=True).verdict == "violated"
    assert check_rate(n, (1 - 3 / np.sqrt(n)) / n, "1/n", exact=True).verdict == "holds"


def test_the_size_of_a_failure_is_the_largest_ratio_on_its_map():
    study = {"model": "effective-dimension", "exact": True, "for_all": {"lam": [0.01, 0], "beta": [1, 0]}}
    claim = {"quantity": "dimension", "set": {"b": 2}, "at_most": "2 * beta / sqrt(lam)"}
    (check,) = check_study(study | {"claims": [claim]}).checks
    assert check["details"]["ratio"] == pytest.approx(
        np.nanmax(np.array(check["map"]["ratios"], float)), rel=1e-3
    )
    assert check["details"]["ratio_at"].keys() == {"lam", "beta"}


def test_round_off_far_out_is_no_growth():
    def model(rng, n, g):
        return (1 - (1 - g * g) ** n) / (g * g)

    found = check_bound(model, "n", for_all={"n": (16, inf), "g": (0.3, 0)}, exact=True)
    assert (found.verdict != "violated", "at round-off" in found.reason) == (True, True)


def test_a_step_goes_far_while_a_matrix_stays_small(clock):
    def model(rng, n: int, g):
        clock.now += 4e-9 * n**2
        return g * rng.random((n, n)).mean()

    found = check_bound(model, "g", for_all={"n": (16, inf), "g": (1, 0)}, budget=3)
    assert found.verdict == "holds"
    assert found.region["g"][1] < 1e-8
    assert found.region["n"][1] <= 8192


@pytest.mark.parametrize("power", [2 / 3, 3 / 4])
def test_an_exact_inequality_gets_a_repair_that_is_true_beyond_the_region(power):
    def model(rng, n, g):
        return min(g * n, (g * n) ** (1 - power))

    found = check_bound(
        model, f"g * n^{1 - power}", for_all={"n": (128, inf), "g": (1, 0)}, statement="at_most", exact=True
    )
    assert found.verdict == "violated"
    repair = sympy.lambdify(sympy.symbols("n g"), sympy.sympify(found.repair))
    assert 1 <= repair(2.0**60, 2.0**-40) / model(None, 2.0**60, 2.0**-40) <= 2


def test_where_no_power_mends_a_bound_a_condition_may():
    def model(rng, n, d):
        return (d / n) ** power + 1

    region, power = {"n": (16, inf), "d": (16, inf)}, 6
    assert check_bound(model, "1", for_all=region, exact=True).repair == "d^6/n^6 + 1"
    power = 6.4  # which no fit offers
    found = check_bound(model, "1", for_all=region, exact=True)
    assert (found.verdict, found.repair, found.repair_when) == ("violated", None, "d <= n")


def test_a_setting_that_diverges_is_reported_and_is_no_counterexample():
    found = check_bound(lambda rng, n, d: inf if d > n else error(rng, n, d), "sqrt(d/n)", for_all=N_AND_D)
    assert found.verdict == "holds"
    assert "settings that diverged" in found.reason
    assert check_bound(lambda rng, n, d: inf, "1", for_all=N_AND_D).verdict == "diverged"


def test_a_measured_condition_cuts_the_region_too():
    def model(rng, n, d):
        return {"error": error(rng, n, d), "load": d / n}

    assert (
        check_bound(model, "sqrt(d/n)", quantity="error", for_all=N_AND_D, when="load <= 1").verdict
        == "holds"
    )


def test_a_bound_with_no_value_somewhere_cannot_hold():
    found = check_bound(lambda rng, n, d: 1 / n, "log(d/2)", for_all=N_AND_D)
    assert (found.verdict, "no value" in found.reason) == ("inconclusive", True)


def test_a_path_that_breaks_an_assumption_is_no_counterexample():
    claim = {"quantity": "variance", "rate": "n^-2", "assumptions": ["proportional"]}
    study = {"problem": {"m": 4, "d": 4}, "for_all": {"n": [16, inf]}, "claims": [claim], "budget": 1}
    (check,) = check_study(study).checks
    assert check["verdict"] == "out-of-scope"
    assert "breaks an assumption: n, m and d grow in proportion" in check["reason"]


@pytest.mark.parametrize(("probability", "verdict"), [(0.7, "holds"), (0.95, "violated")])
def test_single_runs_can_be_searched(probability, verdict):
    def model(rng, n, d):
        return rng.random() * d / n

    found = check_bound(model, "0.85 * d/n", for_all=N_AND_D, statement="at_most", probability=probability)
    assert found.verdict in (verdict, "inconclusive")
    assert found.verdict == verdict or probability < 0.9


def test_theta_is_searched_on_both_sides_in_every_case():
    study = {
        "model": lambda rng, n, d, a: (d / n) ** a,
        "for_all": N_AND_D,
        "cases": {"a": [1, 2]},
        "exact": True,
    }
    checks = check_study(study | {"claims": [{"exact_rate": "d/n", "when": "d <= n"}]}).checks
    assert [check["verdict"] for check in checks] == ["holds", "holds", "holds", "violated"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"when": "d < 1"}, "the region is empty"),
        ({"for_all": {"n": (16, 64)}, "problem": {"d": 2}}, "tends to a limit"),
        ({"for_all": {"n": (0, inf), "d": (2, inf)}}, "its start"),
        ({"for_all": {"n": (16,), "d": (2, inf)}}, "a start and a limit"),
        ({"for_all": dict.fromkeys("ndabcef", (1, inf))}, "from 1 to 6 ranges"),
        ({"for_all": {"n": (16, inf)}}, "d is not set"),
    ],
)
def test_a_bad_region_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        check_bound(error, "1", **{"for_all": N_AND_D} | keys)


def test_a_budget_sets_the_reach_and_a_seed_the_numbers():
    def model(rng, n, d):
        return error(rng, n, d)

    model.cost = lambda n, d: n * 1e-6
    one, two, small = (
        check_bound(model, "sqrt(d/n)", for_all=N_AND_D, when="d <= n", **more)
        for more in ({}, {"jobs": 2}, {"budget": 1})
    )
    assert one.reason == two.reason
    assert small.region["n"][1] < one.region["n"][1]


def test_the_guides_bound_passes_both_sweeps_and_its_counterexample_is_a_study(cli, tmp_path):
    model = ("--model", f"{EXAMPLES / 'averaging.py'}:simulate", "--budget", 12)
    first = cli(EXAMPLES / "averaging.toml", *model)
    assert [check["verdict"] for check in first.checks] == ["holds", "holds", "violated"]
    details = first.checks[-1]["details"]
    assert (details["path"], details["repair"]) == ({"n": 1, "step": -1}, "1/n + 1/(n^2*step^2)")
    cells = set((first.out / ".cells").rglob("*.json"))
    assert cli(EXAMPLES / "averaging.toml", *model).checks == first.checks
    assert set((first.out / ".cells").rglob("*.json")) == cells
    (sweep,) = cli(first.out / "counterexamples" / "for-all.toml", *model, out=tmp_path / "sweep").checks
    assert sweep["verdict"] == "violated"


@pytest.mark.parametrize(
    ("bound", "verdict", "path"), [("sqrt(d/n) + d/n", "holds", None), ("sqrt(d/n)", "violated", {"d": 1})]
)
def test_a_table_with_two_swept_columns(cli, tmp_path, bound, verdict, path):
    rng, sizes = np.random.default_rng(0), 16 * 2 ** np.arange(8)
    rows = [(n, d, error(rng, n, d)) for n, d in product(sizes, sizes) for _ in range(40)]
    pd.DataFrame(rows, columns=["n", "D", "error"]).to_csv(tmp_path / "runs.csv", index=False)
    result = cli("--measurements", tmp_path / "runs.csv", "--value=error", "--along=n,d", "--bound", bound)
    (check,) = result.checks
    assert (check["verdict"], check["details"]["path"]) == (verdict, path)
    assert check["details"]["repair"] == (path and "d/n + sqrt(d/n)")
    assert json.loads((result.out / "results.json").read_bytes())["seed"] is None


def test_a_violated_sweep_gives_its_exponent_and_no_repair():
    n = 32.0 * 2 ** np.arange(7)
    rate = check_rate(n, n**-0.5, "1/n")
    assert (rate.verdict, rate.exponent, "Repair" in repr(rate)) == ("violated", pytest.approx(-0.5), False)


@pytest.mark.parametrize(
    ("model", "bound", "keys"),
    [
        (lambda rng, n, d: n if n <= 512 else inf, "1", {}),
        (lambda rng, n, d: 1 / n if n <= 16 else inf, "2/n", {"statement": "at_most"}),
        (
            lambda rng, n, d: d / (n - d + 1),
            "d/n",
            {"when": "d <= n", "for_all": {"n": (16, inf), "d": (10, inf)}},
        ),
        (lambda rng, n, d: 14.4 / n + n / 1e4, "1", {"statement": "at_most"}),
        (lambda rng, n, d: -100 / n, "-0.01", {"statement": "at_most"}),
        (lambda rng, n, d: d * d / n, "1/n", {"when": "d <= log(n)"}),
    ],
    ids=[
        "diverges further on",
        "one setting",
        "edge between doublings",
        "about to pass",
        "negative",
        "log edge",
    ],
)
def test_a_false_bound_does_not_hold_for_lack_of_settings(model, bound, keys):
    assert check_bound(model, bound, exact=True, **{"for_all": N_AND_D} | keys).verdict != "holds"


@pytest.mark.parametrize(
    "points",
    [
        [(16 * 2**i, 2 * 2**j) for i, j in product(range(8), repeat=2) if i + j <= 7],
        list(product(range(100, 1001, 100), range(10, 101, 10))),
    ],
    ids=["triangular", "evenly spaced"],
)
def test_a_false_bound_on_a_table_that_is_no_square_of_doublings_does_not_hold(cli, tmp_path, points):
    rows = [(n, d, np.sqrt(n * d) * d / n) for n, d in points]
    pd.DataFrame(rows, columns=["n", "d", "y"]).to_csv(tmp_path / "runs.csv", index=False)
    (check,) = cli(
        "--measurements", tmp_path / "runs.csv", "--value=y", "--along=n,d", "--bound=d/n", "--exact"
    ).checks
    assert check["verdict"] != "holds"


def test_a_variable_that_nothing_uses_is_refused():
    with pytest.raises(ValueError, match="no formula uses it"):
        check_bound(error, "1", for_all=N_AND_D | {"k": (1, inf)})


def test_a_rate_on_a_region_that_its_condition_leaves_bounded_is_refused():
    region = {"n": (4, inf), "K": (16, inf)}
    with pytest.raises(InputError, match="no variable reach its limit"):
        check_bound(lambda rng, n, K: 1 / K, "1/(n*K)", for_all=region, when="n*K <= 100000")
    measured = check_bound(
        lambda rng, n, K: {"value": 1 / K, "work": n * K},
        "1/(n*K)",
        for_all=region,
        when="work <= 500",
        exact=True,
    )
    assert measured.verdict == "inconclusive"


@pytest.mark.parametrize("when", ["d <= n", "d <= 0.37*n", "d <= 100", "n*d >= 1000"])
def test_a_condition_never_moves_a_start(when):
    def model(rng, n: int, d: int):
        return d / n

    found = check_bound(model, "d/n", for_all={"n": (16, inf), "d": (10, inf)}, when=when, exact=True)
    assert (found.verdict, found.region["d"][0]) == ("holds", 10)


def test_a_path_along_the_edge_of_a_condition_is_named_and_replayed():
    def model(rng, n: int, d: int):
        return d / (n - d + 1)

    found = check_bound(model, "d/n", for_all={"n": (16, inf), "d": (10, inf)}, when="d <= n", exact=True)
    assert (found.verdict, found.path) == ("violated", {"n": 1, "d": 1})
    assert check_study(tomllib.loads(found.study), model=model).checks[0]["verdict"] == "violated"


@pytest.mark.parametrize(
    "bound",
    ["sqrt(d)/n if n >= 4 and d >= 1 else 1", "sqrt(d)/n if 1 <= d <= 1e9 else 1", "sqrt(d)*log(exp(1)+1)/n"],
)
def test_a_bound_with_any_formula_in_it_is_repaired(bound):
    found = check_bound(lambda rng, n, d: d / n, bound, for_all=N_AND_D, exact=True, budget=10)
    assert found.verdict == "violated"
    assert check_bound(lambda rng, n, d: d / n, found.repair, for_all=N_AND_D, exact=True, budget=10)


def test_a_repair_that_fails_does_not_cost_the_verdict():
    longest = "+".join(["sqrt(d)/n", *(f"n^-{power}" for power in np.arange(2, 17.25, 0.25))])
    found = check_bound(lambda rng, n, d: d / n, longest, for_all=N_AND_D, exact=True)
    assert (found.verdict, found.repair, "No repair is offered" in found.reason) == ("violated", None, True)


@pytest.mark.parametrize(
    ("quantity", "bound", "when"),
    [
        ("min(1, sqrt(d*log(n)/n))", "min(1, sqrt(d/n))", None),
        ("d/n", "1/sqrt(n)", "n >= d*log(d)"),
        ("d/(n - d - 1)", "d/n", "n > d + 1"),
        ("d/n", "1/n", "n >= 10*d"),
    ],
)
def test_a_false_bound_is_found_under_a_minimum_and_along_a_curved_edge(quantity, bound, when):
    def model(rng, n, d):
        return Formula(quantity).value({"n": n, "d": d})

    found = check_bound(model, bound, for_all=N_AND_D, when=when, exact=True)
    assert found.verdict == "violated"
    assert check_study(tomllib.loads(found.study), model=model).checks[0]["verdict"] == "violated"


@pytest.mark.long
@pytest.mark.parametrize("budget", [30, 0.5])
@pytest.mark.parametrize(
    ("quantity", "z"),
    [("(sqrt(n) if z == 3 else 1 + z)/n", [1, 2, 3, 4, 5, 6, 7]), ("log(n)^(4*z*(1 - z))/n", (0.0, 1.0))],
)
def test_growth_between_the_ends_of_a_closed_range(quantity, z, budget):
    def model(rng, n, z):
        return Formula(quantity).value({"n": n, "z": z})

    found = check_bound(model, "1/n", for_all={"n": (16, inf), "z": z}, exact=True, budget=budget)
    assert found.verdict == "violated"


def test_a_wrong_rate_in_an_exponential_is_violated():
    region = {"n": (16, inf), "g": (0.25, 0)}
    assert (
        check_bound(lambda rng, n, g: np.exp(-g * n / 2), "exp(-g*n)", for_all=region, exact=True).verdict
        == "violated"
    )


def test_a_log_that_two_terms_lack_is_put_on_the_whole():
    truth = Truth("sqrt(log(d)/n) + log(d)/n", "sqrt(1/n) + 1/n", False)
    assert truth.is_mended_by(truth.search(seed=0))


def test_a_power_is_not_called_a_log():
    n = 16.0 * 2 ** np.arange(16)
    found = check_rate(n, n**-0.7, "1/n", exact=True)
    assert (found.verdict, "log.found" in found.codes) == ("violated", False)
