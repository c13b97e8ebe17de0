"""Tables of measurements as tools export them, and the reader's options on the command line."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rfbounds.datasets import Dataset
from verify import check_study

CASES = Path(__file__).parent / "cases"
SIZES = [100, 400, 1600, 6400, 25600]


@pytest.fixture
def judge(cli):
    def run(path, value="risk", along="n", bound="1/n", *more):
        return cli("--measurements", path, "--value", value, "--along", along, "--bound", bound, *more)

    return run


def verdicts(run):
    assert run.checks, run.stderr
    return {tuple(check["case"].values()): check["verdict"] for check in run.checks}


def runs(labels):
    """The first label's risk falls like 1/n, and no other's falls."""
    rng = np.random.default_rng(0)
    rows = [
        {"key": label, "n": n, "seed": seed, "risk": rng.lognormal(0, 0.05) / (1 if k else n)}
        for k, label in enumerate(labels)
        for n in SIZES
        for seed in range(6)
    ]
    return pd.DataFrame(rows, dtype=object).astype({"n": int, "seed": int, "risk": float})


def test_step_zero_is_left_out_aloud(judge):
    (check,) = judge(CASES / "step_zero.csv", "loss", "step", "step^-0.5").checks
    assert (check["verdict"], "step = 0 is left out" in check["reason"]) == ("holds", True)


@pytest.mark.parametrize("metric", ["val_loss", "train_loss"])
def test_rows_of_another_metric_are_no_lost_trials(judge, metric):
    run = judge(CASES / "interleaved.csv", metric, "step", "step^-0.5")
    assert verdicts(run) == {(): "holds"}
    assert "skipped 5 rows that log another metric" in run.stderr


@pytest.mark.parametrize(("last_logged", "verdict"), [(1000, "holds"), (700, "inconclusive")])
def test_a_metric_logged_every_tenth_step_must_not_stop_early(judge, tmp_path, last_logged, verdict):
    step = np.arange(10, 1001, 10)
    val = np.where((step % 50 == 0) & (step <= last_logged), 3 / step, np.nan)
    pd.DataFrame({"n": step, "train": 1 / step, "risk": val}).to_csv(tmp_path / "log.csv", index=False)
    assert verdicts(judge(tmp_path / "log.csv")) == {(): verdict}


def test_what_only_failed_runs_record_is_no_other_metric(judge, tmp_path):
    frame = runs(["a"])
    failed = (frame.n == SIZES[-1]) | (frame.index == 0)
    frame.assign(risk=frame.risk.mask(failed), crashed_after=np.where(failed, 12.5, np.nan)).to_csv(
        tmp_path / "t.csv"
    )
    assert "7 of 30 values are lost" in judge(tmp_path / "t.csv").checks[0]["reason"]


@pytest.mark.parametrize("lost", [[25600], [400], [100]])
@pytest.mark.parametrize("written", ["", "nan"])
def test_lost_sizes_stay_lost_beside_other_measurements(judge, tmp_path, lost, written):
    frame = runs(["a"])
    failed = frame.n.isin(lost) | (frame.index == 12)
    frame = frame.assign(seconds=frame.risk + 0.5, crashed_after=np.where(failed, frame.risk, np.nan))
    frame.assign(risk=frame.risk.astype(object).mask(failed, written)).to_csv(tmp_path / "t.csv")
    run = judge(tmp_path / "t.csv")
    assert (verdicts(run), "another metric" in run.stderr) == ({(): "inconclusive"}, False)


def test_a_trainers_state_with_two_metrics_a_step_and_a_closing_summary(judge, tmp_path):
    log = [{"n": n, name: 3 / n} for n in SIZES for name in ("loss", "risk")]
    (tmp_path / "state.json").write_text(
        json.dumps({"log_history": [*log, {"n": SIZES[-1], "runtime": 1.5}]})
    )
    run = judge(tmp_path / "state.json")
    assert (verdicts(run), "failed runs" in run.stderr) == ({(): "holds"}, False)


def test_a_group_that_lost_every_run_does_not_vanish(judge, tmp_path):
    frame = runs("ab")
    frame.assign(risk=frame.risk.mask(frame.key == "b")).to_csv(tmp_path / "t.csv")
    assert (
        "no complete row for key = b" in judge(tmp_path / "t.csv", "risk", "n", "1/n", "--group=key").stderr
    )


@pytest.mark.parametrize("label", ["None", "NA", ""])
def test_a_small_group_can_violate_an_inequality_whatever_its_label(judge, tmp_path, label):
    frame = runs(["a", label])
    frame[(frame.key == "a") | (frame.n < 500)].to_csv(tmp_path / "t.csv")
    run = judge(tmp_path / "t.csv", "risk", "n", "2/n", "--group=key", "--inequality")
    assert verdicts(run)[(label or "(empty)",)] == "violated"


@pytest.mark.parametrize(("typed", "name"), [("val/loss", "Val/Loss"), ("val-loss", "val_loss")])
def test_a_name_is_not_taken_for_a_formula_in_other_columns(judge, tmp_path, typed, name):
    frame = runs("a")
    frame.assign(**{name: frame.risk * frame.n, "val": 2 / frame.n, "loss": 1 / frame.n**0.1}).to_csv(
        tmp_path / "t.csv"
    )
    assert judge(tmp_path / "t.csv", typed).checks[0]["plot"]["y_label"] == name


def test_cells_merged_downwards_go_for_each_row(judge, tmp_path):
    runs("ab").set_index(["key", "n", "seed"]).to_excel(tmp_path / "t.xlsx")
    run = judge(tmp_path / "t.xlsx", "risk", "n", "1/n", "--group=key")
    assert [(check["verdict"], check["trials"]) for check in run.checks] == [("holds", 6), ("violated", 6)]


@pytest.mark.parametrize("test", ["key=0.1", "key <= 0.1", "key < 0.2 and key != 7"])
def test_a_single_precision_setting_is_what_it_looks_like(judge, tmp_path, test):
    runs([0.1, 0.3]).astype({"key": "float32"}).to_parquet(tmp_path / "t.parquet")
    assert verdicts(judge(tmp_path / "t.parquet", "risk", "n", "1/n", "--where", test)) == {(): "holds"}


def test_one_column_a_seed(judge):
    (check,) = judge(CASES / "wide.csv", "seed*").checks
    assert (check["verdict"], check["trials"]) == ("holds", 4)
    means = pd.read_csv(CASES / "wide.csv", index_col="n").mean(axis=1)
    assert check["plot"]["curves"][0]["y"] == pytest.approx(means.tolist(), rel=1e-12)


def test_versions_and_none_are_groups_of_their_own(judge):
    assert verdicts(judge(CASES / "versions.csv", "risk", "n", "1/n", "--group=version")) == {
        ("1.1",): "holds",
        ("1.10",): "violated",
    }
    assert verdicts(judge(CASES / "group_none.csv", "risk", "n", "1/n", "--group=max_depth")) == {
        ("5",): "holds",
        ("None",): "violated",
    }


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    "labels", [("1234567890123456789", "1234567890123456788"), ("True", "False"), ("007", "7"), ("NA", "")]
)
def test_labels_stay_what_they_are_in_every_format(judge, tmp_path, form, labels):
    frame, path = runs(labels), tmp_path / f"runs.{form}"
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers["jsonl"] = lambda path: frame.to_json(path, orient="records", lines=True)
    writers[form](path)
    expected = {(labels[0],): "holds", (labels[1] or "(empty)",): "violated"}
    assert verdicts(judge(path, "risk", "n", "1/n", "--group=key")) == expected


def test_a_stray_gap_among_the_labels_is_a_missing_value_and_an_accent_is_one_letter(judge, tmp_path):
    frame = runs(["caf\u00e9", "b"])
    frame.loc[:2, "key"] = ["", "NA", "cafe\u0301"]
    frame.to_csv(tmp_path / "t.csv")
    run = judge(tmp_path / "t.csv", "risk", "n", "1/n", "--group=key")
    assert verdicts(run) == {("café",): "holds", ("b",): "violated"}
    assert "found 2 of 60 rows" in run.stderr


def test_long_whole_numbers_beside_a_null_keep_their_digits(judge, tmp_path):
    frame = runs([2**62 + 1, 2**62 + 2, None])
    frame.astype({"key": "Int64"}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.json").write_text(json.dumps(frame.to_dict("records")))
    for name in ("t.parquet", "t.json"):
        found = verdicts(judge(tmp_path / name, "risk", "n", "1/n", "--group=key"))
        assert (len(found), found[(str(2**62 + 1),)]) == (3, "holds")


@pytest.mark.parametrize(("bound", "column"), [("d_1/n", "d_1"), ("d1/n", "d1")])
def test_a_formula_takes_the_column_that_is_spelled_so(judge, bound, column):
    (check,) = judge(CASES / "alike_names.csv", "risk", "n", bound).checks
    means = pd.read_csv(CASES / "alike_names.csv").groupby("n").mean()
    slope = np.polyfit(np.log(means.index), np.log(means[column] / means.index), 1)[0]
    assert check["details"]["bound_exponent"] == pytest.approx(slope)


@pytest.mark.parametrize("bound", ["D1/n", "d_1/d1"])
def test_two_equally_good_columns_are_refused(judge, bound):
    run = judge(CASES / "alike_names.csv", "risk", "n", bound)
    assert (run.status, "any of the columns d_1, d1" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("tests", "trials"),
    [
        (["key=val loss"], 6),
        (["key == 'val loss' and seed < 4"], 4),
        (["key != 1.1", "key != 1.10", "seed >= 2 or n < 0"], 4),
    ],
)
def test_a_filter_picks_rows_before_they_are_read(judge, tmp_path, tests, trials):
    frame = runs(["val loss", "1.1", "1.10"]).astype(object)
    frame.loc[len(frame) - 1, "risk"] = "crashed"
    frame.to_csv(tmp_path / "t.csv")
    run = judge(tmp_path / "t.csv", "risk", "n", "1/n", *(f"--where={test}" for test in tests))
    assert [(check["verdict"], check["trials"]) for check in run.checks] == [("holds", trials)]


@pytest.mark.parametrize(
    ("test", "message"),
    [("key=c", "it has a, b"), ("kee=a", "did you mean 'key'"), ("n < 0", "no row with n < 0")],
)
def test_a_filter_that_fits_nothing_is_refused(judge, tmp_path, test, message):
    runs("ab").to_csv(tmp_path / "t.csv")
    assert message in judge(tmp_path / "t.csv", "risk", "n", "1/n", "--where", test).stderr


def test_escape_codes_do_not_reach_the_terminal(judge, cli, tmp_path):
    runs(["\x1b[2Jgone", "\x9b31m"]).rename(columns={"seed": "\x1b]0;x\x07"}).to_csv(tmp_path / "t.csv")
    claim = r'{ id = "\u001b[2J", quantity = "deviation", at_most = 9 }'
    (tmp_path / "s.toml").write_text(f'sweep.n = [4]\nmodel = "coins"\nclaims = {claim}')
    shown = [judge(tmp_path / "t.csv", value, "n", "1/n", "--group=key") for value in ("risk", "absent")]
    shown += [cli(tmp_path / "s.toml"), cli(tmp_path / "s.toml", "--list")]
    texts = [run.stdout + run.stderr for run in shown] + [repr(check_study(tmp_path / "s.toml"))]
    assert all("\\x1b" in text and text.replace("\n", "").isprintable() for text in texts)


def test_the_readers_options_are_on_the_command_line_and_in_the_rerun_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [f"{rng.random():.3f}:{'rgb'[i % 3]}:{i * i}:{['-1', '1', '2'][i % 5 % 3]}" for i in range(60)]
    (tmp_path / "t.txt").write_text("\n".join(rows).replace(".", ","))
    options = [
        "--delimiter=:",
        "--decimal=,",
        "--no-header",
        "--target=3",
        "--classes",
        "-1,2",
        "--drop=2",
        "--one-hot",
    ]
    first = cli("--data", tmp_path / "t.txt", *options, "--scaling=global", "--claims=data.features")
    study = json.loads((first.out / "results.json").read_bytes())["study"]
    assert [study["data"][key] for key in ("rows", "d", "scaling")] == [36, 4, "global"]
    again = cli(*shlex.split(study["command"])[3:], out=tmp_path / "again")
    assert (again.out / "results.json").read_bytes() == (first.out / "results.json").read_bytes()


def test_a_small_table_gets_a_verdict(cli):
    run = cli("--data", CASES / "small_table.csv", "--target=y")
    assert (run.status, [check["verdict"] for check in run.checks]) == (0, ["holds"])


@pytest.mark.parametrize(("rows", "d"), [(40, 1), (40, 10), (64, 3), (200, 4)])
def test_our_own_choices_do_not_blow_up_on_few_skewed_rows(rows, d):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(rows, d))
    results = check_study({"data": {"path": Dataset(X, X[:, 0] + rng.standard_normal(rows))}})
    assert [check["verdict"] for check in results.checks] == ["holds"]
    assert "blew up" not in repr(results)
