"""What the profile advises, which must be known before the assumptions can be judged there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.claims.assumptions import mean_words
from verify.claims.series import requests_of
from verify.report.layout import ClaimLayout, FigureLayout
from verify.report.stored.summaries import best_point
from verify.running.cells import Request
from verify.running.samples import Samples
from verify.verdicts.intervals import Array


@dataclass(frozen=True)
class Pilot:
    """The held-out errors of `sgd` and of the `min_norm` fit. `compile` gives the profile for what they show."""

    sgd: Sequence[FigureLayout]
    min_norm: FigureLayout
    compile: Callable[[Mapping[str, Any]], list[ClaimLayout]]
    settles = frozenset({"data.choice", "data.assumptions", "data.step-sizes", "data.held-out"})

    @property
    def requests(self) -> list[Request]:
        return requests_of(figure.measured for figure in (*self.sgd, self.min_norm))

    def revised(self, layout: Sequence[ClaimLayout], samples: Samples) -> tuple[ClaimLayout, ...]:
        """Return the layout with the profile's claims at the advised step and width, if there are any."""
        sgd, min_norm = _lowest(self.sgd, samples), _lowest([self.min_norm], samples)
        if not sgd:
            return tuple(layout)
        (advised, errors), better = sgd, ""
        if min_norm and np.mean(min_norm[1]) < np.mean(errors):
            better = (
                f"The min-norm fit (least squares on the features) did better than any SGD setting, so prefer it: "
                f"its test MSE is {mean_words(min_norm[1])} at m = {min_norm[0]['m']}. "
            )
        claims = self.compile({"m": advised["m"], "gamma0": advised["gamma0"], "better": better})
        settled = {each.id: each for each in claims if each.id in self.settles}
        return tuple(
            replace(settled[each.id], topic=each.topic) if each.id in settled else each for each in layout
        )


def _lowest(figures: Sequence[FigureLayout], samples: Samples) -> tuple[Mapping[str, Any], Array] | None:
    """Return the settings and the trials of the best point."""
    if not (best := best_point(figures, samples)):
        return None
    measured = figures[best.figure].measured
    return measured.design.points[best.point].values, measured.rows(samples.with_gaps())[best.point]
