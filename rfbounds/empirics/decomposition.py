"""The excess risk of SGD, split into bias and variance and their six parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from rfbounds.empirics.draw import Draw
from rfbounds.empirics.noise import NOISE_DRAWS, Design, NoiseRisks, can_integrate, is_worth_integrating
from rfbounds.empirics.paths import Paths
from rfbounds.errors import InputError
from rfbounds.model.covariance import MeanCovariance, mean_covariance
from rfbounds.model.estimate import Estimate
from rfbounds.model.problem import SPAN_TARGETS, Problem, is_plain
from rfbounds.model.validation import one_of, whole

if TYPE_CHECKING:
    import pandas


def _B3(paths: Paths) -> float:
    mean, path = paths.mean(), paths.bXW.T
    return float(np.sum(path * mean.apply(path, mean.levels))) / len(path)


QUANTITIES: dict[str, Callable[[Paths], float]] = {
    "excess": lambda p: p.draw.risk(p.error),
    "bias": lambda p: p.draw.risk(p.bias),
    "variance": lambda p: p.draw.risk(p.var),
    "cross": lambda p: 2 * float(np.sum(p.var * (p.draw.Sigma @ p.bias))) / p.var.shape[1],
    "B1": lambda p: p.draw.risk(p.bias - p.bX),
    "B2": lambda p: p.draw.risk(p.bX - p.bXW),
    "B3": _B3,
    "V1": lambda p: p.draw.risk(p.var - p.vX),
    "V2": lambda p: p.draw.risk(p.vX - p.vXW),
    "V3": lambda p: p.draw.risk(p.vXW),
    "untrained": lambda p: p.draw.risk(p.start),
    "approximation": lambda p: p.target.approximation,
    "f_norm": lambda p: float(np.linalg.norm(p.target.theta)),
    "start_norm": lambda p: float(np.linalg.norm(p.start, axis=0).mean()),
    "trace": lambda p: float(np.trace(p.draw.Sigma)),
    "min_norm": lambda p: p.draw.risk(p.min_norm),
}
FROM_RESIDUALS = ("variance", "V1", "V2", "V3")  # y - f*(x) alone drives these


class Trial:
    """One draw of W and the samples, measured under any ways of training on it."""

    def __init__(self, draw: Draw, mean: Callable[[], MeanCovariance]) -> None:
        self._draw, self._mean, self._design = draw, mean, Design(draw)

    def one_run(self, problem: Problem) -> Callable[[str], float]:
        """With one draw of the label noise, so that the values vary as single runs do."""
        paths = Paths(problem, self._draw, 1, self._mean, signs=(1,))
        return lambda name: float(QUANTITIES[name](paths))

    def measurer(self, problem: Problem, noise_draws: int | None) -> Callable[[str], float]:
        """Without `noise_draws`, the label noise is integrated out wherever that pays."""
        pays = can_integrate(problem) and is_worth_integrating(problem.n, problem.m, problem.d, problem.p)
        if noise_draws or not problem.tau or not pays:
            sampled = Paths(problem, self._draw, noise_draws or NOISE_DRAWS, self._mean)
            return lambda name: float(QUANTITIES[name](sampled))
        quiet = Paths(replace(problem, tau=0.0), self._draw, 1, self._mean)
        noise = NoiseRisks(self._design, quiet)

        def measure(name: str) -> float:
            is_all_noise = name in FROM_RESIDUALS and problem.target in SPAN_TARGETS
            without_noise = 0.0 if is_all_noise else float(QUANTITIES[name](quiet))
            return without_noise + problem.tau**2 * noise.of(name)

        return measure


def unavailable(problem: Problem, name: str) -> str | None:
    """Say why a quantity is not defined for this problem, if it is not."""
    if name in ("B1", "B2", "B3", "V1", "V2", "V3") and not is_plain(problem):
        return f"{name} is defined for plain SGD alone, without batch, epochs, momentum or learner"
    if name in ("B2", "B3", "V2", "V3") and (problem.sampler != "iid" or callable(problem.data)):
        return f"{name} needs the mean covariance, which is known for sampler='iid' and built-in data alone"
    return None


@dataclass(frozen=True, repr=False)
class Decomposition:
    """The measured parts, each an Estimate and each an attribute: `risk.bias.mean`, `risk.V1.stderr`."""

    parts: dict[str, Estimate]

    def __getattr__(self, name: str) -> Estimate:
        if name not in QUANTITIES:
            raise AttributeError(f"a Decomposition has no part {name!r}; it can have {', '.join(QUANTITIES)}")
        if name not in self.parts:
            raise AttributeError(f"{name} was not computed; add it to parts=")
        return self.parts[name]

    def __dir__(self) -> list[str]:
        return ["parts", *self.parts]

    def to_frame(self) -> "pandas.DataFrame":
        """Return one row a part, with its mean and standard error."""
        import pandas

        return pandas.DataFrame(
            {name: {"mean": e.mean, "stderr": e.stderr} for name, e in self.parts.items()}
        ).T

    def __repr__(self) -> str:
        return "Decomposition(\n" + "".join(f"  {k:<14}{v}\n" for k, v in self.parts.items()) + ")"


def decompose(
    problem: Problem,
    trials: int = 32,
    seed: int = 0,
    *,
    parts: str | Iterable[str] | None = None,
    noise_draws: int | None = None,
    covariance_samples: int | None = None,
) -> Decomposition:
    """Measure SGD's excess risk and its parts over independent draws of W, the samples and the noise.

    parts: any of excess, bias, variance, cross (excess - bias - variance), B1..B3, V1..V3, untrained (the
        excess risk of theta_0), approximation, f_norm, start_norm (|theta_0 - theta*|), trace, and min_norm
        (that fit's excess risk). By default, all that the problem has but min_norm. Only what they need is computed.
    noise_draws: label-noise draws within a trial; each is used with both signs. By default the noise is
        integrated out exactly; long runs, a min-norm start and all but plain SGD get 8 draws.
    covariance_samples: estimate Sigma_m from this many samples. By default it is exact where a closed form
        exists, and otherwise comes from 100 p samples (at least 10,000).

    Raises DivergenceError if any trial blows up.
    """
    trials, seed = whole("trials", trials), whole("seed", seed, 0)
    if noise_draws is not None:
        noise_draws = whole("noise_draws", noise_draws)
    if covariance_samples is not None:
        covariance_samples = whole("covariance_samples", covariance_samples)
    if parts is None:
        parts = [name for name in QUANTITIES if name != "min_norm" and not unavailable(problem, name)]
    names = [one_of("part", name, QUANTITIES) for name in ([parts] if isinstance(parts, str) else parts)]
    if not names:
        raise InputError(f"parts is empty; choose from {', '.join(QUANTITIES)}")
    mean = cache(lambda: mean_covariance(problem))
    for reason in filter(None, (unavailable(problem, name) for name in names)):
        raise InputError(f"{reason}; leave it out of parts=")
    if {"B2", "B3", "V2", "V3"} & set(names):
        try:
            mean()
        except InputError as error:
            raise InputError(f"{error}, or leave B2, B3, V2 and V3 out of parts=") from None
    samples = np.empty((len(names), trials))
    for trial in range(trials):
        measure = Trial(Draw(problem, seed, trial, covariance_samples), mean).measurer(problem, noise_draws)
        samples[:, trial] = [measure(name) for name in names]
    return Decomposition({name: Estimate(row) for name, row in zip(names, samples, strict=True)})
