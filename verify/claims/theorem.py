"""The theorem along n: Bias, Variance, their six parts, and the crossing at m = n."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rfbounds.theory import BIAS, PARTS, VARIANCE, Bound
from rfbounds.theory.symbols import m, n
from verify.assumptions import theorem_assumptions
from verify.checks.base import MET, NOT_MET, Assessment, Assumption, Axes, Check, Claim
from verify.checks.limits import EqualityCheck
from verify.checks.rate import RateCheck
from verify.checks.series import Series, Sweep, largest
from verify.claims.grid import OVER, UNDER, Case, cases, risk_check
from verify.claims.presets import Preset
from verify.running.measurements import Measurements
from verify.verdicts.intervals import Array
from verify.verdicts.verdict import Verdict

PART_NOTES = {
    "B1": "B1 is what sampling the inputs adds to the bias: SGD's path against one that contracts by Σ.",
    "B2": "B2 is what drawing W adds to the bias: the path that contracts by Σ against the one that uses Σ̃.",
    "B3": "B3 is the bias of the deterministic path that contracts by Σ̃. The three parts do not sum to the "
    "Bias; only their square roots bound its square root.",
    "V1": "V1 is what sampling the inputs adds to the variance: SGD's path against one that contracts by Σ.",
    "V2": "V2 is what drawing W adds to the variance: the path that contracts by Σ against the one that uses Σ̃.",
    "V3": "V3 is the variance of the path that contracts by Σ̃. For m > n the slides can also be read as O(1) "
    "for V2 and V3; with m/n fixed the two readings agree.",
}
LIMIT_NOTES = {
    "1": " The prediction is a large-size limit, and lies under the measurement at small sizes.",
    "2": " It has no prediction, because finite-size effects dominate it.",
}


def claims(preset: Preset) -> Iterator[Claim]:
    def checks(quantity: str, bound: Bound, chosen: Iterable[Case]) -> tuple[Check, ...]:
        return tuple(
            risk_check(case, case.sweep(preset.sizes, preset.trials), quantity, bound, preset)
            for case in chosen
        )

    relu = replace(preset, activations=("relu",))
    yield Claim(
        id="bias.rate",
        featured=True,
        title="Bias falls at least as fast as n^(ζ−1)",
        statement=rf"\mathrm{{Bias}} \lesssim {BIAS.latex()}",
        note="The target has norm 1. By default it weights all features equally; the worst target is the "
        "eigenvector of Σ that leaves the most Bias; a random one is a uniform direction.",
        checks=checks(
            "bias",
            BIAS,
            [
                *cases(preset, laplace=True),
                *cases(preset, target="worst"),
                *cases(relu, [UNDER], target="random"),
            ],
        ),
    )
    for name, ratio, regime, title in (
        ("under", UNDER, m <= n, "For m ≤ n, Variance is at most of order m·n^(ζ−1)"),
        ("over", OVER, m > n, "For m > n, Variance stays bounded"),
    ):
        bound = VARIANCE.where(regime)
        yield Claim(
            id=f"variance.{name}",
            title=title,
            featured=True,
            statement=rf"\mathrm{{Variance}} \lesssim {bound.latex()}",
            note="With m/n fixed this bound does not fall with n, so the untrained risk meets it too.",
            checks=checks("variance", bound, cases(preset, [ratio], laplace=True)),
        )
    yield Claim(
        id="variance.regimes",
        title="One constant serves both Variance bounds where m crosses n",
        statement=rf"\mathrm{{Variance}} \lesssim {VARIANCE.latex()}",
        note="From m = n to m = n + 1 the printed bound is multiplied by γ₀τ²/n^ζ, while the Variance barely "
        "moves. The larger of the two ratios of Variance to bound is judged, with γ₀ and τ fixed.",
        checks=tuple(_crossing(case, preset) for case in cases(preset, [1])),
    )
    for part, bound in PARTS.items():
        quantity = "bias" if part.startswith("B") else "variance"
        yield Claim(
            id=f"{quantity}.{part}",
            title=f"{part} is O(n^(ζ−1))"
            if quantity == "bias"
            else f"{part} is O(m·n^(ζ−1)) for m ≤ n, and O(1) beyond",
            statement=rf"\mathrm{{{part}}} \lesssim {bound.latex()}",
            note=PART_NOTES[part] + LIMIT_NOTES.get(part[1], ""),
            checks=checks(part, bound, cases(preset)),
        )
    yield Claim(
        id="decomposition.identity",
        title="The excess risk is Bias plus Variance",
        statement=r"\mathbb{E}\,\Vert \bar{f}_n - f^* \Vert^2 = \mathrm{Bias} + \mathrm{Variance}",
        note="The three terms come from three separate runs of SGD. The identity needs a target in the span "
        "of the features; otherwise there is a cross term, which is the gap shown for the linear target.",
        checks=tuple(_identity(case, preset) for case in (*cases(preset), Case(target="linear"))),
    )


def _crossing(case: Case, preset: Preset) -> Check:
    below = case.sweep(preset.sizes[:-1], preset.trials)
    above = replace(below, settings=tuple(case.at(size, m=size + 1) for size in preset.sizes[:-1]))
    ratios = [
        sweep.derived(label, partial(_over_bound, sweep), "variance")
        for sweep, label in ((below, "m = n"), (above, "m = n + 1"))
    ]
    return RateCheck(
        case=case.record,
        panel=case.features,
        label=case.label,
        axes=Axes(y_label="Variance / bound, the larger side"),
        measured=Series(
            "larger ratio",
            (*ratios[0].sources, *ratios[1].sources),
            lambda at, past: largest(ratios[0].combine(at), ratios[1].combine(past)),
        ),
        assumptions=theorem_assumptions(below, preset.moment_trials),
    )


def _over_bound(sweep: Sweep, variance: Array) -> Array:
    rate = VARIANCE.rate
    return variance / np.array([[rate.value(**setting.only(*rate.names))] for setting in sweep.settings])


def _identity(case: Case, preset: Preset) -> Check:
    sweep = case.sweep(preset.sizes[:4], preset.trials)
    approximation = sweep.series("approximation")

    def in_span(data: Measurements) -> Assessment:
        error = approximation.samples(data).mean(axis=1).max()
        return Assessment(MET if error < 1e-10 else NOT_MET, f"approximation error up to {error:.2g}")

    return EqualityCheck(
        case=case.record,
        panel=case.panel,
        label=case.label,
        measured=sweep.series("excess", "Excess risk"),
        other=sweep.derived("Bias + Variance", np.add, "bias", "variance"),
        allowance=1e-8,
        assumptions=(Assumption("the target is in the span", in_span, (approximation,)),),
        expected=Verdict.OUT_OF_SCOPE if case.target == "linear" else Verdict.HOLDS,
    )
