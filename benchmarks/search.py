"""Search planted bounds in several variables, and count wrong verdicts, wrong paths and valid repairs."""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Callable
from inspect import Parameter, Signature
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from verify import check_bound
from verify.formulas.formula import Formula
from verify.report.outcome import BoundResult

RANGES: dict[str, tuple[float, float]] = {
    "n": (16, math.inf),
    "m": (16, math.inf),
    "d": (16, math.inf),
    "k": (2, math.inf),
}
RANGES |= {"g": (1 / 16, 0), "h": (1 / 2, 0), "z": (0, 0.75)}
SIGMA = 0.3
WRONG, DECIDED, REPAIRED, SECONDS = 0.01, 0.95, 0.8, 10
FAR = 48  # doublings; the oracles follow the formulas themselves this far


class Truth(NamedTuple):
    """The planted mean, and the claim about it."""

    mean: str
    bound: str
    is_true: bool
    when: str | None = None
    statement: str = "rate"

    @property
    def names(self) -> list[str]:
        texts = Formula(f"({self.mean}) / ({self.bound}) + ({self.mean})").names
        return [
            name for name in RANGES if name in {*texts, *Formula(self.when or "0 < 1", is_test=True).names}
        ]

    def model(self) -> Callable[..., float]:
        """Its noise is drawn apart at each setting, which is the harder case."""
        mean = Formula(self.mean)

        def simulate(rng: np.random.Generator, **setting: float) -> float:
            own = np.random.default_rng(
                [rng.integers(2**62), *np.array(list(setting.values()), float).view(np.uint64)]
            )
            return mean.value(setting) * own.lognormal(-(SIGMA**2) / 2, SIGMA)

        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in ("rng", *self.names)]
        simulate.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return simulate

    def search(self, seed: int) -> BoundResult:
        ranges = {name: RANGES[name] for name in self.names}
        return check_bound(
            self.model(), self.bound, for_all=ranges, when=self.when, statement=self.statement, seed=seed
        )

    def log_ratios(self, values: dict[str, Any], bound: str, when: str | None = None) -> np.ndarray:
        """Without noise, turned so that higher is worse; -inf outside the conditions."""
        columns = {name: np.array(value, float).reshape(-1, 1) for name, value in values.items()}
        with np.errstate(all="ignore"):
            logs = np.log(Formula(self.mean).at_means(columns) / Formula(bound).at_means(columns))
        logs = -logs if self.statement in ("lower_rate", "at_least") else logs
        for test in filter(None, (self.when, when)):
            logs = np.where(Formula(test, is_test=True).at_means(columns) == 1, logs, -np.inf)
        return logs

    def is_broken_by(self, found: BoundResult) -> bool:
        """Whether the ratio still grows far along the path, or for an inequality is over 1 at the worst setting."""
        assert found.worst
        if self.statement in ("at_most", "at_least"):
            return bool(self.log_ratios(found.worst, self.bound)[0] > 0)
        t = np.exp2([FAR / 2, FAR])
        far = self.log_ratios(
            {name: v * t ** (found.path or {}).get(name, 0) for name, v in found.worst.items()}, self.bound
        )
        return bool(far[1] - far[0] > 1)

    def is_mended_by(self, found: BoundResult) -> bool:
        """Whether the worst ratio on a grid is no larger when the grid goes twice as far."""

        def worst(reach: int) -> float:
            steps = np.linspace(0, reach, 13 if len(self.names) <= 4 else 5)
            axes = [
                np.linspace(start, end, 4) if name == "z" else start * np.exp2(steps if end else -steps)
                for name in self.names
                for start, end in [RANGES[name]]
            ]
            grid = dict(zip(self.names, np.array(list(product(*axes))).T, strict=True))
            return float(self.log_ratios(grid, found.repair or self.bound, found.repair_when).max())

        if not (found.repair or found.repair_when):
            return False
        return worst(FAR) <= (0 if self.statement in ("at_most", "at_least") else worst(FAR // 2) + 0.3)


BIAS, FOUR = "1/(1 + g*n)", "1/(g*n) + g*m/n"
TRUTHS = [
    Truth("d/n", "d/n", True),
    Truth(BIAS, "1/(g*n)", True),
    Truth("sqrt(d/n) + d/n", "max(sqrt(d/n), d/n)", True),
    Truth("sqrt(d/n) + d/n", "sqrt(d/n)", True, "d <= n"),
    Truth("d/n * (1 - 1/(1 + 4*g*n/d))^2", "d/n", True),
    Truth("1/(n + m)", "1/sqrt(n*m)", True),
    Truth(f"{BIAS} + g*min(m, d)/n", FOUR, True),
    Truth("sqrt(d/n) + d/n", "sqrt(d/n)", False),
    Truth(BIAS, "g/n", False),
    Truth(BIAS, "1/n", False),
    Truth("(n*m)^0.75/(n + m)", "1", False),
    Truth("min(n, m)^0.3", "1", False),
    Truth("n^1.5 * m / (sqrt(n^4/256 + m^2) * (n + 16*sqrt(m)))", "1", False),
    Truth(f"{BIAS} + g*m^1.5/n", FOUR, False, "d <= m"),
    # Lower bounds, inequalities, closed ranges, thin regions, late growth and more variables
    Truth("1/n + 1/m", "1/sqrt(n*m)", True, statement="lower_rate"),
    Truth("40 * n^(z-1) * (1 + 8/sqrt(n))", "n^(z-1)", True),
    Truth("min(1, d/n)", "sqrt(d/n)", True),
    Truth("d/(n - d + 1)", "d/n", True, "2*d <= n"),
    Truth("sqrt(d*m)/n", "d/n", True, "d/2 <= m <= 2*d"),
    Truth("d/(2*n + d)", "d/n", True, statement="at_most"),
    Truth("h^2 + g + k*min(m, d)/(n + k)", "h^2 + g + k*m/n", True),
    Truth("1/(n + m)", "1/sqrt(n*m)", False, statement="lower_rate"),
    Truth("n^(z-1)", "n^-0.75", False),
    Truth("d/(n - d + 1)", "d/n", False, "d <= n"),
    Truth("sqrt(d/n) + d^2/(4096*n)", "sqrt(d/n)", False, "d <= n"),
    Truth("min(n, m, 1/g)^0.5", "1", False),
    Truth("(1 + z) * d/n", "d/n", False, statement="at_most"),
    Truth("h^2 + g/h", "h^2 + g", False),
    Truth("sqrt(k) * d/n + g*m/n", "d/n + g*m/n", False),
]


def outcome(truth: Truth, seed: int) -> tuple[list[str], float]:
    started = time.perf_counter()
    found = truth.search(seed)
    seconds = time.perf_counter() - started
    right, wrong = ("holds", "violated")[:: 1 if truth.is_true else -1]
    facts = {"right": found.verdict == right, "wrong": found.verdict == wrong}
    if not truth.is_true and facts["right"]:
        facts |= {"false path": not truth.is_broken_by(found), "repaired": truth.is_mended_by(found)}
        facts["false repair"] = bool(found.repair or found.repair_when) and not facts["repaired"]
    return [name for name, is_so in facts.items() if is_so], seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs, total, slowest = parser.parse_args().runs, Counter[str](), 0.0
    for truth in TRUTHS:
        facts, seconds = zip(
            *Parallel(-1)(delayed(outcome)(truth, seed) for seed in range(runs)), strict=True
        )
        seen = Counter(name for names in facts for name in names)
        total += seen
        slowest = max(slowest, *seconds) if len(truth.names) == 4 else slowest
        claim = f"{truth.mean} against {truth.bound}{f' when {truth.when}' if truth.when else ''}"
        print(f"{claim:<66}{truth.is_true!s:<6}{np.median(seconds):4.1f} s  {dict(seen)}", flush=True)
    every, false = runs * len(TRUTHS), runs * sum(not truth.is_true for truth in TRUTHS)
    print(
        f"Of {every} runs, {false} of them on false bounds: {dict(total)}. Four variables took up to {slowest:.1f} s."
    )
    is_right = (
        total["wrong"] <= WRONG * every and total["right"] >= DECIDED * every and not total["false path"]
    )
    return int(not (is_right and total["repaired"] >= REPAIRED * false and slowest < SECONDS))


if __name__ == "__main__":
    sys.exit(main())
