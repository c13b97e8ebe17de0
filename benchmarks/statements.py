"""Search generated statements whose truth is known in closed form, and count the wrong and the undecided ones."""

import argparse
import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from verify import check_bound
from verify.report.outcome import BoundResult
from verify.running.costs import LEAST_SECONDS

WRONG, DECIDED = 0.01, 0.95
SIGMA = 0.3

# A function as people type it, which loses its digits near 0, and the bound that it meets there with equality.
CANCELLING: list[tuple[Callable[[float], float], str, str]] = [
    (lambda x: math.log(1 + x), "at_most", "x"),
    (lambda x: math.exp(x) - 1, "at_least", "x"),
    (lambda x: 1 - math.exp(-x), "at_most", "x"),
    (lambda x: math.sqrt(1 + x) - 1, "at_most", "x/2"),
    (lambda x: 1 - math.cos(x), "at_most", "x^2/2"),
    (lambda x: math.exp(x) - 1 - x, "at_least", "x^2/2"),
    (lambda x: x - math.log(1 + x), "at_most", "x^2/2"),
    (lambda x: math.log(math.cosh(x)), "at_most", "x^2/2"),
    (lambda x: x - math.sin(x), "at_most", "x^3/6"),
    (lambda x: (1 + x) * math.log(1 + x) - x, "at_most", "x^2/2"),
]


class Statement(NamedTuple):
    mean: Callable[..., float]
    bound: str
    for_all: dict[str, Any]
    key: str = "at_most"


class Draw(NamedTuple):
    """What makes one statement. A true one has the sharp constant times `factor`, and a false one its inverse."""

    rng: np.random.Generator
    is_true: bool
    is_exact: bool

    def between(self, low: float, high: float) -> float:
        """Return a number with three digits, spread evenly in logs."""
        return float(f"{math.exp(self.rng.uniform(math.log(low), math.log(high))):.3g}")

    def factor(self) -> float:
        """Half of the true exact bounds are sharp. Noisy ones keep a distance that trials can show."""
        if not self.is_exact:
            room = 1 + self.between(0.2, 1)
        else:
            room = 1 if self.is_true and self.rng.random() < 0.5 else 1 + self.between(1e-4, 0.1)
        return room if self.is_true else 1 / room

    def ends(self) -> tuple[float, float]:
        low = float(self.rng.choice([0, 0, -1, 0.5, 2]))
        return low, low + float(self.rng.choice([1, 1, 2, 10]))


def moving_peak(draw: Draw) -> Statement:
    """u^a exp(-n^b u), with u the distance to an end, is highest at u = a/n^b."""
    (low, high), a, b = draw.ends(), draw.rng.choice([0.5, 1, 2]), draw.rng.choice([0.5, 1])
    end = draw.rng.choice([low, high])

    def mean(x: float, n: int) -> float:
        return abs(x - end) ** a * math.exp(-(n**b) * abs(x - end))

    region = {"x": (low, high), "n": (4, math.inf)}
    if draw.rng.random() < 0.5:
        return Statement(
            mean, f"n^-{a * b + (0 if draw.is_true else draw.rng.choice([0.25, 0.5, 1]))}", region, "rate"
        )
    return Statement(mean, f"{float(draw.factor() * (a / math.e) ** a)!r} * n^-{a * b}", region)


def inner_peak(draw: Draw) -> Statement:
    """u^a (1 - u)^b is highest at u = a/(a + b). There is one such factor for each of one or two ranges."""
    region = {name: draw.ends() for name in "xy"[: draw.rng.integers(1, 3)]}
    powers = {name: (draw.between(0.3, 20), draw.between(0.3, 20)) for name in region}

    def mean(**at: float) -> float:
        shares = {name: (at[name] - low) / (high - low) for name, (low, high) in region.items()}
        return math.prod(shares[name] ** a * (1 - shares[name]) ** b for name, (a, b) in powers.items())

    top = math.prod((a / (a + b)) ** a * (b / (a + b)) ** b for a, b in powers.values())
    return Statement(mean, repr(draw.factor() * top), region)


def early_whole_number(draw: Draw) -> Statement:
    """n^k r^n is highest at one of the two whole numbers beside -k/log r."""
    k, peak = draw.between(2, 12), draw.between(2.5, 30)

    def mean(n: int) -> float:
        return math.exp(k * (math.log(n / peak) + 1 - n / peak))

    top = max(mean(math.floor(peak)), mean(math.ceil(peak)))
    return Statement(
        mean, repr(draw.factor() * top), {"n": (1, [math.inf, 100, 10**6][draw.rng.integers(3)])}
    )


def slow_limit(draw: Draw) -> Statement:
    """1 - n^-a is bounded, however small a is. A power of a log is not."""
    a, p, shift = draw.between(0.05, 0.5), draw.rng.choice([0.5, 1, 2]), draw.rng.uniform(0, 1)

    def mean(n: int) -> float:
        return shift + ((1 - n**-a) / a if draw.is_true else math.log(n) ** p)

    return Statement(mean, "1", {"n": (int(draw.rng.choice([2, 4, 16])), math.inf)}, "rate")


def cancellation(draw: Draw) -> Statement:
    function, key, bound = CANCELLING[draw.rng.integers(len(CANCELLING))]
    scale, factor = draw.between(0.1, 1), draw.factor() ** (1 if key == "at_most" else -1)
    stated = f"{factor!r} * {bound.replace('x', f'({scale}*x)')}"
    return Statement(
        lambda x: function(scale * x), stated, {"x": (1.0, 0) if draw.rng.random() < 0.5 else (0.0, 1.0)}, key
    )


KINDS = (moving_peak, inner_peak, early_whole_number, slow_limit, cancellation)


def drawn(seed: int) -> tuple[str, Draw, Statement]:
    """Return a statement with its kind. The kinds take turns, then true and false, and then exact and noisy."""
    turn, kind = divmod(seed, len(KINDS))
    draw = Draw(np.random.default_rng([seed, 2]), is_true=turn % 2 == 0, is_exact=turn // 2 % 2 == 0)
    return KINDS[kind].__name__.replace("_", " "), draw, KINDS[kind](draw)


def searched(seed: int) -> BoundResult:
    """Search it with the default budget. Half of the noisy models draw apart at each setting, which is harder."""
    _, draw, statement = drawn(seed)
    draws_apart = draw.rng.random() < 0.5

    def simulate(rng: np.random.Generator, size: int, **at: float) -> np.ndarray:
        if draws_apart:
            rng = np.random.default_rng(
                [rng.integers(2**62), *np.array(list(at.values()), float).view(np.uint64)]
            )
        return statement.mean(**at) * (
            np.ones(size) if draw.is_exact else rng.lognormal(-(SIGMA**2) / 2, SIGMA, size)
        )

    names = ("rng", "size", *statement.for_all)
    signature = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])
    vars(simulate).update(__signature__=signature, batched=True, cost=lambda **at: LEAST_SECONDS / 4)
    return check_bound(
        simulate,
        statement.bound,
        for_all=statement.for_all,
        statement=statement.key,
        exact=draw.is_exact,
        seed=seed,
    )


def outcome(seed: int) -> tuple[str, float, str]:
    """Return right, wrong or undecided, the seconds, and the answer. To leave a real log open is no decision."""
    (_, draw, statement), started = drawn(seed), time.perf_counter()
    found = searched(seed)
    is_decided = found.verdict in ("holds", "violated") and (draw.is_true or not found.up_to_logs)
    fact = "undecided" if not is_decided else "right" if bool(found) == draw.is_true else "wrong"
    return (
        fact,
        time.perf_counter() - started,
        f"{statement.for_all}, {statement.key} {statement.bound}: {found.reason}",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--statements", type=int, default=400, help="how many to generate")
    parser.add_argument("--seed", type=int, default=10_000, help="that of the first statement")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.statements)
    outcomes = Parallel(-1)(map(delayed(outcome), seeds))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for seed, (fact, _, answer) in zip(seeds, outcomes, strict=True):
        kind, draw, _ = drawn(seed)
        name = f"{kind}, {'exact' if draw.is_exact else 'noisy'}"
        counts[name][fact] += 1
        if fact != "right":
            print(f"  seed {seed}, {fact}: {name}, {str(draw.is_true).lower()}: {answer}")
    every = sum(counts.values(), Counter())
    for name, count in (*sorted(counts.items()), ("all", every)):
        print(f"{name:<28}{dict(count)}")
    seconds = [each for _, each, _ in outcomes]
    print(f"A search took {np.median(seconds):.1f} s in the median, and at most {max(seconds):.1f} s.")
    return int(every["wrong"] > WRONG * len(seeds) or every["undecided"] > (1 - DECIDED) * len(seeds))


if __name__ == "__main__":
    sys.exit(main())
