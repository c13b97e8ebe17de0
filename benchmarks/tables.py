"""Planted truths in the tables that people have: logs of a few runs, exact errors, floors and log factors."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from verify.models.table import stand_ins
from verify.results.verdict import Verdict
from verify.tables.spread import Spread
from verify.verdicts.intervals import Array
from verify.verdicts.rates.measured_rate import Rate
from verify.verdicts.rates.rate import SHORT, judge_rate

WRONG, COVERAGE, DECIDED = 0.01, 0.9, 0.9
CLEAR = 0.5  # by which a claimed exponent must be off for a noisy table to have to decide it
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
    return _printed(errors) if flaw == "three digits" else errors


def exact_table(flaw: str, short: float, is_stated: bool) -> Planted:
    """The claimed order is the true one plus `short`."""

    def draw(rng: Generator) -> Outcome:
        order, h = rng.choice([1, 1.5, 2, 3, 4]), 0.5 ** (rng.integers(1, 4) + np.arange(rng.integers(4, 9)))
        errors = _errors(rng, h, order, flaw)
        lacks = order + short - (np.diff(np.log(errors)) / np.diff(np.log(h)))[-3:]
        is_clear = lacks.min() >= 0.5 if short else np.abs(lacks).max() <= 0.1
        is_clear &= is_stated or len(h) > SHORT  # or it may be one noisy run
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


def summary(runs: int, noise: str, are_shared: bool, short: float) -> Planted:
    """Means and standard deviations at six doublings, printed to three digits. The truth is n^-0.5."""

    def draw(rng: Generator) -> Outcome:
        n = 100 * 2.0 ** np.arange(6)
        normal = rng.standard_normal((len(n), runs))
        if are_shared:
            normal = np.sqrt(0.8) * rng.standard_normal(runs) + np.sqrt(0.2) * normal
        trials = n[:, None] ** -0.5 * (normal**2 if noise == "χ²₁" else np.exp(0.1 * normal))
        mean, std = map(_printed, (trials.mean(axis=1), trials.std(axis=1, ddof=1)))
        spread = Spread.of(mean, std=std, stderr=None, runs=np.array(runs))
        rows = stand_ins(mean[:, None], spread.std[:, None], spread.runs[:, None])
        return _outcome(judge_rate(n, rows, n ** -(0.5 + short), paired=False), short <= 0, -0.5)

    name = f"{runs} {'shared' if are_shared else 'separate'} runs, {noise}, claimed {short:+g}"
    return Planted("summary", name, draw, must_decide=abs(short) >= CLEAR and noise != "χ²₁")


def ragged(noise: str, runs: int, logged: str, short: float) -> Planted:
    """Runs of 1/t that each end somewhere in the last three quarters of the log."""

    def draw(rng: Generator) -> Outcome:
        ends = rng.integers(STEPS // 4, STEPS + 1, runs)
        steps = LOGGED[logged][LOGGED[logged] < ends.max()]
        values = (RUN_NOISES[noise](rng, runs) / T[:, None])[steps]
        present = [np.flatnonzero(ends > step) for step in steps]
        rows = [row[each] for row, each in zip(values, present, strict=True)]
        return _outcome(judge_rate(T[steps], rows, T[steps] ** -(1 + short), runs=present), short <= 0, -1)

    name = f"{runs} × {logged}, {noise}, claimed {short:+g}"
    return Planted("ragged", name, draw, must_decide=abs(short) >= CLEAR and "10%" in noise)


def fitted_floor(noise: str, runs: int, short: float) -> Planted:
    """A scaling law at 11 doublings, whose excess starts at about the size of its floor."""

    def draw(rng: Generator) -> Outcome:
        n, power = np.exp2(T[:11] - 1), rng.uniform(0.3, 0.7)
        excess, normal = n[:, None] ** -power, rng.standard_normal((len(n), runs))
        if noise == "a second term":
            excess = excess + rng.uniform(-0.3, 1) * n[:, None] ** (-2 * power)
        rows = 1.7 + (
            excess * np.exp(0.02 * normal) if noise == "2% of the excess" else excess + 0.002 * normal
        )
        rate = judge_rate(n, rows, n ** -(power + short), fits_floor=True)
        return _outcome(rate, short <= 0, None if noise == "a second term" else -power)

    name = f"{runs} × 11 doublings, {noise}, claimed {short:+g}"
    return Planted("fitted floor", name, draw, must_decide=abs(short) >= CLEAR)


def scattered(cause: str, short: float) -> Planted:
    """Exact errors on 6 to 9 meshes, whose local orders lie anywhere within 0.7 of the true one."""

    def draw(rng: Generator) -> Outcome:
        order, h = rng.choice([1.5, 2, 3]), np.exp2(-T[: rng.integers(6, 10)])
        jitter = rng.uniform(-0.7, 0.7, len(h))
        errors = h**order * 2 ** (jitter / 2 if cause == "errors" else np.cumsum(jitter))
        rate = judge_rate(h, np.repeat(errors[:, None], 4, axis=1), h ** (order + short), to_zero=True)
        return _outcome(rate, short <= 0)

    return Planted("scattered", f"independent {cause}, claimed {short:+g}", draw, must_decide=abs(short) >= 1)


def _printed(numbers: Array) -> Array:
    return np.array([float(f"{number:.2e}") for number in numbers])


SHORTFALLS = (-CLEAR, 0, 0.15, CLEAR)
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
    *(summary(*each) for each in product((3, 10, 50), ("10% noise", "χ²₁"), (False, True), SHORTFALLS)),
    *(ragged(*each) for each in product(RUN_NOISES, (3, 10), ("every step", "doublings"), SHORTFALLS)),
    *(
        fitted_floor(*each)
        for each in product(("noise of 0.002", "2% of the excess", "a second term"), (1, 3, 10), SHORTFALLS)
    ),
    *(scattered(*each) for each in product(("errors", "orders"), (-1, 0, 0.5, 1))),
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
