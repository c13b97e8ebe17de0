"""The limits and the scale of an axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

BAND_REACH = 3  # on a log axis, a band may widen the range by this factor
# How many ticks a decade gets, by the decades that the axis must span for them.
LOG_TICKS = ((2.5, (1,)), (1.5, (1, 3)), (0.9, (1, 2, 5)), (0, (1, 1.5, 2, 3, 5, 7)))


def set_scale(axes: Axes, name: str, log: bool, values: np.ndarray, bands: np.ndarray | None = None) -> None:
    """Fit one axis to the values. It is logarithmic if that is asked for and every value is above 0."""
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
    bands = values if bands is None else np.append(bands[np.isfinite(bands)], values)
    axis = axes.xaxis if name == "x" else axes.yaxis
    if log and values.min() > 0:
        ends = np.log10(
            [max(bands.min(), values.min() / BAND_REACH), min(bands.max(), values.max() * BAND_REACH)]
        )
        half = max(
            np.ptp(ends) * 0.55, 0.16
        )  # a flat curve must look flat, so it spans at least a factor of 2
        limits = 10 ** np.clip(ends.mean() + np.array([-half, half]), -300, 300)
        axes.set(**{f"{name}scale": "log", f"{name}lim": limits})
        axis.set_major_locator(
            LogLocator(subs=next(subs for span, subs in LOG_TICKS if 2 * half >= span), numticks=7)
        )
    else:
        margin = 0.05 * (np.ptp(bands) or abs(bands[0]) or 1)
        axes.set(**{f"{name}lim": (bands.min() - margin, bands.max() + margin)})
        axis.set_major_locator(MaxNLocator(5, integer=bool(np.all(values % 1 == 0))))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
