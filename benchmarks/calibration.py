"""Run each verdict rule on planted truths, and compare its error rates with their targets."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from verify.verdicts.intervals import Array
from verify.verdicts.judgement import Judgement
from verify.verdicts.limits import judge_equality, judge_inequality
from verify.verdicts.rate import judge_rate
from verify.verdicts.shape import judge_lower, judge_monotone, judge_peak, judge_unimodal

N: Array = 32 * np.exp2(np.arange(7))
TRIALS = 32
POINTS = [str(size) for size in N]
ONES, STEP = np.ones(len(N)), np.arange(len(N))

# Both have mean 1.
NOISES: dict[str, Callable[[np.random.Generator], Array]] = {
    "lognormal": lambda rng: rng.lognormal(-(0.3**2) / 2, 0.3, (len(N), TRIALS)),
    "χ²₁": lambda rng: rng.chisquare(1, (len(N), TRIALS)),
}


class Row(NamedTuple):
    """A planted truth. A target is (outcome, "≤" or "≥", share of the runs)."""

    rule: str
    truth: str
    noise: str
    means: Array
    outcomes: Callable[[Array], tuple[str | None, ...]]
    targets: list[tuple[str, str, float]]


def rate_rows() -> Iterator[Row]:
    def outcomes(samples: Array) -> tuple[str | None, ...]:
        rate = judge_rate(N, samples, ONES)
        return rate.verdict, rate.tightness

    bounded = {"1": ONES, "n^−0.3": N**-0.3, "1 + 8/√n": 1 + 8 / N**0.5, "1 − 3/√n": 1 - 3 / N**0.5}
    bounded |= {f"n/(n+{knee})": N / (N + knee) for knee in (100, 300)}
    growing = {f"n^{power}": N**power for power in (0.15, 0.25, 0.5, 1)}
    power = {
        ("1", "lognormal"): [("holds", "≥", 0.95), ("tight", "≥", 0.9)],
        ("n^−0.3", "lognormal"): [("holds", "≥", 0.95), ("loose", "≥", 0.8)],
        ("n^−0.3", "χ²₁"): [("holds", "≥", 0.9)],
        ("n^0.25", "lognormal"): [("violated", "≥", 0.7)],
        ("n^0.5", "lognormal"): [("violated", "≥", 0.97)],
        ("n^0.5", "χ²₁"): [("violated", "≥", 0.35)],
    }
    for noise, risk in (("lognormal", 0.01), ("χ²₁", 0.07)):
        for truth, means in (bounded | growing).items():
            wrong = ("violated" if truth in bounded else "holds", "≤", risk)
            yield Row("rate", truth, noise, means, outcomes, [wrong, *power.get((truth, noise), [])])


def other_rows() -> Iterator[Row]:
    """Each rule gets the hardest truths, at the edge of its claim, and clear ones that it must decide."""
    rules: dict[str, Callable[[Array], Judgement]] = {
        "inequality": lambda samples: judge_inequality(samples, ONES, POINTS),
        "equality": lambda samples: judge_equality(samples - 1, 0.25, POINTS),
        "monotone": lambda samples: judge_monotone(samples, -1, POINTS),
        "unimodal": lambda samples: judge_unimodal(samples, POINTS),
        "comparison": lambda samples: judge_lower(samples, np.ones_like(samples), POINTS),
        "peak": lambda samples: judge_peak(samples, 3, POINTS, "median"),
    }
    tent = 2.0 ** -np.abs(STEP - 3)
    truths = [
        ("inequality", "half the bound", ONES / 2, True, True),
        ("inequality", "on the bound", ONES, True, False),
        ("inequality", "1% above at one point", np.where(STEP == 3, 1.01, 0.1), False, False),
        ("inequality", "50% above", 1.5 * ONES, False, True),
        ("equality", "no gap", ONES, True, False),
        ("equality", "on the allowance", 1.25 * ONES, True, False),
        ("equality", "just past it at one point", np.where(STEP == 3, 1.26, 1), False, False),
        ("equality", "three allowances", 1.75 * ONES, False, True),
        ("monotone", "halves each step", 0.5**STEP, True, True),
        ("monotone", "falls 0.1% a step", 0.999**STEP, True, False),
        ("monotone", "one rise of 1%", np.array([243, 81, 27, 27.27, 9, 3, 1]), False, False),
        ("monotone", "doubles each step", 2.0**STEP, False, True),
        ("unimodal", "a sharp peak", tent, True, True),
        ("unimodal", "nearly flat", tent**0.001, True, False),
        ("unimodal", "a dip of 1% on top", np.array([1, 4, 16, 15.84, 16, 4, 1]), False, False),
        ("unimodal", "two peaks", np.array([1.0, 4, 2, 1, 2, 4, 1]), False, True),
        ("comparison", "a tenth of its rival", ONES / 10, True, True),
        ("comparison", "0.1% lower", 0.999 * ONES, True, False),
        ("comparison", "1% higher at one point", np.where(STEP == 3, 1.01, 0.1), False, False),
        ("comparison", "twice its rival", 2 * ONES, False, True),
        ("peak", "a sharp peak", tent**2, True, True),
        ("peak", "nearly flat", tent**0.001, True, False),
        ("peak", "a neighbour 1% higher", np.where(STEP == 4, 1.01, tent**4), False, False),
        ("peak", "only falls", 0.5**STEP, False, True),
    ]
    for noise in NOISES:
        for rule, truth, means, is_true, is_clear in truths:
            right, wrong = ("holds", "violated") if is_true else ("violated", "holds")
            targets = [(wrong, "≤", 0.01)] + [(right, "≥", 0.95)] * (is_clear and noise == "lognormal")
            yield Row(rule, truth, noise, means, _verdict_of(rules[rule]), targets)


def _verdict_of(rule: Callable[[Array], Judgement]) -> Callable[[Array], tuple[str | None, ...]]:
    return lambda samples: (rule(samples).verdict,)


def shares(row: Row, runs: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    seen = Counter(
        name for _ in range(runs) for name in row.outcomes(row.means[:, None] * NOISES[row.noise](rng))
    )
    return {name: seen[name] / runs for name, _, _ in row.targets}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs, missed = parser.parse_args().runs, 0
    for row in (*rate_rows(), *other_rows()):
        measured = shares(row, runs)
        for name, relation, target in row.targets:
            share = measured[name]
            met = share <= target if relation == "≤" else share >= target
            missed += not met
            error = np.sqrt(share * (1 - share) / runs)
            print(
                f"{row.rule:<11}{row.truth:<27}{row.noise:<10}{name:<9}{share:7.1%} ± {error:.1%}"
                f"  target {relation} {target:.0%}{'' if met else '  MISSED'}"
            )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
