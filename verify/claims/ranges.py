"""A closed range as a family, and the values at which it is first tried."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from verify.claims.families import Ends, Family, between
from verify.verdicts.intervals import Array

BY_FACTORS = 8  # a range of positive numbers that spans this factor is spaced by factors
EVEN_STEPS = 32
SMALL = 16  # whole numbers, from the first on, that come before any other
EVERY = 2000  # whole numbers, up to which a ladder ends with all of them
NEAREST = 2.0**-40  # to an anchor, relative to it; nearer, too few digits of the distance are left


@dataclass(frozen=True)
class Number(Family):
    ends: Ends
    is_whole: bool = False

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return ()

    def decode(self, free: Array) -> Array:
        if self._is_by_factors:
            return self.mend(np.exp(between(free, (math.log(self.ends[0]), math.log(self.ends[1])))))
        return self.mend(between(free, self.ends))

    def encode(self, member: Array) -> Array:
        """Return a free number that stands for it."""
        low, high, value = (np.log if self._is_by_factors else np.array)([*self.ends, float(member)])
        return np.arcsin(np.clip(2 * (value - low) / (high - low) - 1, -1, 1))

    def mend(self, rounded: Array) -> Array:
        return np.clip(np.round(rounded) if self.is_whole else rounded, *self.ends)

    @property
    def entry_ends(self) -> Ends:
        return self.ends

    def setting(self, member: Array) -> float:
        return int(member) if self.is_whole else float(member)

    @cached_property
    def anchors(self) -> tuple[float, ...]:
        """Where the worst point of a statement tends to move: an end, 0, or the middle, as p = 1/2 + 1/√n does."""
        low, high = self.ends
        return tuple(dict.fromkeys([low, high, *([0.0] if low < 0 < high else []), (low + high) / 2]))

    @lru_cache(maxsize=256)  # noqa: B019  (it is frozen, and small)
    def ladder(self, doublings: int) -> list[float]:
        """Return values that are spread evenly, and by the log of their distance to each anchor, down to 2^-doublings.

        The coarse ones come first, so that any number of the first cover the whole range.
        """
        low, high = self.ends
        width = high - low
        by_fineness = [(-2, low), (-2, high)]
        by_fineness += [(-1, low + k) for k in range(SMALL) if self.is_whole]
        by_fineness += [
            (_fineness(k, EVEN_STEPS), low + width * k / EVEN_STEPS) for k in range(1, EVEN_STEPS)
        ]
        for anchor in self.anchors:
            is_middle = anchor not in (low, high, 0)
            for k in range(3, doublings + max(0, math.ceil(math.log2(width))) + 1):
                if (distance := width / 2**k) > NEAREST * abs(anchor):
                    fineness = _fineness(k, EVEN_STEPS) + 2 * is_middle + (k > doublings / 2)
                    by_fineness += [(fineness, anchor + distance), (fineness, anchor - distance)]
        if self.is_whole and width < EVERY:
            by_fineness += [(EVEN_STEPS, low + k) for k in range(int(width))]
        values = (value for _, value in sorted(by_fineness, key=lambda each: each[0]) if low <= value <= high)
        return list(dict.fromkeys(map(round, values) if self.is_whole else values))

    @property
    def _is_by_factors(self) -> bool:
        return 0 < BY_FACTORS * self.ends[0] <= self.ends[1]


def _fineness(step: int, steps: int) -> int:
    """Return how often so many steps must be halved to reach this one."""
    return (steps // math.gcd(step, steps)).bit_length() - 1
