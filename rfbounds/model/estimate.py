"""A sampled number with its standard error."""

from dataclasses import dataclass

import numpy as np

from rfbounds.model.validation import Array


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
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
        return f"{self.mean:.4g} ± {self.stderr:.2g}"


class Exact(Estimate):
    """A number that was computed, not sampled."""

    @property
    def stderr(self) -> float:
        return 0.0

    def __repr__(self) -> str:
        return f"{self.mean:.4g}"
