"""Bounds in several variables whose truth is known, and oracles that read a search's answer against the formulas."""

import math
from collections.abc import Callable
from inspect import Parameter, Signature
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from verify import check_bound
from verify.formulas.formula import Formula
from verify.referee.search.outwards.exploring import TRIALS_IN_BUDGET
from verify.report.outcome import BoundResult
from verify.running.costs import LEAST_SECONDS
from verify.study.schema import BUDGET

RANGES: dict[str, tuple[float, float]] = {
    "n": (16, math.inf),
    "m": (16, math.inf),
    "d": (16, math.inf),
    "k": (2, math.inf),
    "g": (1 / 16, 0),
    "h": (1 / 2, 0),
    "z": (0, 0.75),
}
SIGMA = 0.3
NEAR, FAR = 60, 180  # doublings, between which the oracles look for growth in the formulas themselves
GROWTH = 0.3  # in the log of the ratio; √log n gains 0.5 between the two


class Truth(NamedTuple):
    """The planted mean, and the claim about it. `origin` is the true bound that a false one was made from."""

    mean: str
    bound: str
    is_true: bool
    when: str | None = None
    statement: str = "rate"
    origin: str | None = None

    @property
    def names(self) -> list[str]:
        used = {*Formula(self.mean).names, *Formula(self.bound).names}
        used |= {*Formula(self.when, is_test=True).names} if self.when else set()
        return [name for name in RANGES if name in used]

    @property
    def is_rate(self) -> bool:
        return self.statement not in ("at_most", "at_least")

    def model(self, reach: int | None = None) -> Callable[..., Any]:
        """Return a model that is as cheap as any, or whose sizes get too costly after `reach` doublings.

        Its noise is drawn apart at each setting, which is the harder case.
        """
        mean = Formula(self.mean)

        def simulate(rng: np.random.Generator, size: int, **setting: float) -> np.ndarray:
            key = np.array(list(setting.values()), float).view(np.uint64)
            own = np.random.default_rng([rng.integers(2**62), *key])
            return mean.value(setting) * own.lognormal(-(SIGMA**2) / 2, SIGMA, size)

        def cost(**setting: float) -> float:
            if reach is None:
                return LEAST_SECONDS
            growth = max(value / RANGES[name][0] if RANGES[name][1] else 1 for name, value in setting.items())
            return max(LEAST_SECONDS, 0.99 * BUDGET / TRIALS_IN_BUDGET * growth / 2**reach)

        names = ("rng", "size", *self.names)
        signature = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])
        vars(simulate).update(__signature__=signature, batched=True, cost=cost)
        return simulate

    def search(self, seed: int, reach: int | None = None) -> BoundResult:
        ranges = {name: RANGES[name] for name in self.names}
        return check_bound(
            self.model(reach), self.bound, for_all=ranges, when=self.when, statement=self.statement, seed=seed
        )

    def is_broken_by(self, found: BoundResult) -> bool:
        """Return whether the ratio still grows far along the path; an inequality must fail at the worst setting."""
        assert found.worst
        if not self.is_rate:
            return bool(self._log_ratios(self.mean, self.bound, found.worst)[0] > 0)
        assert found.path
        t = np.exp2(np.array([NEAR / 2, FAR]) / max(map(abs, found.path.values())))
        far = {name: value * t ** found.path.get(name, 0) for name, value in found.worst.items()}
        before, after = self._log_ratios(self.mean, self.bound, far)
        return bool(after - before > GROWTH)

    def is_mended_by(self, found: BoundResult) -> bool:
        if not (found.repair or found.repair_when):
            return False
        repair = found.repair or self.bound
        if not self.is_rate:
            return self._worst(self.mean, repair, found.repair_when, FAR) <= 0
        return self.is_bounded(self.mean, repair, found.repair_when)

    def is_sharply_mended_by(self, found: BoundResult) -> bool:
        """Return whether the repair is true, and in no direction looser than the bound's origin."""
        if not found.repair or not self.is_mended_by(found):
            return False
        return self.is_bounded(found.repair, self.origin or self.mean)

    def is_bounded(self, quantity: str, bound: str, when: str | None = None) -> bool:
        """Return whether the worst ratio on a grid is no larger when the grid goes much further."""
        return self._worst(quantity, bound, when, FAR) <= self._worst(quantity, bound, when, NEAR) + GROWTH

    def _worst(self, quantity: str, bound: str, when: str | None, reach: int) -> float:
        steps = np.linspace(0, reach, {1: 37, 2: 37, 3: 37, 4: 13}.get(len(self.names), 5))
        axes = [
            np.linspace(start, end, 4) if name == "z" else start * np.exp2(steps if end else -steps)
            for name in self.names
            for start, end in [RANGES[name]]
        ]
        grid = dict(zip(self.names, np.array(list(product(*axes))).T, strict=True))
        return float(np.nanmax(self._log_ratios(quantity, bound, grid, when)))

    def _log_ratios(
        self, quantity: str, bound: str, values: dict[str, Any], when: str | None = None
    ) -> np.ndarray:
        """Return them without noise, turned so that higher is worse; -inf outside the conditions."""
        columns = {name: np.array(value, float).reshape(-1, 1) for name, value in values.items()}
        with np.errstate(all="ignore"):
            logs = np.log(Formula(quantity).at_means(columns)) - np.log(Formula(bound).at_means(columns))
        logs = -logs if self.statement in ("lower_rate", "at_least") else logs
        for test in filter(None, (self.when, when)):
            logs = np.where(Formula(test, is_test=True).at_means(columns) == 1, logs, -np.inf)
        return logs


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
