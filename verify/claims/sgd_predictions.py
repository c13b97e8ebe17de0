"""The predicted risk of SGD, and the choices that rest on it, against simulation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rfbounds.theory.isotropic import Isotropic
from verify.checks.base import Axes, Check, Claim, Drawn, Table
from verify.checks.bounds import Limit
from verify.checks.limits import EqualityCheck, InequalityCheck
from verify.checks.series import Series, Sweep, ratio_of_means
from verify.claims.grid import Case
from verify.claims.presets import Preset, doubling
from verify.claims.shapes import PEAK_STEPS, peak_sweep, width_record
from verify.experiments.predictions import PREDICTION
from verify.experiments.problems import MNIST, problem_of
from verify.experiments.risk import RISK
from verify.formula import Formula
from verify.predicted import limit_series
from verify.running.cells import Setting
from verify.steps import step_table
from verify.verdicts.intervals import Array
from verify.verdicts.verdict import Verdict

SIZE, DIMENSION, ALLOWANCE, MARGIN = 200, 100, 0.1, 1.05
BASE = Setting(n=SIZE, data="gaussian", target="mean", gamma0=0.5, zeta=0.0, tau=1.0, noise_draws=64)
FEATURES = {
    "ReLU": Setting(BASE, d=DIMENSION, activation="relu"),
    "cos_sin": Setting(BASE, d=DIMENSION, activation="cos_sin"),
    "MNIST, ReLU": Setting(BASE, activation="relu", data=MNIST, target="labels", tau=0.0),
}
WIDTHS, STEP_WIDTH = (64, 128), 64
STABLE_CASE = Setting(FEATURES["ReLU"], m=STEP_WIDTH)


def predicted(sweep: Sweep, quantity: str, trials: int | None = None) -> Series:
    settings = tuple(setting.without("noise_draws") for setting in sweep.settings)
    same_W = replace(sweep, experiment=PREDICTION, settings=settings, trials=trials or sweep.trials)
    return same_W.series(quantity, "predicted")


def claims(preset: Preset) -> Iterator[Claim]:
    zetas = preset.zetas[:: max(1, len(preset.zetas) // 2)]
    names = [name for name, base in FEATURES.items() if base["activation"] in preset.activations]
    names = [name for name in names if FEATURES[name]["data"] != MNIST or preset.thorough]

    def across_widths(name: str, zeta: float, quantity: str, *, matrix_free: bool = False) -> Check:
        settings = tuple(Setting(FEATURES[name], m=m, zeta=zeta) for m in WIDTHS)
        sweep = Sweep(RISK, settings, "m", preset.fit_trials)
        return EqualityCheck(
            case={**settings[0].without("m"), "quantity": quantity},
            panel=name,
            label=f"ζ = {zeta:g}" + f", {quantity}" * matrix_free,
            axes=Axes(y_label="Risk" if matrix_free else "Excess risk"),
            measured=sweep.series(quantity),
            other=limit_series(sweep, quantity) if matrix_free else predicted(sweep, quantity),
            allowance=ALLOWANCE,
        )

    yield Claim(
        id="prediction.sgd",
        title=f"SGD's excess risk is predicted to within {ALLOWANCE:.0%}",
        featured=True,
        statement=r"c \leftarrow (1 - 2\gamma s + (\kappa - 1)\gamma^2 s^2)\, c + \gamma^2 (s\,(s \cdot c) + \Xi)",
        note="This recursion follows the mean squared error c along each eigenvector "
        "of Σ from its eigenvalue s, its measured kurtosis κ and its noise Ξ. It has no free constant.",
        checks=tuple(across_widths(name, zeta, "excess") for name in names for zeta in zetas),
    )
    yield Claim(
        id="prediction.matrix-free",
        title=f"Bias and Variance are predicted to within {ALLOWANCE:.0%} with no matrix",
        statement=r"s = (a x + b)/m, \quad x \sim \text{Marchenko–Pastur}(m/d)",
        note="For isotropic data the spectrum of Σ has a known limit, where a and b are the activation's linear "
        "and nonlinear power. It gives the dotted curves in the rate figures.",
        checks=tuple(
            across_widths(name, zeta, quantity, matrix_free=True)
            for name in names
            if FEATURES[name]["data"] != MNIST
            for zeta in zetas
            for quantity in ("bias", "variance")
        ),
    )
    yield Claim(
        id="prediction.best-step",
        title="No other step size beats the predicted best by 5%",
        statement=rf"\mathrm{{excess}}(\gamma_{{\mathrm{{best}}}}) \leq {MARGIN}\; \mathrm{{excess}}(\gamma_0)",
        note="The prediction picks one step size from the grid, and the simulation compares it with the others.",
        checks=tuple(_best_step(name, preset) for name in names),
        tables=(_steps(names, preset),),
    )
    stable = Isotropic(problem_of(STABLE_CASE)).stable_step
    yield Claim(
        id="prediction.stable-step",
        title="SGD follows the prediction up to half the stable step, and diverges over that step",
        statement=r"\sum_i \frac{\gamma s_i}{2 - (\kappa_i - 1)\gamma s_i} < 1",
        note="Closer to the stable step, the prediction is too low. The first figure shows by how much.",
        checks=tuple(_around_the_stable_step(stable, preset)),
        figures=(_near_the_stable_step(stable, preset),),
    )
    yield Claim(
        id="prediction.variance-peak",
        title="No other width has 5% more variance than the predicted peak",
        statement=rf"\mathrm{{Variance}}(m) \leq {MARGIN}\; \mathrm{{Variance}}(m_{{\mathrm{{peak}}}})",
        note="The cases are those of shape.variance-unimodal. The curve touches 1 at the predicted width.",
        checks=tuple(_variance_peak(Case(gamma0=step), preset) for step in PEAK_STEPS),
    )


def _against_the_pick(sweep: Sweep, quantity: str, label: str, trials: int, *, highest: bool) -> Series:
    def ratios(measured: Array, prediction: Array) -> Array:
        means = prediction.mean(axis=1)
        pick = measured[[np.argmax(np.nan_to_num(means, posinf=0)) if highest else np.argmin(means)]]
        pair = measured, np.broadcast_to(pick, measured.shape)
        return ratio_of_means(*(pair if highest else pair[::-1]))

    return Series(label, ((sweep, quantity), *predicted(sweep, quantity, trials).sources), ratios)


def _step_sweep(name: str, preset: Preset) -> Sweep:
    steps = [step / 16 for step in doubling(1, 32 if FEATURES[name]["data"] == MNIST else 16)]
    settings = tuple(Setting(FEATURES[name], m=STEP_WIDTH, gamma0=step) for step in steps)
    return Sweep(RISK, settings, "gamma0", preset.trials)


def _best_step(name: str, preset: Preset) -> Check:
    sweep = _step_sweep(name, preset)
    return InequalityCheck(
        case=dict(sweep.settings[0].without("gamma0")),
        panel="Excess risk at the predicted best step, relative to each step",
        label=name,
        measured=_against_the_pick(sweep, "excess", "Ratio", preset.moment_trials, highest=False),
        bound=Limit(Formula(MARGIN)),
    )


def _steps(names: list[str], preset: Preset) -> Table:
    settings = {name: Setting(FEATURES[name].without("noise_draws"), m=STEP_WIDTH) for name in names}
    return step_table(
        f"Three step sizes, for n = {SIZE}, m = {STEP_WIDTH} and ζ = 0", settings, preset.moment_trials
    )


def _shares_of(stable: float, shares: tuple[float, ...], n: int, trials: int) -> Sweep:
    steps = (round(share * stable, 3) for share in shares)
    return Sweep.over(RISK, Setting(STABLE_CASE, n=n), "gamma0", steps, trials)


def _near_the_stable_step(stable: float, preset: Preset) -> Drawn:
    sweep = _shares_of(stable, (0.5, 0.7, 0.8, 0.9), SIZE, preset.fit_trials)
    return Drawn(
        panel="From 50% to 90% of the stable step",
        axes=Axes(log_x=False),
        measured=sweep.series("excess", "Excess risk"),
        predicted=(predicted(sweep, "excess"),),
    )


def _around_the_stable_step(stable: float, preset: Preset) -> Iterator[Check]:
    # Just over the limit the error grows slowly, so that case needs a longer run to show it.
    for shares, n, expected in (
        ((0.125, 0.25, 0.5), SIZE, Verdict.HOLDS),
        ((1.25,), 10 * SIZE, Verdict.DIVERGED),
    ):
        sweep = _shares_of(stable, shares, n, preset.fit_trials if n == SIZE else 4)
        yield EqualityCheck(
            case={**sweep.settings[0].without("gamma0"), "share of the stable step": shares},
            panel=f"ReLU, predicted to be stable up to γ₀ = {stable:.2f}",
            label="up to half of it" if expected == Verdict.HOLDS else "25% over it",
            measured=sweep.series("excess", "Excess risk"),
            other=predicted(sweep, "excess"),
            allowance=ALLOWANCE,
            expected=expected,
        )


def _variance_peak(case: Case, preset: Preset) -> Check:
    sweep = peak_sweep(case, replace(preset, widest=64))
    return InequalityCheck(
        case=width_record(case),
        panel="Variance, relative to that at the predicted peak",
        label=f"γ₀ = {case.gamma0:g}",
        measured=_against_the_pick(sweep, "variance", "Ratio", preset.trials // 2, highest=True),
        bound=Limit(Formula(MARGIN)),
    )
