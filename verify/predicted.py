"""The predicted curve that goes beside a measured sweep."""

from collections.abc import Iterable
from dataclasses import replace

from rfbounds.theory.isotropic import PARTS, obstacle
from verify.checks.series import Series, Sweep
from verify.experiments.predictions import LIMIT
from verify.experiments.problems import ARGUMENTS, problem_of
from verify.running.cells import Setting


def limit_series(sweep: Sweep, quantity: str, further: Iterable[Setting] = ()) -> Series | None:
    """The matrix-free prediction along a sweep of the risk and on to `further`; None where it does not apply."""
    if quantity not in PARTS or obstacle(problem_of(sweep.settings[0])):
        return None
    # The limit is the same for all isotropic laws, so they share their cells.
    settings = tuple(setting.only(*ARGUMENTS).without("data") for setting in (*sweep.settings, *further))
    return replace(sweep, experiment=LIMIT, settings=settings, trials=1).series(quantity, "predicted")


def further_sizes(largest: float, horizon: int) -> list[int]:
    """Sizes beyond the measured ones, in half decades, up to the horizon."""
    sizes = [size for power in range(2, 7) for size in (10**power, 3 * 10**power)]
    return [size for size in sizes if 1.5 * largest <= size <= horizon]
