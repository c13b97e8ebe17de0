"""How the risk depends on the width, and how SGD compares with the min-norm fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verify.assumptions import feature_assumptions, proportional
from verify.checks.base import Axes, Check, Claim, Drawn
from verify.checks.rate import RateCheck
from verify.checks.series import Sweep, ratio_of_means
from verify.checks.shape import MonotoneCheck, UnimodalCheck
from verify.claims.grid import OVER, UNDER, Case, cases
from verify.claims.presets import Preset, doubling
from verify.experiments.risk import RISK
from verify.predicted import limit_series
from verify.verdicts.verdict import Verdict

SIZE = 200
PEAK_STEPS = (1.0, 0.5, 0.1)
CROSSING = ((SIZE, "m = n"),)


def width_sweep(case: Case, preset: Preset, narrowest: int = 8) -> Sweep:
    settings = tuple(case.at(SIZE, m=m) for m in doubling(narrowest, preset.widest))
    return Sweep(RISK, settings, "m", preset.shape_trials)


def peak_sweep(case: Case, preset: Preset) -> Sweep:
    """It starts at m = 8 gamma0: |phi|^2 varies so much in narrower models that single steps overshoot."""
    return width_sweep(case, preset, 2 ** int(np.ceil(np.log2(max(1, 8 * case.record["gamma0"])))))


def width_record(case: Case) -> dict[str, Any]:
    return {name: value for name, value in case.record.items() if "/" not in name} | {
        "n": SIZE,
        "d": SIZE // 2,
    }


def claims(preset: Preset) -> Iterator[Claim]:
    yield Claim(
        id="figure.decomposition",
        title="Bias, Variance and their six parts against m/n",
        note=f"The talk's validation figure, for ReLU on Gaussian data with n = {SIZE}, d = {SIZE // 2}, "
        "γ₀ = 0.2, τ = 1 and a target that weights all features equally. B1 and V1 come from sampling the inputs, "
        "B2 and V2 from drawing W, and B3 and V3 remain when both are averaged out. The predictions are large-size "
        "limits, so for B1 and V1 they lie under the measurement, most of all at small widths and large ζ.",
        figures=tuple(_parts_figure(preset)),
    )
    yield Claim(
        id="shape.bias-decreasing",
        title="Bias falls as the model widens",
        statement=r"m < m' \;\Rightarrow\; \mathrm{Bias}(m') < \mathrm{Bias}(m)",
        note=f"n = {SIZE}, d = {SIZE // 2}, and SGD starts at 0. The linear target is f(x) = x₁, and the "
        "mean target weights all features equally.",
        checks=tuple(check for case in cases(preset, [UNDER]) for check in _bias_shapes(case, preset)),
    )
    stepped = [Case(gamma0=step) for step in PEAK_STEPS]
    yield Claim(
        id="shape.variance-unimodal",
        featured=True,
        title="Variance rises, then falls, as the model widens",
        statement=r"m \mapsto \mathrm{Variance}(m) \;\text{ is unimodal}",
        note=f"n = {SIZE}, d = {SIZE // 2}, ReLU and a constant step. Compare each peak with the line at m = n.",
        checks=tuple(
            UnimodalCheck(
                case=width_record(case),
                panel=case.features,
                label=f"γ₀ = {case.gamma0:g}",
                axes=Axes(marks=CROSSING),
                measured=peak_sweep(case, preset).series("variance", "Variance"),
            )
            for case in stepped
        ),
    )
    yield Claim(
        id="sgd.vs-min-norm",
        title="Constant-step SGD stays within a constant factor of the min-norm fit",
        statement=r"\frac{\text{excess risk of SGD}}{\text{excess risk of the min-norm fit}} = O(1)",
        note="Both are fitted to the same samples, at p = n/2 and p = 2n.",
        checks=tuple(_against_min_norm(case, preset) for case in cases(preset, [UNDER, OVER], zeta=0.0)),
    )


def _parts_figure(preset: Preset) -> Iterator[Drawn]:
    for quantity in ("bias", "B1", "B2", "B3", "variance", "V1", "V2", "V3"):
        for zeta in preset.zetas:
            case = Case(zeta=zeta)
            sweep = width_sweep(case, preset, 16 if preset.thorough else 32)
            sweep = replace(sweep, along="m/n", ticks=tuple(sweep.x / SIZE), trials=preset.trials)
            name = quantity.capitalize()
            yield Drawn(
                measured=sweep.series(quantity, name),
                predicted=tuple(filter(None, [limit_series(sweep, quantity)])),
                panel=name,
                label=case.label,
                axes=Axes(marks=((1, "m = n"),)),
            )


def _bias_shapes(case: Case, preset: Preset) -> Iterator[Check]:
    def falling(target: str, label: str, *quantities: str, **more: Any) -> Check:
        aimed = replace(case, target=target)
        sweep = width_sweep(aimed, replace(preset, widest=preset.widest // (2 if preset.thorough else 4)))
        return MonotoneCheck(
            case=width_record(aimed) | {"quantity": " + ".join(quantities)},
            panel=f"{case.features}, {target} target" + ", with approximation error" * (len(quantities) > 1),
            label=case.label,
            measured=sweep.derived(label, lambda *parts: np.sum(parts, axis=0), *quantities),
            direction=-1,
            **more,
        )

    yield falling("random", "Bias", "bias")
    yield falling(
        "linear",
        "Bias",
        "bias",
        expected=Verdict.VIOLATED,
        because="Bias is measured from the best function in the span. For a fixed target, a wider span holds "
        "more of it, so more is left for SGD to learn.",
    )
    if (case.activation, case.zeta) == ("relu", 0):
        yield falling(
            "mean",
            "Bias",
            "bias",
            expected=Verdict.VIOLATED,
            because="The mean target lies along Σ's top eigenvalue λ, where a constant step leaves a Bias near "
            "1/(n²γ₀²λ), and λ falls with the width.",
        )
    decaying = {
        "expected": Verdict.VIOLATED,
        "because": "Decaying steps learn so little that adding the approximation error does not save the claim: "
        "the part of the Bias that comes from sampling the inputs grows with f*, by more than the width gains.",
    }
    yield falling(
        "linear", "Bias + approximation error", "bias", "approximation", **(decaying if case.zeta else {})
    )


def _against_min_norm(case: Case, preset: Preset) -> Check:
    columns = case.ratio
    case = replace(case, ratio=columns / 2) if case.activation == "cos_sin" else case
    sweep = case.sweep(preset.sizes[:5], preset.trials)
    return RateCheck(
        case=case.record | {"p/n": columns},
        panel=case.features,
        label=f"p/n = {columns:g}",
        measured=sweep.derived("SGD / min-norm", ratio_of_means, "excess", "min_norm"),
        assumptions=(proportional(sweep), *feature_assumptions(sweep)),
    )
