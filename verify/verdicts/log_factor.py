"""Whether a ratio that is no power of the size is a power of its logarithm."""

from typing import NamedTuple

import numpy as np

from verify.verdicts.blocks import Ratios
from verify.verdicts.result import Reason, because
from verify.verdicts.slopes import Slope, fit_trend

STEEPEST = 0.4  # a ratio with a larger exponent is no log factor
SMALLEST_LOG = 1.0  # nearer to size 1, log n and log(n + 1) differ too much
HALF = 0.5  # √log n is the weakest factor that bounds commonly have


class LogFactor(NamedTuple):
    """What the fit says, the power of the log with its error, and whether a factor was shown."""

    reasons: tuple[Reason, ...] = ()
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
    if high < HALF:
        code = "log.none"
    elif low <= HALF / 2:
        code = "log.no_whole" if high < 1 else "log.unsettled" if is_exact else "log.noisy"
    else:
        code = "log.found" if is_steady else "log.unlike"
    return LogFactor((because(code, power=power.value, half=power.half),), power, code == "log.found")
