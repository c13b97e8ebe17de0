"""The closed-form works with which the talk compares itself, against simulation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rfbounds.empirics.sources import TERMS
from verify.checks.base import Axes, Check, Claim, Drawn
from verify.checks.limits import EqualityCheck
from verify.checks.series import Series, Sweep
from verify.claims import mnist
from verify.claims.grid import NAMES
from verify.claims.presets import Preset, doubling
from verify.experiments.fits import FITS, SOURCES, LinearTarget, raw_inputs
from verify.experiments.predictions import FORMULA, PREDICTION
from verify.running.cells import Experiment, Setting

ALLOWANCE = 0.1  # the formulas are limits, and these sizes are finite
SIZE, DIMENSION = 200, 100
BASE = Setting(n=SIZE, d=DIMENSION, activation="relu", data="gaussian", target="linear", tau=0.5)
RATIOS = (0.25, 0.5, 2, 3)
AXES = Axes(y_label="E (fit − f)²", marks=((1, "m = n"),))
MODES = np.arange(1.0, 301)


def by_width(experiment: Experiment, base: Setting, ratios: Iterable[float], trials: int) -> Sweep:
    ticks = tuple(ratios)
    settings = [Setting(base, m=round(ratio * base["n"])) for ratio in ticks]
    if base.get("sampler") is raw_inputs:
        settings = [Setting(setting, d=setting["m"]) for setting in settings]
    return Sweep(experiment, tuple(settings), "m/n", trials, ticks=ticks)


def formula(sweep: Sweep, name: str) -> Series:
    return replace(sweep, experiment=FORMULA, trials=1).series(name, "predicted")


def claims(preset: Preset) -> Iterator[Claim]:
    def ridge(
        base: Setting, lam: float, name: str, panel: str = "", ratios: tuple[float, ...] = RATIOS
    ) -> Check:
        ratios = ratios if preset.thorough else (0.5,)
        ratios = tuple(sorted({*ratios, 1 if lam else 2}))
        sweep = by_width(FITS, Setting(base, lam=lam), ratios, preset.fit_trials)
        paired = replace(sweep, experiment=PREDICTION).series(name, "predicted")
        return EqualityCheck(
            case={**base.only("n", "activation", "data", "tau"), "lam": lam},
            panel=panel,
            label=f"λ = {lam:g}" if lam else "min-norm",
            axes=AXES,
            measured=sweep.series("ridge"),
            other=paired if name == "fit_error" else formula(sweep, name),
            allowance=ALLOWANCE,
        )

    linear = Setting(BASE, activation="identity", sampler=raw_inputs)
    yield Claim(
        id="prediction.linear",
        title="Linear ridge and min-norm follow Hastie et al. (2019)",
        statement=r"\frac{\Vert\beta\Vert^2 k^2/(1+k)^2 + \tau^2 q}{1 - q}, \quad q = \frac{p/n}{(1+k)^2}",
        note="The features are the m inputs themselves, and k is the effective ridge.",
        checks=tuple(ridge(linear, lam, "linear") for lam in (0.0, 0.1)),
    )
    yield Claim(
        id="prediction.random-features",
        title="Random-features ridge and min-norm follow Mei and Montanari (2019)",
        statement=r"k\,(1 - D_1 d/n)(1 - D_1 d/m) = d\lambda, \quad D_1 = \frac{a}{a+k} + \frac{b}{k}",
        note=f"The target is f(x) = x₁, with n = {SIZE} and d = {DIMENSION}. The risk follows from this one root.",
        checks=tuple(
            ridge(Setting(BASE, activation=name), lam, "total", NAMES.get(name, name))
            for name in ("relu", "tanh")[: len(preset.activations)]
            for lam in (0.0, 0.001)
        ),
    )
    power_law = Setting(
        BASE.without("d"),
        n=SIZE // 2,
        activation="identity",
        spectrum=tuple((len(MODES) * MODES**-1.5).tolist()),
        target=LinearTarget(tuple((MODES**-0.25 / np.sqrt(len(MODES))).tolist())),
    )
    yield Claim(
        id="prediction.spectrum",
        title="The same formula holds for a power-law spectrum",
        statement=r"D_1 = \sum_j \frac{\eta_j}{\eta_j + k}, \quad \eta_j = j^{-3/2}",
        note=f"There are {len(MODES)} Gaussian modes, and the target's power on mode j is 1/j².",
        checks=tuple(ridge(power_law, lam, "spectrum") for lam in (0.0, 0.01)),
    )
    yield Claim(
        id="prediction.fixed-W",
        title="For one W, the error follows from the spectrum of Σ",
        statement=r"\text{test MSE} = \frac{\mathrm{res} + \sum_j c_j k^2/(s_j + k)^2}{1 - \mathrm{df}_2/n}",
        note="Each trial is predicted from its own W. Here s are the eigenvalues and c the target's power on each.",
        checks=tuple(
            ridge(Setting(BASE, n=128, d=32), lam, "fit_error", ratios=RATIOS[:3]) for lam in (0.0, 0.001)
        ),
    )
    yield _gradient(preset)
    yield _real_data(preset)
    yield _sources(preset)


def _gradient(preset: Preset) -> Claim:
    base = Setting(BASE, m=SIZE // 2, step=2.0)
    steps = Sweep(
        FITS,
        tuple(Setting(base, steps=count) for count in (4, 16, 64, 256)[: 3 + preset.thorough]),
        "steps",
        8,
    )
    end = by_width(FITS, Setting(BASE, step=1.0, steps=10**9), (0.5, 2), preset.fit_trials)
    path: dict[str, Any] = {
        "measured": steps.series("descent"),
        "axes": Axes(y_label=AXES.y_label),
        "panel": "Along the way",
    }
    return Claim(
        id="prediction.gradient",
        title="Gradient descent follows its closed form, and gradient flow ends at the min-norm risk",
        statement=r"\theta(t) = V\, \mathrm{diag}\left(\frac{1 - e^{-t r^2}}{r}\right) L^{\top} y/\sqrt{n}",
        note="Φ/√n = L diag(r) Vᵀ. The loop is run step by step and compared with both closed forms.",
        checks=(
            EqualityCheck(
                case={"form": "descent"},
                label="descent",
                other=steps.series("descent_formula", "predicted"),
                allowance=1e-8,
                **path,
            ),
            EqualityCheck(
                case={"form": "flow"},
                label="flow",
                other=steps.series("flow_formula", "predicted"),
                allowance=0.01,
                **path,
            ),
            EqualityCheck(
                case={"form": "end of the flow"},
                panel="At the end of the flow",
                axes=AXES,
                measured=end.series("flow_formula"),
                other=formula(end, "total"),
                allowance=ALLOWANCE,
            ),
        ),
    )


def _real_data(preset: Preset) -> Claim:
    away = tuple(p for p in preset.mnist_columns if abs(p / mnist.SIZE - 1) >= 0.4 and 100 < p < 1500)
    away = away if preset.thorough else away[:2]
    sweep = mnist.mnist_sweep(replace(preset, mnist_columns=away, mnist_trials=preset.fit_trials), split=0)
    return Claim(
        id="prediction.mnist",
        title="On MNIST, the min-norm error follows Liao, Couillet and Mahoney (2020)",
        statement=r"Q = \left(\sum_a \frac{K_a}{1 + \delta_a} + n\lambda I\right)^{-1}, \quad "
        r"\delta_a = \mathrm{tr}(K_a Q)/m",
        note="One split of the images is fixed and only W is redrawn. The mean is judged away from the peak; "
        "figure.double-descent draws the whole predicted curve.",
        checks=(
            EqualityCheck(
                case=dict(mnist.BASE),
                axes=replace(mnist.AXES, y_label="Test MSE"),
                measured=sweep.series("min_norm_mse"),
                other=mnist.predicted_min_norm(sweep),
                allowance=ALLOWANCE,
            ),
        ),
    )


def _sources(preset: Preset) -> Claim:
    base = Setting(BASE, n=128, d=64, gamma0=2.0)
    ratios = [m / 128 for m in sorted({*doubling(32, 2 * preset.widest), 96, 192} - {128}) if m <= 512]
    ratios = ratios if preset.thorough else ratios[1::2]
    fits = {
        "SGD, γ₀ = 2": base,
        "Min-norm": Setting(base, lam=0.0),
        "Ridge, λ = 0.001": Setting(base, lam=0.001),
    }
    sweeps = {name: by_width(SOURCES, setting, ratios, preset.fit_trials) for name, setting in fits.items()}
    *_, ridge = sweeps.values()

    def term(name: str) -> Check:
        sources = ((ridge, name), *formula(ridge, name).sources, *formula(ridge, "total").sources)
        return EqualityCheck(
            case={"term": name, "lam": 0.001},
            panel="Ridge: the gap of each term",
            label=name,
            axes=Axes(log_y=False),
            measured=Series(
                "(measured − predicted) / total", sources, lambda got, want, total: (got - want) / total
            ),
            allowance=ALLOWANCE / 2,
        )

    def stacked(panel: str, sweep: Sweep) -> Drawn:
        return Drawn(
            panel=panel,
            axes=replace(AXES, log_y=False),
            measured=sweep.derived("total", lambda *terms: np.sum(terms, axis=0), *TERMS),
            parts=tuple(sweep.series(name, "squared bias" if name == "bias" else name) for name in TERMS),
            predicted=(formula(sweep, "total"),) if "lam" in sweep.settings[0] else (),
        )

    return Claim(
        id="prediction.variance-sources",
        title="The variance of ridge splits among W, the inputs and the noise as predicted",
        statement=r"V_S = \sum_{T \subseteq S} (-1)^{|S| - |T|}\; \mathbb{E}\,(\mathbb{E}[\hat{f} \mid T] - f)^2",
        note="Each trial fits all eight combinations of two W, two sets of inputs X and two draws of the noise. "
        "The estimates are unbiased and never clipped, so a band can have a slightly negative height. "
        "The figures leave out m = n, where the min-norm error is infinite, and join its neighbours by a line. "
        "ReLU, n = 128, d = 64, τ = 0.5 and f(x) = x₁.",
        checks=tuple(map(term, TERMS)),
        figures=tuple(stacked(name, sweep) for name, sweep in sweeps.items()),
    )
