"""The built-in study: the claims of the talk, as data, one module a topic."""

from dataclasses import replace

from verify.checks.base import Study
from verify.claims import (
    closed_forms,
    comparison,
    covariance,
    kernels,
    mnist,
    moments,
    outside,
    parameters,
    sgd_predictions,
    shapes,
    spectrum,
    theorem,
)
from verify.claims.presets import PRESETS, Preset

TOPICS = (
    theorem,
    parameters,
    mnist,
    shapes,
    spectrum,
    covariance,
    moments,
    outside,
    sgd_predictions,
    closed_forms,
    comparison,
    kernels,
)

OWN = ("repaired.", "prediction.", "assumptions.", "kernel.theorem", "attention.baseline")

NOTE = (
    "Unless marked, the claims paraphrase the talk “On the Double Descent of Random Features Models Trained "
    "with SGD” by F. Liu, J. Suykens and V. Cevher (25 November 2021). Each is judged as printed on the "
    "slides; the paper (NeurIPS 2022, arXiv:2110.06910) may differ. The model regresses y = f(x) + ε, with "
    "noise variance τ², on the features φ(x) = σ(Wx/√d)/√m, where W is an m × d Gaussian matrix. SGD makes one "
    "pass over n samples with steps γ₀t^(−ζ), and its iterates are averaged. Σ is the features' covariance for "
    "one W, Σ̃ is its mean over W, and p is the number of columns: m, or 2m for cos_sin."
)


def talk_study(preset: str | Preset = "standard") -> Study:
    sizes = PRESETS[preset] if isinstance(preset, str) else preset
    claims = (
        replace(claim, origin="This is not a claim of the talk.")
        if claim.checks and claim.id.startswith(OWN)
        else claim
        for topic in TOPICS
        for claim in topic.claims(sizes)
    )
    return Study(
        title="Double descent in random features trained by SGD",
        note=NOTE,
        claims=tuple(sorted(claims, key=lambda claim: not claim.id.startswith("figure."))),
        arguments=() if sizes.name == "standard" else ("--preset", sizes.name),
        settings={"preset": vars(sizes)},
    )
