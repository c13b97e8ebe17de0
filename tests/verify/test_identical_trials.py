"""Trials that agree by chance, and trials that only repeat one run."""

import random
import sys
import types
from math import inf

import numpy as np
import pytest

from verify import assert_bound, check_bound, check_rate, check_study

SIZES = {"sweep": {"n": [16, 32, 64, 128, 256]}}


def only_check(model, claim, seed=0, jobs=1, **more):
    (check,) = check_study({"model": model, **SIZES, "claims": [claim], **more}, seed=seed, jobs=jobs).checks
    return check


def coupons(rng, n: int):
    """The share of 8 coupons seen. Its mean is 1 - (7/8)^n."""
    return len(set(rng.integers(8, size=n))) / 8


def own_seed(rng, n):
    """The mean is 1/n, as in the next three."""
    return np.random.default_rng(42).standard_normal(n).mean() ** 2


own_seed.cost = lambda n: 5e-4 + 2e-8 * n


def reseeded(rng, n):
    np.random.seed(0)  # noqa: NPY002
    return np.random.randn(n).mean() ** 2  # noqa: NPY002


def numpys_generator(rng, n):
    return np.random.randn(n).mean() ** 2  # noqa: NPY002


def pythons_generator(rng, n):
    return random.gauss(0, 1) ** 2 / n


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "claim",
    [{"at_most": "1 - 0.5*(7/8)^n"}, {"equals": "1 - (7/8)^n", "allowance": 1e-9}],
    ids=["inequality", "equality"],
)
def test_a_true_claim_is_not_violated_where_the_trials_agree_by_chance(claim, seed):
    check = only_check(coupons, claim, seed, sweep={"n": [8, 128]}, budget=2)
    assert check["verdict"] == "inconclusive"


def test_a_false_claim_does_not_hold_where_they_agree_by_chance():
    claim = {"at_least": "0.5 if n < 64 else 0.99999"}  # the mean is 0.99981
    assert only_check(coupons, claim, sweep={"n": [8, 64]}, budget=2)["verdict"] != "holds"


def test_agreeing_trials_still_violate_a_bound_that_is_far_off():
    assert (
        only_check(coupons, {"at_most": "0.9 if n < 64 else 0.5"}, sweep={"n": [8, 128]})["verdict"]
        == "violated"
    )


def test_a_search_does_not_violate_a_true_bound_where_they_agree():
    def set_bits(rng, m: int, n: int):
        return len(np.unique(rng.integers(m, size=n))) / m

    region = {"m": (8, 64), "n": (16, 128)}
    found = check_bound(set_bits, "1-(1-1/m)^n", statement="at_most", for_all=region, budget=5)
    assert found.verdict == "inconclusive"


def test_the_ratio_is_quoted_with_its_own_setting():
    noise = np.array([-1.0, 1.0] * 8)
    result = check_rate([1, 2], [2 + 0.01 * noise, 3 + 4 * noise], "1", statement="at_most")
    assert "above the bound at n = 1:" in result.reason
    assert (result.constant, result.reason.endswith("at n = 2.")) == (3, True)


@pytest.mark.parametrize("model", [own_seed, reseeded])
@pytest.mark.parametrize(
    "claim",
    [
        {"at_most": "0.6/n"},
        {"at_most": "1.5/n"},
        {"at_most": "9/n", "probability": 0.9},
        {"shape": "decreasing"},
    ],
    ids=str,
)
def test_identical_trials_are_one_run(model, claim):
    check = only_check(model, claim)
    assert (check["verdict"], check["trials"]) == ("inconclusive", 12)
    assert "draw everything from rng" in check["reason"]


def test_identical_trials_are_one_run_in_a_search_and_in_a_table():
    assert (
        check_bound(own_seed, "9/n", statement="at_most", for_all={"n": (16, inf)}).verdict == "inconclusive"
    )
    assert check_rate([1, 2], np.full((2, 100), 0.3), "1", statement="at_most").verdict == "inconclusive"


def test_an_event_that_never_happens_counts_only_if_it_was_drawn():
    claim = {"at_most": 0.2}
    assert only_check(lambda rng, n: rng.random() < 1e-9, claim)["verdict"] == "holds"
    assert only_check(lambda rng, n: rng.spawn(1)[0].random() < 1e-9, claim)["verdict"] == "holds"
    assert (
        only_check(lambda rng, n: np.random.default_rng(0).random() < 0.5, claim)["verdict"] == "inconclusive"
    )


@pytest.mark.parametrize("model", [numpys_generator, pythons_generator])
def test_the_global_generators_follow_the_seed_and_the_trial(model):
    def curve(seed, jobs=1):
        return only_check(model, {"rate": "1/n"}, seed, jobs, trials=400)["plot"]["curves"][0]

    first = curve(0)
    assert first == curve(0, jobs=2) != curve(1)
    standard_error = np.sqrt(2 / 400)  # of the mean of 400 squared normals
    assert np.abs(np.multiply(first["x"], first["y"]) - 1).max() < 4 * standard_error


def test_the_callers_generators_are_left_as_they_were():
    def draws(between):
        random.seed(5)
        np.random.seed(5)  # noqa: NPY002
        between()
        return random.random(), np.random.rand()  # noqa: NPY002

    assert draws(lambda: None) == draws(lambda: only_check(reseeded, {"rate": "1/n"}))
    assert draws(lambda: None) == draws(lambda: only_check(pythons_generator, {"rate": "1/n"}))


def test_pytorch_is_seeded_and_limited_even_if_the_trial_imports_it(monkeypatch):
    """A stand-in with PyTorch's names for these, since it is no dependency."""
    state = {"seed": "the caller's", "threads": 8}
    torch = types.SimpleNamespace(
        manual_seed=lambda seed: state.update(seed=seed),
        get_rng_state=lambda: state["seed"],
        set_rng_state=lambda seed: state.update(seed=seed),
        get_num_threads=lambda: state["threads"],
        set_num_threads=lambda threads: state.update(threads=threads),
        cuda=types.SimpleNamespace(is_initialized=lambda: False),
    )
    seen = []

    def model(rng, n):
        monkeypatch.setitem(sys.modules, "torch", torch)
        seen.append(tuple(state.values()))
        return 1.0

    monkeypatch.delitem(sys.modules, "torch", raising=False)
    only_check(model, {"at_most": 2}, sweep={"n": [1]}, trials=4)
    kept = seen[-4:]
    assert (len({seed for seed, _ in kept}), {threads for _, threads in kept}) == (4, {1})
    state["seed"] = "the caller's"
    only_check(model, {"at_most": 2}, sweep={"n": [1]}, trials=4)
    assert state == {"seed": "the caller's", "threads": 8}


def test_a_result_is_true_only_if_it_holds():
    def model(rng, n):
        return rng.gamma(100, 0.01) / n

    region, sizes = {"n": (16, inf)}, SIZES["sweep"]["n"]
    assert assert_bound(model, "1/n", for_all=region)
    assert not check_bound(model, "1/n^2", for_all=region)
    with pytest.raises(AssertionError, match="violated"):
        assert_bound(model, "1/n^2", for_all=region)
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_bound(own_seed, "9/n", statement="at_most", for_all=region)
    for bound, holds in (("1/n", True), ("1/n^2", False)):
        assert bool(check_rate(sizes, lambda n, rng: model(rng, n), bound)) is holds
        claims = [{"rate": 1}, {"rate": bound, "expect": "violated"}]
        assert bool(check_study({"model": model, **SIZES, "claims": claims})) is holds
