"""The fourth-moment condition."""

from collections.abc import Iterator
from typing import Any

from verify.assumptions import feature_assumptions, proportional
from verify.checks.base import Check, Claim
from verify.checks.bounds import Limit
from verify.checks.limits import InequalityCheck
from verify.checks.rate import RateCheck
from verify.checks.series import Sweep
from verify.claims.grid import NAMES, UNDER, Case, cases
from verify.claims.presets import Preset, doubling
from verify.experiments.features import MOMENTS
from verify.experiments.problems import MNIST
from verify.formula import Formula
from verify.running.cells import Setting
from verify.verdicts.verdict import Verdict

FOURTH = r"\mathbb{E}\left[(\varphi^{\top} A \varphi)\, \varphi\varphi^{\top}\right]"
MIDDLE = r"r'\, \mathbb{E}_W\left[\mathrm{Tr}(\Sigma_m A)\, \Sigma_m\right]"
RIGHT = r"r\, \mathrm{Tr}(\tilde{\Sigma}_m A)\, \tilde{\Sigma}_m"
LOWER_BOUNDS = (
    "Each value is a lower bound: a search proposes a worst direction, which is then scored on fresh samples. "
    "A worse direction may exist."
)
WIDTHS = doubling(8, 64)


def claims(preset: Preset) -> Iterator[Claim]:
    def along_path(case: Case, quantity: str, panel: str, **more: Any) -> Check:
        sweep = case.feature_sweep(MOMENTS, preset.sizes[:4], preset.moment_trials, **more)
        return _check(sweep, quantity, case.feature_record | more, panel, f"{case.features}, {case.regime}")

    def one_size(along: str, panel: str, **fixed: Any) -> Iterator[Check]:
        for activation in preset.activations if preset.thorough else ():
            base = Setting({"activation": activation, "data": "gaussian"} | fixed)
            settings = tuple(Setting(base, **{along: size}) for size in WIDTHS)
            sweep = Sweep(MOMENTS, settings, along, preset.moment_trials // 2)
            yield _check(sweep, "r_prime", dict(base), panel, NAMES[activation], Verdict.OUT_OF_SCOPE)

    grid, narrow = list(cases(preset, zeta=0.0)), list(cases(preset, [UNDER], zeta=0.0))
    yield Claim(
        id="moments.r-prime",
        title="The fourth-moment constant r′ stays bounded",
        statement=rf"{FOURTH} \preceq {MIDDLE}",
        note="The slide has E[ΣAΣ] on the left, which holds with r′ = 1 for any Σ and so constrains nothing. "
        f"An SGD proof needs the form shown here. Both readings are measured. {LOWER_BOUNDS}",
        checks=(
            *(
                along_path(case, "r_prime", "Averaged over W")
                for case in cases(preset, laplace=True, zeta=0.0)
            ),
            *(along_path(case, "printed_r_prime", "As printed: r′ ≤ 1") for case in narrow),
            *(along_path(case, "r_prime", "For one W", fixed_W=True) for case in narrow),
            *one_size("m", "For one W, d = 8", d=8, fixed_W=True),
            *one_size("d", "For one W, m = 32", m=32, fixed_W=True),
            *one_size("m", "MNIST, for one W", data=MNIST, fixed_W=True),
        ),
    )
    yield Claim(
        id="moments.r",
        title="The fourth-moment constant r stays bounded",
        statement=rf"{MIDDLE} \preceq {RIGHT}",
        note=f"r is r′ times the largest ratio that the second step needs; as printed, r′ = 1. {LOWER_BOUNDS}",
        checks=tuple(
            along_path(case, quantity, panel)
            for quantity, panel in (("r", "With the r′ that a proof needs"), ("printed_r", "As printed"))
            for case in grid
        ),
    )
    yield Claim(
        id="moments.identity",
        title="For A = I, r′ and r stay bounded",
        statement=r"\mathbb{E}\left[\Vert\varphi\Vert^2 \varphi\varphi^{\top}\right] \preceq "
        r"r'\, \mathbb{E}_W\left[\mathrm{Tr}(\Sigma_m)\, \Sigma_m\right] \preceq "
        r"r\, \mathrm{Tr}(\tilde{\Sigma}_m)\, \tilde{\Sigma}_m",
        note=LOWER_BOUNDS,
        checks=tuple(
            along_path(case, quantity, panel)
            for quantity, panel in (
                ("identity_r_prime", "r′"),
                ("identity_r", "r"),
                ("printed_identity_r_prime", "As printed: r′ ≤ 1"),
            )
            for case in grid
        ),
    )


def _check(
    sweep: Sweep,
    quantity: str,
    case: dict[str, Any],
    panel: str,
    label: str,
    expected: Verdict = Verdict.HOLDS,
) -> Check:
    is_r_prime = quantity.endswith("r_prime")
    kind = InequalityCheck if is_r_prime and quantity.startswith("printed") else RateCheck
    return kind(
        case=case | {"quantity": quantity},
        panel=panel,
        label=label,
        measured=sweep.series(quantity, f"{'r′' if is_r_prime else 'r'} (lower bound)"),
        bound=Limit(Formula("1")),
        assumptions=(proportional(sweep), *feature_assumptions(sweep)),
        expected=expected,
    )
