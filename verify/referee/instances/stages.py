"""The stages of a search over instances: the values of its sizes and other whole numbers, the smallest first."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from rfbounds.errors import InputError
from verify.claims.claim import Claim
from verify.claims.domains import Axis
from verify.claims.families import Number
from verify.claims.regions import region_of
from verify.claims.settings import StatedSettings
from verify.claims.unknowns import families_at
from verify.referee.instances.candidates import Stage

DOUBLINGS = 8  # of a variable that tends to a limit
MOST_STAGES = 36


def stages_of(claim: Claim) -> list[Stage]:
    """Return them in ascending order. A continuous range is in none, since it is searched with the instance."""
    region = region_of(claim)
    assert isinstance(claim.settings, StatedSettings)
    in_sizes = {name for each in region.unknowns for name in each.size_names}
    stepped = [axis for axis in region.axes if not axis.is_continuous or axis.name in in_sizes]
    ranges = {
        axis.name: Number((axis.levels[0], axis.levels[-1])) for axis in region.axes if axis not in stepped
    }
    stages = []
    for values in _spread(stepped):
        fixed = {axis.name: value for axis, value in zip(stepped, values, strict=True)}
        with suppress(InputError):  # the sizes are too large, or make no instance
            stages.append(
                Stage(
                    fixed, ranges | families_at(region.unknowns, fixed, claim.model, claim.settings.entries)
                )
            )
    return stages


def _spread(axes: list[Axis]) -> Iterator[tuple[float, ...]]:
    """Yield the combinations of their values by how far they are from the start; if they are many, a spread of them."""
    values = [axis.levels or [axis.moved(axis.start, k) for k in range(DOUBLINGS + 1)] for axis in axes]
    places = sorted(product(*(range(len(each)) for each in values)), key=sum)
    for i in np.unique(np.linspace(0, len(places) - 1, MOST_STAGES).round().astype(int)):
        yield tuple(each[k] for each, k in zip(values, places[i], strict=True))
