"""Ask whether one problem meets the theorem's assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass

from rfbounds.model.problem import Problem
from rfbounds.model.validation import brief, whole
from verify.assumptions import theorem_assumptions
from verify.checks.base import MET
from verify.checks.series import Sweep
from verify.experiments.problems import setting_of
from verify.experiments.risk import RISK
from verify.running.measurements import Measurements
from verify.running.runner import Runner


@dataclass(frozen=True, repr=False)
class Assumptions:
    """One row an assumption: its name, its status ("met", "not met" or "unknown") and its measured value."""

    rows: list[tuple[str, str, str]]

    @property
    def met(self) -> bool:
        return all(status == MET for _, status, _ in self.rows)

    def __repr__(self) -> str:
        width = max(len(name) for name, _, _ in self.rows)
        return "\n".join(f"{name:<{width}}  {status:<8} {value}" for name, status, value in self.rows)


def check_assumptions(problems: Problem | Sequence[Problem], trials: int = 8, seed: int = 0) -> Assumptions:
    """Measure the theorem's assumptions on one problem, or along several whose n grows.

    Growth can be judged only along at least four problems whose n spans a factor of 8.
    """
    chosen = [problems] if isinstance(problems, Problem) else problems
    if not isinstance(chosen, Sequence) or not chosen or not all(isinstance(p, Problem) for p in chosen):
        raise ValueError(f"give a Problem or a list of them, got {brief(problems)}")
    trials, seed = whole("trials", trials, 2), whole("seed", seed, 0)
    sweep = Sweep(RISK, tuple(setting_of(p) for p in sorted(chosen, key=lambda p: p.n)), "n", trials)
    assumptions, data = theorem_assumptions(sweep, trials), Measurements()
    needs = (need for assumption in assumptions for series in assumption.series for need in series.needs())
    Runner(seed).measure(needs, data)
    return Assumptions([(assumption.name, *assumption.assessed(data)) for assumption in assumptions])
