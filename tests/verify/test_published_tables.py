"""The tables that papers and benchmarks have: summaries, ragged runs, uneven orders, floors and dense logs."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from rfbounds import InputError
from verify import check_rate

CASES = Path(__file__).parent / "cases"
N = 100 * 2.0 ** np.arange(6)
SUMMARY = ("--std", "err_std", "--runs", "runs")


def table(file, value, along, bound, *more):
    return "--measurements", CASES / file, "--value", value, "--along", along, "--bound", bound, *more


@pytest.fixture
def saved(tmp_path):
    def save(frame, **options):
        pd.DataFrame(frame).to_csv(tmp_path / "runs.csv", index=False, **options)
        return tmp_path / "runs.csv"

    return save


@pytest.mark.parametrize(
    ("arguments", "verdict", "code"),
    [
        (
            table("mean_std.csv", "err_mean", "n", "4*n^-0.5", "--inequality", *SUMMARY),
            "holds",
            "table.summary",
        ),
        (
            table("mean_std.csv", "err_mean", "n", "2*n^-0.5", "--inequality", *SUMMARY),
            "violated",
            "table.summary",
        ),
        (table("plus_minus.csv", "err", "n", "n^-0.5", "--runs", 50), "holds", "table.summary"),
        (table("plus_minus.csv", "err", "n", "1/n", "--runs", 50), "violated", "rate.rising"),
        (table("levels.csv", "variance", "level", "4^-level"), "holds", "rate.contraction"),
        (table("levels.csv", "variance", "level", "8^-level"), "violated", "rate.contraction"),
        (table("one_run_longer.csv", "gap", "step", "step^-0.7"), "holds", "left_out.few_runs"),
        (table("one_row_short.csv", "gap", "step", "step^-0.7"), "holds", "rate.flat"),
        (table("uneven_orders.csv", "err", "h", "h", "--exact"), "holds", "rate.flat"),
        (table("uneven_orders.csv", "err", "h", "h^3", "--exact"), "violated", "rate.rising"),
        (table("uneven_orders.csv", "err", "h", "h^1.5", "--exact"), "inconclusive", "rate.scattered"),
        (
            table("scaling_law.csv", "loss - c", "tokens", "tokens^-0.3", "--fit", "c"),
            "holds",
            "floor.fitted",
        ),
        (
            table("scaling_law.csv", "loss - c", "tokens", "tokens^-2", "--fit", "c"),
            "violated",
            "floor.fitted",
        ),
        (table("scaling_law.csv", "loss", "tokens", "1.7 + 90*tokens^-2"), "holds", "tightness.constant"),
        (
            table("objective.csv", "objective - 5123.4567890123", "iters", "1/iters"),
            "holds",
            "left_out.round_off",
        ),
        (
            table("objective.csv", "objective - 5123.4567890124", "iters", "1/iters"),
            "holds",
            "left_out.round_off",
        ),
        (table("no_step.csv", "loss", "row", "1/row"), "holds", "rate.flat"),
        (table("no_step.csv", "loss", "row", "row^-1.5"), "violated", "rate.rising"),
        (table("history.json", "loss", "row", "1/row"), "holds", "rate.flat"),
        (
            table("bracket_label.csv", "gap", "iters", "1/iters", "--where", "solver=gd[fast=no]"),
            "holds",
            "rate.flat",
        ),
    ],
)
def test_a_table_gets_its_verdict(cli, arguments, verdict, code):
    (check,) = cli(*arguments).checks
    assert (check["verdict"], code in check["codes"]) == (verdict, True), check["reason"]
    assert "rate.one_run" not in check["codes"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (table("mean_std.csv", "err_*", "n", "1/n"), "look like summaries, not trials"),
        (table("mean_std.csv", "err_mean", "n", "1/n", "--std", "err_std"), "needs the number of runs"),
        (table("mean_std.csv", "err_mean", "n", "1/n", "--runs", 5), "runs goes with std or stderr"),
        (table("mean_std.csv", "err_mean", "n", "1/n", "--std", "err_std", "--runs", 1), "at least 2 runs"),
        (table("mean_std.csv", "err_mean", "n", "1/n", *SUMMARY, "--statistic", "median"), "single runs"),
        (table("mean_std.csv", "err_mean - err_std", "n", "1/n", *SUMMARY), "belongs to one column"),
        (
            table("plus_minus.csv", "err", "n", "1/n", "--runs", 5, "--std", "err/100"),
            "holds the mean itself",
        ),
        (table("scaling_law.csv", "loss - c", "tokens", "1"), "name it with --fit"),
        (table("scaling_law.csv", "loss - tokens", "tokens", "1", "--fit", "tokens"), "needs another name"),
        (table("bracket_label.csv", "gap", "row", "1/row"), "differ in solver, which looks like a setting"),
        (table("one_row_short.csv", "gap", "step", "1/step", "--std", "step", "--runs", 5), "a second mean"),
        (table("plus_minus.csv", "err", "n", "n^-0.5"), "what is the ± in err?"),
        (table("list_cells.csv", "errors", "sizes", "sizes^-0.5"), "is a list; give each entry a row"),
        (table("scaling_law.csv", "loss / c", "tokens", "1", "--fit", "c"), "such as 'loss - c'"),
        (
            table("scaling_law.csv", "loss - c", "tokens", "1", "--fit", "c", "--inequality"),
            "goes with a rate",
        ),
        (
            table("bracket_label.csv", "gap", "iters", "1", "--where", "solver=gd[fast=n]"),
            "it has gd[fast=no]",
        ),
        (
            table("short_group.csv", "gap", "iters", "1", "--group", "solver", "--where", "iters < 8"),
            "for solver = ",
        ),
    ],
)
def test_a_table_is_refused_with_the_way_out(refused, arguments, says):
    assert says in refused(*arguments)


def test_a_summary_has_the_error_of_its_trials(cli, saved):
    trials = N[:, None] ** -0.5 * np.random.default_rng(0).lognormal(0, 0.2, (len(N), 20))
    mean, std = trials.mean(axis=1), trials.std(axis=1, ddof=1)
    results = [
        check_rate(N, mean, "n^-0.5", std=std, runs=20),
        check_rate(N[::-1], mean[::-1], "n^-0.5", stderr=stats.sem(trials, axis=1)[::-1], runs=[20] * 6),
    ]
    weights = np.linalg.pinv(np.vander(np.log(N[2:]), 2))[0]
    error = np.linalg.norm(weights * stats.sem(trials, axis=1)[2:] / mean[2:])  # by the delta method
    for result in results:
        assert result.stderr == pytest.approx(stats.sem(trials, axis=1))
        assert np.ptp(result.interval) / 2 == pytest.approx(2.02 * error, rel=0.03)
    run = cli(*table(saved({"n": N, "m": mean, "s": std}), "m", "n", "n^-0.5", "--std", "s", "--runs", 20))
    assert run.checks[0]["details"]["interval"] == pytest.approx(results[0].interval)
    assert pd.read_csv(run.out / "measurements.csv")["m"].to_numpy() == pytest.approx(mean)


@pytest.mark.parametrize("sign", ["±", " +/- ", r" \pm "])
@pytest.mark.parametrize("mark", [".", ","])
def test_plus_minus_cells_equal_two_columns(cli, saved, sign, mark):
    mean, error = np.round(3 * N**-0.5, 4), np.round(0.1 * N**-0.5, 4)
    cells = [f"{1 - m:.4f}{sign}{e:.4f}".replace(".", mark) for m, e in zip(mean, error, strict=True)]
    file = saved({"n": N.astype(int), "acc": cells}, sep=";")
    (check,) = cli(*table(file, "1 - acc", "n", "n^-0.5", "--stderr", "acc")).checks
    assert check["details"]["interval"] == pytest.approx(
        check_rate(N, mean, "n^-0.5", stderr=error).interval, abs=1e-3
    )


def test_a_mean_printed_to_few_digits_is_no_surer_than_those():
    assert (
        check_rate(N, [0.02] * 6, "0.0201", statement="at_most", std=0.01, runs=10**6).verdict
        == "inconclusive"
    )
    assert (
        check_rate(N, [0.02001] * 6, "0.0201", statement="at_most", std=0.01, runs=10**6).verdict == "holds"
    )


def test_one_row_more_or_fewer_hardly_moves_the_interval(cli, saved):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        [(seed, step) for seed in range(10) for step in range(1, 201)], columns=["seed", "step"]
    )
    log["gap"] = rng.lognormal(0, 0.3, len(log)) * rng.lognormal(0, 0.3, 10)[log["seed"]] / log["step"]
    longer = pd.concat([log, pd.DataFrame({"seed": [3], "step": [201], "gap": [1 / 201]})])
    whole, *ragged = (
        cli(*table(saved(each), "gap", "step", "1/step")).checks[0]
        for each in (log, log.drop(150), log[:-1], longer)
    )
    for check in ragged:
        assert check["verdict"] == whole["verdict"] == "holds"
        assert check["details"]["interval"] == pytest.approx(whole["details"]["interval"], abs=1e-3)


@pytest.mark.parametrize(("last", "verdict"), [(1, "holds"), (5, "inconclusive")])
def test_a_run_that_goes_further_and_ends_worse_is_not_ignored(last, verdict):
    rows = [*(np.random.default_rng(0).lognormal(0, 0.1, (6, 8)) / N[:, None]), [last / 6400]]
    assert check_rate([*N, 6400], rows, "1/n").verdict == verdict


def test_a_fitted_floor_and_its_error_are_those_of_least_squares():
    n, rng = 2.0 ** np.arange(11), np.random.default_rng(0)
    means = 1.7 + n**-0.4 + rng.normal(0, 0.01 / np.sqrt(40), len(n))
    result = check_rate(n, means, "n^-0.4", std=np.full(11, 0.010000001), runs=40, fit="c")
    (floor, _, power), covariance = optimize.curve_fit(
        lambda n, c, a, b: c + a * n**b, n, means, (1, 1, -0.5), np.full(11, 0.01 / np.sqrt(40)), True
    )
    assert (result.verdict, result.floor, result.exponent) == (
        "holds",
        pytest.approx(floor),
        pytest.approx(power, 1e-4),
    )
    assert [result.floor_half, np.ptp(result.interval) / 2] == pytest.approx(
        1.98 * np.sqrt(np.diag(covariance))[[0, 2]], rel=0.02
    )


def test_a_ceiling_is_fitted_like_a_floor(cli, saved):
    file = saved({"n": N, "acc": 0.9 - 2 * N**-0.5})
    (check,) = cli(*table(file, "top - acc", "n", "n^-0.5", "--fit", "top")).checks
    assert (check["verdict"], check["details"]["floor"]) == ("holds", pytest.approx(0.9))
    assert check["plot"]["curves"][0]["y"] == pytest.approx(2 * N**-0.5, rel=1e-5)


def test_a_floor_that_cannot_be_told_from_the_exponent_is_said_to_be_so():
    values = 1 + N**-0.05 + np.random.default_rng(0).normal(0, 0.005, len(N))
    result = check_rate(N, values, "n^-0.05", fit="c")
    assert (result.verdict, "floor.confounded" in result.codes, result.floor_half) == (
        "inconclusive",
        True,
        None,
    )
    assert check_rate(N, 1 - 1 / N, "1/n", fit="c").codes == ["floor.not_falling"]


def test_a_bound_with_a_constant_term_is_never_tight():
    result = check_rate(N, 1.7 + 90 / N**3, "1.7 + 90/n^2")
    assert (result.verdict, result.tightness) == ("holds", "unknown")
    assert "O(1), so its term 90/n^2 is not tested" in result.reason
    assert check_rate(N, 1.7 + 90 / N**3, "1.7").tightness == "tight"


@pytest.mark.parametrize("optimum", [5123.4567890123, 5123.4567890124])
def test_an_optimum_sets_the_round_off_from_python_too(optimum):
    iters, objective = pd.read_csv(CASES / "objective.csv").to_numpy().T
    assert check_rate(iters, objective, "1/n", optimum=optimum).left_out == (40, 60, 90, 135)


def test_a_wide_margin_beats_heavy_tails(capsys):
    runpy.run_path(CASES / "scrambled_net.py")
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == [
        "holds",
        "holds",
        "inconclusive",
    ]


def test_a_short_group_is_named_and_the_others_are_judged(cli):
    run = cli(*table("short_group.csv", "gap", "iters", "1/iters", "--group", "solver"))
    assert {check["case"]["solver"]: check["codes"][0] for check in run.checks} == {
        "direct": "rate.short",
        "slow": "rate.flat",
    }
    assert "solver = direct" in run.stdout


def test_rows_are_counted_within_each_run_and_group(cli, saved):
    rows = [
        (split, seed, scale / t)
        for seed in (7, 9)
        for t in range(1, 41)
        for split, scale in (("a", 1), ("b", 3))
    ]
    file = saved(pd.DataFrame(rows, columns=["split", "seed", "loss"]))
    checks = cli(*table(file, "loss", "row", "1/row", "--group", "split", "--where", "row >= 2")).checks
    assert [check["details"]["constant"] for check in checks] == pytest.approx([1, 3])
    assert checks[0]["plot"]["curves"][0]["x"] == list(range(2, 41))


@pytest.mark.parametrize("exact", [False, True])
def test_a_verdict_agrees_with_its_own_interval(exact):
    rng, decided = np.random.default_rng(0), 0
    for _ in range(150):
        slopes = rng.normal(0, 0.6) + np.cumsum(rng.normal(0, rng.choice([0.01, 0.3, 3]), len(N)))
        rows = 2 ** np.cumsum(slopes)[:, None] * (1 if exact else rng.lognormal(0, 0.1, (len(N), 4)))
        result = check_rate(N, rows, exact=exact)
        if result.interval and result.codes[0] in ("rate.flat", "rate.rising"):
            decided += 1
            assert result.interval[1] <= 0.1 if result.verdict == "holds" else result.interval[0] > 0.1
        assert result.tightness != "unknown" or any(
            code.startswith(("tightness.", "log.spare")) for code in result.codes
        )
    assert decided > 50


def test_one_short_run_that_may_be_an_exact_table_is_inconclusive():
    errors = 2.0 ** -np.cumsum([0, 0.3, 1.3, 1.1, 1.13])
    assert "--exact" in check_rate(N[:5], errors, "1/n").reason
    assert [check_rate(N[:5], errors, "1/n", exact=exact).verdict for exact in (False, True)] == [
        "inconclusive",
        "holds",
    ]


def test_a_contraction_that_is_slightly_too_slow_is_no_table_of_levels():
    steps = np.arange(1, 11)
    assert check_rate(steps, 0.53**steps, "0.5^n", exact=True).verdict == "violated"


STEPS = np.arange(1, 20_001)


@pytest.mark.parametrize(("bound", "verdict"), [("1/step", "holds"), ("step^-1.3", "violated")])
def test_a_dense_log_is_condensed_without_moving_its_exponent(cli, saved, bound, verdict):
    rows = np.random.default_rng(0).lognormal(0, 0.3, (len(STEPS), 2)) / STEPS[:, None]
    run = cli(
        *table(saved({"step": STEPS, "seed1": rows[:, 0], "seed2": rows[:, 1]}), "seed*", "step", bound)
    )
    (check,), whole = run.checks, check_rate(STEPS, rows, bound, along="step")
    assert (check["verdict"], whole.verdict, "table.condensed" in check["codes"]) == (verdict, verdict, True)
    assert check["details"]["exponent"] == pytest.approx(whole.exponent, abs=np.ptp(whole.interval) / 2)
    assert (run.out / "index.html").stat().st_size < 10**6


@pytest.mark.parametrize(
    ("value", "more", "verdict"),
    [
        (1.5, ("--exact", "--inequality"), "violated"),
        (np.inf, (), "diverged"),
        (np.inf, ("--statistic=median",), "diverged"),
    ],
)
def test_one_bad_row_of_a_dense_log_is_kept(cli, saved, value, more, verdict):
    loss = np.where(STEPS == 17_123, value, 0.9) / STEPS
    assert (
        cli(*table(saved({"step": STEPS, "loss": loss}), "loss", "step", "1/step", *more)).checks[0][
            "verdict"
        ]
        == verdict
    )


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"std": [1, 2], "runs": 5}, "6 sizes but std has 2"),
        ({"std": -1, "runs": 5}, "cannot be negative"),
        ({"std": 1, "stderr": 1}, "not both"),
    ],
)
def test_a_bad_spread_is_refused_from_python(options, says):
    with pytest.raises(InputError, match=says):
        check_rate(N, 1 / N, **options)


def test_a_formula_carries_the_spread_and_the_rounding_of_its_mean(cli, saved):
    n = 16 * 2 ** np.arange(6)
    error = np.round(3 / n, 2)
    file = saved({"n": n, "err": error, "acc": np.round(100 - 100 * error), "sd": 1e-4, "acc_sd": 1e-2})
    direct, converted = (
        cli(*table(file, value, "n", "1/n", "--std", std, "--runs", 10)).checks[0]
        for value, std in (("err", "sd"), ("1 - acc/100", "acc_sd"))
    )
    assert direct["verdict"] == converted["verdict"] == "inconclusive"
    assert converted["details"]["interval"] == pytest.approx(direct["details"]["interval"], abs=1e-4)


def test_a_comparison_does_not_renumber_the_rows(cli):
    arguments = table(
        "no_step.csv", "loss", "row", "0.96/row", "--exact", "--inequality", "--where", "loss < 0.2"
    )
    assert cli(*arguments).checks[0]["verdict"] == "violated"


def test_a_floor_is_not_fitted_through_a_loss_that_rises_again():
    losses = [4.573, 3.471, 2.795, 2.383, 2.138, 2.005, 1.959, 2.001, 2.169, 2.556]
    assert (
        check_rate(2 ** np.arange(4, 14), losses, "n^-0.5", fit="c", std=0.01, runs=20).verdict
        == "inconclusive"
    )


def test_a_floor_is_fitted_where_the_values_reach_it_and_the_bound_underflows():
    steps = np.arange(1, 1501)
    result = check_rate(steps, 2 + 0.5**steps, "0.6^n", fit="c", exact=True)
    assert (result.verdict, result.floor) == ("holds", pytest.approx(2))


def test_a_second_term_does_not_violate_a_lower_bound_above_a_floor():
    n = 2.0 ** np.arange(4, 14)
    assert (
        check_rate(n, 1 + 30 / n + n**-0.5, "n^-0.5", statement="exact_rate", exact=True, fit="c").verdict
        != "violated"
    )


@pytest.mark.parametrize("optimum", [2.008, 2.011])
def test_a_plunge_to_an_optimum_that_is_too_high_does_not_hold(optimum):
    n = 2.0 ** np.arange(4, 14)
    assert check_rate(n, 2 + n**-0.5, "1/n", optimum=optimum, exact=True).verdict == "inconclusive"


def test_bad_runs_that_stop_early_keep_a_bound_from_holding():
    steps, rng = np.arange(1, 1001), np.random.default_rng(0)
    rows = [rng.lognormal(0, 0.1, 20 if t < 100 else 14) for t in steps]
    assert check_rate(steps, [row / t for row, t in zip(rows, steps, strict=True)], "1/n").verdict == "holds"
    pruned = [np.append(row[:14] / t, 3 * row[14:] / t) for row, t in zip(rows, steps, strict=True)]
    assert check_rate(steps, pruned, "1/n").codes[-1] == "rate.worse_runs_leave"


def test_a_dense_log_that_blows_up_in_its_last_rows_does_not_hold():
    loss = np.random.default_rng(0).lognormal(0, 0.1, 10_000) / STEPS[:10_000]
    loss[-150:] *= np.geomspace(1, 10, 150)
    assert check_rate(STEPS[:10_000], loss, "1/n").verdict == "inconclusive"


def test_the_decimal_commas_of_plus_minus_cells_settle_the_other_columns(cli, tmp_path):
    plain = (CASES / "plus_minus.csv").read_text("utf-8")
    german = plain.replace(",", ";").replace(".", ",").replace("1600;", "1.600;").replace("3200;", "3.200;")
    (tmp_path / "german.csv").write_text(german, "utf-8")
    first, second = (
        cli(*table(file, "err", "n", "n^-0.5", "--runs", 50)).checks
        for file in ("plus_minus.csv", tmp_path / "german.csv")
    )
    assert first == second


def test_a_row_of_units_is_skipped_where_the_rows_are_counted(cli, tmp_path):
    header, *rows = (CASES / "no_step.csv").read_text("utf-8").splitlines()
    (tmp_path / "units.csv").write_text("\n".join([header, "-,-", *rows]), "utf-8")
    assert (
        cli(*table(tmp_path / "units.csv", "loss", "row", "1/row")).checks[0]["plot"]["curves"][0]["y"][0]
        == 1
    )
