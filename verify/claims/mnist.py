"""Double descent on MNIST, 3 against 7."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from verify.checks.base import Axes, Claim, Drawn
from verify.checks.series import Series, Sweep
from verify.checks.shape import PeakCheck
from verify.claims.presets import Preset
from verify.experiments.holdout import HOLDOUT
from verify.experiments.predictions import FIXED_DATA
from verify.experiments.problems import MNIST
from verify.running.cells import Setting
from verify.verdicts.verdict import Verdict

SIZE, STEP = 600, 1.0
BASE = Setting(n=SIZE, activation="cos_sin", data=MNIST)
AXES = Axes(y_label="Test MSE (median, 10–90%)", marks=((0.5, "p = n"),))
STARTS = {"zero": "SGD from 0", "min-norm": "SGD from min-norm + noise"}
SETUP = (
    f"MNIST (LeCun, Cortes and Burges), 3 against 7 as ±1, with d = 784. Each trial trains on {SIZE} of 1,000 "
    "images and tests on the rest. With cos_sin features p = 2m, so interpolation starts at m/n = ½. The talk "
    "gives no preprocessing, step or start. Here the images are centred and scaled by one factor to mean "
    f"|x|² = d, and γ₀ = {STEP:g}, which is outside the theorem's step-size condition."
)


def mnist_sweep(preset: Preset, **training: Any) -> Sweep:
    widths = [columns // 2 for columns in preset.mnist_columns]
    settings = tuple(Setting(BASE, m=m, **training) for m in widths)
    return Sweep(HOLDOUT, settings, "m/n", preset.mnist_trials, ticks=tuple(m / SIZE for m in widths))


def predicted_min_norm(sweep: Sweep) -> Series:
    """The mean over W on the first trial's split."""
    settings = tuple(Setting(setting, split=0) for setting in sweep.settings)
    return replace(sweep, experiment=FIXED_DATA, settings=settings, trials=1).series(
        "min_norm_mse", "predicted"
    )


def claims(preset: Preset) -> Iterator[Claim]:
    min_norm = mnist_sweep(preset).series("min_norm_mse")

    def sgd(init: str, zeta: float) -> Series:
        return mnist_sweep(preset, gamma0=STEP, zeta=zeta, init=init).series("sgd_mse")

    def peak(measured: Series, **more: Any) -> PeakCheck:
        case = dict(measured.sweep.settings[0].without("m"))
        return PeakCheck(
            case=case, measured=measured, at=0.5, window=(0.25, 1), statistic="median", axes=AXES, **more
        )

    curves = {"min-norm": min_norm} | {label: sgd(init, 0.0) for init, label in STARTS.items()}
    yield Claim(
        id="figure.double-descent",
        title="Test error on MNIST against m/n",
        note=SETUP,
        figures=tuple(
            Drawn(
                measured=series,
                panel="MNIST, 3 against 7",
                label=label,
                statistic="median",
                axes=AXES,
                predicted=(predicted_min_norm(series.sweep),) if series is min_norm else (),
            )
            for label, series in curves.items()
        ),
    )
    statement = r"\mathrm{argmax}_{\,n/2 \,\leq\, p \,\leq\, 2n}\;\; \text{median test MSE} = n"
    yield Claim(
        id="mnist.min-norm-peak",
        featured=True,
        title="On MNIST, the min-norm fit's test error peaks at p = n",
        statement=statement,
        note=f"{SETUP} At p = n the mean error does not exist, so the median is judged.",
        checks=(peak(min_norm, panel="Min-norm fit"),),
    )
    no_peak = {
        "expected": Verdict.VIOLATED,
        "because": "One pass of SGD from 0 never comes near the interpolating fit. The peak appears only "
        "when SGD starts there; the talk does not give its start.",
    }
    yield Claim(
        id="mnist.sgd-peak",
        title="On MNIST, averaged SGD's test error peaks at p = n",
        statement=statement,
        note="The data and features are those of mnist.min-norm-peak. SGD starts at 0, or at the min-norm fit "
        "plus N(0, I).",
        checks=tuple(
            peak(sgd(init, zeta), panel=panel, label=f"ζ = {zeta:g}", **(no_peak if init == "zero" else {}))
            for init, panel in STARTS.items()
            for zeta in preset.zetas
        ),
    )
