"""The families that an unknown can range over. Each maps free real numbers onto all its members."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verify.running.instances import ArraySetting, ConvexFunction
from verify.verdicts.intervals import Array

ANY_RANK = 10**6
KNOTS = 3  # of a convex function
SLACK = 1e-12  # by which round-off may take a member over the edge of its family

Ends = tuple[float, float]
ANYWHERE: Ends = (-math.inf, math.inf)


class Family(ABC):
    """A member is an array, from which `setting` makes what the model gets."""

    @abstractmethod
    def free_shape(self, rank: int) -> tuple[int, ...]:
        """Return the shape of the free numbers. Where members have a rank, it is at most this one."""

    @abstractmethod
    def decode(self, free: Array) -> Array:
        """Return the member that these free numbers stand for."""

    @abstractmethod
    def mend(self, rounded: Array) -> Array | None:
        """Return a member near to one that has been rounded, with as few digits as it can have; None if none is."""

    def setting(self, member: Array) -> Any:
        return ArraySetting.of(member)

    @cached_property
    def typical(self) -> Array:
        """A member with no special structure, and entries of an ordinary size."""
        return self.decode(np.random.default_rng(0).standard_normal(self.free_shape(ANY_RANK)))

    @property
    def anchors(self) -> tuple[float, ...]:
        """The values near which an entry is extreme."""
        return (0.0,)

    @property
    def entry_ends(self) -> Ends:
        """Between which one entry can be moved by itself."""
        return ANYWHERE

    def with_entry(self, member: Array, index: int, value: float) -> Array | None:
        """Return a member near to this one, with one entry as near to a value as it can be."""
        changed = np.array(member, float)
        changed.flat[index] = value
        return self.mend(changed)

    def scaled(self, member: Array, factor: float) -> Array | None:
        """Return the member so many times as large; None if the family is bounded."""
        return None

    @cached_property
    def is_unbounded(self) -> bool:
        return self.scaled(self.typical, 1) is not None


@dataclass(frozen=True)
class Entries(Family):
    """Arrays whose entries lie between two ends, perhaps with a given Euclidean norm, or in decreasing order."""

    shape: tuple[int, ...]
    ends: Ends = ANYWHERE
    norm: float | None = None
    decreasing: bool = False

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.shape

    def decode(self, free: Array) -> Array:
        return self.mend(between(free, self.ends))

    def mend(self, rounded: Array) -> Array:
        entries = np.clip(rounded, *self.ends)
        entries = self._with_norm(entries, self.norm) if self.norm else entries
        return np.sort(entries)[::-1] if self.decreasing else entries

    @property
    def anchors(self) -> tuple[float, ...]:
        return 0.0, *filter(math.isfinite, self.ends)

    @property
    def entry_ends(self) -> Ends:
        return self.ends

    def scaled(self, member: Array, factor: float) -> Array | None:
        if self.norm or all(map(math.isfinite, self.ends)):
            return None
        origin = np.clip(0, *self.ends)
        return np.clip(origin + factor * (member - origin), *self.ends)

    def _with_norm(self, entries: Array, norm: float) -> Array:
        """Scale the entries to this norm, or where that leaves the range, slide them within it until they have it."""
        length = np.linalg.norm(entries)
        scaled = entries * (norm / length) if length else entries
        if length and self.ends[0] <= scaled.min() and scaled.max() <= self.ends[1]:
            return scaled
        entries = np.clip(scaled, *self.ends)
        # The norm is least at the value nearest to 0, and greatest at the end that is furthest from it.
        ends = np.clip(self.ends, -norm, norm)
        goal = np.clip(0, *ends) if np.linalg.norm(entries) > norm else ends[np.abs(ends).argmax()]
        way = goal - entries
        shares = np.roots(
            [np.vdot(way, way), 2 * np.vdot(entries, way), np.vdot(entries, entries) - norm**2]
        ).real
        share = min(shares, key=lambda each: abs(each - 0.5), default=0.0)
        return np.clip(entries + share * way, *self.ends)


@dataclass(frozen=True)
class Symmetric(Family):
    """Symmetric matrices with their eigenvalues between two ends. The rank is that of the part above the lower end."""

    size: int
    eigenvalues: Ends = ANYWHERE

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.size, self.size if self.eigenvalues[0] == -math.inf else min(rank, self.size)

    def decode(self, free: Array) -> Array:
        low, high = self.eigenvalues
        if low == -math.inf:
            return (free + free.T) / 2
        if high < math.inf:
            axes, sizes, _ = np.linalg.svd(free, full_matrices=False)
            free = axes * math.sqrt(high - low) * np.sin(sizes)
        return low * np.eye(self.size) + free @ free.T

    def mend(self, rounded: Array) -> Array | None:
        member, (low, high) = np.triu(rounded) + np.triu(rounded, 1).T, self.eigenvalues
        spectrum = np.linalg.eigvalsh(member)
        slack = SLACK * np.abs(spectrum).max()
        if (short := low - spectrum[0]) > slack:
            lift = 10.0 ** math.ceil(math.log10(short))
            member, spectrum = (member + lift * np.eye(self.size)).round(15), spectrum + lift
        return member if spectrum[-1] <= high + slack else None

    def scaled(self, member: Array, factor: float) -> Array | None:
        is_bounded = math.isfinite(self.eigenvalues[1])
        return None if is_bounded else self.origin + factor * (member - self.origin)

    @property
    def origin(self) -> Array:
        """The member from which all others can be scaled."""
        return np.nan_to_num(self.eigenvalues[0], neginf=0) * np.eye(self.size)


@dataclass(frozen=True)
class Orthonormal(Family):
    shape: tuple[int, int]

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.shape

    def decode(self, free: Array) -> Array:
        columns, triangle = np.linalg.qr(free)
        return columns * np.where(np.diag(triangle) < 0, -1, 1) + 0.0

    def mend(self, rounded: Array) -> Array:
        return self.decode(rounded)


@dataclass(frozen=True)
class Distribution(Family):
    size: int

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return (self.size,)

    def decode(self, free: Array) -> Array:
        return free**2 / (free @ free)

    def mend(self, rounded: Array) -> Array | None:
        member, largest = rounded.copy(), rounded.argmax()
        member[largest] = round(1 - np.delete(member, largest).sum(), 15)
        return member if member.min() >= 0 else None

    @property
    def entry_ends(self) -> Ends:
        return (0.0, 1.0) if self.size > 1 else ANYWHERE

    def with_entry(self, member: Array, index: int, value: float) -> Array:
        others = np.delete(member, index)
        shares = others / others.sum() if others.any() else np.full(len(others), 1 / len(others))
        return np.insert((1 - value) * shares, index, value)


@dataclass(frozen=True)
class Convex(Family):
    """Piecewise quadratic functions with their curvatures between two ends. A member is the knots, then those."""

    curvatures: Ends

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return (2 * KNOTS + 1,)

    def decode(self, free: Array) -> Array:
        knots = free[:KNOTS] * np.abs(free[:KNOTS])  # which puts many near the minimum
        return np.concatenate([np.sort(knots), between(free[KNOTS:], self.curvatures)])

    def mend(self, rounded: Array) -> Array:
        return np.concatenate([np.sort(rounded[:KNOTS]), np.clip(rounded[KNOTS:], *self.curvatures)])

    def scaled(self, member: Array, factor: float) -> Array:
        """Stretch it along the line, and if its curvature has no upper end, steepen it too."""
        low, high = self.curvatures
        curvatures = low + (member[KNOTS:] - low) * (factor if high == math.inf else 1)
        return np.concatenate([factor * member[:KNOTS], curvatures])

    def setting(self, member: Array) -> ConvexFunction:
        edges = np.array([-math.inf, *member[:KNOTS], math.inf])
        is_wide = np.diff(edges) > 0
        starts, curvatures = edges[:-1][is_wide], member[KNOTS:][is_wide]
        is_new = np.diff(curvatures, prepend=math.nan) != 0
        return ConvexFunction(tuple(starts[is_new][1:].tolist()), tuple(curvatures[is_new].tolist()))


@dataclass(frozen=True)
class Several(Family):
    """So many members of another family, along a first axis."""

    each: Family
    count: int

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.count, *self.each.free_shape(rank)

    def decode(self, free: Array) -> Array:
        return np.array(list(map(self.each.decode, free)))

    def mend(self, rounded: Array) -> Array | None:
        return _stacked(list(map(self.each.mend, rounded)))

    @property
    def anchors(self) -> tuple[float, ...]:
        return self.each.anchors

    def scaled(self, member: Array, factor: float) -> Array | None:
        return _stacked([self.each.scaled(each, factor) for each in member])

    def setting(self, member: Array) -> Any:
        return (
            tuple(map(self.each.setting, member))
            if isinstance(self.each, Convex)
            else ArraySetting.of(member)
        )


@dataclass(frozen=True)
class Orbit(Several):
    """Symmetric matrices that are one matrix, turned again and again until it is back.

    Many counterexamples have this symmetry, and a search without it ends where the matrices commute.
    windings: how often each plane turns on the way round.
    """

    windings: tuple[int, ...]

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.each.free_shape(rank)

    def decode(self, free: Array) -> Array:
        first = self.each.decode(free)
        turns = np.tile(np.eye(len(first)), (self.count, 1, 1))
        for plane, winding in enumerate(self.windings):
            angles = 2 * np.pi * winding * np.arange(self.count) / self.count
            x, y = 2 * plane, 2 * plane + 1
            turns[:, x, x] = turns[:, y, y] = np.cos(angles)
            turns[:, y, x], turns[:, x, y] = np.sin(angles), -np.sin(angles)
        turned = turns @ first @ turns.transpose(0, 2, 1)
        return (turned + turned.transpose(0, 2, 1)) / 2


@dataclass(frozen=True)
class Periodic(Family):
    """Arrays whose rows repeat after the first, as the worst sequences of losses or gradients often do."""

    each: Entries
    period: int

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return 1 + self.period, *self.each.shape[1:]

    def decode(self, free: Array) -> Array:
        later = 1 + np.arange(self.each.shape[0] - 1) % self.period
        return self.each.decode(free[[0, *later]])

    def mend(self, rounded: Array) -> Array | None:
        return self.each.mend(rounded)


@dataclass(frozen=True)
class Rescaled(Family):
    """An unbounded family, whose free numbers stand for members so many times as large."""

    each: Family
    factor: float

    def free_shape(self, rank: int) -> tuple[int, ...]:
        return self.each.free_shape(rank)

    def decode(self, free: Array) -> Array:
        scaled = self.each.scaled(self.each.decode(free), self.factor)
        assert scaled is not None
        return scaled

    def mend(self, rounded: Array) -> Array | None:
        return self.each.mend(rounded)


def _stacked(members: list[Array | None]) -> Array | None:
    return None if any(each is None for each in members) else np.array(members)


def between(free: Array, ends: Ends) -> Array:
    """Map real numbers onto a range, smoothly and so that its ends are reached."""
    low, high = ends
    if math.isfinite(low) and math.isfinite(high):
        return np.clip(low + (high - low) * (1 + np.sin(free)) / 2, low, high)
    if math.isfinite(low) or math.isfinite(high):
        return low + free**2 if math.isfinite(low) else high - free**2
    return free


def rounded(member: Array, digits: int) -> Array:
    """Keep so many digits of each entry, and none of one that is negligible beside the largest."""
    kept = np.where(np.abs(member) < 10.0 ** (-digits - 1) * np.abs(member).max(), 0, member)
    return np.array([float(f"{entry:.{digits}g}") for entry in kept.flat]).reshape(member.shape)
