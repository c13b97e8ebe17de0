"""How the covariance varies with W."""

from collections.abc import Iterator

import numpy as np

from rfbounds.empirics.concentration import subexponential_norm
from verify.assumptions import feature_assumptions, proportional
from verify.checks.base import Check, Claim
from verify.checks.rate import RateCheck
from verify.claims.grid import Case, cases
from verify.claims.presets import Preset
from verify.experiments.features import COVARIANCE
from verify.verdicts.intervals import Array

NORMS = {
    "norm": ("‖Σ‖", r"\Vert\Sigma_m\Vert"),
    "deviation": ("‖Σ − E Σ‖", r"\Vert\Sigma_m - \tilde{\Sigma}_m\Vert"),
    "trace": ("Tr Σ", r"\mathrm{Tr}\,\Sigma_m"),
}


def claims(preset: Preset) -> Iterator[Claim]:
    def check(case: Case, quantity: str, label: str) -> Check:
        sweep = case.feature_sweep(COVARIANCE, preset.sizes[:4], preset.trials // 2)
        return RateCheck(
            case=case.feature_record,
            panel=case.regime,
            label=case.features,
            measured=sweep.derived(label, psi1_samples if quantity in NORMS else np.asarray, quantity),
            assumptions=(proportional(sweep), *feature_assumptions(sweep)),
        )

    chosen = list(cases(preset, laplace=True, zeta=0.0))
    for quantity, (name, latex) in NORMS.items():
        yield Claim(
            id=f"covariance.{quantity}",
            title=f"{name} has a bounded sub-exponential norm over W",
            statement=rf"\psi_1\left({latex}\right) = O(1), \quad "
            r"\psi_1(X) = \inf\{t : \mathbb{E}\, e^{|X|/t} \leq 2\}",
            note="Each trial is one W, with Σ estimated by Monte Carlo. A finite sample cannot see the far tail.",
            checks=tuple(check(case, quantity, f"ψ₁ of {name}") for case in chosen),
        )
    yield Claim(
        id="covariance.second-moment",
        title="‖(E Σ)⁻¹ E Σ²‖ stays bounded",
        statement=r"\Vert \tilde{\Sigma}_m^{-1}\, \mathbb{E}_W \Sigma_m^2 \Vert = O(1)",
        note="Both factors are estimated with the symmetry that spectrum.structure tests.",
        checks=tuple(check(case, "second_moment", "‖(E Σ)⁻¹ E Σ²‖") for case in chosen),
    )


def psi1_samples(samples: Array) -> Array:
    """Return jackknife pseudo-values: their mean estimates each row's psi_1, and their spread its error."""
    count = samples.shape[1]
    whole = np.array([[subexponential_norm(row)] for row in samples])
    without = np.array([[subexponential_norm(np.delete(row, i)) for i in range(count)] for row in samples])
    return count * whole - (count - 1) * without
