"""Run the whole procedure, looks and confirmation included, on planted truths, and count its wrong verdicts."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.special import ndtri

from benchmarks import tables
from verify.results.verdict import Verdict
from verify.verdicts.inquiry import FIRST_TRIALS, Inquiry, Look
from verify.verdicts.intervals import Array
from verify.verdicts.judgement import Judgement, Side
from verify.verdicts.limits import judge_equality, judge_inequality
from verify.verdicts.probability import judge_probability
from verify.verdicts.rate import both_sides, judge_rate
from verify.verdicts.shape import Comparer, judge_lower, judge_monotone, judge_peak, judge_unimodal

SIZES, EXTENSIONS = 7, 6
N: Array = 32 * np.exp2(np.arange(SIZES + EXTENSIONS))
BUDGET = 64  # times the first look, where a trial costs in proportion to its size
FIXED_TRIALS = 32  # of a single pass
WRONG, TIGHTNESS = 0.01, 0.9
DELTA, RARE, BASE = 0.1, 0.01, 0.9995

POINTS = [str(size) for size in N]
ONES = np.ones(SIZES)
STEP: Array = np.arange(float(SIZES))
NORMAL_GRID = ndtri((np.arange(20_000) + 0.5) / 20_000)


class Noise(NamedTuple):
    """A factor of mean 1, made from a standard normal. A `shared` one is a running mean over the sizes."""

    name: str
    factor: Callable[[Array], Array]
    shared: bool = False

    def draw(self, rng: np.random.Generator, sizes: int, trials: int) -> Array:
        normal = rng.standard_normal((sizes, trials))
        if self.shared:
            added = np.diff(N[:sizes], prepend=0)[:, None]
            normal = np.cumsum(np.sqrt(added) * normal, axis=0) / np.sqrt(N[:sizes, None])
        return self.factor(normal)

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.factor(NORMAL_GRID), share))


def lognormal(sigma: float) -> Callable[[Array], Array]:
    return lambda normal: np.exp(sigma * normal - sigma**2 / 2)


NOISES = [
    Noise("lognormal", lognormal(0.3)),
    Noise("lognormal, shared", lognormal(0.3), shared=True),
    Noise("χ²₁", np.square),
    Noise("χ²₁, shared", np.square, shared=True),
    Noise("almost none", lognormal(0.001)),
]

Rule = Callable[[Array, bool, Noise], tuple[Judgement, str | None]]  # also gives a rate's tightness


class Truth(NamedTuple):
    """Planted means. A clear truth must be decided `often`, unless the noise is χ²₁.

    One at the edge of its claim only must not be got wrong.
    """

    rule: str
    name: str
    means: np.ndarray
    is_true: bool
    is_clear: bool
    tightness: str | None = None
    often: float = 0.95

    @property
    def right(self) -> Verdict:
        return Verdict.HOLDS if self.is_true else Verdict.VIOLATED

    @property
    def wrong(self) -> Verdict:
        return Verdict.VIOLATED if self.is_true else Verdict.HOLDS


def _rate(
    samples: Array,
    sequential: bool,
    noise: Noise,
    sides: tuple[Side, ...] = (Side.UPPER,),
    probability: float | None = None,
    base: float = 1.0,
) -> tuple[Judgement, str | None]:
    """The samples are ratios to the bound, which is base^n."""
    n, bound = N[: len(samples)], base ** N[: len(samples)]
    often = None if probability is None else np.full(len(n), probability)
    rows = samples * bound[:, None]
    rates = [
        judge_rate(n, rows, bound, sequential=sequential, side=side, probability=often) for side in sides
    ]
    rate = both_sides(*rates) if len(rates) > 1 else rates[0]
    return Judgement(rate.verdict, rate.reason, rate.shortfall), rate.tightness


def _probability(samples: Array, sequential: bool, noise: Noise) -> tuple[Judgement, None]:
    """At a planted value of 1, just a share DELTA of the runs fail."""
    failures = np.sum(samples > noise.quantile(1 - DELTA), axis=1)
    return judge_probability(failures, samples.shape[1] * ONES, DELTA * ONES, POINTS, sequential), None


def _rare_events(samples: Array, sequential: bool, noise: Noise) -> tuple[Judgement, None]:
    """The mean of values that are 0 or 1, and often all 0."""
    events = (samples > noise.quantile(1 - RARE)).astype(float)
    return judge_inequality(events, RARE * ONES, POINTS, sequential), None


def _of_means(judge: Callable[[Array, bool], Judgement]) -> Rule:
    return lambda samples, sequential, noise: (judge(samples, sequential), None)


RATES: dict[str, Rule] = {
    "rate": _rate,
    "lower rate": partial(_rate, sides=(Side.LOWER,)),
    "exact rate": partial(_rate, sides=tuple(Side)),
    "median rate": partial(_rate, probability=0.5),
    "quantile rate": partial(_rate, probability=1 - DELTA),
    "exponential": partial(_rate, base=BASE),
}
RULES: dict[str, Rule] = RATES | {
    "inequality": _of_means(lambda rows, more: judge_inequality(rows, ONES, POINTS, more)),
    "at least": _of_means(lambda rows, more: judge_inequality(rows, ONES, POINTS, more, side=Side.LOWER)),
    "probability": _probability,
    "rare events": _rare_events,
    "equality": _of_means(lambda rows, more: judge_equality(rows - 1, 0.25, POINTS, more)),
    "monotone": _of_means(lambda rows, more: judge_monotone(rows, -1, POINTS, Comparer("mean", more))),
    "nearly monotone": _of_means(
        lambda rows, more: judge_monotone(rows, -1, POINTS, Comparer("mean", more), 0.25)
    ),
    "nearly unimodal": _of_means(
        lambda rows, more: judge_unimodal(rows, POINTS, Comparer("mean", more), 0.25)
    ),
    "unimodal": _of_means(lambda rows, more: judge_unimodal(rows, POINTS, Comparer("mean", more))),
    "comparison": _of_means(
        lambda rows, more: judge_lower(rows, 0 * rows + 1, POINTS, Comparer("mean", more))
    ),
    "peak": _of_means(lambda rows, more: judge_peak(rows, 3, POINTS, Comparer("median", more))),
}
TENT: Array = 2.0 ** -np.abs(STEP - 3)
TRUTHS = [
    Truth("rate", "1", N**0, True, True, "tight"),
    Truth("rate", "n^−0.3", N**-0.3, True, True, "loose"),
    Truth("rate", "1 + 8/√n", 1 + 8 / N**0.5, True, False, "tight"),
    Truth("rate", "1 − 3/√n", 1 - 3 / N**0.5, True, False, "tight"),
    Truth("rate", "n/(n+100)", N / (N + 100), True, False, "tight"),
    Truth("rate", "n/(n+300)", N / (N + 300), True, False, "tight"),
    Truth("rate", "n^0.15", N**0.15, False, False),
    Truth("rate", "n^0.25", N**0.25, False, True, often=0.7),
    Truth("rate", "n^0.5", N**0.5, False, True, often=0.97),
    Truth("rate", "n", N, False, True),
    Truth("lower rate", "1", N**0, True, True, "tight"),
    Truth("lower rate", "1 + 8/√n", 1 + 8 / N**0.5, True, False),
    Truth("lower rate", "n^−0.15", N**-0.15, False, False),
    Truth("lower rate", "n^−0.5", N**-0.5, False, True),
    Truth("exact rate", "1", N**0, True, True),
    Truth("exact rate", "1 − 3/√n", 1 - 3 / N**0.5, True, False),
    Truth("exact rate", "n^0.15", N**0.15, False, False),
    Truth("exact rate", "n^−0.15", N**-0.15, False, False),
    *(
        truth
        for rule in ("median rate", "quantile rate")
        for truth in (
            Truth(rule, "1", N**0, True, True),
            Truth(rule, "1 − 3/√n", 1 - 3 / N**0.5, True, False),
            Truth(rule, "n^0.15", N**0.15, False, False),
            Truth(rule, "n^0.5", N**0.5, False, True, often=0.9),
        )
    ),
    Truth("exponential", "a rate 20% faster", BASE ** (0.2 * N), True, True),
    Truth("exponential", "1", N**0, True, False),
    Truth("exponential", "1 − 0.99^n", 1 - 0.99**N, True, False),
    Truth("exponential", "a rate 3% slower", BASE ** (-0.03 * N), False, False),
    Truth("exponential", "half the rate", BASE ** (-0.5 * N), False, True),
    Truth("at least", "twice the bound", 2 * ONES, True, True),
    Truth("at least", "on the bound", ONES, True, False),
    Truth("at least", "1% under at one point", np.where(STEP == 3, 0.99, 10), False, False),
    Truth("at least", "half the bound", ONES / 2, False, True),
    *(
        truth
        for rule in ("probability", "rare events")
        for truth in (
            Truth(rule, "a quarter of the bound", ONES / 4, True, True),
            Truth(rule, "just often enough", ONES, True, False),
            Truth(rule, "1% above at one point", np.where(STEP == 3, 1.01, 0.1), False, False),
            Truth(rule, "twice the bound", 2 * ONES, False, True),
        )
    ),
    Truth("inequality", "half the bound", ONES / 2, True, True),
    Truth("inequality", "on the bound", ONES, True, False),
    Truth("inequality", "1% above at one point", np.where(STEP == 3, 1.01, 0.1), False, False),
    Truth("inequality", "50% above", 1.5 * ONES, False, True),
    Truth("equality", "no gap", ONES, True, True),
    Truth("equality", "on the allowance", 1.25 * ONES, True, False),
    Truth("equality", "just past it at one point", np.where(STEP == 3, 1.26, 1), False, False),
    Truth("equality", "three allowances", 1.75 * ONES, False, True),
    Truth("monotone", "halves each step", 0.5**STEP, True, True),
    Truth("monotone", "falls 0.1% a step", 0.999**STEP, True, False),
    Truth("monotone", "one rise of 1%", np.array([243, 81, 27, 27.27, 9, 3, 1]), False, False),
    Truth("monotone", "doubles each step", 2.0**STEP, False, True),
    Truth("nearly monotone", "halves, then flat", np.maximum(0.5**STEP, 0.2), True, True),
    Truth("nearly monotone", "rises by the allowance", np.array([243, 81, 27, 33.75, 9, 3, 1]), True, False),
    Truth("nearly monotone", "small rises that add up", 1.04**STEP, False, False),
    Truth("nearly monotone", "doubles each step", 2.0**STEP, False, True),
    Truth("nearly unimodal", "a flat top", np.array([1.0, 4, 16, 16, 16, 4, 1]), True, True),
    Truth("nearly unimodal", "a dip of the allowance", np.array([1, 4, 16, 12.8, 16, 4, 1]), True, False),
    Truth("nearly unimodal", "a dip just past it", np.array([1, 4, 16, 12.7, 16, 4, 1]), False, False),
    Truth("nearly unimodal", "highest at an end", np.array([1, 2, 1.98, 4, 8, 16, 64]), False, True),
    Truth("nearly unimodal", "two peaks", np.array([1.0, 4, 2, 1, 2, 4, 1]), False, True),
    Truth("unimodal", "a sharp peak", TENT, True, True),
    Truth("unimodal", "nearly flat", TENT**0.001, True, False),
    Truth("unimodal", "a dip of 1% on top", np.array([1, 4, 16, 15.84, 16, 4, 1]), False, False),
    Truth("unimodal", "two peaks", np.array([1.0, 4, 2, 1, 2, 4, 1]), False, True),
    Truth("comparison", "a tenth of its rival", ONES / 10, True, True),
    Truth("comparison", "0.1% lower", 0.999 * ONES, True, False),
    Truth("comparison", "1% higher at one point", np.where(STEP == 3, 1.01, 0.1), False, False),
    Truth("comparison", "twice its rival", 2 * ONES, False, True),
    Truth("peak", "a sharp peak", TENT**2, True, True),
    Truth("peak", "nearly flat", TENT**0.001, True, False),
    Truth("peak", "a neighbour 1% higher", np.where(STEP == 4, 1.01, TENT**4), False, False),
    Truth("peak", "only falls", 0.5**STEP, False, True),
]


def outcomes(truth: Truth, noise: Noise, adaptive: bool = True) -> Iterator[tuple[Verdict, str | None]]:
    """The verdict and the tightness of one run after another. Every other sweep of a rate is open."""
    rng = np.random.default_rng(0)
    for is_open in cycle((False, truth.rule in RATES)):
        first = Look(FIRST_TRIALS if adaptive else FIXED_TRIALS)
        yield _run(truth, noise, rng, Inquiry(first, adaptive, adaptive, adaptive, is_open))


def _run(
    truth: Truth, noise: Noise, rng: np.random.Generator, inquiry: Inquiry
) -> tuple[Verdict, str | None]:
    """As in the referee, each look keeps the trials of the last, and confirmations have draws of their own."""
    drawn = dict.fromkeys((False, True), np.empty((len(truth.means), 0)))
    tightness = None
    while True:
        trials, extensions, is_fresh = inquiry.look
        new = noise.draw(rng, len(truth.means), trials - drawn[is_fresh].shape[1])
        drawn[is_fresh] = np.hstack([drawn[is_fresh], truth.means[:, None] * new])
        judgement, tightness = RULES[truth.rule](
            drawn[is_fresh][: SIZES + extensions], inquiry.may_add_trials, noise
        )
        inquiry.hear(judgement)
        affordable = [look for look in inquiry.options() if look.is_fresh or _cost(look) <= BUDGET]
        if not affordable:
            return inquiry.judgement.verdict, tightness
        inquiry.look = affordable[0]


def _cost(look: Look) -> float:
    return look.trials / FIRST_TRIALS * 2**look.extensions


def report(truth: Truth, noise: Noise, runs: int, adaptive: bool) -> tuple[str, bool]:
    """Return one line of shares, and whether they meet their targets."""
    runs_of = (run for run, _ in zip(outcomes(truth, noise, adaptive), range(runs), strict=False))
    seen = Counter(name for run in runs_of for name in run)
    opposite = {"tight": "loose", "loose": "tight"}.get(truth.tightness or "")
    shares = {"wrong": seen[truth.wrong] / runs, "right": seen[truth.right] / runs}
    if truth.tightness:
        shares |= {"tightness right": seen[truth.tightness] / runs, "wrong ": seen[opposite] / runs}
    must_decide = truth.is_clear and not noise.name.startswith("χ²")
    is_decided = shares["right"] >= truth.often and shares.get("tightness right", 1) >= TIGHTNESS
    met = not adaptive or (shares["wrong"] <= WRONG and (is_decided or not must_decide))
    listed = "  ".join(f"{name} {x:6.1%} ± {np.sqrt(x * (1 - x) / runs):.1%}" for name, x in shares.items())
    return f"{truth.rule:<16}{truth.name:<27}{noise.name:<19}{listed}{'' if met else '  MISSED'}", met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument(
        "--single-pass", action="store_true", help=f"{FIXED_TRIALS} stated trials, and no more"
    )
    kinds = dict.fromkeys([*RULES, *(planted.kind for planted in tables.PLANTED)])
    parser.add_argument(
        "--only", nargs="+", choices=kinds, default=kinds, metavar="RULE", help=", ".join(kinds)
    )
    options = parser.parse_args()
    truths = (truth for truth in TRUTHS if truth.rule in options.only)
    rows = [
        delayed(report)(t, noise, options.runs, not options.single_pass) for t in truths for noise in NOISES
    ]
    rows += [
        delayed(tables.report)(each, options.runs) for each in tables.PLANTED if each.kind in options.only
    ]
    missed = 0
    for line, met in Parallel(-1, return_as="generator")(rows):
        print(line, flush=True)
        missed += not met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
