"""The statement of a bound that comes with its constant."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rfbounds.model.estimate import plus_minus
from verify.checks.check import Evidence
from verify.checks.curves import curves_of
from verify.checks.evaluated import Evaluated
from verify.checks.limits import unusable
from verify.checks.path import Path
from verify.checks.series import Series
from verify.results.records import Curve, Details
from verify.results.verdict import Verdict
from verify.running.measurements import Measurements
from verify.verdicts.floor import AT_ROUND_OFF, left_out_words, rows_above_floor
from verify.verdicts.intervals import Array, Rows, per_row, standard_errors
from verify.verdicts.judgement import Judgement, Side
from verify.verdicts.limits import ROUNDING, judge_inequality
from verify.verdicts.measured_rate import extreme_ratio
from verify.verdicts.probability import judge_probability
from verify.verdicts.quantiles import pseudo_values, share_below


@dataclass(frozen=True, kw_only=True)
class Inequality:
    """measured <= bound at every point, or >= on the lower side. With a `probability` it speaks of single runs.

    It is flagged as vacuous if the `untrained` model meets the bound too.
    """

    kind: ClassVar[str] = "inequality"
    bound: Evaluated
    side: Side = Side.UPPER
    probability: Evaluated | None = None
    exact: bool = False
    untrained: Series | None = None

    def examine(self, measured: Series, data: Measurements) -> Evidence:
        path, trials = measured.path, self.bound.samples(data)
        bound = trials.mean(axis=1)
        if not np.isfinite(bound).all():
            return unusable(path.places[np.isfinite(bound).argmin()])
        # A bound with measured parts is noisy too. Its noise moves to the samples, where the rule can see it.
        noise = trials - bound[:, None] if np.ptp(trials, axis=1).any() else np.zeros(len(bound))
        rows = [row - moved for row, moved in zip(measured.rows(data), noise, strict=True)]
        kept = self._above_round_off(rows, bound)
        judgement, details = self._judged(path, rows, bound, kept, data)
        remarks = []
        curves = [Curve(role="bound", label="bound", x=path.x[kept], y=bound[kept])]
        if len(left_out := np.delete(path.x, kept)):
            details["left_out"] = left_out.tolist()
            remarks.append(left_out_words(left_out, AT_ROUND_OFF))
        if self.untrained:
            is_met = self.untrained.samples(data).mean(axis=1) <= bound
            details["vacuous"] = judgement.verdict == Verdict.HOLDS and bool(is_met.all())
            if judgement.verdict == Verdict.HOLDS and is_met.any():
                remarks.append(f"At {is_met.sum()} of {len(bound)} points the untrained model meets it too.")
            curves += curves_of("reference", {"untrained risk": self.untrained}, data)
        judgement = replace(judgement, reason=" ".join([judgement.reason, *remarks]))
        return Evidence(judgement, Details(**details, remarks=tuple(remarks)), curves)

    def _above_round_off(self, rows: Rows, bound: Array) -> np.ndarray:
        """The points to judge. Only an upper bound that keeps falling can run into round-off."""
        points = np.arange(len(bound))
        order = points if bound[0] >= bound[-1] else points[::-1]
        if self.side == Side.LOWER or bound[0] == bound[-1] or (np.diff(bound[order]) > 0).any():
            return points
        means = per_row(np.mean, rows)[order]
        count = rows_above_floor(points.astype(float), means)
        return points if (means <= bound[order])[count:].all() else np.sort(order[:count])

    def _judged(
        self, path: Path, every_row: Rows, every_bound: Array, kept: np.ndarray, data: Measurements
    ) -> tuple[Judgement, dict[str, Any]]:
        rows, bound = [every_row[i] for i in kept], every_bound[kept]
        places = np.array(path.places)[kept].tolist()
        if self.probability:
            often = self.probability.at_means(data)[kept]
            failures = [
                np.sum(self.side * (row - b) > ROUNDING * abs(b)) for row, b in zip(rows, bound, strict=True)
            ]
            runs = np.array([len(row) for row in rows])
            judgement = judge_probability(np.array(failures), runs, 1 - often, places, path.is_sequential)
            rows = list(map(pseudo_values, rows, share_below(often, self.side)))
        else:
            judgement = judge_inequality(
                rows, bound, places, path.is_sequential, side=self.side, exact=self.exact
            )
        if bound.min() <= 0:
            return judgement, {}
        means = per_row(np.mean, rows)
        ratio, error = extreme_ratio(means, standard_errors(rows), bound, self.side)
        place = places[int(np.argmax(self.side * means / bound))]
        extreme = "largest" if self.side == Side.UPPER else "smallest"
        of = "of that quantile " if self.probability else ""
        size = plus_minus(ratio, error if error < np.inf else None)
        reason = f"{judgement.reason} The {extreme} ratio {of}to the bound is {size}, at {place}."
        return replace(judgement, reason=reason), {"ratio": ratio, "ratio_stderr": error}
