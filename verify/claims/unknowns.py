"""An unknown: a vector, matrix, distribution or function that a claim is made for all of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rfbounds.errors import InputError
from rfbounds.model.validation import whole
from verify.claims.families import (
    ANY_RANK,
    ANYWHERE,
    SLACK,
    Convex,
    Distribution,
    Ends,
    Entries,
    Family,
    Orthonormal,
    Several,
    Symmetric,
)
from verify.claims.settings import Entries as Stated
from verify.claims.settings import work_out
from verify.formulas.formula import Formula
from verify.models.model import Model
from verify.verdicts.result import Position


class TooLargeError(InputError):
    """The unknowns hold more numbers than can be searched."""


@dataclass(frozen=True)
class Unknown:
    """Its `kind` is its key in [for_all]. `ends` bound its entries, eigenvalues or curvatures."""

    name: str
    kind: str
    sizes: tuple[Formula, ...] = ()
    count: Formula | None = None
    ends: Ends = ANYWHERE
    norm: float | None = None
    decreasing: bool = False

    MOST_NUMBERS = 300  # in all the unknowns of one instance

    @property
    def size_names(self) -> set[str]:
        return {name for each in (*self.sizes, self.count) if each for name in each.names}

    def family(self, numbers: Position) -> Family:
        """Return what it ranges over, where its sizes' symbols have these values."""
        one = self._one([size_of(each, numbers) for each in self.sizes])
        return Several(one, size_of(self.count, numbers)) if self.count else one

    def _one(self, sizes: list[int]) -> Family:
        match self.kind, sizes:
            case "orthonormal", [rows, columns]:
                if columns > rows:
                    raise InputError(f"{columns} columns of length {rows} cannot be orthonormal")
                return Orthonormal((rows, columns))
            case "symmetric" | "psd", [size]:
                return Symmetric(size, self.ends)
            case "distribution", [size]:
                return Distribution(size)
            case "convex", []:
                return Convex(self.ends)
        self._check_norm(math.prod(sizes))
        return Entries(tuple(sizes), self.ends, self.norm, self.decreasing)

    def _check_norm(self, count: int) -> None:
        low, high = self.ends
        least, most = (math.sqrt(count) * size for size in (max(low, -high, 0), max(-low, high)))
        if self.norm and not least * (1 - SLACK) <= self.norm <= most * (1 + SLACK):
            raise InputError(
                f"{count} entries in [{low:g}, {high:g}] have a norm from {least:.4g} to {most:.4g}, so {self.name} "
                f"cannot have norm {self.norm:g}; change the range, the norm or the size"
            )


def families_at(
    unknowns: tuple[Unknown, ...], position: Position, model: Model, stated: Stated
) -> dict[str, Family]:
    """Return each unknown's family at these values of the variables. Refuse sizes that make too many numbers."""
    needed = needed_by({name for each in unknowns for name in each.size_names}, stated, position)
    numbers = {**work_out(needed, model.settings, model.defaults), **position}
    families = {each.name: each.family(numbers) for each in unknowns}
    if (count := numbers_in(families)) > (most := min((each.MOST_NUMBERS for each in unknowns), default=0)):
        raise TooLargeError(f"the unknowns hold {count:,} numbers, and may hold {most:,}; give smaller sizes")
    return families


def numbers_in(families: Mapping[str, Family]) -> int:
    return sum(math.prod(each.free_shape(ANY_RANK)) for each in families.values())


def needed_by(names: set[str], stated: Stated, position: Position) -> Stated:
    """Return the entries that these names depend on."""
    needed: Stated = {}
    while names := {name for name in names if name in stated and name not in needed}:
        needed |= {
            name: stated[name]._replace(value=position.get(name, stated[name].value)) for name in names
        }
        texts = (needed[name].value for name in names)
        names = {name for text in texts if isinstance(text, str) for name in Formula(text).names}
    return needed


def size_of(formula: Formula, numbers: Position) -> int:
    value = formula.value(numbers)
    return whole("a size", round(value) if formula.names or value % 1 == 0 else value)
