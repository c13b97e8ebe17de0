"""Models that return many trials in one call, in arrays of any library."""

import csv
import io
import os
import runpy
from functools import partial
from importlib.util import find_spec
from math import inf
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest

from rfbounds import InputError, Problem, empirics
from verify import check_bound, check_rate, check_study
from verify.running.cells import block_starts
from verify.verdicts.shared_draws import share_draws

SIZES = [16, 32, 64, 128, 256]
PYTORCH = Path(__file__).parents[2] / "examples" / "pytorch"
MODEL = """
def simulate(rng, n, size):
    return {"error": rng.chisquare(4, size) / n}
simulate.batched = True
"""
STUDY = f"[sweep]\nn = {SIZES}\n[[claims]]\nquantity = 'error'\nrate = '1/n'\n"


def batched(function):
    function.batched = True
    return function


@batched
def chi_squared(rng, n, size):
    return rng.chisquare(4, size) / n


def check(model, claim=None, **options):
    study = {"model": model, "sweep": {"n": SIZES}, "claims": [claim or {"rate": "1/n"}]}
    return check_study(study, **options).checks[0]


def trials_in(out):
    rows = csv.DictReader(io.StringIO((out / "measurements.csv").read_text("utf-8")))
    return {(row["n"], row["trial"]): row["error"] for row in rows}


def test_every_way_in_takes_a_batched_model():
    found = check(chi_squared, trials=2000)
    assert (found["verdict"], found["trials"]) == ("holds", 2000)
    assert abs(found["details"]["constant"] - 4) <= 4 * found["details"]["constant_stderr"]
    assert check_rate(SIZES, chi_squared, "n^-2").verdict == "violated"
    assert check_bound(chi_squared, "1/n", for_all={"n": (16, inf)})


def test_jobs_resuming_and_added_trials_change_no_number(cli, tmp_path):
    (tmp_path / "sim.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(STUDY)
    files = (tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:simulate")
    few = trials_in(cli(*files, "--trials", 30).out)
    resumed = cli(*files, "--trials", 1000)
    unbroken = cli(*files, "--trials", 1000, "--jobs", 2, out=tmp_path / "unbroken")
    assert few.items() < trials_in(resumed.out).items()
    assert (trials_in(resumed.out), resumed.checks) == (trials_in(unbroken.out), unbroken.checks)
    assert len(set(few.values())) == len(few)
    assert "reusing" in cli(*files, "--trials", 1000).stderr


@pytest.mark.parametrize(
    "function",
    [
        lambda n, rng: rng.random() / n,
        lambda rng, n: rng.random() / n,
        lambda n, *, rng: rng.random() / n,
        lambda size, generator: generator.random() / size,
    ],
)
def test_a_parameter_named_rng_may_stand_anywhere(function):
    assert check_rate(SIZES, function, "1/n").mean == pytest.approx(
        check_rate(SIZES, lambda n, g: g.random() / n).mean
    )


def test_a_model_may_take_rng_last():
    assert check(lambda n, rng: rng.random() / n)["plot"] == check(lambda rng, n: rng.random() / n)["plot"]


def test_a_batch_of_whole_runs_is_swept_along_its_steps():
    @batched
    def running_mean(rng, size):
        return (np.cumsum(rng.standard_normal((size, 256)), axis=1) / np.arange(1, 257)) ** 2

    study = {"model": running_mean, "sweep": {"t": SIZES}, "claims": [{"exact_rate": "1/t"}]}
    assert check_study(study, trials=2000)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rng, n: 1, "must take the number of trials"),
        (lambda rng, n, size: 1.0, "first axis must have size = 4"),
        (lambda rng, n, size: np.ones((3, size)), "first axis must have size = 4"),
        (lambda rng, n, size: np.full(size, np.nan), "nan"),
    ],
)
def test_a_bad_batch_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        check(batched(model))


def test_one_infinite_trial_of_a_batch_is_a_run_that_blew_up():
    assert check(batched(lambda rng, n, size: np.append(rng.random(size - 1), inf)))["verdict"] == "diverged"


def test_a_batched_model_with_a_seed_of_its_own_does_not_repeat_its_way_to_a_verdict():
    model = batched(lambda rng, n, size: np.random.default_rng(0).random(size))
    with pytest.raises(InputError, match="same trials in every call"):
        check(model, {"at_most": 1}, trials=1000)


def test_arrays_of_another_library_on_another_device():
    @batched
    def elsewhere(rng, n, size):
        return strict.asarray(chi_squared(rng, n, size), device=strict.Device("device1"))

    assert check(elsewhere)["plot"] == check(chi_squared)["plot"]


@pytest.mark.parametrize(("dtype", "verdict"), [(np.float32, "holds"), (np.float64, "violated")])
def test_round_off_goes_by_the_values_own_precision(dtype, verdict):
    t = np.arange(1, 400)
    errors = (0.9**t + 1e-7).astype(dtype)
    assert check_rate(t, errors, "0.9^t", along="t", exact=True).verdict == verdict
    on_the_bound = batched(lambda rng, n, size: np.full(size, 1 + 2e-7, dtype))
    assert check(on_the_bound, {"at_most": 1, "exact": True})["verdict"] == verdict


@pytest.fixture
def torch():
    if not find_spec("torch"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PyTorch")
    return pytest.importorskip("torch")


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_a_tensor_with_a_gradient(torch, dtype):
    @batched
    def model(rng, n, size):
        return torch.randn(size, requires_grad=True).to(getattr(torch, dtype)) ** 2 / n

    assert check(model, trials=500)["verdict"] == "holds"
    assert check_rate(SIZES, torch.stack([model(None, n, 5000) for n in SIZES]), "1/n")


@pytest.mark.long
@pytest.mark.parametrize("zeta", [0, 0.5])
def test_the_pytorch_example_agrees_with_decompose(torch, zeta):
    setting = {"n": 100, "m": 24, "d": 16, "gamma0": 0.2, "zeta": zeta}
    ours = empirics.decompose(Problem(**setting), trials=1000, parts=["bias", "variance"])
    theirs = runpy.run_path(str(PYTORCH / "bias_variance.py"))["simulate"](
        np.random.default_rng(0), size=8000, **setting
    )
    for name, trials in theirs.items():
        expected = getattr(ours, name)
        error = np.hypot(expected.stderr, trials.std().item() / len(trials) ** 0.5)
        assert error < 0.02 * expected.mean
        assert abs(trials.mean().item() - expected.mean) <= 4 * error


@pytest.mark.long
def test_the_pytorch_example_runs_as_a_study(torch, cli):
    run = cli(PYTORCH / "bias_variance.toml", "--model", f"{PYTORCH / 'bias_variance.py'}:simulate")
    assert [each["verdict"] for each in run.checks] == ["holds", "holds"]


@pytest.mark.parametrize("statement", ["rate", "at_most"])
def test_a_real_floor_does_not_pass_for_round_off_in_single_precision(statement):
    def errors(n, rng):
        return np.float32((1 + 0.1 * rng.standard_normal()) * (1 / n**2 + 3e-6))

    found = check_rate([2**k for k in range(2, 14)], errors, "2/n^2", statement=statement)
    assert (found.verdict, "coarse_floor" in found.codes) == ("inconclusive", True)


def test_half_precision_hides_no_false_inequality():
    model = batched(lambda rng, n, size: np.full(size, 1.05 / n, np.float16))
    assert check(model, {"at_most": "1/n", "exact": True})["verdict"] == "violated"


def test_a_shape_is_not_broken_by_one_rounding():
    model = batched(lambda rng, n, size: np.ones(size, np.float32) / n * n)
    study = {"model": model, "sweep": {"n": [40, 41, 42]}, "claims": [{"shape": "decreasing", "exact": True}]}
    assert check_study(study).checks[0]["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "draw",
    [lambda own, size: own.poisson(3, size), lambda own, size: own.random(size) + own.random(size)],
    ids=["counts", "two draws"],
)
def test_a_seed_of_its_own_is_found_whatever_the_model_draws(draw):
    with pytest.raises(InputError, match="same trials in every call"):
        check(batched(lambda rng, n, size: draw(np.random.default_rng(0), size)), {"at_most": 9})
    assert check(batched(lambda rng, n, size: draw(np.random, size)), {"at_most": 9})["verdict"] == "holds"


@pytest.mark.parametrize(
    "function",
    [
        batched(lambda rng, size, n: rng.chisquare(4, size) / n),
        batched(lambda size, n, rng: rng.chisquare(4, size) / n),
        batched(lambda n, generator, size: generator.chisquare(4, size) / n),
        partial(batched(lambda rng, n, size, df: rng.chisquare(df, size) / n), df=4),
    ],
)
def test_a_batched_function_may_name_its_parameters_in_any_order(function):
    assert list(check_rate(SIZES, function, "1/n").mean) == list(check_rate(SIZES, chi_squared, "1/n").mean)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (batched(lambda rng, n: 1), "must take the number of trials"),
        (lambda rng, n, size: 1, "batched = True"),
    ],
)
def test_a_function_that_is_half_batched_is_told_so(function, message):
    with pytest.raises(InputError, match=message):
        check_rate(SIZES, function)


def test_a_trial_that_fails_does_not_cost_the_others(cli, tmp_path):
    (tmp_path / "sim.py").write_text(
        "def simulate(rng, n):\n    if (x := rng.chisquare(4)) > 11:\n        raise MemoryError\n"
        "    return {'error': x / n}\n"
    )
    (tmp_path / "study.toml").write_text(STUDY)
    run = cli(tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:simulate", "--trials", 100)
    kept = [value for value in trials_in(run.out).values() if value[:1].isdigit()]
    assert 400 < len(kept) < 500


@pytest.mark.long
def test_a_list_of_tensors_with_a_gradient(torch):
    model = batched(lambda rng, n, size: list(torch.randn(size, requires_grad=True) ** 2 / n))
    assert check(model, trials=500)["verdict"] == "holds"


@batched
def one_draw_a_block(rng, n, size):
    return np.full(size, rng.exponential() / n)


@pytest.mark.parametrize("seed", range(6))
def test_a_block_that_shares_one_draw_is_one_trial(seed):
    false = check(one_draw_a_block, {"at_most": "0.9/n"}, trials=2000, seed=seed)
    assert (false["verdict"], "shared_draws" in false["codes"]) == ("inconclusive", True)
    assert "these 2,000 count as 12" in false["reason"]
    searched = check_bound(
        one_draw_a_block, "0.9/n", for_all={"n": (4, 64)}, statement="at_most", seed=seed, budget=1
    )
    assert searched.verdict != "holds"
    assert "each block is one trial" in searched.reason


def test_with_enough_blocks_the_error_is_that_of_the_blocks():
    found = check(one_draw_a_block, {"at_most": "3/n"}, trials=384 * 94)  # 100 blocks
    assert (found["verdict"], "shared_draws" in found["codes"]) == ("holds", True)
    assert found["details"]["ratio_stderr"] == pytest.approx(1 / 3 / 10, rel=0.5)
    assert abs(found["details"]["ratio"] - 1 / 3) < 4 * found["details"]["ratio_stderr"]


def test_a_draw_that_is_shared_beside_the_trials_own_is_noticed():
    partly = batched(lambda rng, n, size: (rng.exponential() + 0.1 * rng.random(size)) / n)
    assert "shared_draws" in check(partly, {"at_most": "0.9/n"}, trials=200)["codes"]


@pytest.mark.parametrize(
    "draw", [lambda rng, size: rng.random(size) < 0.002, lambda rng, size: rng.pareto(1, size)]
)
def test_independent_trials_do_not_seem_to_share_draws(draw):
    rng, starts = np.random.default_rng(0), block_starts(range(768))
    assert not any(share_draws(draw(rng, 768).astype(float), starts) for _ in range(2000))


def test_trials_past_the_limit_are_refused():
    with pytest.raises(InputError, match="trials must be at most 100,000, got 2,000,000"):
        check_rate(SIZES, chi_squared, "1/n", trials=2_000_000)


def hiding(values):
    return np.ma.masked_greater(np.where(np.arange(len(values)) == 1, 1e6, values), 1e5)


@pytest.mark.parametrize(
    "samples",
    [
        batched(lambda rng, n, size: hiding(rng.chisquare(4, size) / n)),
        lambda n, rng: np.ma.masked if rng.random() < 0.3 else 1 / n,
        [hiding(np.full(8, 1 / n)) for n in SIZES],
        [[1 / n, np.ma.masked] for n in SIZES],
        np.ma.array([hiding(np.full(8, 1 / n)) for n in SIZES]),
    ],
)
def test_a_masked_value_is_a_lost_trial(samples):
    with pytest.raises(InputError, match=r"masked, .*a lost (trial|run)"):
        check_rate(SIZES, samples, "1/n")


def test_a_mask_that_hides_nothing_changes_nothing():
    masked = batched(lambda rng, n, size: np.ma.masked_invalid(chi_squared(rng, n, size)))
    assert check(masked)["details"] == check(chi_squared)["details"]


class OnlyDLPack:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OlderDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [OnlyDLPack, OlderDLPack])
def test_dlpack_alone_is_enough(kind):
    exported = batched(lambda rng, n, size: kind(chi_squared(rng, n, size)))
    assert check(exported)["details"] == check(chi_squared)["details"]
    rows = np.random.default_rng(0).chisquare(4, (5, 30)) / np.array(SIZES)[:, None]
    for samples in (kind(rows), list(map(kind, rows))):
        assert check_rate(SIZES, samples, "1/n").exponent == check_rate(SIZES, rows, "1/n").exponent
    assert check_rate(SIZES, lambda n, rng: kind(np.array(rng.uniform(1, 2) / n)), "1/n")


def test_an_older_array_that_cannot_leave_its_device_is_refused():
    class Elsewhere(OlderDLPack):
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(InputError, match="copy it to the CPU"):
        check(batched(lambda rng, n, size: Elsewhere(np.ones(size))))


def test_a_draw_that_is_half_shared_seldom_lets_a_false_bound_hold():
    half = batched(lambda rng, n, size: (rng.normal() + rng.normal(size=size)) ** 2 / (2 * n))
    verdicts = [check(half, {"at_most": "0.9/n"}, seed=seed, budget=0.5)["verdict"] for seed in range(20)]
    assert verdicts.count("holds") <= 2


def test_arrow_arrays_of_any_type_are_taken():
    arrow = pytest.importorskip("pyarrow")
    assert (
        check(batched(lambda rng, n, size: arrow.array(rng.random(size) < 0.5)), {"at_most": 0.9})["verdict"]
        == "holds"
    )
    assert check_rate(SIZES, [arrow.array(np.linspace(1, 2, 30) / n) for n in SIZES], "1/n")
