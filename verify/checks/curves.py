"""Series as they are drawn: curves, and the plots that hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from verify.checks.series import Labelled, Series
from verify.formulas.names import display_name
from verify.results.records import Curve, Plot, Role
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array, Rows, quantile_limits, standard_errors


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """A measured series and what is drawn beside it. Those with the same `panel` share a figure."""

    measured: Series
    y_label: str
    panel: str = ""
    label: str = ""
    statistic: str = "mean"
    quantile: tuple[float, ...] = ()  # at each point, the one that is drawn in place of the mean
    log_x: bool = True
    log_y: bool = True
    marks: tuple[tuple[float, str], ...] = ()
    predicted: Labelled = field(default_factory=dict)
    references: Labelled = field(default_factory=dict)
    parts: Labelled = field(default_factory=dict)  # stacked under the measured total
    axis: tuple[str, Series] | None = None  # a measured quantity whose mean replaces x

    def plot(self, data: Measurements, more: Iterable[Curve] = (), left_out: Sequence[float] = ()) -> Plot:
        """A value that was `left_out` is drawn too, unless a log axis has no place for it."""
        data = data.with_gaps()
        x_label, x = self.measured.path.along, self.measured.path.x
        if self.axis:
            x_label, x = self.axis[0], self.axis[1].samples(data).mean(axis=1)
        rows = self.measured.rows(data)
        if left_out:
            is_lost = np.isin(x, left_out) & (np.array([np.mean(row) for row in rows]) <= 0)
            rows = [row * np.nan if lost else row for row, lost in zip(rows, is_lost, strict=True)]
        curves = [
            *curves_of("part", self.parts, data),
            *(
                [_quantile_curve(x, rows, self.quantile)]
                if self.quantile
                else _measured_curves(x, rows, self.statistic)
            ),
            *more,
            *curves_of("predicted", self.predicted, data),
            *curves_of("reference", self.references, data),
        ]
        return Plot(
            x_label=display_name(x_label),
            y_label=self.y_label,
            log_x=self.log_x,
            log_y=self.log_y,
            marks=list(self.marks),
            curves=curves,
        )


def curves_of(role: Role, labelled: Labelled, data: Measurements) -> list[Curve]:
    gaps = data.with_gaps()
    return [_mean_curve(role, label, series.path.x, series.rows(gaps)) for label, series in labelled.items()]


def _mean_curve(role: Role, label: str, x: Array, rows: Rows) -> Curve:
    """The mean, in its 95% Student interval."""
    mean = np.array([np.mean(row) for row in rows])
    counts = np.array([len(row) for row in rows])
    if counts.min() < 2:
        return Curve(role=role, label=label, x=x, y=mean)
    with np.errstate(invalid="ignore"):  # an infinite mean has no band
        half = stdtrit(counts - 1, 0.975) * standard_errors(rows)
        return Curve(role=role, label=label, x=x, y=mean, low=mean - half, high=mean + half)


def _quantile_curve(x: Array, rows: Rows, shares: Sequence[float]) -> Curve:
    """Between the order statistics that make its 95% interval."""
    y, low, high = quantile_limits(rows, 0.025, shares)
    name = f"{100 * shares[0]:.6g}% quantile" if len(set(shares)) == 1 else "the claim's quantile"
    return Curve(
        role="measured", label="median" if set(shares) == {0.5} else name, x=x, y=y, low=low, high=high
    )


def _measured_curves(x: Array, rows: Rows, statistic: str) -> list[Curve]:
    """The mean with its interval; or the median within the 10% and 90% quantiles, beside mean ± std."""
    if statistic == "mean":
        return [_mean_curve("measured", "measured", x, rows)]
    low, median, high = np.quantile(rows, [0.1, 0.5, 0.9], axis=1)
    mean = np.mean(rows, axis=1)
    spread = np.std(rows, axis=1, ddof=min(1, len(rows[0]) - 1))
    return [
        Curve(role="measured", label="median, 10–90%", x=x, y=median, low=low, high=high),
        Curve(role="mean", label="mean ± std", x=x, y=mean, low=mean - spread, high=mean + spread),
    ]
