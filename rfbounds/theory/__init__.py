"""Formulas, with no sampling: the talk's bounds, and the exact covariances."""

from rfbounds.theory import symbols
from rfbounds.theory.bound import Bound
from rfbounds.theory.spectra import covariance, expected_covariance, expected_spectrum, expected_trace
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
    "max_step_size",
    "symbols",
]
