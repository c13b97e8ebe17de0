"""Whether a ratio that is no power of the size is a power of its logarithm."""

from typing import NamedTuple

import numpy as np

from verify.verdicts.blocks import Ratios
from verify.verdicts.slopes import Slope, fit_trend

STEEPEST = 0.4  # a ratio with a larger exponent is no log factor
SMALLEST_LOG = 1.0  # nearer to size 1, log n and log(n + 1) differ too much
HALF = 0.5  # √log n is the weakest factor that bounds commonly have


class LogFactor(NamedTuple):
    """A sentence, the power of the log with its error, and whether a factor was shown."""

    words: str = ""
    power: Slope | None = None
    is_found: bool = False


def log_factor(ratios: Ratios, exponent: Slope, is_exact: bool) -> LogFactor:
    """Fit the ratio against log log size. With `is_exact`, the last local slopes are read as they stand."""
    kept = np.flatnonzero(ratios.x >= SMALLEST_LOG)
    if abs(exponent.value) > STEEPEST or len(kept) < 4:
        return LogFactor()
    x = np.log(ratios.x[kept])
    if is_exact:
        powers = (np.diff(ratios.log_mean[kept]) / np.diff(x))[-3:]
        power = Slope(float(powers[-1]), float(np.ptp(powers)) / 1.96, np.inf)
        is_steady = power.half <= 0.1 * abs(power.value)
    else:
        trend = fit_trend(ratios._replace(x=x, rows=[ratios.rows[i] for i in kept]))
        power = trend.line
        is_steady = abs(trend.end.value - power.value) <= 0.1 * abs(power.value) + trend.end.half
    low, high = sorted(np.sign(power.value) * np.array([power.low(0.995), power.high(0.995)]))
    fitted = f"the log to the power {round(power.value, 2) + 0.0:.2f} ± {power.half:.2f}"
    if high < HALF:
        return LogFactor(f"No log factor shows: the measurements over the bound go like {fitted}.", power)
    if low <= HALF / 2:
        if high < 1:
            return LogFactor(
                f"No whole log factor shows: the measurements over the bound go like {fitted}.", power
            )
        cause = "The last local slopes differ" if is_exact else "The noise is"
        return LogFactor(f"{cause} too {'much' if is_exact else 'large'} to tell a log factor.", power)
    if not is_steady:
        return LogFactor("The ratio changes, but not as a log factor would.", power)
    words = f"A log factor shows, or a small power: the measurements over the bound go like {fitted}."
    return LogFactor(words, power, is_found=True)
