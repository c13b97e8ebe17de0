"""A sampled number with its standard error."""

from dataclasses import dataclass

import numpy as np

from rfbounds.model.text import Printed
from rfbounds.model.validation import Array

NEGLIGIBLE = 1e-7  # an error under this share of its value is round-off, or as good as


def plus_minus(value: float, error: float | None = None, digits: int = 1) -> str:
    """Write 305 ± 30, or (1.23 ± 0.04)e-07: the error to so many digits, and the value to the same place."""
    if error is None or not np.isfinite(value) or error <= NEGLIGIBLE * abs(value):
        return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
    if not np.isfinite(error):
        return f"{plus_minus(value)} ± {error}"
    error = float(f"{error:.{digits}g}")
    power = _power(max(abs(value), error))
    shift = 0 if -4 <= power < 6 else power
    decimals = max(0, digits - 1 - _power(error) + shift)
    both = f"{round(value / 10**shift, decimals) + 0.0:.{decimals}f} ± {error / 10**shift:.{decimals}f}"
    return f"({both})e{shift:+03d}" if shift else both


def _power(number: float) -> int:
    return int(f"{number:e}".split("e")[1])


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Printed):
    """The mean of independent trials. `samples` holds one value a trial."""

    samples: Array

    @property
    def mean(self) -> float:
        return float(np.mean(self.samples))

    @property
    def stderr(self) -> float:
        """The standard error of the mean; infinite for a single trial, or if the mean is."""
        if len(self.samples) < 2 or not np.isfinite(self.mean):
            return np.inf
        return float(np.std(self.samples, ddof=1) / np.sqrt(len(self.samples)))

    def __repr__(self) -> str:
        return plus_minus(self.mean, self.stderr, digits=2)


class Exact(Estimate):
    """A number that was computed, not sampled."""

    @property
    def stderr(self) -> float:
        return 0.0

    def __repr__(self) -> str:
        return f"{self.mean:.4g}"
