"""A design: the points and the trials at which something is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verify.claims.claim import Measurement
from verify.claims.domains import Scatter, Sweep
from verify.claims.settings import Settings
from verify.formulas.formula import usable
from verify.formulas.names import display_position
from verify.formulas.symbolic import SEQUENCE
from verify.models.model import Model, Point
from verify.verdicts.intervals import Array
from verify.verdicts.result import Position
from verify.verdicts.sequential import SampleSize, Sampling


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """Points of a model along an axis, each to be measured in the same trials.

    along: the axis, which is the swept `variable` or a formula in it.
    places: how a reason names each point.
    """

    model: Model
    points: tuple[Point, ...]
    places: Sequence[Position]
    along: str
    variable: str = ""
    to_zero: bool | None = False
    sampling: Sampling
    size: SampleSize

    @cached_property
    def x(self) -> Array:
        return np.array([point.x for point in self.points], dtype=float)

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """Every value that is a number, as a column of shape (points, 1), and every sequence, in a list by point."""
        each = [usable(point.values) for point in self.points]
        columns = {name: [values[name] for values in each] for name in each[0]}
        return {
            name: column if name.endswith(SEQUENCE) else np.array(column, float)[:, None]
            for name, column in columns.items()
        }

    def place(self, index: int | np.integer) -> str:
        """Return one point in words, for a message."""
        return display_position(self.places[int(index)])

    def part(self, start: int, stop: int) -> "Design":
        if stop - start == len(self.points):
            return self
        return replace(self, points=self.points[start:stop], places=self.places[start:stop])


def design_of(
    measurement: Measurement, size: SampleSize | None = None, settings: Settings | None = None
) -> Design:
    """Resolve a measurement's positions, under its own settings or others. By default, at its first size."""
    size, settings = size or measurement.sampling.first, settings or measurement.settings
    domain = measurement.domain
    if isinstance(domain, Sweep):
        domain = domain.extended(size.extensions)
    assert isinstance(domain, Sweep | Scatter), (
        "a region is measured only at the positions that a search chooses"
    )
    resolved = list(map(settings.at, domain.positions))
    if measurement.known:
        resolved = [(setting, {**values, **measurement.known}) for setting, values in resolved]
    if isinstance(domain, Scatter):
        x = domain.x
        axis: dict = {
            "along": domain.along,
            "variable": next(iter(domain.positions[0]), ""),
            "places": domain.positions,
        }
    else:
        with measurement.at("axis"):
            x = [domain.axis.value(values) for _, values in resolved] if domain.axis else domain.values
        along = str(domain.axis or domain.variable)
        axis = {"along": along, "variable": domain.variable, "to_zero": domain.to_zero}
        axis["places"] = [{along: each} for each in x]
    points = tuple(Point(each, *point) for each, point in zip(x, resolved, strict=True))
    return Design(model=settings.model, points=points, sampling=measurement.sampling, size=size, **axis)
