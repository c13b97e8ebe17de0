"""How well random features approximate a kernel, and softmax attention."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rfbounds.kernels import Kernel
from rfbounds.kernels.families import FAMILIES
from rfbounds.kernels.sampling import UNBIASED
from rfbounds.theory import BIAS, VARIANCE
from verify.checks.base import NOT_MET, Assessment, Assumption, Axes, Check, Claim
from verify.checks.bounds import Limit
from verify.checks.limits import EqualityCheck
from verify.checks.rate import RateCheck
from verify.checks.series import Sweep
from verify.checks.shape import ComparisonCheck
from verify.claims.grid import Case
from verify.claims.presets import Preset, doubling
from verify.claims.samplers import samplers_claim
from verify.experiments.kernels import ATTENTION, LONG, MATRIX, NOISY, ORTHOGONAL, PAIR, SHORT
from verify.experiments.problems import MNIST
from verify.experiments.risk import RISK
from verify.formula import Formula
from verify.running.cells import Setting
from verify.verdicts.verdict import Verdict

ANGLES, COLUMNS, MEAN_ALLOWANCE, VARIANCE_ALLOWANCE = (0.5, 1.2, 2.0), 8192, 0.05, 0.1
BIASED: dict[str, Any] = {
    "panel": "Gaussian kernel, samplers with a bias",
    "assumptions": (
        Assumption("each frequency follows the kernel's law", lambda data: Assessment(NOT_MET, "by design")),
    ),
    "expected": Verdict.OUT_OF_SCOPE,
}
APPROXIMATE = ("hadamard", "quadrature")


def claims(preset: Preset) -> Iterator[Claim]:
    samplers = UNBIASED if preset.thorough else UNBIASED[:2]

    def gap(kernel: str, sampler: str, quantity: str, allowance: float, **more: Any) -> Check:
        base = Setting(kernel=kernel, sampler=sampler, d=4, columns=COLUMNS)
        measured = Sweep.over(PAIR, base, "angle", ANGLES, preset.trials).series(
            quantity, "measured / exact − 1"
        )
        fields: dict[str, Any] = {
            "case": dict(base),
            "panel": sampler,
            "label": kernel,
            "axes": Axes(log_x=False, log_y=False),
        }
        return EqualityCheck(measured=measured, allowance=allowance, **(fields | more))

    def rate(kernel: str, sampler: str, **more: Any) -> Check:
        base = Setting(kernel=kernel, sampler=sampler, d=8, bandwidth=6.0)
        sweep = Sweep.over(MATRIX, base, "columns", doubling(32, 2 * preset.widest), preset.trials)
        error = sweep.series("error", "Relative Frobenius error")
        return RateCheck(case=dict(base), measured=error, bound=Limit(Formula("columns^-0.5")), **more)

    yield Claim(
        id="kernel.unbiased",
        title="Random features estimate their kernel without bias",
        statement=r"\mathbb{E}\, z(x)^{\top} z(y) = k(x, y)",
        note=f"Two points at several angles, in d = 4, where a wrong rotation or length of the frequencies shows "
        f"most. The points have length {LONG}, or {SHORT} for the noisier {', '.join(NOISY)}.",
        checks=(
            *(
                gap(k, s, "mean_gap", MEAN_ALLOWANCE)
                for s in samplers
                for k in FAMILIES
                if s in Kernel(k).samplers
            ),
            *(
                gap("gaussian", s, "mean_gap", MEAN_ALLOWANCE, label=s, **BIASED)
                for s in APPROXIMATE * preset.thorough
            ),
        ),
    )
    yield Claim(
        id="kernel.variance",
        title="The variance of each estimate equals its formula",
        statement=r"s\, \mathrm{Var}\; z(x)^{\top} z(y) = (1 - k^2)^2 / 2 \quad \text{(Gaussian kernel)}",
        note="There are s independent frequencies, and each kernel has its own formula.",
        checks=tuple(gap(kernel, "iid", "variance_gap", VARIANCE_ALLOWANCE) for kernel in FAMILIES),
    )
    yield Claim(
        id="kernel.rate",
        title="The kernel error falls like one over the square root of the columns",
        featured=True,
        statement=r"\Vert Z Z^{\top} - K \Vert_F / \Vert K \Vert_F = O(s^{-1/2})",
        note="32 Gaussian points in d = 8, with bandwidth 6. A sampler with a bias must level off in the end.",
        checks=(
            *(rate(k, "iid", panel="Independent frequencies", label=k) for k in FAMILIES),
            *(rate("gaussian", s, panel="Gaussian kernel", label=s) for s in samplers[1:]),
            *(rate("gaussian", s, label=s, **BIASED) for s in APPROXIMATE * preset.thorough),
        ),
    )
    yield Claim(
        id="kernel.orthogonal",
        title="Orthogonal features cut the variance by the predicted ratio",
        statement=r"1 + 2 (s - 1)\, \frac{{}_1F_1(d;\, d/2;\, -D/2) - e^{-D}}{(1 - e^{-D})^2}, "
        r"\quad D = \Vert x - y \Vert^2",
        note="The Gaussian kernel, with s = d frequencies.",
        checks=tuple(_variance_ratio(d, preset) for d in (4, 16, 64)[: 2 + preset.thorough]),
    )
    yield Claim(
        id="kernel.theorem",
        title="The theorem's rates survive orthogonal features",
        statement=r"\mathrm{Bias} = O(n^{\zeta - 1}), \quad \mathrm{Variance} = O(m\, n^{\zeta - 1})",
        note="The theorem assumes independent rows of W. Here they are orthogonal, with ReLU and m = d = n/2.",
        checks=tuple(_with_orthogonal_rows(preset)),
    )
    yield samplers_claim(
        Setting(n=600, data=MNIST),
        "MNIST, 3 against 7",
        preset.sampler_columns,
        preset.moment_trials // 2,
    )
    yield from _attention_claims(preset)


def _variance_ratio(d: int, preset: Preset) -> Check:
    sweep = Sweep.over(ORTHOGONAL, Setting(d=d), "distance", (0.5, 1.0, 2.0), preset.fit_trials)
    return EqualityCheck(
        case={"d": d},
        label=f"d = {d}",
        measured=sweep.series("ratio", "Variance, orthogonal / iid"),
        other=replace(sweep, trials=1).series("formula"),
        allowance=VARIANCE_ALLOWANCE,
    )


def _with_orthogonal_rows(preset: Preset) -> Iterator[Check]:
    case = Case()
    sweep = Sweep(RISK, tuple(case.at(n, sampler="orthogonal") for n in preset.sizes), "n", preset.trials)
    for quantity, bound in (("bias", BIAS), ("variance", VARIANCE)):
        yield RateCheck(
            case=case.record | {"sampler": "orthogonal", "quantity": quantity},
            label=quantity.capitalize(),
            measured=sweep.series(quantity, "Risk"),
            bound=Limit(bound.rate),
        )


def _attention_claims(preset: Preset) -> Iterator[Claim]:
    def sweep(d: int, scale: float, causal: bool, features: tuple[int, ...]) -> dict[str, Any]:
        base = Setting(tokens=128, d=d, scale=scale, causal=causal)
        along = Sweep.over(ATTENTION, base, "features", features, preset.trials)
        return {
            "case": dict(base),
            "panel": f"Head size {d}, entries of Q and K of size {scale:g}",
            "label": "causal" if causal else "bidirectional",
            "measured": along.series("error", "Relative Frobenius error"),
        }

    def baseline(fields: dict[str, Any]) -> Any:
        return fields["measured"].sweep.series("baseline", "plain average of V")

    small = [sweep(16, 0.5, causal, doubling(64, 1024)) for causal in (False, True)]
    yield Claim(
        id="attention.rate",
        title="Linear attention's error falls like one over the square root of the features",
        statement=r"\Vert \hat{A} - A \Vert_F / \Vert A \Vert_F = O(s^{-1/2}), "
        r"\quad A = \mathrm{softmax}(Q K^{\top}/\sqrt{d})\, V",
        note="Positive, orthogonal features, on 128 Gaussian tokens.",
        checks=tuple(
            RateCheck(bound=Limit(Formula("features^-0.5")), references=(baseline(f),), **f) for f in small
        ),
    )
    few = [sweep(16, 0.5, causal, (512, 1024)) for causal in (False, True)]
    large = sweep(128, 1.0, False, (512, 1024)) | {
        "expected": Verdict.VIOLATED,
        "because": "The variance of the features grows like exp|q + k|², so with large heads the noise outweighs "
        "the attention pattern.",
    }
    yield Claim(
        id="attention.baseline",
        title="Linear attention beats plainly averaging V",
        statement=r"\Vert \hat{A} - A \Vert_F < \Vert \bar{V} - A \Vert_F",
        note="An approximation is of no use without this.",
        checks=tuple(ComparisonCheck(rival=baseline(fields), **fields) for fields in (*few, large)),
    )
