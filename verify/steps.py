"""The table of three step sizes: what the theorem allows, what is stable, and what is best."""

from collections.abc import Mapping
from dataclasses import replace

from verify.assumptions import moments_sweep, with_error
from verify.checks.base import Table
from verify.checks.series import Series, Sweep
from verify.experiments.predictions import PREDICTION
from verify.experiments.risk import RISK
from verify.running.cells import Setting


def step_table(title: str, settings: Mapping[str, Setting], trials: int) -> Table:
    def row(setting: Setting) -> tuple[Series, ...]:
        risk, prediction = (Sweep(experiment, (setting,), "n", trials) for experiment in (RISK, PREDICTION))
        averaged = moments_sweep(risk, trials)
        one_W = replace(averaged, settings=(Setting(averaged.settings[0], fixed_W=True),))
        theorem = (
            Series(
                "theorem", ((sweep, "r_prime"), (risk, "trace")), lambda r_prime, trace: 1 / (r_prime * trace)
            )
            for sweep in (averaged, one_W)
        )
        return *theorem, prediction.series("stable_step"), prediction.series("best_step")

    rows = {name: row(setting) for name, setting in settings.items()}
    return Table(
        title=title,
        columns=(
            "Features",
            "The theorem allows at most",
            "… with r′ for one W",
            "Stable in mean square up to",
            "Predicted best",
        ),
        rows=lambda data: [
            [name, *(with_error(s.samples(data)[0]) for s in row)] for name, row in rows.items()
        ],
        series=tuple(series for row in rows.values() for series in row),
    )
