"""The predicted curve that goes beside a measured sweep."""

from dataclasses import replace

from rfbounds.theory.isotropic import PARTS, obstacle
from verify.checks.series import Series, Sweep
from verify.experiments.predictions import LIMIT
from verify.experiments.problems import ARGUMENTS, problem_of


def limit_series(sweep: Sweep, quantity: str, further: Sweep | None = None) -> Series | None:
    """The matrix-free prediction along a sweep of the risk and on through `further`; None if it does not apply."""
    if further is not None:
        ticks = (*sweep.x.tolist(), *further.x.tolist())
        sweep = replace(
            sweep,
            settings=sweep.settings + further.settings,
            ticks=ticks,
            symbols=sweep.symbols + further.symbols,
        )
    if quantity not in PARTS or any(obstacle(problem_of(setting)) for setting in sweep.settings):
        return None
    # The limit is the same for all isotropic laws, so they share their cells.
    settings = tuple(setting.only(*ARGUMENTS).without("data") for setting in sweep.settings)
    return replace(sweep, experiment=LIMIT, settings=settings, trials=1).series(quantity, "predicted")


def further_sizes(largest: float, horizon: int) -> list[int]:
    """Sizes beyond the measured ones, in half decades, up to the horizon."""
    sizes = [size for power in range(2, 7) for size in (10**power, 3 * 10**power)]
    return [size for size in sizes if 1.5 * largest <= size <= horizon]
