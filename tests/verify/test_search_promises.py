"""What a search promises beside its verdict: its words, its replay, its budget, and whose samples it reads."""

import re
import tomllib
from math import inf

import numpy as np
import pytest

from rfbounds import InputError
from verify import check_bound, check_study

UNIT = (0.0, 1.0)


def at_most(model, bound, region, **more):
    return check_bound(model, bound, for_all=region, **{"statement": "at_most", "exact": True} | more)


def first_step(rng, T):
    """A walk's mean square, but for a first step that is 3 and draws nothing."""
    return 3.0 if T == 1 else rng.choice((-1.0, 1.0), T).sum() ** 2 / T


def two_valued(rng, T):
    """The same, where the first step draws a sign and squares it."""
    return rng.choice((-1.0, 1.0), T).sum() ** 2 / T * (3 if T == 1 else 1)


def test_a_bound_that_holds_says_only_that_no_counterexample_was_found():
    found = at_most(
        lambda rng, x, s: s * x.sum(), "4", {"x": {"vector": 2, "range": [0, 1]}, "s": UNIT}, budget=2
    )
    assert (found.verdict, found.constant) == ("holds", pytest.approx(0.5))
    assert found.reason.startswith("No counterexample was found")
    assert "s from 0 to 1" in found.reason
    assert not {"multiplied", "everywhere"} & set(found.reason.split())


@pytest.mark.parametrize(
    ("model", "bound", "region", "more"),
    [
        (first_step, "2.5", {"T": (1, 30)}, {"exact": False}),
        (two_valued, "2.5", {"T": (1, 30)}, {"exact": False}),
        (
            lambda rng, p: rng.random() * p,
            "0.999",
            {"p": UNIT},
            {"exact": False, "probability": 1, "seed": 3},
        ),
        (lambda rng, p: rng.random() * p, "0.8", {"p": UNIT}, {"exact": False, "probability": 0.9}),
        (lambda rng, x, y: x * y, "0.24", {"x": UNIT, "y": UNIT}, {"when": "x + y == 1", "budget": 5}),
        (lambda rng, x: np.sin(x), "x", {"x": UNIT}, {"statement": "equals", "allowance": 0.1}),
        (
            lambda rng, x, n: x * (1 - x) ** n,
            "n^-2",
            {"x": UNIT, "n": (1, inf)},
            {"statement": "rate", "budget": 5},
        ),
    ],
    ids=["no draw", "one value", "one run", "a probability", "an equation", "an equality", "a moving peak"],
)
def test_a_counterexample_is_violated_again_when_it_is_replayed(model, bound, region, more):
    found = at_most(model, bound, region, **more)
    assert found.verdict == "violated"
    assert check_study(tomllib.loads(found.study), model=model).checks[0]["verdict"] == "violated"


def test_a_witness_meets_its_equation():
    found = at_most(lambda rng, x, y: x * y * y, "0.14", {"x": UNIT, "y": UNIT}, when="x + y == 1", budget=5)
    assert found.witness["x"] + found.witness["y"] == pytest.approx(1, abs=1e-12)
    assert found.constant == pytest.approx(4 / 27 / 0.14, rel=1e-3)


def test_a_point_without_noise_leaves_a_sweep_decided():
    def model(rng, n, p):
        return (rng.binomial(n, p) / n - p) ** 2

    study = {"model": model, "problem": {"n": 20}, "sweep": {"p": [0.0, 0.2, 0.5, 1.0]}}
    (check,) = check_study(study | {"claims": [{"at_most": "2 * p * (1 - p) / n"}]}).checks
    assert check["verdict"] == "holds"


@pytest.mark.parametrize("seed", range(6))
def test_draws_that_agree_by_chance_are_followed_by_more(seed):
    """The mean is 1.5 at every size. Twelve trials all give 1 in more than half of the runs."""
    study = {"model": lambda rng, n: 1 + 10 * (rng.random() < 0.05), "sweep": {"n": [1, 2]}}
    (check,) = check_study(study | {"claims": [{"at_most": "3"}]}, seed=seed).checks
    assert (check["verdict"], "identical" in check["codes"]) == ("holds", False)


def test_listed_values_that_the_budget_cannot_pay_for_are_named():
    def model(rng, a, b):
        return 0.5

    model.cost = lambda a, b: 0.01
    found = at_most(model, "1", dict.fromkeys("ab", tuple(range(1, 21))), budget=1)
    assert found.verdict == "inconclusive"
    tried, skipped = re.search(
        r"found in (\d+) .* could not pay for \((\d+)\), such as a = ", found.reason
    ).groups()
    assert int(tried) + int(skipped) == 400


def test_a_family_with_no_member_is_refused():
    with pytest.raises(InputError, match=r"have a norm from 0 to 0\.8, so x cannot have norm 1"):
        at_most(lambda rng, x: x[0], "1", {"x": {"vector": 4, "range": [0, 0.4], "norm": 1}})


@pytest.mark.parametrize(
    "region", [{"x": UNIT}, {"x": {"vector": 1, "range": [0, 1]}}], ids=["range", "instance"]
)
@pytest.mark.parametrize("error", [ValueError, IndexError, TypeError])
def test_a_bug_in_the_model_stops_the_search(region, error):
    def model(rng, x):
        if np.max(x) > 0.9:
            raise error("a bug")
        return 0.5

    with pytest.raises(error, match="a bug"):
        at_most(model, "1", region)


def test_a_numerical_failure_is_left_out_of_a_search_and_stops_a_sweep(cli, tmp_path):
    (tmp_path / "sim.py").write_text("import math\ndef entropy(rng, x):\n    return -x * math.log(x)\n")
    statuses = []
    for domain in ("for_all.x = [0.0, 1.0]", "sweep.x = [0.0, 0.5]"):
        (tmp_path / "study.toml").write_text(f"exact = true\n{domain}\n[[claims]]\nat_most = 0.4\n")
        statuses.append(cli(tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:entropy").status)
    assert statuses == [0, 2]


def test_the_budget_is_charged_what_each_instance_costs(clock):
    """A trial is charged at least half of its time, so a budget of 1 s pays for at most 40 slow ones."""
    slow = []

    def model(rng, x):
        if x[0] > 0.95:
            slow.append(x)
            clock.now += 0.05
        return x[0]

    assert at_most(model, "1", {"x": {"vector": 2, "range": [0, 1]}}, budget=1).verdict == "holds"
    assert 0 < len(slow) < 100  # a round that has begun is finished, and the witness is judged


def test_two_claims_on_the_same_instances_get_their_own_values(cli, tmp_path):
    claim = 'set.A.array = [[[2, 1], [1, 1]], [[1, 0], [0, 3]]]\nsweep.k = [2]\nquantity = "without"\nat_most = 99\n'
    models = ("psd-norms", "psd-products")
    (tmp_path / "first.toml").write_text(f'exact = true\n[[claims]]\nmodel = "{models[0]}"\n{claim}')
    (tmp_path / "second.toml").write_text(f'exact = true\n[[claims]]\nmodel = "{models[1]}"\n{claim}')
    ratios = [cli(tmp_path / f"{name}.toml").checks[0]["details"]["ratio"] for name in ("first", "second")]
    A, B = np.array([[[2, 1], [1, 1]], [[1, 0], [0, 3]]])
    assert ratios == pytest.approx(
        [np.linalg.norm(A @ B, 2) / 99, np.linalg.norm((A @ B + B @ A) / 2, 2) / 99]
    )
