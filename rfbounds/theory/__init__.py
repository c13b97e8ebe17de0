"""Formulas, with no sampling: the talk's bounds, the exact covariances, and risks with no hidden constant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rfbounds.theory.fixed_data import fixed_data_risk
from rfbounds.theory.gradient import gradient_descent, gradient_flow
from rfbounds.theory.ridge import fixed_features_risk, linear_ridge_risk, random_features_risk, spectrum_risk
from rfbounds.theory.spectra import covariance, expected_covariance, expected_spectrum, expected_trace

if TYPE_CHECKING:
    from rfbounds.theory import symbols
    from rfbounds.theory.bound import Bound
    from rfbounds.theory.talk import BIAS, PARTS, STEP_CONDITION, VARIANCE, max_step_size

__all__ = [
    "BIAS",
    "PARTS",
    "STEP_CONDITION",
    "VARIANCE",
    "Bound",
    "covariance",
    "expected_covariance",
    "expected_spectrum",
    "expected_trace",
    "fixed_data_risk",
    "fixed_features_risk",
    "gradient_descent",
    "gradient_flow",
    "linear_ridge_risk",
    "max_step_size",
    "random_features_risk",
    "spectrum_risk",
    "symbols",
]


def __getattr__(name: str) -> Any:
    # The bounds are loaded on first use, so that a prediction never pays for sympy.
    if name == "symbols":
        return import_module("rfbounds.theory.symbols")
    if name in __all__:
        return getattr(import_module("rfbounds.theory.talk"), name)
    raise AttributeError(f"module 'rfbounds.theory' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
