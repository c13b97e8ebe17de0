"""Cases that break one of the theorem's assumptions on purpose."""

from collections.abc import Iterator

from rfbounds.theory import VARIANCE
from rfbounds.theory.symbols import m, n
from verify.checks.base import Claim
from verify.claims.grid import Case, risk_check
from verify.claims.presets import Preset
from verify.verdicts.verdict import Verdict

CASES = (
    ("Heavy-tailed data (Student-t)", Case(data="student_t", gamma0=0.02), Verdict.OUT_OF_SCOPE),
    ("The exp activation", Case(activation="exp", gamma0=1e-5), Verdict.OUT_OF_SCOPE),
    ("A step that is too large", Case(gamma0=0.6), Verdict.OUT_OF_SCOPE),
    ("A step that is far too large", Case(gamma0=10.0), Verdict.DIVERGED),
)


def claims(preset: Preset) -> Iterator[Claim]:
    bound = VARIANCE.where(m <= n)
    yield Claim(
        id="assumptions.outside",
        title="The Variance bound outside its assumptions",
        statement=rf"\mathrm{{Variance}} \lesssim {bound.latex()}",
        note="Each case breaks an assumption on purpose, to show that it is caught.",
        checks=tuple(
            risk_check(
                case,
                case.sweep(preset.sizes[:4], preset.trials),
                "variance",
                bound,
                preset,
                panel=panel,
                label=f"γ₀ = {case.gamma0:g}",
                untrained=None,
                prediction=None,
                expected=expected,
            )
            for panel, case, expected in CASES
        ),
    )
