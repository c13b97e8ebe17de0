"""The search over vectors, matrices, distributions and functions."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

from rfbounds import InputError
from verify import check_bound, check_study

UNIT = {"vector": 3, "norm": 1}


def search(model, bound, for_all, **options):
    return check_bound(
        model, bound, for_all=for_all, **{"statement": "at_most", "exact": True, "budget": 3} | options
    )


def l1_norm(rng, x):
    return np.abs(x).sum()


def is_convex(f):
    x = np.linspace(-9, 9, 200)
    curvatures = np.diff(f.grad(x)) / np.diff(x)
    return f(0) == f.grad(0) == 0 and 1 - 1e-9 < curvatures.min() <= curvatures.max() < 3 + 1e-9


def has_eigenvalues(A, low, high):
    spectrum = np.linalg.eigvalsh(A)
    return (
        np.allclose(A, np.swapaxes(A, -1, -2))
        and low - 1e-9 <= spectrum.min() <= spectrum.max() <= high + 1e-9
    )


@pytest.mark.parametrize(
    ("kind", "is_member"),
    [
        ({"vector": 7, "range": [-1, 2]}, lambda x: x.shape == (7,) and -1 <= x.min() <= x.max() <= 2),
        ({"vector": 3, "decreasing": True}, lambda x: (np.diff(x) <= 0).all()),
        ({"matrix": [2, 3], "norm": 2}, lambda x: x.shape == (2, 3) and np.isclose(np.linalg.norm(x), 2)),
        ({"symmetric": 3, "eigenvalues": [-1, 2]}, lambda x: has_eigenvalues(x, -1, 2)),
        ({"psd": 2, "count": 3}, lambda x: x.shape == (3, 2, 2) and has_eigenvalues(x, 0, math.inf)),
        ({"orthonormal": [4, 2]}, lambda x: np.allclose(x.T @ x, np.eye(2))),
        ({"distribution": 4}, lambda x: x.min() >= 0 and np.isclose(x.sum(), 1)),
        ({"convex": [1, 3]}, is_convex),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_every_instance_that_is_tried_is_of_its_kind(kind, is_member):
    def model(rng, x):
        size = x(1.0) if callable(x) else x.flat[-1]
        return 2 + np.sin(size) if is_member(x) else 10

    assert search(model, "3.5", {"x": kind}, budget=0.5).verdict == "holds"


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_sharp_bound_holds_with_its_worst_instance(unit):
    found = search(lambda rng, x: unit * l1_norm(rng, x), f"{unit} * sqrt(3)", {"x": UNIT})
    assert found
    assert found.constant == pytest.approx(1, abs=1e-3)
    assert np.abs(found.witness["x"]) == pytest.approx(np.full(3, 3**-0.5), abs=0.03)
    assert "sharp" in found.reason
    assert "a vector of length 3 of norm 1" in found.reason


def test_a_witness_is_small_and_round_and_breaks_the_claim_in_exact_arithmetic():
    found = search(lambda rng, x: x.sum(), "2.5", {"x": {"vector": "d", "range": [0, 1]}, "d": (1, 8)})
    assert found.verdict == "violated"
    assert len(found.witness["x"]) == 3
    assert sum(Fraction(str(each)) for each in found.witness["x"]) > Fraction(5, 2)
    assert all(len(str(each)) <= 3 for each in found.witness["x"])


@pytest.mark.parametrize("large", [1, 1e4, 1e7])
def test_round_off_is_no_counterexample(large):
    def one(rng, x):
        return ((large + x[0]) ** 2 - large**2 - x[0] ** 2) / (2 * large * x[0])

    assert search(one, "1", {"x": {"vector": 2, "range": [1e-4, 1]}}, budget=1).verdict != "violated"


def test_a_slight_excess_on_a_kink_is_a_counterexample():
    found = search(lambda rng, x: 1.0001 - abs(x[0] - 0.5), "1", {"x": {"vector": 2, "range": [0, 1]}})
    assert (found.verdict, found.witness["x"][0]) == ("violated", 0.5)


def test_a_lower_bound_and_a_condition_are_kept_to():
    for_all = {"p": {"distribution": 3}}

    def model(rng, p):
        return {"entropy": -np.log(p @ p), "largest": p.max()}

    options = {"quantity": "entropy", "statement": "at_least"}
    assert search(model, "log(2)", for_all, **options).verdict == "violated"
    assert search(model, "log(2)", for_all, when="largest <= 1/2", **options).verdict == "holds"


@pytest.mark.parametrize(("bound", "verdict"), [("3.5", "holds"), ("2.5", "violated")])
@pytest.mark.parametrize("is_batched", [False, True])
def test_a_noisy_model_is_judged_on_fresh_draws(bound, verdict, is_batched):
    def plain(rng, x):
        return (x @ (np.sqrt([1, 2, 3]) * rng.standard_normal(3))) ** 2

    def batched(rng, x, size):
        return (rng.standard_normal((size, 3)) @ (np.sqrt([1, 2, 3]) * x)) ** 2

    batched.batched = True
    assert (
        search(batched if is_batched else plain, bound, {"x": UNIT}, exact=False, budget=6).verdict == verdict
    )


@pytest.mark.parametrize(("bound", "verdict"), [("sqrt(d)", "holds"), ("d^0.25", "violated")])
def test_the_worst_ratio_at_each_size_is_judged_as_a_rate(bound, verdict):
    for_all = {"x": {"vector": "d", "norm": 1}, "d": (2, math.inf)}
    assert search(l1_norm, bound, for_all, statement="rate", budget=6).verdict == verdict


def test_one_run_breaks_a_claim_for_every_run():
    claim = {"at_most": 0.9, "probability": 1}
    study = {"model": lambda rng, n: rng.random(), "sweep": {"n": [1]}, "claims": [claim]}
    (check,) = check_study(study).checks
    assert (check["verdict"], check["codes"][0]) == ("violated", "probability.one_run")
    assert check["trials"] < 100


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ({}, "must name one kind"),
        ({"vectr": 3}, "did you mean 'vector'"),
        ({"vector": 0}, "size"),
        ({"vector": 3, "range": [1, 1]}, "nothing to search"),
        ({"vector": 3, "eigenvalues": [0, 1]}, "unknown key"),
        ({"orthonormal": [2, 3]}, "cannot be orthonormal"),
        ({"convex": [-1, 1]}, "0 or above"),
        ({"matrix": [10**6, 10**6]}, "may hold 300"),
    ],
    ids=str,
)
def test_a_bad_kind_is_refused(kind, message):
    with pytest.raises(InputError, match=message):
        search(l1_norm, "1", {"x": kind})


@pytest.mark.drawn
@pytest.mark.parametrize("claim", ["heavy-ball", "admm.three"])
def test_a_witness_is_drawn_and_its_study_file_replays_it(cli, tmp_path, claim):
    first = cli("--library", claim.split(".")[0], "--claims", claim)
    (file,) = (first.out / "counterexamples").iterdir()
    again = cli(file, out=tmp_path / "again")
    assert again.checks[0]["verdict"] == "violated"
    before, after = (each.checks[0]["details"]["example"] for each in (first, again))
    assert (after["value"], after["bound"]) == pytest.approx((before["value"], before["bound"]))
    assert "others may be far worse" in first.stdout
    assert "largest ratio" not in first.stdout
    assert "The counterexample" in (first.out / "index.html").read_text(encoding="utf-8")


def test_neither_jobs_nor_resuming_change_the_witness(cli, tmp_path):
    arguments = "--library", "admm", "--claims", "admm.three"
    runs = [cli(*arguments), cli(*arguments), cli(*arguments, "--jobs", "2", out=tmp_path / "two")]
    assert len({json.dumps(each.checks[0]["details"]["witness"]) for each in runs}) == 1
