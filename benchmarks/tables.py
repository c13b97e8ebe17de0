"""Planted truths in the tables that people have: logs of a few runs, exact errors, floors and log factors."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from verify.results.verdict import Verdict
from verify.verdicts.intervals import Array
from verify.verdicts.measured_rate import Rate
from verify.verdicts.rate import judge_rate

WRONG, COVERAGE, DECIDED = 0.01, 0.9, 0.9
STEPS = 1024
T: Array = np.arange(1.0, STEPS + 1)
LOGGED = {
    "every step": np.arange(STEPS),
    "doublings": 2 ** np.arange(3, 11) - 1,
    "five doublings": 2 ** np.arange(6, 11) - 1,
}

Generator = np.random.Generator


class Outcome(NamedTuple):
    """`is_right` is None where the truth is not clear, and `is_covered` where there is no interval to test."""

    is_wrong: bool
    is_right: bool | None
    is_covered: bool | None = None


class Planted(NamedTuple):
    kind: str
    name: str
    draw: Callable[[Generator], Outcome]
    must_decide: bool = False

    def outcomes(self) -> Iterator[Outcome]:
        rng = np.random.default_rng(0)
        while True:
            yield self.draw(rng)


def _outcome(rate: Rate, is_true: bool, exponent: float | None = None, is_clear: bool = True) -> Outcome:
    right, wrong = (Verdict.HOLDS, Verdict.VIOLATED)[:: 1 if is_true else -1]
    is_covered = (
        None if exponent is None or not rate.interval else rate.interval[0] <= exponent <= rate.interval[1]
    )
    return Outcome(rate.verdict == wrong, rate.verdict == right if is_clear else None, is_covered)


def _walk(rng: Generator, *shape: int) -> Array:
    """The running mean of standard normals, scaled to stay standard; shape (steps, ...)."""
    return (np.cumsum(rng.standard_normal((STEPS, *shape)), axis=0).T / np.sqrt(T)).T


def _mixing(rng: Generator, runs: int) -> Array:
    """A standard normal that forgets itself in about 20 steps."""
    start = 0.95 * rng.standard_normal((1, runs))
    return lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.standard_normal((STEPS, runs)), axis=0, zi=start)[
        0
    ]


# Each has the same mean at every step, and multiplies 1/t.
RUN_NOISES: dict[str, Callable[[Generator, int], Array]] = {
    "a running mean, squared": lambda rng, runs: _walk(rng, runs) ** 2,
    "the same in 20 dimensions": lambda rng, runs: np.mean(_walk(rng, runs, 20) ** 2, axis=2),
    "a slow drift of 10%": lambda rng, runs: np.exp(0.1 * _walk(rng, runs)),
    "30% that mixes in 20 steps": lambda rng, runs: np.exp(0.3 * _mixing(rng, runs)),
    "independent, 10%": lambda rng, runs: np.exp(0.1 * rng.standard_normal((STEPS, runs))),
}


def few_runs(noise: str, runs: int, logged: str, claimed: float) -> Planted:
    def draw(rng: Generator) -> Outcome:
        t, values = T[LOGGED[logged]], (RUN_NOISES[noise](rng, runs) / T[:, None])[LOGGED[logged]]
        return _outcome(judge_rate(t, values, t**claimed), claimed == -1, exponent=-1)

    return Planted("few runs", f"{runs} × {logged}, {noise}, 1/t as t^{claimed:g}", draw)


def plateau(runs: int, start: int) -> Planted:
    """A loss falls fast and then stays level, so no falling bound is true of it."""

    def draw(rng: Generator) -> Outcome:
        values = (200.0 ** (1 - T / start) + 1)[:, None] * np.exp(0.3 * _mixing(rng, runs))
        return _outcome(judge_rate(T, values, T**-0.5), is_true=False)

    return Planted("plateau", f"{runs} × every step, level from step {start} of {STEPS}, as t^-0.5", draw)


def _errors(rng: Generator, h: Array, order: float, flaw: str) -> Array:
    """A solver's error: its order, two terms beyond, and one flaw that real tables have."""
    errors = rng.lognormal(0, 2) * h**order * (1 + rng.uniform(-0.8, 2) * h + rng.uniform(0, 2) * h**2)
    if flaw == "a coarse first row":
        errors[0] *= rng.lognormal(0, 2)
    if flaw == "uneven meshes":
        errors *= rng.uniform(0.97, 1.03, len(h))
    return np.array([float(f"{error:.2e}") for error in errors]) if flaw == "three digits" else errors


def exact_table(flaw: str, short: float, is_stated: bool) -> Planted:
    """The claimed order is the true one plus `short`."""

    def draw(rng: Generator) -> Outcome:
        order, h = rng.choice([1, 1.5, 2, 3, 4]), 0.5 ** (rng.integers(1, 4) + np.arange(rng.integers(4, 9)))
        errors = _errors(rng, h, order, flaw)
        lacks = order + short - (np.diff(np.log(errors)) / np.diff(np.log(h)))[-3:]
        is_clear = lacks.min() >= 0.5 if short else np.abs(lacks).max() <= 0.1
        rows = np.repeat(errors[:, None], 4 if is_stated else 1, axis=1)
        return _outcome(judge_rate(h, rows, h ** (order + short), to_zero=True), not short, is_clear=is_clear)

    name = f"{flaw}, claimed {short:g} too high, {'with' if is_stated else 'without'} exact"
    return Planted("exact", name, draw, must_decide=True)


def floored(is_exponential: bool, floor: float, is_true: bool) -> Planted:
    """An error that stalls near round-off keeps its rate. One that stalls far above it does not."""

    def draw(rng: Generator) -> Outcome:
        if is_exponential:
            sizes, error, bound = T, 0.95**T, (0.95 if is_true or floor > 1e-9 else 0.94) ** T
        else:
            sizes = np.exp2(-T[:17])
            error, bound = sizes**4, sizes ** (4 if is_true or floor > 1e-9 else 4.5)
        noise = floor * (rng.integers(0, 6, len(sizes)) if floor < 1e-9 else rng.uniform(1, 1.1, len(sizes)))
        rate = judge_rate(
            sizes, (rng.lognormal() * error + noise)[:, None], bound, to_zero=not is_exponential
        )
        return _outcome(rate, is_true)

    name = (
        f"{'0.95^t' if is_exponential else 'h^4'} down to {floor:g}, claim {'true' if is_true else 'false'}"
    )
    return Planted("floor", name, draw, must_decide=True)


def log_factor(power: int, sigma: float, trials: int) -> Planted:
    """The verdict is wrong if it finds a factor that is not there, or denies one that is."""

    def draw(rng: Generator) -> Outcome:
        n = 32 * 2.0 ** np.arange(9)
        rows = (n * np.log(n) ** power)[:, None] * rng.lognormal(0, sigma, (len(n), trials))
        codes = judge_rate(n, rows, n).codes
        finds, denies = "log.found" in codes, "log.none" in codes
        return Outcome(denies if power else finds, finds if power else denies)

    name = f"{'n log n' if power else 'n'} against n, {trials} trials with {sigma:.0%} noise"
    return Planted("log factor", name, draw, must_decide=sigma <= 0.02 and trials > 3)


FLAWS = ("no flaw", "a coarse first row", "three digits", "uneven meshes")
PLANTED = [
    *(few_runs(*each) for each in product(RUN_NOISES, (1, 2, 3), LOGGED, (-1, -1.15, -1.5))),
    *(plateau(*each) for each in product((1, 3, 16), (50, 150))),
    *(exact_table(*each) for each in product(FLAWS, (0, 0.5, 1), (False, True))),
    *(
        floored(kind, *each)
        for kind in (True, False)
        for each in ((1e-16, True), (1e-16, False), (1e-5, False))
    ),
    *(log_factor(*each) for each in product((0, 1), (0.02, 0.3), (3, 32))),
]


def report(planted: Planted, runs: int) -> tuple[str, bool]:
    """Return one line of shares, and whether they meet their targets."""
    columns = zip(*islice(planted.outcomes(), runs), strict=True)
    seen = {
        name: known
        for name, column in zip(("wrong", "right", "covered"), columns, strict=True)
        if (known := [value for value in column if value is not None])
    }
    shares = {name: float(np.mean(values)) for name, values in seen.items()}
    is_decided = not planted.must_decide or shares.get("right", 1) >= DECIDED
    met = shares["wrong"] <= WRONG and shares.get("covered", 1) >= COVERAGE and is_decided
    listed = "  ".join(
        f"{name} {x:6.1%} ± {np.sqrt(x * (1 - x) / len(seen[name])):.1%}" for name, x in shares.items()
    )
    return f"{planted.kind:<14}{planted.name:<72}{listed}{'' if met else '  MISSED'}", met
