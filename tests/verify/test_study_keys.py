"""What the talk needs of a study file, on a model whose values are known."""

import pytest

from rfbounds import InputError
from verify import check_study


def power(rng, n, a=1.0, b=0.0):
    return {"y": n**-a + b, "z": 2.0 * n}


def run(*claims, preset=None, **top):
    study = {
        "model": power,
        "quantity": "y",
        "trials": 4,
        "sweep": {"n": [1, 2, 4, 8]},
        "claims": list(claims),
    }
    return check_study(study | top, preset=preset)


def means(drawn, curve=0):
    return drawn["plot"]["curves"][curve]["y"]


def test_a_claim_has_its_own_sweep_and_a_range_doubles_or_halves():
    up = {"rate": 1, "sweep": {"n": {"from": 3, "to": 30}}}
    down = {"rate": 1, "sweep": {"a": {"from": "top", "to": "top/8"}}, "set": {"n": 2}}
    checks = run({"rate": 1}, up, down, constants={"top": 0.5}).checks
    assert [check["plot"]["curves"][0]["x"] for check in checks] == [
        [1, 2, 4, 8],
        [3, 6, 12, 24],
        [1 / 16, 1 / 8, 1 / 4, 1 / 2],
    ]
    assert [check["details"]["to_zero"] for check in checks] == [False, False, True]


def test_expect_is_recorded_and_never_feeds_the_verdict():
    claim = {"rate": "1/n", "expect": "violated", "because": "Why.", "source": "a book, page 3"}
    results = run(claim, claim | {"rate": "n^-2"})
    assert [(c["verdict"], c["expected"], c["because"]) for c in results.checks] == [
        ("holds", "violated", "Why."),
        ("violated", "violated", "Why."),
    ]
    assert results.record["claims"][0]["source"] == "a book, page 3"


def test_checks_inherit_from_their_claim_and_combine_its_cases():
    claim = {
        "rate": "1/n",
        "exact": True,
        "cases": {"kind": [{"name": "slow", "a": 0.5}, {"name": "fast", "a": 2}]},
        "checks": [{}, {"at_most": 9, "cases": {"b": [0, 9]}, "only": "a > 1", "label": "{kind} + {b}"}],
    }
    assert [
        (c["kind"], c["label"], c["case"], c["verdict"]) for c in run(claim, cases={"b": [5]}).checks
    ] == [
        ("rate", "slow", {"a": 0.5}, "violated"),
        ("rate", "fast", {"a": 2}, "holds"),
        ("inequality", "fast + 0", {"a": 2, "b": 0}, "holds"),
        ("inequality", "fast + 9", {"a": 2, "b": 9}, "violated"),
    ]


def test_presets_give_only_what_differs_from_the_default():
    presets = {"small": {"power": 1, "top": 8}, "large": {"top": 16}}
    keys = {"presets": presets, "problem": {"a": "$power"}, "sweep": {"n": {"from": 1, "to": "$top"}}}
    claim = {"rate": 1, "title": "Up to ${top}, for $5"}
    assert means(run(claim, **keys).checks[0])[-1] == 1 / 8
    large = run(claim, preset="large", **keys)
    assert (means(large.checks[0])[-1], large.record["claims"][0]["title"]) == (1 / 16, "Up to 16, for $5")
    with pytest.raises(InputError, match="has no \\[presets\\]"):
        run(claim, preset="large")


def test_without_presets_a_dollar_is_text():
    assert run({"rate": 1, "title": "$cost"}).record["claims"][0]["title"] == "$cost"


def test_a_figure_and_a_table_have_no_verdict():
    figure = {"axis": "2*n", "predicted": "1/n", "references": {"half": "y/2"}, "marks": {"here": 4}}
    table = {"sweep": {"n": [2, 4]}, "columns": ["n", "y"], "rows": [["{n}", {"quantity": "3*y"}]]}
    results = run({"figures": [figure], "tables": [table], "summary": "At best {y}."})
    (claim,) = results.record["claims"]
    assert (results.checks, claim["summary"]) == ([], "At best 0.125 at n = 8.")
    assert claim["tables"][0]["rows"] == [["2", "1.5"], ["4", "0.75"]]
    curves = claim["figures"][0]["plot"]["curves"]
    assert [(c["label"], c["x"][-1], c["y"][-1]) for c in curves] == [
        ("measured", 16, 1 / 8),
        ("predicted", 16, 1 / 8),
        ("half", 16, 1 / 16),
    ]


def test_largest_over_takes_the_worst_change_at_each_point():
    (check,) = run({"at_most": 2, "largest_over": [{"a": 1}, {"a": 9, "b": 0.25}]}).checks
    assert means(check) == pytest.approx([1.25, 0.5, 0.25, 0.25], abs=1e-5)


def test_a_premise_that_does_not_hold_leaves_the_claim_open():
    claims = [{"rate": 1, "given": {"quantity": "z", "at_most": limit}} for limit in (99, 1)]
    assert [check["verdict"] for check in run(*claims, exact=True).checks] == ["holds", "inconclusive"]


def test_a_window_and_a_rival_quantity():
    peak = {"shape": "peak", "at": 2}
    checks = run(
        peak, peak | {"window": [2, 8]}, {"beats": "z"}, {"quantity": "z", "beats": "y"}, exact=True
    ).checks
    assert [check["verdict"] for check in checks] == ["violated", "holds", "holds", "violated"]


def test_a_bound_needs_no_value_outside_its_assumption(cli, tmp_path):
    text = 'problem = {m = 4, d = 4}\nsweep.n = [8]\n[[claims]]\nat_most = "sqrt(-n)"\nwhen = "n < 0"'
    (tmp_path / "study.toml").write_text(text)
    result = cli(tmp_path / "study.toml")
    assert (result.status, result.checks[0]["verdict"]) == (0, "out-of-scope")


def flat(rng, n, step=1):
    return {"value": step + 0.01 * rng.normal(size=n)[0], "k": -1.0, "L": rng.lognormal(0, 2) / n}


def on_flat(sweep=(32, 64, 128, 256, 512), **claim):
    return check_study({"model": flat, "sweep": {"n": sweep}, "claims": claim}).checks


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": {"from": 512, "to": 16}, "rate": "1/n"}, "say where n tends"),
        ({"sweep": [1e4, 1e3, 1e2, 1e1], "rate": "1/n"}, "say where n tends"),
        ({"rate": "1/n", "checks": {"rate": 1}}, "never judged"),
        ({"rate": 1, "only": "n < 100"}, "changes with n"),
        ({"rate": 1, "only": "step > 1"}, "leaves it no case"),
    ],
)
def test_no_statement_is_turned_round_or_dropped_in_silence(keys, message):
    with pytest.raises(InputError, match=message):
        on_flat(**keys)


def test_halved_sizes_stay_whole_numbers():
    assert on_flat({"from": 64, "to": 16}, at_most=2)[0]["verdict"] == "holds"


def test_set_replaces_the_cases_of_its_setting():
    (check,) = on_flat(at_most=2, cases={"step": [50, 100]}, set={"step": 1})
    assert (check["case"], check["label"], check["verdict"]) == ({"step": 1}, "", "holds")


def test_an_undefined_condition_picks_no_branch():
    (check,) = on_flat(at_most="0.1 if log(k) < 1 else 10")
    assert (check["verdict"], "undefined" in check["reason"]) == ("inconclusive", True)


def test_a_rate_cannot_hold_while_noise_hides_whether_its_constant_is_one():
    (check,) = on_flat(quantity="value / n", rate="L / n")
    assert check["verdict"] in ("inconclusive", "out-of-scope")


def test_a_new_kind_of_statement_inherits_no_allowance():
    assert on_flat(equals=1, allowance=0.1, given={"rate": 1})[0]["verdict"] == "holds"


def test_an_exact_quantity_needs_no_trials():
    claims = [{"quantity": "limit.B1", "at_most": bound} for bound in (100, 1e-9)]
    results = check_study({"problem": {"m": 16, "d": 8}, "sweep": {"n": [16, 32]}, "claims": claims})
    assert [check["verdict"] for check in results.checks] == ["holds", "violated"]


def test_a_study_with_no_measurements_can_be_written_twice(tmp_path):
    results = check_study({"claims": {"tables": {"rows": [["a"]]}}})
    assert results.write(tmp_path) == results.write(tmp_path)
