"""The families of a claim on formulas. They decode a whole batch at once, and their free numbers act as logs do.

A family with a `reach` has only numbers within that factor of an ordinary size, and no nearer to an end.
So a ratio that is unbounded among the unknowns still has a worst value at each reach, which then grows with it.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from verify.claims.families import ANYWHERE, Distribution, Ends, Family, Symmetric
from verify.claims.unknowns import Unknown, size_of
from verify.formulas.formula import Formula
from verify.running.instances import ArraySetting
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position

FURTHEST = 45.0  # of a free number in an ascent, where the distance to an end at 1 is lost anyway
AT_THE_END = 800.0  # a free number whose exponential is 0


@dataclass(frozen=True)
class Reals(Family):
    """A number or an array with its entries between two ends. Those that are `closed` are allowed at any reach."""

    shape: tuple[int, ...]
    ends: Ends = ANYWHERE
    closed: tuple[float, ...] = ()
    is_symmetric: bool = False
    reach: float = field(default=math.inf, compare=False)

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.shape

    @property
    def furthest(self) -> float:
        """The largest free number that an ascent may take."""
        return min(FURTHEST, math.log(self.reach * (2 if self.ends == ANYWHERE else 1)))

    @np.errstate(over="ignore", invalid="ignore")
    def decode(self, free: Array) -> Array:
        low, high = self.ends
        if math.isfinite(low) and math.isfinite(high):
            distance = (high - low) * special.expit(-np.abs(free))
            entries = np.where(free < 0, low + distance, high - distance)
        elif math.isfinite(low) or math.isfinite(high):
            entries = low + np.exp(free) if math.isfinite(low) else high - np.exp(free)
        else:
            entries = np.sinh(free)
        return self.mend(entries) if self.is_symmetric or self.reach < math.inf else entries

    @np.errstate(divide="ignore")
    def encode(self, member: Array) -> Array:
        low, high = self.ends
        logs = [np.log(np.abs(member - end)) for end in self.ends if math.isfinite(end)]
        return logs[0] - logs[1] if math.isfinite(high - low) else logs[0] if logs else np.arcsinh(member)

    def mend(self, rounded: Array) -> Array:
        entries = np.clip(rounded, *self.ends)
        if self.is_symmetric:
            entries = np.triu(entries) + np.triu(entries, 1).mT
        if self.reach == math.inf:
            return entries
        origin, least = np.clip(0, *self.ends), min(1, self._width) / (1 + self.reach)
        entries = (
            entries
            if math.isfinite(self._width)
            else np.clip(entries, origin - self.reach, origin + self.reach)
        )
        for anchor in self.anchors:
            inwards = {self.ends[0]: 1, self.ends[1]: -1}.get(anchor, np.sign(entries))
            is_near = (np.abs(entries - anchor) < least) & ((entries != anchor) | (anchor not in self.closed))
            entries = np.where(is_near, anchor + inwards * least, entries)
        return entries

    @property
    def _width(self) -> float:
        return self.ends[1] - self.ends[0]

    def setting(self, member: Array) -> Any:
        return ArraySetting.of(member) if self.shape else float(member)

    @cached_property
    def anchors(self) -> tuple[float, ...]:
        low, high = self.ends
        return *filter(math.isfinite, self.ends), *([0.0] if low < 0 < high else [])

    @property
    def entry_ends(self) -> Ends:
        return self.ends

    def scaled(self, member: Array, factor: float) -> Array | None:
        origin = np.clip(0, *self.ends)
        return None if math.isfinite(self._width) else self.mend(origin + factor * (member - origin))


@dataclass(frozen=True)
class Gram(Reals):
    """Positive semidefinite matrices, as a factor times its transpose."""

    is_symmetric: bool = True

    @property
    def furthest(self) -> float:
        return min(FURTHEST, math.log(4 * self.reach)) / 2

    @np.errstate(over="ignore", invalid="ignore")
    def decode(self, free: Array) -> Array:
        factor = np.sinh(free)
        square = factor @ factor.mT
        return (square + square.mT) / 2 + np.eye(self.shape[-1]) / self.reach

    def encode(self, member: Array) -> Array:
        spectrum, axes = np.linalg.eigh(member)
        return np.arcsinh(axes * np.sqrt(np.maximum(spectrum - 1 / self.reach, 0))[..., None, :])

    def mend(self, rounded: Array) -> Array:
        family = Symmetric(self.shape[-1], (1 / self.reach, math.inf))
        capped = rounded / max(1, np.abs(rounded).max() / (self.reach * self.shape[-1]))
        return np.reshape(list(map(family.mend, capped.reshape(-1, *self.shape[-2:]))), self.shape)


@dataclass(frozen=True)
class Simplex(Reals):
    """Vectors of weights that add up to 1."""

    ends: Ends = (0.0, 1.0)

    def decode(self, free: Array) -> Array:
        return special.softmax(free, axis=-1)

    @np.errstate(divide="ignore")
    def encode(self, member: Array) -> Array:
        return np.log(member * self.shape[0])

    def mend(self, rounded: Array) -> Array:
        entries = super().mend(rounded)
        exact = Distribution(self.shape[0]).mend(entries)
        return entries / entries.sum() if exact is None else exact


@dataclass(frozen=True)
class RealUnknown(Unknown):
    """An unknown of a claim on formulas. Its `kind` is reals, symmetric, psd or distribution."""

    closed: tuple[float, ...] = ()
    reach: Formula | None = None

    MOST_NUMBERS = 2100

    def family(self, numbers: Position) -> Family:
        shape = tuple(size_of(each, numbers) for each in self.sizes)
        reach = self.reach.value(numbers) if self.reach else math.inf
        if self.kind == "psd":
            return Gram(shape, reach=reach)
        if self.kind == "distribution":
            return Simplex(shape, closed=self.closed, reach=reach)
        return Reals(shape, self.ends, self.closed, self.kind == "symmetric", reach)
