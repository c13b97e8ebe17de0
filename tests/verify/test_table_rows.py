"""Lost runs, pooled settings, and cells that are stored as numbers."""

import json
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rfbounds import InputError
from rfbounds.datasets import load
from verify import check_rate
from verify.report.__main__ import main as redraw

CASES = Path(__file__).parent / "cases"
SIZES = [16, 32, 64, 128, 256]


def table(file, bound="1/n", *more, value="loss", along="n"):
    return "--measurements", CASES / file, "--value", value, "--along", along, "--bound", bound, *more


def verdicts(run):
    return [check["verdict"] for check in run.checks]


def runs(**columns):
    """Six runs of 1/n at every size and every combination of these columns."""
    frame = pd.DataFrame(product(SIZES, range(6), *columns.values()), columns=["n", "seed", *columns])
    return frame.assign(loss=np.random.default_rng(0).lognormal(0, 0.02, len(frame)) / frame["n"])


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "runs.csv", index=False)
        return tmp_path / "runs.csv"

    return save


@pytest.mark.parametrize(
    "arguments",
    [
        table("lost.csv"),
        table("lost.xlsx"),
        table("lost_prob.csv", "2/n", "--inequality", "--probability", 0.9),
    ],
    ids=lambda arguments: arguments[1].name,
)
def test_with_lost_runs_a_claim_holds_only_on_request_and_every_output_says_so(cli, arguments):
    (check,) = cli(*arguments).checks
    assert check["verdict"] == "inconclusive"
    assert all(words in check["reason"] for words in ("values are lost (line ", "--drop-lost"))
    run = cli(*arguments, "--drop-lost")
    assert verdicts(run) == ["holds"]
    files = [(run.out / name).read_text("utf-8") for name in ("index.html", "results.json", "verdicts.tex")]
    assert all("lost runs left out" in text for text in (run.stdout, *files))


@pytest.mark.parametrize("cell", ["nan", "", "#DIV/0!", "#NUM!"])
def test_one_lost_run_keeps_its_own_group_from_holding(cli, saved, cell):
    frame = runs(method=["a", "b"]).astype(object)
    frame.loc[21, "loss"] = cell
    assert verdicts(cli(*table(saved(frame), "1/n", "--group", "method"))) == ["holds", "inconclusive"]


def test_a_missing_value_before_the_first_step_is_no_lost_run(cli, saved):
    frame = pd.concat([pd.DataFrame({"n": 0, "seed": range(6), "loss": "nan"}), runs()])
    assert verdicts(cli(*table(saved(frame)))) == ["holds"]


@pytest.mark.parametrize(
    ("cell", "more", "verdict"),
    [
        (np.inf, (), "diverged"),
        (np.inf, ("--drop-lost",), "diverged"),
        (np.nan, (), "inconclusive"),
        (np.nan, ("--drop-lost",), "holds"),
    ],
)
def test_a_table_search_treats_inf_and_nan_as_a_sweep_does(cli, saved, cell, more, verdict):
    frame = runs(d=[2, 4, 8, 16, 32])
    frame.loc[67, "loss"] = cell
    file = saved(frame)
    assert verdicts(cli(*table(file, "1/n", *more, along="n,d"))) == [verdict]
    assert verdicts(cli(*table(file, "1/n", *more, "--where", f"d={frame.d[67]}"))) == [verdict]


@pytest.mark.parametrize(("file", "column"), [("pooled_12.csv", "width"), ("pooled_silent.csv", "lr")])
def test_rows_that_differ_in_a_setting_are_pooled_only_on_request(cli, refused, file, column):
    assert all(words in refused(*table(file)) for words in (column, "--group", "--pool"))
    assert "violated" in verdicts(cli(*table(file, "1/n", "--group", column)))
    pooled = cli(*table(file, "1/n", "--pool"))
    assert (len(pooled.checks), f"pooled rows that differ in {column}" in pooled.stderr) == (1, True)


@pytest.mark.parametrize("labels", [["sgd", "adam"], [None, 0.9], [True, False]], ids=str)
def test_a_setting_is_found_whatever_its_labels_and_though_rows_are_missing(refused, saved, labels):
    frame = runs(option=labels)
    assert "differ in option" in refused(*table(saved(frame.drop(frame.index[-11::2]))))


@pytest.mark.parametrize("name", ["fold", "run_id", "Random Seed", "dataSeed", "cv.fold", "random_state"])
def test_columns_that_name_a_trial_or_measure_something_are_no_settings(cli, saved, name):
    frame = runs(**{name: range(3)})
    frame["seconds"] = (frame["n"] * np.random.default_rng(1).lognormal(0, 0.1, len(frame))).round()
    frame["note"] = ["restarted"] + [""] * (len(frame) - 1)
    assert verdicts(cli(*table(saved(frame)))) == ["holds"]


@pytest.mark.parametrize(
    "arguments",
    [
        table("german.xlsx", "2*n", "--inequality", "--exact", "--decimal", ",", value="err"),
        table("comma.xlsx", "2*n", "--inequality", "--exact"),
        table("log.jsonl"),
    ],
    ids=lambda arguments: arguments[1].name,
)
def test_a_numeric_cell_has_no_decimal_mark(cli, arguments):
    assert verdicts(cli(*arguments)) == ["holds"]


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize("suffix", ["xlsx", "json"])
def test_a_decimal_mark_applies_to_text_alone(tmp_path, suffix, decimal):
    frame = pd.DataFrame({"x": [8.125, "2,5", 1e-7, 3], "y": [1.5, 2.25, 1.125, 4.0]})
    path = tmp_path / f"table.{suffix}"
    frame.to_excel(path, index=False) if suffix == "xlsx" else frame.to_json(path, orient="records")
    data = load(path, "y", decimal=decimal)
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([8.125, 2.5, 1e-7, 3], [1.5, 2.25, 1.125, 4])


def test_nor_does_it_apply_to_parquets_decimals(tmp_path):
    pd.DataFrame({"x": [Decimal("8.125"), Decimal("1.500")], "y": ["0,5", "1,5"]}).to_parquet(tmp_path / "t")
    data = load(tmp_path / "t", "y")
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([8.125, 1.5], [0.5, 1.5])


@pytest.mark.parametrize("unused", ["64,32", "64,128"])
def test_commas_in_an_unused_column_do_no_harm(cli, saved, unused):
    assert verdicts(cli(*table(saved(runs().assign(hidden=unused))))) == ["holds"]


def test_formulas_without_their_values_are_named(refused):
    assert "recalculate and save" in refused(*table("formula.xlsx"))


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (table("zeros.csv", "1/n", "--statistic", "median", value="err"), "inconclusive"),
        (table("fast_solver.csv", "1/iters", value="gap", along="iters"), "holds"),
    ],
    ids=["zeros", "fast solver"],
)
def test_a_detail_that_is_not_finite_is_stored_and_read_back(cli, arguments, verdict):
    run = cli(*arguments)
    assert (run.status, verdicts(run)) == (0, [verdict])
    json.loads((run.out / "results.json").read_bytes(), parse_constant=pytest.fail)
    assert redraw([str(run.out), "--jobs", "1"]) == 0


STEPS = [0.1, 0.05, 0.025, 0.0125, 0.00625]


def errors_by_step():
    """They grow as the step shrinks, and are listed in the other order."""
    noise = np.random.default_rng(0).lognormal(0, 0.05, (5, 6))
    return pd.DataFrame(noise / np.sqrt(STEPS)[:, None], index=STEPS).sort_index()


@pytest.mark.parametrize("kind", ["float64", "float32", "str"])
@pytest.mark.parametrize("transposed", [False, True])
def test_labels_are_matched_to_the_sizes_whatever_their_type(kind, transposed):
    frame = errors_by_step()
    frame.index = frame.index.astype(kind)
    result = check_rate(STEPS, frame.T if transposed else frame, "h^0.5", along="h")
    assert (result.verdict, result.interval[0] < -0.5 < result.interval[1]) == ("violated", True)


@pytest.mark.parametrize(
    "labels",
    [[f"h={h}" for h in sorted(STEPS)], [0.006, 0.0125, 0.025, 0.05, 0.1], [4, 3, 2, 1, 0], range(1, 6)],
    ids=["text", "partly the sizes", "sorted row numbers", "a slice, against the sizes"],
)
def test_only_a_plain_range_index_is_a_position(labels):
    with pytest.raises(InputError, match="not the sizes"):
        check_rate(STEPS, errors_by_step().set_axis(labels), "h^0.5", along="h")
    assert check_rate(sorted(STEPS), errors_by_step().reset_index(drop=True), "h^-0.5", along="h")


def test_columns_that_are_partly_the_sizes_are_not_taken_for_trials():
    square = errors_by_step().iloc[:, :5].set_axis([0.006, 0.0125, 0.025, 0.05, 0.1]).T
    with pytest.raises(InputError, match="only partly the sizes"):
        check_rate(STEPS, square, "h^0.5", along="h")


@pytest.mark.parametrize(
    ("bound", "statement", "holds"),
    [("1/n", "rate", True), ("n^-60", "rate", False), ("1/n", "lower_rate", False)],
)
def test_a_solver_that_reaches_round_off_at_once_meets_only_slower_bounds(bound, statement, holds):
    gaps = [3e-9, 2e-20, 5e-29, 4e-29, 4e-29, 4e-29, 4e-29]
    assert bool(check_rate([1, 2, 3, 4, 6, 9, 16], gaps, bound, statement=statement)) == holds


def two_methods(**columns):
    """Five seeds of a method that converges, and of one that does not, told apart by these columns."""
    rows = pd.DataFrame(product([16, 32, 64, 128, 256], [0, 1], range(5)), columns=["n", "method", "seed"])
    noise = np.random.default_rng(0).gamma(400, 1 / 400, len(rows))
    rows["loss"] = noise * np.where(rows["method"], 1e-4, 1 / rows["n"])
    return rows.assign(**columns).drop(columns="method")


@pytest.mark.parametrize(
    "columns",
    [
        {"run_name": lambda rows: np.where(rows["method"], "sgd", "adam")},
        {"samples_per_run": lambda rows: 10 + 10 * rows["method"]},
        {"lr": lambda rows: np.where(rows["method"], 1 / rows["n"], 0.1 / rows["n"] ** 0.5)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_setting_is_found_under_any_name_and_on_any_schedule(refused, tmp_path, columns):
    two_methods(**columns).to_csv(tmp_path / "t.csv", index=False)
    assert f"--group {next(iter(columns))!r}" in refused(*table(tmp_path / "t.csv"))


def test_an_outcome_of_a_run_is_no_setting(cli, tmp_path):
    rows = two_methods(seed=lambda rows: rows["seed"] + 5 * rows["method"])
    rows.assign(iterations=np.random.default_rng(1).integers(3, 6, len(rows))).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert cli(*table(tmp_path / "t.csv")).status != 2


def test_a_run_is_lost_also_without_its_size_or_behind_a_filter(cli, tmp_path):
    assert verdicts(cli(*table("lost.csv", "1/n", "--where", "loss < 10"))) == ["inconclusive"]
    rows = two_methods().query("loss > 1e-3")
    rows.loc[rows["seed"] == 0, ["n", "loss"]] = np.nan
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert verdicts(cli(*table(tmp_path / "t.csv"))) == ["inconclusive"]


def test_one_value_before_rounded_zeros_shows_no_fall():
    assert not check_rate([10, 40, 160, 640], [0.01, 0, 0, 0], "n^-5", exact=True)


def test_a_report_without_lost_runs_does_not_repeat_itself(cli):
    run = cli(*table("lost.csv"), "--drop-lost")
    assert run.stdout.lower().count("lost runs left out") == 1
    page = (run.out / "index.html").read_text("utf-8")
    first_screen = page[page.index("</h1>") : page.index('id="verdicts"')]
    assert first_screen.lower().count("left out") == 1


def judged(cli, path, *more):
    return cli("--measurements", path, "--value", "err", "--along", "n", "--bound", "1/n", *more)


SAVED = {
    "commas": (",", "utf-8", ""),
    "semicolons": (";", "utf-8-sig", "Errors by size\n\n"),
    "tabs": ("\t", "utf-16", "Results\t\t\nseed\t42\t\n\t\t\n"),
    "bars": ("|", "cp1252", "# a comment\n"),
}


@pytest.fixture(params=SAVED)
def written(request, tmp_path):
    def write(rows):
        mark, encoding, title = SAVED[request.param]
        lines = [mark.join(map(str, row)) for row in [("method", "n", "err"), *rows]]
        (tmp_path / "runs.txt").write_text(title + "\n\n".join(lines), encoding)
        return tmp_path / "runs.txt"

    return write


@pytest.mark.parametrize("lost", ["nan", "", "#DIV/0!"])
def test_a_lost_run_in_the_first_row_counts(cli, written, lost):
    rows = [("sgd", row.n, row.loss) for row in runs().itertuples()]
    (check,) = judged(cli, written([("sgd", 16, lost), *rows])).checks
    assert (check["verdict"], "1 of 31 values is lost" in check["reason"]) == ("inconclusive", True)


@pytest.mark.parametrize("sign", ["±", r"$\pm$", "+/-"])
def test_leading_rows_with_a_spread_are_not_lost(cli, written, sign):
    sizes = [*SIZES, 512]
    flat = [("sgd", n, f"5.0 {sign} 0.1") for n in sizes]
    run = judged(cli, written(flat + [("gd", n, 1 / n) for n in sizes]), "--group", "method")
    assert (run.status, "what is the ± in err?" in run.stderr) == (2, True)
    falling = [("gd", n, f"{10 / n:.5f} {sign} {1 / n:.5f}") for n in sizes]
    run = judged(cli, written(flat + falling), "--group", "method", "--runs", 50)
    assert verdicts(run) == ["holds", "violated"]


@pytest.mark.parametrize("form", [r"{} $\pm$ {}", r"${}$ $\pm$ ${}$", r"${}\,\pm\,{}$", r"${}{{\pm}}{}$"])
def test_a_cell_as_a_paper_has_it(cli, saved, form):
    def details(form):
        cells = [form.format(f"{10 / n:.4f}", f"{1 / n:.4f}") for n in SIZES]
        return judged(cli, saved(pd.DataFrame({"n": SIZES, "err": cells})), "--runs", 50).checks[0]["details"]

    assert details(form) == details("{} ± {}")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("target", ["y", 2])
def test_a_first_row_with_gaps_is_no_header(tmp_path, target):
    (tmp_path / "table.csv").write_text("name,x,y\na,?,1\nb,2,3\nc,4,5\nd,6,7\n")
    data = load(tmp_path / "table.csv", target=target, missing="mean")
    assert (data.X.tolist(), data.y.tolist()) == ([[4], [2], [4], [6]], [1, 3, 5, 7])


@pytest.mark.parametrize("row", [("gd", "failed", "failed"), ("sgd", ">16", ">100"), ("sgd", "$16$", "big")])
def test_a_first_row_of_words_is_no_row_of_units(cli, written, row):
    assert (
        judged(cli, written([row, *(("sgd", each.n, each.loss) for each in runs().itertuples())])).status == 2
    )


def test_a_unit_in_brackets_may_stand_under_one_column(cli, written):
    rows = [("sgd", each.n, each.loss) for each in runs().itertuples()]
    assert judged(cli, written([("", "", "(mse)"), *rows])).checks[0]["verdict"] == "holds"
