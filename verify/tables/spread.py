"""Rows that are means, as papers print them: with a standard deviation and a number of runs, or a standard error."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

from rfbounds.errors import InputError
from verify.verdicts.intervals import Array
from verify.verdicts.result import Reason, because

UNSTATED_RUNS = 5  # behind a standard error that comes alone. Few runs give wide limits.


@dataclass(frozen=True)
class Spread:
    """The standard deviation of single runs at each size, and how many there were."""

    std: Array
    runs: Array
    has_stated_runs: bool = True

    @classmethod
    def of(cls, means: Array, *, std: Array | None, stderr: Array | None, runs: Array | None) -> Self:
        """Check what was given, and add the error of rounding each of the `means`, as they were printed."""
        if std is not None and stderr is not None:
            raise InputError("give std or stderr, not both")
        given = stderr if std is None else std
        if given is None:
            raise InputError("runs goes with std or stderr, which gives the spread of those runs")
        if stderr is None and runs is None:
            raise InputError("std needs the number of runs behind each mean; give it with runs or --runs")
        counts = np.broadcast_to(UNSTATED_RUNS if runs is None else runs, means.shape).astype(float)
        if (is_bad := ~(counts >= 2) | (counts % 1 != 0)).any():
            raise InputError(f"a spread needs a whole number of at least 2 runs, got {counts[is_bad][0]:g}")
        given = np.broadcast_to(given, means.shape)
        if (given < 0).any():
            raise InputError(f"a spread cannot be negative, got {given.min():g}")
        variance = given**2 * (counts if std is None else 1)
        rounding = _last_digits(means) ** 2 / 12
        return cls(np.sqrt(variance + counts * rounding), counts, runs is not None)

    def scaled(self, factors: Array) -> "Spread":
        return Spread(self.std * factors, self.runs, self.has_stated_runs)

    def at(self, rows: Sequence[int] | slice | np.ndarray) -> "Spread":
        return Spread(self.std[rows], self.runs[rows], self.has_stated_runs)

    @property
    def remark(self) -> Reason:
        return because("table.summary", assumed_runs=None if self.has_stated_runs else UNSTATED_RUNS)


def _last_digits(numbers: Array) -> Array:
    """Return the place value of each number's last printed digit.

    A number has lost its final zeros, so it gets the column's most decimals or its most digits, whichever says less.
    """
    printed = [
        Decimal(repr(number)).normalize() for number in np.nan_to_num(numbers, posinf=0, neginf=0).tolist()
    ]
    finest = min(0, *(int(each.as_tuple().exponent) for each in printed))
    digits = max(len(each.as_tuple().digits) for each in printed)
    return np.array(
        [10.0 ** min(0, max(finest, each.adjusted() - digits + 1) if each else finest) for each in printed]
    )
