"""The cases on which claims are checked, and the sweeps that go with them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rfbounds.theory import Bound
from verify.assumptions import moments_sweep, theorem_assumptions
from verify.checks.base import Axes
from verify.checks.bounds import Limit
from verify.checks.rate import RateCheck
from verify.checks.series import Sweep
from verify.claims.presets import Preset
from verify.experiments.risk import RISK
from verify.predicted import further_sizes, limit_series
from verify.running.cells import Experiment, Setting

UNDER, OVER = 0.5, 2.0  # m/n in the two regimes
STEPS = {"relu": 0.2, "cos_sin": 0.1}  # inside the step-size condition
NAMES = {"relu": "ReLU", "cos_sin": "cos_sin", "laplace": "Laplace data", "student_t": "Student-t data"}

# Bias and Variance need no more than an independent, unbiased Sigma_m. It is B2 and V2 that need a sharp one.
TEST_SAMPLES = 2048


@dataclass(frozen=True, kw_only=True)
class Case:
    """A path on which d = n/2 and m = ratio * n."""

    activation: str = "relu"
    data: str = "gaussian"
    ratio: float = UNDER
    target: str = "mean"
    zeta: float = 0.0
    gamma0: float | None = None

    def at(self, n: int, **changes: Any) -> Setting:
        setting = {
            "n": n,
            "m": round(self.ratio * n),
            "d": n // 2,
            "activation": self.activation,
            "data": self.data,
            "target": self.target,
            "gamma0": self.gamma0 or STEPS[self.activation],
            "zeta": self.zeta,
            "tau": 1.0,
        }
        sampled = {} if self.data == "gaussian" else {"covariance_samples": TEST_SAMPLES}
        return Setting(setting | sampled | changes)

    def sweep(self, sizes: Iterable[int], trials: int) -> Sweep:
        return Sweep(RISK, tuple(self.at(n) for n in sizes), "n", trials)

    def feature_sweep(self, experiment: Experiment, sizes: Iterable[int], trials: int, **more: Any) -> Sweep:
        """The same path for an experiment that trains nothing."""
        settings = (Setting(self.at(n).only("m", "d", "activation", "data"), **more) for n in sizes)
        return Sweep(experiment, tuple(settings), "m", trials)

    @property
    def record(self) -> dict[str, Any]:
        return {**self.at(2).without("n", "m", "d", "covariance_samples"), "m/n": self.ratio, "d/n": 0.5}

    @property
    def feature_record(self) -> dict[str, Any]:
        return {"activation": self.activation, "data": self.data, "m/n": self.ratio, "d/n": 0.5}

    @property
    def features(self) -> str:
        return ", ".join(NAMES.get(name, name) for name in (self.activation, self.data) if name != "gaussian")

    @property
    def regime(self) -> str:
        return {0.25: "m = n/4", UNDER: "m = n/2", 1: "m = n"}.get(self.ratio, f"m = {self.ratio:g}n")

    @property
    def panel(self) -> str:
        return f"{self.features}, {self.regime}" + f", {self.target} target" * (self.target != "mean")

    @property
    def label(self) -> str:
        return f"ζ = {self.zeta:g}"


def cases(
    preset: Preset, ratios: Sequence[float] = (), *, laplace: bool = False, **fixed: Any
) -> Iterator[Case]:
    """Every activation, regime and zeta of the preset; with `laplace`, also ReLU on Laplace data."""
    features = [(name, "gaussian") for name in preset.activations] + [("relu", "laplace")] * (
        laplace and preset.thorough
    )
    zetas = [fixed.pop("zeta")] if "zeta" in fixed else preset.zetas
    for activation, data in features:
        for ratio in ratios or (UNDER, OVER)[: 1 + preset.thorough]:
            yield from (Case(activation=activation, data=data, ratio=ratio, zeta=z, **fixed) for z in zetas)


def theorem_limit(bound: Bound, sweep: Sweep, preset: Preset) -> Limit:
    """The bound with r', Tr Sigma_m and |f*| measured along the sweep."""
    constants = {
        "r_prime": moments_sweep(sweep, preset.moment_trials).series("r_prime"),
        "trace": sweep.series("trace"),
        "f_norm": sweep.series("f_norm"),
    }
    used = {name: series for name, series in constants.items() if name in bound.names}
    return Limit(bound, used, bound.rate, averaged=("trace",), pooled=("r_prime",))


def risk_check(
    case: Case, sweep: Sweep, quantity: str, bound: Bound, preset: Preset, **more: Any
) -> RateCheck:
    """A part of the risk against its bound, under the theorem's assumptions."""
    further = case.sweep(further_sizes(sweep.x.max(), preset.horizon), 1) if sweep.along == "n" else None
    defaults: dict[str, Any] = {
        "prediction": limit_series(sweep, quantity, further),
        "case": {name: value for name, value in case.record.items() if name != sweep.along},
        "panel": case.panel,
        "label": case.label,
        "axes": Axes(y_label=quantity.capitalize()),
        "untrained": sweep.series("untrained", "untrained risk") if sweep.along == "n" else None,
    }
    return RateCheck(
        measured=sweep.series(quantity),
        bound=theorem_limit(bound, sweep, preset),
        assumptions=theorem_assumptions(sweep, preset.moment_trials),
        **(defaults | more),
    )
