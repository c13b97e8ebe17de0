"""Axis limits and ticks, labelled in plain text."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
BAND_REACH = 3  # on a log axis, a band may widen the range by this factor


def set_scale(axes: Axes, name: str, log: bool, values: np.ndarray, bands: np.ndarray | None = None) -> None:
    """Fit one axis to the values. It is logarithmic if that is asked for and every value is above 0."""
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.ones(1)
    bands = values if bands is None else np.append(bands[np.isfinite(bands)], values)
    axis = axes.xaxis if name == "x" else axes.yaxis
    if log and values.min() > 0:
        ends = np.log10(
            [max(bands.min(), values.min() / BAND_REACH), min(bands.max(), values.max() * BAND_REACH)]
        )
        # A flat curve must look flat, so the axis spans at least a factor of 2.
        half = max(np.ptp(ends) * 0.55, 0.16)
        low, high = 10 ** np.clip(ends.mean() + np.array([-half, half]), -300, 300)
        axes.set(**{f"{name}scale": "log", f"{name}lim": (low, high)})
        axis.set_major_locator(FixedLocator(_log_ticks(low, high)))
    else:
        margin = 0.05 * (np.ptp(bands) or abs(bands[0]) or 1)
        axes.set(**{f"{name}lim": (bands.min() - margin, bands.max() + margin)})
        axis.set_major_locator(MaxNLocator(5, integer=bool(np.all(values % 1 == 0))))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value)))


def tick_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{value:.4g}".replace("-", "−")
    mantissa, power = f"{value:.2e}".split("e")
    factor = f"{float(mantissa):g}·".replace("-", "−") if float(mantissa) != 1 else ""
    return f"{factor}10{str(int(power)).translate(_RAISED)}"


def _log_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for mantissas in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)):
        ticks = [
            tick
            for power in powers
            for step in mantissas
            if low <= (tick := float(f"{step}e{power}")) <= high
        ]
        if len(ticks) >= 3:
            break
    return ticks[:: math.ceil(len(ticks) / 6) or 1]
