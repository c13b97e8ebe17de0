"""The theorem's dependence on the step size and the noise level, as printed and as repaired."""

from collections.abc import Iterator, Sequence
from typing import Any

from rfbounds.theory import BIAS, VARIANCE, Bound
from rfbounds.theory.symbols import gamma0, m, n, tau
from verify.checks.base import Check, Claim
from verify.checks.series import Sweep
from verify.claims.grid import OVER, UNDER, cases, risk_check
from verify.claims.presets import Preset
from verify.experiments.risk import RISK
from verify.verdicts.verdict import Verdict

SIZE = 64
HALVINGS = {"gamma0": 9, "tau": 6}

OVER_BOUND = VARIANCE.where(m > n)
REPAIRED_BIAS = Bound(BIAS.expression / gamma0**2, BIAS.condition)
REPAIRED_VARIANCE = Bound(VARIANCE.expression.xreplace({gamma0 * tau**2: gamma0}), VARIANCE.condition)


def claims(preset: Preset) -> Iterator[Claim]:
    def checks(
        quantity: str, bound: Bound, along: str, ratios: Sequence[float] = (), **more: Any
    ) -> tuple[Check, ...]:
        found = []
        for case in cases(preset, ratios):
            values = [case.at(SIZE)[along] / 2**k for k in range(HALVINGS[along])]
            settings = tuple(case.at(SIZE, **{along: value}) for value in values)
            sweep = Sweep(RISK, settings, along, preset.trials, to_zero=True)
            found.append(risk_check(case, sweep, quantity, bound, preset, **more))
        return tuple(found)

    yield Claim(
        id="bias.step-size",
        title="Bias shrinks in proportion to the step size γ₀",
        statement=rf"\mathrm{{Bias}} \lesssim {BIAS.latex()}",
        note=f"γ₀ tends to 0 at n = {SIZE}. The statement is read with a hidden constant that is free of γ₀; "
        "one that may depend on γ₀ would leave the rate in n untouched.",
        checks=checks(
            "bias",
            BIAS,
            "gamma0",
            expected=Verdict.VIOLATED,
            because="As γ₀ → 0 SGD stays where it started, so the Bias tends to the untrained risk while the "
            "bound tends to 0. This reads the hidden constant as free of γ₀.",
        ),
    )
    yield Claim(
        id="repaired.step-size",
        title="The Bias bound with 1/γ₀ in place of γ₀",
        statement=rf"\mathrm{{Bias}} \lesssim {REPAIRED_BIAS.latex()}",
        checks=checks("bias", REPAIRED_BIAS, "gamma0"),
    )
    yield Claim(
        id="variance.step-size",
        title="Variance shrinks like γ₀, and like γ₀² for m > n",
        statement=rf"\mathrm{{Variance}} \lesssim {VARIANCE.latex()}",
        note=f"γ₀ tends to 0 at n = {SIZE}.",
        checks=checks("variance", VARIANCE, "gamma0"),
    )
    yield Claim(
        id="variance.noise",
        title="For m > n, Variance shrinks like τ⁴",
        statement=rf"\mathrm{{Variance}} \lesssim {OVER_BOUND.latex()}",
        note=f"τ tends to 0 at n = {SIZE}.",
        checks=checks(
            "variance",
            OVER_BOUND,
            "tau",
            [OVER],
            expected=Verdict.VIOLATED,
            because="SGD is linear in the labels, so the Variance is proportional to τ².",
        ),
    )
    yield Claim(
        id="repaired.noise",
        title="The Variance bound with τ² in place of τ⁴",
        statement=rf"\mathrm{{Variance}} \lesssim {REPAIRED_VARIANCE.latex()}",
        note="For m ≤ n this is the bound as printed.",
        checks=checks("variance", REPAIRED_VARIANCE, "tau", (UNDER, OVER)),
    )
