"""Run the referee's own loop, looks and confirmation included, on planted truths, and count its wrong verdicts."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.special import ndtri

from benchmarks import tables
from verify.claims.claim import Bound, Claim, Comparison, Equality, Shape, Statement
from verify.claims.domains import Sweep
from verify.claims.settings import ListedSettings
from verify.formulas.formula import Formula
from verify.models.model import Model, measured_by
from verify.referee.budget import Budget
from verify.referee.strategies import decide
from verify.results.verdict import Verdict
from verify.running.cells import Experiment, Query, Setting, blocks
from verify.running.columns import Column, Columns, Cost
from verify.running.sampler import Sampler
from verify.verdicts.intervals import Array
from verify.verdicts.sequential import FIRST_TRIALS, Sampling

SIZES, EXTENSIONS = 7, 6
N: Array = 32 * np.exp2(np.arange(SIZES + EXTENSIONS))
BUDGET = 0.063  # seconds, which pay for 64 times the first look in all
FIXED_TRIALS = 32  # of a single pass
WRONG, TIGHTNESS = 0.01, 0.9
DELTA, RARE, BASE = 0.1, 0.01, 0.9995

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


ONE = Formula(1)
RATES: dict[str, Statement] = {
    "rate": Bound("rate", ONE),
    "lower rate": Bound("lower_rate", ONE),
    "exact rate": Bound("exact_rate", ONE),
    "median rate": Bound("rate", ONE, probability=Formula(0.5)),
    "quantile rate": Bound("rate", ONE, probability=Formula(1 - DELTA)),
    "exponential": Bound("rate", Formula(f"{BASE}^n")),
}
RULES: dict[str, Statement] = RATES | {
    "inequality": Bound("at_most", ONE),
    "at least": Bound("at_least", ONE),
    "probability": Bound("at_most", ONE, probability=Formula(1 - DELTA)),
    "rare events": Bound("at_most", Formula(RARE)),
    "equality": Equality(ONE, 0.25),
    "monotone": Shape("decreasing"),
    "nearly monotone": Shape("decreasing", allowance=0.25),
    "nearly unimodal": Shape("unimodal", allowance=0.25),
    "unimodal": Shape("unimodal"),
    "comparison": Comparison(ONE),
    "peak": Shape("peak", "median", at=Formula(N[3])),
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
    """Yield the verdict and the tightness of one run after another. Every other sweep of a rate is open."""
    sweep = Sweep(variable="n", positions=tuple({"n": n} for n in N[:SIZES].tolist()))
    may_grow = dict.fromkeys(("may_add_trials", "may_extend", "chooses_trials"), adaptive)
    closed = Claim(
        settings=ListedSettings(_model(truth, noise), {(n,): (Setting(n=n), {"n": n}) for n in N.tolist()}),
        quantity=Formula("value"),
        domain=sweep,
        sampling=Sampling(trials=FIRST_TRIALS if adaptive else FIXED_TRIALS, **may_grow),
        statement=RULES[truth.rule],
    )
    claims = [closed, replace(closed, domain=replace(sweep, is_open=truth.rule in RATES))]
    for seed in count():
        (conclusion,) = decide([claims[seed % 2]], Sampler(seed), Budget(BUDGET))
        yield conclusion.result.verdict, conclusion.result.details.get("tightness")


def _model(truth: Truth, noise: Noise) -> Model:
    """Return the model with the planted means. A trial costs in proportion to its size, and the first look 1 ms."""
    rows = {n: row for row, n in enumerate(N.tolist())}
    means = truth.means * (BASE**N if truth.rule == "exponential" else 1)
    # At a planted value of 1, just a share DELTA of the runs fail, or a share RARE have the event.
    level = {"probability": noise.quantile(1 - DELTA), "rare events": noise.quantile(1 - RARE)}.get(
        truth.rule, 1
    )

    def sample(queries: Sequence[Query], seed: int, trials: range) -> list[Columns]:
        draws = (
            noise.draw(np.random.default_rng([seed, each.start]), len(means), len(each))
            for each in blocks(trials)
        )
        values = means[:, None] * np.hstack(list(draws)) / level
        values = (values > 1).astype(float) if truth.rule == "rare events" else values
        numbers = np.arange(trials.start, trials.stop)
        return [{"value": Column(numbers, values[rows[query.setting["n"]]])} for query in queries]

    def cost(queries: Sequence[Query]) -> Cost:
        return Cost(1e-3 * sum(query.setting["n"] for query in queries) / (FIRST_TRIALS * N[:SIZES].sum()))

    experiment = Experiment("planted", sample, cost, free=("n",), is_batched=True)
    return Model(settings={}, quantities=measured_by(experiment, "value"))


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
