import json

import numpy as np
import pandas as pd
import pytest

from verify import assert_rate, check_rate, check_study

SIZES = [16, 32, 64, 128, 256]


@pytest.fixture
def runs():
    rng = np.random.default_rng(0)
    rows = [
        {"Method": method, "n": n, "m": 2 * n, "zeta": zeta, "Test risk": n**zeta * rng.lognormal(0, 0.1)}
        for method, zeta in (("plain", 0), ("decaying", 0.5))
        for n in SIZES
        for _ in range(12 + n // 64)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


@pytest.fixture
def arguments(tmp_path):
    def build(frame, bound, *more, **saving):
        frame.to_csv(tmp_path / "runs.csv", **saving)
        return (
            "--measurements",
            tmp_path / "runs.csv",
            "--value",
            "test_risk",
            "--along",
            "n",
            "--bound",
            bound,
            *more,
        )

    return build


@pytest.mark.parametrize(
    "saving", [{"index": False}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}], ids=str
)
def test_groups_with_unequal_trials_equal_check_rate(cli, arguments, runs, saving):
    result = cli(*arguments(runs, "m * n^(ζ-1)", "--group", "method", **saving))
    assert (result.status, [check["verdict"] for check in result.checks]) == (0, ["holds", "holds"])
    rows = [group["Test risk"] for _, group in runs[runs.Method == "plain"].groupby("n")]
    assert result.checks[1]["details"]["interval"] == pytest.approx(check_rate(SIZES, rows).interval)


def test_a_wrong_bound_exits_1(cli, arguments, runs):
    result = cli(*arguments(runs, "1", "--group", "zeta"))
    assert (result.status, [check["verdict"] for check in result.checks]) == (1, ["holds", "violated"])


def test_a_size_that_lost_every_trial_is_not_passed_over(cli, arguments, runs):
    runs.loc[runs.n == 256, "Test risk"] = np.nan
    (check,) = cli(*arguments(runs[runs.zeta == 0], "n")).checks
    assert (check["verdict"], check["reason"][:24]) == ("inconclusive", "16 of 67 values are lost")


def test_small_sizes_tend_to_zero_and_an_unclear_limit_is_refused():
    assert "O(h) as h → 0: violated" in repr(check_rate([0.1, 0.03, 0.01, 0.003], np.ones(4), "h", along="h"))
    with pytest.raises(ValueError, match="could grow or tend to 0"):
        check_rate([0.5, 1, 2, 4], np.ones(4))
    with pytest.raises(ValueError, match="n is the size"):
        check_rate(SIZES, np.ones(5), "1/n", constants={"n": 100})


def test_an_inequality(cli, arguments, runs):
    assert [c["verdict"] for c in cli(*arguments(runs, "2", "--group=zeta", "--inequality")).checks] == [
        "holds",
        "violated",
    ]


def test_strict_fails_an_undecided_check(cli, arguments, runs):
    runs["Test risk"] = runs.n / (runs.n + 100)
    assert [cli(*arguments(runs, "1", "--pool", *strict)).status for strict in ((), ("--strict",))] == [0, 1]


def test_dropped_and_pooled_rows_are_counted_aloud(cli, arguments, runs):
    runs.iloc[3, -1] = np.nan
    said = cli(*arguments(runs, "n", "--pool")).stderr
    assert "found 1 of 134 rows with a missing value (line 5)" in said
    assert "pooled rows that differ in Method" in said


@pytest.mark.parametrize(
    ("bound", "more", "message"),
    [
        ("n^zeta", ("--pool",), "add zeta to --group"),
        ("n^zita", (), "did you mean 'zeta'"),
        ("1", ("--group", "m", "--pool"), "at least 4 sizes"),
        ("1", ("--seed", "1"), "--seed does not go with --measurements"),
    ],
)
def test_bad_input(refused, arguments, runs, bound, more, message):
    assert message in refused(*arguments(runs, bound, *more))


def squared_mean(n, rng):
    return np.sum(rng.standard_normal((n, 20)).mean(axis=0) ** 2)


def test_a_function_gives_the_same_numbers_on_any_number_of_workers():
    one, two = (check_rate(SIZES, lambda n, rng: rng.random() / n, "1/n", jobs=jobs) for jobs in (1, 2))
    assert one.mean.tolist() == two.mean.tolist()


def test_every_way_in_writes_the_same_record(cli, arguments, runs, tmp_path):
    def stored(result):
        return json.loads(result.write(tmp_path / "python").with_name("results.json").read_bytes())

    spec = {"model": lambda rng, n: squared_mean(n, rng), "sweep": {"n": SIZES}, "claims": [{"rate": "1/n"}]}
    function = stored(check_rate(SIZES, squared_mean, "1/n", seed=7, trials=24))
    study = stored(check_study(spec, seed=7, trials=24))
    table = json.loads((cli(*arguments(runs, "n", "--pool")).out / "results.json").read_bytes())
    assert [results["seed"] for results in (function, study, table)] == [7, 7, None]
    assert function["checks"][0]["details"] == study["checks"][0]["details"]
    for key in ("claims", "checks"):
        assert function[key][0].keys() == study[key][0].keys() == table[key][0].keys()


def test_assert_rate_explains_its_failure():
    assert assert_rate(SIZES, squared_mean, "1/n", trials=100, tight=True).tightness == "tight"
    with pytest.raises(
        AssertionError, match=r"(?s)O\(n\^-2\) as n → ∞: violated.*the bound's -2.00.*mean/bound"
    ):
        assert_rate(SIZES, squared_mean, "n^-2")
    with pytest.raises(AssertionError, match="not shown to be tight"):
        assert_rate(SIZES, squared_mean, "1", tight=True)


def test_a_function_that_returns_no_number():
    with pytest.raises(ValueError, match="value at size 16 must be a finite number, got None"):
        check_rate(SIZES, lambda n, rng: None)


def test_a_result_shows_itself_in_every_form(tmp_path):
    result = check_rate(SIZES, squared_mean, "1/n")
    assert result.to_frame()["ratio"].max() == result.constant
    assert result.figure().axes[0].lines[0].get_ydata() == pytest.approx(result.mean)
    assert "<img" in result._repr_html_()
    assert result.reason in result.write(tmp_path).with_name("results.json").read_text(encoding="utf-8")
