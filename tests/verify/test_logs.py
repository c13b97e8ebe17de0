"""Tables as people have them: exact errors, floors, single runs, scores and labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from verify import check_rate

CASES = Path(__file__).with_name("cases")
N = [32, 64, 128, 256, 512]


@pytest.mark.parametrize(
    ("file", "value", "along", "bound", "more", "verdict", "says"),
    [
        ("one_run", "error", "n", "n^-0.5", (), "inconclusive", "trials"),
        ("roundoff", "error", "h", "h^4", (), "holds", "round-off: the 5 values at 0.00195312,"),
        ("roundoff", "error", "h", "h^5", (), "violated", "round-off"),
        ("roundoff", "error", "h", "h^4 / 200", ("--inequality", "--exact"), "holds", "round-off"),
        ("coarse_start", "error", "h", "h^2", (), "holds", "read as exact"),
        ("coarse_start", "error", "h", "h^3", (), "violated", "+1.00"),
        ("never_converges", "error", "h", "h^2", (), "violated", "still rising"),
        ("exact_zero", "error", "h", "h^8", (), "holds", "exactly 0: the value at 0.015625"),
        ("exact_inequality", "error", "h", "h^2", ("--inequality", "--exact"), "violated", "bound is 100"),
        ("exact_inequality", "error", "h", "h^2", ("--inequality",), "inconclusive", "--exact"),
        ("exact_inequality", "error", "h", "h^2", ("--statement=at_least", "--exact"), "holds", "smallest"),
        ("no_failures", "fail", "n", "1e-6", ("--inequality",), "inconclusive", "about 6,300,000 trials"),
        ("negated", "score", "n", "1/n", (), "inconclusive", "All values are negative"),
        ("negated", "-score", "n", "1/n", (), "holds", "does not grow"),
        ("loss_floor", "loss - 2", "n", "n^-0.2", (), "holds", "does not grow"),
        ("loss_floor", "loss", "n", "n^-0.2", (), "violated", "still rising"),
        ("diverged", "risk", "n", "1/n", (), "diverged", "n = 400"),
        ("diverged", "1/risk", "n", "n", (), "diverged", "n = 400"),
    ],
)
def test_a_table_gets_its_verdict(cli, file, value, along, bound, more, verdict, says):
    result = cli(
        "--measurements", CASES / f"{file}.csv", "--value", value, "--along", along, "--bound", bound, *more
    )
    (check,) = result.checks
    assert (check["verdict"], result.status) == (verdict, int(verdict in ("violated", "diverged")))
    assert says in check["reason"]
    assert ("It needs" in check["reason"]) == (
        file in ("one_run", "no_failures") or more == ("--inequality",)
    )
    if value == "loss - 2":
        assert check["details"]["tightness"] == "tight"


def test_excess_says_when_it_leaves_out_a_larger_error(cli):
    excess, whole = cli(CASES / "one_feature.toml").checks
    assert (excess["verdict"], whole["verdict"]) == ("holds", "violated")
    assert "leaves out the approximation error" in excess["details"]["remarks"][0]
    assert "leaves out" not in whole["reason"]


@pytest.mark.parametrize(("bound", "verdict"), [("h", "holds"), ("h^2", "holds"), ("h^3", "violated")])
def test_slopes_that_settle_after_a_coarse_start_are_read_as_a_reader_would(bound, verdict):
    errors = 2.0 ** -np.cumsum([0, 5.1, 1.6, 1.96, 1.99])
    result = check_rate(0.5 ** np.arange(2, 7), errors, bound, along="h")
    assert (result.verdict, result.exponent) == (verdict, pytest.approx(1.99))


def test_an_undecided_exact_table_is_not_told_to_add_trials():
    n = 32.0 * 2 ** np.arange(7)
    assert check_rate(n, n / (n + 300)).reason.endswith("It needs a sweep beyond n = 2048.")


@pytest.mark.parametrize(("floor", "verdict"), [(1e-16, "holds"), (1e-6, "violated")])
def test_only_a_floor_near_round_off_is_left_out(floor, verdict):
    t = np.arange(0, 20_000)
    result = check_rate(t, np.maximum(0.95**t, floor), "0.95^t", along="t")
    assert result.verdict == verdict
    assert "t = 0 is left out" in result.reason


def test_a_run_that_blows_up_after_reaching_round_off_does_not_hold():
    t = np.arange(1, 1500)
    errors = np.maximum(0.95**t, 1e-16 * 1.1 ** np.maximum(t - 1200, 0))
    assert check_rate(t, errors, "0.95^t", along="t").verdict != "holds"


def test_values_that_are_all_round_off_violate_nothing():
    assert check_rate(0.5 ** np.arange(1, 6), np.full(5, 2e-16), "h^2", along="h").verdict == "inconclusive"


@pytest.mark.parametrize("statement", ["rate", "at_most"])
def test_zeros_hold_only_if_they_are_exact(statement):
    verdicts = [
        check_rate(N, np.zeros((5, 24)), "1e-6 / n", statement=statement, exact=exact).verdict
        for exact in (False, True)
    ]
    assert verdicts == ["inconclusive", "holds"]


def test_exact_values_with_a_spread_are_refused():
    with pytest.raises(ValueError, match="said to be exact, but at n = 32"):
        check_rate(N, lambda n, rng: rng.random() / n, "1/n", exact=True)


@pytest.mark.parametrize(("bound", "exponent"), [("1/sqrt(d*n)", 1), ("sqrt(d/n)", None)])
def test_a_constant_that_drifts_between_groups_is_named(cli, tmp_path, bound, exponent):
    rng = np.random.default_rng(0)
    rows = [(d, n, np.sqrt(rng.chisquare(d) / n)) for d in (8, 32, 128) for n in N for _ in range(100)]
    pd.DataFrame(rows, columns=["d", "n", "error"]).to_csv(tmp_path / "runs.csv", index=False)
    result = cli(
        "--measurements", tmp_path / "runs.csv", "--value=error", "--along=n", "--bound", bound, "--group=d"
    )
    assert {check["verdict"] for check in result.checks} == {"holds"}
    drifts = json.loads((result.out / "results.json").read_bytes())["claims"][0]["drifts"]
    assert [drift["exponent"] for drift in drifts] == [
        pytest.approx(exponent, abs=4 * drift["stderr"]) for drift in drifts[:1] if exponent
    ]
    for shown in (result.stdout, (result.out / "index.html").read_text(encoding="utf-8")):
        assert ("power of d" in shown) == bool(exponent)


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    rows = [(n, seed, rng.lognormal(0, 0.1) * n**0.5) for n in N[::-1] for seed in range(8)]
    return pd.DataFrame(rows, columns=["n", "seed", "risk"])


@pytest.mark.parametrize(
    "shaped",
    [
        lambda log: log.groupby("n").risk.apply(list),
        lambda log: log.groupby("n").risk.apply(list).to_dict(),
        lambda log: log.pivot(index="n", columns="seed", values="risk"),
        lambda log: log.pivot(index="seed", columns="n", values="risk"),
        lambda log: log.pivot(index="seed", columns="n", values="risk").rename(columns=str),
        lambda log: log.groupby("n").risk.mean(),
    ],
)
def test_labels_that_are_the_sizes_decide_the_order(log, shaped):
    result = check_rate(log.n.unique(), shaped(log))
    assert result.mean == pytest.approx(log.groupby("n").risk.mean())
    assert result.interval[0] < 0.5 < result.interval[1]


def test_two_columns_of_one_table_are_matched_by_their_rows(log):
    means = log.groupby("n", as_index=False).risk.mean().sample(frac=1, random_state=1)
    for risk in (means.risk, means.risk.sort_values()):
        assert check_rate(means.n, risk).mean == pytest.approx(means.risk.sort_values())


@pytest.mark.parametrize(
    ("shaped", "message"),
    [
        (lambda log: log.groupby("n").risk.agg(["mean", "std"]), "its columns are not trials"),
        (lambda log: log.groupby("n", as_index=False).risk.mean(), "holds the sizes"),
        (lambda log: log.groupby("n").risk.mean().rename({32: 33}), "which are not the sizes"),
    ],
)
def test_an_ambiguous_table_is_refused(log, shaped, message):
    with pytest.raises(ValueError, match=message):
        check_rate(log.n.unique(), shaped(log))


def test_a_slice_of_a_column_is_matched_by_position():
    loss = pd.Series(1 / np.arange(1, 101))
    assert check_rate(np.arange(11, 101), loss[10:], "1/n").constant == pytest.approx(1)


STEPS = np.arange(1, 1001)


@pytest.mark.parametrize(
    ("values", "bound", "statement"),
    [
        (1e12 * 0.7**STEPS + 0.5, "1/n", "rate"),
        (0.9**STEPS + 1e-20 * 1.028**STEPS, "0.9^n", "rate"),
        (np.where(STEPS > 200, 1e-16, 1 / STEPS), "1/n", "lower_rate"),
        (np.where(STEPS % 2, 1 / STEPS, 1 / STEPS**2), "1/n", "exact_rate"),
        (np.where(STEPS & (STEPS - 1), 1 / STEPS, STEPS**-0.5), "1/n", "rate"),
        (1 / STEPS, "0.9995^n", "rate"),
    ],
    ids=["large start", "slow divergence", "early floor", "odd steps", "spikes", "short range"],
)
def test_neither_a_floor_nor_a_block_hides_a_false_bound(values, bound, statement):
    assert check_rate(STEPS, values, bound, statement=statement, exact=True).verdict != "holds"


@pytest.mark.parametrize(("bound", "verdict"), [("h", "holds"), ("h^2", "violated")])
def test_a_difference_quotient_is_judged_before_cancellation_sets_in(bound, verdict):
    h = 10.0 ** -np.arange(1, 13)
    assert check_rate(h, abs((np.exp(1 + h) - np.e) / h - np.e), bound, along="h").verdict == verdict
