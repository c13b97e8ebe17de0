"""The best point of several curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verify.checks.series import Series
from verify.running.measurements import Measurements


class Best(NamedTuple):
    series: int
    point: int


def best_point(curves: Sequence[Series], data: Measurements) -> Best | None:
    """The lowest mean. A point next to one that blew up is too near the edge to recommend."""
    candidates = {}
    for index, series in enumerate(curves):
        means = np.array([np.mean(row) for row in series.rows(data.with_gaps())])
        for point, mean in enumerate(means):
            if np.isfinite(means[max(0, point - 1) : point + 2]).all():
                candidates[Best(index, point)] = mean
    return min(candidates, key=candidates.__getitem__, default=None)
